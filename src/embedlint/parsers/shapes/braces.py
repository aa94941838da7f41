"""What C# and Java share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.parsers.javascript import parts
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.tree import Assign, CallExpression, Const, Name, Shape, ShapeEntry, StatementBlock
from embedlint.parsers.shapes.unit import Unit, children

STATIC_BLOCK = "<static>"
IS_A = "<is>"  # a call that tests a value for the name of a type


class Braces(Unit, ABC):
    """A `try` is taken to succeed."""

    CONSTANTS = {"true": True, "false": False, "null": None}
    JUMPS = {
        "return_statement": "return",
        "break_statement": "break",
        "continue_statement": "continue",
        "throw_statement": "throw",
        "throw_expression": "throw",
    }
    ASSIGNMENTS = ("assignment_expression",)
    LOOPS_GIVE_PAIRS = True

    def on_try_statement(self, node: Node) -> Shape:
        last = [block for clause in children(node, "finally_clause") for block in parts(clause)]
        return StatementBlock(self.span(node), (self.field(node, "body"), *self.shapes(last)))

    def declare(self, name: Node | None, value: Shape) -> Shape:
        return Assign(value.span, Name(value.span, self.text(name)), value, declares=True)

    def is_a(self, node: Node, value: Shape, kind: Node | None, name: Node | None) -> Shape:
        span = self.span(node)
        test = CallExpression(
            span,
            Name(span, IS_A),
            (ShapeEntry(value), ShapeEntry(Const(span, self.type_name(kind).rpartition(".")[2]))),
        )
        return StatementBlock(span, (self.declare(name, value), test)) if name else test

    def function(
        self, node: Node, parameters: Iterable[tree.Variable], body: Node | None, name: str = "", *extra: str
    ) -> tree.FunctionDefinition:
        annotations, modifiers = self.decorations(node)
        is_expression = body is not None and body.type not in ("block", "constructor_body")
        if is_expression:
            modifiers |= {"expression"}
        return tree.FunctionDefinition(
            self.span(node),
            name=name or self.text(node, "name"),
            annotations=annotations,
            modifiers=modifiers | set(extra),
            parameters=tuple(parameters),
            read_body=body and (lambda: StatementBlock(self.span(node), (*self.before_body(node), self.shape(body)))),
            returns=self.type_name(node, "returns") or self.type_name(node, "type"),
        )

    def before_body(self, node: Node) -> list[Shape]:
        return []

    @abstractmethod
    def decorations(self, node: Node) -> tuple[tuple[tree.Annotation, ...], frozenset[str]]:
        """Return a declaration's annotations and modifiers."""

    def variable(self, node: Node, name: str, kind: str, value: Shape | None, *extra: str) -> tree.Variable:
        annotations, modifiers = self.decorations(node)
        modifiers |= {*extra, "static"} if "const" in modifiers else set(extra)
        return tree.Variable(
            self.span(node), name=name, type=kind, value=value, annotations=annotations, modifiers=modifiers
        )

    def cases(self, span: Span, groups: Iterable[tuple[list[Shape] | None, list[Node]]]) -> Shape:
        """Read a `switch`. Labels without statements share those of the next. The default has no tests."""
        cases: list[tuple[list[Shape], Shape]] = []
        pending: list[list[Shape] | None] = []
        for tests, statements in groups:
            pending.append(tests)
            if statements:
                joined = [] if None in pending else [test for group in pending for test in group or ()]
                cases.append(
                    (joined, StatementBlock(self.span(statements[0].parent or statements[0]), self.shapes(statements)))
                )
                pending = []
        return self.choice(span, cases)
