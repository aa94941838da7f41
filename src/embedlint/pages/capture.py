"""This module turns the responses of a crawl or a HAR file into sites and pages."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from embedlint.browser.loader import load
from embedlint.browser.window import Resource
from embedlint.core.content import Frame, Script, Tool, flatten
from embedlint.core.headers import POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import HeaderListing, Source, Unchecked
from embedlint.core.urls import MAX_REDIRECTS, Origin, Url, parse_url
from embedlint.core.values import Text
from embedlint.crawl.capture import RECORD_TESTS, BodySource, Capture, CapturedResponse
from embedlint.crawl.secrets import Secrets
from embedlint.hosting.common.interface import Response
from embedlint.pages.client_routes import PageVisit, page_visits, visit_of_frame
from embedlint.pages.login_redirects import pages_behind_sign_in, pages_that_read_alike
from embedlint.pages.model import Model, Page, Site, View
from embedlint.pages.parties import third_party_test
from embedlint.pages.sensitivity import classify
from embedlint.pages.served_documents import ServedReader, is_among
from embedlint.pages.unchecked import unchecked_item
from embedlint.pages.violations import violations_in
from embedlint.project.settings import Settings

if TYPE_CHECKING:
    from embedlint.crawl.crawler import Crawler


def model_of(capture: Capture, settings: Settings, crawler: Crawler | None = None) -> Model:
    """Build the model of a captured site. A running `crawler` fetches what only a script's code names."""
    responses = _Responses(capture, settings, crawler)
    resources: dict[PageVisit, Resource] = {}
    for visit in (visits := page_visits(capture)):
        if crawler:
            crawler.progress(f"Pages analysed: {len(resources)} of {len(visits)}")
        if resource := responses.resource_for(visit):
            resources[visit] = resource
    answers = {visit: Response(resource.headers, resource.status) for visit, resource in resources.items()}
    origins = dict.fromkeys(visit.document.origin for visit in resources)
    sites = {origin: _site(origin, answers) for origin in origins}
    views = {visit: View(answers[visit], load(resource, responses.resource)) for visit, resource in resources.items()}
    pages = {visit: _page(visit, sites[visit.document.origin], view, responses) for visit, view in views.items()}
    stated = [url.origin for site in settings.sites if site.origin and (url := parse_url(site.origin))]
    is_third_party = third_party_test([*origins, *stated], settings)
    behind_sign_in = _behind_sign_in(
        {visit.document: pages[visit] for visit in pages if not visit.is_client_side}, capture
    )
    # That it leads to sign-in says more than that it leads to another site.
    notes = [note for note in responses.unchecked if note.broken or note.path not in behind_sign_in]
    notes += (*behind_sign_in.values(), *_unresolved(pages.values(), capture, is_third_party))
    return Model(
        settings=settings,
        sites=tuple(sites.values()),
        pages=tuple(pages.values()),
        unchecked=tuple(dict.fromkeys(notes)),
        sources=tuple(responses.sources.values()),
        is_third_party=is_third_party,
    )


def _page(visit: PageVisit, site: Site, view: View, responses: _Responses) -> Page:
    resource = view.window.resource
    assert resource
    # An error page is not the page that its route names.
    sensitive, field = classify(visit.route if resource.status < 400 else None, resource.content, responses.settings)
    source = responses.sources.get(visit.document) or Source(str(visit.document), "")
    shown = [window.resource for window in view.window.walk() if window.resource]
    return Page(
        site=site,
        route=visit.route,
        span=source.span(0, 0),
        content=resource.content,
        views=(view,),
        client_side=visit.is_client_side,
        sensitive=sensitive,
        sensitive_field=field,
        captured=True,
        query=visit.query,
        violations=tuple(violations_in(view.window, visit.violations, responses.capture)),
        unseen=frozenset(item for document in shown for item in responses.unseen.get(document, ())),
    )


def _behind_sign_in(pages: dict[Url, Page], capture: Capture) -> dict[str, Unchecked]:
    with_fields = (url for url, page in pages.items() if page.sensitive == "sign-in" and page.sensitive_field)
    whole = {url: pages[url].span.source for url in with_fields if not capture.exchanges[url].is_reduced}
    lookalikes = {*capture.lookalikes, *pages_that_read_alike(whole)}
    return {str(url): note for url, note in pages_behind_sign_in(pages, capture.redirected, lookalikes).items()}


def _unresolved(
    pages: Iterable[Page], capture: Capture, is_third_party: Callable[[Origin], bool]
) -> Iterator[Unchecked]:
    """Yield what the site's own code computes. A vendor's code always does, and nobody here can change that."""
    windows = [window for page in pages for window in page.views[0].window.walk()]
    for window in windows:
        if window.element and window.resource and window.resource.status >= 400:
            reason = f"it is the address of a frame, and answers {window.resource.status}"
            yield Unchecked(str(window.resource.url), None, reason, "correct the frame's `src`", broken=True)
    items = {item: window for window in windows for item in flatten(window.content)}
    seen_running = {*capture.observed, *capture.subrequests}
    for item, window in items.items():
        has_run = window.resource and window.resource.url in seen_running
        remedy = RECORD_TESTS if has_run else "`embedlint crawl --browser` sees what runs"
        for note in unchecked_item(item, window):
            if note.broken and (note.is_failure or note.remedy):
                yield note
            elif not ((url := parse_url(note.path)) and is_third_party(url.origin)):
                yield replace(note, remedy=remedy)


