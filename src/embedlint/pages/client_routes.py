"""This module lists the pages of a capture: each loaded document, and each route that a router showed in one."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.urls import Url
from embedlint.crawl.capture import Capture, Observation, Subrequest, ViolationReport, policies_of


@record
class PageVisit:
    """A visit is one address, with the document whose headers were in force and all that a browser saw there."""

    document: Url
    route: str  # the path, and after it a hash route
    query: str
    is_client_side: bool
    observed: tuple[Observation, ...] | None  # None when no browser ran it
    violations: tuple[ViolationReport, ...]
    subrequests: tuple[Subrequest, ...]


def page_visits(capture: Capture) -> list[PageVisit]:
    """Return one visit for each address and set of policies, since a route can be reached from several documents."""
    visits = [_visit(url, "", capture) for url in capture.pages]
    visits += (_visit(url, route, capture) for url in capture.pages for route in capture.client_routes.get(url, ()))
    if len(visits) == len(capture.pages):
        return visits

    def key(visit: PageVisit) -> Hashable:
        return visit.document.origin, visit.route, visit.query, policies_of(capture.exchanges[visit.document].headers)

    return [_merged(alike) for alike in grouped((key(visit), visit) for visit in visits).values()]


def visit_of_frame(url: Url, capture: Capture) -> PageVisit:
    """Return a framed document with all that was seen in it, on any of its routes."""
    subrequests = capture.subrequests.get(url, ())
    return PageVisit(url, url.path, url.query, False, capture.observed.get(url), (), subrequests)


def _visit(document: Url, address: str, capture: Capture) -> PageVisit:
    location, mark, hash_route = address.partition("#")
    path, _, query = location.partition("?") if address else (document.path, "", document.query)
    observed = capture.observed.get(document)
    if observed is not None:
        # A script that the document loaded first is still running on every later route.
        observed = tuple(seen for seen in observed if seen.route == address or not (seen.route or seen.is_passing))
    violations = tuple(report for report in capture.violations.get(document, ()) if report.route == address)
    subrequests = capture.subrequests.get(document, ())
    return PageVisit(document, path + mark + hash_route, query, bool(address), observed, violations, subrequests)


def _merged(visits: list[PageVisit]) -> PageVisit:
    if len(visits) == 1:
        return visits[0]
    observed = dict.fromkeys(observation for visit in visits for observation in visit.observed or ())
    violations = dict.fromkeys(report for visit in visits for report in visit.violations)
    return replace(visits[0], observed=tuple(observed), violations=tuple(violations))
