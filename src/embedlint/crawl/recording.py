"""What a crawl has seen so far."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.source import Unchecked
from embedlint.core.urls import Url
from embedlint.crawl.capture import Capture, Exchange, Observation
from embedlint.crawl.client import Reply
from embedlint.crawl.masking import masked_exchange, masked_url
from embedlint.crawl.secrets import Secrets

GONE = (404, 410)

MAX_UNPACKED_BYTES = 100_000_000  # of all bodies. Packing the later ones costs a quarter of their time


class Recording:
    """Takes URLs and responses as they really are, and keeps them masked."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.pages: dict[Url, Url] = {}  # the real URL to the masked one
        self.exchanges: dict[Url, Exchange] = {}
        self.observed: dict[Url, tuple[Observation, ...]] = {}
        self.redirected: dict[Url, Url] = {}
        self.unchecked: dict[Unchecked, None] = {}
        self._size = 0

    def has(self, url: Url) -> bool:
        return masked_url(url, self.secrets) in self.exchanges

    def add(self, reply: Reply) -> Exchange:
        exchange = masked_exchange(self.secrets, reply.url, reply.status, reply.headers, reply.data, text=reply.text)
        self._size += len(reply.data or b"")
        if self._size > MAX_UNPACKED_BYTES:
            for body in filter(None, {exchange.body, exchange.exact}):
                body.pack()
        # Once its token is masked, a redirect can have the same URL as the page that it leads to.
        if exchange.url not in self.exchanges or not reply.location:
            self.exchanges[exchange.url] = exchange
        return exchange

    def add_embedded(self, reply: Reply) -> Exchange | None:
        """A frame or script that is refused to us, or fails just now, may well load for a visitor."""
        if reply.status < 400 or reply.status in GONE:
            return self.add(reply)
        self.note(reply.url, f"it answers {reply.status}", broken=True)
        return None

    def add_page(self, reply: Reply) -> None:
        self.pages[reply.url] = self.add(reply).url

    def add_redirect(self, page: Url, target: Url) -> None:
        """By a status, a refresh or a script."""
        self.redirected[masked_url(page, self.secrets)] = masked_url(target, self.secrets)

    def observe(self, document: Url, seen: list[Observation]) -> None:
        mask = self.secrets.mask
        masked = tuple(replace(each, text=mask(each.text), script=mask(each.script)) for each in seen)
        self.observed.setdefault(masked_url(document, self.secrets), masked)

    def note(self, url: Url | str, reason: str, remedy: str = "", broken: bool = False) -> None:
        self.unchecked[Unchecked(self.secrets.mask(str(url)), None, self.secrets.mask(reason), remedy, broken)] = None

    def capture(self) -> Capture:
        pages, secrets = tuple(dict.fromkeys(self.pages.values())), frozenset(self.secrets.found)
        return Capture(pages, dict(self.exchanges), tuple(self.unchecked), secrets, self.observed, self.redirected)
