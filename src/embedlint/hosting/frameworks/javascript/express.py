"""This module models Express: middleware and routes in the order in which they were added."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote

from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.hosting.common.patterns import PathPattern, compile_route
from embedlint.hosting.frameworks.header_writes import HeaderWrites
from embedlint.hosting.frameworks.javascript import node, web
from embedlint.hosting.frameworks.javascript.call_routers import CallRouter, MatchedLayer
from embedlint.hosting.frameworks.javascript.endings import RequestEnding, file_ending
from embedlint.hosting.frameworks.javascript.paths import absolute, in_project
from embedlint.hosting.frameworks.javascript.recorder import quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.hosting.frameworks.javascript.servers import (
    UNANSWERED,
    ServerFramework,
    StaticMiddleware,
    chainable_no_op,
)
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import known, string_of, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import entries_of, iterate
from embedlint.interp.js.objects import Box, Callee, Closure, Val, options_of
from embedlint.parsers.javascript import parameters_of
from embedlint.project.files import Project
from embedlint.project.paths import join

_CHAINABLE = ("cookie", "clearCookie", "vary", "links", "location", "on", "once")
_SENDING_DATA = ("json", "jsonp", "download", "sendStatus")


class Express(ServerFramework):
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

    def handle(self, application: CallRouter, url: Url) -> Sequence[RequestEnding]:
        exchange = ExpressExchange(self.runtime, url, application)
        for matched in application.matching_layers(lambda: exchange.url.path):
            if not exchange.visit(matched):
                return exchange.endings or [RequestEnding(matched.layer.span, exchange.headers.writes)]
        return [*exchange.endings, RequestEnding(application.span, exchange.headers.writes, UNANSWERED)]

    def middleware_for(self, name: str, route: str, policy: str) -> str:
        path = quoted(re.sub(r"/:\w+\*.*", "", route) or "/")
        setting = f'res.set("Permissions-Policy", {quoted(policy)});'
        return f"{name}.use({path}, (req, res, next) => {{ {setting} next(); }});"

    def _router(self, call: Call) -> CallRouter:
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

            others = dict.fromkeys(("post", "put", "patch", "delete", "options", "head"), chainable_no_op)
            return web.StandIn(runtime, call.span, get=add, all=add, **others)

        router = CallRouter(runtime, span, compile_path)
        router.define(get=get, route=route, all=router.declaring(is_route=True), set=partial(put, None))
        router.define(use=router.declaring(is_route=False, prefix=True), locals=web.StandIn(runtime, span))
        router.define(response=_response_prototype(runtime, span))
        router.define(enable=partial(put, Scalar(True, span)), disable=partial(put, Scalar(False, span)))
        return router

    def _application(self, call: Call) -> CallRouter:
        self.applications.append(self._router(call))
        return self.applications[-1]

    def _static(self, declared: Call) -> StaticMiddleware:
        runtime, span, files = self.runtime, declared.span, self.project.files
        folder = in_project(declared.arg(0), self.package)
        index, extensions, set_headers = declared.options(1, "index", "extensions", "setHeaders")
        endings = [f".{known(item)}" for item in iterate(runtime, extensions, span)] if truth(extensions) else []
        first = _index_file(index)

        def serve(call: Call) -> Val:
            response, path = call.arg(1), unquote(string_of(runtime.get(call.arg(0), "path", span)))
            assert isinstance(response, ExpressResponse)
            name = join(folder or "", path.lstrip("/"))
            names = [join(name, first or "/")] if path.endswith("/") else [name, *(name + ending for ending in endings)]
            file = next((name for name in names if name in files), None) if static.folder is not None else None
            if file:
                runtime.call(set_headers, [response, Text(absolute(file), span), Unknown(span)], span)
                return response.finish(file_ending(self.project, span, file, file))
            if static.folder is None and path == "/" and first:
                # The folder is built, and most likely has an index.
                runtime.call(set_headers, [response, Text(absolute(names[0]), span), Unknown(span)], span)
                response.finish(RequestEnding(span, is_html=True))
            return runtime.call(call.arg(2), [], span)

        static = StaticMiddleware(span, serve)
        static.folder = folder if folder in self.project.folders else None
        return static


def _response_prototype(runtime: Runtime, span: Span) -> Box:
    """Return `express.response`, on which a project may put methods of its own."""
    prototype = runtime.get(runtime.load("express", span), "response", span)
    return prototype if isinstance(prototype, Box) else Box(span)


def _index_file(option: Val) -> str | None:
    """Return the name of the file that `express.static` sends for a folder, which is empty if it sends none."""
    if truth(option):
        return known(option)
    return "" if truth(option) is False and not is_nullish(option) else "index.html"


class ExpressResponse(node.ServerResponse):
    """This is the stand-in for `res`."""

    def __init__(self, runtime: Runtime, span: Span) -> None:
        super().__init__(runtime, span)
        node.add_node_methods(self)
        self.define(**dict.fromkeys(_CHAINABLE, chainable_no_op), **dict.fromkeys(_SENDING_DATA, self._send_data))
        self.define(set=self.props["header"], contentType=self._type, get=self.props["getHeader"])
        self.define(append=self.props["appendHeader"], send=self._send, end=self._send, sendFile=self._send_file)
        self.define(render=self._render, format=self._format, locals=web.StandIn(runtime, span))
        self.props = dict(entries_of(_response_prototype(runtime, span))) | self.props
        self._is_sending = False

    def record(self, ending: RequestEnding) -> None:
        """Run the functions that middleware has put around Node's `end` and `writeHead`, and record the ending."""
        if self._is_sending:
            return
        self._is_sending = True
        for wrapper in (self.props["end"], self.props["writeHead"]):
            if any(isinstance(one, Closure) and not self._is_running(one) for one in options_of(wrapper)):
                self.runtime.call(wrapper, [Scalar(ending.status, ending.span)], ending.span, self)
        self._is_sending = False
        super().record(ending)

    def _is_running(self, function: Closure) -> bool:
        return any(running is function for running, _ in self.runtime.running)

    def _send(self, call: Call) -> Val:
        is_html = web.looks_like_html(call.arg(0)) if self.headers.is_html is None else self.headers.is_html
        return self.finish(RequestEnding(call.span, is_html=bool(is_html)))

    def _send_data(self, call: Call) -> Val:
        return self.finish(RequestEnding(call.span, is_html=False))

    def _format(self, call: Call) -> Val:
        """Run the function for the type that a browser asks for."""
        offered = (one for one in call.options(0, "html", "text/html", "default") if not is_nullish(one))
        return self.runtime.call(next(offered, Unknown(call.span)), [], call.span)

    def _render(self, call: Call) -> Val:
        view = call.string(0)
        if view and view.startswith("/"):  # made from `__dirname` or `__filename`
            view = in_project(call.arg(0), self.runtime.folder) or view
        return self.finish(RequestEnding(call.span, is_html=True, view=view))

    def _send_file(self, call: Call) -> Val:
        runtime, span, name = self.runtime, call.span, string_of(call.arg(0))
        if not isinstance(call.arg(1), Closure):
            headers, root = call.options(1, "headers", "root")
            self.headers.fill(headers, span)
            name = name if is_nullish(root) else f"{string_of(root)}/{name}"
        return self.finish(file_ending(runtime.project, span, name, in_project(Text(name, span), runtime.folder)))


