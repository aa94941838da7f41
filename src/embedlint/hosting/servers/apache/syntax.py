"""This module parses Apache's config syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.values import Text
from embedlint.hosting.common.directives import MAX_NESTING, ConfigError, Directive
from embedlint.hosting.servers.templates import Masked

_LINE = re.compile(r"(?:\\\r?\n|[^\n])++")
_CONTINUATION = re.compile(r"\\\r?\n")
_WORD = re.compile(
    r"""(?xsa) (?:\s|\\\r?\n)*+
    (?: "((?:\\\r\n|\\.|[^"])*+)"? | '((?:\\\r\n|\\.|[^'])*+)'? | ((?:\\\r?\n|\S)++) )"""
)
# mod_rewrite splits its own lines: a backslash protects a space, and no escape is removed.
_REWRITE_WORD = re.compile(r"""(?xsa) (?:\s|\\\r?\n)*+ (?: "([^"]*+)"? | '([^']*+)'? | ((?:\\\r\n|\\\s|\S)++) )""")


def parse(masked: Masked) -> tuple[Directive, ...]:
    """Parse a config. A section's name keeps its `<`."""
    return _block(masked, _lines(masked), None, 0)


def _lines(masked: Masked) -> Iterator[tuple[int, int]]:
    for line in _LINE.finditer(masked.text):
        if (text := line[0].strip()) and not _CONTINUATION.sub("", text).lstrip().startswith("#"):
            start = line.start() + line[0].index(text[0])
            yield start, start + len(text)


def _block(
    masked: Masked, lines: Iterator[tuple[int, int]], opened: Directive | None, depth: int
) -> tuple[Directive, ...]:
    directives: list[Directive] = []
    for start, end in lines:
        span, text = masked.source.span(start, end), masked.text[start:end]
        is_section = text.startswith("<")
        if is_section and ">" not in text:
            raise ConfigError(span, "a `>` is missing")
        words = list(_words(masked, start, start + text.rindex(">") if is_section else end))
        if not words:
            continue
        name = words[0].value.lower()
        if name.startswith("</"):
            if opened is None or opened.name[1:] != name[2:]:
                raise ConfigError(span, "this closes no open section")
            return tuple(directives)
        guards = masked.guards(start, opened.span.start if opened else 0)
        directive = Directive(name, tuple(words[1:]), span, None, guards)
        if is_section and depth >= MAX_NESTING:
            raise ConfigError(span, f"sections are nested more than {MAX_NESTING} deep")
        directives.append(
            directive._replace(block=_block(masked, lines, directive, depth + 1)) if is_section else directive
        )
    if opened:
        raise ConfigError(opened.span, "this section is not closed")
    return tuple(directives)


def _words(masked: Masked, start: int, end: int) -> Iterator[Text]:
    is_rewrite = masked.text[start : start + 11].lower() in ("rewriterule", "rewritecond")
    while word := (_REWRITE_WORD if is_rewrite else _WORD).match(masked.text, start, end):
        group, start = word.lastindex or 0, word.end()
        value = _CONTINUATION.sub("", masked.value(*word.span(group)))
        if "\\" in value and not is_rewrite:
            value = re.sub((r'\\([\\"])', r"\\([\\'])", r"\\(\\)")[group - 1], r"\1", value)
        yield Text(value, masked.source.span(*word.span(group)))
