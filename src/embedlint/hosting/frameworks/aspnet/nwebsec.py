"""Model the middleware of NWebsec."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.values import Text
from embedlint.hosting.frameworks.aspnet.builders import PolicyBuilder, chosen_option
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.values import Invocation, TableValue, UnknownValue, Value, map_options

_HEADERS = {
    "UseCsp": "Content-Security-Policy",
    "UseCspReportOnly": "Content-Security-Policy-Report-Only",
    "UseXfo": "X-Frame-Options",
    "UseReferrerPolicy": "Referrer-Policy",
}
NWEBSEC_METHODS = tuple(_HEADERS)


def nwebsec_header(app: FrameworkApplication[CSharpEvaluator], call: Invocation) -> tuple[str, Value]:
    """Return the header that one of `NWEBSEC_METHODS` sets. Other libraries have methods of the same names."""
    header = _HEADERS[call.name]
    if not any(app.project.mentions(path, b"NWebsec") for path in app.project.ending(".csproj", ".props")):
        return header, UnknownValue(call.span)
    if call.name.startswith("UseCsp"):
        return header, _csp(app, header, call)
    option = chosen_option(app.evaluator, call.get(0), call.span)
    return header, map_options(_as_frame_option, option) if call.name == "UseXfo" else option


def _csp(app: FrameworkApplication[CSharpEvaluator], header: str, call: Invocation) -> Value:
    builder = PolicyBuilder(app.evaluator, header, call.get(0), call.span)
    with_nonce = app.directives_asked_for((".cshtml",), r"<{}[^<>]*nws-csp-add-nonce")
    for name in with_nonce:
        builder.directives.entries.setdefault(name, TableValue(call.span))
    return builder.value(with_nonce)


def _as_frame_option(option: Value) -> Value:
    return replace(option, value=option.value.replace("-", "").upper()) if isinstance(option, Text) else option
