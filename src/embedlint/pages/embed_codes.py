"""This module finds the frames that a project hands out for other sites to paste, in a loader or as markup."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint import markup
from embedlint.core.candidates import CandidateKind, CandidateState
from embedlint.core.content import Frame
from embedlint.core.values import HOLE, Text
from embedlint.pages.model import Model, Page
from embedlint.scan.tags import WrittenElement, element_at
from embedlint.scripts.foreign_code import reads_own_address

_EXPRESSION = r"\$\{[^{}]*\}"
_OWN_ORIGIN = r"(?i)\$\{[^{}]*(?:origin|base|host|domain|(?:app|site|public)_?url)[^{}]*\}(?=/)"


def is_in_loader(frame: Frame, pages: list[Page]) -> bool:
    """Return whether a frame is made by a script for other sites to load. `pages` are those that hold the frame."""
    code = frame.span.source.text
    if markup.is_markup(frame.span.path) or not reads_own_address(code):
        return False
    # A script that only the site's own pages load has no need of its origin.
    return all(page.route is None for page in pages) or bool(re.search(r"\bsrc\s*\)\s*\.origin\b", code))


def embed_codes(model: Model) -> Iterator[Frame]:
    """Yield the frames that are written in a string which no page inserts, with `HOLE` for the site's origin."""
    sources = {source.path: source for source in model.sources}
    for candidate in model.candidates:
        is_text = candidate.kind is CandidateKind.FRAME and candidate.state is CandidateState.EXCLUDED
        if is_text and (source := sources.get(candidate.path)):
            line = source.line_span(candidate.line)
            tag = element_at(source, line.narrow("<iframe").start) if "<iframe" in line.text else None
            if tag and not line.text.lstrip().startswith(("//", "*", "/*")):
                yield from _own_frame(tag)


def _own_frame(tag: WrittenElement) -> Iterator[Frame]:
    address = src.span.text if (src := tag.written("src")) else ""
    if variable := re.fullmatch(r"\$\{(\w+)\}", address):
        declared = re.search(rf"\b(?:const|let|var)\s+{variable[1]}\s*=\s*`([^`]*)`", tag.span.source.text)
        address = declared[1] if declared else ""
    if re.match(_OWN_ORIGIN, address):
        src = Text(re.sub(_EXPRESSION, HOLE, address), tag.span)
        yield Frame(tag.span, src, tag.get("allow"), allowfullscreen="allowfullscreen" in tag.values)
