"""This module reads the routes of React Router, wouter, Vue Router, Angular and TanStack Router."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.values import Unknown
from embedlint.hosting.common.interface import Host, Role, Route
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import known, truth
from embedlint.interp.js.files import files_of
from embedlint.interp.js.machine import Call, Hooks
from embedlint.interp.js.modules import Module
from embedlint.interp.js.objects import ABSENT, Arr, Box, Closure, Element, External, Obj, Val, options_of
from embedlint.interp.js.program import Evaluator
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of

MAX_DEPTH = 12  # of routes in routes, and of wrappers around a component
_TABLE_TAKERS = ("createBrowserRouter", "createHashRouter", "useRoutes", "provideRouter", "forRoot")
_DECLARES = r"<Route\s|\b(create(Browser|Hash)?Router|useRoutes|provideRouter|forRoot|VueRouter)\(|: Routes\b"
_DECLARING_WORDS = (b"<Route", b"Router(", b"useRoutes(", b"forRoot(", b": Routes")  # quicker to rule out
_USES_HASH = rb"HashRouter|HashHistory|withHashLocation|useHash: true"
_COMPONENT_KEYS = ("element", "Component", "component", "loadComponent", "lazy", "render")
_FILE = "file:"  # marks the stand-in for a component's module, which need not be parsed


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for package, paths in grouped((npm_package_of(project, path), path) for path in candidates).items():
        routes = [*_file_routes(project, paths), *_Tables(project, paths).routes()]
        prefix = "/#" if any(project.matches(path, _USES_HASH) for path in paths) else ""
        unique = {route.path: Route(prefix + route.path, route.span, route.files, client_side=True) for route in routes}
        if unique:
            passing = lambda url, upstream: upstream(url)  # noqa: E731
            yield Host("router", Role.APPLICATION, routes[0].span, package, passing, routes=tuple(unique.values()))


def _file_routes(project: Project, paths: Sequence[str]) -> Iterator[Route]:
    for source in (project.read(path) for path in paths if project.mentions(path, b"FileRoute(")):
        if found := re.search(r"""create(?:Lazy)?FileRoute\(\s*["'](/[^"']*)""", source.text):
            segments = [part.rstrip("_") for part in found[1].split("/") if not part.startswith(("_", "("))]
            path = re.sub(r"\$$", ":rest*", "/".join(segments)).replace("$", ":").rstrip("/")
            if "component" in source.text and not found[1].rpartition("/")[2].startswith("_"):
                yield Route(path or "/", source.span(*found.span(1)), (source.path,))


class _Tables(Evaluator):
    def __init__(self, project: Project, paths: Sequence[str]) -> None:
        self._project, self._watch = project, _Watch()
        likely = (path for path in paths if project.mentions(path, *_DECLARING_WORDS))
        self._paths = [path for path in likely if project.matches(path, _DECLARES.encode())]
        self._table_files: Container[str] = frozenset(paths)
        self._seen: set[Box] = set()
        super().__init__(files_of(project), self._watch)

    def load(self, specifier: str, span: Span) -> Box:
        module = super().load(specifier, span)
        path = module.span.path
        may_hold_routes = path in self._table_files or re.search(r"(?i)rout|path|const|url", path.rpartition("/")[2])
        return External(span, _FILE + path) if isinstance(module, Module) and not may_hold_routes else module

    def routes(self) -> list[Route]:
        found: list[Route] = []
        for path in self._paths:
            self.guarded(self._project.read(path).span(0, 0), self.module(self._project.read(path)).start)
        for function in list(self._watch.functions):
            if function.span.path in self._paths and re.search(_DECLARES, function.span.text):
                self.run(function, [Unknown(function.span)], function.span)

        def gather() -> None:
            # An element is made after its children, so the outermost come last.
            for table in (*self._watch.tables, *reversed(self._watch.elements)):
                found.extend(self._read(table, "", (), 0))

        if self._paths:
            self.guarded(self._project.read(self._paths[0]).span(0, 0), gather)
        return found

    def _read(self, value: Val, base: str, layouts: tuple[str, ...], depth: int) -> Iterator[Route]:
        for entry in options_of(value) if depth < MAX_DEPTH else ():
            if isinstance(entry, Arr):
                for item in entry.items:
                    yield from self._read(item, base, layouts, depth + 1)
            elif isinstance(entry, Obj) and entry not in self._seen:
                self._seen.add(entry)
                yield from self._entry(entry, base, layouts, depth)

    def _entry(self, entry: Obj, base: str, layouts: tuple[str, ...], depth: int) -> Iterator[Route]:
        props = entry.props
        written = props.get("path", ABSENT)
        if (own := "" if is_nullish(written) else known(written)) is None:
            return
        own = re.sub(r"/?:\w+\?|\(.*?\)", "", own)
        path = "/" + re.sub(r"(^|/)\*+$", r"\1:rest*", own if own.startswith("/") else f"{base}/{own}").strip("/")
        children = props.get("children", ABSENT)
        has_routes = not isinstance(entry, Element) or any(self._elements(children, "Route"))
        shown = [props[key] for key in _COMPONENT_KEYS if key in props] + ([] if has_routes else [children])
        files = (*layouts, *(file for value in shown for file in self._files(value, entry.span, 0)))
        navigates = any(self._elements(props.get("element", children), "Navigate"))
        redirects = navigates or "redirect" in props or "redirectTo" in props
        if shown and not redirects and (not is_nullish(written) or truth(props.get("index", ABSENT))):
            yield Route(path, span_of(written, entry.span), tuple(dict.fromkeys(files)))
        if isinstance(lazy := props.get("loadChildren"), Closure):
            children = self.call(lazy, [], entry.span)
            children = self.get(children, "default", entry.span) if isinstance(children, Module) else children
        if has_routes:
            yield from self._read(children, path.rstrip("/"), files, depth + 1)

    @staticmethod
    def _elements(value: Val, name: str) -> Iterator[Val]:
        items = value.items if isinstance(value, Arr) else [value]
        return (one for item in items for one in options_of(item) if isinstance(one, Element) and one.name == name)

    def _files(self, value: Val, span: Span, depth: int) -> Iterator[str]:
        """Return the modules of a component, through `lazy`, `import()` and wrapping elements."""
        for one in options_of(value) if depth < MAX_DEPTH else ():
            inner: Sequence[Val] = ()
            if isinstance(one, External):
                yield from [one.package.removeprefix(_FILE)] if one.package.startswith(_FILE) else []
                inner = one.args
            elif isinstance(one, Element):
                inner = [one.tag, one.props.get("children", ABSENT), one.props.get("component", ABSENT)]
            elif isinstance(one, Arr):
                inner = one.items
            elif isinstance(one, (Closure, Module)) and one.span.source is not span.source:
                yield one.span.path
            elif isinstance(one, Closure) and one.node.type == "arrow_function":
                inner = [self.call(one, [Unknown(span)], span)]
            for part in inner:
                yield from self._files(part, span, depth + 1)


class _Watch(Hooks):
    def __init__(self) -> None:
        self.tables: list[Val] = []
        self.elements: list[Element] = []
        self.functions: list[Closure] = []

    def call(self, call: Call) -> Val | None:
        if call.name in _TABLE_TAKERS:
            self.tables.append(call.arg(0))
        elif call.name in ("createRouter", "VueRouter", "Router") and isinstance(call.arg(0), Obj):
            self.tables.append(call.machine.get(call.arg(0), "routes", call.span))
        return None

    def created(self, made: Closure | Element) -> None:
        if isinstance(made, Closure):
            self.functions.append(made)
        elif made.name == "Route":
            self.elements.append(made)
