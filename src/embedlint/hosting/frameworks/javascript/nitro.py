"""This module models Nitro, the server of Nuxt: how its route rules match, and its middleware and plugins."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Text
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation
from embedlint.hosting.frameworks.javascript import node, web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import paths_below
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.interp.js.choices import span_of
from embedlint.interp.js.coercion import known
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import Closure, Val
from embedlint.parsers.javascript import SUFFIXES

_OPERATIONS = {"set": Operation.SET, "append": Operation.APPEND, "remove": Operation.REMOVE}


def matching(patterns: Iterable[str], path: str) -> list[str]:
    """Return the route rules for a path, each more specific than the one before."""
    given = path.strip("/").split("/")
    ranked = []
    for pattern in patterns:
        fixed, wildcard, _ = pattern.partition("/**")
        wanted = fixed.strip("/").split("/") if fixed or not wildcard else []
        is_open = [segment == "*" or segment.startswith(":") for segment in wanted]
        fits = all(free or one == other for free, one, other in zip(is_open, wanted, given, strict=False))
        if fits and (len(given) >= len(wanted) if wildcard else len(given) == len(wanted)):
            # A catch-all comes first, then a rule with a parameter, and last one that spells out the whole path.
            first_parameter = is_open.index(True) if any(is_open) else -1
            is_exact = not wildcard and not any(is_open)
            ranked.append(((is_exact, first_parameter, not wildcard, len(fixed)), pattern))
    return [pattern for _, pattern in sorted(ranked, key=lambda entry: entry[0])]


class NitroServer:
    """This is the code in `server/` that runs around every page."""

    def __init__(self, runtime: Runtime, folder: str, span: Span) -> None:
        self.runtime, self.folder, self.span = runtime, folder, span
        self._url, self._headers = web.ANY_URL, web.HeaderList(runtime, span)  # of the request under way
        for name, function in self._h3().items():
            runtime.library |= dict.fromkeys((f":{name}", f"h3:{name}", f"#imports:{name}"), function)
        self._utilities = self._scripts("utils")
        runtime.provided = self._utility
        self.files = [*self._scripts("middleware"), *self._scripts("plugins")]
        self.middleware = [runtime.function_in(path) for path in self._scripts("middleware")]
        self.hooks: dict[str | None, list[Val]] = {}
        for path in self._scripts("plugins"):
            if runtime.project.mentions(path, b"render:response", b"beforeResponse", b"request"):
                application = web.StandIn(runtime, span, hooks=web.StandIn(runtime, span, hook=self._hook))
                runtime.run(runtime.function_in(path), [application], span)

    def run(
        self, url: Url, from_rules: HeaderWrites, at_render: HeaderWrites, endpoint: str | None = None
    ) -> HeaderWrites:
        """Return a request's writes.

        Modules add `at_render` after the middleware. `endpoint` answers in place of a page.
        """
        runtime, span = self.runtime, self.span
        if not (self.middleware or self.hooks or endpoint):
            return from_rules + at_render

        def handle() -> list[RequestEnding]:
            response, request = node.outgoing(runtime, span), node.incoming(runtime, url, span)
            self._url, self._headers = url, response.headers
            event = web.StandIn(runtime, span, path=Text(node.target_of(url), span), method=Text("GET", span))
            event.define(node=web.StandIn(runtime, span, req=request, res=response), req=request, res=response)
            self._call(self.hooks.get("request", ()), event)
            response.headers.add(from_rules)
            self._call(self.middleware, event)
            response.headers.add(at_render)
            rendered = web.StandIn(runtime, span, headers=runtime.object(span))
            if endpoint:
                self._call([runtime.function_in(endpoint)], event)
            else:
                self._call(self.hooks.get("render:response", ()), rendered, web.StandIn(runtime, span, event=event))
            response.headers.fill(rendered.props["headers"], span)
            self._call(self.hooks.get("beforeResponse", ()), event, rendered)
            return [response.ending()]

        return runtime.request(span, handle).writes + runtime.fault_writes(*self.files)

    def _call(self, functions: Iterable[Val], *arguments: Val) -> None:
        for function in functions:
            span = span_of(function, self.span)
            if isinstance(function, Closure):
                self.runtime.call(function, arguments, span)
            else:
                self._headers.add(self.runtime.unevaluated(function, span))

    def _h3(self) -> dict[str, web.Function]:
        runtime = self.runtime

        def change(operation: Operation, call: Call) -> Val:
            if len(call.args) == 2 and operation is not Operation.REMOVE:
                self._headers.fill(call.arg(1), call.span, operation)
            else:
                self._headers.add(runtime.recorder.writes(call.arg(1), call.arg(2), call.span, operation))
            return Scalar(None, call.span)

        return {
            **{
                f"{word}{kind}Header{plural}": partial(change, operation)
                for word, operation in _OPERATIONS.items()
                for kind in ("", "Response")
                for plural in ("", "s")
            },
            **dict.fromkeys(("getHeader", "getRequestHeader"), web.reading(runtime.environment.header, 1)),
            "getCookie": web.reading(runtime.environment.cookie, 1),
            "getRequestURL": lambda call: web.url_value(runtime, self._url, call.span),
            "getQuery": lambda call: web.entries(runtime, runtime.environment.query, call.span).force(),
            "sendRedirect": lambda call: web.FetchResponse(runtime, call.span, 302),
        }

    def _hook(self, call: Call) -> Val:
        self.hooks.setdefault(known(call.arg(0)), []).append(call.arg(1))
        return Scalar(None, call.span)

    def _scripts(self, name: str) -> list[str]:
        return paths_below(self.runtime.project, f"{self.folder}/{name}", SUFFIXES)

    def _utility(self, name: str) -> Val | None:
        """Return an export of `server/utils`, which needs no import."""
        for path in self._utilities:
            source = self.runtime.project.read(path)
            if name in source.text and re.search(rf"export\s+(async\s+)?\w+\s+{re.escape(name)}\b", source.text):
                return self.runtime.get(self.runtime.module(source), name, source.span(0, 0))
        return None