class ExpressExchange:
    """This is one request on its way through the layers."""

    def __init__(self, runtime: Runtime, url: Url, application: CallRouter) -> None:
        self.runtime, self.url, span = runtime, url, application.span
        self.request, self.response = node.parsed_incoming(runtime, url, span), ExpressResponse(runtime, span)
        self.headers, self.endings = self.response.headers, self.response.endings
        self.request.define(app=application, res=self.response, xhr=Scalar(False, span))
        self.request.define(signedCookies=self.request.props["cookies"])
        self.request.define(**dict.fromkeys(("get", "header"), web.reading(runtime.environment.header)))
        # The routes and routers that `next("route")` or `next("router")` has left, and whether that is sure.
        self._left: dict[Span | CallRouter, bool] = {}

    def visit(self, matched: MatchedLayer) -> bool:
        """Run a layer, and return whether the request may go on. Writes after `next()` come too late to count."""
        runtime, headers, span = self.runtime, self.headers, matched.layer.span
        left = [self._left[scope] for scope in (span, *matched.routers) if scope in self._left]
        if any(left):
            return True
        handler, is_certain = unwrapped_function(matched.layer.handler), matched.certain and not left
        if not isinstance(handler, Callee):
            headers.add(runtime.unevaluated(handler, span_of(handler, span)))
            return True
        if isinstance(handler, Closure) and len(parameters_of(handler.node)) == 4:
            return True  # it handles errors
        passed: list[HeaderWrites] = [] if is_certain else [headers.writes]
        exits: list[str | None] = []

        def call_next(call: Call) -> Val:
            if not call.args or is_nullish(call.arg(0)) or call.string(0) in ("route", "router"):
                passed.append(headers.writes)
                exits.append(call.string(0))
            return Scalar(None, call.span)

        path, sent = self.url.path[len(matched.base) :] or "/", len(self.endings)
        target = node.target_of(Url(self.url.origin, path, self.url.query))
        self.request.define(baseUrl=Text(matched.base, span), path=Text(path, span), url=Text(target, span))
        runtime.call(handler, [self.request, self.response, Native(span, call_next)], span)
        if "route" in exits and matched.layer.is_route:
            self._left[span] = exits.count("route") == len(passed)
        if "router" in exits:
            self._left[matched.routers[-1]] = exits.count("router") == len(passed)
        if (rewritten := known(self.request.props["url"])) not in (None, target) and is_certain:
            self.url = parse_url(f"{matched.base}{rewritten}", self.url) or self.url
        if matched.layer.pattern is None:
            del self.endings[sent:]  # most likely the page of some other path
        if passed:
            headers.restore(runtime.recorder.one_of(passed))
            self.response.set_status(200, span)
        # Middleware that is seen neither to answer nor to go on has handed `next` to code that we cannot follow.
        has_answered = matched.layer.is_route or any(ending.status < 300 for ending in self.endings[sent:])
        return bool(passed) or not has_answered


discover = Express.discover