def _site(origin: Origin, answers: dict[PageVisit, Response]) -> Site:
    loaded = (visit for visit in answers if visit.document.origin == origin and not visit.is_client_side)
    samples = tuple((visit.route, answers[visit]) for visit in loaded)
    written = {(line.name, line.value.value): line for _, answer in samples[::-1] for line in answer.headers.lines}
    return Site(origin, written=tuple(written.values()), samples=samples)


class _Responses:
    def __init__(self, capture: Capture, settings: Settings, crawler: Crawler | None) -> None:
        self.capture = capture
        self.settings = settings
        self.sources: dict[Url, BodySource] = {}
        self.unseen: dict[Resource, frozenset[Frame | Script | Tool]] = {}
        self.unchecked = dict.fromkeys(capture.unchecked)
        self.resource = cache(lambda url: self.resource_for(visit_of_frame(url, capture)))
        self._crawler = crawler
        self._reader = ServedReader(settings, self._script_at, crawler.deadline if crawler else math.inf)
        self._explained = {unchecked.path for unchecked in capture.unchecked}
        self._embedder: Origin | None = None
        self._exchange = cache(self._find_exchange)
        self._headers = cache(_headers)

    def resource_for(self, visit: PageVisit) -> Resource | None:
        url = visit.document
        if (exchange := self._exchange(url)) is None:
            return None
        headers = self._headers(exchange)
        self.unchecked.update({doubt.cause: None for doubt in headers.doubts})
        is_empty = exchange.status >= 400 and exchange.body is not None and not exchange.body.data
        resource = Resource(url, headers, (), exchange.status, exchange.digests, is_empty)
        if not (exchange.is_html and (source := self._source(exchange))):
            return resource
        self._embedder = url.origin
        # A HAR file does not always say which document asked, so what a frame explains is not the page's.
        is_page = visit.subrequests and url in self.capture.pages
        own = [asked for asked in visit.subrequests if not (is_page and is_among(asked, self._requested_by_frames))]
        document = self._reader.document(source, url, visit.observed, own)
        resource = replace(resource, content=document.content)
        self.unseen[resource] = document.unseen
        return resource

    @cached_property
    def _requested_by_frames(self) -> set[Url | None]:
        exchanges, pages = self.capture.exchanges, set(self.capture.pages)
        frames = (found for url, found in exchanges.items() if url not in pages and found.is_html and found.body)
        documents = (
            self._reader.document(source, frame.url, self.capture.observed.get(frame.url), ())
            for frame in frames
            if (source := self._source(frame))
        )
        return {url for document in documents for url in document.requested}

    def _find_exchange(self, url: Url) -> CapturedResponse | None:
        if not url.known:
            return None
        exchanges = self.capture.exchanges
        if url in exchanges:
            return exchanges[url]
        masked = Secrets().mask_url(url)
        exchange = exchanges.get(masked)
        if exchange is None and self._crawler:
            exchange = self._crawler.download(url, self._embedder or url.origin)
        if exchange is None:
            self._note(masked, "its response was not captured")
        return exchange

    def _script_at(self, url: Url) -> BodySource | None:
        exchange = self._exchange(url)
        for _ in range(MAX_REDIRECTS):
            if exchange is None or exchange.redirect is None:
                break
            exchange = self._exchange(exchange.redirect)
        return self._source(exchange) if exchange and exchange.status < 300 and not exchange.is_html else None

    def _source(self, exchange: CapturedResponse) -> BodySource | None:
        if exchange.body is None:
            self._note(exchange.url, "its body was not captured", "export the HAR with content, and the cache disabled")
            return None
        if exchange.url not in self.sources:
            self.sources[exchange.url] = BodySource(exchange)
        return self.sources[exchange.url]

    def _note(self, url: Url, reason: str, remedy: str = "") -> None:
        if str(url) not in self._explained:
            self.unchecked[Unchecked(str(url), None, reason, remedy)] = None


def _headers(exchange: CapturedResponse) -> Headers:
    source = HeaderListing(str(exchange.url), "".join(f"{name}: {value}\n" for name, value in exchange.headers))
    lines, start = [], 0
    for name, value in exchange.headers:
        end = start + len(name) + len(": ") + len(value)
        lines.append(Header(name, Text(value, source.span(end - len(value), end)), source.span(start, end)))
        start = end + 1
    if not exchange.partial_headers:
        return Headers(tuple(lines))
    cause = Unchecked(source.path, None, "a 304 response need not repeat its headers", "export with the cache disabled")
    missing = (key for key in (*POLICY_HEADERS, "access-control-allow-origin") if not exchange.header(key))
    return Headers(tuple(lines), tuple(Doubt(key, cause) for key in missing))
