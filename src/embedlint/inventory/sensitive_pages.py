"""This module describes every script of each payment, sign-in and admin page, own and inline ones too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.window import Window
from embedlint.core.groups import grouped
from embedlint.core.headers import POLICY_HEADERS
from embedlint.inventory.entries import page_name
from embedlint.inventory.register import Entitlement, Register
from embedlint.pages.model import Model, Page


class SensitivePages(NamedTuple):
    """These are pages of one kind that have the same scripts and headers."""

    kind: str
    stack: str  # what serves them, which distinguishes two deployments of one page
    names: list[str]
    scripts: list[Entitlement]  # in document order
    headers: tuple[tuple[str, str | None], ...]  # each policy header that is sent; `None` if its value is not known


def sensitive_pages(register: Register) -> list[SensitivePages]:
    model, entries = register.outline.model, []
    for page in model.pages:
        if page.sensitive and register.outline.covers(page.span.path):
            loads = (load for window in own_documents(page, model) for load in window.scripts)
            scripts = [register.script_entry(load, page) for load in loads]
            entries.append(SensitivePages(page.sensitive, page.site.stack, [page_name(page)], scripts, _headers(page)))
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


def _headers(page: Page) -> tuple[tuple[str, str | None], ...]:
    values: dict[str, str | None] = {}
    for key in POLICY_HEADERS:
        lines = (view.response.headers.get(key) for view in page.views)
        texts = {None if sent is None else ", ".join(line.value.shown for line in sent) for sent in lines}
        values[key] = texts.pop() if len(texts) == 1 else None
    return tuple((key, value) for key, value in values.items() if value != "")
