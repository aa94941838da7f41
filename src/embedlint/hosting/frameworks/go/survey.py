"""Find where each of a Go program's routers is mounted, by sending requests to its handlers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from embedlint.core.routes import sample_path
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.go.handlers import GoServer, is_http_handler, wrapped_in
from embedlint.hosting.frameworks.go.routers import GoRouter
from embedlint.interp.generic.languages.go import GoEvaluator
from embedlint.interp.generic.values import FunctionValue, Value


class RouteEntry(NamedTuple):
    """An entry says how a request reaches a route."""

    root: Value  # the outermost handler
    is_sure: bool  # false if the root may be mounted somewhere behind the main handler
    route: DeclaredRoute | None = None  # as its own router has it


class _SurveyedRoot(NamedTuple):
    handler: Value
    is_sure: bool
    routes: list[DeclaredRoute]


class RouterSurvey(FrameworkPart[GoEvaluator]):
    def __init__(self, server: GoServer) -> None:
        super().__init__(server.app)
        self.server = server

    def _reached(self) -> list[GoRouter]:
        return [router for router in self.server.routers if router.base is not None]

    def run(self, listening: list[Value], results: list[Value]) -> tuple[Value, list[DeclaredRoute]]:
        """Return the main handler and every route. A router that no request reaches is taken to be served by itself."""
        routers = sorted(self.server.routers, key=lambda router: -len(router.table))
        guesses = [result for result in results if wrapped_in(result) or is_http_handler(result)]
        surveyed: list[_SurveyedRoot] = []
        for root in (*listening, *guesses, *routers):
            is_mounted = isinstance(root, GoRouter) and root.root.base is not None
            if is_mounted or self._repeats(root, [earlier.handler for earlier in surveyed]):
                continue
            has_main = any(earlier.is_sure and earlier.routes for earlier in surveyed)
            is_sure = any(root is listener for listener in listening) or not has_main
            surveyed.append(_SurveyedRoot(root, is_sure, list(self._reach(root, is_sure))))
        surveyed.sort(key=lambda found: (not found.is_sure, -len(found.routes)))
        main = next((found.handler for found in surveyed if found.routes), next(iter(listening), None))
        return main, [route for found in surveyed for route in found.routes]

    def _repeats(self, root: Value, surveyed: list[Value]) -> bool:
        """Return whether a handler is another copy of one that was surveyed, and can lead to no new route.

        A program may build its whole tree of routers once for each way of listening.
        """
        reached = self._reached()
        if _made_at(root) not in map(_made_at, (*surveyed, *reached)):
            return False
        known = {router.outline() for router in reached}
        return all(router.outline() in known for router in self.server.routers if router.table)

    def _reach(self, root: Value, is_sure: bool) -> Iterator[DeclaredRoute]:
        done = self._reached()
        self.exchange.attempt(partial(self.server.enter, root), "/")
        while router := next((router for router in self._reached() if router not in done), None):
            done.append(router)
            for own in router.table:
                route = f"{router.base}{own.route}"
                folder = re.sub(r":\w+\*$", "", route)
                if folder != route:
                    self.exchange.attempt(partial(self.server.enter, root), sample_path(folder))
                entry = RouteEntry(root, is_sure, own)
                yield replace(own, route=folder if router.kind.has_subtree_patterns else route, handler=entry)


def _made_at(handler: Value) -> object:
    """Return the place of the code that made a handler, looking through servers and libraries' wrappers."""
    while inner := wrapped_in(handler):
        handler = inner
    return handler.function.span if isinstance(handler, FunctionValue) else getattr(handler, "span", handler)
