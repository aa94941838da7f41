"""This module reads Svelte and Astro, where a pair of braces holds JavaScript."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator

from embedlint.parsers.templates.token import STRING, Token, TokenRole, closing, depth_of

_MAX_EXPRESSION_LENGTH = 20_000
_LITERAL = rf"{STRING}|`(?:[^`\\]|\\[\s\S])*+`|/\*[\s\S]*?(?:\*/|\Z)"
_IN_TEXT = re.compile(r"<!--[\s\S]*?(?:-->|\Z)|<([A-Za-z][\w:.-]*)|[{}]")
_IN_TAG = re.compile(r"""[{>"'`]""")


def component_tokens(text: str, at: int, astro: bool) -> Iterator[Token]:
    """Yield a component's tokens from `at`, which is past the front matter."""
    while match := _IN_TEXT.search(text, at):
        start, at = match.span()
        if match[1]:
            at = yield from _tag_tokens(text, at, astro)
            if match[1] in ("script", "style") and text[at - 2 : at] != "/>":
                last = text.find(f"</{match[1]}", at)
                at = len(text) if last < 0 else last
        elif match[0] == "}" and astro:
            yield Token(start, at, TokenRole.SILENT, depth=-1)
        elif match[0] == "{" and astro and not re.compile(r"""\s*+(?:["'`]|/\*)""").match(text, at):
            # An Astro expression in text may hold elements, so only its braces are masked.
            yield Token(start, at, TokenRole.SILENT, depth=1)
        elif match[0] == "{":
            token = _expression(text, start)
            yield token
            at = token.end


def _tag_tokens(text: str, at: int, astro: bool) -> Generator[Token, None, int]:
    """Yield the tokens of a start tag, and return where it ends."""
    quote = ""
    while match := _IN_TAG.search(text, at):
        mark, at = match[0], match.end()
        if mark == "{" and not (astro and quote):
            token = _expression(text, match.start())
            yield token
            at = token.end
        elif quote:
            quote = "" if mark == quote else quote
        elif mark == ">":
            return at
        elif mark == "`":
            at = text.find("`", at) + 1 or len(text)
            yield Token(match.start(), at, TokenRole.OUTPUT, text[match.start() : at])
        else:
            quote = mark
    return len(text)


def _expression(text: str, start: int) -> Token:
    # A quote in a regular expression can hide the closing brace.
    end = closing(text, start, _LITERAL, _MAX_EXPRESSION_LENGTH) or text.find("}", start) + 1 or len(text)
    code = text[start + 1 : end - 1].strip()
    if code.startswith("/*") and code.endswith("*/"):
        return Token(start, end, TokenRole.COMMENT)
    if code.startswith(("#", ":", "/", "@const", "@attach")):
        return Token(start, end, TokenRole.SILENT, code, depth_of(code.startswith("#"), code.startswith("/")))
    return Token(start, end, TokenRole.OUTPUT, code)
