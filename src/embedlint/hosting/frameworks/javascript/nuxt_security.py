"""This module models the nuxt-security module, which merges its settings directive by directive."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from embedlint.core.memo import kept_on_owner
from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrites,
    Operation,
    possible_writes,
    unknown_writes,
    writes_for,
)
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.scan.names import SCRIPT_ENDINGS
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.members import entries_of, is_complete
from embedlint.interp.js.objects import ABSENT, Arr, Obj, Val, is_certain
from embedlint.project.files import Project


@value_record
class _Option:
    name: str
    header: str
    default: str
    between: str = ""  # directives; empty for a header that has none
    after_name: str = ""


FOR_ANY_RESOURCE = ("referrer-policy", "x-frame-options")  # it sends the other headers with rendered pages only
_HOOK = "nuxt-security:routeRules"
_REPORT_ONLY = "contentSecurityPolicyReportOnly"
_OPTIONS = (
    _Option(
        "permissionsPolicy",
        "Permissions-Policy",
        "camera=(), display-capture=(), fullscreen=(), geolocation=(), microphone=()",
        ",",
        "=",
    ),
    _Option(
        "contentSecurityPolicy",
        "Content-Security-Policy",
        "base-uri 'none'; font-src 'self' https: data:; form-action 'self'; frame-ancestors 'self'; "
        "img-src 'self' data:; object-src 'none'; script-src-attr 'none'; style-src 'self' https: 'unsafe-inline'; "
        "script-src 'self' https: 'unsafe-inline' 'strict-dynamic' 'nonce-{{nonce}}'; upgrade-insecure-requests",
        ";",
        " ",
    ),
    _Option("xFrameOptions", "X-Frame-Options", "SAMEORIGIN"),
    _Option("originAgentCluster", "Origin-Agent-Cluster", "?1"),
    _Option("referrerPolicy", "Referrer-Policy", "no-referrer"),
    _Option("crossOriginOpenerPolicy", "Cross-Origin-Opener-Policy", "same-origin"),
    _Option("crossOriginEmbedderPolicy", "Cross-Origin-Embedder-Policy", "credentialless"),
)
# What `strict: true` puts in place of the defaults, as of version 2.5.
_STRICT_DEFAULTS = {
    "permissionsPolicy": "accelerometer=(), autoplay=(), camera=(), display-capture=(), encrypted-media=(), "
    "fullscreen=(), geolocation=(), gyroscope=(), magnetometer=(), microphone=(), midi=(), payment=(), "
    "picture-in-picture=(), publickey-credentials-get=(), screen-wake-lock=(), sync-xhr=(self), usb=(), "
    "web-share=(), xr-spatial-tracking=()",
    "contentSecurityPolicy": "base-uri 'none'; default-src 'none'; connect-src 'self'; font-src 'self'; "
    "form-action 'self'; frame-ancestors 'self'; frame-src 'self'; img-src 'self'; manifest-src 'self'; "
    "media-src 'self'; object-src 'none'; script-src-attr 'none'; style-src 'self' 'nonce-{{nonce}}'; "
    "script-src 'self' 'strict-dynamic' 'nonce-{{nonce}}'; upgrade-insecure-requests; worker-src 'self'",
    "xFrameOptions": "DENY",
    "crossOriginEmbedderPolicy": "require-corp",
}


def security_writes(
    config: FrameworkConfig, options: Sequence[Val], rules: Sequence[tuple[str, Val]], span: Span
) -> HeaderWrites:
    """Return the module's writes, from its `options` and the matching route `rules`, the most specific last."""
    settings = [*options, *(config.at(rule, "security") for _, rule in rules)]
    enabled = [value for setting in settings if not is_nullish(value := config.at(setting, "enabled"))]
    if enabled and config.is_off(enabled[-1]):
        return ()
    strictness = [truth(config.at(given, "strict")) for given in options]
    if None in strictness:
        return unknown_writes(span, "`strict` cannot be evaluated", [option.header.lower() for option in _OPTIONS])
    defaults = _STRICT_DEFAULTS if any(strictness) else {}
    from_hooks = _hook_writes(config.runtime.project)
    rewritten = {write.key for write in from_hooks if write.condition is True}
    only_reports = any(truth(config.at(setting, _REPORT_ONLY)) for setting in settings)
    writes: HeaderWrites = ()
    for option in (option for option in _OPTIONS if option.header.lower() not in rewritten):
        if option.name == "contentSecurityPolicy" and only_reports:
            continue
        default = defaults.get(option.name, option.default)
        layers: list[Val] = [Text(default, span), *(_setting(config, given, option) for given in options)]
        for pattern, rule in rules:
            # The plain headers of `/**` rank below even the defaults.
            layers.insert(0 if pattern == "/**" else len(layers), _plain(config.at(rule, "headers"), option))
            layers.append(_setting(config, config.at(rule, "security"), option))
        writes += _merged(config, [layer for layer in layers if not is_nullish(layer)], option, span)
    return writes + from_hooks


