"""Describe how Go's routers differ from one another, with a row for each library."""

from __future__ import annotations

from typing import Literal

from embedlint.core.records import record


@record
class RouterKind:
    constructors: tuple[str, ...]
    types: tuple[str, ...] = ()  # of the variables that hold a router or a group
    # Middleware looks like a handler and calls `Next`. Otherwise it is a function that wraps a handler.
    middleware_calls_next: bool = False
    # A route gets only the middleware that was added before it.
    routes_copy_middleware: bool = False
    # A new group copies middleware, and so misses what is added to its parent later. With "nested", only what a
    # group has is copied, and the router's own middleware runs for every route.
    groups_copy_middleware: Literal["never", "always", "nested"] = "never"
    # `Use` and `Mount` add to one list on the router, and each entry applies below a prefix.
    middleware_has_prefix: bool = False
    runs_middleware_without_route: bool = True
    group_takes_function: bool = False  # `Group(func(r) { … })` has no path
    handler_comes_first: bool = False  # a route's own middleware follows its handler
    has_subtree_patterns: bool = False  # a pattern may name a host, and a last slash matches everything below
    trims_index_slash: bool = False  # "/" in a group is the group's own path
    chains_matchers: bool = False  # `HandleFunc(…).Methods(…)` describes one route in several calls
    buffers_response: bool = False  # nothing is sent until the last middleware has returned


ROUTER_KINDS = {
    "net/http": RouterKind(("http.NewServeMux",), ("http.ServeMux",), has_subtree_patterns=True),
    "chi": RouterKind(
        ("chi.NewRouter", "chi.NewMux"), ("chi.Mux", "chi.Router"), group_takes_function=True, trims_index_slash=True
    ),
    "gorilla/mux": RouterKind(
        ("mux.NewRouter",), ("mux.Router",), runs_middleware_without_route=False, chains_matchers=True
    ),
    "httprouter": RouterKind(("httprouter.New",)),
    "gin": RouterKind(
        ("gin.New", "gin.Default"),
        ("gin.Engine", "gin.RouterGroup", "gin.IRouter", "gin.IRoutes"),
        middleware_calls_next=True,
        routes_copy_middleware=True,
        groups_copy_middleware="always",
    ),
    "echo": RouterKind(
        ("echo.New",), ("echo.Echo", "echo.Group"), groups_copy_middleware="nested", handler_comes_first=True
    ),
    "Fiber": RouterKind(
        ("fiber.New",),
        ("fiber.App", "fiber.Router"),
        middleware_calls_next=True,
        routes_copy_middleware=True,
        middleware_has_prefix=True,
        buffers_response=True,
    ),
}
ROUTER_TYPES = {name: kind for kind in ROUTER_KINDS.values() for name in kind.types}
