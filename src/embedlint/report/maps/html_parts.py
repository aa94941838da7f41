"""This module builds the parts of the inventory page. Each returns HTML in which a project's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from embedlint.core.escapes import printable
from embedlint.core.source import Span
from embedlint.report.excerpt import excerpt_of

_SHOWN_NAMES = 2  # the others are folded


class SourceLines:
    """This collects the lines of source that the page links to, each shown once at its end."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, int], tuple[int, Span]] = {}

    def __len__(self) -> int:
        return len(self._spans)

    def link(self, span: Span, html: str = "") -> str:
        number, _ = self._spans.setdefault((span.path, span.line), (len(self._spans), span))
        return f'<a href="#line-{number}" title="{text(span.place)}">{html or breakable(span.place)}</a>'

    def table(self) -> str:
        numbered = [self._spans[place] for place in sorted(self._spans)]
        rows = (
            (
                f'<span id="line-{number}" tabindex="-1">{breakable(span.place)}</span>',
                f"<code>{escape(excerpt_of(span).text.strip())}</code>",
            )
            for number, span in numbered
        )
        return table({"Place": "third", "Text": ""}, rows)


def table(columns: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` maps each heading to the class of its width. Narrow screens show it in each cell. Rows are HTML."""
    body = []
    for first, *others in rows:
        labelled = zip(list(columns)[1:], others, strict=True)
        cells = "".join(f'<td data-label="{label}">{cell}</td>' for label, cell in labelled)
        body.append(f'<tr><th scope="row">{first}</th>{cells}</tr>\n')
    head = "".join(f'<th scope="col" class="{width}">{label}</th>' for label, width in columns.items())
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{''.join(body)}</tbody></table>" if body else ""


def fold(summary: str, html: str) -> str:
    return f"<details><summary>{text(summary)}</summary>{html}</details>"


def bullets(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def names(routes: Sequence[str]) -> str:
    if len(routes) <= _SHOWN_NAMES + 1:
        return "<br>".join(map(breakable, routes))
    rest = f'<div class="more">{", ".join(map(breakable, routes[_SHOWN_NAMES:]))}</div>'
    return "<br>".join(map(breakable, routes[:_SHOWN_NAMES])) + fold(f"and {len(routes) - _SHOWN_NAMES:,} more", rest)


def tag(word: str, style: str = "") -> str:
    """The word gives the style unless one is named."""
    return f'<span class="tag {text((style or word).replace(" ", "-"))}">{text(word)}</span>'


def small(html: str) -> str:
    return f"<small>{html}</small>" if html else ""


def text(value: str) -> str:
    return escape(printable(value))


def breakable(path: str) -> str:
    """Let a long path or URL wrap after its slashes before it wraps anywhere else."""
    return re.sub(r"(?<=[^/:])/(?=[^/])", "/<wbr>", text(path))


def prose(message: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", text(message))
