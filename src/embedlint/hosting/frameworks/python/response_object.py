"""A response object, and the ways in which Django, Flask and Starlette let code change its headers."""

from __future__ import annotations

import re
from copy import copy

from embedlint.core.headers import CSP, Header
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Step
from embedlint.hosting.frameworks.header_writes import (
    UNKNOWN_VALUE,
    HeaderWrites,
    Operation,
    is_followed,
    one_of,
    under,
    unknown_writes,
    writes_for,
)
from embedlint.hosting.frameworks.resolver import current_lines
from embedlint.interp.conditions import Facts, Question, Test, all_of, assume, holds
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    Guards,
    ListValue,
    ModelledObject,
    Value,
    as_value,
    entries_in,
    key_of,
    options_of,
    string_of,
)

_OPERATIONS = {
    **dict.fromkeys(("set", "__setitem__"), Operation.SET),
    **dict.fromkeys(("add", "add_header", "append"), Operation.APPEND),
    "setdefault": Operation.SET_IF_MISSING,
    **dict.fromkeys(("pop", "remove"), Operation.REMOVE),
}
_OWN_ATTRIBUTES = re.compile(
    r"""(?x) (?:raw_)?headers | (?:status|content|template|context)\w* | \w*type | streaming | body | data | cookies
    | charset | render | is_(?:rendered|json|streamed|async)"""
)


class ResponseObject(ModelledObject):
    """It also stands for its own `.headers`, and for the ASGI message that carries them."""

    def __init__(self, span: Span, guards: Guards, written: dict[Header, None], is_page: bool | None) -> None:
        super().__init__(guards)
        self.span, self.written = span, written
        self.is_page = is_page  # HTML, as against a redirect or data; `None` when that is not known
        self.templates: list[str] = []
        self.writes: HeaderWrites = ()
        self.dropped: tuple[Step, ...] = ()  # lines that were written for this request, but not to this response
        self.condition: Test = True  # holds when this is the response that is sent

    @property
    def signature(self) -> object:
        """This is equal for two responses that the layers further out will treat alike."""
        writes = tuple(
            (write.operation, write.key, write.header and write.header.value.value, write.condition)
            for write in self.writes
        )
        return writes, tuple(self.attributes), tuple(self.decorators), self.is_page

    def duplicate(self) -> ResponseObject:
        """Return a copy that can be changed by itself."""
        duplicate = copy(self)
        duplicate.templates, duplicate.decorators, duplicate.attributes = (
            [*self.templates],
            [*self.decorators],
            {**self.attributes},
        )
        duplicate.returned_under = [*self.returned_under]
        return duplicate

    def lacks(self, name: str) -> bool:
        """Return whether this is a flag that a view could have set on the response, and did not."""
        return name not in self.attributes and not _OWN_ATTRIBUTES.fullmatch(name)

    def attribute(self, name: str) -> Value:
        if name in ("headers", "raw_headers"):
            return self
        if name == "content_security_policy":
            self.writes += unknown_writes(self.span, "the policy is changed through `content_security_policy`", [CSP])
        if self.is_page is not False and name in ("status_code", "mimetype", "content_type", "streaming"):
            html = Text("text/html" if name == "mimetype" else "text/html; charset=utf-8", self.span)
            return self.attributes.get(name, {"status_code": 200, "streaming": False}.get(name, html))
        return self.attributes.get(name, UNKNOWN)

    def has(self, name: Value) -> bool | None:
        key = string_of(name).lower()
        lines = current_lines(self.writes, key) if is_followed(key) else None
        if lines is None:
            return True if key == "content-type" else None
        return bool(lines)

    def read(self, name: Value, default: Value = UNKNOWN) -> Value:
        key = string_of(name).lower()
        if key in ("headers", "content-type"):
            return self.attribute(key.replace("-", "_"))
        if key == "type":
            return Text("http.response.start", self.span)
        lines = current_lines(self.writes, key) if is_followed(key) else None
        if lines is None:
            return UNKNOWN
        return lines[0].value if lines else default

    def write(
        self, name: Value, value: Value, span: Span, guards: Guards, operation: Operation = Operation.SET
    ) -> None:
        if value is self:
            return
        if key_of(name) == "headers":
            self.write_all(value, span, guards, Operation.APPEND)
            return
        if isinstance(name, Text) and (
            name.span.source is not span.source or not span.start <= name.span.start < span.end
        ):
            span = name.span  # an entry of a table that a loop sends
        writes = one_of(
            writes_for(operation, string_of(each_name), each_value if isinstance(each_value, Text) else None, span)
            for each_name in options_of(name) or [UNKNOWN]
            for each_value in options_of(value) or [UNKNOWN]
        )
        for write in writes:
            if write.header or write.reason == UNKNOWN_VALUE:
                self.written[write.header or Header(string_of(name), Text(HOLE, span), span)] = None
        self.writes += under(self._relative(guards), writes)

    def write_all(self, pairs: Value, span: Span, guards: Guards, operation: Operation = Operation.SET) -> None:
        for name, value, is_sure in entries_in(pairs):
            self.write(name, value, span, guards if is_sure else (*guards, Question(span)), operation)

    def _relative(self, guards: Guards) -> Test:
        """Return what must hold for a write to happen, given that this response exists."""
        facts: Facts = {}
        assume(all_of(self.guards), facts)
        return all_of(guard for guard in guards if holds(guard, facts) is not True)

    def call(self, method: str, call: Arguments, guards: Guards) -> Value:
        first = call.get(0)
        if method in ("update", "extend", "__add__") or (method == "append" and len(call.positional) == 1):
            pairs = ListValue([first]) if method == "append" else first
            if call.positional:
                self.write_all(pairs, call.span, guards, Operation.SET if method == "update" else Operation.APPEND)
        elif method == "setdefault" and key_of(first) == "headers":
            return self
        elif method in _OPERATIONS:
            self.write(first, call.get(1), call.span, guards, _OPERATIONS[method])
        elif method in ("get", "__getitem__"):
            return self.read(first, call.get(1) if method == "get" else UNKNOWN)
        elif method in ("has_header", "has_key"):
            return as_value(self.has(first))
        return self if method in ("render", "__add__") else UNKNOWN


def responses_in(value: Value) -> list[ResponseObject]:
    return [option for option in options_of(value) if isinstance(option, ResponseObject)]
