"""This module words the counts, lists and hints of every message."""

from __future__ import annotations

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(items: Iterable[str]) -> str:
    """Return a list as a sentence has it: "a, b and c"."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def quoted(names: Iterable[str], separator: str = ", ") -> str:
    return separator.join(f"`{name}`" for name in names)


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known word that is most like this one, if their similarity is at least `cutoff`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(known), 1, cutoff)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return the end of a message that names the nearest known word, or nothing when none is near."""
    meant = closest(word.lower(), known)
    return f"; did you mean `{meant}`?" if meant else ""
