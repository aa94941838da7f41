"""Handlers that the frameworks' tables share, for calls that write a header or send the response."""

from __future__ import annotations

from typing import Protocol

from embedlint.hosting.frameworks.base.exchange import FollowedExchange, Kind, is_computed_name
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.values import ABSENT, Invocation, Value, options


class ExchangeOwner(Protocol):
    """An application or one of its parts."""

    exchange: FollowedExchange


def writing(operation: Operation) -> Handler[ExchangeOwner]:
    """Make a handler for a call that takes a header's name and its value."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        needed = 1 if operation is Operation.REMOVE else 2
        if len(call.arguments) >= needed:
            owner.exchange.write(operation, call.get(0), call.get(1), call.span)
        return ABSENT if operation is Operation.REMOVE else call.receiver

    return handle


def on_response(handler: Handler[ExchangeOwner]) -> Handler[ExchangeOwner]:
    """Adapt a handler to a common name such as `Set`, whose receiver is a response unless it is plainly a request."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        receiver = getattr(call.receiver, "name", "")
        # Only a policy header's name shows that a call on anything else has to do with headers.
        is_surely_response = receiver.startswith("response") and "header" in f"{receiver}.{call.name}".lower()
        if is_surely_response or not (
            receiver.startswith("request") or any(map(is_computed_name, options(call.get(0))))
        ):
            handler(owner, call)
        return ABSENT

    return handle


def ending(kind: Kind) -> Handler[ExchangeOwner]:
    """Make a handler for a call that sends the response."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        owner.exchange.end(kind, call.span)
        return ABSENT

    return handle
