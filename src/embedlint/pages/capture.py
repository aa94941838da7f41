"""From the responses of a crawl or a HAR file to sites and pages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from embedlint.browser.loader import load
from embedlint.browser.window import Resource
from embedlint.core.content import flatten
from embedlint.core.headers import POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import Source, Unchecked
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.core.values import Text
from embedlint.crawl.capture import MAX_REDIRECTS, BodySource, Capture, Exchange
from embedlint.crawl.secrets import mask_url
from embedlint.hosting.common.interface import Response
from embedlint.pages.login_redirects import walled
from embedlint.pages.model import Model, Page, Site, View
from embedlint.pages.parties import third_party_test
from embedlint.pages.sensitivity import classify
from embedlint.pages.served_documents import Reader
from embedlint.pages.unchecked import unchecked_item
from embedlint.project.settings import Settings

# Asked for a frame or script whose URL only a script's code gave, with the origin of the document that wants it.
Download = Callable[[Url, Origin], Exchange | None]


def model_of(capture: Capture, settings: Settings, download: Download = lambda url, embedder: None) -> Model:
    responses = _Responses(capture, settings, download)
    resources = [resource for url in capture.pages if (resource := responses.resource(url))]
    answers = {resource: Response(resource.headers, resource.status) for resource in resources}
    origins = dict.fromkeys(resource.url.origin for resource in resources)
    sites = {origin: _site(origin, answers) for origin in origins}
    pages: dict[Url, Page] = {}
    for resource in resources:
        # An error page is not the page that its route names.
        sensitive, field = classify(resource.url.path if resource.status < 400 else None, resource.content, settings)
        source = responses.sources.get(resource.url) or Source(str(resource.url), "")
        views = (View(answers[resource], load(resource, responses.resource)),)
        page = Page(sites[resource.url.origin], resource.url.path, source.span(0, 0), resource.content, views)
        pages[resource.url] = replace(page, sensitive=sensitive, sensitive_field=field, captured=True)
    stated = [url.origin for site in settings.sites if site.origin and (url := parse_url(site.origin))]
    is_third_party = third_party_test([*origins, *stated], settings)
    walls = {str(url): note for url, note in walled(pages, capture.redirected).items()}
    # That it leads to sign-in says more than that it leads to another site.
    notes = [note for note in responses.unchecked if note.broken or note.path not in walls]
    return Model(
        settings=settings,
        sites=tuple(sites.values()),
        pages=tuple(pages.values()),
        unchecked=tuple(dict.fromkeys([*notes, *walls.values(), *_unresolved(pages.values(), is_third_party)])),
        sources=tuple(responses.sources.values()),
        is_third_party=is_third_party,
    )


def _unresolved(pages: Iterable[Page], is_third_party: Callable[[Origin], bool]) -> Iterator[Unchecked]:
    """What the site's own code computes. A vendor's code always does, and nobody here can change that."""
    windows = (window for page in pages for window in page.views[0].window.walk())
    items = {item: window for window in windows if window.resource for item in flatten(window.resource.content)}
    for item, window in items.items():
        for note in unchecked_item(item, window):
            if not ((url := parse_url(note.path)) and is_third_party(url.origin)):
                yield note if note.broken else replace(note, remedy="`embedlint crawl --browser` sees what runs")


def _site(origin: Origin, answers: dict[Resource, Response]) -> Site:
    samples = tuple((page.url.path, answer) for page, answer in answers.items() if page.url.origin == origin)
    written = {(line.name, line.value.value): line for _, answer in samples[::-1] for line in answer.headers.lines}
    return Site(origin, written=tuple(written.values()), samples=samples)


class _Responses:
    def __init__(self, capture: Capture, settings: Settings, download: Download) -> None:
        self.capture = capture
        self.download = download
        self.reader = Reader(settings, self._script_at)
        self.sources: dict[Url, Source] = {}
        self.unchecked = dict.fromkeys(capture.unchecked)
        self._explained = {unchecked.path for unchecked in capture.unchecked}
        self._embedder: Origin | None = None
        self.exchange = cache(self._exchange)
        self.resource = cache(self._resource)

    def _exchange(self, url: Url) -> Exchange | None:
        if not url.known:
            return None
        masked = parse_url(mask_url(str(url))) or url
        exchange = self.capture.exchanges.get(url) or self.capture.exchanges.get(masked)
        exchange = exchange or self.download(url, self._embedder or url.origin)
        if exchange is None:
            self._note(masked, "its response was not captured")
        return exchange

    def _resource(self, url: Url) -> Resource | None:
        if (exchange := self.exchange(url)) is None:
            return None
        source = self._source(exchange) if exchange.is_html else None
        self._embedder = url.origin if source else self._embedder
        content = self.reader.document(source, url, self.capture.observed.get(url, ())) if source else ()
        kept = exchange.exact if exchange.status < 400 else exchange.body
        headers = _headers(exchange)
        self.unchecked.update({doubt.cause: None for doubt in headers.doubts})
        return Resource(url, headers, content, exchange.status, kept.data if kept else None)

    def _script_at(self, url: Url) -> Source | None:
        exchange = self.exchange(url)
        for _ in range(MAX_REDIRECTS):
            if exchange is None or exchange.redirect is None:
                break
            exchange = self.exchange(exchange.redirect)
        return self._source(exchange) if exchange and exchange.status < 300 and not exchange.is_html else None

    def _source(self, exchange: Exchange) -> Source | None:
        if exchange.body is None:
            self._note(exchange.url, "its body was not captured", "export the HAR with content, and the cache disabled")
            return None
        return self.sources.setdefault(exchange.url, BodySource(str(exchange.url), exchange.body))

    def _note(self, url: Url, reason: str, remedy: str = "") -> None:
        if str(url) not in self._explained:
            self.unchecked[Unchecked(str(url), None, reason, remedy)] = None


def _headers(exchange: Exchange) -> Headers:
    source = Source(str(exchange.url), "".join(f"{name}: {value}\n" for name, value in exchange.headers))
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
