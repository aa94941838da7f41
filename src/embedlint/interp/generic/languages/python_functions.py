"""Model Python's operators, built-in functions and methods, and the library calls that settings are written with."""

from __future__ import annotations

import posixpath
import textwrap
from dataclasses import replace
from functools import partial

from embedlint.core.alternatives import covering_policy
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, covers
from embedlint.interp.conditions import Question, any_of, negated
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.formats import brace_formatted, percent_formatted_list
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.patterns import compiled, with_pattern_at
from embedlint.interp.generic.text_functions import textual
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    as_list,
    bounded_text,
    copied,
    is_dict,
    key_of,
    map_options,
    may_be_absent,
    name_of,
    options,
    string,
)


def argument(call: Invocation, position: int | None, name: str, default: Value = None) -> Value:
    """Return an argument by its position or its name. It is unknown if an unknown mapping may hold it."""
    if position is not None and position < len(call.arguments):
        return call.arguments[position]
    given = call.named.get(name, UnknownValue(call.span) if HOLE in call.named else default)
    return map_options(lambda option: default if option is ABSENT else option, given)


def call_text_method(evaluator: GenericEvaluator, subject: Text, call: Invocation) -> Value:
    if call.name == "format":
        values = (_all_printed(call.span, value) for value in (*call.arguments, call.named_table()))
        return brace_formatted(call.span, subject, *values)
    if call.name not in _TEXT_METHODS:
        return ABSENT
    arguments = call.arguments
    if call.name in ("split", "rsplit"):
        arguments = [argument(call, 0, "sep"), argument(call, 1, "maxsplit", -1)]
    elif call.named and call.name not in ("encode", "decode"):
        return ABSENT
    return copied(map_options(partial(_TEXT_METHODS[call.name], call.span, subject), *arguments), evaluator.guards)


def printed(span: Span, value: Value) -> Value:
    """Spell `True`, `False` and `None` as `str` does."""
    return map_options(lambda option: Text(str(option), span) if isinstance(option, bool | None) else option, value)


def _all_printed(span: Span, value: Value) -> Value:
    """Spell a value, or each entry of a table, as `str` does."""
    if not isinstance(value, TableValue):
        return printed(span, value)
    return replace(value, entries={key: printed(span, entry) for key, entry in value.entries.items()})


def _has_end(method: text_functions.Pure) -> text_functions.Pure:
    """Adapt `startswith` or `endswith`, which also take a tuple."""

    def test(span: Span, text: Value, ends: Value = None, *bounds: Value) -> Value:
        if bounds:
            return UnknownValue(span)
        if not isinstance(ends, TableValue):
            return method(span, text, ends)
        verdicts = [builtins.as_test(method(span, text, end), span) for _, end in ends.pairs()]
        return builtins.as_value(any_of([*verdicts, not ends.complete and Question(span)]))

    return test


def text_of(value: Value) -> str:
    """Return a string that stands for all the options of a value: one of them, or else their common end."""
    texts = [string(option) for option in options(value)] or [""]
    widest = (text for text in texts if all(text is other or covers(text, other) for other in texts))
    return next(widest, HOLE + posixpath.commonprefix([text[::-1] for text in texts])[::-1].lstrip(HOLE))


def _join(span: Span, separator: Text, pieces: Value = None, *_: Value) -> Value:
    """Pieces that may be missing give one string with holes, so that a policy's other directives stay known."""

    def joined(entries: list[Value]) -> str:
        text = bounded_text((separator.value + text_of(entry) for entry in entries), span)
        return text.value.removeprefix(separator.value)

    listed = as_list(pieces, span)
    entries = list(listed.entries.values())
    longest = joined(entries if listed.complete else [*entries, UnknownValue(span)])
    shortest = joined([entry for entry in entries if not may_be_absent(entry)])
    text = longest if longest == shortest else covering_policy([longest, shortest]) or HOLE
    return Text(text, pieces.span if is_dict(pieces) else span)


