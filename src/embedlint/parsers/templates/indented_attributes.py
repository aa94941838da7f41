"""This module reads the attribute lists of Haml, Slim and Pug."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.parsers.templates.token import closing

_MAX_LIST_LENGTH = 10_000
_STRING = r""""(?:#\{[^{}]*+\}|[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`"""
_ASSIGNED = re.compile(r"""[\s,]*+(?:\*(?=\S)|["']?([\w:@.-]++)["']?(\s*+!?==?\s*+)?)""")
_ASSIGNED_IN_LINE = re.compile(r"[ \t]++(?:\*(?=\S)|([\w:@.-]++)(==?))")
_KEY = re.compile(r"""[\s,]*+(?::?["']?([\w-]++)["']?(?::\s*+|\s*+=>\s*+))?""")
_PIECE = re.compile(rf"(?s){_STRING}|[(\[{{]|\s++|.")
_OPERATOR = "+?:|&=<>"


class Attribute(NamedTuple):
    name: str  # empty for an expression that gives more attributes
    start: int  # of its value as an expression
    end: int


def attributes_at(text: str, at: int, language: str) -> tuple[list[Attribute], int]:
    """Return the attributes of the tag whose name ends at `at`, and where they end."""
    found: list[Attribute] = []
    opening = re.compile(
        {"haml": r"[({\[]", "slim": r" ?[({\[]", "pug": r"(?:[.#][\w-]++)*+(&attributes)?\("}[language]
    )
    while (bracket := opening.match(text, at)) and (end := closing(text, bracket.end() - 1, _STRING, _MAX_LIST_LENGTH)):
        inside, at = (bracket.end(), end - 1), end
        if bracket.lastindex:
            found.append(Attribute("", *inside))
        elif language == "haml" and bracket[0] == "{":
            found += _in_hash(text, *inside, "")
        elif language != "haml" or bracket[0] == "(":
            found += _assigned(text, *inside)
    while language == "slim" and (name := _ASSIGNED_IN_LINE.match(text, at)):
        at = _end_of_value(text, name.end(), len(text), r"\s")
        found.append(Attribute(name[1] or "", name.end(), at))
    return found, at


def _assigned(text: str, at: int, end: int) -> Iterator[Attribute]:
    while name := _ASSIGNED.match(text, at, end):
        at = _end_of_value(text, name.end(), end, r"[\s,]") if name[2] or not name[1] else name.end()
        yield Attribute(name[1] or "", name.end(), at)


def _in_hash(text: str, at: int, end: int, prefix: str) -> Iterator[Attribute]:
    while (key := _KEY.match(text, at, end)) and key.end() < end:
        start, at = key.end(), _end_of_value(text, key.end(), end, ",")
        last = start + len(text[start:at].rstrip())
        if key[1] and not prefix and text[start] == "{":
            yield from _in_hash(text, start + 1, last - 1, f"{key[1]}-")
        elif key[1] or not prefix:
            yield Attribute(prefix + (key[1] or "").replace("_", "-" if prefix else "_"), start, last)


def _end_of_value(text: str, at: int, end: int, separator: str) -> int:
    """Return where an attribute's value ends. White space beside an operator is a part of the expression."""
    while piece := _PIECE.match(text, at, end):
        around = text[at - 1] + text[piece.end() : piece.end() + 1]
        joins = piece[0].isspace() and "\n" not in piece[0] and any(mark in _OPERATOR for mark in around)
        if re.match(separator, piece[0]) and not joins:
            break
        at = (closing(text, at, _STRING, _MAX_LIST_LENGTH) or end) if piece[0] in "([{" else piece.end()
    return min(at, end)
