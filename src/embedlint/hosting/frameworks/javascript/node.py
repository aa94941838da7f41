"""This module has stand-ins for the request and response of Node's `http`, and of the frameworks on it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Scalar, Text, Unknown, shown
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.hosting.frameworks.javascript.web import (
    FetchRequest,
    FetchResponse,
    HeaderList,
    StandIn,
    entries,
    request_value,
    status_of,
)
from embedlint.interp.environment import NAVIGATION_HEADERS
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import Lazy, Obj, Val


def target_of(url: Url) -> str:
    return url.path + (f"?{url.query}" if url.query and url.known else "")


def incoming(runtime: Runtime, url: Url, span: Span) -> FetchRequest:
    request = FetchRequest(runtime, url, span)
    headers = {name: request_value(value, span) for name, value in NAVIGATION_HEADERS.items()}
    headers["cookie"] = Lazy(span, lambda: request_value(runtime.environment.header("cookie"), span))
    request.define(url=Text(target_of(url), span), headers=StandIn(runtime, span, **headers))
    return request


def parsed_incoming(runtime: Runtime, url: Url, span: Span) -> FetchRequest:
    """Return a request with what Express and Fastify both add to it, such as the query and the cookies."""
    request, environment = incoming(runtime, url, span), runtime.environment
    request.define(
        originalUrl=Text(target_of(url), span),
        hostname=Text(HOLE if url.origin.is_placeholder else url.origin.host, span),
        query=entries(runtime, environment.query, span),
        cookies=entries(runtime, environment.cookies, span),
    )
    return request


def outgoing(runtime: Runtime, span: Span) -> FetchResponse:
    return add_node_methods(FetchResponse(runtime, span))


def add_node_methods(response: FetchResponse) -> FetchResponse:
    """Give a response the methods of Node's own."""
    runtime, span, headers = response.runtime, response.span, response.headers

    def write_head(call: Call) -> Val:
        runtime.write(response, "statusCode", Scalar(status_of(call.arg(0), 200), call.span))
        if call.args[1:] and not isinstance(call.args[-1], Text):
            headers.fill(call.args[-1], call.span)
        return response

    response.define(
        statusCode=Scalar(200, span),
        headersSent=Scalar(False, span),
        setHeader=partial(change, headers, Operation.SET),
        setHeaders=partial(change, headers, Operation.SET),
        appendHeader=partial(change, headers, Operation.APPEND),
        removeHeader=partial(headers.change, Operation.REMOVE),
        getHeader=partial(get_header, headers),
        hasHeader=headers.has,
        writeHead=write_head,
    )
    return response


def get_header(headers: HeaderList, call: Call) -> Val:
    """Read a header as Node does: `undefined` if it is missing, and an array if it has several lines."""
    if (lines := headers.lines(call)) is None:
        return Unknown(call.span)
    return call.machine.array(call.span, lines) if lines[1:] else next(iter(lines), Scalar(None, call.span))


def change(headers: HeaderList, operation: Operation, call: Call) -> Val:
    """Handle a chainable method that takes a name and a value, or an object of them."""
    if len(call.args) == 1 or isinstance(call.arg(0), Obj):
        headers.fill(call.arg(0), call.span, operation)
    else:
        headers.change(operation, call)
    return call.this


class ServerResponse(FetchResponse):
    """A framework on Node gives this to its handlers. It records each way in which it is sent."""

    runtime: Runtime

    def __init__(self, runtime: Runtime, span: Span) -> None:
        super().__init__(runtime, span)
        self.endings: list[RequestEnding] = []
        self.define(statusCode=Scalar(200, span), status=self._status, type=self._type, redirect=self._redirect)
        self.define(header=partial(change, self.headers, Operation.SET))

    def set_status(self, status: int, span: Span) -> Val:
        self.runtime.write(self, "statusCode", Scalar(status, span))
        return self

    def finish(self, ending: RequestEnding) -> Val:
        """Send the response. The result has its status, by which the evaluator leaves out a visitor turned away."""
        status = status_of(self.props["statusCode"], 200) if ending.location is None else ending.status
        self.record(replace(ending, status=status))
        return FetchResponse(self.runtime, ending.span, status, ending.is_html)

    def record(self, ending: RequestEnding) -> None:
        self.endings.append(replace(ending, writes=self.headers.writes))

    def _status(self, call: Call) -> Val:
        return self.set_status(status_of(call.arg(0), 500), call.span)

    def _type(self, call: Call) -> Val:
        self.headers.note_type("content-type", call.arg(0))
        return self

    def _redirect(self, call: Call) -> Val:
        """Redirect. The status comes before the address or after it, depending on the framework and its version."""
        status, target = call.arg(0), call.arg(1)
        if not isinstance(status, Scalar) and (isinstance(status, Text) or not isinstance(target, Text)):
            status, target = target, status
        return self.finish(RequestEnding(call.span, (), status_of(status, 302), shown(string_of(target)), False))
