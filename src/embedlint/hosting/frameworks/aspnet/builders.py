"""Model the fluent builders in which NetEscapades and NWebsec take a policy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.policies import CSP_KEYWORDS, NONCE, keyword, with_nonce_on_request
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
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
    table_of,
)

SECURE_FEATURES = (
    *("accelerometer", "autoplay", "camera", "display-capture", "encrypted-media", "fullscreen", "geolocation"),
    *("gyroscope", "magnetometer", "microphone", "midi", "payment", "picture-in-picture", "publickey-credentials-get"),
    *("screen-wake-lock", "sync-xhr", "usb", "web-share", "xr-spatial-tracking"),
)
# These names are not simply their method's name with dashes.
_NAMES = {
    "federated-learning-of-cohorts-calculation": "interest-cohort",
    "serial-permissions": "serial",
    "image-src": "img-src",
    "form-actions": "form-action",
    "base-uris": "base-uri",
    "report-uris": "report-uri",
}
_CSP_DIRECTIVE = re.compile(
    r"[a-z]+-src(?:-elem|-attr)?|base-uri|form-action|frame-ancestors|sandbox|plugin-types|report-(?:uri|to)"
    r"|upgrade-insecure-requests|block-all-mixed-content|require-trusted-types-for|trusted-types"
)
_TAKE_SOURCES = ("From", "For", "To", "CustomSources", "Uris", "Add", "AddRange", "AllowPolicy", "AddCustomToken")
_FEATURE_SOURCES = {"Self": "self", "None": "none", "All": "*"}
_CSP_SOURCES = {
    "Data": "data:",
    "Blob": "blob:",
    "OverHttps": "https:",
    "OverInsecureHttp": "http:",
    "WithNonce": NONCE,
    "WithHashTagHelper": f"'sha256-{HOLE}'",
    "AllowDuplicates": "'allow-duplicates'",
}


def dashed(method: str) -> str:
    """Spell a method's name as a header does, so that `AddScriptSrc` and `ScriptSources` are `script-src`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", method.removeprefix("Add")).lower().replace("-sources", "-src")
    return _NAMES.get(name, name)


def chosen_option(evaluator: GenericEvaluator, configure: Value, span: Span) -> Value:
    """Return the option that a function such as `x => x.SameOrigin()` chooses."""
    chosen = TableValue(span, guards=evaluator.guards)

    def choose(call: Invocation) -> None:
        if not call.name.startswith("AddReport"):
            evaluator.store(chosen, "option", Text(dashed(call.name), span), UnknownValue(span))

    evaluator.invoke(configure, span, LibraryFunction(choose))
    return chosen.entries.get("option", UnknownValue(span))


@dataclass(eq=False)
class SourceBuilder(LibraryObject):
    """This collects the sources of one directive or feature. A method that is not known adds an unknown source."""

    evaluator: GenericEvaluator
    sources: TableValue
    is_feature: bool

    def member(self, name: str) -> Value:
        return self  # `Sources.Add(…)`

    def receive(self, call: Invocation) -> Value:
        if call.name in _TAKE_SOURCES:
            for given in call.arguments:
                listed = given if isinstance(given, TableValue) else table_of(call.span, [given])
                self.evaluator.each(listed, lambda _, source: self._add_source(source, call.span), call.span)
        else:
            word = _FEATURE_SOURCES.get(call.name, HOLE) if self.is_feature else _csp_word(call)
            self.evaluator.put(self.sources, None, Text(word, call.span))
        return self

    def _add_source(self, source: Value, span: Span) -> None:
        quote = Text('"' if self.is_feature else "", span)
        self.evaluator.put(self.sources, None, concatenated(span, (quote, source, quote)))


def _csp_word(call: Invocation) -> str:
    if digest := re.fullmatch(r"WithHash(?:Sha)?(\d*)", call.name):
        algorithm = f"sha{digest[1]}" if digest[1] else string(call.get(0))
        return f"'{algorithm}-{string(call.get(-1))}'"
    if call.name in _CSP_SOURCES:
        return _CSP_SOURCES[call.name]
    word = dashed(call.name)
    if word in CSP_KEYWORDS:
        return keyword(word)
    return word if word.startswith("allow-") else HOLE


class PolicyBuilder(LibraryObject):
    """This collects the directives of a CSP or a Feature-Policy, or the features of a Permissions-Policy."""

    def __init__(self, evaluator: GenericEvaluator, header: str, configure: Value, span: Span) -> None:
        self._evaluator, self._span = evaluator, span
        self._is_csp, self._is_structured = header.startswith("Content"), header == "Permissions-Policy"
        self.directives = TableValue(span, guards=evaluator.guards, complete=isinstance(configure, FunctionValue))
        evaluator.invoke(configure, span, self)

    def receive(self, call: Invocation) -> Value:
        evaluator, name = self._evaluator, dashed(call.name)
        sources = TableValue(call.span, guards=evaluator.guards)
        builder = SourceBuilder(evaluator, sources, self._is_structured)
        if call.name == "AddDefaultSecureDirectives":
            for feature in SECURE_FEATURES:
                evaluator.put(self.directives, Text(feature, call.span), table_of(call.span, [Text("none", call.span)]))
            return self
        if call.name.startswith("AddCustom"):
            evaluator.put(self.directives, call.get(0), sources)
            if len(call.arguments) > 1:
                sources.entries["whole"] = call.get(1)
        elif _CSP_DIRECTIVE.fullmatch(name) if self._is_csp else call.name.startswith("Add") and not call.arguments:
            evaluator.put(self.directives, Text(name, call.span), sources)
            if isinstance(call.get(0), Text):
                sources.entries["whole"] = call.get(0)
            evaluator.invoke(call.get(0), call.span, builder)
        else:
            self.directives.complete = False
        # NetEscapades goes on with the directive's sources, and NWebsec with the next directive.
        return builder if call.name.startswith("Add") else self

    def value(self, with_nonce: Sequence[str] = ()) -> Value:
        """Return the header's value. `with_nonce` names the directives to which a view's tag may add a nonce."""
        span = self._span
        if not self.directives.complete:  # A method that is not known may have changed any directive.
            return UnknownValue(span)

        def spell(name: str, sources: TableValue, text: Value) -> Value:
            words = string(text).split()
            if not self._is_structured:
                words = with_nonce_on_request(words) if name in with_nonce else words
                return Text(" ".join([name, *(["'none'"] if "'none'" in words else words)]), span)
            if "none" in words or "*" in words:
                return Text(f"{name}=()" if "none" in words else f"{name}=*", span)
            is_bare = "whole" in sources.entries or len(words) == 1
            return Text(f"{name}={' '.join(words)}" if is_bare else f"{name}=({' '.join(words)})", span)

        def line(name: Value, sources: Value) -> Value:
            if sources is ABSENT:
                return ABSENT
            return map_options(partial(spell, string(name), sources), builtins.joined(span, sources, Text(" ", span)))

        lines = table_of(span, (map_options(line, *pair) for pair in self.directives.pairs()))
        return builtins.joined(span, lines, Text(", " if self._is_structured else "; ", span))
