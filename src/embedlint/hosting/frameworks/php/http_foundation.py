"""The request and the response of Symfony, which Laravel's extend."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import place
from embedlint.hosting.common.interface import Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import FollowedExchange, Kind
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import ExchangeOwner, writing
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.runtime import path_test, quoted
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import CallTable, Handler, expand_names, returning
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import ABSENT, Invocation, ObjectValue, TableValue, UnknownValue, Value, string

_SENDS = "<sends>"  # the entry of a response that holds its kind and its template
_OTHER_RESPONSES = re.compile(r"(?:Json|Redirect|BinaryFile|Streamed)Response")


def responding(kind: Kind, template: int | None = None, headers: int | None = None) -> Handler[ExchangeOwner]:
    """Make a handler for a call that makes a response, given the positions of its arguments."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        body = None if template is None else call.get(template)
        if headers is not None:
            _write_all(owner.exchange, call.get(headers, "$headers"), call)
        if isinstance(body, UnknownValue) and _SENDS in body.entries:
            return body
        is_named = kind == "page" and template is not None
        return UnknownValue(call.span, "response", exists=True, entries={_SENDS: (kind, body if is_named else None)})

    return handle


_ALIASES = {
    **dict.fromkeys(("Request", "request()"), "request"),
    **dict.fromkeys(("Response", "ResponseFactory"), "response"),
    "response.$headers": "headers",
}


def _write_all(exchange: FollowedExchange, headers: Value, call: Invocation) -> Value:
    exchange.evaluator.each(headers, partial(exchange.write, Operation.SET, span=call.span), call.span)
    return call.receiver


class HttpFoundation(FrameworkPart[PhpEvaluator]):
    """The part that models the `Request` and `Response` objects. `render` ends a request with a template."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator], render: Callable[[str, UnknownValue], None]) -> None:
        super().__init__(app)
        self.render = render
        self.library.aliases.update(_ALIASES)
        self.library.interceptors.append(self._chain)

    def sends_public_file(self) -> bool:
        may_be_file = (
            HOLE not in self.exchange.path and self.exchange.path != "/" and not self.exchange.path.endswith(".php")
        )
        return may_be_file and self.app.send_file(self.app.mounts, self.app.span)

    def run_action(self, controller: Value, method: str, span: Span) -> Value:
        """Call a controller's method. Its return type may show a redirect or data where its code does not."""
        declared = controller.type.find(method)[:1] if isinstance(controller, ObjectValue) else []
        if found := _OTHER_RESPONSES.fullmatch(
            "".join(getattr(action.shape, "returns", "") for action in declared).rpartition(".")[2]
        ):
            self.exchange.end("redirect" if "Redirect" in found[0] else "data", span)
        return self.evaluator.invoke_method(controller, method, span)

    def answer(self, result: Value) -> Value:
        """End the request with what its controller returned."""

        def one(option: Value) -> None:
            if isinstance(option, TableValue):
                self.exchange.end("data", option.span)
            elif isinstance(option, UnknownValue) and _SENDS in option.entries:
                kind, template = option.entries[_SENDS]
                if kind == "page":
                    self.evaluator.for_each_option(template, lambda name: self.render(string(name), option))
                else:
                    self.exchange.end(kind, option.span)

        self.evaluator.for_each_option(result, one)
        return UnknownValue(self.app.span, "response", exists=True)

    def _chain(self, name: str, call: Invocation) -> Value:
        """The other methods of a response give that response."""
        is_chained = (
            name.startswith("response.") and name not in self.library.calls and not re.match(r"get|is|has", call.name)
        )
        return call.receiver if is_chained else ABSENT

    def _set(self, call: Invocation) -> Value:
        return writing(Operation.APPEND if call.get(2, "$replace") is False else Operation.SET)(self, call)

    def _get(self, call: Invocation) -> Value:
        if string(call.get(0)).lower() == "content-type":
            return Text("text/html; charset=UTF-8", call.span)
        value = self.exchange.header(call.get(0))
        return call.get(1) if value is None else value

    def _is_a(self, call: Invocation) -> Value:
        """A page is a plain response."""
        subject, kind = call.get(0), call.get(1)
        if not (isinstance(subject, UnknownValue) and subject.name == "response"):
            return ABSENT
        return not isinstance(kind, Type) and not _OTHER_RESPONSES.match(getattr(kind, "name", ""))

    def setter(self, route: str, response: Response, policy: str, request: str, where: str) -> str:
        """Return the code that sets a policy on one route, as advice."""
        if response.file:
            return f"# PHP does not run for this file, so the server must send:\nPermissions-Policy: {policy}"
        earlier = (response.headers.get(PERMISSIONS_POLICY) or ())[-1:]
        if earlier and earlier[0].span.path.endswith(".php"):
            where = f"After {place(earlier[0].span)}"
        line = f"$response->headers->set('Permissions-Policy', {quoted(policy)});"
        return f"// {where}:\nif ({path_test(route, f'{request}->getPathInfo()')}) {{\n    {line}\n}}"

    CALLS: ClassVar[CallTable[HttpFoundation]] = {
        **expand_names(
            {
                "headers.set response.header": _set,
                "headers.add headers.replace response.withHeaders": lambda http, call: _write_all(
                    http.exchange, call.get(0), call
                ),
                "headers.remove response.withoutHeader": writing(Operation.REMOVE),
                "headers.has": lambda http, call: http.exchange.has_header(call.get(0)),
                "headers.get": _get,
                "request.query request.input request.$query.get": reading(QUERY),
                "request.has request.filled request.boolean request.$query.has": testing_for(QUERY),
                "request.cookie request.$cookies.get": reading(COOKIE),
                "request.hasCookie request.$cookies.has": testing_for(COOKIE),
                "request.header request.$headers.get": reading(HEADER),
                "request.hasHeader request.$headers.has": testing_for(HEADER),
                "is_a": _is_a,
                "request.getPathInfo": lambda http, call: Text(http.exchange.path or HOLE, call.span),
                "request.getRequestUri": lambda http, call: Text(
                    http.evaluator.environment.with_query(http.exchange.path or HOLE), call.span
                ),
                "request.isSecure request.secure response.isSuccessful response.isOk": returning(True),
                "response.isRedirection response.isRedirect request.isXmlHttpRequest request.ajax": returning(False),
                "request.expectsJson request.wantsJson response.isServerError": returning(False),
                "request.getMethod request.method": returning("GET"),
                "request.isMethod": lambda http, call: string(call.get(0)).upper() == "GET",
                "response.getStatusCode response.status": returning(200),
            }
        ),
        "new Response": responding("endpoint", 0, 2),
        "new RedirectResponse": responding("redirect"),
        **{f"new {name}Response": responding("data") for name in ("Json", "BinaryFile", "Streamed")},
    }
