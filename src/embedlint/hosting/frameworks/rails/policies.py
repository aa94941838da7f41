"""Model Rails's own `content_security_policy` and `permissions_policy`, in the configuration and on a request."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.policies import CSP_HEADER, NONCE, keyword, policy, quoted_if_hash, words_of
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    copied,
    either,
    map_options,
    string,
    strings,
    table_of,
)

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
    """A policy object has a method for each directive."""

    policies: RailsPolicies
    table: TableValue

    def receive(self, call: Invocation) -> Value:
        evaluator = self.policies.evaluator
        if call.name in ("send", "public_send", "try") and call.arguments:
            return self.receive(replace(call.without_first(), name=string(call.get(0))))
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

    @property
    def span(self) -> Span:
        return self.table.span

    def copy(self) -> RailsPolicy:
        guards = self.policies.evaluator.guards
        entries = {name: copied(sources, guards) for name, sources in self.table.entries.items()}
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
    """This part holds the policy settings. A request starts with the configured ones, and may replace them."""

    def __init__(self, app: FrameworkApplication[RubyEvaluator]) -> None:
        super().__init__(app)
        self._settings = TableValue(app.span)
        self.quotes_hashes = app.has_at_least("rails", _QUOTES_HASHES_SINCE)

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
        span, named = self.app.span, self.get(_NONCE_DIRECTIVES)
        nonce_directives = ["script-src", "style-src"] if named is None else strings(named)

        def send_csp(generator: Value) -> None:
            with_nonce = [] if generator is None else nonce_directives
            self._send(CSP_HEADER, CSP_SETTING, with_nonce, self.get(REPORT_ONLY_SETTING))

        has_trial = self.exchange.has_header(self.app.text(f"{CSP_HEADER}-Report-Only"))
        send = partial(self.evaluator.for_each_option, self.get(_NONCE_GENERATOR), send_csp)
        self.evaluator.when(has_trial, span, lambda: None, send)
        self._send("Feature-Policy", PERMISSIONS_SETTING, [], False)  # `permissions_policy` sends the older header.

    def _send(self, header: str, setting: str, with_nonce: list[str], report_only: Value) -> None:
        def send(found: Value) -> None:
            value = found.spelled(with_nonce) if isinstance(found, RailsPolicy) else found
            self.exchange.send(header, value, Operation.SET_IF_MISSING, getattr(found, "span", None), report_only)

        self.evaluator.for_each_option(self.get(setting), send)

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

    CALLS = {
        " ".join(_ACCESSORS): _read,
        " ".join(f"{accessor}=" for accessor in _ACCESSORS): _assign,
        "ActionDispatch.ContentSecurityPolicy.new ActionDispatch.PermissionsPolicy.new": _new,
        "self.current_content_security_policy": lambda self, call: self.copy_of(CSP_SETTING, call.span),
    }
