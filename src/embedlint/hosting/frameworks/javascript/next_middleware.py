"""This module models Next.js's `middleware.ts`, which version 16 calls `proxy.ts`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Text, Unknown
from embedlint.hosting.frameworks.header_writes import perhaps
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import without_base
from embedlint.hosting.frameworks.javascript.next_config import NextConfig, NextRule
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.interp.js.choices import present, span_of
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import ABSENT, External, Obj, Val, is_certain
from embedlint.project.files import Project
from embedlint.project.packages import first_script
from embedlint.project.versions import Ecosystem, dependency_version


def middleware_file(project: Project, package: str) -> str | None:
    version = dependency_version(project, package, Ecosystem.NPM, "next")
    is_older = version is not None and version < (16,)
    names = ("middleware", "src/middleware", *(() if is_older else ("proxy", "src/proxy")))
    return first_script(project, package, *names)


def next_responses(runtime: Runtime, sends_data: Callable[[Url], bool]) -> dict[str, web.Function]:
    """Return the stand-ins for `NextResponse`. `sends_data` says whether the target of a rewrite is no page."""

    def rewrite(call: Call) -> Val:
        target = runtime.get(call.arg(0), "pathname", call.span) if isinstance(call.arg(0), Obj) else call.arg(0)
        url = parse_url(string_of(target), web.ANY_URL)
        is_data = url and HOLE not in url.path and url.path != (runtime.environment.url or url).path and sends_data(url)
        return web.response_from(runtime, call.arg(1), call.span, is_html=False if is_data else None)

    response = "next/server:NextResponse"
    return {
        response: runtime.library[":Response"],
        f"{response}.json": runtime.library[":Response.json"],
        f"{response}.redirect": partial(web.redirect, runtime, 307),
        f"{response}.next": lambda call: web.response_from(runtime, call.arg(0), call.span),
        f"{response}.rewrite": rewrite,
    }


class NextMiddleware:
    def __init__(self, runtime: Runtime, config: NextConfig, path: str) -> None:
        self.runtime, self.config, self.path = runtime, config, path
        source = runtime.project.read(path)
        self.function = runtime.exported(path, "proxy", "middleware") or runtime.export(source)
        self.span = span_of(unwrapped_function(self.function), source.line_span(1))
        matcher = config.at(runtime.exported(path, "config") or ABSENT, "matcher")
        entries = [matcher] if isinstance(matcher, Text) else config.items(matcher)
        self.matchers = [self._matcher(entry) for entry in entries]
        self.fault_writes = runtime.fault_writes(path)
        before = len(runtime.written)
        # Most middleware sets no policy on any path, and then need not run for each route.
        self.matters = bool(self.fault_writes or self._run(web.ANY_URL).writes or runtime.written[before:])

    def ending(self, url: Url, localised: Url) -> RequestEnding | None:
        """Return the middleware's answer, or `None` if it does not run."""
        verdicts = [matcher.matches(localised, self.runtime.environment) for matcher in self.matchers] or [True]
        if not self.matters or not any(verdict is not False for verdict in verdicts):
            return None
        ending = self._run(url)
        writes = ending.writes + self.fault_writes
        if True in verdicts:
            return replace(ending, writes=writes)
        reason = "it is not known whether the middleware's matcher takes this request"
        return RequestEnding(ending.span, perhaps(writes, reason))

    def _matcher(self, item: Val) -> NextRule:
        entry = present(item)
        source = self.config.at(entry, "source") if isinstance(entry, Obj) else entry
        return replace(self.config.rule(entry, source, sensitive=True), certain=is_certain(item))

    def _run(self, url: Url) -> RequestEnding:
        runtime, span = self.runtime, self.span

        def handle() -> list[RequestEnding]:
            path = without_base(url.path, self.config.base) or url.path
            if locale := self.config.locale_in(path):
                path = path[len(locale) + 1 :] or "/"
            request = web.FetchRequest(runtime, url, span)
            request.define(nextUrl=web.url_value(runtime, replace(url, path=path), span))
            request.define(cookies=web.lookup(runtime, runtime.environment.cookie, span))
            arguments: list[Val] = [request, Unknown(span)]
            function = self.function
            if isinstance(function, External) and function.package.startswith("@clerk/"):
                arguments.insert(0, Unknown(span))  # its callback takes `auth` first
            unevaluated = runtime.unevaluated(function, span) if isinstance(function, External) else ()
            endings = runtime.endings(runtime.call(unwrapped_function(function), arguments, span), span)
            return [ending.then(unevaluated) for ending in endings]

        return runtime.request(span, handle)
