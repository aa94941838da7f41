"""The middleware of Django and its packages that sets a policy header."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.headers import CSP
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.data.csp_words import DIRECTIVES, RETIRED
from embedlint.hosting.frameworks.header_writes import (
    Operation,
)
from embedlint.hosting.frameworks.python.django_nonce import uses_nonce
from embedlint.hosting.frameworks.python.policies import (
    NONCE,
    content_security_policy,
    entries_of,
    permissions_policy,
    words_of,
)
from embedlint.hosting.frameworks.python.response_object import ResponseObject
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    Guards,
    ListValue,
    Value,
    either,
    truth,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.versions import Ecosystem, dependency_version


@record
class MiddlewareCall:
    """A response on its way through one middleware."""

    project: Project
    response: ResponseObject
    settings: dict[str, Value]
    path: str
    span: Span  # where the middleware is listed
    guards: Guards

    def decorator(self, *names: str) -> Arguments | None:
        """Return the arguments of the view's outermost decorator with one of these names."""
        found = [decorator for decorator in self.response.decorators if decorator.last_name.removesuffix("()") in names]
        return found[-1].call or Arguments(self.span) if found else None

    def write(self, name: str, value: Value, operation: Operation = Operation.SET) -> None:
        span = value.span if isinstance(value, Text) else self.span
        if truth(value) is not False:
            self.response.write(Text(name, span), value, span, self.guards, operation)

    def write_csp(self, entries: dict[str, Value] | None, span: Span, keeps_empty: bool) -> None:
        """A nonce switches `'unsafe-inline'` off, so there it matters whether this page asks for one."""
        words = [words_of(sources) for sources in (entries or {}).values()]
        has_nonce = uses_nonce(self.project, self.response.templates) if any(NONCE in own for own in words) else False
        if has_nonce is None and not any(NONCE in own and "'unsafe-inline'" in own for own in words):
            has_nonce = True
        cases = (True, False) if has_nonce is None else (has_nonce,)
        value = either(content_security_policy(entries, span, keeps_empty, case) for case in cases)
        self.write(CSP.title(), value, Operation.SET_IF_MISSING)


def _permissions_policy(middleware: MiddlewareCall) -> None:
    override = middleware.decorator("permissions_policy_override")
    policy = override.get(0, "config") if override else middleware.settings.get("PERMISSIONS_POLICY")
    if policy is not None:
        middleware.write("Permissions-Policy", permissions_policy(policy))


def _frame_options(middleware: MiddlewareCall) -> None:
    is_exempt = (
        True
        if middleware.decorator("xframe_options_exempt")
        else middleware.response.attributes.get("xframe_options_exempt")
    )
    value = middleware.settings.get("X_FRAME_OPTIONS", Text("DENY", middleware.span))
    if not truth(is_exempt):
        upper = Text(value.value.upper(), value.span) if isinstance(value, Text) else UNKNOWN
        middleware.write("X-Frame-Options", upper if truth(is_exempt) is False else UNKNOWN, Operation.SET_IF_MISSING)


def _security(middleware: MiddlewareCall) -> None:
    for header, name in (
        ("Referrer-Policy", "SECURE_REFERRER_POLICY"),
        ("Cross-Origin-Opener-Policy", "SECURE_CROSS_ORIGIN_OPENER_POLICY"),
    ):
        value = middleware.settings.get(name, Text("same-origin", middleware.span))
        is_list = isinstance(value, ListValue) and value
        middleware.write(
            header, Text(",".join(words_of(value)), middleware.span) if is_list else value, Operation.SET_IF_MISSING
        )


def _built_in_csp(middleware: MiddlewareCall) -> None:
    override = middleware.decorator("csp_override")
    policy = override.get(0, "config") if override else middleware.settings.get("SECURE_CSP")
    if truth(policy) is not False:
        middleware.write_csp(entries_of(policy), getattr(policy, "span", middleware.span), keeps_empty=False)


