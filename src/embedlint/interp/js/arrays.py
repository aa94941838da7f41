"""This module evaluates methods of arrays, sets and maps."""

from __future__ import annotations

from functools import partial

from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import either, is_nullish, is_opaque, or_else, present, taint_of
from embedlint.interp.js.coercion import (
    agreed,
    boolean,
    concatenate,
    equal,
    known,
    map_options,
    string_of,
    truth,
    type_of,
)
from embedlint.interp.js.loops import visit
from embedlint.interp.js.machine import Call
from embedlint.interp.js.members import append, is_complete, iterate, keyed, replace_items, shuffled, write_entry
from embedlint.interp.js.objects import ABSENT, Arr, Box, Choice, Jump, Table, Val, is_certain, options_of

MAX_FLAT_DEPTH = 5
WITH_CALLBACK = ("forEach", "map", "flatMap", "filter", "find", "findIndex", "some", "every", "reduce")
_REORDERING = ("sort", "splice", "fill", "copyWithin", "reverse", "pop", "shift")
# A further argument, such as the place at which to start, is not modelled.
_MOST_ARGUMENTS = {"includes": 1, "indexOf": 1}


def with_callback(items: list[Val], call: Call) -> Val:
    """Run a method such as `map` as a loop, so that uncertain items and early exits need no cases of their own."""
    machine, name, span, outer = call.machine, call.name, call.span, call.machine.branch
    made, exact = machine.array(span), all(map(is_certain, items))
    is_set = isinstance(call.this, Arr) and call.this.unique
    total = Box(span, {"": call.arg(1)}, outer)
    if name == "reduce" and len(call.args) < 2:
        total.props[""], items = (items[0], items[1:]) if exact and items else (Unknown(span), items)

    def run(index: Val, item: Val) -> Jump | None:
        args = [item, item if is_set else index, call.this]
        if name == "reduce":
            machine.write(total, "", machine.call(call.arg(0), [total.props[""], *args], span))
            return None
        result = machine.call(call.arg(0), args, span, call.arg(1) if call.args[1:] else ABSENT)
        if name in ("map", "flatMap"):
            for new in _flattened(call, [result]) if name == "flatMap" else [result]:
                append(machine, made, new)
        elif name == "filter":
            if (holds := truth(result)) is not False:
                # Of `test && b`, what `filter(Boolean)` may keep is `b`.
                kept = [one for one in options_of(item) if truth(one) is not False or not isinstance(item, Choice)]
                append(machine, made, item if holds else either(*kept, ABSENT))
        elif name != "forEach":
            found = Jump("return", {"find": item, "findIndex": index}.get(name, Scalar(name == "some", span)))
            if (holds := truth(result)) is None:
                return machine.fork([lambda: found, lambda: None])
            return found if holds != (name == "every") else None
        return None

    jump = None
    for position, item in enumerate(items):
        index: Val = Scalar(position, span) if exact else Unknown(span)
        if jump := visit(machine, item, span, partial(run, index)):
            break
    otherwise = {"some": False, "every": True, "findIndex": -1}.get(name)
    result = machine.returned(jump or Jump("return", Scalar(otherwise, span)), outer, span)
    return {"reduce": total.props[""], "map": made, "flatMap": made, "filter": made}.get(name, result)


