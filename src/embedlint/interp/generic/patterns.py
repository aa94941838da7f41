"""Model regular expressions, whose methods go by the names of all the languages."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic.library import Handler, expand_names
from embedlint.interp.generic.objects import ObjectLayer
from embedlint.interp.generic.text_functions import Pure, textual
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryFunction,
    LibraryObject,
    UnknownValue,
    Value,
    map_options,
    name_of,
    stand_in,
    with_matches_replaced,
)
from embedlint.interp.regex import PatternError, compile_pattern

MAX_MATCHES = 500  # that are replaced in one text
_IGNORES_CASE = re.compile(r"(?i).*\.(?:I|IGNORECASE|CASE_INSENSITIVE)")
_FLAGS = re.compile(r"(?:re|Pattern|RegexOptions)\.")


@record
class CompiledPattern(LibraryObject):
    """The flags of a regular expression are written into its source. Each method takes the text first."""

    source: Text

    def receive(self, call: Invocation) -> Value:
        name = call.name.lower()
        if name == "matcher":
            return LibraryFunction(
                lambda asked: self.receive(replace(asked, arguments=[call.get(0), *asked.arguments]))
            )
        if name not in _METHODS or call.named or not call.arguments:
            return ABSENT
        return map_options(lambda text, *more: _METHODS[name](call.span, text, self.source, *more), *call.arguments)


def compiled(span: Span, source: Value, flags: Value = None, *_: Value) -> Value:
    """Make a regular expression. Most flags are not followed, and leave it unknown."""
    ignores_case = _IGNORES_CASE.fullmatch(name_of(flags))
    if not (isinstance(source, Text) and (not flags or ignores_case or name_of(flags) == "RegexOptions.Compiled")):
        return UnknownValue(span, exists=True)
    return CompiledPattern(Text(f"(?i){source.value}", span) if ignores_case else source)


def with_pattern_at(position: int) -> Handler[ObjectLayer]:
    """Make a handler for a function that takes a pattern among the arguments of the method of the same name."""

    def handle(evaluator: ObjectLayer, call: Invocation) -> Value:
        others = [*call.arguments[:position], *call.arguments[position + 1 :], *call.named.values()]
        flags = others.pop() if others and _FLAGS.match(name_of(others[-1])) else None
        regex = map_options(partial(compiled, call.span), call.get(position), flags)
        return evaluator.invoke_method(regex, call.name, call.span, *others)

    return handle


def _position(text: str, pattern: str) -> int | None:
    found = compile_pattern(pattern).search(text)
    return found.start() if found else None


def _as_match(test: Pure) -> Pure:
    """Adapt a test to a method that returns a match, whose groups are unknown, or else `None`."""

    def method(span: Span, *values: Value) -> Value:
        verdict = test(span, *values)
        return {True: stand_in("", span), False: None}.get(verdict, verdict)

    return method


def _replaced(
    span: Span, text: Value, pattern: Text, new: Value = None, *more: Value, only_first: bool = False
) -> Value:
    """Replace matches by a text that names no group. Holes are kept, unless a match has one."""
    is_plain = isinstance(new, Text) and not re.search(r"[$\\]", new.value)
    if more or not (is_plain and isinstance(text, Text) and pattern.known):
        return UnknownValue(span)
    try:
        found = list(islice(compile_pattern(pattern.value).matches(text.value), 1 if only_first else MAX_MATCHES))
    except PatternError:
        return UnknownValue(span)
    if len(found) == MAX_MATCHES or any(HOLE in match[0] for match in found):
        return UnknownValue(span)
    return with_matches_replaced(text, found, lambda _: new.value)


is_found = textual(lambda text, pattern: _position(text, pattern) is not None)
is_whole_match = textual(lambda text, pattern: bool(compile_pattern(pattern).fullmatch(text)))

_METHODS: dict[str, Pure] = expand_names(
    {
        "ismatch matchstring match? === find": is_found,
        "search match": _as_match(is_found),
        "lookingat start_with?": _as_match(textual(lambda text, pattern: _position(text, pattern) == 0)),
        "matches": is_whole_match,
        "fullmatch": _as_match(is_whole_match),
        "=~ index": textual(_position),
        "replace replaceall replaceallstring gsub": _replaced,
        "replacefirst": partial(_replaced, only_first=True),
        "sub": lambda span, new, pattern, text=None, *more: _replaced(span, text, pattern, new, *more),
    }
)
