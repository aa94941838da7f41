"""This module loads the crawled pages in real Chromium, to see what exists only at run time."""

from __future__ import annotations

import asyncio
import time
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple

from playwright.async_api import Browser, BrowserContext, BrowserType, Error, Page, Request, async_playwright

from embedlint.core.errors import UsageError
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.browser_network import BrowserNetwork, socket_url
from embedlint.crawl.browser_notes import observer_script, record_notes
from embedlint.crawl.catch_all import DECOY_PATHS, NESTED_DECOY_PATH, is_catch_all, words_of
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.links import hash_route_of, links_of
from embedlint.crawl.page_activity import PageActivity

_FLAGS = ("--enable-features=WebMCPTesting", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND")
_WITHOUT_WEBRTC = "delete self.RTCPeerConnection; delete self.webkitRTCPeerConnection;"  # It would reach any address.


def render(crawler: Crawler, program: str) -> None:
    with closing(BrowserNetwork(crawler)) as network:
        asyncio.run(_BrowserCrawl(crawler, network).run(program))


async def _launch(chromium: BrowserType, program: str) -> Browser:
    launch = partial(chromium.launch, executable_path=program, args=_FLAGS, handle_sigint=False)
    with suppress(Error):  # Root and many containers cannot have the sandbox.
        return await launch(chromium_sandbox=True)
    try:
        return await launch()
    except Error as error:
        raise UsageError(f"{program} did not start: {error.message.splitlines()[0]}") from None


class _Address(NamedTuple):
    url: Url
    hash_route: str = ""


class _RenderedPage(NamedTuple):
    loaded: Url  # the document that it ended in
    now: _Address  # after its scripts' own routing
    links: str  # as markup
    shown: str
    notes: list[Any]
    frame_notes: list[Any]


class _BrowserCrawl:
    def __init__(self, crawler: Crawler, network: BrowserNetwork) -> None:
        self._crawler = crawler
        self._network = network
        self._recording = crawler.recording
        self._tabs = asyncio.Semaphore(crawler.limits.concurrency)
        self._loaded: set[_Address] = set()
        self._visits = 0

    async def run(self, program: str) -> None:
        async with async_playwright() as playwright:
            browser = await _launch(playwright.chromium, program)
            # Unlike Playwright's routes, this also sees each hop of a redirect.
            session = await browser.new_browser_cdp_session()
            session.on("Fetch.requestPaused", partial(self._network.answer, session))
            await session.send("Fetch.enable")
            await self._load_pages(browser)
            await self._try_fallbacks(browser)
            await self._load_pages(browser)

    def _waiting(self) -> dict[_Address, int]:
        """Return the pages and hash routes that have yet to be loaded, with their depths."""
        crawler = self._crawler
        addresses = {_Address(url): depth for url, depth in crawler.depths.items()}
        for url, routes in crawler.hash_routes.items():
            addresses |= {_Address(url, route): depth for route, depth in routes.items() if url in crawler.depths}
        if len(addresses) > crawler.limits.max_pages:
            crawler.note_stop(f"the crawl stopped at {crawler.limits.max_pages} pages", "raise --max-pages")
        allowed = list(addresses)[: crawler.limits.max_pages]
        return {address: addresses[address] for address in allowed if address not in self._loaded}

    async def _load_pages(self, browser: Browser) -> None:
        while waiting := self._waiting():
            self._loaded.update(waiting)
            # Results are taken in order, so that two crawls agree, and one by one, so that Ctrl-C keeps some.
            visits = {address: asyncio.create_task(self._visit(browser, address)) for address in waiting}
            try:
                for address, visit in visits.items():
                    if page := await visit:
                        self._record(address, page, waiting[address])
            finally:
                for visit in visits.values():
                    visit.cancel()
                await asyncio.gather(*visits.values(), return_exceptions=True)
            self._crawler.finish()

    def _record(self, address: _Address, page: _RenderedPage, depth: int) -> None:
        # Whatever the page's scripts then did to the URL, all that was seen belongs to the address that was opened.
        is_route = address.hash_route and page.loaded == address.url
        route = address.url.target + address.hash_route if is_route else ""
        record_notes(page.notes, self._recording, route)
        record_notes(page.frame_notes, self._recording, "")
        if page.now.url != address.url and not address.hash_route:
            self._recording.add_redirect(address.url, page.now.url)
        self._crawler.follow_links(links_of(page.links, page.now.url), depth + 1)
        self._crawler.follow(page.loaded, depth + 1)
        if page.now.url.path != address.url.path:
            self._crawler.follow(page.now.url, depth + 1)
        elif page.now.hash_route:
            self._crawler.add_hash_route(address.url, page.now.hash_route, depth + 1)

    async def _try_fallbacks(self, browser: Browser) -> None:
        """An application sends one page for every path. Only what it then shows sets `/login` apart from no page."""
        usual = [reply.url for reply in self._crawler.fallbacks if _Address(reply.url) not in self._loaded]
        origins = dict.fromkeys(url.origin for url in usual)
        decoys = [Url(origin, path) for origin in origins for path in (*DECOY_PATHS, NESTED_DECOY_PATH)]
        results = await asyncio.gather(*(self._visit(browser, _Address(url)) for url in (*decoys, *usual)))
        pages = {url: page for url, page in zip((*decoys, *usual), results, strict=True) if page}
        stayed = {url for url, page in pages.items() if page.now.url.path.rstrip("/") == url.path.rstrip("/")}
        led_to = {pages[url].now.url.path for url in decoys if url in pages}

        def shows_what_decoys_do(url: Url, paths: tuple[str, ...]) -> bool:
            shown = (pages[decoy].shown for path in paths if (decoy := Url(url.origin, path)) in stayed)
            return is_catch_all(pages[url].shown, url.path, list(map(words_of, shown)))

        for url in (url for url in usual if url in pages):
            if url in stayed:
                exists = not (shows_what_decoys_do(url, DECOY_PATHS) or shows_what_decoys_do(url, (NESTED_DECOY_PATH,)))
            else:
                exists = pages[url].now.url.path not in led_to
            if exists:
                self._crawler.follow(url, 1)
        self._crawler.finish()

    async def _visit(self, browser: Browser, address: _Address) -> _RenderedPage | None:
        async with self._tabs:
            if self._crawler.out_of_time:
                return None
            self._visits += 1
            self._crawler.progress(f"Pages loaded in Chromium: {self._visits}")
            limit = 3 * self._crawler.client.connection.timeout
            limit = min(limit, self._crawler.fetching_deadline - time.monotonic())
            try:
                async with await self._new_context(browser) as context:
                    return await asyncio.wait_for(self._load(await context.new_page(), address), limit)
            except (Error, TimeoutError):
                if not self._crawler.out_of_time:
                    reason = "it did not finish loading in Chromium"
                    self._note_slow(address, reason, broken=True)
                return None

    def _note_slow(self, address: _Address, reason: str, broken: bool) -> None:
        if address.url.path not in (*DECOY_PATHS, NESTED_DECOY_PATH):
            self._recording.note(f"{address.url}{address.hash_route}", reason, "raise --timeout", broken)

    async def _new_context(self, browser: Browser) -> BrowserContext:
        client = self._crawler.client
        credentials = client.credentials
        host = credentials.origin.host if credentials.origin else ""
        # The browser gets only the cookies that scripts can read. The client sends them all.
        cookies = [
            {"name": name, "value": value, "domain": host, "path": path, "secure": name.startswith("__")}
            for name, value, path in client.cookies.visible_to_scripts()
        ]
        state: Any = {"cookies": cookies, "origins": [credentials.storage] if credentials.storage else []}
        context = await browser.new_context(service_workers="block", accept_downloads=False, storage_state=state)
        await context.add_init_script(_WITHOUT_WEBRTC + observer_script())
        return context

    def _check_embedder_policy(self, request: Request) -> None:
        with suppress(Error):  # A worker's request has no frame.
            document, resource = parse_url(request.frame.url), parse_url(request.url)
            self._network.check_embedder_policy(document, resource, request.resource_type)

    async def _load(self, page: Page, address: _Address) -> _RenderedPage | None:
        network, activity = self._network, PageActivity(page)
        page.on("websocket", lambda socket: network.note_socket(socket.url))
        page.on("requestfinished", self._check_embedder_policy)
        if self._crawler.limits.allow_post:
            await page.route_web_socket(
                lambda url: network.allows_post(socket_url(url)), lambda route: network.relay(route, activity)
            )
        await page.goto(f"{address.url}{address.hash_route}", wait_until="commit", timeout=0)
        await page.wait_for_load_state("domcontentloaded", timeout=0)
        if not await activity.wait_until_quiet(self._crawler.client.connection.timeout):
            reason = "it was still making requests when it was read"
            self._note_slow(address, reason, broken=False)
        try:
            rendered = _rendered(await page.evaluate("embedlintReport()"))
        # The page's own code could have tampered with the report.
        except (Error, AttributeError, KeyError, TypeError, ValueError):
            self._recording.note(address.url, "Chromium could not tell what it holds", broken=True)
            return None
        for frame in page.frames[1:]:
            with suppress(Error, KeyError, TypeError):  # A frame may have gone, or be sandboxed.
                if frame.url:  # One that never loaded would be waited for.
                    rendered.frame_notes.extend((await frame.evaluate("embedlintReport()"))["notes"])
        return rendered


def _rendered(report: Any) -> _RenderedPage:
    loaded, now = parse_url(report["address"]), parse_url(report["now"])
    if loaded is None or now is None:
        raise ValueError
    address = _Address(now, hash_route_of(report["now"]))
    return _RenderedPage(loaded, address, str(report["links"]), str(report["shown"]), list(report["notes"]), [])
