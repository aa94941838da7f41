"""Model Laravel's route files, with their groups, resources and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route, is_selected
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryObject,
    TableValue,
    Value,
    items,
    pairs_of,
    string,
    strings,
    table_of,
)

_RESOURCE = {"index": "", "create": "/create", "show": "/{id}", "edit": "/{id}/edit"}
_SYNONYMS = {"as": "name", "path": "prefix", "excluded_middleware": "withoutMiddleware", "authMiddleware": "middleware"}
_NOT_FOR_PAGES = ("post", "put", "patch", "delete", "options")

_PARAMETER = re.compile(r"\{(?P<name>\w+)(?::\w+)?(?P<optional>\?)?\}")
_MATCHES_EVERYTHING = re.compile(r"\.[*+]\Z|\^?\(\?!")  # as a parameter's `where`


@record
class LaravelAction:
    """A route is answered by a function, a controller's method, a view, or else a library."""

    middleware: list[Value]
    without: list[Value]
    target: Value = None
    method: str = ""
    view: Value = None


@dataclass(eq=False)
class LaravelRouter:
    app: FrameworkApplication[PhpEvaluator]
    group: RouteChain | None = None
    declared: list[RouteChain] = field(default_factory=list)

    def start(self, span: Span, **attributes: list[Value]) -> RouteChain:
        return RouteChain(self, self.group, span, attributes)


@dataclass(eq=False)
class RouteChain(LibraryObject):
    """This is a chain of calls on `Route`. Any method that declares no route gives an attribute."""

    router: LaravelRouter
    outer: RouteChain | None
    span: Span
    attributes: dict[str, list[Value]]
    verb: str = ""
    arguments: list[Value] = field(default_factory=list)

    def receive(self, call: Invocation) -> Value:
        if call.name == "group":
            self._group(call)
        elif call.name in ("get", "any", "view", "route", "inertia", "livewire", "resource", "match", *_NOT_FOR_PAGES):
            self.verb, self.arguments, self.span = call.name, call.arguments, call.span
            if call.name == "match":  # Its first argument lists the verbs.
                verbs = [verb.lower() for verb in strings(call.get(0))]
                self.verb, self.arguments = "get" if "get" in verbs else "post", call.arguments[1:]
            self.router.declared.append(self)
        else:
            self.attributes.setdefault(_SYNONYMS.get(call.name, call.name), []).extend(items(*call.arguments) or [True])
        return self

    def _take(self, options: Value) -> None:
        for name, value in pairs_of(options):
            self.attributes.setdefault(_SYNONYMS.get(string(name), string(name)), []).extend(items(value))

    def _group(self, call: Invocation) -> None:
        router, app = self.router, self.router.app
        self._take(call.get(0) if len(call.arguments) > 1 else None)
        outer, router.group = router.group, self
        try:
            for body in items(call.get(-1)):
                if isinstance(body, FunctionValue):
                    app.evaluator.invoke(body, call.span, app.evaluator.external("Route", call.span))
                elif path := app.evaluator.locate(string(body), call.span.path):
                    app.evaluator.load(path)
        finally:
            router.group = outer

    def all(self, name: str) -> list[Value]:
        """Return an attribute's values, from the outermost group inwards."""
        return [*(self.outer.all(name) if self.outer else ()), *self.attributes.get(name, ())]

    def selects(self, action: str) -> bool:
        only, excepted = (table_of(self.span, self.attributes.get(name, ())) for name in ("only", "except"))
        return is_selected(action, only, excepted)

    def endpoints(self) -> Iterator[DeclaredRoute]:
        path, target, *_ = (*self.arguments, None, None)
        if isinstance(target, TableValue) and "uses" in target.entries:
            self._take(target)
            target = target.entries["uses"]
        if self.verb == "resource":
            *parents, own = string(path).split(".")
            for method in filter(self.selects, _RESOURCE):
                below = "".join(f"{parent}/{{{parent}}}/" for parent in parents) + own + _RESOURCE[method]
                yield self.endpoint(below, f"{string(path)}.{method}", target=self._class(target), method=method)
        elif self.verb in ("view", "route", "inertia", "livewire"):
            prefix = {"view": "", "inertia": "inertia:"}.get(self.verb, "livewire.")
            yield self.endpoint(string(path), view=Text(prefix + string(target), self.span))
        else:
            owner, method = self._split(target)
            yield self.endpoint(string(path), target=self._class(owner), method=method)

    def _split(self, target: Value) -> tuple[Value, str]:
        if isinstance(target, TableValue):
            return target.entries.get(0), string(target.entries.get(1))
        if isinstance(target, Text) and "@" in target.value:
            return replace(target, value=target.value.partition("@")[0]), target.value.partition("@")[2]
        if isinstance(target, Text) and self.all("controller"):
            return self.all("controller")[-1], target.value
        return target, ""

    def _class(self, owner: Value) -> Value:
        if not isinstance(owner, Text):
            return owner
        full_name = "\\".join(string(part).strip("\\") for part in (*self.all("namespace"), owner))
        class_of = self.router.app.evaluator.class_of
        return class_of(replace(owner, value=full_name)) or class_of(owner)

    def endpoint(
        self, path: str, name: str = "", target: Value = None, method: str = "", view: Value = None
    ) -> DeclaredRoute:
        route = as_route("/".join((*map(string, self.all("prefix")), path)), _PARAMETER)
        if any(_MATCHES_EVERYTHING.match(string(pattern)) for pattern in self.attributes.get("where", ())):
            route = re.sub(r"(:\w+)\??$", r"\1*", route)
        full_name = "".join(map(string, self.all("name"))) + name if name or "name" in self.attributes else ""
        action = LaravelAction(self.all("middleware"), self.all("withoutMiddleware"), target, method, view)
        is_get = self.verb not in _NOT_FOR_PAGES
        return DeclaredRoute(route, self.span, action, "" if HOLE in full_name else full_name, is_get)
