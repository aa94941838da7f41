"""This module groups and compares items by key, and follows the links between them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def unmatched(pairs: Iterable[tuple[_Key, _Item]], known: Iterable[_Key]) -> Iterator[_Item]:
    """Yield the items whose keys are not among the known ones. Each known key matches one item only."""
    left = Counter(known)
    for key, item in pairs:
        left[key] -= 1
        if left[key] < 0:
            yield item


def reachable(starts: Iterable[_Item], successors: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """Return the starts and all that they lead to, each once, with the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:  # it grows
        for successor in successors(item):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found
