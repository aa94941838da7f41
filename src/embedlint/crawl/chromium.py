"""Loads the crawled pages in real Chromium, to see what exists only at run time.

The browser has no network of its own. The crawler's client answers each of its requests, so the same guards,
limits and credentials apply.
"""

from __future__ import annotations

import asyncio
import shutil
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from embedlint.core.errors import UsageError
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.capture import Observation, is_script
from embedlint.crawl.catch_all import DECOY_PATHS, is_catch_all, words_of
from embedlint.crawl.client import Reply
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.credentials import Credentials
from embedlint.crawl.links import links_of
from embedlint.crawl.secrets import redact
from embedlint.data.libraries import POLYFILLS

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserType, CDPSession, Page

SETTLE_SECONDS = 0.5  # after the network has gone quiet, for timers
MAX_QUIET_WAIT_SECONDS = 5

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = ("--enable-features=WebMCPTesting", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND")
_UNNEEDED = ("Image", "Media", "Font", "EventSource", "Ping", "CSPViolationReport", "Manifest", "Prefetch")
_WIRE_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "connection")


def find_chromium(stated: str | None) -> str:
    if find_spec("playwright") is None:
        raise UsageError(
            "--browser needs the `browser` extra: run `pip install playwright` where embedlint is installed"
        )
    found = next(filter(None, map(shutil.which, [stated] if stated else _PROGRAMS)), None)
    if found is None:
        problem = f"there is no program at `{stated}`" if stated else "--browser found no Chromium on PATH"
        remedy = "install it (`apt install chromium`), or give its path with --chromium or EMBEDLINT_CHROMIUM"
        raise UsageError(f"{problem}; {remedy}")
    return found


def render(crawler: Crawler, program: str) -> None:
    session = _Session(crawler)
    try:
        asyncio.run(session.run(program))
    finally:
        for lane in session.lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)


async def _launch(chromium: BrowserType, program: str) -> Browser:
    from playwright.async_api import Error

    launch = partial(chromium.launch, executable_path=program, args=_FLAGS, handle_sigint=False)
    with suppress(Error):  # root and many containers cannot have the sandbox
        return await launch(chromium_sandbox=True)
    try:
        return await launch()
    except Error as error:
        raise UsageError(f"{program} did not start: {error.message.splitlines()[0]}") from None


class _Document(NamedTuple):
    url: Url  # as it was loaded
    now: Url  # after its scripts' own routing
    seen: list[Observation]
    links: str  # as markup
    shown: str


