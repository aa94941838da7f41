"""This module makes, tests and takes apart values that may be one of several, or absent."""

from __future__ import annotations

from embedlint.core.alternatives import covering_policy
from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.interp.js.objects import ABSENT, Absent, Choice, External, Lazy, More, Val, options_of

MAX_OPTIONS = 12  # of one `Choice`; with more, the value is unknown


def is_nullish(value: Val) -> bool:
    return value is ABSENT or (isinstance(value, Scalar) and value.value is None)


def is_opaque(value: Val) -> bool:
    return isinstance(value, (Unknown, External))


def span_of(value: Val, default: Span) -> Span:
    return next((option.span for option in options_of(value) if not isinstance(option, (Absent, Choice))), default)


def taint_of(*values: Val) -> Span | None:
    options = (option for value in values for option in options_of(value))
    return next(
        (option.tainted_by for option in options if isinstance(option, (Text, Unknown)) and option.tainted_by), None
    )


def either(*values: Val) -> Val:
    distinct: dict[object, Val] = {}
    for value in values:
        for option in options_of(value):
            distinct.setdefault(_identity(option), option)
    options = tuple(distinct.values())
    if len(options) > MAX_OPTIONS:
        texts = [option for option in options if isinstance(option, Text)]
        if len(texts) == len(options) and (policy := covering_policy([text.value for text in texts])):
            return Text(policy, texts[-1].span, taint_of(*texts))
        last = next(option for option in reversed(options) if not isinstance(option, (Absent, Choice)))
        kind = More if any(isinstance(option, More) for option in options) else Unknown
        unknown = kind(last.span, taint_of(*options))
        return Choice((unknown, ABSENT)) if ABSENT in distinct else unknown
    return Choice(options) if len(options) > 1 else next(iter(options), ABSENT)


def forced(value: Val) -> Val:
    if isinstance(value, Choice) and any(isinstance(option, Lazy) for option in value.options):
        return either(*map(forced, value.options))
    return value.force() if isinstance(value, Lazy) else value


def present(value: Val) -> Val:
    """Return the value, given that there is one."""
    return either(*(option for option in value.options if option is not ABSENT)) if isinstance(value, Choice) else value


def or_else(value: Val, fallback: Val) -> Val:
    """Return the value, with `fallback` in the place of `ABSENT`."""
    return either(*(fallback if option is ABSENT else option for option in options_of(value)))


def _identity(value: Val) -> object:
    if isinstance(value, Text):
        return value.value, value.tainted_by
    if isinstance(value, Scalar):
        return type(value), type(value.value) is bool, value.value
    return (type(value), value.tainted_by) if isinstance(value, Unknown) else value
