"""This module parses a piece of JavaScript or TypeScript, and maps each node back to its place in a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE
from embedlint.parsers.grammars import parse

if TYPE_CHECKING:
    from tree_sitter import Node

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
COMPONENT_SUFFIXES = (".vue", ".svelte", ".astro")
MODULE_SUFFIXES = (*SUFFIXES, *COMPONENT_SUFFIXES)
GRAMMARS = {
    "javascript": "tree_sitter_javascript.language",
    "typescript": "tree_sitter_typescript.language_typescript",
    "tsx": "tree_sitter_typescript.language_tsx",
}
FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)
WRAPPERS = (
    "parenthesized_expression",
    "as_expression",
    "satisfies_expression",
    "non_null_expression",
    "await_expression",
)
_GRAMMARS = {"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "tsx"}
_ESCAPE = r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([0-7]{1,3})|(\r\n|.))"
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r": "", "\r\n": ""}


class Code:
    """This is parsed code. Its `text` stands at `offset` in `source`, or else in the string that `held_by` wrote."""

    def __init__(self, source: Source, text: str, offset: int = 0, grammar: str = "", held_by: Span | None = None):
        self.source = source
        self.text = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text  # the grammars end lines at LF only
        self.offset = offset
        self.grammar = grammar or _GRAMMARS.get(source.path.rpartition(".")[2].lower(), "javascript")
        self.held_by = held_by
        self.facts: dict[object, object] = {}  # what has been worked out from the tree, for every evaluation to share

    @cached_property
    def root(self) -> Node:
        root = parse(GRAMMARS[self.grammar], self.text)
        if root.has_error and self.grammar == "javascript" and not self.is_minified:
            typed = parse(GRAMMARS["tsx"], self.text)  # Flow annotations, or Astro's bare <script>
            return root if typed.has_error else typed
        return root

    @cached_property
    def is_bulky(self) -> bool:
        """Return whether this is a bundle, of which only the parts that are needed should be evaluated."""
        return self.is_minified or len(self.text) > 300_000

    @cached_property
    def is_minified(self) -> bool:
        return len(self.text) > 5_000 and len(self.text) > 400 * (self.text.count("\n") + self.text.count("\r") + 1)

    def written(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def span(self, node: Node, inset: int = 0) -> Span:
        start, end = node.start_byte + inset, node.end_byte - inset
        if self.held_by:
            return place_in_string(self.held_by, self.text, start, end)
        return Span(self.source, self.offset + start, self.offset + max(start, end))

    def around(self, position: int) -> Iterator[Node]:
        """Yield the nodes that hold a position, innermost first."""
        path, node = [], self.root
        innermost = node.descendant_for_byte_range(position, position + 1) or node
        while node != innermost and (child := node.child_with_descendant(innermost)):
            path.append(node)
            node = child
        yield innermost
        yield from reversed(path)

    def is_comment(self, position: int) -> bool:
        node = self.root.descendant_for_byte_range(position, position + 1)
        return node is not None and node.type == "comment"

    def holds(self, span: Span) -> bool:
        return span.source is self.source and not self.held_by and 0 <= span.start - self.offset < len(self.text)

    def function_at(self, position: int) -> Node | None:
        return next((node for node in self.around(position) if node.type in FUNCTIONS), None)

    def first_error(self) -> Node | None:
        """Return the first syntax error.

        The grammar's complaint about a bare `&` in JSX text loses nothing, and does not count.
        """
        pending = [self.root] if self.root.has_error else []
        while pending:
            node = pending.pop()
            if (node.is_error and not self.written(node).startswith("&")) or node.is_missing:
                return node
            if not node.is_error:
                pending += reversed([child for child in node.children if child.has_error or child.is_missing])
        return None


def place_in_string(literal: Span, value: str, start: int, end: int) -> Span:
    """Return where a part of a string's value is written. Escapes and substitutions shift it, so it is searched for."""
    opening = re.split(f"[{HOLE}\\\\\r\n]", value[start : min(end, start + 200)], maxsplit=1)[0]
    text, at = literal.source.text, literal.start - 1
    for _ in range(value.count(opening, 0, start) + 1 if opening else 0):
        if (at := text.find(opening, at + 1, literal.end)) < 0:
            return literal.narrow(opening)
    if not opening:
        return literal
    return Span(literal.source, at, at + (end - start if text.startswith(value[start:end], at) else len(opening)))


def parts(node: Node | None) -> list[Node]:
    """Return the named children, less comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def part(node: Node, field: str) -> Node:
    """Return a child that the grammar requires, or an empty leaf of no meaning where a syntax error lost it."""
    return node.child_by_field_name(field) or _nothing()


@cache
def _nothing() -> Node:
    return parse(GRAMMARS["javascript"], "")


def unwrapped(node: Node) -> Node:
    """Return an expression without the parentheses, casts and `await` around it."""
    while node.type in WRAPPERS and (inner := parts(node)):
        node = inner[0]
    return node


def parameters_of(function: Node) -> list[Node]:
    """Return a function's parameters, without TypeScript's `this`."""
    single = function.child_by_field_name("parameter")
    declared = [single] if single else parts(function.child_by_field_name("parameters"))
    return [parameter for parameter in declared if part(parameter, "pattern").type != "this"]


def takes_arguments(function: Node) -> bool:
    return bool(parameters_of(function))


def has_keyword(node: Node, word: str) -> bool:
    return any(child.type == word and not child.is_named for child in node.children)


def uses_of(name: str, text: str) -> Iterator[int]:
    """Yield each offset at which a name stands as a whole word."""
    at = text.find(name) if name else -1
    while at >= 0:
        end = at + len(name)
        before, after = text[at - 1] if at else " ", text[end : end + 1] or " "
        if not (before.isalnum() or after.isalnum() or before in "_$" or after in "_$"):
            yield at
        at = text.find(name, end)


def is_used(name: str, text: str) -> bool:
    return any(True for _ in uses_of(name, text))


def unescape(written: str) -> str:
    if "\\" not in written:
        return written
    text = re.sub(_ESCAPE, _unescaped, written, flags=re.DOTALL)
    return re.sub("[\ud800-\udbff][\udc00-\udfff]", _joined_pair, text)


def _unescaped(match: re.Match[str]) -> str:
    if digits := match[1] or match[2] or match[3]:
        return chr(min(int(digits, 16), 0x10FFFF))
    return chr(int(match[4], 8)) if match[4] else _ESCAPED.get(match[5], match[5])


def _joined_pair(match: re.Match[str]) -> str:
    return match[0].encode("utf-16", "surrogatepass").decode("utf-16")
