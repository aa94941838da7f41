"""Model PHP's own functions of strings and arrays."""

from __future__ import annotations

import re

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure, textual
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable, Handler, as_method, expand_names, returning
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
    map_options,
    name_of,
    string,
    substituted,
)
from embedlint.interp.regex import Pattern, compile_pattern


def _pattern(written: str) -> Pattern:
    end = written.rindex({"{": "}", "(": ")"}.get(written[:1], written[:1]))
    return compile_pattern(written[1:end], "i" in written[end:])


def _implode(span: Span, first: Value, second: Value = None) -> Value:
    is_list_first = isinstance(first, TableValue) or second is None
    return builtins.joined(span, first, second) if is_list_first else builtins.joined(span, second, first)


def _replace(span: Span, old: Value, new: Value, subject: Value) -> Value:
    for at, searched in enumerate(old.entries.values() if isinstance(old, TableValue) else [old]):
        replacement = new.entries.get(at) if isinstance(new, TableValue) else new
        subject = builtins.replaced(span, subject, searched, replacement)
    return subject


def _replace_spaces(span: Span, pattern: Value, new: Value, subject: Value) -> Value:
    """Collapse white space, which is the one use that policies make of `preg_replace`."""
    if not (isinstance(subject, Text) and re.fullmatch(r"(.)\\s(\+|\{2,\}|\\s\+)\1\w*", string(pattern))):
        return UnknownValue(span)
    spaces = pattern.value[1:].rpartition(pattern.value[0])[0]
    return substituted(re.compile(spaces), lambda _: string(new), subject)


def _is_set(span: Span, value: Value = None, *_: Value) -> Value:
    return map_options(lambda is_null: not is_null, builtins.equal(span, value, None))


def _is(kind: type) -> Handler[object]:
    def test(span: Span, value: Value, *_: Value) -> Value:
        return UnknownValue(span) if isinstance(value, UnknownValue) and not value.is_unset else isinstance(value, kind)

    return pure(test)


def _parse_url(span: Span, url: Value, part: Value) -> Value:
    return url if name_of(part) == "PHP_URL_PATH" and string(url).startswith("/") else UnknownValue(span)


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
    return evaluator.invoke_method(call.get(0), "fill" if changes_items else "each", call.span, call.get(1))


def _match(evaluator: GenericEvaluator, call: Invocation) -> Value:
    evaluator.assign_argument(call, 2, UnknownValue(call.span))
    return pure(textual(lambda pattern, text: int(bool(_pattern(pattern).search(text)))), 0, 1)(evaluator, call)


def _position(text: str, part: str) -> int | bool:
    return text.find(part) if part in text else False


FUNCTIONS: CallTable[GenericEvaluator] = expand_names(
    {
        "implode join": pure(_implode, 0, 1),
        "explode": pure(lambda span, separator, text=None, *limit: builtins.split(span, text, separator, *limit)),
        "sprintf": pure(builtins.formatted),
        "trim": pure(builtins.trim),
        "ltrim": pure(builtins.trim_start),
        "rtrim": pure(builtins.trim_end),
        "trailingslashit": pure(textual(lambda path: path.rstrip("/") + "/")),
        "strtolower mb_strtolower": pure(builtins.lower),
        "strtoupper": pure(builtins.upper),
        "strval realpath urldecode rawurldecode wp_unslash sanitize_text_field": pure(builtins.same),
        "str_replace": pure(_replace, 0, 1, 2),
        "preg_replace": pure(_replace_spaces, 0, 1, 2),
        "preg_match": _match,
        "str_starts_with": pure(builtins.starts_with),
        "str_ends_with": pure(builtins.ends_with),
        "str_contains": pure(builtins.contains),
        "strpos": pure(textual(_position)),
        "stripos": pure(textual(lambda text, part: _position(text.lower(), part.lower()))),
        "substr": pure(textual(lambda text, start, count=None: text[start:][:count])),
        "strtok": pure(textual(lambda text, ends: re.split(f"[{re.escape(ends)}]", text.lstrip(ends))[0])),
        "basename": pure(textual(lambda path, end="": path.rstrip("/").rpartition("/")[2].removesuffix(end))),
        "dirname": pure(textual(lambda path, levels=1: path.rsplit("/", levels)[0])),
        "parse_url": pure(_parse_url, 0, 1),
        "strlen count": pure(builtins.length, 0),
        "in_array": pure(builtins.contains, 1, 0),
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
        **{f"array_{name}": as_method(name) for name in ("push", "pop", "shift", "unshift")},
        "sort": as_method("sort"),
        "array_splice rsort usort shuffle": as_method("shuffle"),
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
