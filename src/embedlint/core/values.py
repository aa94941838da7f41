"""This module defines known, partly known and unknown values that remember where they were written."""

from __future__ import annotations

from collections.abc import Mapping

from embedlint.core.records import record, value_record
from embedlint.core.source import Span

# Stands for any run of characters, even none. A noncharacter, so that no real text holds it.
HOLE = "\ufdd0"


@value_record
class Text:
    """A text is a string as the browser or server gets it, after escapes, with a `HOLE` for each unknown part."""

    value: str
    span: Span  # for a literal, what stands between its quotes
    tainted_by: Span | None = None  # where a part was taken from the URL, the referrer or a message

    @property
    def known(self) -> bool:
        return HOLE not in self.value

    @property
    def prefix(self) -> str:
        """Return what the string is sure to start with."""
        return self.value.partition(HOLE)[0]

    @property
    def shown(self) -> str:
        return shown(self.value)


@record
class Scalar:
    """A scalar is a boolean, a number, or nothing (`null` and `undefined`)."""

    value: bool | float | None
    span: Span


@record
class Items:
    items: tuple[Value, ...]
    span: Span
    complete: bool = True  # false when there may be more


@record
class Fields:
    fields: Mapping[str, Value]
    span: Span
    complete: bool = True  # false when there may be more, so that a missing key proves nothing


@record
class Function:
    span: Span


@record
class Unknown:
    span: Span
    tainted_by: Span | None = None


Value = Text | Scalar | Items | Fields | Function | Unknown


def shown(value: str) -> str:
    """Return a partly known string as people read it."""
    return value.replace(HOLE, "…")


def covers(partial: str, other: str) -> bool:
    """Return whether the holes of a partly known string can be filled so that it becomes `other`."""
    if HOLE not in partial:
        return partial == other
    first, *middle, last = partial.split(HOLE)
    if not other.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        if (position := other.find(piece, position)) < 0:
            return False
        position += len(piece)
    return other[position:].endswith(last)


def field_of(value: Value | None, *names: str) -> Value | None:
    """Return the field at a path of names: `None` when it is surely absent, and `Unknown` when that is not known."""
    for name in names:
        if isinstance(value, Fields):
            value = value.fields.get(name, None if value.complete else Unknown(value.span))
        elif not isinstance(value, Unknown):
            return None
    return value


def known_string(value: Value | None) -> str | None:
    return value.value if isinstance(value, Text) and value.known else None


def is_known(value: Value | None) -> bool:
    """Return whether no part of a value is unknown, at any depth. An absent value is known."""
    if isinstance(value, Items | Fields):
        members = value.items if isinstance(value, Items) else value.fields.values()
        return value.complete and all(map(is_known, members))
    return value.known if isinstance(value, Text) else not isinstance(value, Unknown)


def could_be(partial: str, other: str) -> bool:
    """Return false only when the known parts of `partial` rule out that it is `other`."""
    return HOLE not in partial or HOLE in other or covers(partial, other)
