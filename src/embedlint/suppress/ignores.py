"""This module reads comments that say `embedlint: ignore[rule, …] reason`, and what each reaches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span, Unchecked, is_url
from embedlint.core.urls import parse_url
from embedlint.pages.model import Model
from embedlint.project.settings import Settings

if TYPE_CHECKING:
    from embedlint.suppress.comments import Comment

_MARKER = "embedlint:"
_DIRECTIVE = r"(?<![\w`'\"])embedlint:[ \t]*ignore\b(?:[ \t]*\[([^\]]*)\])?"


class Ignore(NamedTuple):
    rule: str  # empty when the comment names none
    span: Span  # the rule's name
    start: int
    end: int
    reason: str

    def counts(self, settings: Settings) -> bool:
        return bool(self.reason) or not settings.require_reasons

    def accepts(self, item: Unchecked) -> bool:
        """Return whether the comment accepts an unchecked item.

        An item that is about a whole file can be accepted anywhere in it.
        """
        first, last = (self.span.source.position(offset)[0] for offset in (self.start, self.end))
        return not item.is_failure and (item.line is None or first <= item.line <= last)

    def reaches(self, span: Span) -> bool:
        """Return whether the comment covers a span.

        A template's masked copy counts as the template. A response's headers do not count as its body.
        """
        is_same_text = span.path == self.span.path and len(span.source.text) == len(self.span.source.text)
        return is_same_text and (self.start <= span.start <= self.end or self.start < span.end <= self.end)


@kept_on_owner
def ignores_of(model: Model) -> tuple[Ignore, ...]:
    marked = (source for source in dict.fromkeys([*model.sources, *model.settings.sources]) if _MARKER in source.text)
    return tuple(ignore for source in marked if not _is_foreign(source, model) for ignore in ignores_in(source))


def _is_foreign(source: Source, model: Model) -> bool:
    """Return whether a response is a vendor's, who has no say in what is reported about it."""
    url = parse_url(source.path) if is_url(source.path) else None
    return url is not None and model.is_third_party(url.origin)


def ignores_in(source: Source) -> list[Ignore]:
    from embedlint.suppress.comments import comments_in

    comments = comments_in(source)
    found: dict[Span, Ignore] = {}
    for index, comment in enumerate(comments):
        for directive in re.compile(_DIRECTIVE).finditer(source.text, comment.span.start, comment.span.end):
            start, end = _reach(comment, comments[index + 1 :])
            reason = _reason(source.text[directive.end() : comment.span.end])
            for rule, span in _names(source, directive):
                found.setdefault(span, Ignore(rule, span, start, end, reason))
    return list(found.values())


def _reason(rest: str) -> str:
    """Return the words after a directive, without what closes the comment. Punctuation alone is no reason."""
    words = " ".join(rest.partition(_MARKER)[0].split())
    words = re.sub(r"\{%-? ?endcomment.*|[-~*/#%}>?@ ]+$", "", words).lstrip("-:–— ")  # noqa: RUF001
    return words if re.search(r"\w", words) else ""


def _names(source: Source, directive: re.Match[str]) -> Iterator[tuple[str, Span]]:
    names = list(re.compile(r"[^\s,]+").finditer(source.text, *directive.span(1))) if directive[1] else []
    yield from ((name[0], source.span(*name.span())) for name in names)
    if not names:
        yield "", source.span(*directive.span())


def _reach(comment: Comment, later: Sequence[Comment]) -> tuple[int, int]:
    """Return the range that a comment covers: its own line, and the element or statement after it.

    At the end of a line of code, that is the one that starts there.
    """
    source, span = comment.span.source, comment.span
    line = source.line_span(span.line)
    line_end = source.line_span(source.position(span.end)[0]).end
    subject = _skip_blank(source.text, line.start)
    opens_script = re.search(r"(?i)(<script\b[^<>]*>|<\?php)\s*$", source.text[line.start : span.start])
    if subject == span.start or opens_script or source.text[span.end : line_end].lstrip().startswith("<"):
        subject = _skip_blank(source.text, span.end)
        for other in later:
            if other.span.start > subject:
                break
            subject = max(subject, _skip_blank(source.text, other.span.end))
    return line.start, max(line_end, comment.end_of(subject))


def _skip_blank(text: str, offset: int) -> int:
    match = re.compile(r"\S").search(text, offset)
    return match.start() if match else len(text)
