"""Handle the library calls that read a request's query, cookies and headers."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.response_calls import ExchangeOwner
from embedlint.interp.environment import Environment
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.values import ABSENT, Invocation, TableValue, Value, string

Reader = Callable[[Environment, str], str | None]
QUERY: Reader = Environment.query_parameter
COOKIE: Reader = Environment.cookie
HEADER: Reader = Environment.header


def reading(read: Reader, if_missing: str | None = None) -> Handler[ExchangeOwner]:
    """Make a handler for a call that takes a name, and perhaps a default, and returns what the request has."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        answer = read(owner.exchange.evaluator.environment, string(call.get(0)) or HOLE)
        if answer is None and len(call.arguments) > 1:
            return call.get(1)
        answer = if_missing if answer is None else answer
        if answer is None:
            return None
        return ABSENT if answer == HOLE else Text(answer, call.span)

    return handle


def testing_for(read: Reader) -> Handler[ExchangeOwner]:
    """Make a handler for a call that takes a name, and returns whether the request has it."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        answer = read(owner.exchange.evaluator.environment, string(call.get(0)) or HOLE)
        return ABSENT if answer == HOLE else answer is not None

    return handle


def as_table(entries: Mapping[str, str], span: Span) -> TableValue:
    """Return the whole query, or all the cookies."""
    known = {name: Text(value, span) for name, value in entries.items() if name != HOLE}
    return TableValue(span, known, complete=HOLE not in entries)