_OLD_CSP_SETTINGS = (*DIRECTIVES, *RETIRED, "report-only", "exclude-url-prefixes", "include-nonce-in")


def _django_csp(middleware: MiddlewareCall) -> None:
    """Version 4 has one setting, and the versions before it have one for each directive, with a default."""
    version = dependency_version(middleware.project, folder_of(middleware.span.path), Ecosystem.PYTHON, "django-csp")
    settings, policy = middleware.settings, middleware.settings.get("CONTENT_SECURITY_POLICY")
    old = {name[4:].lower().replace("_", "-"): value for name, value in settings.items() if name.startswith("CSP_")}
    old = {name: value for name, value in old.items() if name in _OLD_CSP_SETTINGS}
    if policy is not None:
        entries = (
            entries_of(policy.read("DIRECTIVES", DictValue(policy.span))) if isinstance(policy, DictValue) else None
        )
        excluded = policy.read("EXCLUDE_URL_PREFIXES", None) if isinstance(policy, DictValue) else UNKNOWN
    elif (version < (4,) if version else old) and truth(report_only := old.pop("report-only", False)) is not True:
        excluded, entries = old.pop("exclude-url-prefixes", None), old if truth(report_only) is False else None
        _add_old_nonce(old, middleware)
    else:
        return
    prefixes = words_of(excluded) if truth(excluded) is not False else []
    if _enforced(middleware, "csp_exempt") or (
        HOLE not in middleware.path and middleware.path.startswith(tuple(prefixes))
    ):
        return
    if entries is not None:
        entries = _decorated({"default-src": Text("'self'", middleware.span), **entries}, middleware)
    is_open = HOLE in "".join(prefixes) or any(name.startswith("_csp") for name in middleware.response.attributes)
    middleware.write_csp(None if is_open else entries, getattr(policy, "span", middleware.span), keeps_empty=True)


def _add_old_nonce(directives: dict[str, Value], middleware: MiddlewareCall) -> None:
    """Version 3 adds the nonce to `default-src` unless told otherwise, and makes a directive that is missing."""
    directives.setdefault("default-src", Text("'self'", middleware.span))
    for name in words_of(directives.pop("include-nonce-in", Text("default-src", middleware.span))):
        if directives.get(name) is not None or uses_nonce(middleware.project, middleware.response.templates):
            directives[name] = ListValue([*_sources(directives.get(name)), Text(NONCE, middleware.span)])


def _enforced(middleware: MiddlewareCall, decorator: str) -> Arguments | None:
    call = middleware.decorator(decorator)
    return call if call and not truth(call.named.get("REPORT_ONLY")) else None


def _decorated(entries: dict[str, Value], middleware: MiddlewareCall) -> dict[str, Value] | None:
    for decorator in ("csp", "csp_replace", "csp_update"):
        if not (call := _enforced(middleware, decorator)):
            continue
        named = {name.lower().replace("_", "-"): value for name, value in call.named.items() if name != "REPORT_ONLY"}
        given = entries_of(call.get(0, "config")) if call.get(0, "config") is not None else named
        if given is None or HOLE in given:
            return None
        if decorator == "csp_update":
            given = {name: ListValue([*_sources(entries.get(name)), *_sources(value)]) for name, value in given.items()}
        entries = given if decorator == "csp" else entries | given
    return entries


def _sources(value: Value) -> list[Value]:
    return [] if value is None else list(value) if isinstance(value, ListValue) else [value]


MIDDLEWARE: dict[str, Callable[[MiddlewareCall], None]] = {
    "django_permissions_policy.PermissionsPolicyMiddleware": _permissions_policy,
    "django.middleware.security.SecurityMiddleware": _security,
    "django.middleware.clickjacking.XFrameOptionsMiddleware": _frame_options,
    "django.middleware.csp.ContentSecurityPolicyMiddleware": _built_in_csp,
    "csp.middleware.CSPMiddleware": _django_csp,
    "csp.contrib.rate_limiting.RateLimitedCSPMiddleware": _django_csp,
}
