"""Model what Python's lists, tuples, sets and dicts do beyond the tables of other languages."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import any_of, negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.state import ENTRIES_PER_STEP
from embedlint.interp.generic.table_changes import extend, in_place, is_item, splice
from embedlint.interp.generic.table_queries import making
from embedlint.interp.generic.tables import TableLayer, TableMethod
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    as_list,
    copied,
    deep_copied,
    if_present,
    is_dict,
    key_of,
    map_options,
    may_be_absent,
    options,
    table_of,
)
from embedlint.parsers.shapes.tree import StatementBlock

MAX_RANGE = 20  # numbers; a loop over more would use up a request's steps


def _items(span: Span, table: TableValue, *_: Value) -> Value:
    def pair(key: Value, item: Value) -> Value:
        present = options(item)
        return if_present(item, table_of(span, (key, present[0] if len(present) == 1 else item)))

    return table_of(table.span, (pair(key, item) for key, item in table.pairs()), table.complete)


def _position(span: Span, table: TableValue, wanted: Value = None, *_: Value) -> Value:
    found = (at for at, (_, item) in enumerate(table.pairs()) if key_of(wanted) in map(key_of, options(item)))
    return next(found, UnknownValue(span))


def as_key(table: TableValue, key: Value, span: Span) -> Value:
    """A key of a dict that is not text counts as unknown, since numbers are the keys of a list."""
    is_position = bool(table.entries) and not is_dict(table)
    return map_options(lambda option: option if is_position or isinstance(option, Text) else UnknownValue(span), key)


def _make_list(evaluator: TableLayer, call: Invocation) -> Value:
    def listed(given: Value) -> Value:
        if isinstance(given, Text) and given.known:
            return table_of(call.span, (Text(character, given.span) for character in given.value))
        return as_list(given, call.span)

    return copied(map_options(listed, call.get(0) if call.arguments else TableValue(call.span)), evaluator.guards)


def _add(evaluator: TableLayer, table: TableValue, item: Value, span: Span) -> None:
    """Add an item to a set."""
    evaluator.steps_left -= len(table.entries) // ENTRIES_PER_STEP
    is_there = any_of([is_item(evaluator, entry, item, span) for entry in table.entries.values()])
    evaluator.branch(negated(is_there), lambda: evaluator.put(table, None, item))


def _extend(evaluator: TableLayer, table: TableValue, call: Invocation) -> None:
    extend(evaluator, table, Invocation(call.span, [_make_list(evaluator, call)]))


def _update(evaluator: TableLayer, table: TableValue, call: Invocation) -> None:
    """Update a set with items, or a dict with mappings, pairs and named arguments."""

    def put(value: Value, key: Value) -> None:
        evaluator.put(table, key if isinstance(key, Text) else UnknownValue(call.span), value)

    def add(key: Value, item: Value) -> None:
        if not isinstance(key, int):
            put(item, key)
        elif isinstance(item, TableValue) and list(item.entries) == [0, 1]:
            evaluator.for_each_option(item.entries[0], partial(put, item.entries[1]))
        elif is_dict(table) or call.name == "dict":
            put(UnknownValue(call.span), None)
        else:
            _add(evaluator, table, item, call.span)

    named = replace(call.named_table(), keys={name: Text(name, call.span.narrow(name)) for name in call.named})
    for more in (*call.arguments, named):
        evaluator.each(more, add, call.span)


def _sorted(evaluator: TableLayer, table: Value, call: Invocation) -> Value:
    return copied(builtins.in_order(call.span, table, *call.named.values()), evaluator.guards)


def _make_set(evaluator: TableLayer, call: Invocation) -> Value:
    return copied(map_options(partial(builtins.distinct, call.span), _make_list(evaluator, call)), evaluator.guards)


def _make_dict(evaluator: TableLayer, call: Invocation) -> Value:
    table = TableValue(call.span, guards=evaluator.guards)
    _update(evaluator, table, replace(call, name="dict"))
    return table


def _union(evaluator: TableLayer, call: Invocation) -> Value:
    """Handle `|`, of dicts or of sets."""
    sides = [option for side in call.arguments for option in options(side)]
    if any(map(is_dict, sides)):
        return _make_dict(evaluator, call)
    if not any(isinstance(side, TableValue) for side in sides):
        return UnknownValue(call.span)
    both = map_options(partial(builtins.merged, call.span), *call.arguments)
    return _make_set(evaluator, replace(call, arguments=[both]))


def _in_place(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Handle `+=` and `|=`, which change a table for everything that refers to it."""

    def change(table: Value) -> Value:
        if not isinstance(table, TableValue):
            whole = replace(call, arguments=[table, call.get(1)])
            return (
                _union(evaluator, whole)
                if call.name == "<|=>"
                else pure(partial(evaluator.operate, "+"))(evaluator, whole)
            )
        (_update if call.name == "<|=>" else _extend)(evaluator, table, call.without_first())
        return table

    return evaluator.for_each_option(call.get(0), change)


