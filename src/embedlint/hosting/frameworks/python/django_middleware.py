"""Model the middleware of Django and its packages that sets a policy header."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.data.csp_words import DIRECTIVES, RETIRED
from embedlint.hosting.frameworks.base.policies import CSP_HEADER, NONCE, allowlist, policy, setting, words_of
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.python.application import PythonApplication
from embedlint.hosting.frameworks.python.django_nonce import uses_nonce
from embedlint.hosting.frameworks.python.responses import ResponseObject
from embedlint.interp.conditions import Question
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.languages.python_functions import text_of
from embedlint.interp.generic.languages.python_modules import PythonModule
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    either,
    key_of,
    map_options,
    options,
    pairs_of,
    table_of,
)

_KEYWORD_MODULES = ("csp.constants.", "django.utils.csp.CSP.")

_OLD_CSP_SETTINGS = (*DIRECTIVES, *RETIRED, "report-only", "exclude-url-prefixes", "include-nonce-in")


def csp_keyword(name: str, span: Span) -> Value:
    """Resolve a constant for a source of a CSP."""
    if not name.startswith(_KEYWORD_MODULES):
        return ABSENT
    word = name.rpartition(".")[2].lower().replace("_", "-")
    return Text(NONCE if word == "nonce" else f"'{word}'", span)


def decorator_name(result: UnknownValue) -> str:
    return result.name.replace("()", "").rpartition(".")[2]


@record
class MiddlewareCall:
    """This holds a response on its way through one middleware."""

    app: PythonApplication
    settings: PythonModule
    response: ResponseObject
    span: Span  # where the middleware is listed

    def setting(self, name: str, default: Value = None) -> Value:
        return self.settings.get(name, default)

    def decorator(self, name: str) -> Invocation | None:
        """Return the arguments of the view's outermost decorator with a name, unless it is for a report-only policy."""
        found = [result for result in self.response.decorators if decorator_name(result) == name]
        if not found:
            return None
        call: Invocation = getattr(found[-1].of, "call", None) or Invocation(self.span)
        return None if call.named.get("REPORT_ONLY") is True else call

    def configured(self, name: str, decorator: str) -> Value:
        override = self.decorator(decorator)
        return override.get(0, "config") if override else self.setting(name)

    def send(self, header: str, value: Value, operation: Operation = Operation.SET_IF_MISSING) -> None:
        """An empty value sends nothing."""
        filled = map_options(lambda option: None if key_of(option) in ("", False) else option, value)
        self.response.headers.send(header, filled, operation, value.span if isinstance(value, Text) else self.span)

    def send_csp(self, directives: Value, keeps_empty: bool) -> None:
        """A nonce switches `'unsafe-inline'` off, so there it matters whether this page asks for one."""

        def spell(has_nonce: bool, name: str, sources: Value) -> str:
            words = [word for word in dict.fromkeys(words_of(sources)) if has_nonce or word != NONCE]
            is_sent = words or sources is True or (keeps_empty and sources not in (None, False))
            return " ".join([name, *words]) if is_sent else ""

        if isinstance(directives, TableValue):
            entries = {name: _covering(value, self.span) for name, value in directives.entries.items()}
            directives = replace(directives, entries=entries)
        with_nonce = [words for _, sources in pairs_of(directives) if NONCE in (words := words_of(sources))]
        is_asked_for = uses_nonce(self.app.project, self.response.templates) if with_nonce else False
        matters = any("'unsafe-inline'" in words for words in with_nonce)
        has_nonce = Question(self.span) if is_asked_for is None and matters else is_asked_for is not False
        values = (policy(directives, partial(spell, case), "; ", self.span, "_") for case in (True, False))
        self.send(CSP_HEADER, either(has_nonce, *values))


def _permissions_policy(middleware: MiddlewareCall) -> None:
    def spelled(features: Value) -> Value:
        if isinstance(features, TableValue):
            features = replace(features, entries=dict(sorted(features.entries.items(), key=lambda pair: str(pair[0]))))
        return policy(features, spell, ", ", middleware.span, "_")

    def spell(name: str, origins: Value) -> str:
        return allowlist(name, [word for word in words_of(origins) if word != "none"])

    features = middleware.configured("PERMISSIONS_POLICY", "permissions_policy_override")
    middleware.send("Permissions-Policy", map_options(spelled, features), Operation.SET)


def _frame_options(middleware: MiddlewareCall) -> None:
    span, flag = middleware.span, "xframe_options_exempt"
    is_exempt = bool(middleware.decorator(flag)) or middleware.response.entries.get(flag)
    value = map_options(partial(text_functions.upper, span), middleware.setting("X_FRAME_OPTIONS", Text("DENY", span)))
    middleware.app.evaluator.when(is_exempt, span, lambda: None, partial(middleware.send, "X-Frame-Options", value))


