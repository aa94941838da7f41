"""Model the response objects of Django, Flask and Starlette, and the calls that make them."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Step
from embedlint.hosting.frameworks.base.coverage import is_inside
from embedlint.hosting.frameworks.base.exchange import FollowedExchange
from embedlint.hosting.frameworks.base.header_methods import call_header_method
from embedlint.hosting.frameworks.base.headers import ResponseHeaders
from embedlint.hosting.frameworks.base.response_calls import HTML_TYPE, ExchangeOwner
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation, unknown_writes
from embedlint.interp.generic.languages.python import FinalObject
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    items,
    map_options,
    options,
    pairs_of,
    string,
    table_of,
)

_OWN_ATTRIBUTES = re.compile(
    r"""(?x) (?:status|content|template|context)\w* | \w*type | streaming | body | data | cookies
    | charset | render | is_(?:rendered|json|streamed|async)"""
)
_OF_A_PAGE = {"status_code": 200, "streaming": False, "mimetype": "text/html", "content_type": HTML_TYPE}
_NOT_HTML = (".txt", ".xml", ".json", ".js", ".css", ".csv", ".svg")


class _PythonHeaders(ResponseHeaders):
    def write(self, operation: Operation, name: Value, value: Value, span: Span) -> None:
        """`None` is sent as text, and does not remove a header."""
        if isinstance(name, Text) and not is_inside(name.span, span):
            span = name.span  # an entry of a table that a loop sends
        super().write(operation, name, UnknownValue(span) if value is None else value, span)


class ResponseObject(FinalObject):
    """A response keeps its own writes until it is sent. It also stands for its `.headers`."""

    def __init__(self, exchange: FollowedExchange, span: Span, is_page: bool | None = None) -> None:
        self.evaluator, self.span, self.guards = exchange.evaluator, span, exchange.evaluator.guards
        self.headers = _PythonHeaders(self.evaluator, exchange.written, exchange.used_names, self.guards)
        self.is_page = is_page  # HTML, as against a redirect or data; `None` when that is not known
        self.templates: list[str] = []
        self.entries: dict[str, Value] = {}  # the attributes that the project's code has set
        self.decorators: list[UnknownValue] = []  # the libraries' that it was returned through, innermost first
        self.dropped: tuple[Step, ...] = ()  # as in `Ending`

    @property
    def writes(self) -> HeaderWrites:
        return tuple(write for write, _ in self.headers.writes)

    def signature(self) -> object:
        """Return a key that is equal for two responses which the layers further out will treat alike."""
        effects = [(write.operation, write.key, write.condition) for write in self.writes]
        values = [write.header and write.header.value.value for write in self.writes]
        return *effects, *values, *self.entries, *self.decorators, self.is_page

    def member(self, name: str) -> Value:
        """Any name but the library's own is a flag that a view could have set, and is `ABSENT` if it did not."""
        if name in ("headers", "raw_headers"):
            return self
        if name == "content_security_policy":
            self.headers.record(unknown_writes(self.span, f"the policy is changed through `{name}`", [CSP]))
        if self.is_page is not False and name in _OF_A_PAGE and name not in self.entries:
            value = _OF_A_PAGE[name]
            return Text(value, self.span) if isinstance(value, str) else value
        return self.entries.get(name, UnknownValue(self.span) if _OWN_ATTRIBUTES.fullmatch(name) else ABSENT)

    def receive(self, call: Invocation) -> Value:
        if call.name in ("get", "[]") and string(call.get(0)).lower() == "content-type":
            return self.member("content_type")
        if call.name.endswith("=") and call.name != "[]=":
            self.evaluator.store(self, call.name[:-1], call.get(0))
        result = self if call.name == "render" else call_header_method(self.headers, call)
        return UnknownValue(call.span) if result is ABSENT else result

    def raw_headers(self) -> TableValue:
        """Return the policy headers as the pairs of an ASGI message."""

        def pair(name: Text, value: Value) -> Value:
            return ABSENT if value is None else table_of(self.span, (name, value))

        names = [Text(key, self.span) for key in dict.fromkeys(write.key for write in self.writes)]
        pairs = table_of(self.span, (map_options(pair, name, self.headers.header(name)) for name in names))
        return replace(pairs, guards=self.evaluator.guards)

    def take_raw_headers(self, given: list[Value], pairs: Value) -> None:
        """Apply what a middleware did to the pairs that it was given: some are gone, and others are new."""
        old = set(map(_name_and_value, given))
        if isinstance(pairs, TableValue):
            for name, _ in old - set(map(_name_and_value, items(pairs))):
                self.headers.write(Operation.REMOVE, name, None, pairs.span)
            unless_old = partial(map_options, lambda pair: ABSENT if _name_and_value(pair) in old else pair)
            pairs = table_of(pairs.span, map(unless_old, pairs.entries.values()), pairs.complete)
        self.headers.write_each(pairs, Operation.APPEND, getattr(pairs, "span", self.span))

    def finish(self, status: Value, headers: Value, span: Span) -> ResponseObject:
        if isinstance(status, int) and status >= 300:
            self.is_page = False
        self.headers.write_each(headers, span=span)
        return self

    def with_options(self, call: Invocation) -> ResponseObject:
        kinds = [call.named.get(name) for name in ("content_type", "mimetype", "media_type")]
        if any(isinstance(kind, Text) and "html" not in kind.value for kind in kinds):
            self.is_page = False
        status = call.named.get("status", call.named.get("status_code"))
        return self.finish(status, call.named.get("headers"), call.span)


