"""Model PHP's own functions of strings and arrays."""

from __future__ import annotations

import fnmatch
import re
from itertools import takewhile

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import all_of, negated
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.formats import percent_formatted, percent_formatted_list
from embedlint.interp.generic.library import CallTable, Handler, as_method, expand_names, returning
from embedlint.interp.generic.patterns import compiled
from embedlint.interp.generic.text_functions import textual
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    either,
    item_of,
    name_of,
    string,
)


def _pattern(span: Span, written: Value) -> Value:
    """Read a regular expression between its delimiters. Of its flags, `u`, `D` and `U` seldom change a result."""
    found = re.fullmatch(r"(?s)\W(.*)\W([imsxuDU]*)", string(written))
    if not found or HOLE in found[0]:
        return UnknownValue(span)
    flags = re.sub("[uDU]", "", found[2])
    return compiled(span, Text(f"(?{flags}){found[1]}" if flags else found[1], span))


def _implode(span: Span, first: Value, second: Value = None) -> Value:
    is_list_first = isinstance(first, TableValue) or second is None
    return builtins.joined(span, first, second) if is_list_first else builtins.joined(span, second, first)


def _replace(span: Span, old: Value, new: Value, subject: Value) -> Value:
    for at, searched in enumerate(old.entries.values() if isinstance(old, TableValue) else [old]):
        replacement = new.entries.get(at) if isinstance(new, TableValue) else new
        subject = text_functions.replaced(span, subject, searched, replacement)
    return subject


def _is_set(span: Span, *values: Value) -> Value:
    return builtins.as_value(
        all_of(negated(builtins.as_test(builtins.equal(span, value, None), span)) for value in values)
    )


def _is(kind: type) -> Handler[object]:
    def test(span: Span, value: Value, *_: Value) -> Value:
        return UnknownValue(span) if isinstance(value, UnknownValue) and not value.is_unset else isinstance(value, kind)

    return pure(test)


def _parse_url(span: Span, url: Value, part: Value) -> Value:
    is_path = name_of(part) == "PHP_URL_PATH" and string(url).startswith("/")
    return Text(string(url).partition("?")[0], span) if is_path else UnknownValue(span)


