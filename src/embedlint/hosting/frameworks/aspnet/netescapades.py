"""Model NetEscapades.AspNetCore.SecurityHeaders: its collections of headers, its named policies and its middleware."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.aspnet.builders import SECURE_FEATURES, PolicyBuilder, chosen_option, dashed
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.base.header_libraries import not_modelled
from embedlint.hosting.frameworks.base.policies import CSP_HEADER
from embedlint.interp.generic import builtins
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    string,
)

_PACKAGE = "NetEscapades.AspNetCore.SecurityHeaders"
_FRAMES, _REFERRER = "X-Frame-Options", "Referrer-Policy"
_OPENER, _EMBEDDER = "Cross-Origin-Opener-Policy", "Cross-Origin-Embedder-Policy"
_SECURE_FEATURES = {"Permissions-Policy": ", ".join(f"{feature}=()" for feature in SECURE_FEATURES)}
# Each of these methods sets fixed values.
_FIXED = {
    "AddDefaultSecurityHeaders": {
        _FRAMES: "DENY",
        _REFERRER: "strict-origin-when-cross-origin",
        CSP_HEADER: "object-src 'none'; form-action 'self'; frame-ancestors 'none'",
        _OPENER: "same-origin",
        _EMBEDDER: "credentialless",
    },
    "AddDefaultApiSecurityHeaders": {
        _FRAMES: "DENY",
        CSP_HEADER: "default-src 'none'; frame-ancestors 'none'",
        _REFERRER: "no-referrer",
        **_SECURE_FEATURES,
        _OPENER: "same-origin",
        _EMBEDDER: "require-corp",
    },
    "AddPermissionsPolicyWithDefaultSecureDirectives": _SECURE_FEATURES,
    "AddFrameOptionsDeny": {_FRAMES: "DENY"},
    "AddFrameOptionsSameOrigin": {_FRAMES: "SAMEORIGIN"},
    "AddFrameOptionsAllowFrom": {_FRAMES: f"ALLOW-FROM {HOLE}"},
    "AddReferrerPolicyNone": {_REFERRER: ""},
}
_ISOLATES_SINCE = (1,)  # the defaults of earlier versions have neither cross-origin header
_SETS_NO_POLICY = re.compile(
    r"Add(?:StrictTransportSecurity|XssProtection|ContentTypeOptions|ReportingEndpoints|CrossOriginResourcePolicy|ExpectCT)\w*"
    r"|RemoveServerHeader|ContainsKey"
)


@dataclass(eq=False)
class HeaderPolicyCollection(LibraryObject):
    package: NetEscapades
    headers: TableValue
    unknown_calls: list[Invocation] = field(default_factory=list)

    def receive(self, call: Invocation) -> Value:
        evaluator, name, span = self.package.evaluator, call.name, call.span
        if name == "Copy":
            return HeaderPolicyCollection(self.package, builtins.merged(span, self.headers), [*self.unknown_calls])
        if name in _FIXED:
            for fixed, value in _FIXED[name].items():
                if self.package.app.has_at_least(_PACKAGE, _ISOLATES_SINCE) or fixed not in (_OPENER, _EMBEDDER):
                    self._put(fixed, Text(value, span), span)
        elif name in ("AddCustomHeader", "RemoveCustomHeader"):
            evaluator.put(self.headers, call.get(0, "header"), call.get(1, "value"))
        elif name == "Remove":
            evaluator.put(self.headers, call.get(0), ABSENT)
        elif name.startswith("AddReferrerPolicy"):
            self._put(_REFERRER, Text(dashed(name.removeprefix("AddReferrerPolicy")), span), span)
        elif header := header_called(name.removeprefix("Add").removesuffix("ReportOnly")):
            self._configure(header, call)
        elif not _SETS_NO_POLICY.fullmatch(name):
            self.unknown_calls.append(call)
        return self

    def _put(self, header: str, value: Value, span: Span) -> None:
        self.package.evaluator.put(self.headers, Text(header, span), value)

    def _configure(self, header: str, call: Invocation) -> None:
        evaluator, configure, span = self.package.evaluator, call.get(0, "configure"), call.span
        if header in (_OPENER, _EMBEDDER):
            value = chosen_option(evaluator, configure, span)
        else:
            value = PolicyBuilder(evaluator, header, configure, span).value()
        report_only = call.name.endswith("ReportOnly") or call.get(1, "asReportOnly")
        put = partial(self._put, value=value, span=span)
        evaluator.when(report_only, span, partial(put, f"{header}-Report-Only"), partial(put, header))

    def write(self) -> None:
        exchange = self.package.exchange
        exchange.write_each(self.headers)
        for call in self.unknown_calls:
            exchange.may_change(call.span, not_modelled(call.name))


class NetEscapades(FrameworkPart[CSharpEvaluator]):
    """This part keeps the named policies, and chooses one for a request."""

    def __init__(self, app: FrameworkApplication[CSharpEvaluator]) -> None:
        super().__init__(app)
        self._named: dict[str, Value] = {}  # the default has the empty name
        self._selector: Value = None

    def policy_of_middleware(self, call: Invocation) -> Value:
        """Return the policy of a call of `UseSecurityHeaders`, which takes one, names one or uses the default."""
        if isinstance(call.get(0), Text):
            return self._named.get(call.get(0).value, UnknownValue(call.span))
        if call.arguments:
            return self._collection(call.get(0), call.span)
        defaults = Invocation(call.span, name="AddDefaultSecurityHeaders")
        return self._named.get("") or self._collection(None, call.span).receive(defaults)

    def write(self, default: Value, endpoint_policy: Value, span: Span) -> None:
        """Write what the selector chooses, or else the policy that the endpoint names, or else the default."""

        def write_one(collection: Value) -> None:
            if isinstance(collection, HeaderPolicyCollection):
                collection.write()
            else:
                self.exchange.may_change(span, "the policies of this middleware cannot be followed")

        name = string(endpoint_policy)
        named = self._named.get(name) if name else None
        if HOLE in name:
            named = UnknownValue(span)
        context = UnknownValue(span, "filter", entries={"DefaultPolicy": default, "EndpointPolicy": named})
        context.entries["ConfiguredPolicies"] = TableValue(span, dict(self._named))
        selected = self._selector and self.evaluator.invoke(self._selector, span, context)
        self.evaluator.for_each_option(selected or named or default, write_one)

    def _collection(self, given: Value, span: Span) -> Value:
        """Return a collection as it is, or a new one that a function has filled."""
        if given is not None and not isinstance(given, FunctionValue):
            return given
        made = HeaderPolicyCollection(self, TableValue(span, guards=self.evaluator.guards))
        self.evaluator.invoke(given, span, made)
        return made

    def _add_policies(self, registration: Invocation) -> Value:
        def configure(call: Invocation) -> Value:
            if call.name.startswith("SetPolicySelector"):
                self._selector = call.get(0)
            elif call.name in ("SetDefaultPolicy", "AddPolicy"):
                name = string(call.get(0)) if call.name == "AddPolicy" else ""
                self._named[name] = self._collection(call.get(-1), call.span)
            return builder

        builder = LibraryFunction(configure)
        self.evaluator.invoke(registration.get(0), registration.span, builder, UnknownValue(registration.span))
        return builder

    CALLS = {
        "*.AddSecurityHeaderPolicies": _add_policies,
        "new:HeaderPolicyCollection": lambda package, call: package._collection(None, call.span),
    }