def _name_and_value(pair: Value) -> tuple[Value, ...]:
    return tuple(item for _, item in pairs_of(pair))


def responses_in(value: Value) -> list[ResponseObject]:
    return [option for option in options(value) if isinstance(option, ResponseObject)]


def template_names(value: Value) -> list[str]:
    return [item.value for item in items(value) if isinstance(item, Text) and item.known]


def rendering(*positions: int) -> Handler[ExchangeOwner]:
    """Make a handler for a call that takes a template's name, at one of these positions or by keyword."""

    def render(owner: ExchangeOwner, call: Invocation) -> ResponseObject:
        named = [call.named.get(name) for name in ("template_name", "template", "name", "template_name_or_list")]
        templates = next(filter(None, map(template_names, (*map(call.get, positions), *named))), [])
        response = ResponseObject(owner.exchange, call.span, not "".join(templates[:1]).endswith(_NOT_HTML))
        response.templates = templates
        return response.with_options(call)

    return render


def wrap_body(owner: ExchangeOwner, call: Invocation) -> Value:
    """Handle a response class whose first argument is the body, which shows whether it is a page."""

    def wrap(body: Value) -> ResponseObject:
        if isinstance(body, ResponseObject):
            return body.with_options(call)
        is_known = body is None or (isinstance(body, Text) and body.known)
        response = ResponseObject(owner.exchange, call.span, False if is_known else None)
        if "<" in string(body) or (call.name in ("HTMLResponse", "render_template_string") and string(body)):
            response.is_page = True
        return response.with_options(call)

    return owner.exchange.evaluator.for_each_option(call.get(0, "content"), wrap)


def send_file(owner: ExchangeOwner, call: Invocation) -> ResponseObject:
    name = "/".join(map(string, call.arguments or [call.named.get("path")])).rpartition(HOLE)[2]
    response = ResponseObject(owner.exchange, call.span, name.endswith((".html", ".htm")) if name else None)
    response.templates = [name.lstrip("/")] if response.is_page else []
    return response.with_options(call)


def send_no_page(owner: ExchangeOwner, call: Invocation) -> ResponseObject:
    return ResponseObject(owner.exchange, call.span, False).with_options(call)


def in_modules(modules: str, names: str) -> str:
    """Return the key of a call table that lists each of some names in each of some modules."""
    return " ".join(f"{module}.{name}" for module in modules.split() for name in names.split())
