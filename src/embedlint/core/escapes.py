"""This module keeps other people's text as text, wherever it is written."""

from __future__ import annotations

import re

from embedlint.core.values import shown

_UNDECODED = range(0xDC80, 0xDD00)  # how `source.decode` keeps a byte that is not UTF-8


def printable(text: str) -> str:
    """Return one line that cannot steer a terminal. Control, direction and invisible characters are spelt out."""
    return text if text.isprintable() else "".join(map(_visible, shown(text)))


def _visible(character: str) -> str:
    if ord(character) in _UNDECODED:
        return f"\\x{ord(character) & 0xFF:02x}"
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def to_json(document: object) -> str:
    """Return JSON in ASCII, which survives any terminal, and without the lone surrogates that strict parsers refuse."""
    import json

    def escape(match: re.Match[str]) -> str:
        return json.dumps(match[0].encode(errors="replace").decode())[1:-1]

    return re.sub(r"[^\0-~]+", escape, shown(json.dumps(document, indent=2, ensure_ascii=False))) + "\n"
