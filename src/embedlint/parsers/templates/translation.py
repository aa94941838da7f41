"""This module holds a template rewritten in another language, with the way back to where each part was written."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE
from embedlint.parsers.templates.masks import overlay


class Translation:
    def __init__(self, source: Source, suffix: str) -> None:
        self.source, self._suffix = source, suffix
        self._pieces: list[str] = []
        self._starts: list[int] = []
        self._origins: list[tuple[int, int]] = []
        self._length = 0

    def add(self, text: str, start: int, end: int | None = None) -> None:
        """Append `text`, which stands for what is written from `start` to `end`, or for nothing at `start`."""
        if text:
            self._pieces.append(text)
            self._starts.append(self._length)
            self._origins.append((start, start if end is None else end))
            self._length += len(text)

    def copy(self, start: int, end: int) -> None:
        self.add(self.source.text[start:end], start, end)

    @cached_property
    def result(self) -> Source:
        return Source(self.source.path + self._suffix, "".join(self._pieces))

    def original(self, span: Span) -> Span:
        start = self._offset(span.start, is_end=False)
        source = self.source if span.source is self.result else self._masked_like(span.source)
        return source.span(start, max(start, self._offset(span.end, is_end=True)))

    @kept_on_owner
    def _masked_like(self, masked: Source) -> Source:
        """Return the original with only what was copied from it, and with the holes of a masked copy of the result."""
        copies = sorted(
            (start, masked.text[at : at + len(piece)].ljust(len(piece), HOLE))
            for piece, at, (start, end) in zip(self._pieces, self._starts, self._origins, strict=True)
            if end - start == len(piece)
        )
        return Source(self.source.path, overlay(re.sub(r"[^\r\n]", " ", self.source.text), copies))

    def _offset(self, at: int, is_end: bool) -> int:
        index = max(0, bisect_right(self._starts, at - 1 if is_end else at) - 1)
        start, end = self._origins[index]
        if end - start == len(self._pieces[index]):  # the piece is a copy
            return start + at - self._starts[index]
        return end if is_end else start
