"""Spring Security's `HeaderWriter` classes."""

from __future__ import annotations

import re
from functools import partial
from typing import ClassVar

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.base.header_libraries import write_csp
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.spring.paths import matches
from embedlint.interp.conditions import negated
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    items,
    table_of,
)

FRAMES, REFERRER, CSP = "X-Frame-Options", "Referrer-Policy", "Content-Security-Policy"
# A writer, or a configurer, sends these values unless it is given another.
DEFAULT_VALUES = {FRAMES: "DENY", REFERRER: "no-referrer", CSP: "default-src 'self'"}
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
    """The part that runs a header writer, which may be the project's own or one of the library's."""

    def write(self, header: str, value: Value, report_only: Value, span: Span) -> None:
        """Only the writer of X-Frame-Options replaces what the application has set."""

        def write_one(option: Value) -> None:
            if option is not None and header == CSP:
                write_csp(self.app, Operation.SET_IF_MISSING, option, report_only, span)
            elif option is not None:
                self.exchange.write(
                    Operation.SET if header == FRAMES else Operation.SET_IF_MISSING,
                    Text(header, span),
                    _spelled(header, option),
                    span,
                )

        self.evaluator.for_each_option(value, write_one)

    def run(self, writer: Value, span: Span) -> None:
        self.evaluator.for_each_option(writer, partial(self._run, span))

    def _run(self, span: Span, writer: Value) -> None:
        if isinstance(writer, FunctionValue | LibraryFunction | ObjectValue):
            given = (UnknownValue(span, name, exists=True) for name in ("request", "response"))
            self.evaluator.invoke_method(writer, "writeHeaders", span, *given)
            return
        found = _WRITER.fullmatch(writer.name) if isinstance(writer, UnknownValue) else None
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
        headers = (
            [made] if len(made.arguments) > 1 else [getattr(header, "call", None) for header in items(made.get(0))]
        )
        for header in headers:
            if header is None:
                self.exchange.may_change(made.span, "the headers of this writer cannot be followed")
                continue
            name, values = header.get(0), header.arguments[1:]
            lines = values[0] if len(values) == 1 else table_of(header.span, values)
            if isinstance(lines, TableValue):
                is_missing = negated(self.evaluator.truth(self.exchange.has_header(name), header.span))
                self.evaluator.branch(
                    is_missing, partial(self.exchange.write, Operation.APPEND, name, lines, header.span)
                )
            else:
                self.exchange.write(Operation.SET_IF_MISSING, name, lines, header.span)

    def _set_option(self, call: Invocation) -> Value:
        if not (isinstance(call.receiver, UnknownValue) and _WRITER.fullmatch(call.receiver.name)):
            return ABSENT
        self.evaluator.store(
            call.receiver, "report only" if call.name == "setReportOnly" else "value", call.get(0), None
        )
        return None

    CALLS: ClassVar[CallTable[HeaderWriters]] = expand_names(
        {"*.setPolicy *.setPolicyDirectives *.setMode *.setReportOnly": _set_option}
    )


def _spelled(header: str, value: Value) -> Value:
    """Spell one of the library's constants as a header has it."""
    if not (isinstance(value, UnknownValue) and re.search(r"(?:Policy|Mode)\.[A-Z_]+$", value.name)):
        return value
    word = value.name.rpartition(".")[2]
    return Text(word if header == FRAMES else word.lower().replace("_", "-"), value.span)
