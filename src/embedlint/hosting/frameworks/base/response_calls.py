"""Handle the library calls that write a header or send the response."""

from __future__ import annotations

from typing import Protocol

from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.exchange import FollowedExchange, Kind
from embedlint.hosting.frameworks.base.headers import is_computed_name
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.values import ABSENT, Invocation, Value, options, string

HTML_TYPE = "text/html; charset=utf-8"


class ExchangeOwner(Protocol):
    """An application has the exchange, and so has each of its parts."""

    exchange: FollowedExchange


def writing(operation: Operation) -> Handler[ExchangeOwner]:
    """Make a handler for a call that takes a header's name and its value."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        needed = 1 if operation is Operation.REMOVE else 2
        if len(call.arguments) >= needed:
            owner.exchange.write(operation, call.get(0), call.get(1), call.span)
        return ABSENT if operation is Operation.REMOVE else call.receiver

    return handle


def read_header(owner: ExchangeOwner, call: Invocation) -> Value:
    return owner.exchange.header(call.get(0))


def read_page_header(owner: ExchangeOwner, call: Invocation) -> Value:
    """Read a header of a response that is known to be a page. The second argument is the default."""
    if string(call.get(0)).lower() == "content-type":
        return Text(HTML_TYPE, call.span)
    value = read_header(owner, call)
    return call.get(1) if value is None else value


def has_header(owner: ExchangeOwner, call: Invocation) -> Value:
    return owner.exchange.has_header(call.get(0))


def call_before_sending(owner: ExchangeOwner, call: Invocation) -> None:
    """Handle a call that registers a function, with its arguments, to run as the response starts."""
    exchange = owner.exchange
    exchange.before_sending(lambda: exchange.evaluator.apply(call.get(0), call.without_first()))


def on_response(handler: Handler[ExchangeOwner]) -> Handler[ExchangeOwner]:
    """Adapt a handler to a common name such as `Set`, whose receiver is a response unless it is plainly a request."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        receiver = getattr(call.receiver, "name", "")
        # Only a policy header's name shows that a call on anything else has to do with headers.
        is_surely_response = receiver.startswith("response") and "header" in f"{receiver}.{call.name}".lower()
        is_named = not any(map(is_computed_name, options(call.get(0))))
        if is_surely_response or (is_named and not receiver.startswith("request")):
            handler(owner, call)
        return ABSENT

    return handle


def ending(kind: Kind) -> Handler[ExchangeOwner]:
    """Make a handler for a call that sends the response."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        owner.exchange.end(kind, call.span)
        return ABSENT

    return handle
