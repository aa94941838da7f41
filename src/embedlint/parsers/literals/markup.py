"""Find the attribute value, script or template code around a place in HTML."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from embedlint.parsers.literals.languages import (
    JAVASCRIPT,
    JSON,
    TEMPLATE_CODE,
    TYPESCRIPT,
    Language,
    Literal,
    UnknownQuoting,
    around,
    delimited,
)
from embedlint.parsers.literals.quoting import ATTRIBUTE, EMBEDDED_CODE, UNQUOTED_ATTRIBUTE

_CODE = r"\{\{.*?\}\}|\{%.*?%\}|\{!!.*?!!\}|<%.*?%>|<\?.*?\?>"
_BRACES = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_VALUE = rf"""(?:"(?:{_CODE}|[^"])*+"|'(?:{_CODE}|[^'])*+'|(?:{_CODE}|{_BRACES}|[^\s>])++)"""
_ATTRIBUTES = rf"(?:{_CODE}|=\s*+{_VALUE}|[^>])*+"
_PART = re.compile(
    rf"""(?six) \A\s*---(?P<front_matter>.*?)\n--- | (?P<comment><!--.*?-->) | (?P<code>{_CODE})
    | <script\b(?P<script_tag>{_ATTRIBUTES})(?<!/)>(?P<script>.*?)(?:</script|\Z) | <[a-z](?P<tag>{_ATTRIBUTES})>?"""
)
_IN_TAG = re.compile(rf"(?s)(?P<code>{_CODE})|(?P<name>[^\s=<{{]++)\s*+=\s*+(?P<value>{_VALUE})")
_HOLDS_CODE = re.compile(r"[:@\[(]|v-|x-|on[a-z]")  # the attributes of Vue, Angular and Alpine, and event handlers
_CLOSED_STRING = re.compile(r""""[^"]*+"|`[^`]*+`|(?<!\w)'[^'\n]*+'""")
_OPEN_STRING = re.compile(r"""(?:[=(,+:{]|\breturn)\s*[@$]*(?:["`]|'.*\Z)""")


def _literal_at(code: Language, text: str, start: int, end: int) -> Literal | None:
    part = next((part for part in _PART.finditer(text) if part.end() > start), None)
    if part is None or part.start() > start or _is_in_open_string(text[: part.start()]):
        raise UnknownQuoting
    if part["code"] is not None:
        return Literal(part.start() + 2, part.end() - 2, EMBEDDED_CODE, content=code)
    if part["front_matter"] is not None and code is TYPESCRIPT:
        return Literal(*part.span("front_matter"), EMBEDDED_CODE, content=code)
    if part["script"] is not None and start >= part.start("script"):
        is_data = re.search("json|importmap", part["script_tag"])
        return Literal(*part.span("script"), EMBEDDED_CODE, content=JSON if is_data else JAVASCRIPT)
    if part["tag"] is None and part["script"] is None:
        raise UnknownQuoting
    tag = part.span("tag" if part["script"] is None else "script_tag")
    piece = next((piece for piece in _IN_TAG.finditer(text, *tag) if piece.end() > start), None)
    if piece is None or piece.start() >= start:
        return None
    if piece["code"] or re.search(f"(?s){_CODE}", piece["value"]):
        raise UnknownQuoting
    if piece["value"].startswith("{"):
        return around(Literal(piece.start("value") + 1, piece.end() - 1, EMBEDDED_CODE, content=JAVASCRIPT), start, end)
    literal = delimited(text, *piece.span("value"), (*ATTRIBUTE, UNQUOTED_ATTRIBUTE))
    return around(replace(literal, content=JAVASCRIPT) if _HOLDS_CODE.match(piece["name"]) else literal, start, end)


def _is_in_open_string(before: str) -> bool:
    """Return whether a tag stands in a string, as it may where code needs no delimiter, as in Razor and JSX."""
    return bool(_OPEN_STRING.search(_CLOSED_STRING.sub("", _PART.sub("", before))))


def markup_with(code: Language) -> Language:
    """Return the language of templates whose tags hold `code`."""
    return Language(partial(_literal_at, code))


HTML = markup_with(TEMPLATE_CODE)
