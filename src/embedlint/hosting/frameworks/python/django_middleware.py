"""The middleware of Django and its packages that sets a policy header."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.data.csp_words import DIRECTIVES, RETIRED
from embedlint.hosting.frameworks.header_writes import (
    Operation,
)
from embedlint.hosting.frameworks.python.policies import (
    content_security_policy,
    entries_of,
    permissions_policy,
    words_of,
)
from embedlint.hosting.frameworks.python.reply import Reply
from embedlint.interp.python.objects import UNKNOWN, Arguments, Guards, Row, Table, Value, items_of, truth


class Passing:
    """A response on its way through one middleware, which is listed at `span`."""

    def __init__(self, reply: Reply, settings: dict[str, Value], path: str, span: Span, guards: Guards) -> None:
        self.reply, self.settings, self.path, self.span, self._guards = reply, settings, path, span, guards

    def decorator(self, *names: str) -> Arguments | None:
        """The arguments of the view's outermost decorator with one of these names."""
        found = [it for it in self.reply.decorators if it.last_name.removesuffix("()") in names]
        return found[-1].call or Arguments(self.span) if found else None

    def write(self, name: str, value: Value, operation: Operation = Operation.SET) -> None:
        span = value.span if isinstance(value, Text) else self.span
        if truth(value) is not False:
            self.reply.write(Text(name, span), value, span, self._guards, operation)


def _permissions_policy(passing: Passing) -> None:
    override = passing.decorator("permissions_policy_override")
    policy = override.get(0, "config") if override else passing.settings.get("PERMISSIONS_POLICY")
    if policy is not None:
        passing.write("Permissions-Policy", permissions_policy(policy))


def _frame_options(passing: Passing) -> None:
    is_exempt = (
        True if passing.decorator("xframe_options_exempt") else passing.reply.attributes.get("xframe_options_exempt")
    )
    value = passing.settings.get("X_FRAME_OPTIONS", Text("DENY", passing.span))
    if not truth(is_exempt):
        upper = Text(value.value.upper(), value.span) if isinstance(value, Text) else UNKNOWN
        passing.write("X-Frame-Options", upper if truth(is_exempt) is False else UNKNOWN, Operation.SET_IF_MISSING)


def _security(passing: Passing) -> None:
    for header, name in (
        ("Referrer-Policy", "SECURE_REFERRER_POLICY"),
        ("Cross-Origin-Opener-Policy", "SECURE_CROSS_ORIGIN_OPENER_POLICY"),
    ):
        value = passing.settings.get(name, Text("same-origin", passing.span))
        is_list = isinstance(value, Row) and value
        passing.write(
            header, Text(",".join(words_of(value)), passing.span) if is_list else value, Operation.SET_IF_MISSING
        )


def _built_in_csp(passing: Passing) -> None:
    override = passing.decorator("csp_override")
    policy = override.get(0, "config") if override else passing.settings.get("SECURE_CSP")
    if truth(policy) is not False:
        value = content_security_policy(entries_of(policy), getattr(policy, "span", passing.span), keeps_empty=False)
        passing.write("Content-Security-Policy", value, Operation.SET_IF_MISSING)


_OLD_CSP_SETTINGS = (*DIRECTIVES, *RETIRED, "report-only", "exclude-url-prefixes", "include-nonce-in")


def _django_csp(passing: Passing) -> None:
    """Version 4 has one setting, and the versions before it have one for each directive."""
    settings, policy = passing.settings, passing.settings.get("CONTENT_SECURITY_POLICY")
    old = {name[4:].lower().replace("_", "-"): value for name, value in settings.items() if name.startswith("CSP_")}
    old = {name: value for name, value in old.items() if name in _OLD_CSP_SETTINGS}
    if policy is not None:
        entries = entries_of(policy.read("DIRECTIVES", Table(policy.span))) if isinstance(policy, Table) else None
        excluded = policy.read("EXCLUDE_URL_PREFIXES", None) if isinstance(policy, Table) else UNKNOWN
    elif old and truth(report_only := old.pop("report-only", False)) is not True:
        excluded, entries = old.pop("exclude-url-prefixes", None), old if truth(report_only) is False else None
        for name in words_of(old.pop("include-nonce-in", Row())):
            old |= {name: Row([*items_of(old[name]), Text(f"'nonce-{HOLE}'", passing.span)])} if name in old else {}
    else:
        return
    prefixes = words_of(excluded) if truth(excluded) is not False else []
    if _enforced(passing, "csp_exempt") or (HOLE not in passing.path and passing.path.startswith(tuple(prefixes))):
        return
    if entries is not None:
        entries = _decorated({"default-src": Text("'self'", passing.span), **entries}, passing)
    is_open = HOLE in "".join(prefixes) or any(name.startswith("_csp") for name in passing.reply.attributes)
    value = content_security_policy(
        None if is_open else entries, getattr(policy, "span", passing.span), keeps_empty=True
    )
    passing.write(CSP.title(), value, Operation.SET_IF_MISSING)


def _enforced(passing: Passing, decorator: str) -> Arguments | None:
    call = passing.decorator(decorator)
    return call if call and not truth(call.named.get("REPORT_ONLY")) else None


def _decorated(entries: dict[str, Value], passing: Passing) -> dict[str, Value] | None:
    for decorator in ("csp", "csp_replace", "csp_update"):
        if not (call := _enforced(passing, decorator)):
            continue
        named = {name.lower().replace("_", "-"): value for name, value in call.named.items() if name != "REPORT_ONLY"}
        given = entries_of(call.get(0, "config")) if call.get(0, "config") is not None else named
        if given is None or HOLE in given:
            return None
        if decorator == "csp_update":
            given = {name: Row([*_sources(entries.get(name)), *_sources(value)]) for name, value in given.items()}
        entries = given if decorator == "csp" else entries | given
    return entries


def _sources(value: Value) -> list[Value]:
    return [] if value is None else list(value) if isinstance(value, Row) else [value]


MIDDLEWARE: dict[str, Callable[[Passing], None]] = {
    "django_permissions_policy.PermissionsPolicyMiddleware": _permissions_policy,
    "django.middleware.security.SecurityMiddleware": _security,
    "django.middleware.clickjacking.XFrameOptionsMiddleware": _frame_options,
    "django.middleware.csp.ContentSecurityPolicyMiddleware": _built_in_csp,
    "csp.middleware.CSPMiddleware": _django_csp,
    "csp.contrib.rate_limiting.RateLimitedCSPMiddleware": _django_csp,
}
