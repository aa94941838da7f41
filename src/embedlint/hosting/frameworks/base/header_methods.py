"""Model the methods of a response's collection of headers, under the names of all the languages' libraries."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.headers import ResponseHeaders
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.values import ABSENT, Invocation, TableValue, UnknownValue, Value, map_options, table_of

HeaderMethod = Callable[[ResponseHeaders, Invocation], Value]
_CHANGES_ANY_HEADER = re.compile(
    r"(?:select|filter|slice|transform_values)!|keep_if|(?:add|remove|replace)All|compute\w*|popitem"
)


def call_header_method(headers: ResponseHeaders, call: Invocation) -> Value:
    """Handle a call on a response's headers. `ABSENT` means that its result is unknown."""
    if method := _METHODS.get(call.name.lower().replace("_", "")):
        return method(headers, call)
    if _CHANGES_ANY_HEADER.fullmatch(call.name):
        headers.write(Operation.SET, UnknownValue(call.span), UnknownValue(call.span), call.span)
    return ABSENT


def _write(operation: Operation, headers: ResponseHeaders, call: Invocation) -> Value:
    """Write a header that is given as a name and a value, or as one pair."""
    if len(call.arguments) > 1:
        headers.write(operation, call.get(0), call.get(1), call.span)
    elif isinstance(call.get(0), TableValue):
        headers.write_each(table_of(call.span, call.arguments), operation, call.span)
    return call.receiver


def _write_all(operation: Operation, headers: ResponseHeaders, call: Invocation) -> Value:
    for table in (*call.arguments, call.named_table()):
        headers.write_each(table, operation, call.span)
    return call.receiver


def _remove(headers: ResponseHeaders, call: Invocation) -> Value:
    """Remove a header, and return its value. A Ruby method that ends in `!` takes any number of names."""
    removed = headers.header(call.get(0))
    for name in call.arguments if call.name.endswith("!") else call.arguments[:1]:
        headers.write(Operation.REMOVE, name, None, call.span)
    return removed


def _remove_if(headers: ResponseHeaders, call: Invocation) -> Value:
    """Remove each header for whose name and value a block holds."""
    names = {write.key: write.header.name for write, _ in headers.writes if write.header}
    for name in (Text(written, call.span) for written in names.values()):
        verdict = headers.evaluator.visit(call.get(-1), name, headers.header(name), call.span)
        headers.evaluator.when(verdict, call.span, partial(headers.write, Operation.REMOVE, name, None, call.span))
    return call.receiver


def _clear(headers: ResponseHeaders, call: Invocation) -> Value:
    for key in dict.fromkeys(write.key for write, _ in headers.writes):
        headers.write(Operation.REMOVE, Text(key, call.span), None, call.span)
    return call.receiver


def _replace_all(headers: ResponseHeaders, call: Invocation) -> Value:
    """New headers that are not all known are often a filtered copy, so the old ones may stay."""
    if isinstance(call.get(0), TableValue) and call.get(0).complete:
        _clear(headers, call)
    return _write_all(Operation.SET, headers, call)


def _get(headers: ResponseHeaders, call: Invocation) -> Value:
    """The second argument is the default."""
    return map_options(lambda value: call.get(1) if value is None else value, headers.header(call.get(0)))


def _get_lines(headers: ResponseHeaders, call: Invocation) -> Value:
    def lines(value: Value) -> Value:
        return value if value is ABSENT else table_of(call.span, [] if value is None else [value])

    return map_options(lines, headers.header(call.get(0)))


def _has(headers: ResponseHeaders, call: Invocation) -> Value:
    return headers.has_header(call.get(0))


def _try_get(headers: ResponseHeaders, call: Invocation) -> Value:
    if (value := headers.header(call.get(0))) is not ABSENT:
        headers.evaluator.assign_argument(call, 1, value)
    return _has(headers, call)


_METHODS: dict[str, HeaderMethod] = expand_names(
    {
        "[]= set setlist setheader store put setcommaseparatedvalues": partial(_write, Operation.SET),
        "add addheader append appendlist appendcommaseparatedvalues": partial(_write, Operation.APPEND),
        "setdefault tryadd addifabsent putifabsent": partial(_write, Operation.SET_IF_MISSING),
        "update putall setall": partial(_write_all, Operation.SET),
        "extend": partial(_write_all, Operation.APPEND),
        "remove del delete deleteheader pop except! extract!": _remove,
        "deleteif reject!": _remove_if,
        "clear reset": _clear,
        "headers= rawheaders=": _replace_all,
        "[] get fetch getfirst getheader": _get,
        "values getlist getheaders": _get_lines,
        "trygetvalue": _try_get,
        "has contains containskey containsheader hasheader haskey": _has,
        "include? key? haskey? hasheader?": _has,
    }
)
