"""This module compares the words of a file that writes a policy header whose value is not read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.browser.comparison import Direction
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.state import ProjectState
from embedlint.pages.model import Model
from embedlint.parsers.templates.languages import MARKDOWN_SUFFIXES

_POLICY_MENTIONS = (b"default-src", b"script-src", b"frame-ancestors", b"rame-options", b"rame-Options", b"=()")
_DIRECTIVE = r"(?:default|script|style|img|font|media|connect|object|frame|child|worker)[-_]?src|frame[-_]?ancestors"
_RESTRICTION = re.compile(rf"(?i){_DIRECTIVE}|frame[-_]?options|[a-z-]+=\((?:self)?\)|\b(?:DENY|SAMEORIGIN)\b")
_SOURCE = re.compile(
    r"""(?x) (?:https?|wss?)://[^\s"'`;)\]\\]+ | (?<![\w.])\*\.[a-z][^\s"'`;)\]\\]+ | [a-z-]+=\*
    | (?<=["'\s\[])(?:[a-z\d-]+\.)+(?:com|net|org|io|co|dev|app|example)\b(?![.(])
    | unsafe[-_][a-z]+ | sha(?:256|384|512)-[\w+/=-]+"""
)
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|<!--)")
_DEDICATED_FILE = 3  # directives; a file with this many may keep its sources in variables, on any line
_MAX_NAMED = 6


def policy_text_changes(old: ProjectState, new: ProjectState, explained: Sequence[Change]) -> Iterator[Change]:
    """Yield a change for each such file that the comparison of values, in `explained`, says nothing about."""
    assert old.project and new.project
    spans = [change.span for change in explained if change.kind is ChangeKind.HEADER and change.span]
    uncertain = _uncertain_files(old.model) | _uncertain_files(new.model)
    read = {span.path for line in new.model.written_lines for span in (line.span, line.value.span)}
    read.update(page.span.path for page in new.model.pages)
    for path in new.project.paths:
        if path in uncertain:
            is_open = all(span.path != path for span in spans)
        else:
            is_open = not (spans or path in read or path.lower().endswith(MARKDOWN_SUFFIXES))
            is_open = is_open and new.project.mentions(path, *_POLICY_MENTIONS)
        if is_open and path in old.project.files and old.project.data(path) != new.project.data(path):
            yield from _text_change(old.project.read(path), new.project.read(path), is_in_use=path in uncertain)


def _uncertain_files(model: Model) -> set[str]:
    """Return the files that set a header to something unknown. A nonce is not that."""
    lines = [*model.written_lines, *(doubt.presumed for doubt in model.doubts if doubt.presumed)]
    computed = (line for line in lines if HOLE in line.value.value.replace(f"'nonce-{HOLE}'", ""))
    paths = {span.path for line in computed for span in (line.span, line.value.span)}
    return paths | {doubt.cause.path for doubt in model.doubts if doubt.presumed is None}


def _text_change(old: Source, new: Source, is_in_use: bool) -> Iterator[Change]:
    """A file that no site is known to use may be for development only, so its edits are shown and not called wider."""
    before, after = _policy_words(old), _policy_words(new)
    gained, lost = sorted(after.keys() - before.keys()), sorted(before.keys() - after.keys())
    if not (gained or lost):
        return
    may_widen = any(map(_SOURCE.search, (f" {word}" for word in gained))) or any(map(_RESTRICTION.fullmatch, lost))
    clauses = (
        f"{verb} `{' '.join(words[:_MAX_NAMED])}`" for verb, words in (("gains", gained), ("loses", lost)) if words
    )
    yield Change(
        kind=ChangeKind.HEADER,
        direction=Direction.WIDER if is_in_use and may_widen else Direction.OTHER,
        subject=new.path,
        before=" ".join(lost) or None,
        after=" ".join(gained) or None,
        message=f"a policy whose value is not read {' and '.join(clauses)}",
        span=after[gained[0]] if gained else before[lost[0]],
        removed=not gained,
    )


def _policy_words(source: Source) -> dict[str, Span]:
    is_dedicated = len(set(re.findall(_DIRECTIVE, source.text.lower()))) >= _DEDICATED_FILE
    words: dict[str, Span] = {}
    for line in re.finditer(r"[^\r\n]+", source.text):
        if not _COMMENT.match(line[0]) and (is_dedicated or _RESTRICTION.search(line[0])):
            for pattern in (_RESTRICTION, _SOURCE):
                words |= {word[0]: source.span(*word.span()) for word in pattern.finditer(source.text, *line.span())}
    return words
