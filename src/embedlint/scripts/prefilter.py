"""This module determines which files are worth parsing, and which parts of them are worth running."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from embedlint.data.libraries import EXPORTS, PACKAGE_NAME
from embedlint.interp.js.declarations import functions_around, names_of
from embedlint.markup.forms import PASSWORD_COMPONENT
from embedlint.parsers.javascript import Code, is_used, uses_of
from embedlint.project.facts import fact
from embedlint.project.words import Words, folded
from embedlint.scripts.frame_components import FRAME_COMPONENT_DEFINITION, FRAME_COMPONENT_USE, frame_components_in

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_USES_IN_BUNDLE = 30  # of a function's name; a minifier reuses names, so more would lead everywhere

METHODS = ("registerTool", "provideContext", "getTools")

_QUOTE = "[\"'`]"
_LIBRARY = "|".join(export.option or name for name, export in EXPORTS.items() if export.option or not export.packages)
# Words in lower case that are quick to search for, and what must then be written around one.
_TOOL_PATTERNS = {
    "modelcontext": r"[.\"'`]modelContext\b|[{,]\s*modelContext\s*(?:[,:][^{}]*)?\}\s*=",
    "registertool": r"\bregisterTool\b(?!\(\s*[\"'`])",  # server-side MCP gives the name first
    "mcp": rf"\b(?:{_LIBRARY})\b|from {_QUOTE}(?:@(?!/)[\w-]+/)?[\w-]*(?:{PACKAGE_NAME})",
}
# These make a file worth parsing, and none of it worth running.
_API_PATTERNS = {
    "modelcontext": r"\bModelContext\??\.prototype\b|\.modelContextTesting\b",
    "toolactivated": rf"{_QUOTE}toolactivated{_QUOTE}",
    "requestuserinteraction": r"[.{,]\s*requestUserInteraction\b",
    "registertool": r"\.unregisterTool\b",
    "executetool": r"(?<!this)\.executeTool\b",
}
_ELEMENT_PATTERNS = {
    "toolname": r"\btoolname[\"']?\s*[=:,]|\btoolName=",
    "iframe": rf"<iframe\b|(?<!SelectorAll)\(\s*{_QUOTE}(?i:iframe){_QUOTE}|{FRAME_COMPONENT_USE}"
    rf"|{FRAME_COMPONENT_DEFINITION}",
    **dict.fromkeys(("<embed", "<object"), r"<(?:embed|object)\s"),
    "referrer": r"\bname=[\"']referrer\b",
    **dict.fromkeys(
        ("origin-trial", "content-security"), r"\bhttpEquiv=[\"'](?i:origin-trial|content-security-policy)"
    ),
    "allow": rf"\.allow\s*=[^=]|\sallow=[{{\"']|\(\s*{_QUOTE}allow{_QUOTE}\s*,",
    "script": rf"<(?:\w*S|s)cript\b(?![^>]*ld\+json)|[(\[:,]\s*{_QUOTE}(?i:script){_QUOTE}\s*[,)]|\bscripts?\s*:\s*\["
    r"|\b(?:importScripts|useScript|getScript)\b|next/script",
    **dict.fromkeys(("import(", "import ("), r"\bimport\s*\(\s*(?:/\*[^*]*\*/\s*)*(?:[A-Za-z_$]|`\$\{|[\"'`]http)"),
    "://": rf"(?:\bfrom|\bimport\s*\(?)\s*{_QUOTE}https?://",
    "password": r"\b(?:type|auto[cC]omplete)=(?:\{[^{}]{0,60})?[\"'](?:current-)?password[\"']"
    rf"|<(?:{PASSWORD_COMPONENT})\s",
}
_CARD_PATTERNS = {
    "cc-": r"\bauto[cC]omplete=\{?[\"'][\w ]*cc-(?:number|csc|exp)",
    **dict.fromkeys(('"card', "'card"), r"\s(?:name|id)=\{?[\"']card[_-]?(?:[nN]um|[cC]v)"),
    **dict.fromkeys(("cvv", "cvc"), r"\s(?:name|id)=\{?[\"']cv[vc]"),
}
_WORDS = Words.of(
    word.encode()
    for patterns in (_TOOL_PATTERNS, _API_PATTERNS, _ELEMENT_PATTERNS, _CARD_PATTERNS)
    for word in patterns
)
_JSX_REACH = 2_000  # characters from an attribute to the end of its tag
_LONG_LINE = 200
_REACH = 90  # characters on each side of a word
_CONTROLS = r"<(?:\w*[fF]orm|\w*[iI]nput|\w*[sS]elect|\w*[tT]extarea)\b"


def _places(text: str, *tables: dict[str, str]) -> Iterator[int]:
    for found, at in _WORDS.places(folded(text)):
        word = found.decode()
        for patterns in tables:
            if word in patterns and (patterns is not _CARD_PATTERNS or "/>" in text[at : at + _JSX_REACH]):
                matches = re.compile(patterns[word]).finditer(text, max(0, at - _REACH), at + _REACH)
                yield from (match.start() for match in matches if match.start() <= at < match.end())


def passes_prefilter(text: str, names: Iterable[str] = ()) -> bool:
    places = _places(text, _TOOL_PATTERNS, _API_PATTERNS, _ELEMENT_PATTERNS, _CARD_PATTERNS)
    return any(not _is_on_comment_line(text, at) for at in places) or any(is_used(name, text) for name in names)


def _is_on_comment_line(text: str, at: int) -> bool:
    """Return whether a position is on a comment line, without parsing and only for the usual ways to write one."""
    before = text[max(0, at - _LONG_LINE) : at]
    start = max(before.rfind("\n"), before.rfind("\r")) + 1
    return (
        (start > 0 or at < _LONG_LINE)
        and before[start:].lstrip().startswith(("// ", "* "))
        and "*/" not in before[start:]
    )


@fact
def file_passes_prefilter(data: bytes, names: tuple[str, ...]) -> bool:
    return passes_prefilter(data.decode("latin-1"), names)


def speaks_of_webmcp(text: str) -> bool:
    """Return whether a text names WebMCP. Server-side MCP and other agents' plug-ins have a `registerTool` too."""
    return bool(re.search(r"odelContext\b|[wW][eE][bB][-_]?[mM][cC][pP]", text))


