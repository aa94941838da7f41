"""This module walks a site: its links, its sitemap, its likely sensitive paths, and what each page embeds.

Threads only fetch. Replies are handled in the order of the requests, so two crawls of one site agree.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

from embedlint.core.groups import grouped
from embedlint.core.tokens import MASK
from embedlint.core.urls import MAX_REDIRECTS, Origin, Url, parse_url
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.capture import CapturedResponse
from embedlint.crawl.catch_all import DECOY_PATHS, USUAL_PATHS, Decoys
from embedlint.crawl.client import Client, FetchedResponse
from embedlint.crawl.links import Links, links_of
from embedlint.crawl.recording import GONE, Recording
from embedlint.crawl.scope import (
    CrawlLimits,
    SeriesCounter,
    acts_by_wording,
    is_download,
    matches_any,
    may_act,
    reason_to_skip_form,
    reason_to_skip_link,
    shape_of,
)
from embedlint.crawl.secrets import MIN_SECRET_LENGTH
from embedlint.crawl.sitemap_discovery import SitemapDiscovery
from embedlint.crawl.sitemaps import Robots
from embedlint.crawl.visits import Purpose, Visit, Workers, fetch

MAX_EMBEDDED = 5000  # frames and scripts, in all
FETCHING_SHARE = 0.9  # of --max-time, so that a crawl which is cut short still has time to read its scripts
MAX_FRAME_DEPTH = 5  # deeper frames are fetched as the model asks for them

_LINKED = (Purpose.START, Purpose.PAGE)
_PAGES = (*_LINKED, Purpose.GUESS)
_EMBEDDED = (Purpose.FRAME, Purpose.SCRIPT)


class Crawler:
    def __init__(
        self, client: Client, limits: CrawlLimits, recording: Recording, progress: Callable[[str], None]
    ) -> None:
        self.client = client
        self.limits = limits
        self.recording = recording
        self.progress = progress
        self.deadline = time.monotonic() + limits.max_time
        self.fetching_deadline = time.monotonic() + FETCHING_SHARE * limits.max_time
        self.hash_routes: dict[Url, dict[str, int]] = {}  # those that links name in each document, with their depths
        self.depths: dict[Url, int] = {}  # of the pages
        self.followed: list[Url] = []  # the links that were tried, and that led to a page or should have
        self.decoys = Decoys()
        self.fallbacks: list[FetchedResponse] = []  # usual paths that answer as the decoys do, and have scripts
        self._sitemaps = SitemapDiscovery(recording, client.connection.max_bytes)
        self._origins = self._sitemaps.origins
        self._embedded: set[tuple[Url, Purpose]] = set()
        self._linked: set[Url] = set()
        self._acting: set[Url] = set()
        self._skipped: dict[Url, str] = {}  # with the reason
        self._forms: set[object] = set()
        self._series = SeriesCounter()
        self._pages: deque[Visit] = deque()
        self._urgent: deque[Visit] = deque()  # everything else, which no limit on pages holds back
        self._home = ""

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self.fetching_deadline

    def crawl(self, starts: Sequence[Url], configured: Sequence[str]) -> None:
        self._home = f"{starts[0].origin}/*"
        self._origins.update({url.origin: Robots() for url in starts})
        self._linked.update(starts)
        if self.limits.robots:
            self._run(self._sitemaps.robots_visits())
        self._run(Visit(url, Purpose.START) for url in starts)
        self._run(self._sitemaps.robots_visits())  # a start may have redirected to another origin
        # The start's own links wait until robots.txt is known and the sensitive paths have had their turn.
        self._run(Visit(Url(origin, path), Purpose.DECOY) for origin in self._origins for path in DECOY_PATHS)
        linked, self._pages = self._pages, deque()
        for origin in self._origins:
            for url in filter(None, (parse_url(path, Url(origin, "/")) for path in configured)):
                self.follow(url, 0)
            usual = (Url(origin, path) for path in USUAL_PATHS)
            self._pages += (Visit(url, Purpose.GUESS) for url in usual if self.limits.includes(url))
        self._pages += linked
        self._urgent += self._sitemaps.sitemap_visits()
        self.finish()

    def follow_links(self, links: Links, depth: int) -> None:
        """Queue a page's links and GET forms, but for those that may change something."""
        for url, wording, hash_route, nofollow in links.pages:
            if url.origin not in self._origins:
                continue
            if acts_by_wording(wording) and url not in self.depths:
                self._acting.add(url)
            if hash_route and not acts_by_wording(wording):
                self.add_hash_route(url, hash_route, depth)
            if url not in self._linked:
                self._follow_unless(reason_to_skip_link(url, wording, nofollow), url, depth)
        # A search form that repeats on every page, with that page's name in a hidden field, is submitted once.
        for url, wording, is_search in links.forms:
            if (
                url.origin in self._origins
                and url not in self._linked
                and (key := (url.path, shape_of(url))) not in self._forms
            ):
                self._forms.add(key)
                self.recording.secrets.add_start_url(url)
                self._follow_unless(reason_to_skip_form(url, wording, is_search), url, depth)

    def add_hash_route(self, document: Url, hash_route: str, depth: int) -> None:
        as_path = Url(document.origin, *hash_route.lstrip("#!").partition("?")[::2])
        if may_act(as_path) or (
            reason_to_skip_link(as_path, "", False) and not matches_any(as_path, self.limits.allow_get)
        ):
            self.recording.note(f"{document}{hash_route}", "this route may change something, so it was not opened")
        elif depth <= self.limits.max_depth and not self.limits.excludes(as_path):
            self.hash_routes.setdefault(document, {}).setdefault(hash_route, depth)

    def _follow_unless(self, reason: str, url: Url, depth: int) -> None:
        if not reason or matches_any(url, self.limits.allow_get):
            self.follow(url, depth)
        elif self.limits.includes(url) and not self.limits.excludes(url) and not is_download(url):
            self._skipped.setdefault(url, reason)

    def note_skipped(self) -> None:
        """List one of each kind of the links and forms that were left alone, and that nothing else led to."""
        skipped = (url for url in self._skipped if url not in self._linked)
        for url, *_ in grouped(((shape_of(url), self._skipped[url]), url) for url in skipped).values():
            if refusal := self.refusal(url):
                self.recording.note(url, refusal)
            else:
                self.recording.note(url, self._skipped[url], "if that is safe, name such paths with --allow-get")

    def follow(self, url: Url, depth: int, listed: bool = False) -> None:
        """Queue a page. `listed` says that it comes from a sitemap, which has an end."""
        if url in self._linked or url.origin not in self._origins:
            return
        self._linked.add(url)
        if is_download(url) or not self.limits.includes(url):
            return
        if depth > self.limits.max_depth:
            reason = f"links go on past {self.limits.max_depth} steps, as in an endless series"
            self.recording.note(f"{url.origin}/…", reason, "raise --max-depth", broken=True)
            self._linked.remove(url)  # a shorter way may yet turn up
            return
        if not listed and (refusal := self._series.refusal(url)):
            self.recording.note(*refusal, broken=True)
            return
        self._pages.append(Visit(url, Purpose.PAGE, depth))

    def finish(self) -> None:
        """Fetch all that is queued, as far as the limits go."""
        self._run((), with_pages=True)
        if self.out_of_time:
            self.note_stop(f"the crawl stopped after {self.limits.max_time:g} s", "raise --max-time")
        elif any(visit.url not in self.depths for visit in self._pages):
            self.note_stop(f"the crawl stopped at {self.limits.max_pages} pages", "raise --max-pages")

    def note_stop(self, reason: str, remedy: str = "") -> None:
        self.recording.note(self._home, reason, remedy, broken=True)

    def download(self, url: Url, embedder: Origin) -> CapturedResponse | None:
        """Fetch one more frame or script, whose URL only a script's code gave."""
        visit = Visit(url, Purpose.SCRIPT, embedder=embedder)
        # A URL whose token was masked would only be refused.
        if time.monotonic() >= self.deadline or MASK * MIN_SECRET_LENGTH in str(url) or not self._may_fetch(visit):
            return None
        try:
            return self.recording.add_embedded(fetch(self.client, visit))
        except FetchError as error:
            self.recording.note(url, str(error), broken=True)
            return None

    def refusal(self, url: Url) -> str | None:
        """Return why no request may be sent to a URL, if that is so."""
        if url in self._acting or may_act(url):
            return "it may sign out or delete something, so it was not fetched"
        if url.origin in self._origins and self.limits.excludes(url):
            return "--exclude names it"
        if self.limits.robots and url.origin in self._origins and not self._origins[url.origin].allows(url):
            return "robots.txt disallows it"
        return None

    def _run(self, visits: Iterable[Visit], with_pages: bool = False) -> None:
        self._urgent += visits
        workers = Workers(self.client, self.limits.concurrency)
        in_flight: deque[tuple[Visit, Future[FetchedResponse]]] = deque()
        try:
            while not self.out_of_time:
                while len(in_flight) < 2 * self.limits.concurrency and (visit := self._next(in_flight, with_pages)):
                    if self._may_fetch(visit):
                        in_flight.append((visit, workers.submit(visit)))
                if not in_flight:
                    return
                self._handle_reply(*in_flight.popleft())
                self.progress(f"Pages fetched: {len(self.depths)}; queued: {len(self._pages) + len(self._urgent)}")
        finally:
            for _, future in in_flight:
                future.cancel()
            workers.close()

    def _next(self, in_flight: Iterable[tuple[Visit, Future[FetchedResponse]]], with_pages: bool) -> Visit | None:
        if self._urgent:
            return self._urgent.popleft()
        promised = len(self.depths) + sum(visit.purpose in _PAGES for visit, _ in in_flight)
        return self._pages.popleft() if with_pages and self._pages and promised < self.limits.max_pages else None

    def _may_fetch(self, visit: Visit) -> bool:
        url, purpose = visit.url, visit.purpose
        if purpose is Purpose.ROBOTS or (purpose is Purpose.START and not visit.hops):
            return True
        if purpose in _PAGES and (url in self.depths or (purpose is Purpose.GUESS and self._is_linked(visit))):
            return False
        reason = self.refusal(url)
        if purpose in _EMBEDDED and not visit.hops and not reason:
            if (url, purpose) in self._embedded:
                return False
            self._embedded.add((url, purpose))
            if len(self._embedded) > MAX_EMBEDDED:
                self.note_stop(f"only the first {MAX_EMBEDDED} frames and scripts were fetched")
                return False
        if reason and self._is_real(visit):
            self.recording.note(url, reason)
        return not reason

    def _is_real(self, visit: Visit) -> bool:
        """Return whether the site or the user named the URL, so that it is missed if it gives nothing."""
        return visit.purpose in (*_LINKED, *_EMBEDDED) or self._sitemaps.is_named(visit)

    def _is_linked(self, guess: Visit) -> bool:
        """Return whether the site itself links to a guessed path. Such a path is real, and takes its turn now."""
        if guess.hops or guess.url not in self._linked:
            return False
        self._urgent.append(guess._replace(purpose=Purpose.PAGE, depth=1))
        return True

    def _handle_reply(self, visit: Visit, future: Future[FetchedResponse]) -> None:
        try:
            reply = future.result(max(0, self.fetching_deadline - time.monotonic()))
            if visit.purpose in _LINKED and not visit.hops and (reply.data is not None or reply.status >= 300):
                self.followed.append(visit.url)
            if reply.location:
                self._redirect(visit, reply)
            elif visit.purpose in _EMBEDDED:
                if self.recording.add_embedded(reply) and visit.purpose is Purpose.FRAME:
                    self._read(visit, reply)
            elif visit.purpose in _PAGES:
                self._page(visit, reply)
            elif visit.purpose is Purpose.DECOY:
                self.decoys.add(visit.first, reply)
            else:
                sitemaps, pages = self._sitemaps.read(visit, reply)
                self._urgent += sitemaps
                for url in pages:
                    self.follow(url, 1, listed=True)
        except TimeoutError:
            pass  # the whole crawl's time is up
        except FetchError as error:
            if visit.purpose is not Purpose.DECOY:
                self.recording.note(visit.first, str(error), broken=True)

    def _redirect(self, visit: Visit, reply: FetchedResponse) -> None:
        target, hops = reply.redirect, (*visit.hops, visit.url)
        if target is None:
            raise FetchError("it redirects to something other than an http(s) URL")
        # Coming back once is no loop: a site may have set a cookie on the way.
        if hops.count(target) > 1 or len(hops) > MAX_REDIRECTS:
            raise FetchError("it is a redirect loop" if target in hops else f"it redirects over {MAX_REDIRECTS} times")
        self.recording.add(reply)
        if visit.purpose is Purpose.START and _is_same_site(target.origin, visit.url.origin):
            self._origins.setdefault(target.origin, Robots())
        if visit.purpose is Purpose.DECOY:
            self.decoys.add(visit.first, reply)
        is_real = self._is_real(visit) or (
            visit.purpose is Purpose.GUESS and not self.decoys.go_to(target, visit.first)
        )
        if is_real and visit.purpose in _PAGES:
            self.recording.add_redirect(visit.first, target)
        if visit.purpose in _EMBEDDED or target.origin in self._origins:
            self._urgent.append(visit._replace(url=target, hops=hops))
        elif is_real:
            self.recording.note(visit.first, f"it redirects to another site, {target.origin}")

    def _page(self, visit: Visit, reply: FetchedResponse) -> None:
        is_guess = visit.purpose is Purpose.GUESS
        if reply.status >= 300:
            if not (is_guess and (reply.status in GONE or self.decoys.are_refused_like(reply))):
                self.recording.note(visit.first, f"it answers {reply.status}", broken=reply.status >= 429)
        elif reply.data is None:
            if visit.purpose is Purpose.START:
                self.recording.note(visit.first, "it is not an HTML page")
        elif is_guess and self.decoys.look_like(reply, visit.first):
            self.fallbacks += [reply] if "<script" in reply.text.lower() else []
        elif reply.url not in self.depths and len(self.depths) >= self.limits.max_pages:
            self._pages.append(visit)  # so that the limit is named
        elif reply.url not in self.depths:
            self.depths[reply.url] = visit.depth
            self.recording.add(reply, is_page=True)
            self._read(visit, reply)

    def _read(self, visit: Visit, reply: FetchedResponse) -> None:
        links, origin = links_of(reply.text, reply.url, reply.encoding, reply.header("refresh")), reply.url.origin
        nesting = visit.depth + 1 if visit.purpose is Purpose.FRAME else 1
        for purpose, urls in ((Purpose.FRAME, links.frames), (Purpose.SCRIPT, links.scripts)):
            if purpose is Purpose.SCRIPT or nesting <= MAX_FRAME_DEPTH:
                self._urgent += (Visit(u, purpose, nesting, origin) for u in urls if (u, purpose) not in self._embedded)
        if visit.purpose not in _PAGES:
            return
        if links.refresh:
            self.recording.add_redirect(visit.first, links.refresh)
            self.follow(links.refresh, visit.depth + 1)
        self.follow_links(links, visit.depth + 1)


def _is_same_site(one: Origin, other: Origin) -> bool:
    return one.host.removeprefix("www.") == other.host.removeprefix("www.")
