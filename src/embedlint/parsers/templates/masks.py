"""This module makes copies of a template with its syntax blanked out at equal length, so that offsets hold."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from embedlint.core.source import Source
from embedlint.core.values import HOLE
from embedlint.parsers.templates.development import development_ranges
from embedlint.parsers.templates.token import Token, TokenRole

# White space to the HTML parser, and absent from real text, so it can be taken out of values again.
BLANK = "\f"

# A block this short that holds only a word or a URL is choosing a value, not statements.
_MAX_CHOICE_LENGTH = 1000


class TemplateBlock(NamedTuple):
    start: int
    end: int
    certain: bool


class Ranges:
    """This answers whether any of some ranges holds an offset."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        self._edges: list[int] = []
        for start, end in sorted(ranges):
            if self._edges and start <= self._edges[-1]:
                self._edges[-1] = max(end, self._edges[-1])
            else:
                self._edges += (start, end)

    def __contains__(self, offset: int) -> bool:
        return bisect_right(self._edges, offset) % 2 == 1

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Yield the ranges in order, with those that touch joined."""
        return zip(self._edges[::2], self._edges[1::2], strict=True)


class Template:
    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self.source = source
        self.tokens = tokens
        self._starts = [token.start for token in tokens]
        self.blocks = sorted(_blocks(tokens, len(source.text)))
        self.branches = Ranges((block.start, block.end) for block in self.blocks if not block.certain)

    def tokens_in(self, start: int, end: int) -> Sequence[Token]:
        return self.tokens[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def blocks_in(self, start: int, end: int) -> Sequence[TemplateBlock]:
        """Return the blocks that open in this range."""
        return self.blocks[bisect_left(self.blocks, (start,)) : bisect_left(self.blocks, (end,))]

    @cached_property
    def development_only(self) -> Ranges:
        """Return the parts that are rendered only on a developer's machine."""
        return Ranges(development_ranges(self.source.text, self.tokens))

    @cached_property
    def html(self) -> str:
        """Return the text for the HTML parser. That counts CRLF as one character, so the CR is blanked too."""
        text = self.source.text
        return overlay(text, ((token.start, _for_html(text, token)) for token in self.tokens)).replace(
            "\r\n", BLANK + "\n"
        )

    @cached_property
    def code(self) -> Source:
        """Return the text for the JavaScript parser, with every line where it was."""
        if not self.tokens:
            return self.source
        text = self.source.text
        masked = overlay(
            text, ((token.start, _for_code(text[token.start : token.end], token)) for token in self.tokens)
        )
        # `"{% if a %}x{% else %}y{% endif %}"` must not become one known string.
        choices = (
            (block.start, HOLE * (block.end - block.start))
            for block in self.blocks
            if block.end - block.start < _MAX_CHOICE_LENGTH and _is_choice(masked[block.start : block.end])
        )
        return Source(self.source.path, overlay(masked, choices))


def _blocks(tokens: Iterable[Token], length: int) -> Iterator[TemplateBlock]:
    opened: list[Token] = []
    for token in tokens:
        opened += [token] * token.depth
        for _ in range(min(-token.depth, len(opened))):
            opener = opened.pop()
            yield TemplateBlock(opener.start, token.end, opener.certain)
    yield from (TemplateBlock(opener.start, length, opener.certain) for opener in opened)


def overlay(text: str, patches: Iterable[tuple[int, str]]) -> str:
    """Apply patches, each of which is an offset and what takes the place of as many characters there."""
    pieces: list[str] = []
    at = 0
    for start, patch in patches:
        if start >= at:
            pieces += (text[at:start], patch)
            at = start + len(patch)
    return "".join((*pieces, text[at:]))


def _for_html(text: str, token: Token) -> str:
    length = token.end - token.start
    if token.role is not TokenRole.OUTPUT:
        return BLANK * length
    # In `<script{{ attributes }}>` the hole is no part of the tag's name.
    after_name = text[max(0, token.start - 7) : token.start].lower().endswith(("<script", "<iframe", "<input", "<form"))
    return BLANK + HOLE * (length - 1) if after_name else HOLE * length


def _for_code(written: str, token: Token) -> str:
    first, *rest = re.split(r"(\r\n?|\n)", written)
    filler = HOLE if token.role is TokenRole.OUTPUT else " "
    return filler * len(first) + "".join(part if index % 2 == 0 else " " * len(part) for index, part in enumerate(rest))


def _is_choice(masked: str) -> bool:
    return not re.search(r"""[\r\n"'`(){}\[\]]|[,;]\s*$""", masked) and not masked.isspace()
