"""This module decides when a page in Chromium has settled."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error, Page

SETTLE_SECONDS = 1  # without a request or a message, after which a page is read

_POLL_SECONDS = 0.1


class PageActivity:
    """An application loads its chunks in waves with busy spells in between, so only idle time counts as quiet."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._pending: set[object] = set()
        self._last_change = time.monotonic()
        page.on("request", self.start)
        # An answer is whole once it starts. Chromium never calls it finished if the page leaves its body unread.
        page.on("response", lambda response: self.end(response.request))
        page.on("requestfailed", self.end)

    def start(self, request: object) -> None:
        self._pending.add(request)

    def end(self, request: object) -> None:
        self._pending.discard(request)
        self.note()

    def note(self) -> None:
        self._last_change = time.monotonic()

    async def wait_until_quiet(self, seconds: float) -> bool:
        """Return whether the page became quiet in time. Some pages poll for ever."""
        deadline = time.monotonic() + seconds
        quiet_polls = 0
        while quiet_polls * _POLL_SECONDS < SETTLE_SECONDS:
            if (started := time.monotonic()) > deadline:
                return False
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(Error):  # This returns only when the page's scripts pause, and fails if it navigates.
                await self._page.evaluate("0")
            quiet_polls = 0 if self._pending or self._last_change > started else quiet_polls + 1
        return True
