"""The headers of NelmioSecurityBundle, from its configuration."""

from __future__ import annotations

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.exchange import Operation
from embedlint.hosting.frameworks.base.policies import allowlist, keyword, policy, setting, words_of
from embedlint.interp.generic.builtins import searches
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.values import TableValue, UnknownValue, Value, string

_OPTIONS = ("level1-fallback", "browser-adaptive")
_OPEN_BY_DEFAULT = (
    "attribution-reporting",
    "browsing-topics",
    "deferred-fetch-minimal",
    "picture-in-picture",
    "storage-access",
)


def _feature(name: str, origins: Value) -> str:
    if string(origins) == "default":
        return allowlist(name, [] if name == "interest-cohort" else ["*" if name in _OPEN_BY_DEFAULT else "self"])
    return "" if origins is None else allowlist(name, words_of(origins))


def listen(app: FrameworkApplication[PhpEvaluator], options: Value) -> None:
    def send(how: Operation, name: str, value: Value) -> None:
        if value is not None:
            app.exchange.write(how, app.text(name), value, getattr(value, "span", app.span))

    def enabled(name: str) -> Value:
        part = setting(options, name)
        return None if setting(part, "enabled") is False else part

    def for_this_path(name: str) -> Value:
        rules = setting(enabled(name), "paths")
        for pattern, rule in rules.pairs() if isinstance(rules, TableValue) else ():
            if found := searches(app.span, app.text(app.exchange.path), app.text(f"(?i){string(pattern)}")):
                return rule if found is True and not setting(enabled(name), "hosts") else UnknownValue(rules.span)
        return rules if isinstance(rules, UnknownValue) else None

    def directive(name: str, sources: Value) -> str:
        if name in _OPTIONS or not (sources is True or words_of(sources)):
            return ""
        # A template that asks for a nonce or a hash gets it added.
        more = [HOLE] * (name in ("script-src", "style-src") and has_nonces)
        return " ".join([name, *map(keyword, words_of(sources)), *more])

    has_nonces = bool(enabled("csp")) and any(
        app.project.mentions(path, b"csp_nonce", b"cspscript", b"cspstyle") for path in app.project.ending(".twig")
    )
    framing = for_this_path("clickjacking")
    framing = setting(framing, "header") if isinstance(framing, TableValue) else framing
    send("default", "X-Frame-Options", None if string(framing).upper() == "ALLOW" else framing)
    sources = setting(enabled("csp"), "enforce")
    send(
        "default",
        "Content-Security-Policy",
        policy(UnknownValue(app.span) if setting(enabled("csp"), "hosts") else sources, directive, "; ", app.span),
    )
    if referrer := enabled("referrer_policy"):
        words = words_of(setting(referrer, "policies")) or ["no-referrer", "no-referrer-when-downgrade"]
        send("set", "Referrer-Policy", Text(", ".join(words), getattr(referrer, "span", app.span)))
    send(
        "set",
        "Permissions-Policy",
        policy(setting(enabled("permissions_policy"), "policies"), _feature, ", ", app.span),
    )
    isolation = for_this_path("cross_origin_isolation")
    if setting(isolation, "report_only") is not True:
        send("set", "Cross-Origin-Embedder-Policy", setting(isolation, "coep"))
        send("set", "Cross-Origin-Opener-Policy", setting(isolation, "coop"))
