"""This module masks the tags of configs that are Jinja, ERB or Go templates."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Mapping

from embedlint.core.source import Source, Unchecked
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Guard

CONTROL = "\f"  # masks a tag that prints nothing; white space to every parser

_PLACEHOLDER = r"(?<![$%{])\{[A-Z][A-Z\d_]+\}"  # such as `{STAGE}`, which a start-up script fills in
_TAG = re.compile(r"\{\{[^{}\n]*\}\}|\{%[^%]*%\}|<%(?:[^%]|%[^>]){0,500}%>|\{#[^#]*#\}|" + _PLACEHOLDER)
_OPENS = re.compile(r"(?:if|for|unless|range|with|case)\b|.*\bdo(?:\s*\|.*\|)?$")
_SWITCHES = re.compile(r"(?:else|elif|elsif|when)\b")
_CLOSES = re.compile(r"end(?:if|for|with)?$")
_MASKED = re.compile(f"(?s){CONTROL}(?:.*{CONTROL})?|{HOLE}+")


class Masked:
    """This is a file's text with template tags masked at equal length."""

    def __init__(self, source: Source, variables: Mapping[str, str]) -> None:
        self.source = source
        self._variables = variables
        self._open: list[int] = []
        self._offsets: list[int] = []
        self._innermost: list[int | None] = []  # from each offset on, where the enclosing branch starts
        self.text, tags = _TAG.subn(self._mask, source.text)
        self.is_template = tags > 0

    def _mask(self, tag: re.Match[str]) -> str:
        code = _code_of(tag[0])
        closes, switches, opens = _CLOSES.match(code), _SWITCHES.match(code), _OPENS.match(code)
        if tag[0].startswith("{#"):
            return " " * len(tag[0])
        if not (closes or switches or opens):
            prints = tag[0].startswith(("{{", "<%=")) or tag[0][1].isupper() or code.startswith("include")
            return (HOLE if prints else CONTROL) * len(tag[0])
        if closes or switches:
            del self._open[-1:]
        if not closes:
            self._open.append(tag.start())
        self._offsets.append(tag.start())
        self._innermost.append(self._open[-1] if self._open else None)
        return CONTROL * len(tag[0])

    def value(self, start: int, end: int) -> str:
        """Return a range's text once it is rendered, with the line ends of a file saved with LF."""

        def fill(run: re.Match[str]) -> str:
            tag = self.source.text[start + run.start() : start + run.end()]
            return self._variables.get(_code_of(tag), HOLE)

        written = self.text[start:end]
        return (_MASKED.sub(fill, written) if self.is_template else written).replace("\r\n", "\n")

    def guards(self, offset: int, block_start: int) -> tuple[Guard, ...]:
        """Return the template's branch that holds `offset`, unless it holds the whole block."""
        index = bisect_right(self._offsets, offset)
        branch = self._innermost[index - 1] if index else None
        if branch is None or branch < block_start:
            return ()
        span = self.source.span(branch, branch)
        return (Guard(span, True, Unchecked.at(span, "the headers depend on this branch of the template")),)


def _code_of(tag: str) -> str:
    return tag[1:-1] if re.fullmatch(_PLACEHOLDER, tag) else tag[2:-2].strip("-=~@ \t\r\n")
