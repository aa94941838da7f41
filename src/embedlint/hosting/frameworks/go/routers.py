"""A Go router collects routes and middleware as its row in `router_kinds` says."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.go.files import GoFolder, GoPages, GoTemplates
from embedlint.hosting.frameworks.go.router_kinds import RouterKind
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.library import CallTable, expand_names, returning
from embedlint.interp.generic.values import ABSENT, Invocation, LibraryObject, Value, items, string, strings

_MAY_ADD_GET = re.compile(r"(?i)get|any|all|add|match|(?:handler?|method)(?:func)?")
_ADDS_OTHER_METHOD = re.compile(r"(?i)post|put|patch|delete")
_PARAMETER = re.compile(r"\{(\w+)(\.\.\.|:\.[*+])?(?::(?:[^{}]|\{[^{}]*\})*)?\}|\*(\w*)")


@record
class GoMiddleware:
    guards: Guards
    function: Value
    prefix: str = ""
    needs_whole_segments: bool = False  # the prefix `/admin` then excludes `/administrators`

    def covers(self, path: str) -> bool:
        if self.needs_whole_segments:
            return f"{path}/".startswith(f"{self.prefix}/")
        return path.startswith(self.prefix)


@record
class RouteTarget:
    """A target is what an endpoint leads to."""

    kind: RouterKind
    router: GoRouter | None  # its middleware runs first, whenever it was added
    handler: Value
    layers: list[GoMiddleware]  # these run after the router's
    strips: str = ""  # the part of the path that a mounted router does not see


@dataclass(eq=False)
class GoRouter(LibraryObject):
    """This is a router, or a group of one. All the groups of a router share its `table`."""

    pages: GoPages
    kind: RouterKind
    span: Span
    prefix: str = ""
    parent: GoRouter | None = None
    layers: list[GoMiddleware] = field(default_factory=list)
    table: list[DeclaredRoute] = field(default_factory=list)
    base: str | None = None  # the part of the path before it, once a request has reached it
    is_listening: bool = False
    # These three hold a route that is described in several calls.
    last: DeclaredRoute | None = None
    is_get: bool = True
    is_subtree: bool = False

    @property
    def root(self) -> GoRouter:
        return self.parent.root if self.parent else self

    @property
    def inherited(self) -> list[GoMiddleware]:
        """Return the middleware of this group, after whatever it shares with the groups around it."""
        copies = self.kind.groups_copy_middleware
        if self.parent is None or copies == "always":
            return [*self.layers]
        return [*(self.root if copies == "nested" else self.parent).inherited, *self.layers]

    @property
    def _is_self_contained_group(self) -> bool:
        return self.kind.groups_copy_middleware == "nested" and self.parent is not None

    def outline(self) -> tuple[object, ...]:
        """Return a key that is equal for routers which the same code gave the same routes."""
        return self.span, *((route.route, route.span) for route in self.table)

    def member(self, name: str) -> Value:
        return self if name == "RouterGroup" else ABSENT

    def receive(self, call: Invocation) -> Value:
        """A method that is not listed is taken to set an option and to return the router."""
        if call.name in _METHODS:
            return _METHODS[call.name](self, call)
        adds_route = _MAY_ADD_GET.fullmatch(call.name) or _ADDS_OTHER_METHOD.fullmatch(call.name)
        return self._route(call) if adds_route else self

    def _layers_of(self, functions: list[Value]) -> list[GoMiddleware]:
        return [GoMiddleware(self.pages.evaluator.guards, function) for function in functions]

    def _use(self, call: Invocation) -> Value:
        if not self.kind.middleware_has_prefix:
            self.layers += self._layers_of(_functions_in(call))
            return self
        paths = [path.value for path in items(*call.arguments) if isinstance(path, Text)] or [""]
        functions = [function for function in items(*call.arguments) if not isinstance(function, Text)]
        for path in paths:
            if isinstance(call.get(-1), GoFolder):
                self._add_subtree(path, call.get(-1), call.span)
            else:
                self._use_below(path, functions)
        return self

    def _use_below(self, path: str, functions: list[Value]) -> None:
        """Add middleware for every later route below a prefix, whichever group declares that route."""
        prefix = re.sub(r"/?[:*].*|/$", "", f"{self.prefix.rstrip('/')}/{path.lstrip('/')}")
        needs_whole_segments = self.pages.app.has_at_least("github.com/gofiber/fiber", (3,))
        guards = self.pages.evaluator.guards
        self.root.layers += [GoMiddleware(guards, function, prefix, needs_whole_segments) for function in functions]

    def _new_group(self, prefix: str, middleware: list[Value]) -> GoRouter:
        copies = self.kind.groups_copy_middleware == "always" or self._is_self_contained_group
        layers = [*(self.layers if copies else ()), *self._layers_of(middleware)]
        prefix = self.prefix.rstrip("/") + prefix
        return replace(self, prefix=prefix, parent=self, layers=layers, last=None, is_subtree=False)

    def _group(self, call: Invocation) -> Value:
        return self._group_in_function(call, "") if self.kind.group_takes_function else self._group_below_path(call)

    def _group_below_path(self, call: Invocation) -> Value:
        if self.kind.middleware_has_prefix:
            self._use_below(string(call.get(0)), _functions_in(call))
            return self._new_group(string(call.get(0)), [])
        group = self._new_group(string(call.get(0)), _functions_in(call))
        group.is_subtree = call.name == "PathPrefix"
        return group

    def _group_in_function(self, call: Invocation, prefix: str) -> Value:
        group = self._new_group(prefix, [])
        for function in _functions_in(call)[-1:]:
            self.pages.evaluator.invoke(function, call.span, group)
        return group

    def _listen(self, call: Invocation) -> None:
        self.root.is_listening = True

    def _limit_methods(self, call: Invocation) -> Value:
        if self.last is None:
            return replace(self, is_get=_allows_get(call.arguments))
        position = self.table.index(self.last)
        self.table[position] = self.last = replace(self.last, is_get=_allows_get(call.arguments))
        return self

    def _fallback(self, call: Invocation) -> Value:
        self._add("/*", _functions_in(call), call.span, is_fallback=True)
        return self

    def _mount(self, call: Invocation) -> Value:
        if self.kind.middleware_has_prefix:
            return self._use(call)
        return self._add_subtree(string(call.get(0)), call.get(1), call.span)

    def _add_folder(self, call: Invocation) -> Value:
        return self._add_subtree(string(call.get(0)), self.pages.folder_at(call.get(1)), call.span)

    def _add_subtree(self, pattern: str, handler: Value, span: Span) -> Value:
        prefix = re.sub(r"/?(\*\w*)?$", "", pattern, count=1)
        self._add(f"{prefix}/*", [handler], span, strips=self.prefix.rstrip("/") + prefix)
        return self

    def _add_file(self, call: Invocation) -> Value:
        page = GoTemplates(self.pages, [*self.pages.matching(string(call.get(1)))])
        self._add(string(call.get(0)), [page], call.span)
        return self

    def _route(self, call: Invocation) -> Value:
        """Add a route. The arguments are perhaps the methods, then the path, then the handlers."""
        arguments = call.arguments
        is_get = self.is_get and not _ADDS_OTHER_METHOD.fullmatch(call.name)
        if len(arguments) > 2 and isinstance(arguments[1], Text):
            is_get, arguments = is_get and _allows_get(arguments[:1]), arguments[1:]
        pattern, handlers = (string(arguments[0]), arguments[1:]) if len(arguments) > 1 else ("", arguments)
        if self.kind.middleware_has_prefix and pattern.endswith("*") and isinstance(call.get(-1), GoFolder):
            return self._add_subtree(pattern, call.get(-1), call.span)
        *method, path = pattern.split() or [""]
        is_subtree = self.kind.has_subtree_patterns and path.endswith("/") if path else self.is_subtree
        if self.kind.has_subtree_patterns:
            path = re.sub(r"^[\w.-]+(?=/)|\{\$\}$", "", path)
        self._add(f"{path}/*" if is_subtree else path, handlers, call.span, is_get and method in ([], ["GET"]))
        return replace(self, last=self.table[-1]) if self.kind.chains_matchers and handlers else self

    def _add(
        self,
        path: str,
        handlers: list[Value],
        span: Span,
        is_get: bool = True,
        strips: str = "",
        is_fallback: bool = False,
    ) -> None:
        if not handlers:
            return
        middleware = list(handlers)
        handler = middleware.pop(0 if self.kind.handler_comes_first else -1)
        layers = self._layers_of(middleware)
        if self._is_self_contained_group:
            target = RouteTarget(self.kind, self.root, handler, [*self.layers, *layers], strips)
        elif self.kind.routes_copy_middleware and not is_fallback:
            target = RouteTarget(self.kind, None, handler, [*self.inherited, *layers], strips)
        else:
            target = RouteTarget(self.kind, self, handler, layers, strips)
        written = f"/{self.prefix}/{path}" if path else f"/{self.prefix}"
        route = _PARAMETER.sub(_parameter, re.sub("/+", "/", written))
        if self.kind.trims_index_slash and path == "/":
            route = route.rstrip("/") or "/"
        self.table.append(DeclaredRoute(route, span, target, is_get=is_get))


_METHODS: CallTable[GoRouter] = expand_names(
    {
        "Use Pre": GoRouter._use,
        "Group": GoRouter._group,
        "Route": lambda router, call: router._group_in_function(call, string(call.get(0))),
        "Path PathPrefix": GoRouter._group_below_path,
        "With Subrouter NewRoute Host": lambda router, call: router._new_group("", _functions_in(call)),
        "Methods": GoRouter._limit_methods,
        "Handler": lambda router, call: router._route(call) if call.arguments else router,
        "NoRoute NotFound NotFound= NotFoundHandler NotFoundHandler= RouteNotFound": GoRouter._fallback,
        "Mount": GoRouter._mount,
        "Static StaticFS ServeFiles": GoRouter._add_folder,
        "StaticFile File": GoRouter._add_file,
        "Run RunTLS RunListener Start StartTLS StartAutoTLS StartServer Listen Listener": GoRouter._listen,
        "ServeHTTP": returning(ABSENT),
    }
)


def _functions_in(call: Invocation) -> list[Value]:
    return [argument for argument in call.arguments if not isinstance(argument, Text)]


def _allows_get(methods: list[Value]) -> bool:
    return any(method.upper() in ("GET", HOLE) for method in strings(*methods))


def _parameter(found: re.Match[str]) -> str:
    if found[1]:
        return f":{found[1]}*" if found[2] else f":{found[1]}"
    return f":{found[3] or 'path'}*"
