"""The middleware of bepsvpt/secure-headers and spatie/laravel-csp, and Laravel's own `FrameGuard`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.policies import CSP_KEYWORDS, NONCE, allowlist, policy, setting, words_of
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import ABSENT, Invocation, TableValue, UnknownValue, Value, items, string, table_of

_PLAIN = ("X-Frame-Options", "Referrer-Policy", "Cross-Origin-Embedder-Policy", "Cross-Origin-Opener-Policy")
_SWITCHES = ("upgrade-insecure-requests", "block-all-mixed-content")
_SPATIE_NAMES = {"base": "base-uri", "report": "report-uri", "script-attr": "script-src-attr"}
_SPATIE_NAMES |= {"script-elem": "script-src-elem", "style-attr": "style-src-attr", "style-elem": "style-src-elem"}
_BASIC = ("BASE", "CONNECT", "DEFAULT", "FONT", "FORM_ACTION", "FRAME", "IMG", "MEDIA", "OBJECT", "SCRIPT", "STYLE")


def _on(options: Value, name: str, word: str = "") -> list[str]:
    value = setting(options, name)
    return [word or name] if value is True else [HOLE] if value else []


def _feature(name: str, options: Value) -> str:
    if name == "enable" or setting(options, "none") is True:
        return "" if name == "enable" else f"{name}=()"
    if setting(options, "*") is True:
        return f"{name}=*"
    origins = [origin for origin in words_of(setting(options, "origins")) if "://" in origin or HOLE in origin]
    return allowlist(name, [*_on(options, "none", HOLE), *_on(options, "self"), *origins])


def _directive(name: str, options: Value) -> str:
    if name in _SWITCHES or not isinstance(options, TableValue):
        return name if name in _SWITCHES and options is True else ""
    if "src" not in name and name not in ("base-uri", "form-action", "frame-ancestors"):
        return HOLE if setting(options, "enable") or setting(options, "script") else ""
    if setting(options, "none") is True:
        return f"{name} 'none'"
    words = [word for key in map(str, options.entries) if key in CSP_KEYWORDS for word in _on(options, key, f"'{key}'")]
    words += [f"{scheme.rstrip(':')}:" for scheme in words_of(setting(options, "schemes"))]
    words += [HOLE] * bool(words_of(setting(options, "hashes"))) + words_of(setting(options, "allow"))
    return " ".join([name, *words]) if words else ""


def _secure_headers(config: LaravelConfig, _: str) -> None:
    options = config.get("secure-headers", config.app.span)
    span = options.span if isinstance(options, TableValue) else config.app.span

    def send(name: str, value: Value) -> None:
        place = getattr(value, "span", span)
        config.evaluator.branch(
            config.evaluator.truth(value, place), lambda: config.exchange.write("set", Text(name, place), value, place)
        )

    for name in _PLAIN:
        send(name, setting(options, name.lower()))
    features, sources = setting(options, "permissions-policy"), setting(options, "csp")
    config.evaluator.branch(
        config.evaluator.truth(setting(features, "enable"), span),
        lambda: send("Permissions-Policy", policy(features, _feature, ", ", span)),
    )
    enforced = partial(send, "Content-Security-Policy", policy(sources, _directive, "; ", span))
    reports_only = config.evaluator.truth(setting(sources, "report-only"), span)
    config.evaluator.branch(
        config.evaluator.truth(setting(sources, "enable"), span),
        lambda: config.evaluator.branch(reports_only, lambda: None, enforced),
    )
    for key in options.keys.values() if isinstance(options, TableValue) else ():
        config.exchange.used_names.add(key.span)


def _add(config: LaravelConfig, call: Invocation) -> Value:
    """A method of Spatie's policy: `add` since version 3, `addDirective` before."""
    directives = config.evaluator.recall("csp")
    if not isinstance(directives, TableValue):
        return ABSENT
    words = [NONCE] if "Nonce" in call.name else [_spatie_word(source) for source in items(call.get(1))]
    for directive in items(call.get(0)):
        name = getattr(directive, "name", "").rpartition(".")[2].lower().replace("_", "-")
        name = _SPATIE_NAMES.get(name, name if "-" in name or name == "sandbox" else f"{name}-src") if name else HOLE
        earlier = [word for word in words_of(directives.entries.get(name)) if word != "'none'"]
        own = ["'none'"] if "'none'" in words else dict.fromkeys([*earlier, *filter(None, words)])
        config.evaluator.put(directives, config.app.text(name), table_of(call.span, map(config.app.text, own)))
    return call.receiver


def _spatie_word(source: Value) -> str:
    kind, _, name = getattr(source, "name", "").lower().replace("_", "-").partition(".")
    word = {"keyword": name, "scheme": f"{name}:", "value": ""}.get(kind, string(source))
    return "'wasm-unsafe-eval'" if "assembly" in word else f"'{word}'" if word in CSP_KEYWORDS else word


def _basic(config: LaravelConfig, span: Span) -> None:
    """The library's first preset."""
    for name in _BASIC:
        source = Text("none" if name == "OBJECT" else "self", span)
        _add(config, Invocation(span, [UnknownValue(span, name), source]))
    for name in ("SCRIPT", "STYLE") if config.get("csp.nonce_enabled", span, True) is not False else ():
        _add(config, Invocation(span, [UnknownValue(span, name)], name="addNonce"))


def _spatie(config: LaravelConfig, given: str) -> None:
    options = config.get("csp", config.app.span)
    span = options.span if isinstance(options, TableValue) else config.app.span
    directives = TableValue(span, guards=config.evaluator.guards)
    config.evaluator.remember("csp", value=directives)
    for preset in [config.app.text(given)] if given else items(setting(options, "presets"), setting(options, "policy")):
        kind = config.evaluator.class_of(preset)
        if isinstance(kind, Type):
            directives.span = kind.span
            directives.complete &= set(kind.external_bases) <= {"Policy", "Preset"}
            config.evaluator.invoke_method(
                config.evaluator.make(kind, span), "configure", span, UnknownValue(span, "Policy", exists=True)
            )
        elif getattr(preset, "name", "") == "Basic" and setting(options, "presets"):
            _basic(config, span)
        else:
            directives.complete = False
    for pair in items(setting(options, "directives")) if not given else ():
        _add(config, Invocation(span, list(pair.entries.values()) if isinstance(pair, TableValue) else [pair]))
    # What an unknown preset adds may belong to any directive.
    value = policy(
        directives if directives.complete else UnknownValue(span),
        lambda name, sources: " ".join([name, *words_of(sources)]),
        ";",
        span,
    )
    is_on = config.evaluator.truth(setting(options, "enabled"), span)
    config.evaluator.branch(
        is_on, lambda: config.exchange.write("default", config.app.text(CSP.title()), value, directives.span)
    )


MIDDLEWARE: dict[str, Callable[[LaravelConfig, str], None]] = {
    "SecureHeadersMiddleware": _secure_headers,
    "AddCspHeaders": _spatie,
    "FrameGuard": lambda config, _: config.exchange.write(
        "add", config.app.text("X-Frame-Options"), config.app.text("SAMEORIGIN"), config.app.span
    ),
}
CALLS: CallTable[LaravelConfig] = dict.fromkeys(
    ("Policy.add", "Policy.addNonce", "*.addDirective", "*.addNonceForDirective"), _add
)
