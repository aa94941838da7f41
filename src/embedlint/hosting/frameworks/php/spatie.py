"""Model the middleware of spatie/laravel-csp: version 3's presets, and the policy classes of earlier versions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.policies import (
    CSP_HEADER,
    NONCE,
    keyword,
    policy,
    quoted_if_hash,
    setting,
    words_of,
)
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig, option_or
from embedlint.interp.conditions import all_of
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import chaining, returning
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    items,
    name_of,
    stand_in,
    string,
    table_of,
)

# These constants of `Directive` are not simply the directive's name without `-src`.
_DIRECTIVES = {
    "base": "base-uri",
    "plugin": "plugin-types",
    "report": "report-uri",
    "sandbox": "sandbox",
    "web-rtc": "webrtc-src",
    **{f"{kind}-{part}": f"{kind}-src-{part}" for kind in ("script", "style") for part in ("attr", "elem")},
}
_BASIC = ("BASE", "CONNECT", "DEFAULT", "FONT", "FORM_ACTION", "FRAME", "IMG", "MEDIA", "OBJECT", "SCRIPT", "STYLE")
_BASIC_SINCE_VERSION_3 = ("FONT", "FRAME")


class SpatieMiddleware(FrameworkPart[PhpEvaluator]):
    def __init__(self, config: LaravelConfig) -> None:
        super().__init__(config.app)
        self._config = config
        # These describe the policy that is being built.
        self._directives: TableValue | None = None
        self._switches = TableValue(self.app.span)
        self._has_presets = True

    def write(self, parameter: str) -> None:
        """Write the configured policy, or else the one that the middleware's parameter names."""
        options = self._config.of_package("csp")
        version = self.app.version_of("spatie/laravel-csp")
        names_a_policy = isinstance(setting(options, "policy"), Type | Text | UnknownValue)
        self._has_presets = version >= (3,) if version else not names_a_policy
        self._directives = directives = TableValue(options.span, guards=self.evaluator.guards)
        self._switches = TableValue(options.span, guards=self.evaluator.guards)
        option = "presets" if self._has_presets else "policy"
        configured = option_or(options, option, UnknownValue(options.span, "Basic"))
        try:
            for preset in [self.app.text(parameter)] if parameter else items(configured):
                self._apply(preset, directives)
            for pair in () if parameter else items(setting(options, "directives")):
                self._add(Invocation(options.span, [setting(pair, 0), setting(pair, 1)]))
        finally:
            self._directives = None
        # What an unknown preset adds may belong to any directive.
        known = directives if directives.complete else UnknownValue(directives.span)
        value = policy(known, lambda name, sources: " ".join([name, *words_of(sources)]), ";", directives.span)
        switches = (option_or(options, "enabled", True), self._switches.entries.get("applies", True))
        is_on = all_of(self.evaluator.truth(switch, options.span) for switch in switches)
        report_only = self._switches.entries.get("report only")
        send = partial(self.exchange.send, CSP_HEADER, value, Operation.SET_IF_MISSING, directives.span, report_only)
        self.evaluator.branch(is_on, send)

    def _apply(self, preset: Value, directives: TableValue) -> None:
        kind, span = self.evaluator.class_of(preset), directives.span
        if kind is None:
            if (name_of(preset) or string(preset)).endswith("Basic"):
                self._add_basic(span)
            elif string(preset):
                directives.complete = False
            return
        directives.span = kind.span
        directives.complete &= set(kind.external_bases) <= {"Policy", "Preset", "Basic"}
        own = self.evaluator.make(kind, span)
        if kind.find("configure"):
            self.evaluator.invoke_method(own, "configure", span, stand_in("Policy", span))
        elif kind.is_a("Basic"):
            self._add_basic(span)
        if kind.find("shouldBeApplied"):
            given = (self.evaluator.external(name, span) for name in ("request", "response"))
            self._switches.entries["applies"] = self.evaluator.invoke_method(own, "shouldBeApplied", span, *given)

    def _add_basic(self, span: Span) -> None:
        for name in _BASIC:
            if self._has_presets or name not in _BASIC_SINCE_VERSION_3:
                source = UnknownValue(span, "Keyword.NONE" if name == "OBJECT" else "Keyword.SELF")
                self._add(Invocation(span, [UnknownValue(span, name), source]))
        for name in ("SCRIPT", "STYLE"):
            self._add_nonce(Invocation(span, [UnknownValue(span, name)]))

    def _add(self, call: Invocation) -> Value:
        if self._directives is None:
            return ABSENT
        words = [word for source in items(call.get(1)) for word in self._spelled(source)]
        for directive in items(call.get(0)):
            name = _directive_name(directive)
            earlier = [word for word in words_of(self._directives.entries.get(name)) if word != "'none'"]
            own = ["'none'"] if "'none'" in words else dict.fromkeys([*earlier, *words])
            self.evaluator.put(self._directives, self.app.text(name), table_of(call.span, map(self.app.text, own)))
        return call.receiver

    def _add_nonce(self, call: Invocation) -> Value:
        if setting(self._config.of_package("csp"), "nonce_enabled") is False:
            return call.receiver
        return self._add(replace(call, arguments=[call.get(0), Text(NONCE, call.span)]))

    def _spelled(self, source: Value) -> list[str]:
        kind, _, name = name_of(source).lower().replace("_", "-").partition(".")
        if kind == "keyword":
            return ["'wasm-unsafe-eval'" if "assembly" in name else f"'{name}'"]
        if kind == "scheme":
            return [f"{name}:"]
        words = [] if kind == "value" or isinstance(source, bool) else string(source).split()
        # Before version 3 a keyword was a plain string, so any string that spelled one was quoted.
        return [quoted_if_hash(word if self._has_presets else keyword(word)) for word in words]

    def _switch_report_only(self, call: Invocation) -> Value:
        if self._directives is None:
            return ABSENT
        self.evaluator.store(self._switches, "report only", call.name == "reportOnly", False)
        return call.receiver

    def _configure_parent(self, call: Invocation) -> Value:
        extends_basic = isinstance(call.receiver, ObjectValue) and call.receiver.type.is_a("Basic")
        if self._directives is None or not extends_basic:
            return ABSENT
        self._add_basic(call.span)
        return None

    CALLS = {
        "Policy.add *.addDirective": _add,
        "Policy.addNonce *.addNonceForDirective": _add_nonce,
        "*.reportOnly *.enforce": _switch_report_only,
        "Policy.reportTo Basic.reportTo Policy.setReportUri Policy.setReportTo": chaining,
        "super.configure": _configure_parent,
        "super.shouldBeApplied": returning(True),
    }


def _directive_name(directive: Value) -> str:
    if isinstance(directive, Text):
        return directive.value
    name = name_of(directive).rpartition(".")[2].lower().replace("_", "-")
    if not name:
        return HOLE
    return _DIRECTIVES.get(name, name if "-" in name else f"{name}-src")
