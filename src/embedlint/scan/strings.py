"""This module determines what a JavaScript string of markup is for: a response, or a sample for people to read."""

from __future__ import annotations

import re

from embedlint.core.source import Span
from embedlint.parsers.javascript import uses_of

_MAX_LEAD = 200  # characters of a statement before its string

_SENDS_RESPONSES = re.compile(r"\bnew (?:Next)?Response\(|\.(?:send|end)\(|\bc(?:tx)?\.html\(|\.body\s*=|text/html")
_SHOWS_OR_COPIES = re.compile(
    r"(?i:clipboard|copy|snippet|placeholder|(?<![./])example|<(?:pre|textarea|\w*highlight)|\bvalue=|embed_?code|\bcode\b)"
    r"|Code(?![a-z])"
)


def is_whole_document(text: str) -> bool:
    return bool(re.search(r"(?i)<(?:!doctype\s+html|html|head|body)[\s>]", text))


def sends_pages(program: str) -> bool:
    return is_whole_document(program) or bool(_SENDS_RESPONSES.search(program))


def is_sample_key(line: str) -> bool:
    """Return whether a line of JSON or YAML starts with a key under which code is kept to be shown."""
    return bool(re.match(r"""(?i)[\s-]*["']?(?:code|example|sample|solution|placeholder)["']?\s*:""", line))


def is_sample(string: Span) -> bool:
    """Return whether a string, or the variable or function that holds it, is shown or copied as text."""
    source = string.source
    lead = re.split(r"[;}][ \t]*[\r\n]", source.text[max(0, string.start - _MAX_LEAD) : string.start])[-1]
    names = re.findall(r"(?:const|let|var|function)\s+([\w$]+)", lead)[-1:]
    uses = (at for name in names for at in uses_of(name, source.text) if at > string.end)
    context = "\n".join([lead, *(source.line_span(source.position(at)[0]).text for at in uses)])
    return bool(_SHOWS_OR_COPIES.search(context)) and not re.search(r"__html|(?:inner|outer|Adjacent)HTML", context)
