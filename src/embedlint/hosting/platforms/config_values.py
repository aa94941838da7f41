"""This module reads strings, flags, lists and headers out of a platform's parsed config."""

from __future__ import annotations

from embedlint.core.headers import Header
from embedlint.core.values import Scalar, Text, Value, field_of, known_string
from embedlint.parsers.structured import entries_in, items_of


def header_of(name: Text, value: Text) -> Header:
    """Build a header whose span runs from the name to the value."""
    start, end = min(name.span.start, value.span.start), max(name.span.end, value.span.end)
    return Header(name.value, value, name.span.source.span(start, end))


def headers_in(value: Value | None) -> tuple[Header, ...]:
    """Read headers from `{name: value}` or from `[{key, value}]`."""
    listed = ((field_of(item, "key"), field_of(item, "value")) for item in items_of(value))
    pairs = [*entries_in(value), *listed]
    return tuple(header_of(name, text) for name, text in pairs if isinstance(name, Text) and isinstance(text, Text))


def string_at(value: Value | None, *names: str) -> str | None:
    return known_string(field_of(value, *names))


def flag_at(value: Value | None, *names: str) -> bool | None:
    found = field_of(value, *names)
    return found.value if isinstance(found, Scalar) and isinstance(found.value, bool) else None


def status_at(value: Value | None, name: str) -> int | None:
    found = field_of(value, name)
    return found.value if isinstance(found, Scalar) and isinstance(found.value, int) else None
