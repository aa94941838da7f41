"""Model functions of strings. As methods they go by the names of all the languages, without case or `_`."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable
from typing import Any

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic.formats import percent_formatted, percent_formatted_list
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.values import (
    MAX_TEXT,
    UnknownValue,
    UnknownVariable,
    Value,
    key_of,
    name_of,
    pairs_of,
    string,
    substituted,
    table_of,
)
from embedlint.interp.regex import PatternError

# Takes the place of the call, the subject and the other arguments.
Pure = Callable[..., Value]

_MODE = re.compile(r"StringComparison|^Locale")  # an argument that only says how to compare or convert


def in_one_case(span: Span, mode: tuple[Value, ...], *values: Value) -> list[Value]:
    """Return some values in lower case, if an argument among `mode` says to ignore case."""
    ignores_case = any("IgnoreCase" in name_of(option) for option in mode)
    return [lower(span, value) if ignores_case and isinstance(value, Text) else value for value in values]


def textual(work: Callable[..., Any]) -> Pure:
    """Adapt a function of known strings and numbers. Any other argument makes its result unknown."""

    def handle(span: Span, *values: Value) -> Value:
        plain = [key_of(value) for value in in_one_case(span, values, *values) if not _MODE.search(name_of(value))]
        if not all(argument is None or isinstance(argument, str | int) for argument in plain):
            return UnknownValue(span)
        try:
            result = work(*plain)
        except (TypeError, ValueError, AttributeError, PatternError):
            return UnknownValue(span)
        place = values[0].span if isinstance(values[0], Text) else span
        if isinstance(result, list):
            return table_of(span, (Text(piece, place) for piece in result))
        return Text(result if len(result) < MAX_TEXT else HOLE, place) if isinstance(result, str) else result

    return handle


def _keeping_holes(work: Callable[..., str]) -> Pure:
    """Adapt a change that can be made to the known parts of a text."""

    def handle(span: Span, subject: Value, *others: Value) -> Value:
        if not isinstance(subject, Text):
            is_setting = isinstance(subject, UnknownVariable) or getattr(subject, "is_unset", False)
            return subject if is_setting else UnknownValue(span)
        text = work(subject.value, *(string(other) for other in others))
        return Text(text if len(text) < MAX_TEXT else HOLE, subject.span)

    return handle


def replace_within_limit(text: str, old: str = HOLE, new: str = HOLE, *_: str) -> str:
    is_too_long = text.count(old) * (len(new) - len(old)) > MAX_TEXT
    return HOLE if HOLE in old or is_too_long else text.replace(old, new)


lower = _keeping_holes(lambda text, *_: text.lower())
upper = _keeping_holes(lambda text, *_: text.upper())
trim = _keeping_holes(lambda text, *cut: text.strip("".join(cut) or None))
trim_start = _keeping_holes(lambda text, *cut: text.lstrip("".join(cut) or None))
trim_end = _keeping_holes(lambda text, *cut: text.rstrip("".join(cut) or None))
without_prefix = _keeping_holes(lambda text, cut="", *_: text.removeprefix(cut))
without_suffix = _keeping_holes(lambda text, cut="", *_: text.removesuffix(cut))
replaced = _keeping_holes(replace_within_limit)
squished = _keeping_holes(lambda text, *_: " ".join(text.split()))


def replaced_at_most(span: Span, text: Value, old: Value = None, new: Value = None, count: Value = -1) -> Value:
    """Replace some occurrences, or all of them if the count is negative."""
    is_all = isinstance(count, int) and not 0 <= count < string(text).count(string(old))
    return replaced(span, text, old, new) if is_all else UnknownValue(span)


def translated(span: Span, text: Value, replacements: Value = None, *_: Value) -> Value:
    """Replace all the keys of a map in one pass, the longest first."""
    new = {string(key): string(value) for key, value in pairs_of(replacements)}
    if not (isinstance(text, Text) and new and replacements.complete and all(old and HOLE not in old for old in new)):
        return UnknownValue(span)
    keys = re.compile("|".join(map(re.escape, sorted(new, key=len, reverse=True))))
    return substituted(keys, lambda found: new[found[0]], text)


starts_with = textual(lambda text, *starts: text.startswith(starts))
ends_with = textual(lambda text, *ends: text.endswith(ends))
split = textual(lambda text, separator=None, limit=0: text.split(separator, limit - 1))
to_number = textual(int)
extension = textual(lambda path: posixpath.splitext(path)[1])
quoted = textual(json.dumps)
equal_ignoring_case = textual(lambda text, other: text.lower() == other.lower())
in_segments = textual(lambda path, start: f"{path}/".lower().startswith(f"{start.rstrip('/')}/".lower()))


def position_or(missing: Value) -> Pure:
    """Make a search for a part of a text. Languages differ in what they return if it is not there."""
    return textual(lambda text, part: text.find(part) if part in text else missing)


METHODS: dict[str, Pure] = expand_names(
    {
        "equalsignorecase casecmp?": equal_ignoring_case,
        "tolower tolowercase tolowerinvariant downcase": lower,
        "toupper touppercase toupperinvariant upcase": upper,
        "trim strip": trim,
        "chomp": _keeping_holes(lambda text, cut="\n", *_: text.removesuffix(cut)),
        "trimstart lstrip stripleading": trim_start,
        "trimend rstrip striptrailing": trim_end,
        "deleteprefix": without_prefix,
        "deletesuffix": without_suffix,
        "replace gsub": replaced,
        "replacelineendings": _keeping_holes(lambda text, new="\n", *_: new.join(re.split(r"\r\n?|\n", text))),
        "squish": squished,
        "startswith startwith? startswith?": starts_with,
        "endswith endwith? endswith?": ends_with,
        "startswithsegments": in_segments,
        "indexof": position_or(-1),
        "index": position_or(None),
        "toi": to_number,
        "inspect": quoted,
        "split": split,
        "formatted": percent_formatted,
        "%": percent_formatted_list,
    }
)
