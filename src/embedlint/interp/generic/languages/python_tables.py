"""Model Python's lists, tuples, sets and dicts. A position counts each item before it that may be there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import Question, Test, all_of, any_of, negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.evaluator import ENTRIES_PER_STEP, GenericEvaluator, operate
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    copied,
    key_of,
    map_options,
    options,
    strings,
    table_of,
)


def is_dict(value: Value) -> bool:
    return isinstance(value, TableValue) and not all(isinstance(key, int) for key in value.entries)


def as_list(value: Value, span: Span) -> TableValue:
    """Return what a loop over a value gets, as a list."""
    if not isinstance(value, TableValue):
        return TableValue(span, complete=False)
    pairs = value.pairs()
    listed = (_if_present(item, key) for key, item in pairs) if is_dict(value) else (item for _, item in pairs)
    return table_of(value.span, listed, value.complete)


def _if_present(entry: Value, value: Value) -> Value:
    return map_options(lambda option: ABSENT if option is ABSENT else value, entry)


def entry_of(table: TableValue, key: Value, default: Value) -> Value:
    """Return an entry of a dict, or an item of a list by its position."""
    if isinstance(key, int) and not is_dict(table):
        listed = [item for _, item in table.pairs()]
        passed = listed[: key + 1] if key >= 0 else listed[key:]
        is_sure = table.complete and not any(map(may_be_absent, passed))
        return listed[key] if is_sure and -len(listed) <= key < len(listed) else UnknownValue(table.span)
    missing = default if table.complete and isinstance(key_of(key), str | int) else UnknownValue(table.span)
    return map_options(lambda entry: missing if entry is ABSENT else entry, table.entries.get(key_of(key), ABSENT))


def may_be_absent(entry: Value) -> bool:
    return len(options(entry)) < (entry.size if isinstance(entry, ChoiceValue) else 1)


def _items(span: Span, table: TableValue, *_: Value) -> Value:
    def pair(key: Value, item: Value) -> Value:
        present = options(item)
        return _if_present(item, table_of(span, (key, present[0] if len(present) == 1 else item)))

    return table_of(table.span, (pair(key, item) for key, item in table.pairs()), table.complete)


def _get(span: Span, table: TableValue, key: Value = None, default: Value = None, *_: Value) -> Value:
    return entry_of(table, key, default)


def _position(span: Span, table: TableValue, wanted: Value = None, *_: Value) -> Value:
    found = (at for at, (_, item) in enumerate(table.pairs()) if key_of(wanted) in map(key_of, options(item)))
    return next(found, UnknownValue(span))


def _set_default(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    value = entry_of(table, call.get(0), call.get(1))
    put_entry(evaluator, table, call.get(0), value, call.span)
    return value


def _make_list(evaluator: GenericEvaluator, call: Invocation) -> Value:
    given = call.get(0) if call.arguments else TableValue(call.span)
    return copied(map_options(lambda option: as_list(option, call.span), given), evaluator.guards)


def put_entry(evaluator: GenericEvaluator, table: TableValue, key: Value, value: Value, span: Span) -> None:
    """Store into a dict. A key that is not text counts as unknown, since numbers are the keys of a list."""
    evaluator.for_each_option(
        key, lambda option: evaluator.put(table, option if isinstance(option, Text) else UnknownValue(span), value)
    )


def set_item(evaluator: GenericEvaluator, table: TableValue, key: Value, value: Value, span: Span) -> None:
    """Handle `table[key] = value`. An unknown position may be that of any item."""
    slots = _slots(table)
    if isinstance(key, Text) or is_dict(table) or not slots:
        put_entry(evaluator, table, key, value, span)
    elif isinstance(key, int) and table.complete and -len(slots) <= key < len(slots):
        evaluator.store(table, slots[key], value)
    else:
        _maybe_store(evaluator, table, value, span)


def _slots(table: TableValue) -> list[Value]:
    """Return the keys of the entries that have not been removed."""
    return [key for key, item in table.entries.items() if item is not ABSENT]


def _maybe_store(evaluator: GenericEvaluator, table: TableValue, value: Value, span: Span) -> None:
    for slot in _slots(table):
        evaluator.branch(Question(span), partial(evaluator.store, table, slot, value))


def _is_item(evaluator: GenericEvaluator, entry: Value, wanted: Value, span: Span) -> Test:
    return evaluator.truth(map_options(lambda option: key_of(option) == key_of(wanted), entry), span)


def _add(evaluator: GenericEvaluator, table: TableValue, item: Value, span: Span) -> None:
    """Add an item to a set."""
    evaluator.steps_left -= len(table.entries) // ENTRIES_PER_STEP
    is_there = any_of([_is_item(evaluator, entry, item, span) for entry in table.entries.values()])
    evaluator.branch(negated(is_there), lambda: evaluator.put(table, None, item))


def _extend(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    more = map_options(lambda option: as_list(option, call.span) if is_dict(option) else option, call.get(0))
    evaluator.each(more, lambda _, item: evaluator.put(table, None, item), call.span)


def _update(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Update a set with items, or a dict with mappings, pairs and named arguments."""

    def add(key: Value, item: Value) -> None:
        if not isinstance(key, int):
            evaluator.put(table, key, item)
        elif isinstance(item, TableValue) and list(item.entries) == [0, 1]:
            put_entry(evaluator, table, item.entries[0], item.entries[1], call.span)
        elif is_dict(table) or call.name == "dict":
            evaluator.put(table, UnknownValue(call.span), UnknownValue(call.span))
        else:
            _add(evaluator, table, item, call.span)

    named = replace(call.named_table(), keys={name: Text(name, call.span.narrow(name)) for name in call.named})
    for more in (*call.arguments, named):
        evaluator.each(more, add, call.span)


