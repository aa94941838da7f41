"""This module models routers that are built by calls, as in Express, and finds the layers that a path meets."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.patterns import PathPattern, compile_route, sample_of_regex
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.hosting.frameworks.javascript.web import StandIn
from embedlint.interp.js.choices import is_nullish, present
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import ABSENT, Arr, Regex, Val, is_certain, options_of
from embedlint.interp.regex import PatternError, compile_pattern

MAX_MOUNT_DEPTH = 12
MAX_LAYERS = 10_000  # of one application, whose routers may be mounted in one another
_UNUSED_METHODS = ("post", "put", "patch", "delete", "options", "head", "param", "engine", "onError", "notFound")


@record
class RouterLayer:
    span: Span
    path: str  # as written; it may have holes
    pattern: PathPattern | None  # `None` when the path cannot be evaluated
    handler: Val
    is_route: bool  # declared for GET, as opposed to middleware
    certain: bool


@record
class MatchedLayer:
    """This is a layer that a request meets."""

    layer: RouterLayer
    base: str  # the part of the path that the routers above it have used up
    certain: bool
    routers: tuple[CallRouter, ...]  # those that it lies in, outermost first


class CallRouter(StandIn):
    """This is a router. `compile` takes a path and whether a leading part is enough, and raises `PatternError`."""

    def __init__(self, runtime: Runtime, span: Span, compile: Callable[[str, bool], PathPattern]) -> None:
        super().__init__(runtime, span, **dict.fromkeys(_UNUSED_METHODS, lambda call: self))
        self.layers: list[RouterLayer] = []
        self.is_mounted = False
        self._compile = compile

    def declare(self, call: Call, *, is_route: bool, prefix: bool = False, path: Val | None = None) -> Val:
        """Add the layers of a call such as `get` or `use`. `path` is for a call whose first argument is not one."""
        handlers = list(call.args)
        if path is None:
            has_path = is_route or (len(handlers) > 1 and _is_path(handlers[0]))
            path = handlers.pop(0) if has_path and handlers else Text("*", call.span)
        return self.add(path, handlers, call.span, is_route=is_route, prefix=prefix)

    def add(self, path: Val, handlers: Sequence[Val], span: Span, *, is_route: bool, prefix: bool = False) -> Val:
        """Add a layer for each path and each handler, either of which may be an array."""
        for written, path_is_certain in flattened([path]):
            text, pattern = self._pattern(written, prefix)
            for handler, is_sure in flattened(handlers):
                if isinstance(handler, CallRouter):
                    handler.is_mounted = True
                certain = path_is_certain and is_sure and not self.runtime.undecided
                self.layers.append(RouterLayer(span, text, pattern, handler, is_route, certain))
        return self

    def declaring(self, *, is_route: bool, prefix: bool = False) -> Callable[[Call], Val]:
        return partial(self.declare, is_route=is_route, prefix=prefix)

    def _pattern(self, path: Val, prefix: bool) -> tuple[str, PathPattern | None]:
        written = sample_of_regex(path.source) if isinstance(path, Regex) else string_of(path)
        try:
            if isinstance(path, Regex) and HOLE not in path.source:
                written = written if written.startswith("/") else f"/{written}"
                return written, PathPattern(compile_pattern(path.source, ignore_case="i" in path.flags), (), written)
            if prefix and written in ("*", "/", ""):
                return "", compile_route("", end=False)
            return written, None if HOLE in written else self._compile(written, prefix)
        except PatternError:
            return HOLE, None

    def matching_layers(
        self, path: Callable[[], str], base: str = "", certain: bool = True, above: tuple[CallRouter, ...] = ()
    ) -> Iterator[MatchedLayer]:
        """Yield the layers that a request meets, in the order in which they run, including those of mounted routers.

        `path` is asked for each layer, since the one before it may have rewritten the URL.
        """
        self.runtime.spend(1 + len(self.layers) // 8)
        routers = (*above, self)
        for layer in self.layers:
            used = _matched(layer, path()[len(base) :] or "/")
            if used is False:
                continue
            is_sure = certain and layer.certain and used is not None
            used = used.rstrip("/") if isinstance(used, str) and not layer.is_route else ""
            if not isinstance(layer.handler, CallRouter):
                yield MatchedLayer(layer, base + used, is_sure, routers)
            elif len(above) < MAX_MOUNT_DEPTH and layer.handler is not self:
                yield from layer.handler.matching_layers(path, base + used, is_sure, routers)

    def walk(self) -> Iterator[RouterLayer]:
        """Yield every layer whose whole path is known, with that path."""
        pending = self.layers[::-1]
        for _ in range(MAX_LAYERS):
            if not pending:
                return
            layer = pending.pop()
            if layer.pattern and isinstance(layer.handler, CallRouter):
                base = layer.path.rstrip("/")
                inner = reversed(layer.handler.layers) if base.count("/") < MAX_MOUNT_DEPTH else ()
                pending += [replace(own, path=base + ("" if own.path == "/" else own.path)) for own in inner]
            elif layer.pattern:
                yield layer


def _matched(layer: RouterLayer, path: str) -> str | bool | None:
    """Return the part of the path that the layer matches, `False` for no match, or `None` if that is not known."""
    if layer.pattern is None:
        return None if path.startswith(re.split(f"[:*({{{HOLE}]", layer.path)[0]) else False
    try:
        found = layer.pattern.regex.search(path)
    except PatternError:
        return None
    return found[0] if found else False


def _is_path(value: Val) -> bool:
    return all(isinstance(item, (Text, Regex)) for item, _ in flattened([value])) and not is_nullish(value)


def flattened(values: Sequence[Val], certain: bool = True, depth: int = 0) -> Iterator[tuple[Val, bool]]:
    """Yield the values inside arrays and choices, each with whether it is surely there."""
    for value in values:
        options = options_of(present(value))
        for option in options:
            is_sure = certain and is_certain(value) and len(options) == 1
            if isinstance(option, Arr) and depth < MAX_MOUNT_DEPTH:
                yield from flattened(option.items, is_sure, depth + 1)
            elif option is not ABSENT:
                yield option, is_sure


def route_of(written: str) -> str:
    """Return a router's path as a route, without optional parts and constraints, and with `:name*` for a wildcard."""
    path = re.sub(r"(?<=\w)(\([^/]*\)|\{[^/]*\})|/:\w+\?|\{/[^*{}]*\}", "", written)
    path = re.sub(r"/?\{?/?\*\w*\}?.*|/\(\.\*\).*", "/:rest*", path)
    return "/" + path.lstrip("/")
