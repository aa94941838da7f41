"""This module defines facts: small answers about one file, which the cache keeps until the file changes."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import TypeVar

from embedlint.project.words import Words, words_of

_Fact = TypeVar("_Fact", bound=Callable[..., Hashable])
FACTS: set[Callable[..., Hashable]] = set()


def fact(function: _Fact) -> _Fact:
    """Mark a function whose answer depends on nothing but its arguments, of which the first is a file's bytes."""
    FACTS.add(function)
    return function


@fact
def mentions(data: bytes, *words: bytes) -> bool:
    return b"" in words or words_of(words).any_in(data)


@fact
def matches(data: bytes, pattern: bytes, *first_words: bytes) -> bool:
    """Return whether a pattern matches. If words are given, it is tried only where one of them starts.

    Give them for a pattern that starts with no literal, which `re` would otherwise try at every byte. For a pattern
    that ignores case, give them in lower case.
    """
    regex = re.compile(pattern)
    if not first_words:
        return bool(regex.search(data))
    places = words_of(first_words).places(data.lower() if regex.flags & re.IGNORECASE else data)
    return any(regex.match(data, at) for _, at in places)


@fact
def found_in(data: bytes, pattern: bytes) -> tuple[str, ...]:
    """Return what the pattern's one group takes, at each match."""
    return tuple(found.decode("latin-1") for found in re.findall(pattern, data))


@fact
def words_in(data: bytes, words: Words, in_any_case: bool = False) -> frozenset[bytes]:
    return frozenset(words.among(data.lower() if in_any_case else data))
