"""This module finds what a run did not reach: pages, a site's header, or work that embedlint failed at."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import flatten
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Unchecked
from embedlint.pages.model import Model, Page


def has_pages(model: Model) -> bool:
    return any(page.is_document for page in model.pages)


def lack_of_pages(model: Model) -> Iterator[Unchecked]:
    if not has_pages(model):
        reason = "no page was found, so no header was checked against a page"
        yield Unchecked(".", None, reason, "state `root` or `routes` under `sites` in .embedlint.yaml")


def sites_with_unknown_header(model: Model) -> int:
    """Count the sites with a page whose `Permissions-Policy` is not known, be it presumed or without any source."""
    return len({page.site for page in model.pages if page.is_document and _has_unknown_policy(page)})


def _has_unknown_policy(page: Page) -> bool:
    return not page.site.headers_known or any(view.response.headers.doubt(PERMISSIONS_POLICY) for view in page.views)


def files_under_unknown_header(model: Model) -> Iterator[str]:
    """Yield the files that make up each page with a header that is neither known nor presumed."""
    for page in model.pages:
        if any(view.response.headers.presuming().doubts for view in page.views):
            yield page.span.path
            yield from (item.span.path for item in flatten(page.content) if hasattr(item, "span"))


def failures_in(model: Model) -> list[Unchecked]:
    """Return the internal errors, also those met on a path that is no page."""
    doubts = (doubt.cause for doubt in model.doubts)
    return [item for item in dict.fromkeys([*model.unchecked, *doubts]) if item.is_failure]
