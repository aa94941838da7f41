"""This module adds colour where a terminal takes it."""

from __future__ import annotations

import os
import sys

from embedlint.core.findings import Severity

BOLD, RED, YELLOW, BLUE, CYAN = "1", "1;31", "1;33", "1;34", "1;36"
OF_SEVERITY = {Severity.ERROR: RED, Severity.WARNING: YELLOW, Severity.NOTE: CYAN}


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(enabled: bool, colour: str, text: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if enabled and text else text
