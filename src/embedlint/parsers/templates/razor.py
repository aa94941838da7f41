"""This module reads Razor, where an expression ends at the first character that cannot continue it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.parsers.templates.token import Token, TokenRole, closing

# After a letter or digit, `@` is a part of an address or of `package@1.2.3`.
_START = re.compile(r"@@|@\*|@(?=[({])|(?<![^\W_])@(?:await\s+)?[A-Za-z_]\w*|\belse(?:\s+if\b|(?=\s*\{))|[{}]")
_MEMBER = re.compile(r"[?!]?\.[A-Za-z_]\w*|(?=[(\[])")
_BRANCHING = frozenset({"if", "for", "foreach", "while", "switch", "else"})
_BLOCKS = frozenset({"section", "using", "code", "functions", "try", "lock"})
_BLOCK_HEAD = re.compile(r"[ \t]*+\w*+\s*+")


def razor_tokens(text: str) -> Iterator[Token]:
    """Yield a Razor file's tokens. The bodies of blocks are left in place, because they hold markup."""
    braces: list[bool] = []  # for each open brace, whether it is Razor's
    at = 0
    while match := _START.search(text, at):
        written, start, at = match[0], match.start(), match.end()
        word = written.lstrip("@").partition(" ")[0]
        if written == "{":
            braces.append(False)
        elif written == "}":
            if braces and braces.pop():
                yield Token(start, at, TokenRole.SILENT, depth=-1)
        elif written == "@@":
            yield Token(start, start + 1, TokenRole.COMMENT)
        elif written == "@*":
            last = text.find("*@", at)
            at = len(text) if last < 0 else last + 2
            yield Token(start, at, TokenRole.COMMENT)
        elif word in _BRANCHING or word in _BLOCKS or (written == "@" and text[at] == "{"):
            if word == "else" and not text[max(0, start - 200) : start].rstrip().endswith("}"):
                continue
            if (head := _head_end(text, at)) is None:
                return
            if text.startswith("{", head) and (word != "else" or not braces or braces[-1]):
                braces.append(True)
                at = head + 1
                yield Token(start, at, TokenRole.SILENT, depth=1, certain=word not in _BRANCHING)
        elif (end := _expression_end(text, at)) is None:
            return
        else:
            at = end
            yield Token(start, at, TokenRole.OUTPUT, text[start + 1 : at])


def _head_end(text: str, at: int) -> int | None:
    """Return the offset past a block's name or condition, or `None` when a bracket is never closed."""
    at = _skip_head(text, at)
    if not text.startswith("(", at):
        return at
    end = closing(text, at)
    return end and _skip_head(text, end)


def _skip_head(text: str, at: int) -> int:
    match = _BLOCK_HEAD.match(text, at)
    return match.end() if match else at


def _expression_end(text: str, at: int) -> int | None:
    if text[at - 1] == "@":
        return closing(text, at)
    while member := _MEMBER.match(text, at):
        if (end := member.end() if member[0] else closing(text, at)) is None:
            return None
        at = end
    return at
