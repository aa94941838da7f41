"""Which files are worth parsing, and which parts of them are worth running."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from embedlint.data.libraries import EXPORTS, PACKAGE_NAME
from embedlint.js.syntax import FUNCTIONS, Code

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_USES_IN_BUNDLE = 30  # of a function's name; a minifier reuses names, so more would lead everywhere

METHODS = ("registerTool", "provideContext", "getTools")

_QUOTE = "[\"'`]"
_LIBRARY = "|".join(export.option or name for name, export in EXPORTS.items() if export.option or not export.packages)
# Words in lower case that are quick to search for, and what must then be written around one.
_TOOL_CLUES = {
    "modelcontext": r"[.\"'`]modelContext\b|[{,]\s*modelContext\s*(?:[,:][^{}]*)?\}\s*=",
    "registertool": r"\bregisterTool\b(?!\(\s*[\"'`])",  # server-side MCP gives the name first
    "mcp": rf"\b(?:{_LIBRARY})\b|from {_QUOTE}(?:@(?!/)[\w-]+/)?[\w-]*(?:{PACKAGE_NAME})",
}
_ELEMENT_CLUES = {
    "toolname": r"\btoolname[\"']?\s*[=:,]|\btoolName=",
    "iframe": rf"<iframe\b|\(\s*{_QUOTE}(?i:iframe){_QUOTE}",
    "allow": rf"\.allow\s*=[^=]|\(\s*{_QUOTE}allow{_QUOTE}\s*,",
    "script": rf"<(?:\w*S|s)cript\b(?![^>]*ld\+json)|[(\[:,]\s*{_QUOTE}(?i:script){_QUOTE}\s*[,)]|\bscripts?\s*:\s*\["
    r"|\b(?:importScripts|useScript|getScript)\b|next/script",
    "import": r"\bimport\s*\(\s*(?:/\*[^*]*\*/\s*)*(?:[A-Za-z_$]|`\$\{|[\"'`]http)",
    "://": rf"(?:\bfrom|\bimport\s*\(?)\s*{_QUOTE}https?://",
    "password": r"\b(?:type|auto[cC]omplete)=(?:\{[^{}]{0,60})?[\"'](?:current-)?password[\"']",
}
_CARD_CLUES = {
    "cc-": r"\bauto[cC]omplete=\{?[\"'][\w ]*cc-(?:number|csc|exp)",
    "card": r"\s(?:name|id)=\{?[\"']card[_-]?(?:[nN]um|[cC]v)",
    "cv": r"\s(?:name|id)=\{?[\"']cv[vc]",
}
_REACH = 90  # characters on each side of a word
_CONTROLS = r"<(?:\w*[fF]orm|\w*[iI]nput|\w*[sS]elect|\w*[tT]extarea)\b"
_WORTH_TRIMMING = 8_000  # characters
# Every line of its body is indented and outside any template string, so the first `}` in the margin ends it.
_EXPORTED_FUNCTION = r"\nexport (?:async )?function ([\w$]+)[^\n`]*+\n(?:[ \t\r][^\n`]*+\n|\n)*+\}(?=\r?\n)"
_NAMED_BY = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
_NAMED = FUNCTIONS | {"class", "class_declaration", "abstract_class_declaration"}


def _places(clues: dict[str, str], text: str, lowered: str) -> Iterator[int]:
    for word, written in clues.items():
        at = lowered.find(word)
        pattern = re.compile(written) if at >= 0 else None
        while pattern and at >= 0:
            matches = pattern.finditer(text, max(0, at - _REACH), at + _REACH)
            yield from (match.start() for match in matches if match.start() <= at < match.end())
            at = lowered.find(word, at + len(word))


def _element_places(text: str, lowered: str) -> Iterator[int]:
    yield from _places(_ELEMENT_CLUES, text, lowered)
    if "<" in text and "/>" in text:
        yield from _places(_CARD_CLUES, text, lowered)


def clue_places(text: str) -> Iterator[int]:
    lowered = _lowered(text)
    yield from _places(_TOOL_CLUES, text, lowered)
    yield from _element_places(text, lowered)


def _lowered(text: str) -> str:
    """At the same length, which `lower` does not promise."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


