"""Describe the ways in which languages write a string, as a table of delimiters and escapes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field
from html import unescape

from embedlint.core.records import record

# Some language gives each of these a meaning inside a string, so no edit writes one there.
_INTERPOLATION = "\\$%#{}`"
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,8});"


@record
class Quoting:
    opening: str = ""  # a pattern
    closing: str = ""  # a pattern
    escapes: Mapping[str, str] = field(default_factory=dict)  # how a character must be written
    other_escapes: Mapping[str, str] = field(default_factory=dict)  # how a character may also be written
    refused: str = _INTERPOLATION
    has_entities: bool = False
    replaceable: bool = False  # another replaceable quoting of the language can take its place

    def decode(self, written: str) -> tuple[str, list[int]]:
        """Return the value, and the offset at which each of its characters, and its end, is written."""
        meanings = {escape: character for character, escape in (*self.escapes.items(), *self.other_escapes.items())}
        pattern = _ENTITY if self.has_entities else "|".join(map(re.escape, meanings))
        pieces: list[str] = []
        offsets: list[int] = []
        done = 0
        for escape in re.finditer(pattern, written) if pattern else ():
            meaning = unescape(escape[0]) if self.has_entities else meanings[escape[0]]
            pieces += [written[done : escape.start()], meaning]
            offsets += [*range(done, escape.start()), *[escape.start()] * len(meaning)]
            done = escape.end()
        return "".join([*pieces, written[done:]]), [*offsets, *range(done, len(written) + 1)]

    def encode(self, value: str) -> str | None:
        """Return `None` for a value that cannot be written in this way."""
        if any(character in value for character in self.refused):
            return None
        return "".join(self.escapes.get(character, character) for character in value)


def with_backslashes(quote: str, *, replaceable: bool = False) -> Quoting:
    """Return the quoting of C and its descendants."""
    others = {'"': '\\"', "'": "\\'", "/": "\\/", "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
    return Quoting(quote, quote, {quote: f"\\{quote}"}, others, replaceable=replaceable)


def with_escaped_quote(quote: str, *, replaceable: bool = True) -> Quoting:
    """Return a quoting in which a backslash protects only the quote and itself."""
    return Quoting(quote, quote, {quote: f"\\{quote}"}, {"\\": "\\\\"}, replaceable=replaceable)


def without_escapes(quote: str, *, replaceable: bool = False) -> Quoting:
    return Quoting(quote, quote, refused=_INTERPOLATION + quote, replaceable=replaceable)


def with_entities(quote: str, entity: str) -> Quoting:
    escapes = {quote: entity, "&": "&amp;", "<": "&lt;"}
    return Quoting(quote, quote, escapes, refused="\\{}@", has_entities=True, replaceable=True)


EITHER_QUOTE = (with_backslashes('"', replaceable=True), with_backslashes("'", replaceable=True))
ATTRIBUTE = (with_entities('"', "&quot;"), with_entities("'", "&apos;"))
UNQUOTED_ATTRIBUTE = Quoting(refused="\\{}@\"'`<>&= \t\r\n", has_entities=True, replaceable=True)
BARE_WORD = Quoting(refused=f"{_INTERPOLATION}\"'; \t\r\n", replaceable=True)
VERBATIM = Quoting()  # the rest of a line, or the body of a block or a heredoc
EMBEDDED_CODE = Quoting(refused="")  # the text of a script element or a template's tag
