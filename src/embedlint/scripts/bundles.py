"""Quick tests of a served script's text, which spare the parsing of megabytes of library code."""

from __future__ import annotations

import re
from functools import lru_cache

from embedlint.core.source import Source
from embedlint.parsers.javascript import Code

LARGE_BUNDLE = 400_000  # characters, from which parsing alone takes a quarter of a second

_REACH = 1_500  # characters from the making of an element to the address that it is given
_ASSIGNED_GLOBAL = re.compile(r"(?:window|self|globalThis)\.([\w$]{3,})\s*=[^=]")
_DECLARATION = re.compile(r"(?:\b(?:var|let|const|class)|(?<![\w(\[,=:])(?<![,=:] )function)\s+([\w$]+)")
_LEADING_DECLARATION = re.compile(r"""(?:["']use strict["'];)?\s*(?:var|let|const)\s+([\w$]{3,})""")
_WEBMCP = ("modelContext", "registerTool", "toolname")
_ELEMENT = re.compile(r"""\(["'`](?:iframe|script)["'`][,)]|<iframe\s""")
_FIXED_TARGET = re.compile(
    r"""["'`](?:https?:)?//(?!www\.w3\.org|react\.dev|reactjs\.org|github\.com)[\w-]+\.\w|[.{,]allow["']?\s*[:=][^=]|"allow","""
)


def is_bundle(code: str) -> bool:
    return Code(Source("", code), code).is_bulky


@lru_cache(maxsize=512)
def declared_globals(code: str) -> frozenset[str]:
    """Return the names that a script may share. A bundle's many declarations are all in functions, but its first."""
    names = _ASSIGNED_GLOBAL.findall(code)
    if not is_bundle(code):
        return frozenset([*names, *_DECLARATION.findall(code)])
    first = _LEADING_DECLARATION.match(code)
    return frozenset([*names, *(first.groups() if first else ())])


def may_register_tools(code: str, wrappers: tuple[str, ...]) -> bool:
    return any(word in code for word in (*_WEBMCP, "inputSchema", *wrappers))


def element_offsets(code: str) -> list[int]:
    """Return the places where the code makes a frame or a script."""
    return [match.start() for match in _ELEMENT.finditer(code)]


def has_fixed_target(code: str, offset: int) -> bool:
    """Return whether an absolute URL or an `allow` is written near the making of an element."""
    return bool(_FIXED_TARGET.search(code, max(0, offset - _REACH), offset + _REACH))
