"""Model Spring Security's `HeaderWriter` classes."""

from __future__ import annotations

import re
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.base.policies import CSP_HEADER
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.spring.paths import matches
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    TableValue,
    Value,
    items,
    map_options,
    name_of,
    stand_in,
    table_of,
)

FRAMES, REFERRER = "X-Frame-Options", "Referrer-Policy"
# A writer, or a configurer, sends these values unless it is given another.
DEFAULT_VALUES = {FRAMES: "DENY", REFERRER: "no-referrer", CSP_HEADER: "default-src 'self'"}
_WRITER = re.compile(r"(\w+?)(?:ServerHttp)?Headers?Writer")
_SETS_NO_POLICY = (
    "Hsts",
    "Hpkp",
    "CacheControl",
    "XContentTypeOptions",
    "XXssProtection",
    "ClearSiteData",
    "CrossOriginResourcePolicy",
    "StrictTransportSecurity",
    "ContentTypeOptions",
)


class HeaderWriters(FrameworkPart[JavaEvaluator]):
    """This part runs a header writer, which may be the project's own or one of the library's."""

    def write(self, header: str, value: Value, report_only: Value, span: Span, is_reactive: bool = False) -> None:
        """Only the servlet writer of X-Frame-Options replaces what the application has set."""
        operation = Operation.SET if header == FRAMES and not is_reactive else Operation.SET_IF_MISSING
        spelled = map_options(partial(_spelled, header), value)
        self.exchange.send(header, spelled, operation, span, header == CSP_HEADER and report_only)

    def run(self, writer: Value, span: Span) -> None:
        self.evaluator.for_each_option(writer, partial(self._run, span))

    def _run(self, span: Span, writer: Value) -> None:
        if isinstance(writer, FunctionValue | LibraryFunction | ObjectValue):
            given = (stand_in(name, span) for name in ("request", "response"))
            self.evaluator.invoke_method(writer, "writeHeaders", span, *given)
            return
        found = _WRITER.fullmatch(name_of(writer))
        kind, made = (found[1], writer.call) if found else ("", None)
        if made and (header := header_called(kind)):
            default = Text(DEFAULT_VALUES[header], made.span) if header in DEFAULT_VALUES else None
            value = writer.entries.get("value") or made.get(0) or default
            self.write(header, value, writer.entries.get("report only"), made.span)
        elif made and kind == "Static":
            self._write_static(made)
        elif made and kind == "Composite":
            for inner in items(*made.arguments):
                self.run(inner, made.span)
        elif made and kind == "DelegatingRequestMatcher":
            is_matched = matches([made.get(0)], self.exchange.path, made.span)
            self.evaluator.branch(is_matched, partial(self.run, made.get(1), made.span))
        elif kind not in _SETS_NO_POLICY:
            self.exchange.may_change(getattr(writer, "span", span), "this header writer cannot be followed")

    def _write_static(self, made: Invocation) -> None:
        """It takes a name with its values, or a list of `Header`s. Each value is a line, unless the header is set."""
        listed = [getattr(header, "call", None) for header in items(made.get(0))]
        for header in [made] if len(made.arguments) > 1 else listed:
            if header is None:
                self.exchange.may_change(made.span, "the headers of this writer cannot be followed")
                continue
            name, values = header.get(0), header.arguments[1:]
            lines = values[0] if len(values) == 1 else table_of(header.span, values)
            if isinstance(lines, TableValue):
                append = partial(self.exchange.write, Operation.APPEND, name, lines, header.span)
                self.evaluator.when(self.exchange.has_header(name), header.span, lambda: None, append)
            else:
                self.exchange.write(Operation.SET_IF_MISSING, name, lines, header.span)

    def _set_option(self, call: Invocation) -> Value:
        if not _WRITER.fullmatch(name_of(call.receiver)):
            return ABSENT
        option = "report only" if call.name == "setReportOnly" else "value"
        self.evaluator.store(call.receiver, option, call.get(0), None)
        return None

    CALLS = {"*.setPolicy *.setPolicyDirectives *.setMode *.setReportOnly": _set_option}


def _spelled(header: str, value: Value) -> Value:
    """Spell one of the library's constants as a header has it."""
    if not re.search(r"(?:Policy|Mode)\.[A-Z_]+$", name_of(value)):
        return value
    word = value.name.rpartition(".")[2]
    return Text(word if header == FRAMES else word.lower().replace("_", "-"), value.span)