def _splice(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Handle `table[start:end] = items`, whose arguments are the items and then the bounds."""
    start, end, slots = call.get(1), call.get(2), _slots(table)
    _extend(evaluator, table, call)
    added = _slots(table)[len(slots) :]
    if not all(bound is None or isinstance(bound, int) for bound in (start, end)):
        _shuffle(evaluator, table, call)
        return
    for slot in slots[start:end]:
        evaluator.store(table, slot, ABSENT)
    first = len(slots[: start or 0])
    moved = [table.entries[slot] for slot in (*added, *slots[first:])]
    # The new items already carry their conditions, so the move itself has none.
    unconditional = replace(table, guards=evaluator.guards)
    for slot, item in zip((*slots[first:], *added), moved, strict=True):
        evaluator.store(unconditional, slot, item)


def _insert(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """An item at an unknown position is taken to be the last, so that the others stay known."""
    position = call.get(0) if isinstance(call.get(0), int) else len(table.entries)
    _splice(evaluator, table, Invocation(call.span, [table_of(call.span, [call.get(1)]), position, position]))


def _shuffle(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Handle a change that is not followed, after which any place may be empty or hold anything."""
    _maybe_store(evaluator, table, UnknownValue(call.span), call.span)
    _maybe_store(evaluator, table, ABSENT, call.span)


def _reorder(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Handle `sort` and `reverse`."""
    whole = replace(call, arguments=[table])
    ordered = _sorted(evaluator, whole) if call.name == "sort" else builtins.reversal(call.span, table)
    if ordered is ABSENT:
        _shuffle(evaluator, table, call)
        return
    for slot, item in zip(_slots(table), ordered.entries.values(), strict=True):
        evaluator.store(table, slot, item)


def _remove(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Remove the first item that is equal to the argument."""
    wanted = call.get(0)
    if not isinstance(key_of(wanted), str | int):
        _maybe_store(evaluator, table, ABSENT, call.span)
        return
    is_done: Test = False
    for slot, entry in list(table.entries.items()):
        is_wanted = _is_item(evaluator, entry, wanted, call.span)
        is_all_it_can_be = all(key_of(option) == key_of(wanted) for option in options(entry))
        is_removed = all_of([is_all_it_can_be or is_wanted, negated(is_done)])
        evaluator.branch(is_removed, partial(evaluator.store, table, slot, ABSENT))
        is_done = any_of([is_done, is_wanted])


def _pop(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    key = call.get(0) if call.arguments else -1
    found = entry_of(table, key, call.get(1))
    if isinstance(key_of(key), str):
        if key_of(key) in table.entries:
            evaluator.store(table, key_of(key), ABSENT)
    elif isinstance(key, int) and not is_dict(table) and not isinstance(found, UnknownValue):
        evaluator.store(table, _slots(table)[key], ABSENT)
    else:
        _maybe_store(evaluator, table, ABSENT, call.span)
    return found


def _clear(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    for slot in _slots(table):
        evaluator.store(table, slot, ABSENT)


def _drop_some(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    _maybe_store(evaluator, table, ABSENT, call.span)
    return UnknownValue(call.span)


def _deep_copy(evaluator: GenericEvaluator, call: Invocation) -> Value:
    copies: dict[TableValue, TableValue] = {}

    def copy(value: Value) -> Value:
        if not isinstance(value, TableValue):
            return value
        if value not in copies:
            copies[value] = replace(value, guards=evaluator.guards)
            copies[value].entries = {key: map_options(copy, item) for key, item in value.entries.items()}
        return copies[value]

    return map_options(copy, call.get(0))


def _make_set(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return copied(map_options(partial(builtins.distinct, call.span), _make_list(evaluator, call)), evaluator.guards)


def _make_dict(evaluator: GenericEvaluator, call: Invocation) -> Value:
    table = TableValue(call.span, guards=evaluator.guards)
    _update(evaluator, table, replace(call, name="dict"))
    return table


def _union(evaluator: GenericEvaluator, call: Invocation) -> Value:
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
            return _union(evaluator, whole) if call.name == "<|=>" else pure(partial(operate, "+"))(evaluator, whole)
        (_update if call.name == "<|=>" else _extend)(evaluator, table, call.without_first())
        return table

    return evaluator.for_each_option(call.get(0), change)


def _sorted(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Sort strings, and tuples by the string that each starts with."""

    def name(item: Value) -> str:
        return "".join(strings(item)[:1])

    table = as_list(call.get(0), call.span)
    entries = list(table.entries.values())
    if call.named or any(isinstance(option, int) for entry in entries for option in options(entry)):
        return ABSENT
    return replace(table_of(table.span, sorted(entries, key=name), table.complete), guards=evaluator.guards)


def _enumerate(evaluator: GenericEvaluator, call: Invocation) -> Value:
    if call.named or len(call.arguments) != 1 or not isinstance(call.get(0), TableValue):
        return ABSENT
    return _items(call.span, as_list(call.get(0), call.span))


def _slice(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    if not table.complete and any(bound is not None for bound in call.arguments):
        return UnknownValue(call.span)
    return copied(
        map_options(partial(builtins.between, call.span, as_list(table, call.span)), *call.arguments), evaluator.guards
    )


READERS: dict[str, builtins.Pure] = {
    "items": _items,
    "keys": lambda span, table, *_: as_list(table, span),
    "values": builtins.values_of,
    "index": _position,
    "get": _get,
}
# These methods change a table, or make one that may be changed later.
CHANGES: dict[str, Callable[[GenericEvaluator, TableValue, Invocation], Value]] = expand_names(
    {
        "append": lambda evaluator, table, call: evaluator.put(table, None, call.get(0)),
        "add": lambda evaluator, table, call: _add(evaluator, table, call.get(0), call.span),
        "extend": _extend,
        "update": _update,
        "insert": _insert,
        "remove discard": _remove,
        "pop": _pop,
        "clear": _clear,
        "sort reverse": _reorder,
        "popitem difference_update intersection_update": _drop_some,
        "<splice>": _splice,
        "setdefault": _set_default,
        "between": _slice,
        "copy": lambda evaluator, table, _: copied(table, evaluator.guards),
    }
)
TABLE_FUNCTIONS: CallTable[GenericEvaluator] = {
    "<|>": _union,
    "<+=> <|=>": _in_place,
    "<list> list tuple": _make_list,
    "<set> set frozenset": _make_set,
    "<dict> dict collections.OrderedDict types.MappingProxyType": _make_dict,
    "copy.copy": lambda evaluator, call: copied(call.get(0), evaluator.guards),
    "copy.deepcopy": _deep_copy,
    "sorted": _sorted,
    "enumerate": _enumerate,
}
