"""Model functions of lists, and those that take a list or a string alike.

As methods they go by the names of all the languages, without case or `_`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, could_be
from embedlint.interp.conditions import Question, Test, any_of, negated
from embedlint.interp.generic import text_functions
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.text_functions import Pure
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    as_list,
    concatenated,
    either,
    if_present,
    is_dict,
    items,
    key_of,
    map_options,
    may_be_absent,
    options,
    string,
    strings,
    table_of,
)


def pure(function: Pure, *order: int) -> Callable[[Any, Invocation], Value]:
    """Make a handler of a pure function. `order` gives the positions of the subject and the other arguments."""

    def handle(_: Any, call: Invocation) -> Value:
        given = [call.get(position) for position in order] if order else call.arguments or [None]
        return map_options(lambda *values: function(call.span, *values), *given)

    return handle


def read_variable(evaluator: Any, call: Invocation) -> Value:
    """Handle a call that takes the name of an environment variable, and perhaps a default."""
    if not call.arguments:
        return ABSENT
    return evaluator.environment_variable(call.get(0), call.span, call.get_or_absent(1))


def as_value(test: Test) -> Value:
    return either(test, True, False)


def as_test(value: Value, span: Span) -> Test:
    """Return the condition under which a boolean value is true."""
    if isinstance(value, ChoiceValue) and isinstance(value.yes, bool) and isinstance(value.no, bool):
        return value.test if value.yes else negated(value.test)
    return value if isinstance(value, bool) else Question(span)


def same(span: Span, subject: Value, *_: Value) -> Value:
    return subject


def equal(span: Span, left: Value, right: Value = None, *mode: Value) -> Value:
    left, right = (None if side is ABSENT else side for side in text_functions.in_one_case(span, mode, left, right))
    if isinstance(right, UnknownValue):
        left, right = right, left
    if left is right:
        return True
    if isinstance(left, UnknownValue):
        if left.is_unset and key_of(right) in (None, ""):
            return True
        return not (left.exists and right is None) and as_value(left.ask(("is", key_of(right)), span))
    if isinstance(left, TableValue) and isinstance(right, TableValue):
        return is_empty(span, left) if right.complete and not right.entries else UnknownValue(span)
    if isinstance(left, Text) and isinstance(right, Text) and not (left.known and right.known):
        return could_be(left.value, right.value) and could_be(right.value, left.value) and UnknownValue(span)
    return type(left) is type(right) and bool(key_of(left) == key_of(right))


def is_null(value: Value) -> Value:
    if isinstance(value, UnknownValue):
        return equal(value.span, value, None)
    return value is None or value is ABSENT


def boolean_parser(*true_words: str) -> Pure:
    """Make a function that reads a setting as a boolean. Besides "true", languages accept different words."""

    def parse(span: Span, value: Value, *_: Value) -> Value:
        if isinstance(value, UnknownValue):
            return equal(span, value, Text("true", span))
        return UnknownValue(span) if HOLE in string(value) else string(value).strip().lower() in ("true", *true_words)

    return parse


def contains(span: Span, subject: Value, part: Value = None, *mode: Value, is_equal: Pure = equal) -> Value:
    if not isinstance(subject, TableValue):
        return text_functions.textual(lambda text, inner: inner in text)(span, subject, part, *mode)
    verdicts = (map_options(lambda option: is_equal(span, option, part, *mode), item) for _, item in subject.pairs())
    tests = [as_test(verdict, span) for verdict in verdicts]
    return as_value(any_of([*tests, not subject.complete and Question(span)]))


def has_key(span: Span, table: Value, key: Value = None, *_: Value) -> Value:
    if not isinstance(table, TableValue) or not isinstance(key_of(key), str | int):
        return UnknownValue(span)
    missing = False if table.complete else UnknownValue(span)
    return map_options(lambda entry: missing if entry is ABSENT else True, table.entries.get(key_of(key), ABSENT))


def length(span: Span, subject: Value, *_: Value) -> Value:
    def counted(count: Value, item: Value) -> Value:
        return count + 1 if isinstance(count, int) and item is not ABSENT else count

    if isinstance(subject, TableValue) and subject.complete:
        return reduce(partial(map_options, counted), subject.entries.values(), 0)
    if subject is None or (isinstance(subject, UnknownValue) and subject.is_unset):
        return 0
    return text_functions.textual(len)(span, subject)


def is_empty(span: Span, subject: Value, *_: Value) -> Value:
    if isinstance(subject, Text) and subject.value.strip(HOLE):
        return False
    if isinstance(subject, UnknownValue):
        return equal(span, subject, Text("", span))
    return map_options(lambda count: equal(span, count, 0), length(span, subject))


def is_filled(span: Span, subject: Value, *_: Value) -> Value:
    return as_value(negated(as_test(is_empty(span, subject), span)))


def is_blank(span: Span, subject: Value, *_: Value) -> Value:
    return is_empty(span, text_functions.trim(span, subject) if isinstance(subject, Text) else subject)


def is_not_blank(span: Span, subject: Value, *_: Value) -> Value:
    return is_filled(span, text_functions.trim(span, subject) if isinstance(subject, Text) else subject)


def between(span: Span, subject: Value, start: Value = None, end: Value = None, *_: Value) -> Value:
    if isinstance(subject, TableValue) and all(bound is None or isinstance(bound, int) for bound in (start, end)):
        listed = [item for _, item in subject.pairs()]
        passed = listed[:end] if min(start or 0, end or 0) >= 0 else listed
        is_sure = (subject.complete and not any(map(may_be_absent, passed))) or (not start and end is None)
        return table_of(span, listed[start:end], subject.complete) if is_sure else UnknownValue(span)
    return text_functions.textual(lambda text, first, last: text[first:last])(span, subject, start, end)


def joined(span: Span, subject: Value, separator: Value = None, *_: Value) -> Value:
    if not isinstance(subject, TableValue):
        return Text(HOLE, span)

    def pair(left: Value, right: Value) -> Value:
        if left is ABSENT or right is ABSENT:
            return right if left is ABSENT else left
        return concatenated(span, (left, Text(string(separator), getattr(left, "span", span)), right))

    result = ABSENT
    for item in (*subject.entries.values(), *([] if subject.complete else [UnknownValue(span)])):
        result = map_options(pair, result, item)
    return concatenated(span, [result])


def joined_by(span: Span, separator: Value, *values: Value) -> Value:
    is_list = len(values) == 1 and not isinstance(values[0], Text)
    return joined(span, values[0] if is_list else table_of(span, values), separator)


def concatenation(span: Span, *values: Value) -> Value:
    return concatenated(span, values)


def first_set(span: Span, *values: Value) -> Value:
    """Return the first value that is neither null nor empty."""
    result = None
    for value in reversed(values):
        if isinstance(value, UnknownValue):
            result = value if result is None else either(as_test(is_empty(span, value), span), result, value)
        elif key_of(value) not in (None, ""):
            result = value
    return result


def distinct(span: Span, table: Value, *_: Value) -> Value:
    if not isinstance(table, TableValue):
        return UnknownValue(span)
    return table_of(table.span, {key_of(item): item for _, item in table.pairs()}.values(), table.complete)


def list_of(span: Span, *values: Value) -> Value:
    if len(values) == 1 and isinstance(values[0], TableValue):
        return merged(span, *values)
    return table_of(span, items(*values))


def wrapped_in_list(span: Span, value: Value = None, *_: Value) -> Value:
    """Make a list of a single value, and an empty one of `None`. A table stays as it is."""
    if isinstance(value, Text | int | None):
        return table_of(span, [] if value is None else [value])
    return value


def map_of(span: Span, *values: Value) -> Value:
    keys = {key_of(key): key for key in values[::2]}
    return TableValue(span, dict(zip(map(key_of, values[::2]), values[1::2], strict=False)), keys=keys)


def merged(span: Span, *tables: Value) -> Value:
    """Merge some tables. Lists follow one another, and a later key replaces an earlier one."""
    result = TableValue(span)
    for table in map(partial(wrapped_in_list, span), tables):
        if isinstance(table, TableValue):
            result.keys |= table.keys
            for key, value in table.entries.items():
                placed = result.next_key() if isinstance(key, int) else key
                if not result.has_room_for(placed):
                    return result
                result.entries[placed] = value
        if not (isinstance(table, TableValue) and table.complete):
            result.complete = False
            if is_dict(result):  # `entry_of` sees from this that the entries so far may have been replaced.
                result.entries[UnknownValue(span)] = ABSENT
    return result


def overlaid(span: Span, *tables: Value) -> Value:
    """Merge some tables by their keys, whether those are strings or numbers. The last one wins."""
    if not all(isinstance(table, TableValue) and table.complete for table in tables):
        return merged(span, *tables) if any(map(is_dict, tables)) else UnknownValue(span)
    result = TableValue(span)
    for table in tables:
        result.keys |= table.keys
        for key, value in table.entries.items():
            earlier = result.entries.get(key, ABSENT)
            result.entries[key] = map_options(lambda new, old: old if new is ABSENT else new, value, earlier)
    return result


def difference(span: Span, table: Value, *others: Value) -> Value:
    """Return a list without the strings of some others."""
    removed = items(*others)
    is_known = all(isinstance(other, TableValue) and other.complete for other in others)
    if not (isinstance(table, TableValue) and is_known and all(isinstance(key_of(item), str) for item in removed)):
        return UnknownValue(span)

    def unless_removed(item: Value) -> Value:
        verdicts = (as_test(contains(span, other, item), span) for other in others)
        return either(any_of(verdicts), ABSENT, item)

    return replace(table, entries={key: map_options(unless_removed, item) for key, item in table.entries.items()})


def in_order(span: Span, table: Value, *comparison: Value) -> Value:
    """Sort strings, and tuples by the string that each starts with."""
    listed = as_list(table, span)
    entries = list(listed.entries.values())
    if comparison or any(isinstance(option, int) for entry in entries for option in options(entry)):
        return UnknownValue(span)
    return table_of(listed.span, sorted(entries, key=lambda item: "".join(strings(item)[:1])), listed.complete)


def _rearranged(work: Callable[[list[tuple[Value, Value]]], list[Value]]) -> Pure:
    return lambda span, table, *_: (
        table_of(span, work(table.pairs()), table.complete) if isinstance(table, TableValue) else UnknownValue(span)
    )


keys = _rearranged(lambda pairs: [if_present(item, key) for key, item in pairs])
values_of = _rearranged(lambda pairs: [value for _, value in pairs])
reversal = _rearranged(lambda pairs: [value for _, value in reversed(pairs)])

METHODS: dict[str, Pure] = text_functions.METHODS | expand_names(
    {
        "tostring tos tosym value $value freeze dup toa stream asenumerable intern": same,
        "equals eql?": equal,
        "contains include?": contains,
        "has containskey key? haskey?": has_key,
        "length size count": lambda span, subject, *test: UnknownValue(span) if test else length(span, subject),
        "isempty empty?": is_empty,
        "isblank blank?": is_blank,
        "any any? hasvalue": is_filled,
        "present?": is_not_blank,
        "between substring": between,
        "join": joined,
        "merge": merged,
        "keys keyset": keys,
        "values": values_of,
        "reverse": reversal,
        "uniq distinct unique": distinct,
        "concat <<": concatenation,
        "difference": difference,
    }
)
