"""Find the applications of Flask and FastAPI, which any module or factory may make, and the routers in them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Host
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.python.application import PythonApplication, PythonEndpoint, translated
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.python import PythonEvaluator, library_part, unwrap
from embedlint.interp.generic.languages.python_functions import argument
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    options,
    strings,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within

_ENTRY_NAMES = ("wsgi.py", "asgi.py", "main.py", "app.py", "run.py", "server.py")
_MAKE_DECORATORS = ("route", "api_route", "get", "middleware")
_HOOKS = re.compile(r"(?:before|after)_(?:app_)?request")


class RouterCall(NamedTuple):
    call: Invocation
    guards: Guards = ()
    function: Value = None  # the one that it decorates


class PythonRouter(LibraryObject):
    """An application or a router records the calls on it, since they take effect only once it is served."""

    def __init__(self, evaluator: PythonEvaluator, made_by: Invocation) -> None:
        self.evaluator, self.made_by, self.guards = evaluator, made_by, evaluator.guards
        self.calls: list[RouterCall] = []
        config = TableValue(made_by.span, guards=self.guards, complete=False)  # Other keys may be set elsewhere.
        self._attributes = UnknownValue(made_by.span, f"{made_by.name}()", guards=self.guards)
        self._attributes.entries |= {"router": self, "config": config}

    def member(self, name: str) -> Value:
        return ABSENT if _HOOKS.fullmatch(name) else self.evaluator.member(self._attributes, name, self.made_by.span)

    def receive(self, call: Invocation) -> Value:
        def decorate(given: Invocation) -> Value:
            self.record(call, given.get(0))
            return given.get(0)

        if call.name in _MAKE_DECORATORS:
            return LibraryFunction(decorate)
        if call.name.endswith("="):
            return self.evaluator.set_member(self._attributes, call.name[:-1], call.get(0), call.span)
        self.record(call)
        return self.evaluator.send(self._attributes, replace(call))

    def record(self, call: Invocation, function: Value = None) -> None:
        guards = tuple(guard for guard in self.evaluator.guards if guard not in self.guards)
        self.calls.append(RouterCall(call, guards, function))


def router_in(value: Value) -> PythonRouter | None:
    return next((part for part in map(library_part, options(value)) if isinstance(part, PythonRouter)), None)


class RoutedApplication(PythonApplication):
    CLASSES: ClassVar[tuple[str, ...]]  # the full names of the classes of an application
    router: PythonRouter

    def __init__(self, project: Project, path: str) -> None:
        super().__init__(project, project.read(path).span(0, 0))
        self._made: dict[Span, PythonRouter] = {}
        self.library.interceptors.append(self._make_router)
        self.run_start_up(self._run_modules)
        routers = [router for span, router in self._made.items() if span.path == path]
        mounted = {router_in(use.call.get(1, "app")) for router in routers for use in router.calls}
        self.outermost = [router for router in routers if router not in mounted]

    @classmethod
    def discover(cls, project: Project, candidates: list[str]) -> Iterator[Host]:
        """Each application of a file gets a run of its own, since a model keeps what the requests wrote."""
        for path in candidates:
            if cls._makes_one(project.read(path).text):
                first = cls(project, path)
                for position in range(len(first.outermost)):
                    application = cls(project, path) if position else first
                    application.router = application.outermost[position]
                    application.evaluator.span = application.router.made_by.span
                    yield application.host()

    @classmethod
    def _makes_one(cls, code: str) -> bool:
        return any(re.search(rf"{name.rpartition('.')[2]}[()]", code) for name in cls.CLASSES)

    def _make_router(self, name: str, call: Invocation) -> Value:
        if name in self.CLASSES:
            router = PythonRouter(self.evaluator, call)
            self._made.setdefault(call.span, router)
            return router
        return PythonRouter(self.evaluator, call) if name.endswith(("Blueprint", "Router")) else ABSENT

    def _run_modules(self) -> None:
        """Run the module, then the entry points that import it, and then any factory that none of them called."""
        scope = self.modules.load(self.span.path)
        stem = self.span.path.removesuffix("/__init__.py").removesuffix(".py")
        imports = re.compile(rf"(?m)^(?:from|import) +[\w.]*\b{re.escape(stem.rpartition('/')[2])}\b".encode())
        for entry in self.project.named(*_ENTRY_NAMES):
            is_near = folder_of(entry) in (folder_of(stem), folder_of(folder_of(stem))) or is_within(entry, stem)
            if is_near and imports.search(self.project.data(entry)):
                self.modules.load(entry)
        for factory, _ in map(unwrap, list(scope.entries.values())):
            span = factory.function.span if isinstance(factory, FunctionValue) else None
            if span and span not in self.evaluator.ran and self._makes_one(span.text):
                self.evaluator.invoke(factory, span)

    def add_rule(self, path: str, view: Value, calls: tuple[Invocation, ...], **names: str) -> None:
        """Add a route, unless its own call lists methods and GET is not among them."""
        self.evaluator.step()
        methods = argument(calls[-1], None, "methods")
        is_open = isinstance(methods, TableValue) and not methods.complete
        if methods is None or is_open or any(method.upper() in ("GET", HOLE) for method in strings(methods)):
            route, pattern = translated(path)
            if HOLE not in route:
                endpoint = PythonEndpoint(pattern, view, names, calls)
                self.endpoints.append(DeclaredRoute(route, calls[-1].span, endpoint, names["endpoint"]))
