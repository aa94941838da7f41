"""This module defines the requests that a crawl has yet to make, and the threads that make them."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import replace
from enum import Enum, auto
from queue import SimpleQueue
from typing import NamedTuple

from embedlint.core.urls import Origin, Url
from embedlint.crawl.capture import is_html
from embedlint.crawl.client import Client, FetchedResponse


class Purpose(Enum):
    START = auto()
    PAGE = auto()
    GUESS = auto()  # a usual sensitive path
    DECOY = auto()  # a path that cannot exist
    ROBOTS = auto()
    SITEMAP = auto()
    FRAME = auto()
    SCRIPT = auto()


class Visit(NamedTuple):
    url: Url
    purpose: Purpose
    depth: int = 0  # in links for a page, in enclosing documents for a frame
    embedder: Origin | None = None
    hops: tuple[Url, ...] = ()  # the redirects that led here

    @property
    def first(self) -> Url:
        return self.hops[0] if self.hops else self.url


def fetch(client: Client, visit: Visit) -> FetchedResponse:
    """Ask as a browser would, since servers choose their headers by these."""
    headers = {"Accept": "*/*"}
    if visit.embedder:
        headers["Referer"] = f"{visit.embedder}/"
    if visit.purpose is Purpose.SCRIPT and visit.embedder and visit.embedder != visit.url.origin:
        reply = client.get(visit.url, {**headers, "Origin": str(visit.embedder)})
        if reply.header("access-control-allow-origin"):
            return reply
        # It was asked and said no. With `Vary`, the model would allow that it had not been asked.
        return replace(reply, headers=tuple(line for line in reply.headers if line[0].lower() != "vary"))
    if visit.purpose in (Purpose.SCRIPT, Purpose.ROBOTS, Purpose.SITEMAP):
        return client.get(visit.url, headers)
    headers["Accept"] = "text/html,application/xhtml+xml,*/*;q=0.8"
    headers["Sec-Fetch-Dest"] = "iframe" if visit.purpose is Purpose.FRAME else "document"
    reply = client.get(visit.url, headers, lambda kind: is_html(kind) or not kind)
    if reply.header("content-type"):
        return reply
    if reply.text.lstrip(" \t\r\n").startswith("<"):  # with no type, a browser guesses
        return replace(reply, headers=(("Content-Type", "text/html"), *reply.headers))
    return replace(reply, data=None)


class Workers:
    """Unlike the standard pool, this has daemon threads, so that Ctrl-C does not wait for a stalled connection."""

    def __init__(self, client: Client, count: int) -> None:
        self._client = client
        self._count = count
        self._jobs: SimpleQueue[tuple[Visit, Future[FetchedResponse]] | None] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, visit: Visit) -> Future[FetchedResponse]:
        future: Future[FetchedResponse] = Future()
        self._jobs.put((visit, future))
        return future

    def close(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        for visit, future in iter(self._jobs.get, None):
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(fetch(self._client, visit))
            except Exception as error:
                future.set_exception(error)
