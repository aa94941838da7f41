"""This module models Hono: each middleware wraps the layers that were added after it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Text, shown
from embedlint.hosting.common.patterns import PathPattern, compile_route
from embedlint.hosting.frameworks.header_writes import Operation, perhaps
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.call_routers import CallRouter, MatchedLayer
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.paths import in_project
from embedlint.hosting.frameworks.javascript.recorder import quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.hosting.frameworks.javascript.servers import UNANSWERED, ServerFramework, StaticMiddleware
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import SETTER, Callee, Val, options_of
from embedlint.project.files import Project
from embedlint.project.paths import join

_CLASSES = ("hono:Hono", "hono/tiny:Hono", "hono/quick:Hono", "@hono/zod-openapi:OpenAPIHono")
_STATIC_PACKAGES = ("@hono/node-server/serve-static", "hono/bun", "hono/deno")


class Hono(ServerFramework):
    stack = "Hono"
    creation = r"\bnew (OpenAPI)?Hono\b"

    def __init__(self, project: Project, package: str) -> None:
        super().__init__(project, package)
        self.runtime.library |= {
            **dict.fromkeys(_CLASSES, self._new),
            **{f"{package}:serveStatic": self._static for package in _STATIC_PACKAGES},
            "hono/combine:except": self._except,
            "hono/cookie:getCookie": web.reading(self.runtime.environment.cookie, 1),
        }

    def handle(self, application: CallRouter, url: Url) -> Sequence[RequestEnding]:
        context = HonoContext(self.runtime, url, application.span)
        context.dispatch(list(application.matching_layers(lambda: url.path)))
        endings = context.endings or [RequestEnding(context.span, status=UNANSWERED)]
        return [replace(ending, writes=context.headers.writes) for ending in endings]

    def middleware_for(self, name: str, route: str, policy: str) -> str:
        setting = f'c.header("Permissions-Policy", {quoted(policy)});'
        path = quoted(re.sub(r":\w+\*.*", "*", route))
        return f"// above all other middleware\n{name}.use({path}, async (c, next) => {{ await next(); {setting} }});"

    def _new(self, call: Call) -> CallRouter:
        (strict,) = call.options(0, "strict")
        self.applications.append(self._router(call.span, is_nullish(strict) or bool(truth(strict))))
        return self.applications[-1]

    def _router(self, span: Span, strict: bool) -> CallRouter:
        def compile_path(path: str, prefix: bool) -> PathPattern:
            source = re.sub(r"\{(.*?)\}(?=/|$)", r"(\1)", path)
            source, ends_open = re.subn(r"(?:^|/)\*$", "", source)
            source = re.sub(r"(?<![.)\]])\*", "([^/]*)", source) + ("{/(.*)}?" if ends_open else "")
            source = source.rstrip("/") if prefix else source
            return compile_route(source, strict=strict, sensitive=True, end=not prefix)

        def base_path(call: Call) -> Val:
            inner = self._router(span, strict)
            router.add(call.arg(0), [inner], call.span, is_route=False, prefix=True)
            return inner

        router = CallRouter(self.runtime, span, compile_path)
        router.define(get=router.declaring(is_route=True), all=router.declaring(is_route=True), basePath=base_path)
        router.define(use=router.declaring(is_route=False), route=router.declaring(is_route=False, prefix=True))
        return router

    def _except(self, declared: Call) -> Val:
        """Return middleware that runs other middleware for some requests. Its condition is not evaluated."""

        def run(call: Call) -> Val:
            skip = partial(self.runtime.call, call.arg(1), [], call.span)
            inner = partial(self.runtime.chain, declared.args[1:], lambda rest: [call.arg(0), rest], skip, call.span)
            return self.runtime.choose([inner, skip], declared.span)

        return Native(declared.span, run)

    def _static(self, declared: Call) -> StaticMiddleware:
        runtime, span = self.runtime, declared.span
        root, fixed, rewrite = declared.options(0, "root", "path", "rewriteRequestPath")
        folder = self.package if is_nullish(root) else in_project(root, self.package)

        def serve(call: Call) -> Val:
            context = call.arg(0)
            assert isinstance(context, HonoContext)
            path = unquote(context.url.path) if is_nullish(fixed) else string_of(fixed)
            name = join(folder or "", path.lstrip("/"))
            file = next((file for file in (name, join(name, "index.html")) if file in self.project.files), None)
            if file and folder is not None and is_nullish(rewrite):
                return context.answer(span, 200, file.endswith(".html"), file=file)
            return runtime.call(call.arg(1), [], span)

        static = StaticMiddleware(span, serve)
        is_plain = is_nullish(fixed) and is_nullish(rewrite)
        static.folder, static.keeps_prefix = folder if is_plain and folder in self.project.folders else None, True
        return static


class HonoContext(web.FetchResponse):
    """This is the stand-in for `c`. Its headers are those of whichever response ends up being sent."""

    runtime: Runtime

    def __init__(self, runtime: Runtime, url: Url, span: Span) -> None:
        super().__init__(runtime, span)
        self.url = url
        self.endings: list[RequestEnding] = []
        self._sent = web.StandIn(runtime, span, headers=self.headers)
        raw = web.FetchRequest(runtime, url, span)
        request = web.StandIn(runtime, span, raw=raw, url=raw.props["url"], method=raw.props["method"])
        query = web.entries(runtime, runtime.environment.query, span)
        request.define(path=Text(unquote(url.path), span), header=web.reading(runtime.environment.header))
        request.define(
            query=lambda call: runtime.get(query.force(), string_of(call.arg(0)), span) if call.args else query.force()
        )
        self.define(req=request, res=self._sent, header=self._header, finalized=Scalar(False, span))
        self.props[SETTER + "res"] = Native(span, self._replace_response)
        self.define(**dict.fromkeys(("html", "render"), partial(self._body, True)), redirect=self._redirect)
        self.define(**dict.fromkeys(("json", "text"), partial(self._body, False)))
        self.define(**dict.fromkeys(("body", "newResponse"), partial(self._body, None)))
        self.define(notFound=lambda call: self.answer(call.span, UNANSWERED, False))

    def answer(
        self, span: Span, status: int, is_html: bool, file: str | None = None, location: str | None = None
    ) -> Val:
        self.endings.append(RequestEnding(span, (), status, location, is_html, file))
        self.runtime.write(self._sent, "status", Scalar(status, span))
        if is_html:
            self.headers.note_type("content-type", Text("text/html; charset=UTF-8", span))
        response = web.FetchResponse(self.runtime, span, status, is_html)
        response.props["headers"] = response.headers = self.headers
        return response

    def dispatch(self, matching_layers: Sequence[MatchedLayer]) -> Val:
        runtime = self.runtime
        for index, matched in enumerate(matching_layers):
            handler, span = unwrapped_function(matched.layer.handler), matched.layer.span
            if isinstance(handler, Callee) and not (matched.layer.is_route and matched.layer.pattern is None):
                call_next = partial(self.dispatch, matching_layers[index + 1 :])
                run = partial(self._run, handler, call_next, span)
                return run() if matched.certain else runtime.choose([run, call_next])
            if unevaluated := runtime.unevaluated(handler, span_of(handler, span)):
                self.dispatch(matching_layers[index + 1 :])
                self.headers.add(unevaluated)
                break
        return Scalar(None, self.span)

    def _run(self, handler: Val, call_next: partial[Val], span: Span) -> Val:
        def go_on(call: Call) -> Val:
            call_next()
            self.runtime.write(self, "finalized", Scalar(True, span))
            return Scalar(None, span)

        returned = self.runtime.call(handler, [self, Native(span, go_on)], span)
        # What middleware returns after `next` is not sent.
        for result in () if truth(self.props["finalized"]) else options_of(returned):
            if isinstance(result, web.FetchResponse) and result.headers is not self.headers and result.status < 300:
                # What `c.header` prepared is lost, unless some middleware has touched `c.res`.
                prepared = perhaps(self.headers.writes, "the handler makes its own response")
                self.headers.restore(result.headers.writes + prepared)
                self.endings.append(result.ending())
        return Scalar(None, span)

    def _replace_response(self, call: Call) -> Val:
        """Handle `c.res = response`. Hono copies the old response's headers over the new one's."""
        old, new = self.headers.writes, self.runtime.endings(call.arg(0), call.span)
        added = [write for write in self.runtime.recorder.one_of(one.writes for one in new) if write not in old]
        self.headers.restore(() if is_nullish(call.arg(0)) else (*added, *web.replacing(old)))
        return Scalar(None, call.span)

    def _header(self, call: Call) -> Val:
        operation = Operation.APPEND if truth(call.options(2, "append")[0]) else Operation.SET
        return self.headers.change(Operation.REMOVE if is_nullish(call.arg(1)) else operation, call)

    def _body(self, is_html: bool | None, call: Call) -> Val:
        """Send a body. Without `is_html`, the content type that the code sets decides."""
        given = web.response_from(self.runtime, call.arg(1), call.span)
        self.headers.fill(given.headers, call.span)
        self.headers.fill(call.arg(2), call.span)
        return self.answer(call.span, given.status, bool(self.headers.is_html) if is_html is None else is_html)

    def _redirect(self, call: Call) -> Val:
        return self.answer(call.span, web.status_of(call.arg(1), 302), False, location=shown(string_of(call.arg(0))))


discover = Hono.discover
