"""This module describes every script of each payment, sign-in and admin page, own and inline ones too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.window import ScriptLoad, Window
from embedlint.core.groups import grouped
from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.values import shown
from embedlint.inventory.entitlements import Approval, Entitlement, Reviewer, script_grant
from embedlint.inventory.entries import address, page_name, script_status
from embedlint.pages.grants import SCRIPT
from embedlint.pages.model import Model, Page

INLINE, OWN, COMPUTED = "inline", "own", "computed"


class SensitivePages(NamedTuple):
    """These are pages of one kind that have the same scripts and headers."""

    kind: str
    stack: str  # what serves them, which distinguishes two deployments of one page
    names: list[str]
    scripts: list[Entitlement]  # in document order
    headers: tuple[tuple[str, str | None], ...]  # each policy header that is sent; `None` if its value is not known


def sensitive_pages(reviewer: Reviewer) -> list[SensitivePages]:
    pages = (page for page in reviewer.model.pages if page.sensitive and reviewer.covers(page.span.path))
    entries = (
        SensitivePages(
            str(page.sensitive), page.site.stack, [page_name(page)], list(_scripts(page, reviewer)), _headers(page)
        )
        for page in pages
    )
    groups = []
    for alike in grouped((_contents(entry), entry) for entry in entries).values():
        names = sorted({name for entry in alike for name in entry.names})
        groups.append(alike[0]._replace(names=names, scripts=[row._replace(routes=names) for row in alike[0].scripts]))
    return sorted(groups, key=lambda group: (group.kind != "payment", not group.scripts, group.kind, group.names))


def own_documents(page: Page, model: Model) -> Iterator[Window]:
    """Yield the page and its frames, but not a vendor's frames, whose scripts cannot reach into the page."""
    return (window for window in page.views[0].window.walk() if not model.is_third_party_frame(window))


def _contents(entry: SensitivePages) -> object:
    scripts = ((row.url, row.means, row.digest or row.span, row.approval, row.consent) for row in entry.scripts)
    return entry.kind, entry.stack, entry.headers, *scripts


def _scripts(page: Page, reviewer: Reviewer) -> Iterator[Entitlement]:
    for load in (load for window in own_documents(page, reviewer.model) for load in window.scripts):
        means = _source_of(load, reviewer.model)
        approval, consent = reviewer.approval(script_grant(load), page) if load.url else (None, None)
        if consent is None and means in (INLINE, OWN):
            approval = Approval.OWN
        origin = load.url.origin if load.url else page.site.origin
        named = "self" if origin.is_placeholder else str(origin)
        written = load.script.url.shown if load.script.url else ""
        yield Entitlement(
            origin="unknown" if means == COMPUTED else named,
            feature=SCRIPT,
            means=means,
            tool="",
            routes=[],
            span=load.script.span,
            approval=approval or Approval.NOT_REVIEWED,
            consent=consent,
            url=shown(address(load.url)) if load.url else written,
            digest=reviewer.digest_of(load, page),
        )


def _source_of(load: ScriptLoad, model: Model) -> str:
    if load.script.url is None:
        return INLINE
    if load.url is None:
        return COMPUTED
    return (script_status(load) or "perhaps pinned") if model.is_third_party(load.url.origin) else OWN


def _headers(page: Page) -> tuple[tuple[str, str | None], ...]:
    values: dict[str, str | None] = {}
    for key in POLICY_HEADERS:
        lines = (view.response.headers.get(key) for view in page.views)
        texts = {None if sent is None else ", ".join(line.value.shown for line in sent) for sent in lines}
        values[key] = texts.pop() if len(texts) == 1 else None
    return tuple((key, value) for key, value in values.items() if value != "")
