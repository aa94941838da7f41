"""This module is the pytest plugin of `embedlint record`. It does for Python what `playwright_hook.cjs` does.

It imports nothing of embedlint, which the tests' own environment need not have.
"""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_FLUSH = "() => (self.embedlintReport?.(), true)"


def pytest_configure() -> None:
    if os.environ.get("EMBEDLINT_RECORD_FOLDER") and find_spec("playwright"):
        from playwright import async_api, sync_api

        _hook(sync_api, _opening, _closing)
        _hook(async_api, _opening_async, _closing_async)


def _hook(api: Any, opening: Callable[[Any], Any], closing: Callable[[Any], Any]) -> None:
    api.Browser.new_context = opening(api.Browser.new_context)
    api.Browser.new_page = opening(api.Browser.new_page)
    api.BrowserType.launch_persistent_context = opening(api.BrowserType.launch_persistent_context)
    api.Browser.close = closing(api.Browser.close)
    api.BrowserContext.close = closing(api.BrowserContext.close)


class _ContextFiles:
    """These are the files in which one browser context is recorded."""

    def __init__(self, options: dict[str, Any]) -> None:
        folder = Path(os.environ["EMBEDLINT_RECORD_FOLDER"])
        self.observer = folder / "observer.js"
        self._stem = folder / f"{time.time_ns() // 1_000_000}-{uuid.uuid4()}"
        self.options = {**options, "record_har_path": f"{self._stem}.har", "record_har_content": "attach"}
        # A context can write only one HAR file. One that a test asks for is read in its place.
        if own_har := options.get("record_har_path"):
            self.options = options
            Path(f"{self._stem}.path").write_text(os.path.abspath(own_har), "utf-8")

    def write(self, line: str) -> None:
        with open(f"{self._stem}.jsonl", "a", encoding="utf-8") as file:
            file.write(f"{line}\n")


def _opening(original: Any) -> Any:
    @wraps(original)
    def open_recorded(*arguments: Any, **options: Any) -> Any:
        files = _ContextFiles(options)
        opened = original(*arguments, **files.options)
        context = getattr(opened, "context", opened)
        context.expose_binding("embedlintSend", lambda source, line: files.write(line))
        context.add_init_script(path=files.observer)
        return opened

    return open_recorded


def _opening_async(original: Any) -> Any:
    @wraps(original)
    async def open_recorded(*arguments: Any, **options: Any) -> Any:
        files = _ContextFiles(options)
        opened = await original(*arguments, **files.options)
        context = getattr(opened, "context", opened)
        await context.expose_binding("embedlintSend", lambda source, line: files.write(line))
        await context.add_init_script(path=files.observer)
        return opened

    return open_recorded


def _closing(original: Any) -> Any:
    """Collect what the pages have yet to send, and close a browser's contexts, which only then write their files."""

    @wraps(original)
    def close(owner: Any, **options: Any) -> None:
        for page in getattr(owner, "pages", ()):
            with suppress(Exception):
                page.wait_for_function(_FLUSH, timeout=1000)
        for context in getattr(owner, "contexts", ()):
            with suppress(Exception):
                context.close()
        original(owner, **options)

    return close


def _closing_async(original: Any) -> Any:
    @wraps(original)
    async def close(owner: Any, **options: Any) -> None:
        for page in getattr(owner, "pages", ()):
            with suppress(Exception):
                await page.wait_for_function(_FLUSH, timeout=1000)
        for context in getattr(owner, "contexts", ()):
            with suppress(Exception):
                await context.close()
        await original(owner, **options)

    return close
