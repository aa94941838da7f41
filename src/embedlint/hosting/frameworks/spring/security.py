"""Model Spring Security's `HttpSecurity`: which requests a chain takes, its headers and its sign-in page."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.base.policies import CSP_HEADER
from embedlint.hosting.frameworks.spring.header_writers import DEFAULT_VALUES, FRAMES, REFERRER, HeaderWriters
from embedlint.hosting.frameworks.spring.paths import for_pages, matches
from embedlint.interp.conditions import Guards, Test
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    name_of,
)

_MATCHERS = ("securityMatcher", "antMatcher", "mvcMatcher", "requestMatcher", "regexMatcher")
_LOGINS = ("formLogin", "oauth2Login")
_MATCHER_SECTIONS = ("securityMatchers", "requestMatchers")
# For the type that a `Customizer` bean takes, the method of `HttpSecurity` that it is given to.
CUSTOMIZED_SECTIONS = {
    "HttpSecurity": "",
    "ServerHttpSecurity": "",
    "HeadersConfigurer": "headers",
    "HeaderSpec": "headers",
    "FormLoginConfigurer": "formLogin",
}


@dataclass(eq=False)
class SecurityChain:
    writers: HeaderWriters
    span: Span
    order: int = 0
    guards: Guards = ()
    is_reactive: bool = False
    patterns: list[Value] = field(default_factory=list)
    added_writers: list[tuple[Guards, Value]] = field(default_factory=list)
    filters: list[tuple[Guards, Value]] = field(default_factory=list)
    places: dict[str, Span] = field(default_factory=dict)  # where each header is configured
    login: Text | None = None

    def __post_init__(self) -> None:
        self.evaluator = self.writers.evaluator
        defaults = (FRAMES, REFERRER) if self.is_reactive else (FRAMES,)
        values = {header: Text(DEFAULT_VALUES[header], self.span) for header in defaults}
        self.headers = TableValue(self.span, {**values}, self.guards)
        self.switches = TableValue(self.span, guards=self.guards)  # "disabled", and the CSP's "report only"

    def takes(self, path: str) -> Test:
        return matches(self.patterns, path, self.span) if self.patterns else True

    def configure(self, header: str, value: Value, span: Span) -> None:
        self.evaluator.store(self.headers, header, value, None)
        self.places[header] = span
        if self.evaluator.created_closures is not None:  # The code is being run alone, to see what it writes.
            self._write_configured(header)

    def add_writer(self, writer: Value) -> None:
        self.added_writers.append((self.evaluator.guards, writer))
        if self.evaluator.created_closures is not None:
            self.writers.run(writer, self.span)

    def switch(self, name: str, value: Value) -> None:
        self.evaluator.store(self.switches, name, value, False)

    def write(self) -> None:
        """Write the headers as the response starts."""

        def write_all() -> None:
            for header in self.headers.entries:
                self._write_configured(header)
            for guards, writer in self.added_writers:
                self.evaluator.run_guarded(guards, partial(self.writers.run, writer, self.span))

        self.evaluator.when(self.switches.entries.get("disabled"), self.span, lambda: None, write_all)

    def _write_configured(self, header: str) -> None:
        span = self.places.get(header, self.span)
        report_only = self.switches.entries.get("report only")
        self.writers.write(header, self.headers.entries[header], report_only, span, self.is_reactive)


@dataclass(eq=False)
class SecurityConfigurer(LibraryObject):
    """This is `HttpSecurity` or one of its configurers. Each is given to a function, or else returned until `and()`."""

    chain: SecurityChain
    name: str = ""
    parent: SecurityConfigurer | None = None

    def receive(self, call: Invocation) -> Value:
        if call.name in ("and", "disable") and self.parent:
            if call.name == "disable":
                self._disable(call.span)
            return self.parent
        if not self.name:
            return self._configure_chain(call)
        if self.name == "headers":
            return self._configure_headers(call)
        if header := _header_of(self.name):
            return self._configure_header(header, call)
        if self.name in _MATCHER_SECTIONS:
            self._add_patterns(call)
        elif self.name in _LOGINS and call.name == "loginPage" and isinstance(call.get(0), Text):
            self.chain.login = call.get(0)
        return self

    def _configure_chain(self, call: Invocation) -> Value:
        if call.name in _MATCHERS:
            self._add_patterns(call)
        elif call.name in ("headers", *_LOGINS, *_MATCHER_SECTIONS):
            if call.name in _LOGINS and not self.chain.login:
                self.chain.login = Text("/login", call.span)
            return self._open(call)
        elif call.name.startswith("addFilter"):
            self.chain.filters.append((self.chain.evaluator.guards, call.get(0)))
        elif not call.arguments and call.name != "build":
            return SecurityConfigurer(self.chain, call.name, self)
        return self

    def _add_patterns(self, call: Invocation) -> None:
        self.chain.patterns += [UnknownValue(call.span)] if call.name == "regexMatcher" else for_pages(call.arguments)

    def _configure_headers(self, call: Invocation) -> Value:
        chain, header = self.chain, _header_of(call.name)
        if call.name in ("addHeaderWriter", "writer"):
            chain.add_writer(call.get(0))
            return self
        if call.name == "defaultsDisabled":
            chain.configure(FRAMES, None, call.span)
            return self
        if header and call.arguments and not _is_customizer(call.get(0)):
            chain.configure(header, call.get(0), call.span)
            return SecurityConfigurer(chain, call.name, self)
        # Each call starts the header afresh, except that a frame option which was chosen before stays.
        is_chosen = header == FRAMES and FRAMES in chain.places and chain.headers.entries[FRAMES]
        if header in DEFAULT_VALUES and not is_chosen:
            chain.configure(header, Text(DEFAULT_VALUES[header], call.span), call.span)
        if header == CSP_HEADER:
            chain.switch("report only", False)
        return self._open(call)

    def _open(self, call: Invocation) -> Value:
        """Give a section to the customizer that the call passes, or return the section if it passes none."""
        inner = SecurityConfigurer(self.chain, call.name, self)
        if not call.arguments:
            return inner
        if call.name == "headers" and not _is_customizer(call.get(0)):
            self.chain.add_writer(UnknownValue(call.span))
        self.chain.evaluator.invoke(call.get(0), call.span, inner)
        return inner if call.name == "permissionsPolicy" and not self.chain.is_reactive else self

    def _configure_header(self, header: str, call: Invocation) -> Value:
        if call.name in ("deny", "sameOrigin"):
            self.chain.configure(header, Text(call.name.upper(), call.span), call.span)
            return self.parent
        if call.name == "reportOnly":
            self.chain.switch("report only", call.get(0) if call.arguments else True)
        elif call.name in ("policy", "policyDirectives", "mode"):
            self.chain.configure(header, call.get(0), call.span)
        else:
            self.chain.configure(header, UnknownValue(call.span), call.span)
        return self

    def _disable(self, span: Span) -> None:
        if self.name == "headers":
            self.chain.switch("disabled", True)
        elif header := _header_of(self.name):
            self.chain.configure(header, None, span)
        elif self.name == "formLogin":
            self.chain.login = None


def _header_of(section: str) -> str | None:
    return FRAMES if section == "frameOptions" else header_called(section.removesuffix("Header"))


def _is_customizer(value: Value) -> bool:
    return isinstance(value, FunctionValue | LibraryFunction) or "withDefaults" in name_of(value)
