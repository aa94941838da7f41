"""Flask-Talisman 1.1."""

from __future__ import annotations

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.python.instances import library_part
from embedlint.hosting.frameworks.python.policies import entries_of, words_of
from embedlint.hosting.frameworks.python.response_object import ResponseObject
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.conditions import Question
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    ExternalObject,
    Guards,
    Value,
    options_of,
    string_of,
    truth,
)

INSTALLED = "talisman"

_DEFAULTS = {
    "permissions_policy": "browsing-topics=()",
    "content_security_policy": "default-src 'self'; object-src 'none'",
    "frame_options": "SAMEORIGIN",
    "referrer_policy": "strict-origin-when-cross-origin",
}


def model(python: WebInterpreter) -> dict[str, Value]:
    def install(call: Arguments) -> ExternalObject:
        if app := library_part(call.get(0, "app")):
            app.uses.append(ExternalObject(INSTALLED, None, call, python.guards))
        return ExternalObject("flask_talisman.Talisman()", None, call, python.guards)

    known: dict[str, Value] = dict.fromkeys(("Talisman", "Talisman().init_app"), install)
    known |= {name: Text(name, Span(python.project.read(""), 0, 0)) for name in ("DENY", "SAMEORIGIN")}
    return {f"flask_talisman.{name}": value for name, value in known.items()}


def apply(
    installed: ExternalObject, response: ResponseObject, decorators: list[ExternalObject], guards: Guards
) -> None:
    assert installed.call
    on_view = [
        decorator.call for decorator in decorators if decorator.name == "flask_talisman.Talisman()()" and decorator.call
    ]
    calls = [*on_view[-1:], installed.call]

    def option(name: str) -> tuple[Value, Span]:
        call = next((given for given in calls if name in given.named or HOLE in given.named), calls[-1])
        default = Text(_DEFAULTS[name], call.span) if name in _DEFAULTS else None
        return call.get(None, name, default), call.span

    nonce_in = words_of(option("content_security_policy_nonce_in")[0] or Text("", installed.call.span))
    for header, name in (
        ("Feature-Policy", "feature_policy"),
        ("Permissions-Policy", "permissions_policy"),
        ("X-Frame-Options", "frame_options"),
        ("Content-Security-Policy", "content_security_policy"),
        ("Referrer-Policy", "referrer_policy"),
    ):
        policy, span = option(name)
        is_csp = name == "content_security_policy"
        report_only = truth(option("content_security_policy_report_only")[0]) if is_csp else False
        if truth(policy) is False or report_only:
            continue
        value = _value(name, policy, nonce_in, span) if len(options_of(policy)) == 1 else UNKNOWN
        report_uri = option("content_security_policy_report_uri")[0]
        if is_csp and truth(report_uri) is not False and isinstance(value, Text) and "report-uri" not in value.value:
            value = Text(f"{value.value}; report-uri {string_of(report_uri)}", value.span)
        response.write(Text(header, span), value, span, (*guards, Question(span)) if report_only is None else guards)


def _value(name: str, policy: Value, nonce_in: list[str], span: Span) -> Value:
    is_plain = name in ("permissions_policy", "frame_options", "referrer_policy")
    if isinstance(policy, Text) and is_plain:
        return policy if policy.span.text else Text(policy.value, span)
    if isinstance(policy, Text):
        parts = [part.strip().partition(" ") for part in policy.value.split(";")]
        entries: dict[str, Value] | None = {directive: Text(sources, span) for directive, _, sources in parts}
    else:
        entries = entries_of(policy)
    if entries is None or not isinstance(policy, Text | DictValue):
        return UNKNOWN
    if is_plain:
        return Text(", ".join(f"{feature}={_printed(value)}" for feature, value in entries.items()), policy.span)
    nonce = dict.fromkeys(nonce_in, f" 'nonce-{HOLE}'")
    return Text(
        "; ".join(
            f"{directive} {' '.join(words_of(value))}{nonce.get(directive, '')}" for directive, value in entries.items()
        ),
        policy.span,
    )


def _printed(value: Value) -> str:
    """Talisman prints a list as Python does, which no browser can read."""
    if isinstance(value, list) and HOLE not in "".join(words := words_of(value)):
        return str(tuple(words) if getattr(value, "is_tuple", False) else words)
    return string_of(value)
