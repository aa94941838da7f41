"""Model the secure_headers gem: its default configuration, and what a controller changes for one request."""

from __future__ import annotations

import re
from dataclasses import replace

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.policies import CSP_HEADER, policy, with_nonce_on_request, words_of
from embedlint.interp.generic import text_functions
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.values import (
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    map_options,
    name_of,
    string,
    table_of,
)

_DEFAULT_CSP = {
    "default_src": "'self' https:",
    "font_src": "'self' https: data:",
    "img_src": "'self' https: data:",
    "object_src": "'none'",
    "script_src": "https:",
    "style_src": "'self' https: 'unsafe-inline'",
}
_OPTIONS = ("preserve-schemes", "report-only", "disable-nonce-backwards-compatibility")
_KEPT_BESIDE_A_WILDCARD = ("*", "'unsafe-eval'", "'unsafe-inline'", "data:", "blob:")
_VIEWS = (".erb", ".haml", ".slim", "_helper.rb")
_ASKS_FOR_NONCE = "nonced_(?:java)?{0}|content_security_policy_{0}_nonce"
_CHANGES_THE_CSP = (
    rb"_policy_directives|_policy_named_append|use_secure_headers_override|opt_out_of_|hashed_(?:javascript|style)_tag"
)


class SecureHeadersGem(FrameworkPart[RubyEvaluator]):
    """This part holds the gem's configuration."""

    def __init__(self, app: FrameworkApplication[RubyEvaluator]) -> None:
        super().__init__(app)
        self._settings = TableValue(app.span)  # one that is opted out is `None`
        self._config = LibraryFunction(self._access)  # what the gem's blocks are given
        self._named_blocks: dict[str, Value] = {}

    def configure(self, call: Invocation) -> None:
        span = call.span
        csp = TableValue(
            span, {name: text_functions.split(span, Text(words, span)) for name, words in _DEFAULT_CSP.items()}
        )
        defaults = {"csp": csp, "x_frame_options": Text("sameorigin", span)}
        self._settings = TableValue(span, defaults, self.evaluator.guards)
        self.evaluator.run_block(call, self._config)

    def _access(self, call: Invocation) -> Value:
        if call.name.endswith("="):
            self._set(call.name.removesuffix("="), call.get(0))
        return self._settings.entries.get(call.name)

    def _set(self, name: str, value: Value) -> None:
        self.evaluator.store(self._settings, name, map_options(_unless_opted_out, value), None)

    def write(self) -> None:
        settings, send = self._settings.entries, self.exchange.send
        send("X-Frame-Options", map_options(_joined_if_list, settings.get("x_frame_options")))
        send("Referrer-Policy", map_options(_joined_if_list, settings.get("referrer_policy")))
        send(CSP_HEADER, map_options(self._spelled, settings.get("csp")))
        send(CSP_HEADER, map_options(self._spelled, settings.get("csp_report_only")), report_only=True)
        if self.app.mentions(_VIEWS, _CHANGES_THE_CSP):
            self.exchange.may_change(self._settings.span, "a view changes the policy, and is not followed", [CSP])

    def _spelled(self, directives: Value) -> Value:
        if not isinstance(directives, TableValue):
            return directives
        keeps_schemes = directives.entries.get("preserve_schemes")
        with_nonce = self.app.directives_asked_for((*_VIEWS, "_controller.rb"), _ASKS_FOR_NONCE)

        def spell(name: str, sources: Value) -> str:
            words = words_of(_unless_opted_out(sources))
            if name in _OPTIONS or not (words or sources is True):
                return ""
            if "*" in words:
                words = [word for word in words if word in _KEPT_BESIDE_A_WILDCARD or HOLE in word]
            elif name in with_nonce:
                words = with_nonce_on_request(words)
            if not keeps_schemes and name != "report-uri":
                words = [re.sub(r"^https?://", "", word) for word in words]
            words = [word for word in words if word != "'none'"] or words
            return " ".join([name, *dict.fromkeys(words)])

        order = sorted(directives.entries, key=lambda name: (name != "default_src", name == "report_uri", str(name)))
        ordered = replace(directives, entries={name: directives.entries[name] for name in order})
        return policy(ordered, spell, "; ", directives.span)

    def _change_directives(self, changes: Value, span: Span, is_appended: bool) -> None:
        def changed(directives: Value, given: Value) -> Value:
            directives = directives or TableValue(span)
            if not (isinstance(directives, TableValue) and isinstance(given, TableValue)):
                return UnknownValue(span)
            entries = dict(directives.entries)
            for name, sources in given.entries.items():
                inherited = directives.entries.get("default_src") if str(name).endswith("_src") else None
                earlier = entries.get(name, inherited) if is_appended else None
                is_list = earlier is not None and not isinstance(sources, bool)
                entries[name] = table_of(span, [earlier, sources]) if is_list else sources
            return replace(directives, entries=entries, complete=directives.complete and given.complete)

        # The gem changes whichever policies are in use, and starts an enforced one if neither is.
        in_use = [name for name in ("csp", "csp_report_only") if self._settings.entries.get(name) is not None]
        for name in in_use or ["csp"]:
            self._set(name, map_options(changed, self._settings.entries.get(name), changes))

    def _change(self, call: Invocation) -> None:
        changes = call.named_table() if call.named else _first_after_request(call)
        self._change_directives(changes, call.span, call.name.startswith("append"))

    def _use_named_block(self, call: Invocation) -> None:
        name = string(_first_after_request(call))
        if name not in self._named_blocks:
            self.exchange.may_change(call.span, "the configuration that this names cannot be found")
        elif call.name.endswith("append"):
            request = self.evaluator.external("request", call.span)
            changes = self.evaluator.invoke(self._named_blocks[name], call.span, request)
            self._change_directives(changes, call.span, is_appended=True)
        else:
            self.evaluator.invoke(self._named_blocks[name], call.span, self._config)

    def _name_block(self, call: Invocation) -> None:
        self._named_blocks[string(call.get(0))] = self.evaluator.block_of(call)

    def _opt_out(self, call: Invocation) -> None:
        is_one = call.name == "opt_out_of_header"
        for name in [string(_first_after_request(call))] if is_one else [*self._settings.entries]:
            self._set(name, None)

    # These are methods of a controller, and also functions of the module `SecureHeaders`.
    CALLS = {
        "*.append_content_security_policy_directives *.override_content_security_policy_directives": _change,
        "*.use_secure_headers_override *.use_content_security_policy_named_append": _use_named_block,
        "*.opt_out_of_header *.opt_out_of_all_protection": _opt_out,
        "*.override_x_frame_options": lambda gem, call: gem._set("x_frame_options", _first_after_request(call)),
        "SecureHeaders.Configuration.override SecureHeaders.Configuration.named_append": _name_block,
    }


def _first_after_request(call: Invocation) -> Value:
    """The module's functions take the request first, and a controller's methods of the same names do not."""
    return call.get(1 if name_of(call.get(0)) == "request" else 0)


def _unless_opted_out(value: Value) -> Value:
    return None if isinstance(value, UnknownValue) and value.name.endswith("OPT_OUT") else value


def _joined_if_list(value: Value) -> Value:
    return Text(", ".join(words_of(value)), value.span) if isinstance(value, TableValue) else value
