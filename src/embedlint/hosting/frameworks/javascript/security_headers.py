"""This module models the packages that set policy headers: helmet, permissions-policy and Hono's `secureHeaders`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation, one_of, perhaps, unknown_writes
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import entries_of, is_exact, iterate
from embedlint.interp.js.objects import Arr, Closure, External, Null, Obj, Val, is_certain, options_of
from embedlint.project.versions import Ecosystem, dependency_version

_CSP = "Content-Security-Policy"
_DEFAULT_DIRECTIVES = {
    "default-src": "'self'",
    "base-uri": "'self'",
    "font-src": "'self' https: data:",
    "form-action": "'self'",
    "frame-ancestors": "'self'",
    "img-src": "'self' data:",
    "object-src": "'none'",
    "script-src": "'self'",
    "script-src-attr": "'none'",
    "style-src": "'self' https: 'unsafe-inline'",
    "upgrade-insecure-requests": "",
}
_COEP, _COOP = "Cross-Origin-Embedder-Policy", "Cross-Origin-Opener-Policy"
_ONE_WORD = {"Referrer-Policy": "no-referrer", _COOP: "same-origin", _COEP: "require-corp"}  # with their defaults
_SET_NO_POLICY = "hsts noSniff hidePoweredBy xssFilter crossOriginResourcePolicy ieNoOpen dnsPrefetchControl"
_UNKNOWN = "these options cannot be evaluated"

# Each turns one option, or its absence, into a header.
Setter = Callable[[Runtime, Val, Span], HeaderWrites]


def library(runtime: Runtime) -> dict[str, web.Function]:
    def middleware(setter: Setter, call: Call) -> Val:
        choices = options_of(call.arg(0)) if call.args else (Obj(call.span),)
        writes = one_of(setter(runtime, options, call.span) for options in choices)

        def run(request: Call) -> Val:
            if headers := web.headers_of(request.arg(1)):
                headers.add(writes)
            return runtime.call(request.arg(2), [], request.span)

        return Native(call.span, run)

    def defaults(call: Call) -> Val:
        lists = {name: [Text(word, call.span) for word in words.split()] for name, words in _DEFAULT_DIRECTIVES.items()}
        return runtime.object(call.span, {name: runtime.array(call.span, words) for name, words in lists.items()})

    setters: dict[str, Setter] = {
        "helmet:": helmet_writes,
        **dict.fromkeys(("helmet:contentSecurityPolicy", "helmet-csp:"), _content_security_policy),
        **dict.fromkeys(("helmet:frameguard", "helmet:xFrameOptions", "frameguard:"), _frame_options),
        **{f"helmet:{_option_name(header)}": partial(_one_word, header) for header in _ONE_WORD},
        "permissions-policy:": _permissions_policy,
    }
    setters |= {f"helmet:{name}": lambda *_: () for name in _SET_NO_POLICY.split()}
    made: dict[str, web.Function] = {name: partial(middleware, setter) for name, setter in setters.items()}
    made["hono/secure-headers:secureHeaders"] = partial(_secure_headers, runtime)
    return {**made, "helmet:contentSecurityPolicy.getDefaultDirectives": defaults}


def helmet_writes(runtime: Runtime, options: Val, span: Span) -> HeaderWrites:
    version = dependency_version(runtime.project, runtime.folder, Ecosystem.NPM, "helmet")
    if version and version < (5,):
        reason = "the defaults of helmet before version 5 are not modelled"
        return unknown_writes(span, reason, [_CSP.lower(), "x-frame-options", "referrer-policy"])
    writes: HeaderWrites = ()
    for header, (names, setter) in _HELMET.items():
        given = next((value for name in names if not is_nullish(value := runtime.get(options, name, span))), None)
        if given is None and header == _COEP and not (version and version < (7,)):
            continue  # only versions 5 and 6 send it unasked
        choices = (Obj(span),) if given is None else options_of(given)
        writes += one_of(_option_writes(runtime, header, setter, option, span) for option in choices)
    return writes


def _option_writes(runtime: Runtime, header: str, setter: Setter, option: Val, span: Span) -> HeaderWrites:
    """Return the writes for one of helmet's options, which is an object, or a switch for the default."""
    if isinstance(option, Obj):
        return setter(runtime, option, span)
    if isinstance(option, Scalar) and option.value is not None:
        return setter(runtime, Obj(span), span) if option.value else ()
    return unknown_writes(span_of(option, span), _UNKNOWN, [header.lower()])


def _frame_options(runtime: Runtime, options: Val, span: Span) -> HeaderWrites:
    action = runtime.get(options, "action", span)
    written = "sameorigin" if is_nullish(action) else string_of(action)
    return runtime.recorder.line("X-Frame-Options", written.upper().replace("SAME-ORIGIN", "SAMEORIGIN"), span)


def _one_word(header: str, runtime: Runtime, options: Val, span: Span) -> HeaderWrites:
    policy = runtime.get(options, "policy", span)
    words = [_ONE_WORD[header]] if is_nullish(policy) else _sources(runtime, policy, span) or [HOLE]
    return runtime.recorder.line(header, ",".join(words), span, span_of(policy, span))


