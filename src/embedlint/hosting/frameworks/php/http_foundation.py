"""Model the request and the response of Symfony, which Laravel's extend."""

from __future__ import annotations

import re
from collections.abc import Callable

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import Kind
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import (
    ExchangeOwner,
    as_header_method,
    header_method,
    read_page_header,
)
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.runtime import STATIC_FILE_ADVICE, path_test, quoted
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import Handler, expand_names, returning
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    name_of,
    stand_in,
    string,
)

_SENDS = "<sends>"  # the entry of a response that holds its kind and its template
_OTHER_RESPONSES = re.compile(r"(?:Json|Redirect|BinaryFile|Streamed)Response")


def made_response(span: Span, kind: Kind, template: Value = None) -> Value:
    return UnknownValue(span, "response", exists=True, entries={_SENDS: (kind, template)})


def responding(kind: Kind, template: int | None = None, headers: int | None = None) -> Handler[ExchangeOwner]:
    """Make a handler for a call that makes a response, given the positions of its arguments."""

    def handle(owner: ExchangeOwner, call: Invocation) -> Value:
        body = None if template is None else call.get(template)
        if headers is not None:
            owner.exchange.write_each(call.get(headers, "$headers"), span=call.span)
        if isinstance(body, UnknownValue) and _SENDS in body.entries:
            return body
        return made_response(call.span, kind, body)

    return handle


_ALIASES = {"Request request()": "request", "Response ResponseFactory": "response", "response.$headers": "headers"}


class HttpFoundation(FrameworkPart[PhpEvaluator]):
    """This part models the `Request` and `Response` objects. `render` ends a request with a template."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator], render: Callable[[str, UnknownValue], None]) -> None:
        super().__init__(app)
        self.render = render
        self.library.aliases |= expand_names(_ALIASES)

    def sends_public_file(self) -> bool:
        path = self.exchange.path
        may_be_file = HOLE not in path and path != "/" and not path.endswith(".php")
        return may_be_file and self.app.send_file(self.app.mounts, self.app.span)

    def run_action(self, controller: Value, method: str, span: Span) -> Value:
        """Call a controller's method. Its return type may show a redirect or data where its code does not."""
        declared = controller.type.find(method)[:1] if isinstance(controller, ObjectValue) else []
        returns = getattr(declared[0].shape, "returns", "") if declared else ""
        if found := _OTHER_RESPONSES.fullmatch(returns.rpartition(".")[2]):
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
        return stand_in("response", self.app.span)

    def _other_method(self, call: Invocation) -> Value:
        """A method of a response that reads nothing gives that response."""
        return ABSENT if call.name.startswith(("get", "is", "has")) else call.receiver

    def _set(self, call: Invocation) -> Value:
        return as_header_method("add" if call.get(2, "$replace") is False else "set")(self, call)

    def _without_header(self, call: Invocation) -> Value:
        self.exchange.write(Operation.REMOVE, call.get(0), None, call.span)
        return call.receiver

    def _is_a(self, call: Invocation) -> Value:
        """A page is a plain response."""
        subject, kind = call.get(0), call.get(1)
        if name_of(subject) != "response":
            return ABSENT
        return not isinstance(kind, Type) and not _OTHER_RESPONSES.match(name_of(kind))

    def setter(self, route: str, response: Response, policy: str, request: str, where: str) -> str:
        """Return the code that sets a policy on one route, as advice."""
        if response.file:
            return STATIC_FILE_ADVICE + policy
        earlier = (response.headers.get(PERMISSIONS_POLICY) or ())[-1:]
        if earlier and earlier[0].span.path.endswith(".php"):
            where = f"After {earlier[0].span.place}"
        line = f"$response->headers->set('Permissions-Policy', {quoted(policy)});"
        return f"// {where}:\nif ({path_test(route, f'{request}->getPathInfo()')}) {{\n    {line}\n}}"

    CALLS = {
        "headers.set response.header": _set,
        "headers.add response.withHeaders": as_header_method("update"),
        "headers.replace": as_header_method("headers="),
        "headers.remove headers.has": header_method,
        "response.withoutHeader": _without_header,
        "headers.get": read_page_header,
        "request.query request.input request.$query.get": reading(QUERY),
        "request.has request.filled request.boolean request.$query.has": testing_for(QUERY),
        "request.cookie request.$cookies.get": reading(COOKIE),
        "request.hasCookie request.$cookies.has": testing_for(COOKIE),
        "request.header request.$headers.get": reading(HEADER),
        "request.hasHeader request.$headers.has": testing_for(HEADER),
        "is_a": _is_a,
        "request.getPathInfo": lambda self, call: Text(self.exchange.path or HOLE, call.span),
        "request.getRequestUri": lambda self, call: Text(self.exchange.target, call.span),
        "request.isSecure request.secure response.isSuccessful response.isOk": returning(True),
        "response.isRedirection response.isRedirect request.isXmlHttpRequest request.ajax": returning(False),
        "request.expectsJson request.wantsJson response.isServerError": returning(False),
        "request.getMethod request.method": returning("GET"),
        "request.isMethod": lambda _, call: string(call.get(0)).upper() == "GET",
        "response.getStatusCode response.status": returning(200),
        "response.*": _other_method,
        "new:Response": responding("endpoint", 0, 2),
        "new:RedirectResponse": responding("redirect"),
        "new:JsonResponse new:BinaryFileResponse new:StreamedResponse": responding("data"),
    }
