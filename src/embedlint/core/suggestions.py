"""Hints for mistyped names."""

from __future__ import annotations

from collections.abc import Iterable


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return the end of a message that names the nearest known word, or nothing when none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean `{nearest[0]}`?" if nearest else ""