def has_clue(text: str, names: Iterable[str] = ()) -> bool:
    return any(True for _ in clue_places(text)) or any(True for name in names for _ in uses_of(name, text))


def speaks_of_webmcp(text: str) -> bool:
    """Server-side MCP and other agents' plug-ins have a `registerTool` too."""
    return bool(re.search(r"odelContext\b|[wW][eE][bB][-_]?[mM][cC][pP]", text))


def uses_of(name: str, text: str) -> Iterator[int]:
    at = text.find(name)
    while at >= 0:
        if not any(
            letter.isalnum() or letter in "_$"
            for letter in text[max(0, at - 1) : at] + text[at + len(name) : at + len(name) + 1]
        ):
            yield at
        at = text.find(name, at + len(name))


def without_idle_exports(code: Code) -> Code:
    """Blanks exported functions that hold no clue and that the file itself never names, to save parsing them."""
    text = code.text
    if len(text) < _WORTH_TRIMMING or "export function" not in text:
        return code
    places = sorted([*clue_places(text), *(at for name in METHODS for at in uses_of(name, text))])

    def blanked(match: re.Match[str]) -> str:
        has_place = bisect_left(places, match.start()) < bisect_left(places, match.end())
        is_idle = not has_place and words[match[1]] == 1 and match[0].count("/*") == match[0].count("*/")
        return "\n" * len(match[0]) if is_idle else match[0]

    words = Counter(re.findall(r"[\w$]{2,}", text))
    trimmed = re.sub(_EXPORTED_FUNCTION, blanked, text)
    is_worth_it = trimmed.count("\n") - text.count("\n") > len(text) // 3
    return Code(code.source, trimmed, code.offset, code.grammar) if is_worth_it else code


def names_of(code: Code, node: Node) -> Iterator[str]:
    """What the code calls a function, a class or the result of a call by."""
    if name := node.child_by_field_name("name"):
        yield code.written(name)
    holder = node.parent
    # `const f = useCallback(() => …)`, `memo(forwardRef(…))`
    while holder and holder.type in ("arguments", "call_expression", "parenthesized_expression", "as_expression"):
        holder = holder.parent
    if holder and (name := holder.child_by_field_name(_NAMED_BY.get(holder.type, "none"))):
        yield code.written(name).rpartition(".")[2].strip("\"'")


def functions_around(code: Code, position: int) -> list[Node]:
    """Classes too, innermost first."""
    return [node for node in code.around(position) if node.is_named and node.type in _NAMED]


class Interest:
    """The places in some code that lead to a clue: the clues, and the uses of the functions that hold them."""

    def __init__(self, code: Code, leads: Iterable[str]) -> None:
        text, lowered = code.text, _lowered(code.text)
        renamed = re.findall(r"""import (\w+) from ["']next/script""", text) if "next/script" in text else ()
        places = {place for name in (*leads, *renamed) for place in uses_of(name, text)}
        places.update(_element_places(text, lowered))
        if "toolname" in text or "toolName=" in text:
            places.update(match.start() for match in re.finditer(_CONTROLS, text))
        names = [*METHODS, *_imported_from_libraries(text)] if "mcp" in lowered else METHODS
        tools = [*_places(_TOOL_CLUES, text, lowered), *(at for name in names for at in uses_of(name, text))]
        self._direct = sorted(at for at in places.union(tools) if not code.is_comment(at))
        # A whole program may lead to an element, so its callers wait until something about it is found to be open.
        self._places = sorted(_with_callers(code, tools).union(self._direct))

    def holds(self, node: Node) -> bool:
        return _any_within(self._places, node)

    def holds_directly(self, node: Node) -> bool:
        """Whether it holds a clue or a lead itself."""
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
