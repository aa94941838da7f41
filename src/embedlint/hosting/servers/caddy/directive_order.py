"""This module sorts directives as Caddy runs them. Its source is caddyconfig/httpcaddyfile/directives.go."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import TypeVar

from embedlint.hosting.common.directives import Directive

_Item = TypeVar("_Item")

# With the common plugins that leave the policy headers alone, and FrankenPHP's directives.
_DEFAULT_ORDER = """
    tracing map vars fs root log_append skip_log log_skip log_name header copy_response_headers request_body timeouts
    redir method rewrite uri try_files basicauth basic_auth forward_auth rate_limit request_header encode push intercept
    replace templates invoke handle handle_path route mercure vulcain abort error copy_response respond metrics
    reverse_proxy php_fastcgi php php_server file_server acme_server
"""
_INSERTION_RUN = 20


class Release(IntEnum):
    """The order of directives changed between these releases."""

    UNTIL_2_6 = 0
    UNTIL_2_10 = 1
    CURRENT = 2


def directive_order(options: Iterable[Directive]) -> dict[str, int]:
    """Return each directive's rank, with the global option `order` applied."""
    names = _DEFAULT_ORDER.split()
    for option in options:
        name, place, other = (*option.words, "", "", "")[:3]
        if option.name == "order" and name in names and other != name:
            names.remove(name)
            if place == "first":
                names.insert(0, name)
            elif other in names:
                names.insert(names.index(other) + (1 if place == "after" else 0), name)
            else:
                names.append(name)
    return {name: position for position, name in enumerate(names)}


def is_more_specific(one: str, other: str, release: Release) -> bool:
    """Return whether the first of two path matchers is the more specific."""
    bare, other_bare = one.removesuffix("*"), other.removesuffix("*")
    if release is not Release.UNTIL_2_6 and bare == other_bare:
        return len(one) < len(other)
    if release is not Release.CURRENT:
        return len(one) > len(other)
    return (-len(bare), bare) < (-len(other_bare), other_bare)


def go_sorted(items: Iterable[_Item], less: Callable[[_Item, _Item], bool]) -> list[_Item]:
    """Sort as Go's `sort.SliceStable` does.

    Caddy's comparison is not transitive, so the result depends on the algorithm.
    """
    data = list(items)
    for end in range(len(data)):
        at = end
        while at % _INSERTION_RUN and less(data[at], data[at - 1]):
            data[at - 1], data[at] = data[at], data[at - 1]
            at -= 1
    size = _INSERTION_RUN
    while size < len(data):
        for start in range(0, len(data) - size, 2 * size):
            _merge(data, start, start + size, min(start + 2 * size, len(data)), less)
        size *= 2
    return data


def _merge(data: list[_Item], low: int, seam: int, high: int, less: Callable[[_Item, _Item], bool]) -> None:
    """Merge the runs that meet at `seam`, by the SymMerge algorithm of Kim and Kutzner."""

    def first(start: int, stop: int, test: Callable[[int], bool]) -> int:
        return bisect_left(range(stop), True, start, key=test)

    def swap(start: int, stop: int) -> None:
        data[start:stop] = data[seam:stop] + data[start:seam]

    if seam - low == 1:
        swap(low, first(seam, high, lambda at: not less(data[at], data[low])))
    elif high - seam == 1:
        swap(first(low, seam, lambda at: less(data[seam], data[at])), high)
    else:
        middle = (low + high) // 2
        mirror = middle + seam
        bounds = (mirror - high, middle) if seam > middle else (low, seam)
        start = first(*bounds, lambda at: less(data[mirror - 1 - at], data[at]))
        stop = mirror - start
        swap(start, stop)
        if low < start < middle:
            _merge(data, low, start, middle, less)
        if middle < stop < high:
            _merge(data, middle, stop, high, less)
