"""This module defines files and places in them."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from embedlint.core.errors import FAILED
from embedlint.core.records import record, value_record


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, so a rewrite can put them back unchanged."""
    return data.decode("utf-8-sig", "surrogateescape")


def is_url(path: str) -> bool:
    """Return whether a source's path is the URL of a response, and not a file of the project."""
    return "://" in path


def blanked(pattern: str | re.Pattern[str], text: str) -> str:
    """Return a text with spaces in place of each match, so that all else keeps its offset."""
    return re.sub(pattern, lambda match: " " * len(match[0]), text)


@record
class Source:
    """A source is a file or a response. Line ends stay as they were saved; offsets count characters."""

    path: str  # relative to the project root, with `/`; the URL of a response
    text: str

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and the column, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_span(self, line: int) -> Span:
        """Return a line without its line end, or the last line for a number past the end."""
        starts = self._line_starts
        line = min(line, len(starts))
        text = self.text[starts[line - 1] : starts[line] if line < len(starts) else None]
        return Span(self, starts[line - 1], starts[line - 1] + len(text.rstrip("\r\n")))

    def span(self, start: int = 0, end: int | None = None) -> Span:
        return Span(self, start, len(self.text) if end is None else end)

    def __repr__(self) -> str:
        return f"Source({self.path!r})"


class HeaderListing(Source):
    """This source lists the policy headers of a response, one on each line."""


class Span(NamedTuple):
    """A span is a range of a source. It is a tuple, since one is made for every node that the evaluator visits."""

    source: Source
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def identity(self) -> Span | str:
        """Identify an element. A served site repeats its layout in every response, so there its text identifies it."""
        return self.text if is_url(self.path) else self

    def narrow(self, fragment: str) -> Span:
        """Return the first place in this span where `fragment` is written, or else the whole span."""
        at = self.source.text.find(fragment, self.start, self.end) if fragment else -1
        return self if at < 0 else Span(self.source, at, at + len(fragment))


@value_record
class Unchecked:
    """Something could not be resolved, so no verdict depends on it."""

    path: str
    line: int | None
    reason: str
    remedy: str = ""  # the setting or change that would resolve it
    broken: bool = False  # a file that cannot be read or parsed, which is named even without --verbose

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def is_failure(self) -> bool:
        """Return whether this is an internal error, which nothing can accept and with which no run passes."""
        return self.reason.startswith(FAILED)

    @property
    def is_syntax_error(self) -> bool:
        """Return whether this is a config file that breaks its own syntax."""
        return self.broken and self.reason.startswith("cannot be parsed: ")

    @staticmethod
    def at(span: Span, reason: str, remedy: str = "", broken: bool = False) -> Unchecked:
        return Unchecked(span.path, span.line, reason, remedy, broken)
