"""This module separates the markup that PHP prints from strings from the code around it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.parsers.templates import statements
from embedlint.parsers.templates.token import Token, TokenRole

MAX_STATEMENTS = 40  # over which one element is printed

_OF_INTEREST = re.compile(r"<(?i:script|iframe|input|form|meta|base)\b")
_LEXEME = re.compile(
    rf"(?s)(?P<string>{statements.PHP_STRING})|{statements.PHP_COMMENT}"
    r"|(?<![\w$>:])(?P<verb>(?i:echo|printf?))\b|(?P<mark>[;()\[\]?])"
)
_HEREDOC = re.compile(r"""(?s)<<<(['"]?)(\w++)['"]?(.*?)\s*+\2\Z""")
_VARIABLE = r"\{\$[^{}]*+\}|\$\{[^{}]*+\}|\$[A-Za-z_]\w*+(?:->\w++|\[[^\]\s]*+\])?"
_PLACEHOLDER = r"%(?:\d+\$)?[sd]"


class _Echo(NamedTuple):
    start: int  # just past the verb
    end: int
    strings: list[tuple[int, int]]  # those that are printed as they are, with their quotes
    formats: bool


def php_tokens(text: str, start: int, inside: int, last: int, echoes: bool) -> Iterator[Token]:
    """Yield the tokens of one block, whose code is `text[inside:last]`.

    Strings of markup that it prints are left unmasked.
    """
    at, end = start, min(last + 2, len(text))
    may_print = _OF_INTEREST.search(text, inside, last)
    printing = _printing_markup(text, list(_echoes(text, inside, last, echoes))) if may_print else ()
    for echo in printing:
        code = statements.php(at, echo.start, text[max(at, inside) : echo.start], False)
        yield code._replace(role=TokenRole.SILENT)
        yield from (token for token in _printed(text, echo) if token.start < token.end)
        at = echo.end
    if at < end:
        yield statements.php(at, end, text[max(at, inside) : last], echoes and at == start)


def _echoes(text: str, inside: int, last: int, echoes: bool) -> Iterator[_Echo]:
    """Yield the statements that print.

    A string among a function's arguments may be escaped, and one after a `?` may not be printed.
    """
    echo = _Echo(inside, last, [], False) if echoes else None
    depth = own_depth = 0
    for lexeme in _LEXEME.finditer(text, inside, last):
        mark = lexeme["mark"]
        if lexeme["verb"]:
            echo = _Echo(lexeme.end(), last, [], lexeme["verb"].lower() == "printf")
            depth, own_depth = 0, 1 if text[lexeme.end() : lexeme.end() + 9].lstrip().startswith("(") else 0
        elif echo and lexeme["string"] and depth <= own_depth and not (echo.formats and echo.strings):
            echo.strings.append(lexeme.span())
        elif echo and mark == ";":
            yield echo._replace(end=lexeme.start())
            echo = None
        elif mark == "?" and depth <= own_depth:
            echo = None
        elif mark and mark in "()[]":
            depth += 1 if mark in "([" else -1
    if echo:
        yield echo


def _printing_markup(text: str, echoes: Sequence[_Echo]) -> Iterator[_Echo]:
    """Yield each run of statements that prints whole elements of interest.

    Half an element would swallow what follows.
    """
    printed = ["".join(text[start:end] for start, end in echo.strings) for echo in echoes]
    first = 0
    while first < len(echoes):
        ends = range(first + 1, min(first + MAX_STATEMENTS, len(echoes)) + 1)
        whole = (end for end in ends if _is_whole("".join(printed[first:end])))
        end = next(whole, first) if _OF_INTEREST.search(printed[first]) else first
        yield from echoes[first:end]
        first = max(end, first + 1)


def _is_whole(markup: str) -> bool:
    markup = markup.lower()
    pairs = [(f"<{name}", f"</{name}") for name in ("script", "iframe", "textarea", "style", "title", "noscript")]
    return all(markup.rfind(opening) <= markup.rfind(closing) for opening, closing in (*pairs, ("<", ">")))


def _printed(text: str, echo: _Echo) -> Iterator[Token]:
    at = echo.start
    for start, end in echo.strings:
        heredoc = _HEREDOC.match(text, start, end)
        first, last = heredoc.span(3) if heredoc else (start + 1, end - 1)
        yield _between(at, first, text[at:start])
        interpolates = (heredoc[1] if heredoc else text[start]) != "'"
        escapes = "" if heredoc else r"|\\(?=')"
        if interpolates:
            escapes = r"""|\\[nrt]|\\(?=["$/])"""
        hole_patterns = [_VARIABLE] if interpolates else []
        if echo.formats:
            hole_patterns.append(_PLACEHOLDER)
        holes = "|".join(hole_patterns) or "(?!)"
        for match in re.compile(rf"(?<!\\)({holes}){escapes}").finditer(text, first, last):
            yield (
                Token(*match.span(), TokenRole.OUTPUT, match[0].strip("{}"))
                if match[1]
                else Token(*match.span(), TokenRole.COMMENT)
            )
        yield Token(last, end, TokenRole.COMMENT)
        at = end
    yield _between(at, echo.end, "" if echo.formats else text[at : echo.end])


def _between(start: int, end: int, code: str) -> Token:
    """Return a token for the code that is joined to the strings."""
    code = code.strip().strip(".,").strip()
    return (
        Token(start, end, TokenRole.OUTPUT, code) if code.strip("() \t\r\n") else Token(start, end, TokenRole.COMMENT)
    )
