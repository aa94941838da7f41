"""Spring Security's `HttpSecurity`: which requests a chain takes, its header writers and its sign-in page."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.spring.paths import for_pages, matches
from embedlint.interp.conditions import Guards, Test
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    items,
    map_options,
)

_FRAMES, _REFERRER = "X-Frame-Options", "Referrer-Policy"
_MATCHERS = ("securityMatcher", "antMatcher", "mvcMatcher", "requestMatcher", "regexMatcher")
_SECTIONS = ("headers", "formLogin", "oauth2Login", "securityMatchers", "requestMatchers")
_WRITER = re.compile(r"(\w+?)(?:ServerHttp)?Headers?Writer")


@dataclass(eq=False)
class SecurityChain:
    app: FrameworkApplication[JavaEvaluator]
    span: Span
    state: TableValue  # the value of each header, and whether headers are `disabled`
    order: int = 0
    guards: Guards = ()
    patterns: list[Value] = field(default_factory=list)
    writers: list[tuple[Guards, Value]] = field(default_factory=list)
    filters: list[tuple[Guards, Value]] = field(default_factory=list)
    places: dict[str, Span] = field(default_factory=dict)  # where each header is configured
    login: Text | None = None

    def __post_init__(self) -> None:
        self.state.entries[_FRAMES] = Text("DENY", self.span)

    def takes(self, path: str) -> Test:
        return matches(self.patterns, path, self.span) if self.patterns else True

    def configure(self, header: str, value: Value, span: Span) -> None:
        self.app.evaluator.store(self.state, header, map_options(partial(_spelled, header), value), None)
        self.places[header] = span
        if self.app.evaluator.created_closures is not None:
            self._write_own(header)

    def write(self) -> None:
        """Write the headers as the response starts. Only X-Frame-Options replaces what the application has set."""

        def write_all() -> None:
            for header in [key for key in self.state.entries if key != "disabled"]:
                self._write_own(header)
            for guards, writer in self.writers:
                self.app.evaluator.run_guarded(
                    guards, partial(self.app.evaluator.for_each_option, writer, self.run_writer), lambda: None
                )

        self.app.evaluator.branch(
            self.app.evaluator.truth(self.state.entries.get("disabled"), self.span), lambda: None, write_all
        )

    def _write_own(self, header: str) -> None:
        span = self.places.get(header, self.span)
        self.app.evaluator.for_each_option(self.state.entries[header], partial(self._write, header, span))

    def _write(self, header: str, span: Span, value: Value) -> None:
        if value is not None:
            self.app.exchange.write("set" if header == _FRAMES else "default", Text(header, span), value, span)

    def run_writer(self, writer: Value) -> None:
        app = self.app
        exchange = UnknownValue(self.span, "request", exists=True), UnknownValue(self.span, "response", exists=True)
        found = _WRITER.fullmatch(writer.name) if isinstance(writer, UnknownValue) else None
        call = writer.call if found else None
        if isinstance(writer, FunctionValue | LibraryFunction | ObjectValue):
            app.evaluator.invoke_method(writer, "writeHeaders", self.span, *exchange)
        elif found and call and (header := header_called(found[1])):
            self._write(
                header,
                call.span,
                _spelled(header, call.get(0) or Text("DENY" if header == _FRAMES else HOLE, call.span)),
            )
        elif found and call and found[1] == "Static":
            for construction in (
                [call] if len(call.arguments) > 1 else [getattr(header, "call", None) for header in items(call.get(0))]
            ):
                if construction:
                    app.exchange.write("default", construction.get(0), construction.get(1), construction.span)
        elif found and call and found[1] == "DelegatingRequestMatcher":
            app.evaluator.branch(
                matches([call.get(0)], app.exchange.path, call.span), partial(self.run_writer, call.get(1))
            )
        elif not found:
            app.doubt(getattr(writer, "span", self.span), "this header writer cannot be followed")


@dataclass(eq=False)
class SecurityConfigurer(LibraryObject):
    """`HttpSecurity`, or one of its configurers. Each is given to a function, or else returned until `and()`."""

    chain: SecurityChain
    name: str = ""
    parent: SecurityConfigurer | None = None

    def receive(self, call: Invocation) -> Value:
        chain, name, first = self.chain, call.name, call.get(0)
        if name in ("and", "disable") and self.parent:
            if name == "disable":
                self._disable(call.span)
            return self.parent
        if self.name in ("securityMatchers", "requestMatchers") or (not self.name and name in _MATCHERS):
            chain.patterns += for_pages(call.arguments) if name != "regexMatcher" else [UnknownValue(call.span)]
        elif self.name in ("formLogin", "oauth2Login") and name == "loginPage" and isinstance(first, Text):
            chain.login = first
        elif self.name == "headers" and name in ("addHeaderWriter", "writer"):
            chain.writers.append((chain.app.evaluator.guards, first))
            if chain.app.evaluator.created_closures is not None:
                chain.run_writer(first)
        elif self.name == "headers" and name == "defaultsDisabled":
            chain.configure(_FRAMES, None, call.span)
        elif self.name == "headers" or (not self.name and name in _SECTIONS):
            return self._open(call)
        elif not self.name and name.startswith("addFilter"):
            chain.filters.append((chain.app.evaluator.guards, first))
        elif not self.name and not call.arguments and name != "build":
            return SecurityConfigurer(chain, name, self)
        elif header := _header_of(self.name):
            return self._describe(header, call)
        return self

    def _open(self, call: Invocation) -> Value:
        chain, first, inner = self.chain, call.get(0), SecurityConfigurer(self.chain, call.name, self)
        header = _header_of(call.name)
        is_function = isinstance(first, FunctionValue | LibraryFunction) or "withDefaults" in getattr(first, "name", "")
        if call.name in ("formLogin", "oauth2Login") and not chain.login:
            chain.login = Text("/login", call.span)
        if header and call.arguments and not is_function:
            chain.configure(header, first, call.span)
            return inner
        if header in (_FRAMES, _REFERRER):
            chain.configure(header, Text("DENY" if header == _FRAMES else "no-referrer", call.span), call.span)
        if not call.arguments:
            return inner
        chain.app.evaluator.invoke(first, call.span, inner)
        is_reactive = "Server" in chain.span.text
        return inner if call.name == "permissionsPolicy" and not is_reactive else self

    def _describe(self, header: str, call: Invocation) -> Value:
        if call.name in ("deny", "sameOrigin"):
            self.chain.configure(header, Text(call.name.upper(), call.span), call.span)
            return self.parent
        self.chain.configure(header, None if call.name == "reportOnly" else call.get(0), call.span)
        return self

    def _disable(self, span: Span) -> None:
        if self.name == "headers":
            self.chain.app.evaluator.store(self.chain.state, "disabled", True, False)
        elif header := _header_of(self.name):
            self.chain.configure(header, None, span)
        elif self.name == "formLogin":
            self.chain.login = None


def _header_of(section: str) -> str | None:
    return _FRAMES if section == "frameOptions" else header_called(section.removesuffix("Header"))


def _is_constant(value: Value) -> bool:
    return isinstance(value, UnknownValue) and bool(re.search(r"(?:Policy|Mode)\.[A-Z_]+$", value.name))


def _spelled(header: str, value: Value) -> Value:
    """Spell one of the library's constants as a header has it."""
    if not _is_constant(value):
        return value
    word = value.name.rpartition(".")[2]
    return Text(word if header == _FRAMES else word.lower().replace("_", "-"), value.span)
