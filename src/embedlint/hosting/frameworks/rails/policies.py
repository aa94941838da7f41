"""Rails's `content_security_policy` and `permissions_policy`, and the secure_headers gem."""

from __future__ import annotations

from dataclasses import dataclass, replace

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.policies import NONCE, keyword, policy, words_of
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    map_options,
    string,
    table_of,
)

# The second really sends the older header.
HEADERS = {"content_security_policy": "Content-Security-Policy", "permissions_policy": "Feature-Policy"}

_SCHEMES = ("http", "https", "data", "blob", "ws", "wss", "mediastream", "filesystem")
_FLAGS = ("upgrade-insecure-requests", "block-all-mixed-content", "sandbox")
_GEM_DEFAULTS = {
    "x_frame_options": "sameorigin",
    "csp": "default-src 'self' https:; font-src 'self' https: data:; img-src 'self' https: data:; object-src 'none'; "
    "script-src https:; style-src 'self' https: 'unsafe-inline'",
}
_GEM_HEADERS = {"x_frame_options": "X-Frame-Options", "referrer_policy": "Referrer-Policy"}
# With these, a controller or a view changes what the gem sends.
_GEM_OVERRIDES = (
    b"_policy_directives",
    b"secure_headers_override",
    b"nonced_",
    b"_nonce",
    b"opt_out_of_",
    b"override_x",
)


@dataclass(eq=False)
class RailsPolicy(LibraryObject):
    """What the block of a policy is given."""

    app: FrameworkApplication[RubyEvaluator]
    table: TableValue

    def receive(self, call: Invocation) -> Value:
        if call.name == "directives":
            return self.table
        name = call.name.replace("_", "-")
        given = table_of(call.span, call.arguments) if call.arguments else True if name in _FLAGS else ABSENT
        earlier = self.table.entries.get(name)
        if given is ABSENT and earlier is not None:  # `policy.script_src(*policy.script_src, …)`
            return earlier
        self.app.evaluator.store(self.table, name, ABSENT if call.get(0) is False else given)
        return None

    def copy(self) -> RailsPolicy:
        return RailsPolicy(
            self.app, replace(self.table, entries=dict(self.table.entries), guards=self.app.evaluator.guards)
        )

    def value(self, with_nonce: list[str]) -> Value:
        def spell(name: str, sources: Value) -> str:
            words = (f"{word}:" if word in _SCHEMES else keyword(word) for word in words_of(sources))
            return " ".join([name, *words, *[NONCE] * (name in with_nonce)])

        return policy(self.table, spell, "; ", self.table.span)


def secure_headers(app: FrameworkApplication[RubyEvaluator], config: UnknownValue) -> dict[str, Value]:
    """Return the headers that the gem's default configuration gives."""
    span, given = (
        config.span,
        {**{key: Text(default, config.span) for key, default in _GEM_DEFAULTS.items()}, **config.entries},
    )
    headers = {name: map_options(_unless_opted_out, given.get(key)) for key, name in _GEM_HEADERS.items()}
    code = app.project.ending(".rb", ".erb", ".haml", ".slim")
    is_changed = any(app.project.mentions(path, *_GEM_OVERRIDES) for path in code)
    csp = map_options(lambda option: _gem_policy(_unless_opted_out(option), span), given["csp"])
    return {**headers, "Content-Security-Policy": UnknownValue(span) if is_changed and csp is not None else csp}


def _unless_opted_out(value: Value) -> Value:
    if isinstance(value, TableValue) and 0 in value.entries:
        return Text(", ".join(words_of(value)), value.span)
    return None if isinstance(value, UnknownValue) and value.name.endswith("OPT_OUT") else value


def _gem_policy(directives: Value, span: Span) -> Value:
    def spell(name: str, sources: Value) -> str:
        if name in ("preserve-schemes", "report-only", "disable-nonce-backwards-compatibility"):
            return ""
        words = words_of(sources)
        return " ".join([name, *words]) if words or sources is True else ""

    return directives if isinstance(directives, Text) else policy(directives, spell, "; ", span)


def nonce_directives(settings: dict[str, Value]) -> list[str]:
    if not settings.get("content_security_policy_nonce_generator"):
        return []
    named = settings.get("content_security_policy_nonce_directives")
    return [string(name) for _, name in named.pairs()] if isinstance(named, TableValue) else ["script-src", "style-src"]
