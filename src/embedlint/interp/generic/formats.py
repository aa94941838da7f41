"""Fill in format strings. A field that asks for more than the plain text of its value becomes a hole."""

from __future__ import annotations

import re
from functools import partial
from itertools import count

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic.values import TableValue, UnknownValue, Value, entry_of, is_dict, string, substituted

# Each pattern has two groups: what selects a field's value, and how the value is written.
_PERCENT_FIELD = re.compile(r"%%|%(\(\w+\)|<\w+>|\{\w+\}|\[\d+\]|\d+\$)?((?<=\})|[-+ #.\d]*[a-zA-Z])")
_BRACE_FIELD = re.compile(r"\{\{|\}\}|\{(\w*)([^{}]*)\}")


def _formatted(fields: re.Pattern[str], first_number: int, span: Span, form: Value, *values: Value) -> Value:
    """A field with a name takes its value from the map that is the last of the values."""
    positions, unknown = count(), UnknownValue(span)

    def fill(field: re.Match[str]) -> str:
        if field[2] is None:  # a sign that is written twice
            return field[0][0]
        selector = (field[1] or "").strip("()<>{}[]$")
        if selector and not selector.isdecimal():
            value = entry_of(values[-1], selector, unknown) if values and is_dict(values[-1]) else unknown
        else:
            position = int(selector[:9]) - first_number if selector else next(positions)
            value = values[position] if position < len(values) else unknown
        text, style = string(value), field[2]
        if style == "q":
            return f'"{text}"'
        return text if style in ("", "s", "v") or (style == "d" and text.isdecimal()) else HOLE

    return substituted(fields, fill, form) if isinstance(form, Text) else unknown


percent_formatted = partial(_formatted, _PERCENT_FIELD, 1)
brace_formatted = partial(_formatted, _BRACE_FIELD, 0)


def percent_formatted_list(span: Span, form: Value, values: Value = None, *_: Value) -> Value:
    """Handle the operator `%`, whose right side is a list of values or else a single one."""
    if isinstance(values, TableValue) and not is_dict(values):
        return percent_formatted(span, form, *values.entries.values())
    return percent_formatted(span, form, values)
