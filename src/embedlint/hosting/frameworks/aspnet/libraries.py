"""The libraries NetEscapades.AspNetCore.SecurityHeaders and NWebsec."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.interp.generic import builtins
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    concatenated,
    map_options,
    string,
)

_CSP, _FRAMES, _PERMISSIONS = "Content-Security-Policy", "X-Frame-Options", "Permissions-Policy"
_SECURE_FEATURES = [
    "accelerometer",
    "autoplay",
    "camera",
    "display-capture",
    "encrypted-media",
    "fullscreen",
    "geolocation",
    "gyroscope",
    "magnetometer",
    "microphone",
    "midi",
    "payment",
    "picture-in-picture",
    "publickey-credentials-get",
    "screen-wake-lock",
    "sync-xhr",
    "usb",
    "web-share",
    "xr-spatial-tracking",
]
_DEFAULTS = {
    "AddDefaultSecurityHeaders": {
        _FRAMES: "DENY",
        "Referrer-Policy": "strict-origin-when-cross-origin",
        _CSP: "object-src 'none'; form-action 'self'; frame-ancestors 'none'",
        # Older versions do not send these.
        "Cross-Origin-Opener-Policy": HOLE,
        "Cross-Origin-Embedder-Policy": HOLE,
    },
    "AddPermissionsPolicyWithDefaultSecureDirectives": {
        _PERMISSIONS: ", ".join(f"{feature}=()" for feature in _SECURE_FEATURES)
    },
    "AddFrameOptionsDeny": {_FRAMES: "DENY"},
    "AddFrameOptionsSameOrigin": {_FRAMES: "SAMEORIGIN"},
    "AddReferrerPolicyNone": {"Referrer-Policy": ""},
}
_DEFAULTS["AddDefaultApiSecurityHeaders"] = {
    **_DEFAULTS["AddDefaultSecurityHeaders"],
    **_DEFAULTS["AddPermissionsPolicyWithDefaultSecureDirectives"],
    _CSP: "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}
# Names that are not just their method's name with dashes.
_NAMES = {
    "federated-learning-of-cohorts-calculation": "interest-cohort",
    "serial-permissions": "serial",
    "image-src": "img-src",
    "form-actions": "form-action",
    "base-uris": "base-uri",
    "report-uris": "report-uri",
}
_SOURCES = {"Data": "data:", "Blob": "blob:", "OverHttps": "https:", "OverInsecureHttp": "http:", "All": "*"}
_SOURCES |= {"WithNonce": f"'nonce-{HOLE}'", "WithHashTagHelper": f"'sha256-{HOLE}'"}
_KEYWORDS = (
    "Self",
    "None",
    "UnsafeInline",
    "UnsafeEval",
    "UnsafeHashes",
    "StrictDynamic",
    "WasmUnsafeEval",
    "ReportSample",
)


def _dashed(name: str) -> str:
    dashed = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name.removeprefix("Add")).lower().replace("-sources", "-src")
    return _NAMES.get(dashed, dashed)


def _built(app: FrameworkApplication[CSharpEvaluator], header: str, configure: Value, span: Span) -> Value:
    """Run a function that is given a builder of directives, and write them out."""
    directives = TableValue(span, guards=app.evaluator.guards)
    is_structured = header == _PERMISSIONS

    def add_source(sources: TableValue, call: Invocation) -> Value:
        def put(_: Value, value: Value) -> None:
            quote = Text('"' * is_structured, call.span)
            app.evaluator.put(sources, None, concatenated(call.span, (quote, value, quote)))

        if call.name in ("From", "For", "To", "CustomSources", "Uris", "Add", "AddRange"):
            for given in call.arguments:
                app.evaluator.each(given, put, call.span) if isinstance(given, TableValue) else put(None, given)
        elif digest := re.fullmatch(r"WithHash(?:Sha)?(\d+)", call.name):
            put(None, Text(f"'sha{digest[1]}-{string(call.get(0))}'", call.span))
        else:
            word = _dashed(call.name) if is_structured or call.name.startswith("Allow") else f"'{_dashed(call.name)}'"
            is_word = call.name in _KEYWORDS or call.name.startswith("Allow")
            app.evaluator.put(sources, None, Text(word if is_word else _SOURCES.get(call.name, HOLE), call.span))
        return SourceBuilder(partial(add_source, sources))

    def add_directive(call: Invocation) -> Value:
        is_custom, sources = call.name.startswith("AddCustom"), TableValue(call.span, guards=app.evaluator.guards)
        if call.name == "AddDefaultSecureDirectives":
            for feature in _SECURE_FEATURES:
                app.evaluator.put(
                    directives, Text(feature, call.span), TableValue(call.span, {0: Text("none", call.span)})
                )
            return builder
        app.evaluator.put(directives, call.get(0) if is_custom else Text(_dashed(call.name), call.span), sources)
        if is_custom and len(call.arguments) > 1:
            sources.entries["whole"] = call.get(1)
        if isinstance(call.get(0), FunctionValue):
            app.evaluator.invoke(call.get(0), call.span, SourceBuilder(partial(add_source, sources)))
        return SourceBuilder(partial(add_source, sources)) if call.name.startswith("Add") else builder

    def spell(name: str, sources: TableValue, text: Value) -> Value:
        words = string(text).split()
        if not is_structured:
            return Text(" ".join([name, *(["'none'"] if "'none'" in words else words)]), span)
        is_bare = "whole" in sources.entries or len(words) == 1
        allowed = "()" if "none" in words else "*" if "*" in words else " ".join(words)
        return Text(f"{name}={allowed}" if is_bare or allowed in ("()", "*") else f"{name}=({allowed})", span)

    def add_line(name: Value, sources: Value) -> None:
        text = builtins.joined(span, sources, Text(" ", span))
        app.evaluator.put(lines, None, map_options(partial(spell, string(name), sources), text))

    builder, lines = LibraryFunction(add_directive), TableValue(span, guards=app.evaluator.guards)
    app.evaluator.invoke(configure, span, builder)
    app.evaluator.each(
        directives, lambda name, sources: app.evaluator.for_each_option(sources, partial(add_line, name)), span
    )
    text = builtins.joined(span, lines, Text(", " if is_structured else "; ", span))
    return text if isinstance(configure, FunctionValue) else UnknownValue(span)


class SourceBuilder(LibraryFunction):
    def member(self, name: str) -> Value:
        return self


@dataclass(eq=False)
class HeaderPolicyCollection(LibraryObject):
    """NetEscapades' `HeaderPolicyCollection`."""

    app: FrameworkApplication[CSharpEvaluator]
    headers: TableValue

    def receive(self, call: Invocation) -> Value:
        app, name, span = self.app, call.name, call.span
        header = header_called(name.removeprefix("Add"))
        given: dict[Value, Value] = {
            Text(key, span): Text(value, span) for key, value in _DEFAULTS.get(name, {}).items()
        }
        if name == "Copy":
            return HeaderPolicyCollection(app, builtins.merged(span, self.headers))
        if name in ("AddCustomHeader", "RemoveCustomHeader", "Remove"):
            given = {call.get(0): call.get(1)}
        elif header and header.startswith("Cross"):
            given = {Text(header, span): chosen(app, call.get(0), span)}
        elif header and call.get(1, "asReportOnly") is not True:
            given = {Text(header, span): _built(app, header, call.get(0, "configure"), span)}
        elif name.startswith("AddReferrerPolicy") and not given:
            given = {Text("Referrer-Policy", span): Text(_dashed(name.removeprefix("AddReferrerPolicy")), span)}
        for key, value in given.items():
            app.evaluator.put(self.headers, key, value)
        return self

    def write(self) -> None:
        write = self.app.exchange.write
        self.app.evaluator.each(
            self.headers, lambda name, value: write("set", name, value, name.span), self.headers.span
        )


