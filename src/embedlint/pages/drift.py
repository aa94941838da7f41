"""This module finds where a running site's policies differ from those that its repository gives the same routes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from embedlint.browser.comparison import Difference, differences
from embedlint.core.groups import grouped
from embedlint.core.headers import Headers
from embedlint.core.source import Unchecked
from embedlint.core.urls import Origin
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.pages.model import Drift, Model, Page, Site


def fixed_routes(checkout: Model) -> list[str]:
    """Return the pages that a crawl can ask for, whether or not a link leads to them."""
    return sorted({page.route for page in checkout.pages if page.route and not {":", "#"} & set(page.route)})


def compared(live: Model, checkout: Model) -> Model:
    sites = [site for site in checkout.sites if site.respond and site.headers_known]
    if not sites:
        reason = "nothing in the repository sets policy headers, so there was nothing to compare the site with"
        return replace(live, unchecked=(*live.unchecked, Unchecked(".", None, reason, STATE_THE_HEADERS)))
    found: list[Drift | Unchecked] = []
    loaded = (page for page in live.pages if page.route and not page.client_side)
    for origin, pages in grouped((page.site.origin, page) for page in loaded).items():
        # A staging site has a host of its own, so without a match by name it is the site that it resembles most.
        named = [site for site in sites if site.origin.host == origin.host]
        outcomes = [(site, list(_compare(pages, site, origin, checkout))) for site in named or sites]
        found += min(outcomes, key=lambda outcome: (-_shared_routes(pages, outcome[0], checkout), len(outcome[1])))[1]
    unchecked = dict.fromkeys(item for item in found if isinstance(item, Unchecked))
    drifts = tuple(item for item in found if isinstance(item, Drift))
    return replace(live, drifts=drifts, unchecked=(*live.unchecked, *unchecked))


def _shared_routes(pages: Sequence[Page], site: Site, checkout: Model) -> int:
    return len({page.route for page in pages} & {page.route for page in checkout.pages if page.site is site})


def _compare(pages: Sequence[Page], site: Site, origin: Origin, checkout: Model) -> Iterator[Drift | Unchecked]:
    assert site.respond
    sensitive = {page.route for page in checkout.pages if page.sensitive and page.site is site}
    between = cache(lambda written, sent: differences(written, sent, (origin, site.origin)))
    for page in pages:
        intended = site.respond(page.route or "/")
        if intended.location or ((intended.status or 200) >= 400 and not intended.headers.lines):
            reason = f"by the repository this path answers {intended.status}, so its headers were not compared"
            yield Unchecked(str(page.address), None, reason, "state the route's `headers` under `sites`")
            continue
        written = intended.headers.presuming()
        for key, found in grouped(
            (change.key, change) for change in between(written, page.views[0].response.headers)
        ).items():
            if sure := tuple(difference for difference in found if difference.old.known and difference.new.known):
                is_sensitive = bool(page.sensitive) or page.route in sensitive
                line = next(iter((written.get(key) or ())[-1:] or site.written[:1]), None)
                yield Drift(page, key, sure, line, is_sensitive, presumed=bool(intended.headers.doubt(key)))
            if len(sure) < len(found):
                yield _unknown(key, written, found, page)


def _unknown(key: str, written: Headers, found: Sequence[Difference], page: Page) -> Unchecked:
    span = next(
        (difference.old.span for difference in found if difference.old.span and not difference.old.known), page.span
    )
    cause = written.doubt(key) or Unchecked.at(span, "a part of this value is computed", STATE_THE_HEADERS)
    return replace(cause, reason=f"not compared with the running site: {cause.reason}")
