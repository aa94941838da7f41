"""This module shows a line of source as a terminal does, and finds the columns in which a span falls."""

from __future__ import annotations

import re
from typing import NamedTuple

from embedlint.core.escapes import printable
from embedlint.core.source import HeaderListing, Source, Span, is_url
from embedlint.core.tokens import mask_attributes, mask_literals

MAX_WIDTH = 140  # characters of one line
LEAD = 40  # characters kept before the span when a line is cut
TAB = "    "

_TAG_REACH = 5_000  # characters from a span back to the start of its tag
_START_TAG = re.compile(r"""(?i)<(?:iframe|script|embed|object|form|input|meta)\s(?:[^"'>]|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""[\w:-]+\s*=\s*["'][^=]""")


class Excerpt(NamedTuple):
    text: str
    indent: int  # terminal columns before the span
    width: int  # terminal columns of the span, as far as it lies on this line


def excerpt_of(span: Span) -> Excerpt:
    if is_url(span.path) and not isinstance(span.source, HeaderListing):
        span = _in_its_element(span)
    line = span.source.line_span(span.line)
    start = min(span.start, line.end)
    first, last = line.start, line.end
    if last - first > MAX_WIDTH:
        first = max(first, min(start - LEAD, last - MAX_WIDTH))
        last = first + MAX_WIDTH
    end = min(max(span.end, start), last)
    before, marked, after = (
        printable(span.source.text[a:b].replace("\t", TAB)) for a, b in ((first, start), (start, end), (end, last))
    )
    before = f"...{before}" if first > line.start else before
    after = f"{after}..." if last < line.end else after
    return Excerpt((before + marked + after).rstrip(), _columns(before), max(_columns(marked.rstrip()), 1))


def _in_its_element(span: Span) -> Span:
    """Return a span of a response in a copy of only its own tag or code. The rest of the line may hold anything."""
    text = span.source.text
    tags = _START_TAG.finditer(text, max(0, span.start - _TAG_REACH), span.end + _TAG_REACH)
    if tag := next((tag for tag in tags if tag.start() <= span.start and span.end <= tag.end()), None):
        return Source(span.path, mask_attributes(tag[0])).span(span.start - tag.start(), span.end - tag.start())
    is_handler = span.text.lower().startswith("on") and _ATTRIBUTE.match(span.text)
    code = mask_attributes(f" {span.text}")[1:] if is_handler else mask_literals(span.text[: 10 * MAX_WIDTH])
    return Source(span.path, code).span()


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    spacing = (character for character in text if category(character) not in ("Mn", "Me"))
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in spacing)