@kept_on_owner
def _hook_writes(project: Project) -> HeaderWrites:
    """Return unknown values for the headers whose options a server plugin names, as it changes the rules at start."""
    writes: HeaderWrites = ()
    for path in (path for path in project.ending(*SCRIPT_ENDINGS) if project.mentions(path, _HOOK.encode())):
        source = project.read(path)
        start = source.text.index(_HOOK)
        named = [option.header.lower() for option in _OPTIONS if option.name in source.text]
        span, reason = source.span(start, start + len(_HOOK)), "this hook changes the settings of nuxt-security"
        writes += unknown_writes(span, reason, named) if named else possible_writes(span, reason)
    return writes


def _setting(config: FrameworkConfig, security: Val, option: _Option) -> Val:
    headers = config.at(security, "headers")
    return headers if config.is_off(headers) else config.at(headers, option.name)


def _plain(headers: Val, option: _Option) -> Val:
    entries = entries_of(headers) if isinstance(headers, Obj) else ()
    return next((value for name, value in entries if name.lower() == option.header.lower()), ABSENT)


def _merged(config: FrameworkConfig, layers: Sequence[Val], option: _Option, span: Span) -> HeaderWrites:
    directives: dict[str, str | None] = {}
    for layer in layers:
        span = span_of(layer, span)
        if config.is_off(layer) or string_of(layer) == "":
            directives = {}
        elif (own := _directives(layer, option)) is None:
            return unknown_writes(span, "this setting cannot be evaluated", [option.header.lower()])
        else:
            directives |= own
    if not directives:
        is_off = config.is_off(config.get("security", "headers"))
        return () if is_off else writes_for(Operation.REMOVE, option.header, None, span)
    parts = (f"{name}{option.after_name}{value}".strip() for name, value in directives.items() if value is not None)
    value = f"{option.between} ".join(parts).replace("{{nonce}}", HOLE) + (";" if option.between == ";" else "")
    return config.runtime.recorder.line(option.header, value, span)


def _directives(layer: Val, option: _Option) -> Mapping[str, str | None] | None:
    if isinstance(layer, Text) and layer.known:
        if not option.between:
            return {"": layer.value}
        parts = (part.strip().partition(option.after_name) for part in layer.value.split(option.between))
        return {name.strip(): value.strip() for name, _, value in parts if name}
    if not isinstance(layer, Obj) or not is_complete(layer):
        return None
    directives: dict[str, str | None] = {}
    for name, value in entries_of(layer):
        if isinstance(value, Arr):
            sources = " ".join(string_of(item) if is_certain(item) else HOLE for item in value.items)
            directives[name] = f"({sources})" if option.after_name == "=" else sources
        elif not is_nullish(value):
            directives[name] = {"false": None, "true": ""}.get(string_of(value), string_of(value))
    return directives
