"""This module follows `robots.txt` and sitemaps to a site's pages, as the crawl meets them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from embedlint.core.urls import Origin, Url, parse_url
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.capture import is_html
from embedlint.crawl.client import FetchedResponse
from embedlint.crawl.recording import Recording
from embedlint.crawl.sitemaps import Robots, read_robots, read_sitemap
from embedlint.crawl.visits import Purpose, Visit

MAX_SITEMAPS = 50


class SitemapDiscovery:
    def __init__(self, recording: Recording, max_bytes: int) -> None:
        self.origins: dict[Origin, Robots] = {}  # those whose links are followed
        self._recording = recording
        self._max_bytes = max_bytes
        self._asked: set[Url] = set()
        self._named: set[Url] = set()  # the sitemaps that the site says it has

    def robots_visits(self) -> list[Visit]:
        unread = [url for origin in self.origins if (url := Url(origin, "/robots.txt")) not in self._asked]
        self._asked.update(unread)
        return [Visit(url, Purpose.ROBOTS) for url in unread]

    def sitemap_visits(self) -> Iterator[Visit]:
        for origin, robots in self.origins.items():
            yield from self._listed(robots.sitemaps, Url(origin, "/"))
            if not robots.sitemaps:
                yield Visit(Url(origin, "/sitemap.xml"), Purpose.SITEMAP)

    def is_named(self, visit: Visit) -> bool:
        return visit.first in self._named

    def read(self, visit: Visit, reply: FetchedResponse) -> tuple[list[Visit], list[Url]]:
        """Return further sitemaps, and pages. A file that need not exist is only missed when the server fails."""
        if reply.status != 200:
            if reply.status >= 429 or self.is_named(visit):
                raise FetchError(f"it answers {reply.status}")
        elif visit.purpose is Purpose.ROBOTS:
            self.origins[visit.url.origin] = read_robots(reply.text)
        elif sitemap := read_sitemap(reply.data or b"", self._max_bytes):
            if sitemap.fault:
                self._recording.note(visit.first, f"its XML breaks off: {sitemap.fault}", broken=True)
            if sitemap.is_index:
                return list(self._listed(sitemap.urls, visit.url)), []
            return [], self._on_crawled_host(sitemap.urls, visit.url)
        elif self.is_named(visit) or not is_html(reply.header("content-type")):
            raise FetchError("it cannot be read as a sitemap")
        return [], []

    def _listed(self, listed: Iterable[str], base: Url) -> Iterator[Visit]:
        for url in self._on_crawled_host(listed, base):
            if url in self._named:
                continue
            if len(self._named) >= MAX_SITEMAPS:
                self._recording.note(base, f"only the first {MAX_SITEMAPS} sitemaps were fetched", broken=True)
                return
            self._named.add(url)
            yield Visit(url, Purpose.SITEMAP)

    def _on_crawled_host(self, listed: Iterable[str], base: Url) -> list[Url]:
        """Move addresses to the crawled host, since a staging site's sitemap often names only the production one."""
        urls = list(filter(None, (parse_url(written, base) for written in listed)))
        own = [url for url in urls if url.origin in self.origins]
        return own or [Url(base.origin, url.path, url.query) for url in urls]
