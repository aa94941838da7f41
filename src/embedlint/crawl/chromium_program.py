"""This module finds Chromium, before a crawl that needs it has started."""

from __future__ import annotations

import shutil
from importlib.util import find_spec

from embedlint.core.errors import UsageError

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


def find_chromium(stated: str | None, opens_sockets: bool) -> str:
    for package in ("playwright", "websockets") if opens_sockets else ("playwright",):
        if find_spec(package) is None:
            remedy = f"run `pip install {package}` where embedlint is installed"
            raise UsageError(f"--browser needs the `browser` extra: {remedy}")
    found = next(filter(None, map(shutil.which, [stated] if stated else _PROGRAMS)), None)
    if found is None:
        problem = f"there is no program at `{stated}`" if stated else "--browser found no Chromium on PATH"
        remedy = "install it (`apt install chromium`), or give its path with --chromium or EMBEDLINT_CHROMIUM"
        raise UsageError(f"{problem}; {remedy}")
    return found