def _enumerate(evaluator: TableLayer, call: Invocation) -> Value:
    if call.named or len(call.arguments) != 1 or not isinstance(call.get(0), TableValue):
        return ABSENT
    return _items(call.span, as_list(call.get(0), call.span))


def _range(span: Span, *bounds: Value) -> Value:
    is_known = 0 < len(bounds) < 3 and all(isinstance(bound, int) for bound in bounds)
    is_short = is_known and len(range(*bounds)[: MAX_RANGE + 1]) <= MAX_RANGE
    return table_of(span, range(*bounds)) if is_short else UnknownValue(span)


def _with_callback(evaluator: TableLayer, call: Invocation) -> Value:
    """Handle `map` and `filter` over one collection."""
    callbacks = (
        []
        if call.get(0) is None
        else [LibraryFunction(lambda item: evaluator.invoke(call.get(0), call.span, item.get(0)))]
    )
    listed = _make_list(evaluator, call.without_first())
    return evaluator.invoke_method(listed, call.name, call.span, *callbacks) if len(call.arguments) == 2 else ABSENT


def _zip(span: Span, *collections: Value) -> Value:
    lists = [as_list(collection, span) for collection in collections]
    if not all(listed.complete and not any(map(may_be_absent, listed.entries.values())) for listed in lists):
        return UnknownValue(span)
    rows = zip(*(listed.entries.values() for listed in lists), strict=False)
    return table_of(span, (table_of(span, row) for row in rows))


def _next(evaluator: TableLayer, call: Invocation) -> Value:
    """A generator that is written in the call is a list here. Any other has a position, which is not followed."""
    is_new = call.written and isinstance(call.written[0].value, StatementBlock)
    first = evaluator.invoke_method(call.get(0), "first", call.span) if is_new else UnknownValue(call.span)
    return map_options(lambda option: call.get(1) if option is None else option, first)


def _from_keys(evaluator: TableLayer, call: Invocation) -> Value:
    table = TableValue(call.span, guards=evaluator.guards)
    evaluator.each(
        _make_list(evaluator, call),
        lambda _, key: evaluator.put(table, as_key(table, key, call.span), call.get(1)),
        call.span,
    )
    return table


PYTHON_METHODS: dict[str, TableMethod] = {
    "items": making(_items),
    "keys": making(lambda span, table, *_: as_list(table, span)),
    "index": making(_position),
    "add": lambda evaluator, table, call: _add(evaluator, table, call.get(0), call.span),
    "extend": _extend,
    "update": _update,
    "sort": in_place(_sorted),
    "reverse": in_place(making(builtins.reversal)),
    "<splice>": splice,
}
TABLE_FUNCTIONS: CallTable[GenericEvaluator] = {
    "<|>": _union,
    "<+=> <|=>": _in_place,
    "<list> list tuple": _make_list,
    "<set> set frozenset": _make_set,
    "<dict> dict collections.OrderedDict types.MappingProxyType": _make_dict,
    "copy.copy": lambda evaluator, call: copied(call.get(0), evaluator.guards),
    "copy.deepcopy": lambda evaluator, call: deep_copied(call.get(0), evaluator.guards),
    "sorted": lambda evaluator, call: _sorted(evaluator, call.get(0), call),
    "enumerate": _enumerate,
    "range": pure(_range),
    "map filter": _with_callback,
    "zip": pure(_zip),
    "next": _next,
    "dict.fromkeys": _from_keys,
    "any": lambda evaluator, call: evaluator.invoke_method(_make_list(evaluator, call), "any", call.span),
    "all": lambda evaluator, call: evaluator.invoke_method(_make_list(evaluator, call), "all", call.span),
}
