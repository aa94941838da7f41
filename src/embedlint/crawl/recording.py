"""This module collects what a crawl, or the reading of HAR files, has seen so far."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from embedlint.core.source import Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.capture import Capture, CapturedResponse, Observation, Subrequest, ViolationReport
from embedlint.crawl.masking import masked_exchange
from embedlint.crawl.secrets import Secrets

if TYPE_CHECKING:
    from embedlint.crawl.client import FetchedResponse

GONE = (404, 410)
MAX_UNPACKED_BYTES = 100_000_000  # of all bodies. Packing the later ones costs a quarter of their time

_Record = TypeVar("_Record")


class Recording:
    """A recording takes URLs and responses as they really are, and keeps them masked."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.pages: dict[Url, Url] = {}  # the real URL to the masked one
        self.exchanges: dict[Url, CapturedResponse] = {}
        self.redirected: dict[Url, Url] = {}
        self.unchecked: dict[Unchecked, None] = {}
        self.lookalikes: list[Url] = []
        self.observed: dict[Url, dict[Observation, None]] = {}
        self._violations: dict[Url, dict[ViolationReport, None]] = {}
        self._subrequests: dict[Url, dict[Subrequest, None]] = {}
        self._client_routes: dict[Url, dict[str, None]] = {}
        self._page_names: set[Url] = set()
        self._size = 0

    def name_of(self, url: Url) -> Url:
        """Return the masked URL under which a response is kept."""
        return self.pages.get(url) or self.secrets.mask_url(url)

    def has(self, url: Url) -> bool:
        return self.name_of(url) in self.exchanges

    def keep(self, exchange: CapturedResponse, page: Url | None = None) -> CapturedResponse:
        """Store a masked response. `page` is its real URL, if it is a top-level document."""
        if page:
            if page not in self.pages:
                self.pages[page] = self._unused_name(exchange.url)
                self._page_names.add(self.pages[page])
            exchange = exchange if exchange.url == self.pages[page] else replace(exchange, url=self.pages[page])
        if exchange.body:
            self._size += len(exchange.body.data)
            if self._size > MAX_UNPACKED_BYTES:
                exchange.body.pack()
        # Once its token is masked, a redirect can have the same URL as the page that it leads to.
        if exchange.url not in self.exchanges or not exchange.redirect:
            self.exchanges[exchange.url] = exchange
        return exchange

    def _unused_name(self, url: Url) -> Url:
        """Number the pages whose URLs differ only in what was masked, so that none takes another's place."""
        if url not in self._page_names:
            return url
        numbered = (Url(url.origin, url.path, f"{url.query}&embedlint-page={n}".lstrip("&")) for n in count(2))
        return next(name for name in numbered if name not in self._page_names)

    def add(self, reply: FetchedResponse, is_page: bool = False) -> CapturedResponse:
        text = None if reply.data is None else reply.text
        exchange = masked_exchange(self.secrets, reply, text, reply.data)
        return self.keep(exchange, reply.url if is_page else None)

    def add_embedded(self, reply: FetchedResponse) -> CapturedResponse | None:
        """Store a frame or a script. One that is refused to us, or fails just now, may well load for a visitor."""
        if reply.status < 400 or reply.status in GONE:
            return self.add(reply)
        self.note(reply.url, f"it answers {reply.status}", broken=True)
        return None

    def add_redirect(self, page: Url, target: Url) -> None:
        """Note that a status, a refresh or a script sent the visitor on."""
        self.redirected[self.name_of(page)] = self.name_of(target)

    def add_observations(self, document: Url, observations: Iterable[Observation]) -> None:
        mask = self.secrets.mask
        masked = (
            replace(seen, text=mask(seen.text), script=self._name(seen.script), route=self._route(document, seen.route))
            for seen in observations
        )
        self._extend(self.observed, document, masked)

    def add_violations(self, document: Url, reports: Iterable[ViolationReport]) -> None:
        mask = self.secrets.mask
        masked = (
            replace(
                report,
                blocked=mask(_needed_part(report)),
                script=self._name(report.script),
                route=self._route(document, report.route),
            )
            for report in reports
        )
        self._extend(self._violations, document, masked)

    def add_subrequests(self, document: Url, requests: Iterable[Subrequest]) -> None:
        masked = (replace(request, url=self.secrets.mask(request.url)) for request in requests)
        self._extend(self._subrequests, document, masked)

    def add_client_routes(self, document: Url, routes: Iterable[str]) -> None:
        self._extend(self._client_routes, document, (self._route(document, route) for route in routes))

    def note(self, url: Url | str, reason: str, remedy: str = "", broken: bool = False) -> None:
        place = str(self.name_of(url)) if isinstance(url, Url) else self.secrets.mask(url)
        self.unchecked[Unchecked(place, None, self.secrets.mask(reason), remedy, broken)] = None

    def capture(self) -> Capture:
        return Capture(
            pages=tuple(self.pages.values()),
            exchanges=dict(self.exchanges),
            unchecked=tuple(self.unchecked),
            secrets=frozenset(self.secrets.found),
            redirected=dict(self.redirected),
            lookalikes=tuple(self.lookalikes),
            observed=_frozen(self.observed),
            violations=_frozen(self._violations),
            subrequests=_frozen(self._subrequests),
            client_routes=_frozen(self._client_routes),
        )

    def _name(self, written: str) -> str:
        url = parse_url(written)
        return str(self.name_of(url)) if url else self.secrets.mask(written)

    def _route(self, document: Url, route: str) -> str:
        self.secrets.mask_url(Url(document.origin, *route.partition("?")[::2]))  # This notes its tokens.
        return self.secrets.mask(route)

    def _extend(self, table: dict[Url, dict[_Record, None]], document: Url, records: Iterable[_Record]) -> None:
        table.setdefault(self.name_of(document), {}).update(dict.fromkeys(records))


def _needed_part(report: ViolationReport) -> str:
    """Return what was refused. Only a script is named by more than its origin, since a path can be personal."""
    return report.blocked if "script" in report.subject else "/".join(report.blocked.split("/")[:3])


def _frozen(table: Mapping[Url, Iterable[_Record]]) -> dict[Url, tuple[_Record, ...]]:
    return {document: tuple(records) for document, records in table.items()}
