"""This module is the HTTP client, which holds each request to the limits and gives credentials to one origin only."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache, cached_property, partial
from urllib.parse import quote

from embedlint import __version__
from embedlint.core.urls import Origin, Url
from embedlint.crawl.addresses import AddressScope, FetchError, endpoint_of
from embedlint.crawl.bodies import encoding_of, text_of, unpacked
from embedlint.crawl.capture import ResponseHead
from embedlint.crawl.cookies import Cookies
from embedlint.crawl.credentials import Credentials
from embedlint.crawl.transport import ConnectionOptions, HttpRequest, Transport

USER_AGENT = f"Mozilla/5.0 (compatible; embedlint/{__version__})"
MAX_ATTEMPTS = 4
MAX_RETRY_SECONDS = 120
PARTIAL_CONTENT = 206


@dataclass(frozen=True, eq=False, repr=False)
class FetchedResponse(ResponseHead):
    """This is a response as it was sent, secrets and all."""

    data: bytes | None  # unpacked; None when the body was not wanted

    @cached_property
    def encoding(self) -> str:
        return encoding_of(self.data or b"", self.header("content-type"))

    @cached_property
    def text(self) -> str:
        return text_of(self.data or b"", self.encoding)


class Client:
    """Threads may share a client. It follows no redirect: each hop is a request of its own, checked anew."""

    def __init__(
        self, connection: ConnectionOptions, scope: AddressScope, credentials: Credentials | None = None
    ) -> None:
        self.connection = connection
        self.credentials = credentials or Credentials()
        self.endpoint_of = cache(partial(endpoint_of, widest=scope))
        self._stopped = threading.Event()
        self._per_thread = threading.local()
        self._resume_at: dict[Origin, float] = {}
        self.cookies = Cookies(self.credentials.cookies)

    def close(self) -> None:
        """End the requests that are under way."""
        self._stopped.set()

    def get(
        self, url: Url, headers: Mapping[str, str], wanted: Callable[[str], bool] = lambda kind: True
    ) -> FetchedResponse:
        """Fetch a URL. `wanted` is given the content type, and says whether to read the body."""
        return self.send(HttpRequest(url, headers), wanted)

    def send(self, request: HttpRequest, wanted: Callable[[str], bool] = lambda kind: True) -> FetchedResponse:
        url = request.url
        for _ in range(MAX_ATTEMPTS):
            if self._stopped.wait(max(0, self._resume_at.get(url.origin, 0) - time.monotonic())):
                raise FetchError("the crawl was stopped")
            reply = self._attempt(request, wanted)
            if request.method != "GET" or (delay := _retry_delay(reply)) is None:
                break
            if delay > MAX_RETRY_SECONDS:
                raise FetchError(f"it answers {reply.status}, and asks for a wait of {delay:.0f} s")
            self._resume_at[url.origin] = time.monotonic() + delay
        return reply

    def _attempt(self, request: HttpRequest, wanted: Callable[[str], bool]) -> FetchedResponse:
        def wants_body(head: ResponseHead) -> bool:
            return not head.location and wanted(head.header("content-type"))

        if not hasattr(self._per_thread, "transport"):
            self._per_thread.transport = Transport(self.connection, self._stopped)
        url = request.url
        request = request._replace(headers=self.headers_for(url, request.headers))
        head, data = self._per_thread.transport.send(request, self.endpoint_of(url.origin), wants_body)
        if url.origin == self.credentials.origin and (set_cookies := head.lines("set-cookie")):
            self.cookies.take(url, set_cookies)
        if data is not None:
            if head.status == PARTIAL_CONTENT and not _is_all(head.header("content-range"), len(data)):
                raise FetchError("it answers 206, with only a part of its body")
            data = unpacked(data, ",".join(head.lines("content-encoding")), self.connection.max_bytes)
        return FetchedResponse(
            url, head.status, tuple((name, _as_text(name, value)) for name, value in head.headers), data
        )

    def headers_for(self, url: Url, asked: Mapping[str, str]) -> dict[str, str]:
        """Return the headers to send, with the credentials if the URL is on their origin."""
        headers = {"User-Agent": USER_AGENT, **{name.title(): value for name, value in asked.items()}}
        headers["Accept-Encoding"] = "gzip"
        if url.origin == self.credentials.origin:
            headers.update(self.credentials.headers)
            if cookies := self.cookies.header_for(url):
                headers["Cookie"] = cookies
        return headers


def _is_all(content_range: str, length: int) -> bool:
    return content_range.strip() == f"bytes 0-{length - 1}/{length}"


def _as_text(name: str, value: str) -> str:
    """A browser follows a redirect to the very bytes that it was sent, whatever their encoding."""
    if value.isascii():
        return value
    if name.lower() == "location":
        return re.sub(r"[\x80-\xff]+", lambda run: quote(run[0], encoding="latin-1"), value)
    return value.encode("latin-1").decode(errors="replace")


def _retry_delay(reply: FetchedResponse) -> float | None:
    if reply.status not in (429, 503):
        return None
    written = reply.header("retry-after").strip()
    try:
        return float(written) if written.isdecimal() else parsedate_to_datetime(written).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 1 if reply.status == 429 else None