def _contains(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def test(container: Value) -> Value:
        if isinstance(container, Text) or (isinstance(container, TableValue) and not is_dict(container)):
            return map_options(partial(builtins.contains, call.span, container), call.get(0))
        if isinstance(container, TableValue):
            return map_options(partial(builtins.has_key, call.span, container), call.get(0))
        return evaluator.invoke_method(container, "__contains__", call.span, call.get(0))

    verdict = evaluator.truth(evaluator.for_each_option(call.get(1), test), call.span)
    return builtins.as_value(verdict if call.name == "<in>" else negated(verdict))


def _is_string(span: Span, value: Value, kind: Value = None) -> Value:
    """Answer only whether something is a string, which is how a policy's builder separates one source from a list."""
    is_known = isinstance(value, Text | TableValue) and name_of(kind) == "str"
    return isinstance(value, Text) if is_known else UnknownValue(span)


def _variable(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Read an environment variable, which django-environ and python-decouple may convert to a boolean."""
    default, conversion = argument(call, 1, "default"), call.named.get("cast")
    if call.name == "bool" or conversion is not None:
        value = evaluator.environment_variable(call.get(0), call.span)
        is_flag = isinstance(value, Text) and "bool" in (call.name, name_of(conversion))
        return builtins.boolean_parser("on", "yes", "y", "1")(call.span, value) if is_flag else UnknownValue(call.span)
    return evaluator.environment_variable(call.get(0), call.span, default if isinstance(default, Text) else ABSENT)


def _path(span: Span, *parts: Value) -> Value:
    if any(isinstance(part, int) for part in parts):  # a division
        return UnknownValue(span)
    return bounded_text([posixpath.join("", *map(text_of, parts))], span)


def _may_have_failed(_: object, call: Invocation) -> Value:
    is_known = all(isinstance(key_of(option), str | int) for result in call.arguments for option in options(result))
    return False if is_known else UnknownValue(call.span)


def _dedent(span: Span, text: Value) -> Value:
    return Text(textwrap.dedent(text.value), text.span) if isinstance(text, Text) else text


_TEXT_METHODS: dict[str, text_functions.Pure] = {
    **{name: textual(getattr(str, name)) for name in ("title", "split", "rsplit", "splitlines", "find")},
    "partition": textual(lambda text, separator: list(text.partition(separator))),
    "rpartition": textual(lambda text, separator: list(text.rpartition(separator))),
    **{name: builtins.METHODS[name] for name in ("strip", "lstrip", "rstrip", "between")},
    "replace": text_functions.replaced_at_most,
    "[]": textual(lambda text, position: text[position:][:1]),
    "encode": builtins.same,
    "decode": builtins.same,
    "lower": text_functions.lower,
    "upper": text_functions.upper,
    "removeprefix": text_functions.without_prefix,
    "removesuffix": text_functions.without_suffix,
    "startswith": _has_end(text_functions.starts_with),
    "endswith": _has_end(text_functions.ends_with),
    "join": _join,
}
FUNCTIONS: CallTable[GenericEvaluator] = {
    "<%>": pure(lambda span, form, values: percent_formatted_list(span, form, _all_printed(span, values))),
    "</> os.path.join pathlib.Path": pure(_path),
    "<may-have-failed>": _may_have_failed,
    "<in> <not-in>": _contains,
    "os.getenv os.environ.get os.environ.[] decouple.config": _variable,
    "environ.Env() environ.Env().str environ.Env().bool": _variable,
    "os.environ.__contains__": lambda evaluator, call: isinstance(_variable(evaluator, call), Text) or ABSENT,
    "textwrap.dedent": pure(_dedent, 0),
    "django.utils.translation.gettext_lazy": pure(builtins.same),
    "typing.cast": pure(builtins.same, 1),
    "re.compile": lambda _, call: map_options(partial(compiled, call.span), call.get(0), call.get(1, "flags")),
    "re.match re.fullmatch re.search re.sub": with_pattern_at(0),
    "os.path.splitext": pure(textual(lambda path: list(posixpath.splitext(path)))),
    "json.dumps": pure(text_functions.quoted),
    "int": pure(text_functions.to_number),
    "str": lambda evaluator, call: builtins.concatenation(
        call.span, evaluator.as_text(call.get_or_absent(0), call.span)
    ),
    "bool": lambda evaluator, call: builtins.as_value(evaluator.truth(call.get(0), call.span)),
    "len": pure(builtins.length),
    "isinstance": pure(_is_string, 0, 1),
}
