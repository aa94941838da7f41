"""Rails's own `content_security_policy` and `permissions_policy`, in the configuration and on a request."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.header_libraries import csp_name, quoted_if_hash, write_csp
from embedlint.hosting.frameworks.base.policies import NONCE, keyword, policy, words_of
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import negated
from embedlint.interp.generic.languages.ruby import SELF, RubyEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    either,
    items,
    map_options,
    string,
    table_of,
)
from embedlint.project.versions import Ecosystem, dependency_version

CSP_SETTING, PERMISSIONS_SETTING = "content_security_policy", "permissions_policy"
REPORT_ONLY_SETTING = f"{CSP_SETTING}_report_only"
_NONCE_GENERATOR, _NONCE_DIRECTIVES = f"{CSP_SETTING}_nonce_generator", f"{CSP_SETTING}_nonce_directives"
_SETTINGS = (CSP_SETTING, PERMISSIONS_SETTING, REPORT_ONLY_SETTING, _NONCE_GENERATOR, _NONCE_DIRECTIVES)
_ACCESSORS = [f"{holder}.{name}" for holder in ("config", "Rails.application", "request") for name in _SETTINGS]
_SCHEMES = ("http", "https", "data", "blob", "ws", "wss", "mediastream", "filesystem")
_FLAGS = ("upgrade-insecure-requests", "block-all-mixed-content", "sandbox")
_QUOTES_HASHES_SINCE = (8, 1)


@dataclass(eq=False)
class RailsPolicy(LibraryObject):
    """A policy object, which has a method for each directive."""

    policies: RailsPolicies
    table: TableValue

    def receive(self, call: Invocation) -> Value:
        evaluator = self.policies.evaluator
        if call.name in ("send", "public_send", "try") and call.arguments:
            return self.receive(replace(call, name=string(call.get(0)), arguments=call.arguments[1:]))
        if call.name in ("clone", "dup", "deep_dup"):
            return self.copy()
        if call.name == "directives":
            return self.table
        if call.name == "build":
            return self.spelled([])
        if call.name == "tap":
            return ABSENT
        if call.name.endswith("?"):
            return call.name not in ("nil?", "blank?")
        name, first = call.name.replace("_", "-"), call.get(0)
        if name in _FLAGS and (not call.arguments or first is True):
            evaluator.put(self.table, Text(name, call.span), True)
            return None
        # Without a first source the method deletes the directive and returns it, as in `script_src(*script_src, …)`.
        earlier, sources = self.table.entries.get(name), table_of(call.span, call.arguments)
        is_set = isinstance(first, UnknownValue) or evaluator.truth(first, call.span)
        evaluator.put(self.table, Text(name, call.span), either(is_set, sources, ABSENT))
        return earlier

    def copy(self) -> RailsPolicy:
        guards = self.policies.evaluator.guards

        def copied(value: Value) -> Value:
            is_table = isinstance(value, TableValue)
            return replace(value, entries=dict(value.entries), guards=guards) if is_table else value

        entries = {name: map_options(copied, sources) for name, sources in self.table.entries.items()}
        return RailsPolicy(self.policies, replace(self.table, entries=entries, guards=guards))

    def spelled(self, with_nonce: list[str]) -> Value:
        def spell(name: str, sources: Value) -> str:
            if isinstance(sources, TableValue):
                sources = replace(sources, entries={at: self._mapped(source) for at, source in sources.entries.items()})
            words = words_of(sources)
            return " ".join([name, *words, NONCE] if name in with_nonce and words else [name, *words])

        return policy(self.table, spell, "; ", self.table.span)

    def _mapped(self, source: Value) -> Value:
        """Rails maps symbols to keywords and schemes. A string stays as it is, even `"self"`."""
        if not isinstance(source, Text):
            return source
        word = source.value
        if not _is_quoted_string(source):
            word = f"{word}:" if word in _SCHEMES else keyword(word)
        return replace(source, value=quoted_if_hash(word) if self.policies.quotes_hashes else word)


def _is_quoted_string(source: Text) -> bool:
    """The evaluator has one type for symbols and strings, so only the source text can set them apart."""
    if source.span.text != source.value:
        return False
    before = source.span.source.text[max(0, source.span.start - 2) : source.span.start]
    return before.endswith(("'", '"')) and not before.startswith(":")


class RailsPolicies(FrameworkPart[RubyEvaluator]):
    """The part that holds the policy settings. A request starts with the configured ones, and may replace them."""

    def __init__(self, app: FrameworkApplication[RubyEvaluator]) -> None:
        super().__init__(app)
        self._settings = TableValue(app.span)
        version = dependency_version(self.project, app.folder, Ecosystem.RUBY, "rails")
        self.quotes_hashes = version is None or version >= _QUOTES_HASHES_SINCE

    def get(self, name: str) -> Value:
        return self.evaluator.index(self._settings, self.app.text(name), self.app.span)

    def set(self, name: str, value: Value) -> None:
        self.evaluator.store(self._settings, name, value, None)

    def copy_of(self, name: str, span: Span) -> Value:
        """Return a copy of a policy for a controller to change, which is empty if there is none."""
        return map_options(
            lambda found: found.copy() if isinstance(found, RailsPolicy) else self._empty(span), self.get(name)
        )

    def write(self) -> None:
        """Write the headers as Rails's middleware does, unless the application has set them itself."""
        self.evaluator.for_each_option(self.get(CSP_SETTING), self._write_csp)
        self.evaluator.for_each_option(self.get(PERMISSIONS_SETTING), self._write_features)

    def _write_csp(self, found: Value) -> None:
        if found is None:
            return

        def write(with_nonce: list[str]) -> None:
            write_csp(
                self.app, Operation.SET_IF_MISSING, _value_of(found, with_nonce), self.get(REPORT_ONLY_SETTING), span
            )

        span, named = self._span_of(found), self.get(_NONCE_DIRECTIVES)
        nonce_directives = ["script-src", "style-src"] if named is None else [string(name) for name in items(named)]
        has_nonce = self.evaluator.truth(map_options(lambda given: given is not None, self.get(_NONCE_GENERATOR)), span)
        has_trial = self.evaluator.truth(self.exchange.has_header(self.app.text(csp_name(True))), span)
        self.evaluator.branch(
            negated(has_trial),
            lambda: self.evaluator.branch(has_nonce, partial(write, nonce_directives), partial(write, [])),
        )

    def _write_features(self, found: Value) -> None:
        """`permissions_policy` really sends the older header."""
        if found is not None:
            self.exchange.write(
                Operation.SET_IF_MISSING, self.app.text("Feature-Policy"), _value_of(found, []), self._span_of(found)
            )

    def _span_of(self, found: Value) -> Span:
        return found.table.span if isinstance(found, RailsPolicy) else getattr(found, "span", self.app.span)

    def _empty(self, span: Span) -> RailsPolicy:
        return RailsPolicy(self, TableValue(span, guards=self.evaluator.guards))

    def _new(self, call: Invocation) -> Value:
        made = self._empty(call.span)
        self.evaluator.run_block(call, made)
        return made

    def _read(self, call: Invocation) -> Value:
        """With a block, the call first replaces the policy with a new one."""
        if self.evaluator.block_of(call):
            self.set(call.name, self._new(call))
        return self.get(call.name)

    def _assign(self, call: Invocation) -> None:
        self.set(call.name.removesuffix("="), call.get(0))

    CALLS: ClassVar[CallTable[RailsPolicies]] = {
        **dict.fromkeys(_ACCESSORS, _read),
        **dict.fromkeys((f"{accessor}=" for accessor in _ACCESSORS), _assign),
        "ActionDispatch.ContentSecurityPolicy.new": _new,
        "ActionDispatch.PermissionsPolicy.new": _new,
        f"{SELF}.current_content_security_policy": lambda policies, call: policies.copy_of(CSP_SETTING, call.span),
    }


def _value_of(found: Value, with_nonce: list[str]) -> Value:
    return found.spelled(with_nonce) if isinstance(found, RailsPolicy) else found