class Interest:
    """This holds the places in some code that lead to a match of the prefilter: the matches and their callers."""

    def __init__(self, code: Code, leads: Iterable[str]) -> None:
        text = code.text
        renamed = re.findall(r"""import (\w+) from ["']next/script""", text) if "next/script" in text else ()
        places = {place for name in (*leads, *renamed, *frame_components_in(code)) for place in uses_of(name, text)}
        places.update(_places(text, _ELEMENT_PATTERNS, _CARD_PATTERNS))
        if "toolname" in text or "toolName=" in text:
            places.update(match.start() for match in re.finditer(_CONTROLS, text))
        names = [*METHODS, *_imported_from_libraries(text)] if b"mcp" in folded(text) else METHODS
        tools = [*_places(text, _TOOL_PATTERNS), *(at for name in names for at in uses_of(name, text))]
        self._direct = sorted(at for at in places.union(tools) if not code.is_comment(at))
        # A whole program may lead to an element, so its callers wait until something about it is found to be open.
        self._places = sorted(_with_callers(code, tools).union(self._direct))

    def holds(self, node: Node) -> bool:
        return _any_within(self._places, node)

    def holds_directly(self, node: Node) -> bool:
        """Return whether it holds a match or a lead itself."""
        return _any_within(self._direct, node)


def _imported_from_libraries(text: str) -> Iterator[str]:
    yield from re.findall(rf"\b(?:{_LIBRARY}) +as +([\w$]+)", text)
    for clause in re.findall(rf"""import ([^;"']{{1,500}}) from ["'](?!\.|@/)[^"']*?(?:{PACKAGE_NAME})""", text):
        yield from set(re.findall(r"[\w$]+", clause)) - {"as", "type"}
        yield "register"  # a method of what they return


def _any_within(places: list[int], node: Node) -> bool:
    index = bisect_left(places, node.start_byte)
    return index < len(places) and places[index] < node.end_byte


def _with_callers(code: Code, pending: list[int]) -> set[int]:
    places: set[int] = set()
    seen: set[Node] = set()
    names = {"", "constructor"}
    for position in pending:
        if position in places or code.is_comment(position):
            continue
        places.add(position)
        for function in functions_around(code, position):
            if function in seen:
                break
            seen.add(function)
            for name in sorted(set(names_of(code, function)) - names):
                names.add(name)
                uses = list(uses_of(name, code.text))
                pending += uses if len(uses) <= MAX_USES_IN_BUNDLE or not code.is_bulky else []
    return places
