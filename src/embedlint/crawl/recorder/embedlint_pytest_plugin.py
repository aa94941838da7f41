"""This module is the pytest plugin of `embedlint record`. It does for Python what `playwright_hook.cjs` does.

It imports nothing of embedlint, which the tests' own environment need not have.
"""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from importlib.util import find_spec
from inspect import isawaitable, iscoroutinefunction
from pathlib import Path
from typing import Any

_FLUSH = "() => (self.embedlintReport?.(), true)"


def pytest_configure() -> None:
    if os.environ.get("EMBEDLINT_RECORD_FOLDER") and find_spec("playwright"):
        from playwright import async_api, sync_api

        for api in (sync_api, async_api):
            _hook(api.Browser, "new_context", _open)
            _hook(api.Browser, "new_page", _open)
            _hook(api.BrowserType, "launch_persistent_context", _open)
            _hook(api.Browser, "close", _close)
            _hook(api.BrowserContext, "close", _close)


def _hook(owner: type, name: str, replacement: Callable[..., Coroutine[Any, Any, Any]]) -> None:
    """Replace a method of either API with a coroutine function, whose first argument is the method as it was."""
    original = getattr(owner, name)

    @wraps(original)
    def call(*arguments: Any, **options: Any) -> Any:
        coroutine = replacement(original, *arguments, **options)
        if iscoroutinefunction(original):
            return coroutine
        try:
            coroutine.send(None)  # The synchronous API never suspends it, so one step runs it to its end.
        except StopIteration as end:
            return end.value

    setattr(owner, name, call)


async def _result(returned: Any) -> Any:
    return await returned if isawaitable(returned) else returned


async def _open(original: Any, *arguments: Any, **options: Any) -> Any:
    """Open a browser context that records into files of its own."""
    folder = Path(os.environ["EMBEDLINT_RECORD_FOLDER"])
    stem = folder / f"{time.time_ns() // 1_000_000}-{uuid.uuid4()}"
    # A context can write only one HAR file. One that a test asks for is read in its place.
    if own_har := options.get("record_har_path"):
        Path(f"{stem}.path").write_text(os.path.abspath(own_har), "utf-8")
    else:
        options |= {"record_har_path": f"{stem}.har", "record_har_content": "attach"}

    def write(source: object, line: str) -> None:
        with open(f"{stem}.jsonl", "a", encoding="utf-8") as file:
            file.write(f"{line}\n")

    opened = await _result(original(*arguments, **options))
    context = getattr(opened, "context", opened)
    await _result(context.expose_binding("embedlintSend", write))
    await _result(context.add_init_script(path=folder / "observer.js"))
    return opened


async def _close(original: Any, owner: Any, **options: Any) -> None:
    """Collect what the pages have yet to send, and close a browser's contexts, which only then write their files."""
    for page in getattr(owner, "pages", ()):
        with suppress(Exception):
            await _result(page.wait_for_function(_FLUSH, timeout=1000))
    for context in getattr(owner, "contexts", ()):
        with suppress(Exception):
            await _result(context.close())
    await _result(original(owner, **options))
