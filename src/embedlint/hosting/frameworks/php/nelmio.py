"""Work out the headers of NelmioSecurityBundle from its configuration."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.headers import CSP
from embedlint.core.source import Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.policies import (
    CSP_HEADER,
    allowlist,
    keyword,
    policy,
    setting,
    with_nonce_on_request,
    words_of,
)
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import Question, Test
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.patterns import is_found
from embedlint.interp.generic.values import TableValue, UnknownValue, Value, pairs_of, string

_CSP_OPTIONS = ("level1-fallback", "browser-adaptive")
_OPEN_BY_DEFAULT = (
    "attribution-reporting",
    "browsing-topics",
    "deferred-fetch-minimal",
    "picture-in-picture",
    "storage-access",
)
# The bundle refuses a configuration that names any other feature.
_FEATURES = (
    *_OPEN_BY_DEFAULT,
    *("accelerometer", "ambient-light-sensor", "autoplay", "bluetooth", "camera", "captured-surface-control"),
    *("compute-pressure", "cross-origin-isolated", "deferred-fetch", "display-capture", "encrypted-media"),
    *("fullscreen", "gamepad", "geolocation", "gyroscope", "hid", "identity-credentials-get", "idle-detection"),
    *("interest-cohort", "language-detector", "local-fonts", "magnetometer", "microphone", "midi", "otp-credentials"),
    *("payment", "publickey-credentials-create", "publickey-credentials-get", "screen-wake-lock", "serial"),
    *("speaker-selection", "summarizer", "translator", "usb", "web-share", "window-management", "xr-spatial-tracking"),
)
_NEWEST_VERSION_READ = (3, 9)


class NelmioBundle(FrameworkPart[PhpEvaluator]):
    """This part stands for the bundle's listeners of `kernel.response`."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator], options: Value) -> None:
        super().__init__(app)
        self._options = options

    def listen(self) -> None:
        self._clickjacking()
        self._content_security_policy()
        if referrer := self._section("referrer_policy"):
            words = words_of(setting(referrer, "policies")) or ["no-referrer", "no-referrer-when-downgrade"]
            self.exchange.send("Referrer-Policy", Text(", ".join(words), referrer.span))
        self._permissions_policy()
        isolation = self._rule_for_path(setting(self._section("cross_origin_isolation"), "paths"))
        if setting(isolation, "report_only") is not True:
            self.exchange.send("Cross-Origin-Embedder-Policy", setting(isolation, "coep"))
            self.exchange.send("Cross-Origin-Opener-Policy", setting(isolation, "coop"))

    def _section(self, name: str) -> Value:
        """Return a section's options, or `None` if it is off. Naming a section without options switches it on."""
        section = setting(self._options, name)
        is_named = isinstance(self._options, TableValue) and name in self._options.entries
        if is_named and (section is None or section is True):
            return TableValue(self._options.span)
        return None if section is False or setting(section, "enabled") is False else section

    def _rule_for_path(self, rules: Value) -> Value:
        for pattern, rule in pairs_of(rules):
            path, expression = self.app.text(self.exchange.path), self.app.text(f"(?i){string(pattern)}")
            if found := is_found(self.app.span, path, expression):
                return rule if found is True else UnknownValue(rules.span)
        return rules if isinstance(rules, UnknownValue) else None

    def _applies(self, section: Value) -> Test:
        """A section may be limited to some hosts."""
        hosts = setting(section, "hosts")
        return Question(hosts.span) if words_of(hosts) else True

    def _clickjacking(self) -> None:
        if section := self._section("clickjacking"):
            deny, rules = Text("DENY", section.span), setting(section, "paths")
            rule = deny if rules is None else self._rule_for_path(rules)
            value = setting(rule, "header") or deny if isinstance(rule, TableValue) else rule
            if isinstance(value, Text) and value.value.upper() in ("ALLOW", "DENY", "SAMEORIGIN"):
                value = None if value.value.upper() == "ALLOW" else replace(value, value=value.value.upper())
            send = partial(self.exchange.send, "X-Frame-Options", value, Operation.SET_IF_MISSING)
            self.evaluator.branch(self._applies(section), send)

    def _content_security_policy(self) -> None:
        section = self._section("csp")
        if matcher := setting(section, "request_matcher"):  # A service then picks the requests, often only a few.
            span = getattr(matcher, "span", section.span)
            self.exchange.may_change(span, "a service decides which requests get the policy", [CSP])
            return
        for kind in ("enforce", "report"):
            if value := self._spelled_csp(setting(section, kind)):
                send = partial(self.exchange.send, CSP_HEADER, value, Operation.SET_IF_MISSING, None, kind == "report")
                self.evaluator.branch(self._applies(section), send)

    def _spelled_csp(self, directives: Value) -> Value:
        if not isinstance(directives, TableValue):
            return directives
        default = [keyword(word) for word in words_of(setting(directives, "default-src"))]
        with_nonce = self.app.directives_asked_for((".twig",), r"""csp_nonce\(\s*["']{}""")
        with_hash = self.app.directives_asked_for((".twig",), r"\bcsp{}\b")

        def spell(name: str, sources: Value) -> str:
            words = [keyword(word) for word in words_of(sources)]
            if name in _CSP_OPTIONS or not (sources is True or words):
                return ""
            if name in with_hash:
                words.append(HOLE)
            elif name in with_nonce:
                words = with_nonce_on_request(words)
            elif name.endswith("-src") and name != "default-src" and words == default:
                return ""  # The bundle leaves out what `default-src` already says.
            return " ".join([name, *words])

        if default and "'unsafe-inline'" not in default:  # A nonce or a hash then gets a directive of its own.
            missing = [name for name in (*with_nonce, *with_hash) if not words_of(setting(directives, name))]
            derived = dict.fromkeys(missing, directives.entries["default-src"])
            directives = replace(directives, entries=directives.entries | derived)
        return policy(directives, spell, "; ", self.app.span)

    def _permissions_policy(self) -> None:
        features = setting(self._section("permissions_policy"), "policies")
        names = [string(name) for name, _ in pairs_of(features)]
        refused = [name for name in names if name.replace("_", "-") not in _FEATURES]
        version = self.app.version_of("nelmio/security-bundle")
        if refused and (version is None or version[:2] <= _NEWEST_VERSION_READ):
            reason = (
                f"NelmioSecurityBundle has no option for the feature `{refused[0]}`, and refuses this configuration"
            )
            remedy = "set Permissions-Policy in a listener of `kernel.response`, and switch `permissions_policy` off"
            self.project.note(Unchecked.at(features.span, reason, remedy, broken=True))
            self.exchange.send("Permissions-Policy", UnknownValue(features.span))
        else:
            self.exchange.send("Permissions-Policy", policy(features, _feature, ", ", self.app.span))


def _feature(name: str, origins: Value) -> str:
    if string(origins) != "default":
        return "" if origins is None else allowlist(name, words_of(origins))
    if name == "interest-cohort":
        return allowlist(name, [])
    return allowlist(name, ["*" if name in _OPEN_BY_DEFAULT else "self"])
