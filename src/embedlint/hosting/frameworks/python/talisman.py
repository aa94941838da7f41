"""Model Flask-Talisman 1.1."""

from __future__ import annotations

from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.policies import CSP_HEADER, NONCE, policy, words_of
from embedlint.hosting.frameworks.python.responses import ResponseObject
from embedlint.interp.generic.languages.python_functions import argument
from embedlint.interp.generic.values import Invocation, TableValue, UnknownValue, Value, map_options, string

INSTALLED = "talisman"
# For each option: its header, and its default.
_OPTIONS = {
    "feature_policy": ("Feature-Policy", ""),
    "permissions_policy": ("Permissions-Policy", "browsing-topics=()"),
    "frame_options": ("X-Frame-Options", "SAMEORIGIN"),
    "content_security_policy": (CSP_HEADER, "default-src 'self'; object-src 'none'"),
    "referrer_policy": ("Referrer-Policy", "strict-origin-when-cross-origin"),
}


def apply(installed: Invocation, response: ResponseObject, decorators: list[UnknownValue]) -> None:
    """Write the headers. The options of a view's decorator replace those of the application."""
    on_view = [decorator.of.call for decorator in decorators if decorator.name == "flask_talisman.Talisman()()()"]
    evaluator, calls = response.evaluator, [*on_view[-1:], installed]

    def option(name: str, default: str = "") -> tuple[Value, Span]:
        call = next((given for given in calls if name in given.named or HOLE in given.named), installed)
        return argument(call, None, name, Text(default, call.span) if default else None), call.span

    nonce_in = words_of(option("content_security_policy_nonce_in")[0])
    report_uri = option("content_security_policy_report_uri")[0]

    def send(header: str, span: Span, given: Value) -> None:
        value = _spelled(header, given, nonce_in, span)
        if header == CSP_HEADER and report_uri is not None and "report-uri" not in string(value):
            value = map_options(lambda text: Text(f"{string(text)}; report-uri {string(report_uri)}", span), value)
        report_only = header == CSP_HEADER and option("content_security_policy_report_only")[0]
        evaluator.when(given, span, partial(response.headers.send, header, value, span=span, report_only=report_only))

    for name, (header, default) in _OPTIONS.items():
        given, span = option(name, default)
        evaluator.for_each_option(given, partial(send, header, span))


def _spelled(header: str, given: Value, nonce_in: list[str], span: Span) -> Value:
    def directive(name: str, sources: Value) -> str:
        return " ".join([name, *words_of(sources), *([NONCE] if name in nonce_in else [])])

    if header == "Permissions-Policy" and isinstance(given, TableValue):
        return policy(given, lambda name, origins: f"{name}={_printed(origins)}", ", ", span, "_")
    if header not in (CSP_HEADER, "Feature-Policy"):
        return given
    if isinstance(given, Text):
        parts = [part.strip().partition(" ") for part in given.value.split(";")]
        given = TableValue(given.span, {name: Text(sources, span) for name, _, sources in parts})
    return policy(given, directive, "; ", span, "_")


def _printed(value: Value) -> str:
    """Talisman prints a list as Python does, which no browser can read."""
    if not isinstance(value, TableValue) or HOLE in "".join(words := words_of(value)):
        return string(value)
    return str(tuple(words) if value.span.text.startswith("(") else words)
