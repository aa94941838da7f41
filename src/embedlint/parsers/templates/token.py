"""This module defines one piece of template syntax, in terms that every language shares."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

# A quoted string on one line, in any of the languages.
STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class TokenRole(Enum):
    OUTPUT = auto()  # writes something
    SILENT = auto()  # a statement that writes nothing
    COMMENT = auto()


class Token(NamedTuple):
    start: int
    end: int
    role: TokenRole
    code: str = ""  # what stands between the delimiters
    depth: int = 0  # blocks opened, less blocks closed
    certain: bool = False  # the block that it opens is no condition or loop


def closing(text: str, at: int, skipping: str = STRING, limit: int | None = None) -> int | None:
    """Return the offset just past the bracket that closes the one at `at`, if that is within `limit` characters.

    Brackets inside what `skipping` matches do not count.
    """
    opener, closer = text[at], _CLOSERS[text[at]]
    depth = 0
    for match in re.compile(rf"\{opener}|\{closer}|{skipping}").finditer(text, at, at + (limit or len(text))):
        depth += depth_of(match[0] == opener, match[0] == closer)
        if not depth:
            return match.end()
    return None


def with_line_feeds(text: str) -> str:
    """Turn each lone CR, which ends a line too, into LF. That keeps every offset."""
    return re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text


def depth_of(opens: object, closes: object) -> int:
    """Return a token's `depth`. One that closes a block and opens the next, as `else` does, has none."""
    if opens and closes:
        return 0
    if opens:
        return 1
    return -1 if closes else 0