def _option_name(header: str) -> str:
    return header[0].lower() + header[1:].replace("-", "")


def _content_security_policy(runtime: Runtime, options: Val, span: Span) -> HeaderWrites:
    table, use_defaults, report_only = (
        runtime.get(options, key, span) for key in ("directives", "useDefaults", "reportOnly")
    )
    table = Obj(span) if is_nullish(table) else table
    if (given := directives_of(runtime, table, span)) is None or truth(use_defaults) is None:
        return unknown_writes(span, _UNKNOWN, [_CSP.lower()])
    defaults = _DEFAULT_DIRECTIVES if is_nullish(use_defaults) or truth(use_defaults) else {}
    policy = joined_directives({**{name: words.split() for name, words in defaults.items()}, **given}, ";")
    name = f"{_CSP}-Report-Only" if truth(report_only) else _CSP
    writes = runtime.recorder.line(name, policy, span, span_of(table, span))
    return perhaps(writes, "`reportOnly` cannot be evaluated") if truth(report_only) is None else writes


def _permissions_policy(runtime: Runtime, options: Val, span: Span) -> HeaderWrites:
    table = runtime.get(options, "features", span)
    if (features := directives_of(runtime, table, span)) is None:
        return unknown_writes(span, _UNKNOWN, ["permissions-policy"])
    policy = ", ".join(f"{name}=({' '.join(origins or ())})" for name, origins in features.items())
    return runtime.recorder.line("Permissions-Policy", policy, span, span_of(table, span))


_HELMET: dict[str, tuple[tuple[str, ...], Setter]] = {
    _CSP: (("contentSecurityPolicy",), _content_security_policy),
    "X-Frame-Options": (("xFrameOptions", "frameguard"), _frame_options),
    "Origin-Agent-Cluster": (
        ("originAgentCluster",),
        lambda runtime, _, span: runtime.recorder.line("Origin-Agent-Cluster", "?1", span),
    ),
    **{header: ((_option_name(header),), partial(_one_word, header)) for header in _ONE_WORD},
}


def _secure_headers(runtime: Runtime, declared: Call) -> Val:
    span = declared.span
    writes: HeaderWrites = ()
    for name, default in (("Origin-Agent-Cluster", "?1"), ("X-Frame-Options", "SAMEORIGIN"), *_ONE_WORD.items()):
        (given,) = declared.options(0, _option_name(name))
        if (is_nullish(given) and name != _COEP) or truth(given) is not False:
            value = Text(default, span) if isinstance(given, Scalar) else given
            writes += runtime.recorder.writes(Text(name, span), value, span)
    for name, serialise in ((_CSP, partial(joined_directives, between="; ")), ("Permissions-Policy", _hono_features)):
        (table,) = declared.options(0, _option_name(name))
        if directives := directives_of(runtime, table, span):
            writes += runtime.recorder.line(name, serialise(directives), span, span_of(table, span))
        elif directives is None and truth(table) is not False:
            writes += unknown_writes(span_of(table, span), _UNKNOWN, [name.lower()])
    (overwrite,) = declared.options(0, "overwrite")

    def run(call: Call) -> Val:
        runtime.call(call.arg(1), [], span)
        if headers := web.headers_of(call.arg(0)):
            replaces = is_nullish(overwrite) or truth(overwrite)
            operation = Operation.SET if replaces else Operation.SET_IF_MISSING
            headers.add(tuple(replace(write, operation=operation) for write in writes))
        return Scalar(None, span)

    return Native(span, run)


def directives_of(runtime: Runtime, table: Val, span: Span) -> dict[str, list[str] | None] | None:
    """Return the sources of each directive, which are `None` if it is switched off, or `None` if not all is known."""
    if not (isinstance(table, Obj) and is_exact(table)):
        return None
    dashed = partial(re.sub, r"(?<=[a-z\d])(?=[A-Z])", "-")
    return {dashed(name).lower(): _sources(runtime, value, span) for name, value in entries_of(table)}


def _sources(runtime: Runtime, value: Val, span: Span) -> list[str] | None:
    """Return the sources in a string or a list. A source that is computed, or may be missing, is a hole."""
    if isinstance(value, Null) or (isinstance(value, External) and "dangerouslyDisableDefaultSrc" in value.path):
        return None
    items = iterate(runtime, value, span) if any(isinstance(one, Arr) for one in options_of(value)) else [value]
    return [string_of(item) if is_certain(item) and not isinstance(item, Closure) else HOLE for item in items]


def joined_directives(directives: Mapping[str, list[str] | None], between: str) -> str:
    return between.join(" ".join([name, *words]).strip() for name, words in directives.items() if words is not None)


def _hono_features(features: Mapping[str, list[str] | None]) -> str:
    def allowlist(origins: list[str]) -> str:
        if origins in (["true"], ["*"]):
            return "*"
        listed = [] if origins in (["false"], ["none"]) else origins
        return "(" + " ".join(one if one in ("self", "src", HOLE) else f'"{one}"' for one in listed) + ")"

    return ", ".join(f"{name}={allowlist(origins)}" for name, origins in features.items() if origins is not None)
