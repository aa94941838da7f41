"""How a Go handler, router or middleware is given a request."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Mount
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.header_libraries import pass_unmodelled
from embedlint.hosting.frameworks.go.files import GoFolder, GoPages, GoTemplates
from embedlint.hosting.frameworks.go.router_kinds import ROUTER_KINDS, ROUTER_TYPES, RouterKind
from embedlint.hosting.frameworks.go.routers import GoMiddleware, GoRouter
from embedlint.interp.generic.languages.go import GoEvaluator
from embedlint.interp.generic.library import CallTable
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
    string,
)
from embedlint.parsers.shapes.tree import Variable
from embedlint.project.paths import join


class GoServer(FrameworkPart[GoEvaluator]):
    """The part that passes a request through routers, middleware and handlers."""

    def __init__(self, app: FrameworkApplication[GoEvaluator]) -> None:
        super().__init__(app)
        self.pages = GoPages(app)
        self.library.add_calls(_ROUTING_CALLS, self)
        self.library.providers.append(self._provide_router)
        self.routers: list[GoRouter] = []
        # For each library's middleware that was made and has not run, what it would write.
        self.unused: dict[Span, Callable[[], Value] | None] = {}
        self.onward: list[LibraryFunction] = []  # what `Next` does, innermost last
        self.forced: DeclaredRoute | None = None  # one that no GET reaches
        self.hidden = ""  # the start of the path, which mounts and `StripPrefix` keep from the routers behind them

    def router(self, kind: RouterKind, span: Span) -> GoRouter:
        self.routers.append(GoRouter(self.pages, kind, span))
        return self.routers[-1]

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
        return self.evaluator.for_each_option(
            handler, lambda option: self.exchange.once((option, self.hidden), partial(self._serve, option, span))
        )

    def _serve(self, handler: Value, span: Span) -> Value:
        exchange = [UnknownValue(span, "response", exists=True), UnknownValue(span, "request", exists=True)]
        if isinstance(handler, GoRouter):
            return self._dispatch(handler.root)
        if isinstance(handler, GoFolder):
            return self._serve_files(handler, span)
        if isinstance(handler, GoTemplates):
            return self.exchange.end("page", span, files=handler.files)
        if isinstance(handler, LibraryFunction):
            return handler.run(Invocation(span, exchange))
        self.exchange.end("endpoint", span)
        if isinstance(handler, FunctionValue):
            takes_context = len(handler.function.parameters) == 1
            return self.evaluator.invoke(
                handler, span, *[UnknownValue(span, "context", exists=True)] if takes_context else exchange
            )
        if isinstance(handler, ObjectValue):
            return self.evaluator.invoke_method(handler, "ServeHTTP", span, *exchange)
        pass_unmodelled(self.exchange, handler)
        inner = wrapped_in(handler)
        return self.serve(inner, span) if inner else None

    def _serve_files(self, folder: GoFolder, span: Span) -> None:
        mount = Mount(folder.path, f"{self.hidden}/")
        if self.exchange.path.endswith("/"):
            self.app.mounts.append(
                Mount(join(folder.path, self.exchange.path[len(mount.prefix) :]), self.exchange.path)
            )
        if not self.app.send_file([mount], span):
            self.exchange.end("data", span)

    def hiding(self, prefix: str, work: Callable[[], Value], from_handlers: bool = True) -> Value:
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
        found = found or self.app.find(self.exchange.path.removeprefix(self.hidden), router.table)
        if found is None:
            layers = router.layers if router.kind.runs_middleware_without_route or HOLE in self.exchange.path else []
            return self._through(router.kind, layers, lambda: self.exchange.end("data", router.span), router.span)
        target, span = found.handler, found.span

        def arrive() -> Value:
            return self.hiding(target.strips, lambda: self.serve(target.handler, span), from_handlers=False)

        layers = [*(target.router.inherited if target.router else ()), *target.layers]
        return self._through(target.kind, layers, arrive, span)

    def _through(self, kind: RouterKind, layers: list[GoMiddleware], inner: Callable[[], Value], span: Span) -> Value:
        def work(function: Value, onward: LibraryFunction) -> Value:
            if isinstance(function, GoRouter):  # Fiber's way to mount one
                return onward.run(Invocation(span))
            if isinstance(function, ChoiceValue):
                return self.evaluator.for_each_option(function, lambda option: work(option, onward))
            if not kind.middleware_calls_next:
                handler = self.evaluator.invoke(function, span, onward)
                return self._serve(handler, span) if handler is not onward else None
            pass_unmodelled(self.exchange, function)
            self.onward.append(onward)
            try:
                return self.evaluator.invoke(function, span, UnknownValue(span, "context", exists=True))
            finally:
                self.onward.pop()

        chosen = (layer for layer in layers if HOLE in self.exchange.path or layer.covers(self.exchange.path))
        return self.exchange.through([(layer.guards, partial(work, layer.function)) for layer in chosen], inner)


def wrapped_in(handler: Value) -> Value:
    """Return the handler inside a wrapper.

    A library's wrapper is taken to pass the request to the handler that it was given.
    """
    if not isinstance(handler, UnknownValue):
        return None
    given = [*(handler.call.arguments if handler.call else ()), handler.entries.get("Handler")]
    for candidate in given:
        is_handler = isinstance(candidate, FunctionValue) and len(candidate.function.parameters) in (1, 2)
        is_handler |= isinstance(candidate, ObjectValue) and bool(candidate.type.find("ServeHTTP"))
        if is_handler or isinstance(candidate, LibraryObject | ChoiceValue) or wrapped_in(candidate):
            return candidate
    return None


@dataclass(eq=False)
class MiddlewareChain(LibraryObject):
    """A list of middleware from `alice.New` or `chi.Chain`."""

    server: GoServer
    functions: list[Value]

    def receive(self, call: Invocation) -> Value:
        if call.name in ("Append", "Extend"):
            added = (
                argument.functions if isinstance(argument, MiddlewareChain) else [argument]
                for argument in call.arguments
            )
            return MiddlewareChain(self.server, [*self.functions, *(function for more in added for function in more)])
        handler = call.get(0)
        for function in reversed(self.functions):
            handler = self.server.evaluator.invoke(function, call.span, handler)
        return handler


def _strip_prefix(server: GoServer, call: Invocation) -> Value:
    return LibraryFunction(lambda _: server.hiding(string(call.get(0)), lambda: server.serve(call.get(1), call.span)))


def _serve_http(server: GoServer, call: Invocation) -> Value:
    """A request that start-up code makes of itself says nothing about those that visitors make."""
    return server.serve(call.receiver, call.span) if server.exchange.path else None


def _make_router(kind: RouterKind, server: GoServer, call: Invocation) -> Value:
    return server.router(kind, call.span)


_ROUTING_CALLS: CallTable[GoServer] = {
    **{call: partial(_make_router, kind) for kind in ROUTER_KINDS.values() for call in kind.constructors},
    **dict.fromkeys(("alice.New", "chi.Chain"), lambda server, call: MiddlewareChain(server, call.arguments)),
    "http.StripPrefix": _strip_prefix,
    "*.ServeHTTP": _serve_http,
    "context.Next": lambda server, call: server.onward[-1].run(call) if server.onward else None,
}
