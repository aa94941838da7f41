"""What the models of header libraries share: nonces, hashes, and libraries that have no model."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from embedlint.core.headers import CSP, PERMISSIONS_POLICY, POLICY_HEADERS, REFERRER_POLICY
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.exchange import FollowedExchange
from embedlint.hosting.frameworks.base.policies import NONCE
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.values import UnknownValue, Value
from embedlint.project.paths import is_within

# A library's name suggests which headers it sets. Each pattern must start at a word of the name.
_SUGGESTIVE_NAMES = {
    r"secur\w*headers?|helmet": POLICY_HEADERS,
    r"csp(?![a-z])|content_?security": (CSP,),
    r"(?:permissions?|feature)_?polic": (PERMISSIONS_POLICY, "feature-policy"),
    r"x_?frame|frame_?options": ("x-frame-options",),
    r"referrer_?polic": (REFERRER_POLICY,),
}


def headers_suggested_by(name: str) -> list[str]:
    """Return the headers that a library's middleware or method may set, going by its name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    if "report" in words:
        return []
    suggested = (keys for pattern, keys in _SUGGESTIVE_NAMES.items() if re.search(f"(?<![a-z])(?:{pattern})", words))
    return list(dict.fromkeys(key for keys in suggested for key in keys))


def not_modelled(name: str) -> str:
    return f"`{name}` is not modelled, and could change the headers"


def pass_unmodelled(exchange: FollowedExchange, middleware: Value) -> None:
    """Record what a library's middleware object may set, going by the name of the call that made it."""
    if isinstance(middleware, UnknownValue):
        name = middleware.name.replace("()", "")
        exchange.may_change(middleware.span, not_modelled(name), headers_suggested_by(name))


def csp_name(is_report_only: bool) -> str:
    return "Content-Security-Policy-Report-Only" if is_report_only else "Content-Security-Policy"


def write_csp(
    app: FrameworkApplication[Any], operation: Operation, value: Value, report_only: Value, span: Span
) -> None:
    """Write a CSP, as the report-only header where a library's switch says so."""

    def write(is_report_only: bool) -> None:
        app.exchange.write(operation, Text(csp_name(is_report_only), span), value, span)

    app.evaluator.branch(app.evaluator.truth(report_only, span), partial(write, True), partial(write, False))


def quoted_if_hash(source: str) -> str:
    return f"'{source}'" if source.startswith(("sha256-", "sha384-", "sha512-")) else source


def with_nonce_on_request(sources: list[str]) -> list[str]:
    """Add the nonce that a library sends only for the pages whose templates ask for one.

    Usually a nonce only allows more, so the other pages can be judged as if they had it. Where it would void
    `'unsafe-inline'` or be the only source, the directive is left open.
    """
    return [*sources, NONCE if sources and "'unsafe-inline'" not in sources else HOLE]


@kept_on_owner
def is_mentioned(app: FrameworkApplication[Any], endings: tuple[str, ...], pattern: bytes) -> bool:
    """Return whether any of an application's files with some endings matches a pattern."""
    paths = (path for path in app.project.ending(*endings) if is_within(path, app.folder))
    return any(app.project.matches(path, pattern) for path in paths)
