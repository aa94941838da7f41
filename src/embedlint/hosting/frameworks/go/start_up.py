"""Run a Go program until it listens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.go.handlers import GoServer
from embedlint.hosting.frameworks.go.router_kinds import ROUTER_KINDS
from embedlint.hosting.frameworks.go.routers import GoRouter
from embedlint.interp.generic.languages.go import GoEvaluator
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import Invocation, ObjectValue, UnknownValue, Value, name_of
from embedlint.parsers.shapes.tree import FunctionDefinition

_MAKES_ROUTER = tuple(f"{call}(" for kind in ROUTER_KINDS.values() for call in kind.constructors)
_LISTENS = ("ListenAndServe", "http.Serve(", "http.Server{")
_ADDS_ROUTE = ('.GET("/', '.Get("/', "HandleFunc(", '.Handle("')
START_UP_WORDS = ("func main(", "http.Handler", "Use(", *_MAKES_ROUTER, *_LISTENS, *_ADDS_ROUTE)


class GoStartUp(FrameworkPart[GoEvaluator]):
    """This part runs `init` and `main`, and then any other function that builds a server."""

    def __init__(self, server: GoServer) -> None:
        super().__init__(server.app)
        self._server = server
        self.default_router: GoRouter = server.router(ROUTER_KINDS["net/http"], self.app.span)
        self.library.values["http.DefaultServeMux"] = self.default_router
        self._listeners: list[Value] = []  # the handlers and servers that the program listens with
        self.results: list[Value] = []  # of the functions that `main` was not seen to call

    def run(self) -> None:
        functions = list(self._functions())
        for name in ("init", "main"):
            for found in functions:
                if found.shape.name == name and not found.owner:
                    self._start(found)
        # A command-line or injection library may stand between `main` and the server.
        for words in (_LISTENS, _MAKES_ROUTER, _ADDS_ROUTE):
            for found in functions:
                if found.shape.span not in self.evaluator.ran and any(word in found.shape.span.text for word in words):
                    self.results += [self._start(function) for function in (*_callers(found, functions), found)]

    def listening(self) -> list[Value]:
        """Return the handlers that the program listens with. A server without one uses the default router."""
        handlers = [given for given in self._listeners if name_of(given) != "Server" or "Handler" in given.entries]
        if len(handlers) < len(self._listeners):
            handlers.append(self.default_router)
        return [*handlers, *(router for router in self._server.routers if router.is_listening)]

    def _functions(self) -> Iterator[Declared]:
        for unit in map(self.symbols.unit, self.symbols.paths_mentioning(*self.app.SIGNS.words)):
            for holder, shape in unit.declarations:
                if isinstance(shape, FunctionDefinition):
                    yield self.symbols.with_owner(holder, shape, unit)

    def _start(self, found: Declared) -> Value:
        """Run a function, unless it has run. A method is called on what its type's constructor returns."""
        evaluator, span, owner = self.evaluator, found.shape.span, found.owner
        needs_instance = span not in evaluator.ran and owner not in evaluator.instances
        if owner and needs_instance and (constructor := self._constructor(owner)):
            self._start(constructor)
        if span in evaluator.ran:
            return None
        this = owner and evaluator.instances.get(owner, ObjectValue(owner, span, is_open=True))
        return evaluator.call_declared(found, this, Invocation(span))

    def _constructor(self, kind: Type) -> Declared | None:
        for name in (f"New{kind.name}", "New"):
            for found in self.evaluator.symbols.within(kind.unit.namespace, name):
                if kind.name in getattr(found.shape, "returns", ""):
                    return found
        return None

    def _listen(self, call: Invocation) -> None:
        self._listeners.append(call.get(-1) or self.default_router)

    def _new_server(self, call: Invocation) -> Value:
        self._listeners.append(UnknownValue(call.span, "Server", exists=True, guards=self.evaluator.guards))
        return self._listeners[-1]

    CALLS = {
        "http.ListenAndServe http.ListenAndServeTLS http.Serve": _listen,
        "http.Handle http.HandleFunc": lambda self, call: self.default_router.receive(call),
        "new:Server": _new_server,
    }


def _callers(found: Declared, functions: Sequence[Declared]) -> Iterator[Declared]:
    """Yield the other functions of a package that seem to call a function."""
    for function in functions:
        is_neighbour = function is not found and function.unit.namespace == found.unit.namespace
        if is_neighbour and f"{found.shape.name}(" in function.shape.span.text:
            yield function
