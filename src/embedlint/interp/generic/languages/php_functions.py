"""Model PHP's own functions of strings and arrays."""

from __future__ import annotations

import re
from collections.abc import Callable

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure, textual
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable, Handler, expand_names, returning
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    either,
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


def _walked(evaluator: GenericEvaluator, array: Value, span: Span, work: Callable[[Value, Value], Value]) -> Value:
    """Map an array to one with the same keys. `work` returns `ABSENT` to leave an entry out."""

    def walk(table: Value) -> Value:
        if not isinstance(table, TableValue):
            return UnknownValue(span)
        result = TableValue(table.span, guards=evaluator.guards)
        evaluator.each(table, lambda key, item: evaluator.put(result, key, work(key, item)), span)
        return result

    return evaluator.for_each_option(array, walk)


def mapped(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def item_at(table: Value, key: Value) -> Value:
        has_position = isinstance(table, TableValue) and isinstance(key, int) and 0 <= key < len(table.entries)
        return list(table.entries.values())[key] if has_position else UnknownValue(call.span)

    def result_for(key: Value, item: Value) -> Value:
        return evaluator.invoke(call.get(0), call.span, item, *(item_at(other, key) for other in call.arguments[2:]))

    return _walked(evaluator, call.get(1), call.span, result_for)


def filtered(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def kept(_: Value, item: Value) -> Value:
        verdict = evaluator.invoke(call.get(1), call.span, item) if call.get(1) else item
        return either(evaluator.truth(verdict, call.span), item, ABSENT)

    return ABSENT if call.get(2) else _walked(evaluator, call.get(0), call.span, kept)


def _walk(evaluator: GenericEvaluator, call: Invocation) -> None:
    evaluator.each(call.get(0), lambda key, item: evaluator.invoke(call.get(1), call.span, item, key), call.span)


def _push(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return evaluator.invoke_method(call.get(0), "push", call.span, *call.arguments[1:])


def _position(text: str, part: str) -> int | bool:
    return text.find(part) if part in text else False


FUNCTIONS: CallTable[GenericEvaluator] = expand_names(
    {
        "implode join": pure(_implode, 0, 1),
        "explode": pure(builtins.split, 1, 0),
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
        "preg_match": pure(textual(lambda pattern, text: int(bool(_pattern(pattern).search(text)))), 0, 1),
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
        "array_merge array_replace": pure(builtins.merged),
        "array_unique": pure(builtins.distinct),
        "array_map": mapped,
        "array_walk": _walk,
        "array_filter": filtered,
        "array_push": _push,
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
