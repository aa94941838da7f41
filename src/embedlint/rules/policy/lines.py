"""This module provides the header lines that the policy rules read."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.allowlists import FEATURE_POLICY, Declaration, line_declarations
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.memo import kept_on_owner
from embedlint.pages.model import Model, Page


@kept_on_owner
def lines_of(model: Model) -> dict[Header, list[Page]]:
    """Return every line that is written or sent, with the pages that get it."""
    found: dict[Header, list[Page]] = {}
    for site in model.sites:
        for line in (*site.written, *(line for _, response in site.samples for line in response.headers.lines)):
            found.setdefault(line, [])
    for page in model.pages:
        for line in page.views[0].response.headers.lines if page.route else ():
            found.setdefault(line, []).append(page)
    return found


def declarations_of(model: Model) -> Iterator[tuple[Declaration, list[Page]]]:
    """Yield every entry of both policy headers."""
    for line, pages in lines_of(model).items():
        if line.key in (PERMISSIONS_POLICY, FEATURE_POLICY):
            yield from ((declaration, pages) for declaration in line_declarations(line))
