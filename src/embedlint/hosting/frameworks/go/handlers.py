"""Give a request to a Go handler, router or middleware."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Mount
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.header_libraries import maker_of
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, closest_route
from embedlint.hosting.frameworks.go.files import GoFolder, GoPages, GoTemplates
from embedlint.hosting.frameworks.go.router_kinds import ROUTER_KINDS, ROUTER_TYPES, RouterKind
from embedlint.hosting.frameworks.go.routers import GoMiddleware, GoRouter
from embedlint.interp.generic.languages.go import GoEvaluator
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    UnknownValue,
    Value,
    parameter_count,
    stand_in,
    string,
)
from embedlint.parsers.shapes.tree import Variable
from embedlint.project.paths import join


class GoServer(FrameworkPart[GoEvaluator]):
    """This part passes a request through routers, middleware and handlers."""

    def __init__(self, app: FrameworkApplication[GoEvaluator]) -> None:
        super().__init__(app)
        self.pages = GoPages(app)
        for kind in ROUTER_KINDS.values():
            self.library.calls |= dict.fromkeys(kind.constructors, partial(self._make_router, kind))
        self.library.providers.append(self._provide_router)
        self.routers: list[GoRouter] = []
        # For each library's middleware that was made and has not run, what it would write.
        self.unused: dict[Span, Work | None] = {}
        self.onward: list[NextLayer] = []  # what `Next` does, innermost last
        self.forced: DeclaredRoute | None = None  # one that no GET reaches
        self.hidden = ""  # the start of the path, which mounts and `StripPrefix` keep from the routers behind them

    def router(self, kind: RouterKind, span: Span) -> GoRouter:
        self.routers.append(GoRouter(self.pages, kind, span))
        return self.routers[-1]

    def _make_router(self, kind: RouterKind, call: Invocation) -> Value:
        return self.router(kind, call.span)

    def _provide_router(self, variable: Variable, scope: LexicalScope) -> Value:
        """Make a router for start-up code that is given one by a caller that was not followed."""
        kind = ROUTER_TYPES.get(variable.type)
        return self.router(kind, variable.span) if kind and not self.exchange.path else ABSENT

    def enter(self, root: Value) -> Value:
        """Start a request at the outermost handler."""
        self.hidden, self.onward = "", []
        return self.serve(root, self.app.span)

    def serve(self, handler: Value, span: Span) -> Value:
        """Give the request to anything that can answer it."""

        def serve_once(option: Value) -> Value:
            return self.exchange.once((option, self.hidden), partial(self._serve, option, span))

        return self.evaluator.for_each_option(handler, serve_once)

    def _serve(self, handler: Value, span: Span) -> Value:
        exchange = [stand_in("response", span), stand_in("request", span)]
        if isinstance(handler, GoRouter):
            return self._dispatch(handler.root)
        if isinstance(handler, GoFolder):
            return self._serve_files(handler, span)
        if isinstance(handler, GoTemplates):
            return self.exchange.end("page", span, files=handler.files)
        if isinstance(handler, LibraryFunction | NextLayer):
            return handler.receive(Invocation(span, exchange))
        self.exchange.end("endpoint", span)
        if isinstance(handler, FunctionValue):
            arguments = [stand_in("context", span)] if parameter_count(handler) == 1 else exchange
            return self.evaluator.invoke(handler, span, *arguments)
        if isinstance(handler, ObjectValue):
            return self.evaluator.invoke_method(handler, "ServeHTTP", span, *exchange)
        self.exchange.pass_unmodelled(maker_of(handler), getattr(handler, "span", span))
        inner = wrapped_in(handler)
        return self.serve(inner, span) if inner else None

    def _serve_files(self, folder: GoFolder, span: Span) -> None:
        mount, path = Mount(folder.path, f"{self.hidden}/"), self.exchange.path
        if path.endswith("/"):
            self.app.mounts.append(Mount(join(folder.path, path[len(mount.prefix) :]), path))
        if not self.app.send_file([mount], span):
            self.exchange.end("data", span)

    def hiding(self, prefix: str, work: Work, from_handlers: bool = True) -> Value:
        outer = self.hidden, self.library.values["path"]
        self.hidden += prefix.rstrip("/")
        if from_handlers:
            self.library.values["path"] = self.app.text(self.exchange.path.removeprefix(self.hidden))
        try:
            return work()
        finally:
            self.hidden, self.library.values["path"] = outer

    def _dispatch(self, router: GoRouter) -> Value:
        if router.base is None and HOLE not in self.exchange.path:
            router.base = self.hidden
        found = self.forced if self.forced in router.table else None
        found = found or closest_route(router.table, self.exchange.path.removeprefix(self.hidden), ignores_case=False)
        if found is None:
            layers = router.layers if router.kind.runs_middleware_without_route or HOLE in self.exchange.path else []
            return self._through(router.kind, layers, lambda: self.exchange.end("data", router.span), router.span)
        target, span = found.handler, found.span

        def arrive() -> Value:
            return self.hiding(target.strips, lambda: self.serve(target.handler, span), from_handlers=False)

        layers = [*(target.router.inherited if target.router else ()), *target.layers]
        return self._through(target.kind, layers, arrive, span)

    def _through(self, kind: RouterKind, layers: list[GoMiddleware], inner: Work, span: Span) -> Value:
        def work(function: Value, onward: NextLayer) -> Value:
            if isinstance(function, GoRouter):  # Fiber's way to mount one
                return onward.proceed()
            if isinstance(function, ChoiceValue):
                return self.evaluator.for_each_option(function, lambda option: work(option, onward))
            if not kind.middleware_calls_next:
                handler = self.evaluator.invoke(function, span, onward)
                return self._serve(handler, span) if handler is not onward else None
            self.exchange.pass_unmodelled(maker_of(function), getattr(function, "span", span))
            self.onward.append(onward)
            try:
                return self.evaluator.invoke(function, span, stand_in("context", span))
            finally:
                self.onward.pop()

        chosen = (layer for layer in layers if HOLE in self.exchange.path or layer.covers(self.exchange.path))
        return self.exchange.through([(layer.guards, partial(work, layer.function)) for layer in chosen], inner)

    def _strip_prefix(self, call: Invocation) -> Value:
        return LibraryFunction(lambda _: self.hiding(string(call.get(0)), lambda: self.serve(call.get(1), call.span)))

    def _serve_http(self, call: Invocation) -> Value:
        """A request that start-up code makes of itself says nothing about those that visitors make."""
        return self.serve(call.receiver, call.span) if self.exchange.path else None

    CALLS = {
        "alice.New chi.Chain": lambda self, call: MiddlewareChain(self, call.arguments),
        "http.StripPrefix": _strip_prefix,
        "*.ServeHTTP": _serve_http,
        "context.Next": lambda self, _: self.onward[-1].proceed() if self.onward else None,
    }


def wrapped_in(handler: Value) -> Value:
    """Return the handler inside a wrapper.

    A library's wrapper is taken to pass the request to the handler that it was given.
    """
    if not isinstance(handler, UnknownValue):
        return None
    given = [*(handler.call.arguments if handler.call else ()), handler.entries.get("Handler")]
    for candidate in given:
        is_handler = parameter_count(candidate) == 1 or is_http_handler(candidate)
        if is_handler or isinstance(candidate, LibraryObject | ChoiceValue) or wrapped_in(candidate):
            return candidate
    return None


def is_http_handler(value: Value) -> bool:
    return parameter_count(value) == 2 or (isinstance(value, ObjectValue) and bool(value.find("ServeHTTP")))


@dataclass(eq=False)
class MiddlewareChain(LibraryObject):
    """`alice.New` and `chi.Chain` make such a list of middleware."""

    server: GoServer
    functions: list[Value]

    def receive(self, call: Invocation) -> Value:
        if call.name in ("Append", "Extend"):
            # A chain wraps a handler as a function does, so it can be a member of another.
            return MiddlewareChain(self.server, [*self.functions, *call.arguments])
        handler = call.get(0)
        for function in reversed(self.functions):
            handler = self.server.evaluator.invoke(function, call.span, handler)
        return handler
