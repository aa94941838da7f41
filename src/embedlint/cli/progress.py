"""This module shows that a long run is getting on, on a terminal and in a log."""

from __future__ import annotations

import sys
import time

LOG_INTERVAL_SECONDS = 20


class Progress:
    """A terminal gets one line that is rewritten. A log gets a new line now and then, and none for a short run."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._last_line_at = time.monotonic()

    def show(self, text: str) -> None:
        if self._is_terminal:
            print(f"\r{text:<60}\r", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._last_line_at >= LOG_INTERVAL_SECONDS:
            self._last_line_at = time.monotonic()
            print(f"embedlint: {text}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_terminal:
            self.show("")
