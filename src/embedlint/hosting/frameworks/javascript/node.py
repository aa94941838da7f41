"""Stand-ins for the request and response of Node's `http`."""

from __future__ import annotations

from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Scalar, Text
from embedlint.hosting.frameworks.header_writes import (
    Operation,
)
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
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import Lazy, Obj, Val


def target_of(url: Url) -> str:
    return url.path + (f"?{url.query}" if url.query and url.known else "")


def incoming(runtime: Runtime, url: Url, span: Span) -> FetchRequest:
    request = FetchRequest(runtime, url, span)
    headers: dict[str, Val] = {
        name: Scalar(None, span) if value is None else Text(value, span) for name, value in NAVIGATION_HEADERS.items()
    }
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
        getHeader=headers.get,
        hasHeader=headers.has,
        writeHead=write_head,
    )
    return response


def change(headers: HeaderList, operation: Operation, call: Call) -> Val:
    """Handle a chainable method that takes a name and a value, or an object of them."""
    if len(call.args) == 1 or isinstance(call.arg(0), Obj):
        headers.fill(call.arg(0), call.span, operation)
    else:
        headers.change(operation, call)
    return call.this
