"""Read a tree-sitter tree into shapes, in the ways that the grammars share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from embedlint.core.source import Span, Unchecked
from embedlint.parsers.grammars import parse
from embedlint.parsers.javascript import parts, unescape
from embedlint.parsers.shapes.tree import (
    Assign,
    Collection,
    Const,
    If,
    Index,
    JumpKind,
    JumpStatement,
    MemberAccess,
    Name,
    Opaque,
    OperatorExpression,
    Shape,
    ShapeEntry,
    StatementBlock,
    Unread,
    While,
)
from embedlint.parsers.shapes.unit import Unit

MAX_NESTING = 200  # of shapes; a statement that goes deeper is left unread
MAX_STATEMENT_NESTING = 30  # a shape that is nested deeper than this is given up together with the one around it
MAX_CHAIN = 16  # operands of `&&`, `||` or `??` that are nested as they are written


class GrammarUnit(Unit):
    """A language is a subclass: the tables below, and a method `on_TYPE` for each node that needs more."""

    GRAMMAR: ClassVar[str]  # "module.function"
    NAMES: ClassVar[tuple[str, ...]] = ("identifier",)
    CONSTANTS: ClassVar[Mapping[str, bool | None]] = {}  # by their text
    NUMBERS: ClassVar[tuple[str, ...]] = ()
    WRAPPERS: ClassVar[Mapping[str, int]] = {}  # nodes that stand for their child at this position
    BLOCKS: ClassVar[tuple[str, ...]] = ()
    JUMPS: ClassVar[Mapping[str, JumpKind]] = {}
    MEMBERS: ClassVar[Mapping[str, tuple[str, str]]] = {}  # the fields that hold the owner and the name
    INDEXES: ClassVar[Mapping[str, tuple[str, str]]] = {}
    IFS: ClassVar[tuple[str, ...]] = ()  # with `condition`, `consequence` and `alternative`
    BINARIES: ClassVar[tuple[str, ...]] = ("binary_expression",)  # with `left`, `operator` and `right`
    ASSIGNMENTS: ClassVar[tuple[str, ...]] = ()  # the same
    COLLECTIONS: ClassVar[tuple[str, ...]] = ()  # whose children are entries
    OPERATORS: ClassVar[Mapping[str, str]] = {}  # those that `OperatorExpression` spells otherwise

    def read(self) -> Iterable[Shape]:
        self.root, self._depth = parse(self.GRAMMAR, self.parsed_text()), 0
        if self.root.has_error:
            reason = "this file has a syntax error, or syntax that is not known here"
            self.fault = Unchecked.at(self.span(self._first_error()), reason, broken=True)
        return self.shapes(parts(self.root))

    def parsed_text(self) -> str:
        """Return the text for the grammar. A language may blank out parts, but must keep the length."""
        return self.source.text

    def _first_error(self) -> Node:
        node = self.root
        while node.has_error and not node.is_error:
            inner = next((child for child in node.children if child.has_error or child.is_missing), None)
            if inner is None:
                break
            node = inner
        return node

    def is_in_comment(self, offset: int) -> bool:
        return "comment" in (self.root.descendant_for_byte_range(offset, offset + 1) or self.root).type

    def span(self, node: Node, inset: int = 0) -> Span:
        return Span(self.source, node.start_byte + inset, max(node.start_byte + inset, node.end_byte - inset))

    def text(self, node: Node | None, field: str = "") -> str:
        node = node.child_by_field_name(field) if node and field else node
        return self.source.text[node.start_byte : node.end_byte] if node else ""

    def type_name(self, node: Node | None, field: str = "") -> str:
        return re.sub(r"(?s)[<(].*|[\s*?]|global::", "", self.text(node, field))

    def shape(self, node: Node) -> Shape:
        if self._depth >= MAX_NESTING:
            raise RecursionError
        self._depth += 1
        try:
            return self._read(node)
        except (IndexError, ValueError):
            if not node.has_error:
                raise
            return Unread(self.span(node))  # A syntax error took away one of its parts, which `fault` reports.
        finally:
            self._depth -= 1

    def _read(self, node: Node) -> Shape:
        kind, span = node.type, self.span(node)
        if special := getattr(self, f"on_{kind}", None):
            found: Shape = special(node)
            return found
        if node.named_child_count == 0 and span.text in self.CONSTANTS:
            return Const(span, self.CONSTANTS[span.text])
        if kind in self.NAMES:
            return Name(span, span.text)
        if kind in self.NUMBERS and span.text.isdecimal() and len(span.text) < 19:
            return Const(span, int(span.text))
        if kind in self.MEMBERS:
            return MemberAccess(span, self.field(node, self.MEMBERS[kind][0]), self.text(node, self.MEMBERS[kind][1]))
        if kind in self.INDEXES:
            return Index(span, *(self.field(node, field) for field in self.INDEXES[kind]))
        if kind in self.IFS:
            test, then = self.field(node, "condition"), self.field(node, "consequence")
            return If(span, test, then, self.optional(node, "alternative"))
        if kind in self.BINARIES:
            return self._binary(node)
        if kind in self.ASSIGNMENTS:
            left, operator, right = self.field(node, "left"), self.text(node, "operator"), self.field(node, "right")
            return Assign(span, left, self.operation(span, operator[:-1], left, right) if operator[:-1] else right)
        if kind in self.COLLECTIONS:
            return Collection(span, self.entries(node))
        inner = parts(node)
        if kind in self.WRAPPERS and inner:
            return self.shape(inner[self.WRAPPERS[kind]])
        if kind in self.BLOCKS:
            return StatementBlock(span, self.shapes(inner), self.HAS_BLOCK_SCOPE)
        if kind in self.JUMPS:
            return JumpStatement(span, self.JUMPS[kind], self.shape(inner[0]) if inner else None)
        return Opaque(span, self.shapes(inner))

    def _binary(self, node: Node) -> Shape:
        """Read a chain such as `a . b . c` in a loop, since it can have thousands of links."""
        operator, links = self.text(node, "operator"), [node]
        while (left := links[-1].child_by_field_name("left")) and left.type == node.type:
            if self.text(left, "operator") != operator:
                break
            links.append(left)
        operands = [self.field(links[-1], "left"), *(self.field(link, "right") for link in reversed(links))]
        return self._chain(operator, operands, [self.span(link) for link in reversed(links)])

    def _chain(self, operator: str, operands: list[Shape], spans: list[Span]) -> Shape:
        """Join operands from the left. Each span ends at one of the operands after the first."""
        meaning = self.OPERATORS.get(operator, operator)
        if meaning in ("+", "concat"):
            return self.operation(spans[-1], operator, *operands)
        if meaning in ("&&", "||", "??") and len(operands) > MAX_CHAIN:  # These can be grouped in any way.
            middle = len(operands) // 2
            left = self._chain(operator, operands[:middle], spans[: middle - 1])
            return self.operation(spans[-1], operator, left, self._chain(operator, operands[middle:], spans[middle:]))
        chain = operands[0]
        for operand, span in zip(operands[1:], spans, strict=True):
            chain = self.operation(span, operator, chain, operand)
        return chain

    def shapes(self, nodes: Iterable[Node]) -> tuple[Shape, ...]:
        found: list[Shape] = []
        for node in nodes:
            if node.is_named and not node.type.endswith("comment"):
                try:
                    found.append(self.shape(node))
                except RecursionError:
                    if self._depth > MAX_STATEMENT_NESTING:
                        raise
                    found.append(Unread(self.span(node)))
        return tuple(found)

    def optional(self, node: Node, field: str) -> Shape | None:
        child = node.child_by_field_name(field)
        return self.shape(child) if child else None

    def field(self, node: Node, field: str) -> Shape:
        return self.optional(node, field) or Opaque(self.span(node))

    def entries(self, node: Node | None) -> tuple[ShapeEntry, ...]:
        return tuple(map(self.entry, parts(node)))

    def arguments(self, node: Node) -> tuple[ShapeEntry, ...]:
        return self.entries(node.child_by_field_name("arguments"))

    def block(self, node: Node, items: Iterable[Shape] = ()) -> StatementBlock:
        return StatementBlock(self.span(node), tuple(items))

    def members(self, nodes: Iterable[Node]) -> tuple[Shape, ...]:
        """Read the body of a class, in which one declaration may give several fields."""
        groups = (shape.items if isinstance(shape, StatementBlock) else [shape] for shape in self.shapes(nodes))
        return tuple(member for group in groups for member in group)

    def entry(self, node: Node) -> ShapeEntry:
        return ShapeEntry(self.shape(node))

    def word(self, node: Node) -> Const:
        """Read a name as a key."""
        return Const(self.span(node), self.text(node))

    def string(self, node: Node, quotes: int = 1, escapes: bool = True) -> Const:
        span = self.span(node, quotes)
        return Const(span, unescape(span.text) if escapes else span.text)

    def interpolated(self, span: Span, holes: Iterable[tuple[int, int, Node]], decode: Callable[[str], str]) -> Shape:
        """Read a string with code in it. Each hole has the offsets of its delimiters, and the code."""

        def literal(start: int, end: int) -> Const:
            piece = Span(self.source, start, max(start, end))
            return Const(piece, decode(piece.text))

        pieces, at = list[Shape](), span.start
        for start, end, code in holes:
            pieces += (literal(at, start), self.shape(code))
            at = end
        last = literal(at, span.end)
        return OperatorExpression(span, "concat", (*pieces, last)) if pieces else last

    def operation(self, span: Span, operator: str, *operands: Shape) -> Shape:
        operator, first = self.OPERATORS.get(operator, operator), operands[0]
        if operator in ("+", "concat") and isinstance(first, OperatorExpression) and first.operator == operator:
            operands = (*first.operands, *operands[1:])
        return OperatorExpression(span, operator, operands)

    def on_while_statement(self, node: Node) -> Shape:
        return While(self.span(node), self.field(node, "condition"), self.field(node, "body"))

    def on_do_statement(self, node: Node) -> Shape:
        span, is_first = self.span(node), Name(self.span(node), "<first turn>")
        test = OperatorExpression(span, "||", (is_first, self.field(node, "condition")))
        loop = While(span, test, self.field(node, "body"), Assign(span, is_first, Const(span, False)))
        return self.block(node, (Assign(span, is_first, Const(span, True), declares=True), loop))

    def on_try_statement(self, node: Node) -> Shape:
        """A `try` is taken to succeed."""
        return self.block(node, (self.field(node, "body"), *self.shapes(grandchildren(node, "finally_clause"))))

    def on_for_statement(self, node: Node) -> Shape:
        starts = (self.optional(node, name) for name in ("init", "initializer", "initialize"))  # Java, C#, PHP
        span, first = self.span(node), next(filter(None, starts), None)
        loop = While(span, self.field(node, "condition"), self.field(node, "body"), self.optional(node, "update"))
        return StatementBlock(span, (first, loop), self.HAS_BLOCK_SCOPE) if first else loop

    def unary(self, node: Node) -> Shape:
        """Read an operator with one operand. One that is not listed here leaves its operand as it is."""
        span, inner = self.span(node), parts(node)
        operand = self.shape(inner[0]) if inner else Opaque(span)
        operator = next((child.type for child in node.children if not child.is_named), "")
        if operator in ("++", "--"):
            one, undoing = Const(span, 1), "-" if operator == "++" else "+"
            change = Assign(span, operand, OperatorExpression(span, operator[0], (operand, one)))
            return change if span.text.startswith(operator) else OperatorExpression(span, undoing, (change, one))
        if operator in ("^", "~"):
            return Opaque(span, (operand,))
        if operator == "-":
            return OperatorExpression(span, "-", (Const(span, 0), operand))
        return OperatorExpression(span, "!", (operand,)) if span.text.startswith(("!", "not")) else operand

    def case_tests(self, subject: Shape | None, values: Iterable[Node]) -> list[Shape]:
        """Return the tests of a case. In a `switch` without a subject, the values are the tests themselves."""
        return [self.operation(value.span, "==", subject, value) if subject else value for value in self.shapes(values)]

    def cases(self, span: Span, groups: Iterable[tuple[Node, list[Shape], list[Node]]], falls_through: bool) -> Shape:
        """Read a `switch` from each case's node, tests and statements. A case without statements shares the next's."""
        cases: list[tuple[list[Shape], StatementBlock]] = []
        for node, tests, statements in reversed(list(groups)):
            items = self.shapes(statements)
            if cases and not items:
                later_tests, body = cases.pop()
                cases.append(([*tests, *later_tests] if tests and later_tests else [], body))
                continue
            if cases and falls_through and not isinstance(items[-1], JumpStatement):
                items = (*items, *cases[-1][1].items)
            cases.append((tests, self.block(node, items)))
        return self.choice(span, cases[::-1])

    def choice(self, span: Span, cases: Sequence[tuple[Sequence[Shape], Shape]]) -> Shape:
        """Turn a `switch` into `if`s. Each case has tests, of which one must hold. The default has none."""
        chain = next((body for tests, body in cases if not tests), None)
        for tests, body in reversed([case for case in cases if case[0]]):
            test = tests[0]
            for other in tests[1:]:
                test = OperatorExpression(other.span, "||", (test, other))
            chain = If(body.span, test, body, chain)
        return StatementBlock(span, (chain,) if chain else (), breakable=True)


def children(node: Node | None, *kinds: str) -> list[Node]:
    return [child for child in parts(node) if child.type in kinds]


def grandchildren(node: Node | None, *kinds: str) -> list[Node]:
    """Return the parts of the children of some types."""
    return [part for child in children(node, *kinds) for part in parts(child)]


def field_parts(node: Node, field: str) -> list[Node]:
    return parts(node.child_by_field_name(field))
