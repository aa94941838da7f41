"""Model the middleware of bepsvpt/secure-headers, which reads `config/secure-headers.php`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.values import HOLE
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.policies import (
    CSP_HEADER,
    CSP_KEYWORDS,
    allowlist,
    policy,
    setting,
    with_nonce_on_request,
    words_of,
)
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig, option_or
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.values import ABSENT, TableValue, Value

# The package's own configuration applies to each key that the project's does not have.
_PLAIN_DEFAULTS = {
    "X-Frame-Options": "sameorigin",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Embedder-Policy": "unsafe-none",
    "Cross-Origin-Opener-Policy": "unsafe-none",
}
_DEFAULT_FEATURES = (
    "accelerometer=(self), ambient-light-sensor=(self), attribution-reporting=*, autoplay=(self), bluetooth=(self), "
    "browsing-topics=*, camera=(self), compute-pressure=(self), cross-origin-isolated=(self), display-capture=(self), "
    "document-domain=*, encrypted-media=(self), fullscreen=(self), gamepad=(self), geolocation=(self), "
    "gyroscope=(self), hid=(self), identity-credentials-get=(self), idle-detection=(self), local-fonts=(self), "
    "magnetometer=(self), microphone=(self), midi=(self), otp-credentials=(self), payment=(self), "
    "picture-in-picture=*, publickey-credentials-create=(self), publickey-credentials-get=(self), "
    "screen-wake-lock=(self), serial=(self), speaker-selection=(self), storage-access=*, usb=(self), "
    "web-share=(self), window-management=(self), xr-spatial-tracking=(self)"
)
_DEFAULTS_SINCE = (9,)  # earlier versions list other features, and lack the cross-origin headers
_SWITCHES = ("upgrade-insecure-requests", "block-all-mixed-content")
_ASKS_FOR_NONCE = {
    "script-src": rb"""(?:csp_nonce|SecureHeaders::nonce)\((?!\s*["']style)""",
    "style-src": rb"""(?:csp_nonce|SecureHeaders::nonce)\(\s*["']style""",
}


def write_secure_headers(config: LaravelConfig, parameter: str) -> None:
    app, options = config.app, config.of_package("secure-headers")
    evaluator, exchange = app.evaluator, app.exchange
    is_current = app.has_at_least("bepsvpt/secure-headers", _DEFAULTS_SINCE)
    for name, default in _PLAIN_DEFAULTS.items():
        has_default = is_current or not name.startswith("Cross")
        value = option_or(options, name.lower(), app.text(default) if has_default else None)
        evaluator.when(value, options.span, partial(exchange.send, name, value))
    send_features = partial(exchange.send, "Permissions-Policy")
    if (features := option_or(options, "permissions-policy", ABSENT)) is ABSENT:
        send_features(app.text(_DEFAULT_FEATURES if is_current else HOLE))
    else:
        value = policy(features, _feature, ", ", options.span)
        evaluator.when(setting(features, "enable"), options.span, partial(send_features, value))
    if csp := setting(options, "csp"):
        evaluator.when(setting(csp, "enable"), options.span, partial(_send_csp, app, csp))
    if isinstance(options, TableValue):  # Its keys name headers, and are no writes of their own.
        exchange.used_names.update(key.span for key in options.keys.values())


def _send_csp(app: FrameworkApplication[PhpEvaluator], section: Value) -> None:
    with_nonce = [name for name, pattern in _ASKS_FOR_NONCE.items() if app.mentions((".php",), pattern)]

    def spell(name: str, options: Value) -> str:
        if name in _SWITCHES:
            return name if options is True else ""
        words = _words(name, options)
        if name in with_nonce and words != ["'none'"]:
            words = with_nonce_on_request(words)
        is_bare = name in ("sandbox", "trusted-types") and setting(options, "enable")
        return " ".join([name, *words]) if words or is_bare else ""

    span = getattr(section, "span", app.span)
    missing = {name: None for name in with_nonce if setting(section, name) is None}
    directives = replace(section, entries=section.entries | missing) if isinstance(section, TableValue) else section
    value = policy(directives, spell, "; ", span)
    app.exchange.send(CSP_HEADER, value, span=span, report_only=setting(section, "report-only"))


def _if_on(options: Value, name: str, word: str) -> list[str]:
    """Return the word that a switch adds, or a `HOLE` if it is not known whether the switch is on."""
    value = setting(options, name)
    if value is True:
        return [word]
    return [HOLE] if value else []


def _feature(name: str, options: Value) -> str:
    if name == "enable":
        return ""
    if setting(options, "none") is True:
        return f"{name}=()"
    if setting(options, "*") is True:
        return f"{name}=*"
    origins = [origin for origin in words_of(setting(options, "origins")) if "://" in origin or HOLE in origin]
    return allowlist(name, [*_if_on(options, "none", HOLE), *_if_on(options, "self", "self"), *origins])


def _words(name: str, options: Value) -> list[str]:
    """Return what follows a directive's name."""
    if name in ("report-uri", "report-to"):
        return list(filter(None, words_of(options)))
    if not isinstance(options, TableValue):
        return [HOLE] if options and name not in ("enable", "report-only") else []
    if name in ("sandbox", "trusted-types") and not setting(options, "enable"):
        return []
    if setting(options, "none") is True:
        return ["'none'"]
    words: list[str] = []
    for key in map(str, options.entries):
        if key in CSP_KEYWORDS or key == "allow-duplicates":
            words += _if_on(options, key, f"'{key}'")
        elif name == "sandbox" and key != "enable":
            words += _if_on(options, key, key)
    words += [f"{scheme.rstrip(':')}:" for scheme in words_of(setting(options, "schemes"))]
    for algorithm in ("sha256", "sha384", "sha512"):
        words += [f"'{algorithm}-{digest}'" for digest in words_of(setting(options, "hashes", algorithm))]
    return list(filter(None, [*words, *words_of(setting(options, "allow")), *words_of(setting(options, "policies"))]))
