"""The methods and operators of strings, lists and dicts."""

from __future__ import annotations

import re
from collections.abc import Callable

from embedlint.core.alternatives import covering_policy
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.python.objects import (
    MAX_SIZE,
    UNKNOWN,
    Arguments,
    DictValue,
    Either,
    Guards,
    LimitError,
    ListValue,
    Maybe,
    Value,
    any_of,
    as_value,
    certain_part,
    concatenated,
    either,
    equals,
    is_certain,
    items_of,
    key_of,
    string_of,
    text,
)

_PURE = frozenset(
    {"lower", "upper", "title", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix"}
    | {"split", "rsplit", "splitlines", "partition", "rpartition"}
)


def string_method(receiver: Text, name: str, call: Arguments) -> Value:
    value, first = receiver.value, call.get(0)
    if name in ("encode", "decode"):
        return receiver
    if name in ("startswith", "endswith"):
        return as_value(
            any_of(_has_end(value, end, name) for end in (first if isinstance(first, ListValue) else [first]))
        )
    if name == "join":
        items = items_of(first)
        if sum(len(string_of(certain_part(item))) + len(value) for item in items) > MAX_SIZE:
            raise LimitError
        longest = value.join(string_of(certain_part(item)) for item in items)
        shortest = value.join(string_of(item) for item in items if not isinstance(item, Maybe))
        span = first.span if isinstance(first, DictValue) else call.span
        return text(longest if longest == shortest else covering_policy([longest, shortest]) or HOLE, span)
    if name == "format":
        return _formatted(receiver, call)
    keys = [key_of(argument) for argument in call.positional]
    if name not in _PURE or HOLE in keys or call.named or (not receiver.known and name not in ("strip", "rstrip")):
        return UNKNOWN
    if name == "replace" and len(value) * len(str(keys[-1:])) > MAX_SIZE * 100:
        raise LimitError
    try:
        result = getattr(value, name)(*keys)
    except (TypeError, ValueError, OverflowError):
        return UNKNOWN
    return (
        text(result, receiver.span)
        if isinstance(result, str)
        else ListValue(Text(part, receiver.span) for part in result)
    )


def _has_end(value: str, end: Value, method: str) -> bool | None:
    if not isinstance(end, Text) or not end.known:
        return None
    return True if getattr(value, method)(end.value) else None if HOLE in value else False


def _formatted(template: Text, call: Arguments) -> Text:
    position = iter(range(MAX_SIZE))

    def replace(field: re.Match[str]) -> str:
        name = field[1]
        if name is None:
            return field[0][0]
        index = int(name[:9]) if name.isdecimal() else None if name else next(position)
        return string_of(call.get(index, name, UNKNOWN))

    return _substituted(r"\{\{|\}\}|\{([^{}]*)\}", replace, template)


def interpolated(template: Text, values: Value) -> Text:
    """Apply the `%` operator."""
    position = iter(values if isinstance(values, ListValue) else [values])

    def replace(field: re.Match[str]) -> str:
        if field[2] not in ("s", "d"):
            return "%" if field[2] == "%" else HOLE
        return string_of(
            values.read(field[1]) if field[1] and isinstance(values, DictValue) else next(position, UNKNOWN)
        )

    return _substituted(r"%(?:\((\w+)\))?(.)", replace, template)


def _substituted(pattern: str, replace: Callable[[re.Match[str]], str], template: Text) -> Text:
    """Fill in a template's fields, and give up as soon as the result is too long."""
    length = 0

    def counted(field: re.Match[str]) -> str:
        nonlocal length
        length += len(filled := replace(field))
        if length > MAX_SIZE:
            raise LimitError
        return filled

    return text(re.sub(pattern, counted, template.value), template.span)


def extend(row: ListValue, items: list[Value], guards: Guards, at: int | None = None) -> None:
    if len(row) + len(items) > MAX_SIZE:
        raise LimitError
    at = len(row) if at is None else at
    row[at:at] = items if is_certain(row.guards, guards) else map(Maybe, items)


def list_method(row: ListValue, name: str, call: Arguments, guards: Guards) -> Value:
    first = call.get(0)
    found = next((index for index, item in enumerate(row) if equals(certain_part(item), first)), None)
    if name in ("append", "add", "extend", "update"):
        extend(row, [first] if name in ("append", "add") else items_of(first), guards)
    elif name == "insert":
        extend(row, [call.get(1)], guards, first if isinstance(first, int) else None)
    elif name in ("remove", "discard") and found is not None:
        row[found : found + 1] = [] if is_certain(row.guards, guards) else [Maybe(row[found])]
    elif name in ("pop", "clear", "sort", "reverse") or (name in ("remove", "discard") and key_of(first) == HOLE):
        row[:] = map(Maybe, row)
    elif name == "copy":
        return ListValue(row, guards)
    return found if name == "index" and found is not None else UNKNOWN


def dict_method(table: DictValue, name: str, call: Arguments, guards: Guards) -> Value:
    key = call.get(0)
    if name == "items":
        return ListValue(table.pairs())
    if name in ("keys", "values"):
        return ListValue(items_of(table) if name == "keys" else table.values())
    if name == "copy":
        return copied(table, guards)
    if name == "update":
        update(table, call, guards)
        return None
    value = table.read(key, call.get(1))
    if name == "setdefault":
        table.put(key, value, guards)
    elif name == "pop":
        delete(table, key, guards)
    return value if name in ("get", "setdefault", "pop") else UNKNOWN


def update(table: DictValue, call: Arguments, guards: Guards) -> DictValue:
    for other in call.positional:
        table.put_all(other, guards)
    for name, value in call.named.items():
        table.put(Text(name, call.span.narrow(name)), value, guards)
    return table


def copied(table: DictValue, guards: Guards) -> DictValue:
    copy = DictValue(table.span, guards)
    copy.update(table)
    copy.written_keys.update(table.written_keys)
    return copy


def delete(table: DictValue, key: Value, guards: Guards) -> None:
    for name in [name for name in table if key_of(key) in (name, HOLE)]:
        if is_certain(table.guards, guards) and key_of(key) != HOLE:
            del table[name]
        else:
            table[name] = Maybe(table[name])


def added(left: Value, right: Value, span: Span, guards: Guards) -> Value:
    """Apply the `+` or `|` operator."""
    if isinstance(left, Either):
        return either(added(option, right, span, guards) for option in left.options)
    if isinstance(left, Text) or isinstance(right, Text):
        return concatenated([left, right], span)
    if isinstance(left, ListValue) or isinstance(right, ListValue):
        extend(row := ListValue(items_of(left), guards), items_of(right), guards)
        return row
    if isinstance(left, DictValue):
        return update(copied(left, guards), Arguments(span, [right]), guards)
    return left + right if isinstance(left, int) and isinstance(right, int) and abs(left) < MAX_SIZE else UNKNOWN


def contains(container: Value, member: Value) -> bool | None:
    if isinstance(container, Text):
        wanted = key_of(member)
        if not isinstance(wanted, str) or wanted == HOLE:
            return None
        return True if wanted in container.value else False if container.known else None
    verdicts = ((item, equals(member, certain_part(item))) for item in items_of(container))
    return any_of(None if verdict and isinstance(item, Maybe) else verdict for item, verdict in verdicts)


def indexed(container: Value, index: Value) -> Value:
    """Return an item of a container. `index` may be a `slice`."""
    if isinstance(container, DictValue):
        return container.read(index)
    if isinstance(container, Text) and container.known and isinstance(index, int | slice):
        return Text(
            container.value[index if isinstance(index, slice) else slice(index, index + 1 or None)], container.span
        )
    if isinstance(container, ListValue) and isinstance(index, slice):
        return ListValue(container[index])
    if isinstance(container, ListValue) and isinstance(index, int) and -len(container) <= index < len(container):
        passed = container[: index + 1] if index >= 0 else container[index:]
        return UNKNOWN if any(isinstance(item, Maybe) for item in passed) else container[index]
    return UNKNOWN
