"""This module reads Go's templ, where components are blocks of markup among Go declarations."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.parsers.templates.token import STRING, Token, TokenRole, closing, depth_of

_COMPONENT = re.compile(r"(?ms)^templ\s++(?:\([^()]*+\)\s*+)?(\w++).*?\{[ \t]*+(?=\r?$)(.*?)(?:^\}|\Z)")
_GO_STRING = rf"{STRING}|`[^`]*+`"
_SYNTAX = re.compile(
    r"""(?mx) (?P<raw> <(?P<tag>script|style)\b ) | <!--[\s\S]*?-->
    | ^[ \t]*+ (?: (?P<comment> //.*+ | /\*[\s\S]*?\*/ )
        | (?P<statement> (?:if|for|switch)\b.*\{ | \}[ \t]*+else\b.*\{ | \} | (?:case\b.*|default): ) (?=[ \t]*+\r?$) )
    | (?<![\w/"'])(?P<call> @[\w.]++ (?=\() ) | (?P<expression> \{ )"""
)
_BLOCK_OPENING = re.compile(r"[ \t]*+\{(?=[ \t]*+\r?\n)")


def templ_tokens(text: str) -> Iterator[Token]:
    at = 0
    for component in _COMPONENT.finditer(text):
        start, end = component.span(2)
        if at < component.start():
            yield Token(at, component.start(), TokenRole.COMMENT)
        yield Token(component.start(), start, TokenRole.SILENT, f'define "{component[1]}"', 1, certain=True)
        yield from _in_component(text[:end], start)
        yield Token(end, end + 1, TokenRole.SILENT, depth=-1) if end < len(text) else Token(end, end, TokenRole.COMMENT)
        at = min(end + 1, len(text))
    if at < len(text):
        yield Token(at, len(text), TokenRole.COMMENT)


def _in_component(text: str, at: int) -> Iterator[Token]:
    raw_from = raw_to = 0  # the body of a script or a style, in which only `{{ }}` is templ's
    while match := _SYNTAX.search(text, at):
        kind, at = match.lastgroup, match.end()
        start = match.start(kind or 0)
        if raw_from <= start < raw_to and not text.startswith("{{", start):
            continue
        if kind == "raw":
            raw_from, raw_to = text.find(">", at), text.find(f"</{match['tag']}", at)
        elif kind == "comment":
            yield Token(start, at, TokenRole.COMMENT)
        elif kind == "statement":
            code = match[kind]
            yield Token(start, at, TokenRole.SILENT, code, depth_of(code.endswith("{"), code.startswith("}")))
        elif kind == "call":
            at = closing(text, at, _GO_STRING) or len(text)
            children = _BLOCK_OPENING.match(text, at)
            at = children.end() if children else at
            code = f'template "{match[kind][1:].rpartition(".")[2]}"'
            yield Token(start, at, TokenRole.OUTPUT, code, depth=1 if children else 0, certain=True)
        elif kind == "expression":
            at = closing(text, start, _GO_STRING) or len(text)
            yield Token(start, at, TokenRole.OUTPUT, text[start + 1 : at - 1].strip())
