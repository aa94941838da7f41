"""This module has JavaScript's conversions and comparisons. `None` means that the answer is not known."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from itertools import product

from embedlint.core.alternatives import covering
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import MAX_OPTIONS, either, is_nullish, is_opaque, taint_of
from embedlint.interp.js.objects import Absent, Arr, Box, Callee, Choice, External, Null, Obj, Val, options_of

MAX_STRING = 200_000  # characters; the rest of a longer string is unknown


def agreed(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def truth(value: Val) -> bool | None:
    if isinstance(value, Scalar):
        return bool(value.value) and value.value == value.value
    if isinstance(value, Text):
        return bool(value.value) if value.known or value.value.strip(HOLE) else None
    if isinstance(value, Choice):
        return agreed(map(truth, value.options))
    if isinstance(value, External):
        return True if value.package and not value.path else None  # a named import may be a flag
    return None if isinstance(value, Unknown) else not isinstance(value, Absent)


def boolean(answer: bool | None, span: Span) -> Val:
    return Unknown(span) if answer is None else Scalar(answer, span)


def string_of(value: Val) -> str:
    """Convert a value to a string, with a `HOLE` for each unknown part."""
    if isinstance(value, Text):
        return value.value
    if isinstance(value, Scalar):
        if value.value is None:
            return "null" if isinstance(value, Null) else "undefined"
        number = value.value
        if isinstance(number, bool):
            return "true" if number else "false"
        if not math.isfinite(number) or (number and not 1e-4 <= abs(number) < 1e15):
            return HOLE
        return str(int(number)) if number == int(number) else str(number)
    if isinstance(value, Obj) and isinstance(href := value.props.get("href"), Text) and "origin" in value.props:
        return href.value
    if isinstance(value, Arr) and value.exact and all(isinstance(item, Text) for item in value.items):
        return bounded_join(",", map(string_of, value.items))
    if isinstance(value, Choice) and all(isinstance(option, Text) for option in value.options):
        return covering(list(map(string_of, value.options)))
    return HOLE


def known(value: Val) -> str | None:
    """Return the string that a value converts to, if all of it is known."""
    string = string_of(value)
    return None if HOLE in string else string


def text(string: str, span: Span, tainted_by: Span | None = None) -> Text:
    if len(string) > MAX_STRING:
        string = string[:MAX_STRING] + HOLE
    return Text(re.sub(f"{HOLE}+", HOLE, string) if HOLE + HOLE in string else string, span, tainted_by)


def concatenate(pieces: list[Val], span: Span) -> Val:
    """Join strings. A few alternatives stay apart, so that `(a ? "x" : "y") + "z"` is "xz" or "yz"."""
    alternatives = [
        [HOLE if isinstance(piece, Choice) and is_nullish(one) else string_of(one) for one in options_of(piece)]
        for piece in pieces
    ]
    if math.prod(map(len, alternatives)) > MAX_OPTIONS:
        alternatives = [[covering(strings)] for strings in alternatives]
    taint = taint_of(*pieces)
    return either(*(text(bounded_join("", strings), span, taint) for strings in product(*alternatives)))


def number_of(value: Val) -> float | None:
    if isinstance(value, Null):
        return 0.0
    if isinstance(value, Scalar):
        return math.nan if value.value is None else float(value.value)
    if isinstance(value, Text) and re.fullmatch(r"\s*(-?[0-9]+(\.[0-9]+)?)?\s*", value.value):
        return float(value.value.strip() or 0)
    return None


def integer_of(value: Val) -> int | None:
    number = number_of(value)
    return int(number) if number is not None and math.isfinite(number) else None


def type_of(value: Val) -> str:
    if isinstance(value, Scalar):
        if value.value is None:
            return "object" if isinstance(value, Null) else "undefined"
        return "boolean" if isinstance(value.value, bool) else "number"
    if isinstance(value, Text):
        return "string"
    if isinstance(value, Callee):
        return "function"
    return HOLE if is_opaque(value) else "object"


def equal(left: Val, right: Val, strict: bool = True) -> bool | None:
    if isinstance(left, Choice) or isinstance(right, Choice):
        return agreed(equal(one, other, strict) for one in options_of(left) for other in options_of(right))
    if is_opaque(left) or is_opaque(right):
        return None
    if is_nullish(left) or is_nullish(right):
        return is_nullish(left) and is_nullish(right) and (not strict or type_of(left) == type_of(right))
    if isinstance(left, Text) and isinstance(right, Text):
        return _same_string(left.value, right.value)
    if type_of(left) == type_of(right):
        return left is right if isinstance(left, Box) else number_of(left) == number_of(right)
    if strict:
        return False
    one, other = number_of(left), number_of(right)
    return None if one is None or other is None else one == other


def map_options(value: Val, compute: Callable[[Val], Val]) -> Val:
    """Apply something without side effects to every option."""
    return either(*map(compute, value.options)) if isinstance(value, Choice) else compute(value)


def _same_string(one: str, other: str) -> bool | None:
    if HOLE not in one and HOLE not in other:
        return one == other
    for partial, whole in ((one, other), (other, one)):
        if HOLE not in whole and not all(piece in whole for piece in partial.split(HOLE)):
            return False
    starts = one.partition(HOLE)[0], other.partition(HOLE)[0]
    return None if starts[0].startswith(starts[1]) or starts[1].startswith(starts[0]) else False


def bounded_join(separator: str, strings: Iterable[str]) -> str:
    """Join strings, and stop with a hole once the result is longer than a string may be."""
    kept, length = [], 0
    for string in strings:
        kept.append(string)
        length += len(string) + len(separator)
        if length > MAX_STRING:
            return separator.join(kept)[:MAX_STRING] + HOLE
    return separator.join(kept)
