"""This module answers each of Chromium's requests through the crawler's client, under the crawl's own rules."""

from __future__ import annotations

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, WebSocketRoute

from embedlint.core.headers import COEP, CORP
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.adapter import connect, tls_context
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.capture import RECORD_TESTS, ViolationReport, is_script
from embedlint.crawl.client import FetchedResponse
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.page_activity import PageActivity
from embedlint.crawl.scope import matches_any
from embedlint.crawl.secrets import redact
from embedlint.crawl.transport import HttpRequest

_NEVER_SENT = ("Ping", "CSPViolationReport", "Manifest", "Prefetch")
_MEDIA = ("Image", "Media", "Font")  # Only an embedder policy looks at these responses.
_WIRE_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "connection")


class BrowserNetwork:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._client = crawler.client
        self._recording = crawler.recording
        self._has_embedder_policy = False
        self._relays: set[asyncio.Task[None]] = set()
        self._unshared: set[Url] = set()  # fetched without CORS, and with no resource policy that lets others have them
        # Documents and scripts have a pool of their own, so that a page's long polls do not hold them up.
        self._judged_pool = ThreadPoolExecutor(crawler.limits.concurrency)
        self._data_pool = ThreadPoolExecutor(crawler.limits.concurrency)

    def close(self) -> None:
        for pool in (self._judged_pool, self._data_pool):
            pool.shutdown(wait=False, cancel_futures=True)

    async def answer(self, session: CDPSession, paused: dict[str, Any]) -> None:
        reply = await self._reply(paused["request"], paused["resourceType"])
        with suppress(Error):  # The page may have closed meanwhile.
            if reply is None:
                await session.send("Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"})
                return
            lines = ({"name": name, "value": value} for name, value in reply.headers)
            answer = {
                "responseCode": reply.status,
                "responseHeaders": [line for line in lines if line["name"].lower() not in _WIRE_HEADERS],
                "body": b64encode(reply.data or b"").decode(),
            }
            await session.send("Fetch.fulfillRequest", {"requestId": paused["requestId"], **answer})

    async def _reply(self, request: dict[str, Any], kind: str) -> FetchedResponse | None:
        url, method = parse_url(request["url"]), request["method"]
        if url is None or kind in _NEVER_SENT or (kind in _MEDIA and not self._has_embedder_policy):
            return None
        # A browser sends a host's cookies to all of its ports. The client sends them to one origin.
        headers = {name: value for name, value in request["headers"].items() if name.lower() != "cookie"}
        is_judged = kind in ("Document", "Script")
        if not self._may_send(url, method, headers, kind):
            return None
        parts = request.get("postDataEntries", ())
        body = b"".join(b64decode(part.get("bytes", "")) for part in parts) if method == "POST" else None
        pool = self._judged_pool if is_judged else self._data_pool
        try:
            reply = await asyncio.wrap_future(pool.submit(self._client.send, HttpRequest(url, headers, method, body)))
        except FetchError as error:
            if is_judged:
                self._recording.note(url, str(error), broken=True)
            return None
        self._has_embedder_policy |= bool(reply.header(COEP))
        is_shared = "origin" in map(str.lower, headers) or reply.header(CORP) in ("cross-origin", "same-site")
        if kind in (*_MEDIA, "Stylesheet") and not is_shared:
            self._unshared.add(url)
        if (is_judged or is_script(reply.header("content-type"))) and not self._recording.has(url):
            self._recording.add_embedded(reply)
        else:
            self._recording.secrets.add_headers(reply.headers)
        return reply

    def _may_send(self, url: Url, method: str, headers: Mapping[str, str], kind: str) -> bool:
        """Return whether a request may go out. If it may not, list it."""
        credentials, address = self._client.credentials, Url(url.origin, url.path)
        is_own = url.origin == credentials.origin
        asked = "\n".join([str(url), *headers.values()])
        if refusal := self._crawler.refusal(url):
            if kind not in _MEDIA:
                self._recording.note(url, refusal)
        elif kind == "EventSource":
            self._recording.note(address, "a page's event stream was refused, so it may show less", RECORD_TESTS)
        elif method not in ("GET", "HEAD") and not (method == "POST" and self.allows_post(url)):
            self._note_refused(url, method, could_be_allowed=is_own and method == "POST")
        elif not is_own and redact(asked, credentials.readable) != asked:
            reason = "a script sends it a value from the storage state, which only the first URL's origin may get"
            self._recording.note(f"{url.origin}/*", reason, "lint a HAR file from a signed-in browser")
        else:
            return True
        return False

    def allows_post(self, url: Url | None) -> bool:
        is_own = url is not None and url.origin == self._client.credentials.origin and not self._crawler.refusal(url)
        return bool(url and is_own and matches_any(url, self._crawler.limits.allow_post))

    def _note_refused(self, url: Url, what: str, could_be_allowed: bool) -> None:
        is_own = url.origin == self._client.credentials.origin
        remedy = "if that is safe, name such paths with --allow-post" if could_be_allowed else RECORD_TESTS
        place = Url(url.origin, url.path if is_own else "/*")
        self._recording.note(place, f"a page's {what} was refused, so it may show less than a visitor sees", remedy)

    def check_embedder_policy(self, document: Url | None, resource: Url | None, kind: str) -> None:
        """Report an image or the like that `require-corp` refuses. Chromium skips that check for our answers."""
        if document and resource in self._unshared and resource and resource.origin != document.origin:
            exchange = self._recording.exchanges.get(self._recording.name_of(document))
            if exchange and exchange.header(COEP).startswith("require-corp"):
                report = ViolationReport(COEP, kind, str(Url(resource.origin, resource.path)), str(document), 1, 1)
                self._recording.add_violations(document, [report])

    def note_socket(self, address: str) -> None:
        """List a WebSocket that a page tried to open, unless it was allowed."""
        if (url := socket_url(address)) and not self.allows_post(url):
            self._note_refused(url, "WebSocket", could_be_allowed=url.origin == self._client.credentials.origin)

    async def relay(self, route: WebSocketRoute, activity: PageActivity) -> None:
        """Connect a page's WebSocket to the site, with the crawl's credentials, and pass the messages both ways."""
        from websockets.exceptions import WebSocketException

        url = socket_url(route.url)
        assert url
        outgoing: asyncio.Queue[str | bytes] = asyncio.Queue()
        route.on_message(outgoing.put_nowait)
        activity.start(route)
        try:
            server = await self._open_socket(url, route)
        except (FetchError, OSError, WebSocketException):
            self._recording.note(Url(url.origin, url.path), "its WebSocket did not open", broken=True)
            with suppress(Error):
                await route.close()
        else:
            route.on_close(lambda code, reason: asyncio.ensure_future(server.close()))
            # The page's socket opens only once this handler has returned.
            task = asyncio.create_task(_pass_messages(route, outgoing, server, activity))
            self._relays.add(task)
            task.add_done_callback(self._relays.discard)
        finally:
            activity.end(route)

    async def _open_socket(self, url: Url, route: WebSocketRoute) -> Any:
        from websockets.asyncio.client import connect as open_socket

        connection, endpoint = self._client.connection, self._client.endpoint_of(url.origin)
        headers = self._client.headers_for(url, {"Origin": str(url.origin)})
        options: dict[str, Any] = {"ssl": tls_context(connection.verify)} if url.origin.scheme == "https" else {}
        if endpoint.proxy:
            options["proxy"] = endpoint.proxy
        else:
            options["sock"] = await asyncio.to_thread(connect, endpoint, lambda: connection.timeout)
        opening: Any = open_socket(
            str(url).replace("http", "ws", 1),
            additional_headers=headers,
            user_agent_header=None,
            subprotocols=getattr(route, "protocols", None) or None,
            open_timeout=connection.timeout,
            max_size=connection.max_bytes,
            **options,
        )
        opening.process_redirect = lambda error: error  # A redirect would take the credentials along.
        return await opening


async def _pass_messages(
    route: WebSocketRoute, outgoing: asyncio.Queue[str | bytes], server: Any, activity: PageActivity
) -> None:
    from websockets.exceptions import WebSocketException

    async def send_to_server() -> None:
        with suppress(WebSocketException):
            while True:
                await server.send(await outgoing.get())
                activity.note()

    sending = asyncio.create_task(send_to_server())
    try:
        with suppress(WebSocketException, Error):
            async for message in server:
                activity.note()
                route.send(message)
        with suppress(Error):
            await route.close()
    finally:
        sending.cancel()
        await server.close()


def socket_url(address: str) -> Url | None:
    """Return the http(s) URL that a WebSocket's handshake asks for."""
    return parse_url(address.replace("ws", "http", 1))