def _flattened(call: Call, values: list[Val]) -> list[Val]:
    def as_list(value: Val) -> Val:
        return value if is_opaque(value) or is_array(value) else Arr(call.span, [value])

    flat: list[Val] = []
    for value in values:
        if any(is_array(option) or is_opaque(option) for option in options_of(value)):
            flat += iterate(call.machine, map_options(value, as_list), call.span)
            call.machine.spend(len(flat) // 8)
        else:
            flat.append(value)
    return flat


def is_array(value: Val) -> bool:
    return isinstance(value, Arr) and not value.unique


def contains(items: list[Val], sought: Val) -> bool | None:
    if is_opaque(sought):
        return None if items else False
    answers = [equal(present(item), sought) for item in items]
    if any(answer and is_certain(item) for answer, item in zip(answers, items, strict=True)):
        return True
    return False if all(answer is False for answer in answers) else None


def add_unique(array: Arr, item: Val, call: Call) -> None:
    call.machine.spend(len(array.props) // 2)
    if not contains(array.items, present(item)):
        append(call.machine, array, item)


def array_method(array: Arr, call: Call) -> Val | None:
    machine, name, span, items = call.machine, call.name, call.span, array.items
    machine.spend(len(items) // 16)
    if len(call.args) > _MOST_ARGUMENTS.get(name, len(call.args)):
        return None
    if name in WITH_CALLBACK:
        return with_callback(items, call)
    if name in ("includes", "has", "indexOf"):
        machine.taint.check(call.arg(0))
        machine.spend(len(items) // 2)
        found = contains(items, call.arg(0))
        if name != "indexOf" or found is None:
            return boolean(found, span)
        before = next((at for at, item in enumerate(items) if equal(item, call.arg(0)) is not False), -1)
        is_known = not found or (array.exact and equal(items[before], call.arg(0)))
        return Scalar(before, span) if is_known else Unknown(span)
    if name == "join":
        return _join(items, Text(",", span) if type_of(call.arg(0)) == "undefined" else call.arg(0), call)
    if name == "concat":
        return machine.array(span, [*items, *_flattened(call, list(call.args))])
    if name == "flat":
        depth = call.integers(1)  # One that is not a known number is taken for `Infinity`.
        for _ in range(MAX_FLAT_DEPTH if depth is None else min(*depth or [1], MAX_FLAT_DEPTH)):
            items = _flattened(call, items)
        return machine.array(span, items)
    if name == "values" or (name == "keys" and array.unique) or (name == "slice" and not call.args):
        return machine.array(span, items)
    if name == "entries" and array.exact and not array.unique:
        return machine.array(span, [machine.array(span, [Scalar(at, span), item]) for at, item in enumerate(items)])
    bounds = call.integers(2) if array.exact else None
    if name == "slice":
        return machine.array(span, items[slice(*[*bounds, None][:2])] if bounds else shuffled(items, span))
    if name == "at" and bounds and -len(items) <= bounds[0] < len(items):
        return items[bounds[0]]
    return _change(array, items, call)


def _change(array: Arr, items: list[Val], call: Call) -> Val | None:
    machine, name, span = call.machine, call.name, call.span
    if name == "add":
        add_unique(array, call.arg(0), call)
    elif name == "push":
        for item in call.args:
            append(machine, array, item)
        return machine.get(array, "length", span)
    elif name in ("unshift", "clear"):
        replace_items(machine, array, [*call.args, *items] if name == "unshift" else [])
        return machine.get(array, "length", span)
    elif name == "delete":
        for key, item in list(array.props.items()):
            if (same := equal(item, call.arg(0))) is not False:
                machine.write(array, key, ABSENT if same else either(item, ABSENT))
        return Unknown(span)
    elif name in ("pop", "shift") and array.exact:
        position = 0 if name == "shift" else -1
        taken = items.pop(position) if items else Scalar(None, span)
        replace_items(machine, array, items)
        return taken
    elif name == "splice" and array.exact and (numbers := call.integers(2)):
        start = len(items[: numbers[0]])
        end = start + max(numbers[1], 0) if numbers[1:] else len(items)
        replace_items(machine, array, [*items[:start], *call.args[2:], *items[end:]])
        return machine.array(span, items[start:end])
    elif name == "reverse":
        replace_items(machine, array, items[::-1])
    elif name == "sort" and not call.args and array.exact and all(known(item) for item in items):
        replace_items(machine, array, sorted(items, key=string_of))
    elif name in _REORDERING:
        replace_items(machine, array, shuffled([*items, *call.args[2:]], span))
        return array if name == "sort" else None
    else:
        return None
    return array


def _join(items: list[Val], separator: Val, call: Call) -> Val:
    pieces: list[Val] = []
    started = False
    for item in items:
        if is_certain(item):
            pieces += [separator] if started else []
            pieces += [] if is_nullish(item) else [item]
            started = True
        elif started or any(map(is_certain, items)):
            # An item that may be absent brings its separator with it.
            beside = [separator, present(item)] if started else [present(item), separator]
            pieces.append(either(Text("", call.span), concatenate(beside, call.span)))
        else:
            pieces.append(Unknown(call.span, taint_of(item)))
    return concatenate(pieces, call.span)


def table_method(table: Table, call: Call) -> Val | None:
    machine, name, span = call.machine, call.name, call.span
    key = string_of(call.arg(0)) if isinstance(call.arg(0), Text | Scalar) else HOLE  # `1` and `"1"` are one key here
    if name in ("get", "has"):
        machine.taint.check(call.arg(0))
        found = ABSENT if HOLE in key else table.props.get(key, ABSENT)
        if ABSENT in options_of(found) and (HOLE in key or not is_complete(table)):
            return or_else(found, Unknown(span)) if name == "get" else Unknown(span)
        is_there = agreed(option is not ABSENT for option in options_of(found))
        return or_else(found, Scalar(None, span)) if name == "get" else boolean(is_there, span)
    if name in ("set", "delete"):
        write_entry(machine, table, key, call.arg(1) if name == "set" else ABSENT, span)
        return table if name == "set" else Unknown(span)
    if name == "clear":
        for key in list(table.props):
            machine.write(table, key, ABSENT)
        return Scalar(None, span)
    pairs = keyed(machine, table, span)
    if name == "forEach":

        def run(pair: Val) -> None:
            machine.call(call.arg(0), [machine.get(pair, "1", span), machine.get(pair, "0", span)], span)

        for pair in pairs:
            visit(machine, pair, span, run)
        return Scalar(None, span)
    return listed(pairs, name, call) if name in ("keys", "values", "entries") else None


def listed(pairs: list[Val], which: str, call: Call) -> Arr:
    """Return the "keys", "values" or "entries" among pairs."""

    def pick(pair: Val) -> Val:
        return pair.items[("keys", "values").index(which)] if isinstance(pair, Arr) and which != "entries" else pair

    return call.machine.array(call.span, [either(*map(pick, options_of(pair))) for pair in pairs])
