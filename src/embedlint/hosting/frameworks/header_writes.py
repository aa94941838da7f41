"""Describe what application code does to a response's headers, in the same terms for every language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, covers
from embedlint.interp.conditions import Question, Test, all_of, negated

UNKNOWN_VALUE = "the value of this header cannot be evaluated"
TOO_MANY_STEPS = "this request takes too many steps to follow"
UNREACHED = "it is not known which requests run this code"
# The policy headers, their report-only forms and their usual misspellings.
_FOLLOWED_NAME = re.compile(
    r"(?i)permis|(feature|security|integrity|referr?er|opener|embedder).?polic|frame.?option|agent.?cluster|origin.?trial"
)


class Operation(Enum):
    SET = auto()
    APPEND = auto()
    SET_IF_MISSING = auto()
    REMOVE = auto()


@value_record
class HeaderWrite:
    operation: Operation
    key: str  # the header's name in lower case
    span: Span
    header: Header | None = None  # `None` for a removal, and for a value that cannot be evaluated
    condition: Test = True  # the write happens when this holds
    reason: str = ""  # why its value or its condition is not known, where the code's own condition does not say it


HeaderWrites = tuple[HeaderWrite, ...]


def is_followed(name: str) -> bool:
    """Return whether a header is one whose writes are recorded."""
    return bool(_FOLLOWED_NAME.search(name))


def write_of(header: Header, operation: Operation = Operation.SET) -> HeaderWrite:
    return HeaderWrite(operation, header.key, header.span, header)


def writes_for(operation: Operation, name: str, value: Text | None, span: Span) -> HeaderWrites:
    """Return the writes of one call. The name may have holes, and the value is `None` if it is not known at all."""
    if HOLE in name:
        fitting = [key for key in POLICY_HEADERS if covers(name.lower(), key)]
        return possible_writes(span, "the name of this header cannot be evaluated", fitting)
    if not is_followed(name):
        return ()
    if operation is Operation.REMOVE:
        return (HeaderWrite(operation, name.lower(), span),)
    if value is None or (HOLE in value.value and not value.value.strip(HOLE)):
        return (HeaderWrite(operation, name.lower(), span, reason=UNKNOWN_VALUE),)
    return (write_of(Header(name, value, span), operation),)


def unknown_writes(span: Span, reason: str, keys: Iterable[str] = POLICY_HEADERS) -> HeaderWrites:
    """Return the writes of code that surely sets these headers, to values that are not known."""
    return tuple(HeaderWrite(Operation.SET, key, span, reason=reason) for key in keys)


def possible_writes(span: Span, reason: str, keys: Iterable[str] = POLICY_HEADERS) -> HeaderWrites:
    """Return the writes of code that may or may not set these headers, such as a library that is not modelled."""
    return perhaps(unknown_writes(span, reason, keys))


def under(condition: Test, writes: Iterable[HeaderWrite]) -> HeaderWrites:
    return tuple(replace(write, condition=all_of((condition, write.condition))) for write in writes)


def perhaps(writes: Sequence[HeaderWrite], reason: str = "") -> HeaderWrites:
    """Return writes that either all happen or all do not."""
    explained = [replace(write, reason=write.reason or reason) for write in writes]
    return under(Question(writes[0].span), explained) if writes else ()


def stray_writes(header: Header, reason: str, span: Span | None = None) -> HeaderWrites:
    """Return the writes for a header that some code may set for any request. `span` is the place to name for it."""
    writes = writes_for(Operation.SET, header.name, header.value, header.span)
    return perhaps([replace(write, span=span or write.span, reason=reason) for write in writes])


def one_of(
    alternatives: Iterable[HeaderWrites], condition_of: Callable[[HeaderWrites], Span] | None = None
) -> HeaderWrites:
    """Return the writes of code that takes exactly one of several branches.

    `condition_of` gives the place of the test that decides whether a branch's writes happen.
    """
    branches = list(dict.fromkeys(alternatives))
    shared = 0
    while all(len(branch) > shared and branch[shared] == branches[0][shared] for branch in branches):
        shared += 1
    merged = branches[0][:shared]
    *optional, last = sorted((branch[shared:] for branch in branches), key=len, reverse=True)
    none_so_far: Test = True
    for branch in optional:
        question = Question(condition_of(branch) if condition_of else branch[0].span)
        merged += under(all_of((none_so_far, question)), branch)
        none_so_far = all_of((none_so_far, negated(question)))
    return merged + under(none_so_far, last)
