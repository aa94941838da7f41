"""This module parses structured-field dictionaries (RFC 8941), the syntax of `Permissions-Policy`.

`http_sf` says whether a value is valid. It keeps neither positions nor duplicates, so the members are cut out here.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from embedlint.core.values import HOLE

STRING = r'"(?:[^"\\]|\\.)*"'

# Nearly every real header has this shape, which is valid, and spares the import of the full parser.
_PLAIN_MEMBER = r'[a-z][a-z-]*=(?:\*|\((?:(?:self|\*|"[ !#-\[\]-~]*")(?: +|(?=\))))*\))'
_PLAIN = rf"{_PLAIN_MEMBER}(?:, *{_PLAIN_MEMBER})*"


class Member(NamedTuple):
    key: str
    items: tuple[str, ...]  # as written, with their quotes and without their parameters
    start: int
    end: int
    is_list: bool
    parameters: str  # what follows the value, such as `;report-to=main`


class Dictionary(NamedTuple):
    members: tuple[Member, ...] = ()  # with duplicates, of which the last counts
    error_at: int | None = None  # where the syntax breaks, so that the browser discards it all
    readable: bool = True  # false when holes leave even that open


@lru_cache(maxsize=512)
def parse_dictionary(value: str) -> Dictionary:
    error_at = _first_error(value.replace(f"){HOLE}", ") ").replace(HOLE, "x"))
    if error_at is None:
        # A hole that follows a closing parenthesis stands for further members.
        pieces = re.finditer(rf'(?:{STRING}|[^,"\s])(?:{STRING}|(?!(?<=\)){HOLE})[^,"])*', value)
        return Dictionary(tuple(_member(piece[0].rstrip(), piece.start()) for piece in pieces))
    # A hole between quotes is taken to stay between them. Any other could fix what follows it.
    before = re.sub(STRING, "", value[: error_at + 1])
    return Dictionary(readable=False) if HOLE in before else Dictionary(error_at=error_at)


def _first_error(value: str) -> int | None:
    if not value.strip(" \t") or re.fullmatch(_PLAIN, value):
        return None
    import http_sf

    try:
        http_sf.parse(value.strip(" \t").encode("ascii", "replace"), tltype="dictionary")
    except http_sf.StructuredFieldError as error:
        return (error.position or 0) + len(value) - len(value.lstrip(" \t"))
    # Chromium has neither the dates nor the display strings that a later RFC added.
    blanked = re.sub(STRING, lambda string: re.sub("[ -~]", "_", string[0]), value)
    newer = re.search(r"[^\0-\x7f]|(?<=[=( ])[@%]", blanked)
    return newer.start() if newer else None


def _member(written: str, start: int) -> Member:
    item = rf'{STRING}|[^\s;()"]+'
    parts = re.fullmatch(rf'([^=;]+)(?:=(?:\(((?:{STRING}|[^)"])*)\)|({item})))?(.*)', written, re.DOTALL)
    assert parts  # the value is valid, so it starts with a key
    key, inner, single, parameters = parts.groups()
    listed = re.findall(rf'({item})(?:; *(?:{STRING}|[^\s;"])+)*', inner or single or "")
    return Member(key, tuple(listed), start, start + len(written), inner is not None, parameters)
