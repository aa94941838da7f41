"""This module defines errors that end a run, and those that must not."""

from __future__ import annotations

import os
from collections.abc import Callable

COULD_NOT_RUN, INTERRUPTED = 2, 130  # exit statuses
FAILED = "embedlint failed on it, please report that"


class UsageError(Exception):
    """The run cannot go on. Its message is shown as it is, and the exit status is 2."""


def is_debugging() -> bool:
    return bool(os.environ.get("EMBEDLINT_DEBUG"))


class Containment:
    """This reports a fault of our own, met on one file or route, so that it hides no finding elsewhere."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or isinstance(error, UsageError) or is_debugging():
            return False
        self._report(f"{FAILED}: {error!r:.200}")
        return True
