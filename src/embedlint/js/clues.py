"""Which files are worth parsing, and which parts of them are worth running."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from embedlint.data.libraries import EXPORTS
from embedlint.js.syntax import FUNCTIONS, Code

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_USES_IN_BUNDLE = 30  # of a function's name; a minifier reuses names, so more would lead everywhere

_QUOTE = "[\"'`]"
_LIBRARY = "|".join(export.option or name for name, export in EXPORTS.items())
_CARD = r"cc-(?:number|csc|exp)|card[_-]?(?:[nN]um|[cC]v)|cv[vc]"
# A word in lower case that is quick to search for, and the pattern that must then match near it.
_CLUES = {
    "modelcontext": r"[mM]odelContext\b",
    "mcp": rf"\b(?:{_LIBRARY}|registerTools?|provideContext)\b",
    "toolname": r"\btool[nN]ame\s*=\s*[\"'{]|\btoolname[\"']?\s*[:,]",
    "iframe": rf"<iframe\b|\(\s*{_QUOTE}(?i:iframe){_QUOTE}|\.allow\s*=[^=]|\(\s*{_QUOTE}allow{_QUOTE}\s*,",
    "script": rf"<\w*[sS]cript\b|\(\s*{_QUOTE}(?i:script){_QUOTE}|{_QUOTE}script{_QUOTE}\s*,|\bscripts?\s*:\s*\["
    r"|\bimportScripts\b|\buseScript\b|next/script",
    "import": rf"\b(?:from|import)\s*(?:\(\s*(?:/\*[^*]*\*/\s*)*)?{_QUOTE}(?:https?:)?//|\bimport\s*\(\s*[^\s\"')]",
    "password": r"\b(?:type|auto[cC]omplete)\s*=[^=>\n]{0,60}[\"'](?:current-)?password[\"']",
    "autocomplete": rf"\bauto[cC]omplete\s*=\s*\{{?[\"'][\w ]*(?:{_CARD})",
    "<input": rf"\b(?:name|id)\s*=\s*\{{?[\"'](?:{_CARD})",
}
# What matters only in a file that is being read anyway.
_DETAILS = r"\bgetTools\b|\bregisterTool\b|\buseHead(?:Safe)?\b"
_CONTROLS = r"<(?:[fF]orm|[iI]nput|[sS]elect|[tT]extarea)\b"
_NAMED_BY = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
_CLASSES = ("class", "class_declaration", "abstract_class_declaration")


@cache
def _pattern(word: str) -> re.Pattern[str]:
    return re.compile(_CLUES[word])


def _matches(text: str) -> Iterator[re.Match[str]]:
    lowered = text.lower()
    for word in _CLUES:
        if word in lowered:
            yield from _pattern(word).finditer(text)


def has_clue(text: str, names: Iterable[str] = ()) -> bool:
    return any(_matches(text)) or any(any(uses_of(name, text)) for name in names)


def speaks_of_webmcp(text: str) -> bool:
    """Server-side MCP and other agents' plug-ins have a `registerTool` too."""
    return "odelContext" in text or bool(re.search(r"(?i)web[-_]?mcp", text))


def uses_of(name: str, text: str) -> Iterator[re.Match[str]]:
    escaped = re.escape(name)
    return re.finditer(rf"{escaped}(?![\w$])(?<![\w$]{escaped})", text) if name in text else iter(())


def names_of(code: Code, function: Node) -> Iterator[str]:
    """What the code calls a function or class by."""
    if name := function.child_by_field_name("name"):
        yield code.written(name)
    holder = function.parent
    # `const f = useCallback(() => …)`, `memo(forwardRef(…))`
    while holder and holder.type in ("arguments", "call_expression", "parenthesized_expression", "as_expression"):
        holder = holder.parent
    if holder and (name := holder.child_by_field_name(_NAMED_BY.get(holder.type, "none"))):
        yield code.written(name).rpartition(".")[2].strip("\"'")


def functions_around(code: Code, position: int) -> list[Node]:
    return [
        node for node in code.around(position) if node.is_named and (node.type in FUNCTIONS or node.type in _CLASSES)
    ]


class Interest:
    """The places in some code that lead to a clue: the clues, and the uses of the functions that hold them."""

    def __init__(self, code: Code, leads: Iterable[str]) -> None:
        text = code.text
        names = set(leads)
        pending = [match.start() for match in (*_matches(text), *re.finditer(_DETAILS, text))]
        pending += [match.start() for name in names for match in uses_of(name, text)]
        if "toolname" in text or "toolName=" in text:
            pending += [match.start() for match in re.finditer(_CONTROLS, text)]
        places: set[int] = set()
        seen: set[Node] = set()
        while pending:
            if (position := pending.pop()) in places:
                continue
            places.add(position)
            for function in functions_around(code, position):
                if function in seen:
                    break
                seen.add(function)
                for name in set(names_of(code, function)) - names - {"", "constructor"}:
                    names.add(name)
                    uses = [match.start() for match in uses_of(name, text)]
                    pending += uses if len(uses) <= MAX_USES_IN_BUNDLE or not code.is_bulky else []
        self._places = sorted(places)

    def holds(self, node: Node) -> bool:
        index = bisect_left(self._places, node.start_byte)
        return index < len(self._places) and self._places[index] < node.end_byte