def _map(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Handle `array_map`. Its callback gets the items that several arrays have at one position."""

    def item_at(table: Value, key: Value) -> Value:
        is_listed = isinstance(table, TableValue) and isinstance(key, int)
        return item_of(builtins.values_of(call.span, table), key, None) if is_listed else UnknownValue(call.span)

    def result_for(entry: Invocation) -> Value:
        others = (item_at(other, entry.get(1)) for other in call.arguments[2:])
        return evaluator.invoke(call.get(0), call.span, entry.get(0), *others)

    return evaluator.invoke_method(call.get(1), "map", call.span, LibraryFunction(result_for))


def _filter(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """A third argument has the callback test the keys, which is not followed."""
    return ABSENT if call.get(2) else as_method("filter")(evaluator, call)


def _walk(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """A callback that takes the item by reference may replace it."""
    changes_items = isinstance(call.get(1), FunctionValue) and call.get(1).function.references
    return evaluator.invoke_method(call.get(0), "<change>" if changes_items else "each", call.span, call.get(1))


def _match(evaluator: GenericEvaluator, call: Invocation) -> Value:
    evaluator.assign_argument(call, 2, UnknownValue(call.span))
    is_found = evaluator.invoke_method(pure(_pattern, 0)(evaluator, call), "IsMatch", call.span, call.get(1))
    return either(evaluator.truth(is_found, call.span), 1, 0)


def _replace_matches(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return evaluator.invoke_method(pure(_pattern, 0)(evaluator, call), "sub", call.span, *call.arguments[1:])


def _compare(first: str, second: str, length: int | None = None) -> int:
    first, second = first[:length], second[:length]
    return 0 if first == second else -1 if first < second else 1


def _filter_variable(span: Span, value: Value, kind: Value) -> Value:
    is_flag = name_of(kind) in ("FILTER_VALIDATE_BOOLEAN", "FILTER_VALIDATE_BOOL")
    return builtins.boolean_parser("1", "on", "yes")(span, value) if is_flag else UnknownValue(span)


def _path_part(span: Span, path: Value, part: Value) -> Value:
    is_extension = name_of(part) == "PATHINFO_EXTENSION"
    return (
        text_functions.trim_start(span, text_functions.extension(span, path), Text(".", span))
        if is_extension
        else UnknownValue(span)
    )


_position = text_functions.position_or(False)


FUNCTIONS: CallTable[GenericEvaluator] = expand_names(
    {
        "implode join": pure(_implode, 0, 1),
        "explode": pure(lambda span, separator, text=None, *limit: text_functions.split(span, text, separator, *limit)),
        "sprintf": pure(percent_formatted),
        "trim": pure(text_functions.trim),
        "ltrim": pure(text_functions.trim_start),
        "rtrim": pure(text_functions.trim_end),
        "trailingslashit": pure(textual(lambda path: path.rstrip("/") + "/")),
        "strtolower mb_strtolower": pure(text_functions.lower),
        "strtoupper": pure(text_functions.upper),
        "strval realpath urldecode rawurldecode wp_unslash sanitize_text_field": pure(builtins.same),
        "str_replace": pure(_replace, 0, 1, 2),
        "preg_replace": _replace_matches,
        "strtr": pure(text_functions.translated),
        "preg_match": _match,
        "str_starts_with": pure(text_functions.starts_with),
        "str_ends_with": pure(text_functions.ends_with),
        "str_contains": pure(builtins.contains),
        "strpos": pure(_position),
        "stripos": pure(lambda span, *texts: _position(span, *(text_functions.lower(span, text) for text in texts))),
        "strstr": pure(textual(lambda text, part: part in text and text[text.find(part) :])),
        "strcmp strncmp": pure(textual(_compare)),
        "strcasecmp strncasecmp": pure(
            textual(lambda first, second, *length: _compare(first.lower(), second.lower(), *length))
        ),
        "fnmatch": pure(textual(lambda pattern, text: fnmatch.fnmatchcase(text, pattern))),
        "pathinfo": pure(_path_part, 0, 1),
        "filter_var": pure(_filter_variable, 0, 1),
        "arrayval": pure(builtins.wrapped_in_list),
        "intval": pure(textual(lambda value: int(value or 0))),
        "floatval": pure(builtins.same),
        "vsprintf": pure(percent_formatted_list),
        "substr": pure(textual(lambda text, start, count=None: text[start:][:count])),
        "strtok": pure(
            textual(lambda text, ends: "".join(takewhile(lambda sign: sign not in ends, text.lstrip(ends))))
        ),
        "basename": pure(textual(lambda path, end="": path.rstrip("/").rpartition("/")[2].removesuffix(end))),
        "dirname": pure(textual(lambda path, levels=1: path.removesuffix("/").rsplit("/", levels)[0])),
        "parse_url": pure(_parse_url, 0, 1),
        "strlen count": pure(builtins.length, 0),
        "array_key_exists": pure(builtins.has_key, 1, 0),
        "array_keys": pure(builtins.keys),
        "array_values": pure(builtins.values_of),
        "array_merge": pure(builtins.merged),
        "array_replace": pure(builtins.overlaid),
        "array_diff": pure(builtins.difference),
        "array_unique": pure(builtins.distinct),
        "array_map": _map,
        "array_walk": _walk,
        "array_filter": _filter,
        **{f"array_{name}": as_method(name) for name in ("push", "pop", "shift", "unshift", "find", "any")},
        "sort": as_method("<sort>"),
        "array_splice": as_method("<change>"),
        "isset": pure(_is_set),
        "is_null": pure(builtins.equal, 0),
        "is_array": _is(TableValue),
        "is_string": _is(Text),
        "empty": lambda evaluator, call: either(evaluator.truth(call.get(0), call.span), False, True),
        "call_user_func": lambda evaluator, call: evaluator.invoke(call.get(0), call.span, *call.arguments[1:]),
        "php_sapi_name": returning("fpm-fcgi"),
        "method_exists": returning(True),
        "base64_encode bin2hex": returning(HOLE),
    }
)