def policies(app: FrameworkApplication[CSharpEvaluator], given: Value, span: Span) -> Value:
    """From a collection, or from a function that fills one."""
    if given is not None and not isinstance(given, FunctionValue):
        return given
    made = HeaderPolicyCollection(app, TableValue(span, guards=app.evaluator.guards))
    app.evaluator.invoke(given, span, made)
    return made


def chosen(app: FrameworkApplication[CSharpEvaluator], configure: Value, span: Span) -> Value:
    """Return the name of the method that a function calls on its argument, as a header spells it."""
    names: list[str] = []
    app.evaluator.invoke(configure, span, LibraryFunction(lambda call: names.append(call.name)))
    return Text(_dashed(names[0]), span) if len(set(names)) == 1 else UnknownValue(span)


def nwebsec_header(app: FrameworkApplication[CSharpEvaluator], call: Invocation) -> tuple[str, Value]:
    """What `UseCsp`, `UseXfo` or `UseReferrerPolicy` sets. Other libraries have methods of the same names."""
    header = {"UseCsp": _CSP, "UseXfo": _FRAMES}.get(call.name, "Referrer-Policy")
    if not any(app.project.mentions(path, b"NWebsec") for path in app.project.ending(".csproj", ".props")):
        return header, UnknownValue(call.span)
    value = _built(app, header, call.get(0), call.span) if header == _CSP else chosen(app, call.get(0), call.span)
    return header, Text(value.value.replace("-", "").upper(), call.span) if call.name == "UseXfo" and isinstance(
        value, Text
    ) else value
