"""Spell the routes that a framework declares in one way, and find the one that answers a path."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import field
from typing import Any

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.interp.generic.values import Value, strings


@record
class DeclaredRoute:
    route: str  # spelled as in `Route`. A last segment `:name?` may be left out
    span: Span
    handler: Any = None  # whatever the framework needs to answer it
    name: str = ""  # what links call it
    is_get: bool = True  # others are only run to see what they write
    sensitive: str | None = None  # as in `Route`
    segments: list[str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "segments", _segments(self.route))


def as_route(written: str, parameter: re.Pattern[str]) -> str:
    """Respell a framework's path as a route.

    `parameter` matches the framework's parameters. It may have the groups `name`, `rest` for one that takes the rest of
    the path, and `optional`.
    """

    def respelled(found: re.Match[str]) -> str:
        groups = found.groupdict()
        name = groups["name"] or "path"
        if groups.get("rest"):
            return f":{name}*"
        return f":{name}?" if groups.get("optional") else f":{name}"

    return "/" + "/".join(_segments(parameter.sub(respelled, written)))


def is_selected(action: str, only: Value, excepted: Value) -> bool:
    """Return whether the options `only` and `except`, which Rails and Laravel both have, leave an action in."""
    return action not in strings(excepted) and action in (strings(only) or [action])


def closest_route(routes: Iterable[DeclaredRoute], path: str, ignores_case: bool) -> DeclaredRoute | None:
    """Return the most specific route for a path, and of equal ones the first."""
    given = _segments(path.lower() if ignores_case else path)
    ranked = ((_rank(route.segments, given, ignores_case), route) for route in routes if route.is_get)
    matching = [(rank, route) for rank, route in ranked if rank is not None]
    return min(matching, key=lambda pair: pair[0])[1] if matching and HOLE not in path else None


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _rank(wanted: list[str], given: list[str], ignores_case: bool) -> list[int] | None:
    """Rank a route against a path. A closer match is lower, and no match is `None`."""
    rank: list[int] = []
    for at, segment in enumerate(wanted):
        if segment[0] == ":" and segment[-1] == "*":
            return [*rank, 2]
        if at >= len(given):
            return rank if segment[-1] == "?" else None
        if ":" not in segment and (segment.lower() if ignores_case else segment) != given[at]:
            return None
        rank.append(1 if ":" in segment else 0)
    return rank if len(wanted) == len(given) else None
