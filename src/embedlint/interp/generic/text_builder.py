"""Model `StringBuilder` of Java and C#, and `strings.Builder` and `bytes.Buffer` of Go."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.formats import brace_formatted, percent_formatted
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.tables import TableLayer
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryObject,
    UnknownValue,
    Value,
    bounded_text,
    concatenated,
    key_of,
    map_options,
    narrowed,
    string,
)

_ONLY_READS = re.compile(r"(?i)log|print|debug|Console\.|StringUtils\.")  # in the name of a library's function
# Each takes the text and the arguments of the call, and gives the new text.
_EDITS: dict[str, Callable[..., str]] = expand_names(
    {
        "reset clear": lambda text: "",
        "setlength length= truncate": lambda text, end: text[:end],
        "deletecharat": lambda text, position: text[:position] + text[position + 1 :],
        "delete": lambda text, start, end: text[:start] + text[end:],
        "remove": lambda text, start, count: text[:start] + text[start + count :],
        "insert": lambda text, position, new: text[:position] + new + text[position:],
        "replace": lambda text, old, new: text_functions.replace_within_limit(text, old, new),
    }
)
# Each takes the arguments of the call, and gives the text to append.
_ADDITIONS: dict[str, text_functions.Pure] = expand_names(
    {
        "append write writestring writebyte writerune fprint": builtins.concatenation,
        "appendline fprintln": lambda span, *pieces: concatenated(span, (*pieces, Text("\n", span))),
        "appendformat": brace_formatted,
        "fprintf": percent_formatted,
        "appendjoin": builtins.joined_by,
    }
)


class TextBuilder(LibraryObject):
    """A hole counts as one character, so that positions which are counted from the end stay right."""

    def __init__(self, evaluator: TableLayer, text: Value, span: Span) -> None:
        self.evaluator, self.span, self.guards = evaluator, span, evaluator.guards
        self.entries = {"text": concatenated(span, [text])}

    def member(self, name: str) -> Value:
        return self.receive(Invocation(self.span, name=name)) if name == "Length" else ABSENT

    def receive(self, call: Invocation) -> Value:
        evaluator, name, span = self.evaluator, call.name.lower(), call.span
        text = narrowed(self.entries["text"], evaluator.facts)
        if name in _ADDITIONS:
            given = (evaluator.as_text(argument, span) for argument in call.arguments)
            evaluator.store(
                self, "text", concatenated(span, (text, map_options(partial(_ADDITIONS[name], span), *given)))
            )
        elif name in _EDITS:
            evaluator.store(self, "text", map_options(partial(_edited, _EDITS[name], span), text, *call.arguments))
        elif name in ("length", "len"):
            return map_options(lambda option: len(string(option)), text)
        elif name in ("isempty", "indexof"):
            return evaluator.invoke_method(text, name, span, *call.arguments)
        else:
            return text if name in ("tostring", "string", "bytes") else UnknownValue(span)
        return self

    def lose_track(self, span: Span) -> None:
        if not _ONLY_READS.search(span.text.partition("(")[0]):
            self.receive(Invocation(span, [UnknownValue(span)], name="append"))


def _edited(edit: Callable[..., str], span: Span, text: Value, *arguments: Value) -> Text:
    try:
        return bounded_text([edit(string(text), *map(key_of, arguments))], getattr(text, "span", span))
    except TypeError:  # An argument is unknown, or this is another overload.
        return Text(HOLE, span)
