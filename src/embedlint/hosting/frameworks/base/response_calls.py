"""Handle the library calls that write a header or send the response."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Protocol

from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.exchange import FollowedExchange, Kind
from embedlint.hosting.frameworks.base.header_methods import call_header_method
from embedlint.hosting.frameworks.base.headers import is_computed_name
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.values import ABSENT, Invocation, Value, options, string

HTML_TYPE = "text/html; charset=utf-8"
_NO_RESPONSE = re.compile(r"^request|NewRequest|RequestHeaders$|\bItems$|ViewData$")


class ExchangeOwner(Protocol):
    """An application has the exchange, and so has each of its parts."""

    exchange: FollowedExchange


def header_method(owner: ExchangeOwner, call: Invocation) -> Value:
    """Handle a call on the response's headers by its name."""
    return call_header_method(owner.exchange, call)


def as_header_method(name: str) -> Handler[ExchangeOwner]:
    """Make a handler for a call that does what another method of the response's headers does."""
    return lambda owner, call: header_method(owner, replace(call, name=name))


def read_page_header(owner: ExchangeOwner, call: Invocation) -> Value:
    """Read a header of a response that is known to be a page."""
    is_type = string(call.get(0)).lower() == "content-type"
    return Text(HTML_TYPE, call.span) if is_type else header_method(owner, call)


def call_before_sending(owner: ExchangeOwner, call: Invocation) -> None:
    """Handle a call that registers a function, with its arguments, to run as the response starts."""
    exchange = owner.exchange
    exchange.before_sending(lambda: exchange.evaluator.apply(call.get(0), call.without_first()))


def on_response(handler: Handler[ExchangeOwner]) -> Handler[ExchangeOwner]:
    """Adapt a handler to a common name such as `Set`, whose receiver is a response unless its name says not."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        receiver = getattr(call.receiver, "name", "")
        # Only a policy header's name shows that a call on anything else has to do with headers.
        is_surely_response = receiver.startswith("response") and "header" in f"{receiver}.{call.name}".lower()
        is_named = not any(map(is_computed_name, options(call.get(0))))
        if is_surely_response or (is_named and not _NO_RESPONSE.search(receiver)):
            handler(owner, call)
        return ABSENT

    return handle


def ending(kind: Kind) -> Handler[ExchangeOwner]:
    """Make a handler for a call that sends the response."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        owner.exchange.end(kind, call.span)
        return ABSENT

    return handle
