"""Express: middleware and routes in the order in which they were added."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Scalar, Text, Unknown, shown
from embedlint.hosting.common.patterns import PathPattern, compile_route
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrites,
    Operation,
)
from embedlint.hosting.frameworks.javascript import node, web
from embedlint.hosting.frameworks.javascript.call_routers import Router, Stop
from embedlint.hosting.frameworks.javascript.endings import Ending
from embedlint.hosting.frameworks.javascript.paths import absolute, in_project
from embedlint.hosting.frameworks.javascript.recorder import quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, wrapped
from embedlint.hosting.frameworks.javascript.servers import UNANSWERED, Framework, Static, ignoring
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import known, string_of, truth
from embedlint.interp.js.functions import parameters_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import Callee, Closure, Val
from embedlint.project.files import Project
from embedlint.project.paths import join


class Express(Framework):
    stack = "Express"
    creation = r"""\b[eE]xpress(["']\))?(\.default)?\(\)"""
    factory_package = "express"

    def __init__(self, project: Project, package: str) -> None:
        super().__init__(project, package)
        self.runtime.library |= {
            "express:": self._application,
            "express:Router": self._router,
            **dict.fromkeys(("express:static", "serve-static:"), self._static),
        }

    def handle(self, application: Router, url: Url) -> Sequence[Ending]:
        exchange = Exchange(self.runtime, url, application)
        for stop in application.stops(url.path):
            if not exchange.visit(stop):
                return exchange.endings or [Ending(stop.layer.span, exchange.headers.writes)]
        return [*exchange.endings, Ending(application.span, exchange.headers.writes, UNANSWERED)]

    def middleware_for(self, name: str, route: str, policy: str) -> str:
        path = quoted(re.sub(r"/:\w+\*.*", "", route) or "/")
        return (
            f'{name}.use({path}, (req, res, next) => {{ res.set("Permissions-Policy", {quoted(policy)}); next(); }});'
        )

    def _router(self, call: Call) -> Router:
        runtime, span = self.runtime, call.span
        strict, sensitive = call.options(0, "strict", "caseSensitive")
        settings = {"strict routing": strict, "case sensitive routing": sensitive, "env": Text("production", span)}

        def compile_path(path: str, prefix: bool) -> PathPattern:
            # Version 5 writes an optional part in braces and names its wildcards.
            source = re.sub(r"(?<![.)\]])\*\w*", "(.*)", path.replace("}", "}?"))
            strict = bool(truth(settings["strict routing"])) and not prefix
            sensitive = bool(truth(settings["case sensitive routing"]))
            return compile_route(
                source if strict else source.rstrip("/"), strict=strict, sensitive=sensitive, end=not prefix
            )

        def get(call: Call) -> Val:
            if len(call.args) == 1:
                return settings.get(call.string(0) or "", Unknown(call.span))
            return router.declare(call, is_route=True)

        def put(value: Val | None, call: Call) -> Val:
            settings[call.string(0) or ""] = value or call.arg(1)
            return router

        def route(call: Call) -> Val:
            def add(inner: Call) -> Val:
                router.declare(inner, is_route=True, path=call.arg(0))
                return inner.this

            others = dict.fromkeys(("post", "put", "patch", "delete", "options", "head"), ignoring)
            return web.StandIn(runtime, call.span, get=add, all=add, **others)

        router = Router(runtime, span, compile_path)
        router.give(get=get, route=route, all=router.declaring(is_route=True), set=partial(put, None))
        router.give(use=router.declaring(is_route=False, prefix=True), locals=web.StandIn(runtime, span))
        router.give(enable=partial(put, Scalar(True, span)), disable=partial(put, Scalar(False, span)))
        return router

    def _application(self, call: Call) -> Router:
        self.applications.append(self._router(call))
        return self.applications[-1]

    def _static(self, declared: Call) -> Static:
        runtime, span, files = self.runtime, declared.span, self.project.files
        folder = in_project(declared.arg(0), self.package)
        index, extensions, set_headers = declared.options(1, "index", "extensions", "setHeaders")
        endings = [f".{known(item)}" for item in iterate(runtime, extensions, span)] if truth(extensions) else []
        first = _index_file(index)

        def serve(call: Call) -> Val:
            response, path = call.arg(1), unquote(string_of(runtime.get(call.arg(0), "path", span)))
            assert isinstance(response, Outgoing)
            name = join(folder or "", path.lstrip("/"))
            names = [join(name, first or "/")] if path.endswith("/") else [name, *(name + ending for ending in endings)]
            file = next((each for each in names if each in files), None) if static.folder is not None else None
            if file:
                runtime.call(set_headers, [response, Text(absolute(file), span), Unknown(span)], span)
                return response.finish(span, is_html=file.endswith((".html", ".htm")), file=file)
            if static.folder is None and path == "/" and first:
                # The folder is built, and most likely has an index.
                runtime.call(set_headers, [response, Text(absolute(names[0]), span), Unknown(span)], span)
                response.finish(span, is_html=True)
            return runtime.call(call.arg(2), [], span)

        static = Static(span, serve)
        static.folder = folder if folder in self.project.folders else None
        return static


def _index_file(option: Val) -> str | None:
    """Return the name of the file that `express.static` sends for a folder, which is empty if it sends none."""
    if truth(option):
        return known(option)
    return "" if truth(option) is False and not is_nullish(option) else "index.html"


class Outgoing(web.Reply):
    """`res`, which records each way in which it is sent."""

    def __init__(self, runtime: Runtime, span: Span) -> None:
        super().__init__(runtime, span)
        self.endings: list[Ending] = []
        node.equip(self)
        self.give(**dict.fromkeys(("cookie", "clearCookie", "vary", "links", "location", "on", "once"), ignoring))
        self.give(**dict.fromkeys(("set", "header"), partial(node.change, self.headers, Operation.SET)))
        self.give(**dict.fromkeys(("json", "jsonp", "download", "sendStatus"), lambda call: self.finish(call.span)))
        self.give(
            append=partial(node.change, self.headers, Operation.APPEND), get=self.headers.get, status=self._status
        )
        self.give(type=self._type, contentType=self._type, send=self._send, end=self._send, redirect=self._redirect)
        self.give(sendFile=self._send_file, render=self._render, locals=web.StandIn(runtime, span))
        self.props["typed as html"] = Scalar(None, span)

    def finish(self, span: Span, is_html: bool = False, file: str | None = None, view: str | None = None) -> Val:
        status = web.status_of(self.props["statusCode"], 200)
        self.endings.append(Ending(span, self.headers.writes, status, None, is_html, file, view))
        # Error pages and data are not what a visitor who is let in gets.
        return web.Reply(self.runtime, span, status, is_html)

    def _status(self, call: Call) -> Val:
        self.runtime.write(self, "statusCode", Scalar(web.status_of(call.arg(0), 500), call.span))
        return self

    def _type(self, call: Call) -> Val:
        self.runtime.write(self, "typed as html", Scalar("html" in string_of(call.arg(0)), call.span))
        return self

    def _send(self, call: Call) -> Val:
        typed = self.props["typed as html"]
        return self.finish(call.span, bool(web.looks_like_html(call.arg(0)) if is_nullish(typed) else truth(typed)))

    def _render(self, call: Call) -> Val:
        return self.finish(call.span, True, view=call.string(0))

    def _redirect(self, call: Call) -> Val:
        status, target = web.status_of(call.arg(0), 302), shown(string_of(call.args[-1])) if call.args else ""
        self.endings.append(Ending(call.span, self.headers.writes, status, target, False))
        return web.Reply(self.runtime, call.span, status)

    def _send_file(self, call: Call) -> Val:
        runtime, span, name = self.runtime, call.span, string_of(call.arg(0))
        if call.args[1:] and not isinstance(call.arg(1), Closure):
            self.headers.fill(runtime.get(call.arg(1), "headers", span), span)
            if not is_nullish(root := runtime.get(call.arg(1), "root", span)):
                name = f"{string_of(root)}/{name}"
        file = in_project(Text(name, span), runtime.folder)
        return self.finish(span, name.endswith((".html", ".htm")), file if file in runtime.project.files else None)


class Exchange:
    """One request on its way through the layers."""

    def __init__(self, runtime: Runtime, url: Url, application: Router) -> None:
        self.runtime, self.url, span = runtime, url, application.span
        self.request, self.response = node.incoming(runtime, url, span), Outgoing(runtime, span)
        self.headers, self.endings = self.response.headers, self.response.endings
        environment = runtime.environment
        host = Text(HOLE if url.origin.is_placeholder else url.origin.host, span)
        self.request.give(
            originalUrl=Text(node.target_of(url), span), query=web.entries(runtime, environment.query, span)
        )
        self.request.give(
            **dict.fromkeys(("cookies", "signedCookies"), web.entries(runtime, environment.cookies, span))
        )
        self.request.give(app=application, res=self.response, hostname=host, xhr=Scalar(False, span))
        self.request.give(**dict.fromkeys(("get", "header"), web.reading(environment.header)))

    def visit(self, stop: Stop) -> bool:
        """Whether the request may go on. What is set after `next()` comes too late, so the layers need not nest."""
        runtime, headers, span = self.runtime, self.headers, stop.layer.span
        handler = wrapped(stop.layer.handler)
        if not isinstance(handler, Callee):
            headers.add(runtime.unseen(handler, span_of(handler, span)))
            return True
        if isinstance(handler, Closure) and len(parameters_of(handler.node)) == 4:
            return True  # it handles errors
        passed: list[HeaderWrites] = [] if stop.certain else [headers.writes]

        def go_on(call: Call) -> Val:
            if not call.args or is_nullish(call.arg(0)) or call.string(0) in ("route", "router"):
                passed.append(headers.writes)
            return Scalar(None, call.span)

        path, sent = self.url.path[len(stop.base) :] or "/", len(self.endings)
        target = node.target_of(Url(self.url.origin, path, self.url.query))
        self.request.give(baseUrl=Text(stop.base, span), path=Text(path, span), url=Text(target, span))
        runtime.call(handler, [self.request, self.response, Native(span, go_on)], span)
        if stop.layer.pattern is None:
            del self.endings[sent:]  # most likely the page of some other path
        if passed:
            headers.restore(runtime.recorder.one_of(passed))
            runtime.write(self.response, "statusCode", Scalar(200, span))
        # Middleware that is seen neither to answer nor to go on has handed `next` to code that we cannot follow.
        return bool(passed) or not (stop.layer.is_route or any(each.status < 300 for each in self.endings[sent:]))


discover = Express.discover