def _security(middleware: MiddlewareCall) -> None:
    def joined(value: Value) -> Value:
        return Text(",".join(words_of(value)), middleware.span) if isinstance(value, TableValue) else value

    for header in ("Referrer-Policy", "Cross-Origin-Opener-Policy"):
        value = middleware.setting(f"SECURE_{header.upper().replace('-', '_')}", Text("same-origin", middleware.span))
        middleware.send(header, map_options(joined, value))


def _built_in_csp(middleware: MiddlewareCall) -> None:
    directives = middleware.configured("SECURE_CSP", "csp_override")
    middleware.app.evaluator.for_each_option(directives, partial(middleware.send_csp, keeps_empty=False))


def _django_csp(middleware: MiddlewareCall) -> None:
    """Version 4 has one setting, and the versions before it have one for each directive."""
    evaluator, version = middleware.app.evaluator, middleware.app.version_of("django-csp")
    names = [name for name in middleware.settings.scope.entries if name.startswith("CSP_")]
    prefixed = _dashed({name.removeprefix("CSP_"): middleware.setting(name) for name in names})
    old = {name: value for name, value in prefixed.items() if name in _OLD_CSP_SETTINGS}
    is_old_version = version < (4,) if version else bool(old)

    def send(given: Value) -> None:
        span = getattr(given, "span", middleware.span)
        if given is not None:
            directives, excluded = setting(given, "DIRECTIVES"), setting(given, "EXCLUDE_URL_PREFIXES")
            evaluator.for_each_option(directives, partial(_send_directives, middleware, excluded, span))
        elif is_old_version:
            evaluator.when(old.pop("report-only", False), span, lambda: None, partial(_send_old, middleware, old))

    evaluator.for_each_option(middleware.setting("CONTENT_SECURITY_POLICY"), send)


def _dashed(settings: dict[str, Value]) -> dict[str, Value]:
    return {name.lower().replace("_", "-"): value for name, value in settings.items()}


def _send_old(middleware: MiddlewareCall, directives: dict[str, Value]) -> None:
    """Version 3 adds the nonce to `default-src` unless told otherwise, and makes a directive that is missing."""
    span, excluded = middleware.span, directives.pop("exclude-url-prefixes", None)
    directives.setdefault("default-src", Text("'self'", span))
    for name in words_of(directives.pop("include-nonce-in", Text("default-src", span))):
        if directives.get(name) is not None or uses_nonce(middleware.app.project, middleware.response.templates):
            directives[name] = table_of(span, (directives.get(name), Text(NONCE, span)))
    _send_directives(middleware, excluded, span, TableValue(span, directives))


def _send_directives(middleware: MiddlewareCall, excluded: Value, span: Span, given: Value) -> None:
    prefixes, path = words_of(excluded), middleware.app.exchange.path
    if middleware.decorator("csp_exempt") or (HOLE not in path and path.startswith(tuple(prefixes))):
        return
    directives = builtins.merged(span, TableValue(span, {"default-src": Text("'self'", span)}), given)
    for decorator in ("csp", "csp_replace", "csp_update"):
        if call := middleware.decorator(decorator):
            named = TableValue(span, _dashed(call.named), complete=HOLE not in call.named)
            named.entries.pop("report-only", None)
            changes = builtins.merged(span, call.get(0, "config") or named)
            for name, sources in changes.entries.items() if decorator == "csp_update" else ():
                changes.entries[name] = table_of(span, (directives.entries.get(name), sources))
            directives = changes if decorator == "csp" else builtins.merged(span, directives, changes)
    is_open = HOLE in "".join(prefixes) or any(name.startswith("_csp") for name in middleware.response.entries)
    middleware.send_csp(UnknownValue(span) if is_open or not directives.complete else directives, keeps_empty=True)


def _covering(sources: Value, span: Span) -> Value:
    """Leave the sources of one directive open where they depend on a condition, so that the others stay known."""
    given = [option for option in options(sources) if option is not None]
    return Text(text_of(sources), span) if isinstance(sources, ChoiceValue) and len(given) == sources.size else sources


MIDDLEWARE: dict[str, Callable[[MiddlewareCall], None]] = {
    "django_permissions_policy.PermissionsPolicyMiddleware": _permissions_policy,
    "django.middleware.security.SecurityMiddleware": _security,
    "django.middleware.clickjacking.XFrameOptionsMiddleware": _frame_options,
    "django.middleware.csp.ContentSecurityPolicyMiddleware": _built_in_csp,
    "csp.middleware.CSPMiddleware": _django_csp,
    "csp.contrib.rate_limiting.RateLimitedCSPMiddleware": _django_csp,
}