class _Session:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.recording = crawler.recording
        self.credentials = crawler.client.credentials
        self.timeout = crawler.client.terms.timeout
        self.tabs = asyncio.Semaphore(crawler.limits.concurrency)
        # By whether a request is judged, so that a page's long polls do not hold up documents and scripts.
        self.lanes = {is_judged: ThreadPoolExecutor(crawler.limits.concurrency) for is_judged in (True, False)}
        self.loaded: set[Url] = set()
        self.visits = 0

    async def run(self, program: str) -> None:
        from playwright.async_api import async_playwright

        async with async_playwright() as playwright:
            browser = await _launch(playwright.chromium, program)
            # Unlike Playwright's routes, this also sees each hop of a redirect.
            network = await browser.new_browser_cdp_session()
            network.on("Fetch.requestPaused", lambda paused: self._answer(network, paused))
            await network.send("Fetch.enable")
            await self._load_pages(browser)
            await self._try_lookalikes(browser)
            await self._load_pages(browser)

    async def _load_pages(self, browser: Browser) -> None:
        while waiting := [url for url in self.crawler.depths if url not in self.loaded]:
            self.loaded.update(waiting)
            # Taken in order, so that two crawls agree, and one by one, so that Ctrl-C keeps those that are done.
            visits = [asyncio.create_task(self._visit(browser, url)) for url in waiting]
            try:
                for url, visit in zip(waiting, visits, strict=True):
                    self._take(url, await visit)
            finally:
                for visit in visits:
                    visit.cancel()
                await asyncio.gather(*visits, return_exceptions=True)
            self.crawler.finish()

    async def _try_lookalikes(self, browser: Browser) -> None:
        """An application sends one page for every path. Only what it then shows tells `/login` from no page."""
        usual = [reply.url for reply in self.crawler.shells if reply.url not in self.loaded]
        decoys = [Url(origin, path) for origin in dict.fromkeys(url.origin for url in usual) for path in DECOY_PATHS]
        views = await asyncio.gather(*(self._visit(browser, url) for url in (*decoys, *usual)))
        tops = {url: view[0] for url, view in zip((*decoys, *usual), views, strict=True) if view}
        stayed = {url for url, top in tops.items() if top.now.path.rstrip("/") == url.path.rstrip("/")}
        nothing = [(url.origin, words_of(tops[url].shown)) for url in decoys if url in stayed]
        led_to = {tops[url].now.path for url in decoys if url in tops}
        for url, top in ((url, tops[url]) for url in usual if url in tops):
            unknown = [words for origin, words in nothing if origin == url.origin]
            if not is_catch_all(top.shown, url.path, unknown) if url in stayed else top.now.path not in led_to:
                self.crawler.follow(url, "", 1)
        self.crawler.finish()

    async def _visit(self, browser: Browser, url: Url) -> list[_Document]:
        from playwright.async_api import Error

        async with self.tabs:
            if self.crawler.out_of_time:
                return []
            self.visits += 1
            self.crawler.progress(f"Pages loaded in Chromium: {self.visits}")
            try:
                async with await browser.new_context(
                    service_workers="block", accept_downloads=False, storage_state=_storage_state(self.credentials)
                ) as context:
                    await context.add_init_script(files(__package__).joinpath("observer.js").read_text("utf-8"))
                    limit = 2 * self.timeout + MAX_QUIET_WAIT_SECONDS
                    return await asyncio.wait_for(self._load(await context.new_page(), url), limit)
            except (Error, TimeoutError):
                self.recording.note(url, "it did not finish loading in Chromium", "raise --timeout", broken=True)
                return []

    async def _load(self, page: Page, url: Url) -> list[_Document]:
        from playwright.async_api import Error

        await page.goto(str(url), wait_until="commit", timeout=0)
        await page.wait_for_load_state("domcontentloaded", timeout=0)
        with suppress(Error):  # some pages poll for ever
            await page.wait_for_load_state("networkidle", timeout=MAX_QUIET_WAIT_SECONDS * 1000)
        await asyncio.sleep(SETTLE_SECONDS)
        documents = []
        for frame in page.frames:
            try:
                documents.append(_document(await frame.evaluate("embedlintReport()")))
            # A frame may have gone, or be sandboxed. The page's own code could have tampered with a report.
            except (Error, AttributeError, KeyError, TypeError, ValueError, OverflowError):
                if frame is page.main_frame:
                    self.recording.note(url, "Chromium could not tell what it holds", broken=True)
                    break
        return documents

    def _take(self, page: Url, documents: list[_Document]) -> None:
        for document in documents:
            self.recording.observe(document.url, [each for each in document.seen if not self._is_polyfill(each)])
        for top in documents[:1]:
            if top.now != page:
                self.recording.add_redirect(page, top.now)
            moved = [] if top.now.path == page.path else [(top.now, "")]
            for target, text in (*(link[:2] for link in links_of(top.links, top.now).pages), (top.url, ""), *moved):
                self.crawler.follow(target, text, self.crawler.depths[page] + 1)

    def _is_polyfill(self, seen: Observation) -> bool:
        script = parse_url(seen.script) if seen.replaced else None
        body = exchange.body if script and (exchange := self.recording.exchanges.get(script)) else None
        return bool(script) and any(name in seen.script or (body and name.encode() in body.data) for name in POLYFILLS)

    async def _answer(self, network: CDPSession, paused: dict[str, Any]) -> None:
        from playwright.async_api import Error

        reply = await self._reply(paused["request"], paused["resourceType"])
        with suppress(Error):  # the page may have closed meanwhile
            if reply is None:
                await network.send("Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"})
                return
            headers = [
                {"name": name, "value": value} for name, value in reply.headers if name.lower() not in _WIRE_HEADERS
            ]
            answer = {
                "responseCode": reply.status,
                "responseHeaders": headers,
                "body": b64encode(reply.data or b"").decode(),
            }
            await network.send("Fetch.fulfillRequest", {"requestId": paused["requestId"], **answer})

    async def _reply(self, request: dict[str, Any], kind: str) -> Reply | None:
        url = parse_url(request["url"])
        if url is None or request["method"] != "GET" or kind in _UNNEEDED or self.crawler.refusal(url):
            return None
        # A browser sends a host's cookies to all of its ports. The client sends them to one origin.
        headers = {name: value for name, value in request["headers"].items() if name.lower() != "cookie"}
        is_judged = kind in ("Document", "Script")
        asked = "\n".join([str(url), *headers.values()])
        if url.origin != self.credentials.origin and redact(asked, self.credentials.readable) != asked:
            reason = "a script sends it a value from the storage state, which only the first URL's origin may get"
            self.recording.note(f"{url.origin}/*", reason, "lint a HAR file from a signed-in browser")
            return None
        try:
            reply = await asyncio.wrap_future(self.lanes[is_judged].submit(self.crawler.client.get, url, headers))
        except FetchError as error:
            if is_judged:
                self.recording.note(url, str(error), broken=True)
            return None
        if (is_judged or is_script(reply.header("content-type"))) and not self.recording.has(url):
            self.recording.add_embedded(reply)
        return reply


def _document(report: Any) -> _Document:
    url, now = parse_url(report["address"]), parse_url(report["now"])
    if url is None or now is None:
        raise ValueError
    seen = [Observation.of({**each, "script": parse_url(str(each["script"])) or url}) for each in report["seen"]]
    return _Document(url, now, seen, str(report["links"]), str(report["shown"]))


def _storage_state(credentials: Credentials) -> Any:
    """What scripts can read of it. The client sends the cookies."""
    host = credentials.origin.host if credentials.origin else ""
    cookies = [
        {"name": each.name, "value": each.value, "domain": host, "path": each.path, "secure": each.name[:2] == "__"}
        for each in credentials.cookies
        if each.shown_to_scripts
    ]
    return {"cookies": cookies, "origins": [credentials.storage] if credentials.storage else []}
