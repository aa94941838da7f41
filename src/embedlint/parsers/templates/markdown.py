"""This module reads Markdown and MDX. It hides samples and escaped prose, and leaves the markup that is passed on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.html_re import HTML_TAG_RE

from embedlint.data.site_generators import Dialect
from embedlint.parsers.templates.braces import component_tokens
from embedlint.parsers.templates.delimited import delimited_tokens
from embedlint.parsers.templates.languages import COMMON
from embedlint.parsers.templates.masks import Ranges, overlay
from embedlint.parsers.templates.token import Token, TokenRole

_Range = tuple[int, int]

_ESCAPE_OR_CODE = r"\\[^\w\s]|(?<!`)(?P<ticks>`++)(?s:.+?)(?<!`)(?P=ticks)(?!`)|`++"
# The parser gives no offsets within a paragraph, so that is scanned here, with the parser's idea of a tag.
_INLINE = re.compile(rf"{_ESCAPE_OR_CODE}|(?P<tag>{HTML_TAG_RE.pattern.removeprefix('^')})|<")
# In MDX a tag may hold any expression, and a quoted expression is no code span.
_INLINE_IN_MDX = re.compile(rf"(?P<tag>\{{\s*+`(?:[^`\\]|\\[\s\S])*+`\s*+\}})|{_ESCAPE_OR_CODE}")
# MkDocs indents the body of a note or a tab by four, as CommonMark does that of a list item that starts like this.
_ADMONITION = r"(?m)^([ \t]*+)(?:!!!|\?\?\?\+?|===[!+]?) \S.*+"
_MODULE_LINES = re.compile(r"(?ms)^(?:import|export)\s(?:`[^`]*+`|[^`])*?(?=\n\s*?\n|\Z)")
_SHORTCODE = re.compile(r"[<%]\s*+(/?)\s*+([\w./-]++)")


class _Parts(NamedTuple):
    samples: list[_Range]  # shown as text
    markup: list[_Range]


def markdown_tokens(text: str, start: int, dialect: Dialect) -> list[Token]:
    """Return the tokens of a Markdown file whose front matter ends at `start`."""
    body = overlay(text, [(0, _blanked(text[:start]))])
    engine = list(_outside_raw(delimited_tokens(body, COMMON))) if dialect.templated else []
    inner = list(_shortcode_bodies(engine))
    prose = overlay(body, ((token.start, re.sub(r"[^\r\n]", "x", body[token.start : token.end])) for token in engine))
    parts = _parts(prose, dialect)
    hidden = [(0, start), *(edges for name, edges in inner if dialect.escapes(name))]
    raw = Ranges(edges for name, edges in inner if dialect.passes_on(name))
    hidden += [edges for edges in (*parts.samples, *(() if dialect.raw_html else parts.markup)) if edges[0] not in raw]
    if dialect.jsx:
        visible = overlay(body, ((first, _blanked(body[first:last])) for first, last in Ranges(hidden).pairs()))
        hidden += [match.span() for match in _MODULE_LINES.finditer(visible)]
    if dialect.own_scripts:
        hidden += [edges for edges in parts.markup if re.match(r"\s*<script\b(?![^>]*\ssrc=)", body[slice(*edges)])]
    gaps = Ranges(hidden)
    if dialect.jsx:
        visible = overlay(body, ((first, _blanked(body[first:last])) for first, last in gaps.pairs()))
        engine = list(component_tokens(visible, start, astro=True))
    return list(_merged(engine, gaps))


def _parts(prose: str, dialect: Dialect) -> _Parts:
    parser = MarkdownIt("commonmark", {"maxNesting": 50}).disable(["inline", "text_join"])
    if dialect.jsx or not dialect.indented_code:
        parser.disable("code")
    if dialect.jsx:
        parser.disable("html_block")
    starts = [0, *(match.end() for match in re.finditer("\n", prose)), len(prose)]
    shaped = re.sub(_ADMONITION, lambda match: f"{match[1]}-   #", prose) if dialect.admonitions else prose
    parts = _Parts([], [])
    for block in parser.parse(shaped):
        if not block.map:
            continue
        first, last = starts[block.map[0]], starts[min(block.map[1], len(starts) - 1)]
        if block.type == "fence" and block.info.strip() == "mdx-code-block":  # Docusaurus takes the fence off
            parts.samples.extend(match.span() for match in re.compile("[`~]{3,}").finditer(prose, first, last))
        elif block.type in ("fence", "code_block"):
            parts.samples.append((first, last))
        elif block.type == "html_block":
            parts.markup.append((first, last))
        elif block.type == "blockquote_open":
            parts.samples.extend(match.span() for match in re.compile(r"(?m)^[ \t>]*>").finditer(prose, first, last))
        elif block.type == "inline":
            for match in (_INLINE_IN_MDX if dialect.jsx else _INLINE).finditer(prose, first, last):
                (parts.markup if match["tag"] else parts.samples).append(match.span())
    return parts


def _blanked(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _outside_raw(tokens: Iterable[Token]) -> Iterator[Token]:
    is_raw = False
    for token in tokens:
        is_raw = token.code == "raw" or (is_raw and token.code != "endraw")
        if not is_raw or token.code == "raw":
            yield token


def _shortcode_bodies(tokens: Sequence[Token]) -> Iterator[tuple[str, _Range]]:
    """Yield the name and the body of each of Hugo's `{{< name >}}…{{< /name >}}`."""
    opened: dict[str, Token] = {}
    for token in tokens:
        if shortcode := _SHORTCODE.match(token.code):
            if not shortcode[1]:
                opened[shortcode[2]] = token
            elif opener := opened.pop(shortcode[2], None):
                yield shortcode[2], (opener.end, token.start)


def _merged(tokens: Iterable[Token], gaps: Ranges) -> Iterator[Token]:
    """Merge tokens with the gaps between them.

    A token that starts in a gap is a part of it, and a gap that starts in a token is cut short.
    """
    comments = (Token(start, end, TokenRole.COMMENT) for start, end in gaps.pairs())
    at = 0
    for token in sorted(
        [*comments, *(token for token in tokens if token.start not in gaps)], key=lambda token: token.start
    ):
        if token.end > at:
            yield token._replace(start=max(at, token.start))
            at = token.end
