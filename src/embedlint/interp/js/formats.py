"""This module evaluates JSON and URLs, and converts between a program's values and those of `core.values`."""

from __future__ import annotations

import json
import re
from functools import partial

from embedlint.core.source import Source, Span
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE, Fields, Function, Items, Scalar, Text, Unknown, Value
from embedlint.interp.js.choices import is_nullish, span_of, taint_of
from embedlint.interp.js.coercion import bounded_join, string_of, text
from embedlint.interp.js.machine import Call, Machine, Native
from embedlint.interp.js.members import entries_of, is_complete, is_exact
from embedlint.interp.js.objects import (
    SETTER,
    Arr,
    Box,
    Callee,
    Closure,
    Null,
    Obj,
    Table,
    Thrown,
    Val,
    is_certain,
    open_object,
    options_of,
)
from embedlint.parsers.structured import ParseError, read_json

MAX_VALUE_DEPTH = 24  # deeper parts of a value, and so cycles, are unknown
MAX_VALUE_PARTS = 20_000
_OF_ORIGIN = ("origin", "protocol", "host", "hostname", "port")
_BEFORE_PART = {"pathname": "[^/]*//[^/]*/", "search": "[^?]*"}  # what stays of a URL when that part is set


def to_value(machine: Machine, value: Val, span: Span) -> Value:
    """Return a snapshot.

    `span` stands in where the value has none. What may be missing leaves its holder incomplete.
    """
    remaining = MAX_VALUE_PARTS

    def convert(value: Val, holders: tuple[Box, ...]) -> Value:
        nonlocal remaining
        remaining -= 1
        place = span_of(value, span)
        taint = next(filter(None, (machine.taint.live(taint_of(option)) for option in options_of(value))), None)
        if isinstance(value, Scalar):
            number = value.value
            return Scalar(int(number), place) if isinstance(number, float) and number.is_integer() else value
        if all(isinstance(option, Text) for option in options_of(value)):
            return Text(string_of(value), place, taint)
        if all(isinstance(option, Callee) for option in options_of(value)):
            return Function(place)
        if remaining > 0 and len(holders) < MAX_VALUE_DEPTH and value not in holders:
            if isinstance(value, Arr):
                items = [(convert(item, (*holders, value)), is_certain(item)) for item in value.items]
                kept = [item for item, certain in items if certain or (isinstance(item, Unknown) and item.tainted_by)]
                return Items(tuple(kept), place, value.exact)
            if isinstance(value, Obj) and not isinstance(value, Table):
                fields = {name: convert(held, (*holders, value)) for name, held in entries_of(value)}
                return Fields(fields, place, is_complete(value) and value.proto is None)
        return Unknown(place, taint)

    return convert(value, ())


def from_value(value: Value, span: Span | None = None) -> Val:
    """Convert a snapshot to a running value. With `span`, every part is placed there."""
    place = span or value.span
    if isinstance(value, Items):
        return Arr(place, [from_value(item, span) for item in value.items])
    if isinstance(value, Fields):
        return Obj(place, {name: from_value(held, span) for name, held in value.fields.items()})
    if isinstance(value, Scalar):
        return Null(None, place) if value.value is None else Scalar(value.value, place)
    return Text(value.value, place) if isinstance(value, Text) else Unknown(place)


def parse_json(call: Call) -> Val:
    if (written := call.string(0)) is not None and not is_nullish(call.arg(0)):
        call.machine.spend(len(written) // 10)
        try:
            return from_value(read_json(Source("", written)), span_of(call.arg(0), call.span))
        except ParseError:
            return Thrown(call.span)
    return Unknown(call.span, taint_of(call.arg(0)))


def stringify(call: Call) -> Val:
    def write(value: Val) -> str:
        call.machine.spend(1)
        if isinstance(value, Text):
            return json.dumps(value.value, ensure_ascii=False)
        if isinstance(value, Scalar):
            return "null" if value.value is None else string_of(value)
        if isinstance(value, Arr) and value.exact and not value.unique:
            return text("[" + bounded_join(",", map(write, value.items)) + "]", call.span).value
        if isinstance(value, Obj) and is_exact(value) and not isinstance(value, Table):
            kept = [entry for entry in entries_of(value) if isinstance(entry[1], Null) or not is_nullish(entry[1])]
            pairs = (
                f"{write(Text(name, call.span))}:{write(held)}" for name, held in kept if not isinstance(held, Closure)
            )
            return text("{" + bounded_join(",", pairs) + "}", call.span).value
        return HOLE

    is_plain = all(map(is_nullish, call.args[1:]))
    return text(write(call.arg(0)) if is_plain else HOLE, call.span, taint_of(call.arg(0)))


def url(call: Call) -> Val:
    written, span = string_of(call.arg(0)), span_of(call.arg(0), call.span)
    base = parse_url(string_of(call.arg(1))) if call.args[1:] else None
    parsed = parse_url(written, base)
    if parsed is None:
        return Thrown(call.span) if is_no_url(call) else Unknown(call.span, taint_of(call.arg(0)))
    return url_object(str(parsed), span, open_object(span))


def is_no_url(call: Call) -> bool:
    """Return whether `new URL` is sure to throw, because it is given neither a scheme nor a base."""
    written = call.arg(0)
    return len(call.args) == 1 and isinstance(written, Text) and written.known and ":" not in written.value


def url_object(href: str, span: Span, query: Obj) -> Obj:
    """Return a `URL`, for an absolute http or https URL whose origin is known. `query` is its `searchParams`."""
    parsed = re.fullmatch(r"(?s)((\w+:)//(([^/]*?)(?::(\d+))?))(/[^?]*)(\?.*)?", href)
    names = (*_OF_ORIGIN, "pathname", "search")
    groups = zip(names, parsed.groups("") if parsed else (), strict=False)
    made = open_object(span, {"href": Text(href, span), **{name: Text(value, span) for name, value in groups}})

    def change(part: str, call: Call) -> Val:
        """Set a part, or change the query. What is made from that part becomes unknown."""
        write, before = partial(call.machine.write, made), string_of(made.props["href"])
        kept = re.match(_BEFORE_PART.get(part, ""), before)
        related = _OF_ORIGIN if part in _OF_ORIGIN else [part]
        for name in names if part == "href" else related:
            write(name, call.arg(0) if name == call.name else Text(HOLE, span))
        write("href", text((kept[0] if kept else "") + HOLE, span))
        for reader in ("get", "has") if part in ("search", "href") else ():
            call.machine.write(query, reader, Unknown(span))
        return Scalar(None, span)

    query.props |= dict.fromkeys(("set", "append", "delete"), Native(span, partial(change, "search")))
    setter = Native(span, lambda call: change(call.name, call))
    made.props |= {"searchParams": query, **{SETTER + name: setter for name in (*names, "href")}}
    return made
