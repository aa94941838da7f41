"""This module defines what a piece of code can see beyond itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cache

from embedlint.core.records import record
from embedlint.core.source import Source, Span
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code
from embedlint.project.settings import Settings

Declaring = Callable[[str, Code], Sequence[Code]]  # the scripts that give one of a script's globals its value


@record
class Surroundings:
    files: Files
    settings: Settings
    declaring: Declaring
    # For each file, the wrappers that it uses: the name that it calls each by, and the function. Readers add to it.
    leads: Callable[[Source], dict[str, Span]] = field(default_factory=lambda: cache(lambda source: {}))
    users: Declaring = lambda name, code: ()  # the other scripts that may use one of a script's functions
