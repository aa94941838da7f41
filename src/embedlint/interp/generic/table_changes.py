"""Model the methods that change a list or a map, under the names of all the languages.

Most return their table, for calls that are chained. A position counts each item before it that may be there.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import Question, Test, all_of, any_of, negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.table_queries import filtered, get, making, mapped, rejected
from embedlint.interp.generic.tables import TableLayer, TableMethod
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    is_dict,
    item_of,
    key_of,
    map_options,
    options,
    table_of,
)


def in_place(query: TableMethod) -> TableMethod:
    """Make a method that replaces the entries of its table with those that a query gives."""

    def method(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
        result = query(evaluator, table, call)
        if not isinstance(result, TableValue):
            evaluator.forget(table)
            return table
        for key in dict.fromkeys((*table.entries, *result.entries)):
            evaluator.store(table, key, result.entries.get(key, ABSENT))
        table.keys |= result.keys
        table.complete &= result.complete
        return table

    return method


def _slots(table: TableValue) -> list[Value]:
    """Return the keys of the entries that have not been removed."""
    return [key for key, item in table.entries.items() if item is not ABSENT]


def _maybe_store(evaluator: TableLayer, table: TableValue, value: Value, span: Span) -> None:
    for slot in _slots(table):
        evaluator.branch(Question(span), partial(evaluator.store, table, slot, value))


def is_item(evaluator: TableLayer, entry: Value, wanted: Value, span: Span) -> Test:
    return evaluator.truth(map_options(lambda option: key_of(option) == key_of(wanted), entry), span)


def set_item(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Store under a key, or at a position. An unknown position may be that of any item."""
    key, value, slots = call.get(0), call.get(1), _slots(table)
    is_new = isinstance(key, int) and table.complete and key >= len(table.entries)
    if isinstance(key, Text) or is_dict(table) or is_new or not slots:
        evaluator.put(table, key, value)
    elif isinstance(key, int) and not isinstance(item_of(table, key, None), UnknownValue):
        evaluator.store(table, slots[key], value)
    else:
        _maybe_store(evaluator, table, value, call.span)
    return table


def set_default(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Store a value under a key that is missing, and return the entry."""
    value = get(evaluator, table, call)
    evaluator.for_each_option(call.get(0), lambda key: evaluator.put(table, key, value))
    return value


def _compute_default(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    default = evaluator.invoke(call.get(1), call.span, call.get(0))
    return set_default(evaluator, table, Invocation(call.span, [call.get(0), default]))


def _append(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    for value in call.arguments:
        evaluator.put(table, None, value)
    return table


def _add(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Handle `add`, which takes an item, a position and an item, or a key and a value."""
    if len(call.arguments) != 2:
        return _append(evaluator, table, call)
    return _insert(evaluator, table, call) if isinstance(call.get(0), int) else set_item(evaluator, table, call)


def extend(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Copy the entries of other tables. The items of a list go to the end."""

    def copy(key: Value, item: Value) -> None:
        is_entry = isinstance(key, Text) or (isinstance(key, UnknownValue) and is_dict(table))
        evaluator.put(table, key if is_entry else None, item)

    for more in (*call.arguments, call.named_table()):
        evaluator.each(more, copy, call.span)
        table.complete &= all(getattr(option, "complete", option is None) for option in options(more))
    return table


def splice(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Replace a slice of a list. The arguments are the new items and then the bounds."""
    start, end, slots = call.get(1), call.get(2), _slots(table)
    if not all(bound is None or isinstance(bound, int) for bound in (start, end)):
        evaluator.forget(table)
        return table
    extend(evaluator, table, Invocation(call.span, [call.get(0)]))
    added = _slots(table)[len(slots) :]
    for slot in slots[start:end]:
        evaluator.store(table, slot, ABSENT)
    first = len(slots[: start or 0])
    moved = [table.entries[slot] for slot in (*added, *slots[first:])]
    # The new items already carry their conditions, so the move itself has none.
    unconditional = replace(table, guards=evaluator.guards)
    for slot, item in zip((*slots[first:], *added), moved, strict=True):
        evaluator.store(unconditional, slot, item)
    return table


def _insert(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """An item at an unknown position is taken to be the last, so that the others stay known."""
    position = call.get(0) if isinstance(call.get(0), int) else len(table.entries)
    return splice(
        evaluator, table, Invocation(call.span, [table_of(call.span, call.arguments[1:]), position, position])
    )


def _prepend(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return _insert(evaluator, table, Invocation(call.span, [0, *call.arguments]))


def remove(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Remove the entry of a map that has a key, or the first item of a list that is equal to a string."""
    wanted = call.get(0)
    if is_dict(table):
        return _pop(evaluator, table, call)
    if not isinstance(key_of(wanted), str):
        _maybe_store(evaluator, table, ABSENT, call.span)
        return UnknownValue(call.span)
    is_done: Test = False
    for slot, entry in list(table.entries.items()):
        is_wanted = is_item(evaluator, entry, wanted, call.span)
        is_all_it_can_be = all(key_of(option) == key_of(wanted) for option in options(entry))
        is_removed = all_of([is_all_it_can_be or is_wanted, negated(is_done)])
        evaluator.branch(is_removed, partial(evaluator.store, table, slot, ABSENT))
        is_done = any_of([is_done, is_wanted])
    return UnknownValue(call.span)


def _pop(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Remove the entry with a key or a position, by default the last, and return it."""
    key = call.get(0) if call.arguments else -1
    found = item_of(table, key, call.get(1))
    if isinstance(key_of(key), str):
        if key_of(key) in table.entries:
            evaluator.store(table, key_of(key), ABSENT)
    elif isinstance(key, int) and not is_dict(table) and not isinstance(found, UnknownValue):
        evaluator.store(table, _slots(table)[key], ABSENT)
    else:
        _maybe_store(evaluator, table, ABSENT, call.span)
    return found


CHANGES: dict[str, TableMethod] = expand_names(
    {
        "append push <<": _append,
        "add": _add,
        "put set store": set_item,
        "setdefault putifabsent": set_default,
        "computeifabsent": _compute_default,
        "addall addrange putall update concat unionwith": extend,
        "insert": _insert,
        "unshift prepend addfirst": _prepend,
        "remove delete discard": remove,
        "pop removeat deleteat": _pop,
        "shift": lambda evaluator, table, call: _pop(evaluator, table, Invocation(call.span, [0])),
        "<change>": lambda evaluator, table, _: evaluator.forget(table),  # any change that is not followed
        "clear": in_place(lambda _, table, call: TableValue(call.span)),
        "removeif deleteif": in_place(rejected),
        "keepif": in_place(filtered),
        "replaceall": in_place(mapped),
        "sort": in_place(making(builtins.in_order)),
    }
)
