"""Read the syntax that C# and Java share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

from tree_sitter import Node

from embedlint.parsers.javascript import parts
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.reader import GrammarUnit, children
from embedlint.parsers.shapes.tree import Assign, Const, Name, Shape, StatementBlock, call_of

STATIC_BLOCK = "<static>"
IS_A = "<is>"  # a call that tests a value for the name of a type


class Braces(GrammarUnit, ABC):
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

    def declare(self, name: Node | None, value: Shape) -> Shape:
        return Assign(value.span, Name(value.span, self.text(name)), value, declares=True)

    def initial_value(self, declarator: Node) -> Shape | None:
        return self.shape(parts(declarator)[-1]) if any(child.type == "=" for child in declarator.children) else None

    def on_variable_declaration(self, node: Node) -> Shape:
        unset, declarators = Const(self.span(node), None), children(node, "variable_declarator")
        return self.block(node, (self.declare(parts(one)[0], self.initial_value(one) or unset) for one in declarators))

    def on_field_declaration(self, node: Node) -> Shape:
        declaration = next(iter(children(node, "variable_declaration")), node)  # C# has this level, and Java does not
        kind, extra = self.type_name(declaration, "type"), ["static"] if node.type == "constant_declaration" else []
        fields = (
            self.variable(node, self.text(declarator, "name"), kind, self.initial_value(declarator), *extra)
            for declarator in children(declaration, "variable_declarator")
        )
        return self.block(node, fields)

    def declared_class(self, node: Node, bases: Iterable[Node], members: Iterable[Shape]) -> Shape:
        annotations, modifiers = self.decorations(node)
        return tree.ClassDefinition(
            self.span(node),
            name=self.text(node, "name"),
            annotations=annotations,
            modifiers=modifiers | {node.type.removesuffix("_declaration")},
            bases=tuple(map(self.type_name, bases)),
            members=tuple(members),
        )

    def is_a(self, node: Node, value: Shape, kind: Node | None, name: Node | None) -> Shape:
        span = self.span(node)
        test = call_of(span, IS_A, value, Const(span, self.type_name(kind).rpartition(".")[2]))
        return StatementBlock(span, (self.declare(name, value), test)) if name else test

    def function(
        self, node: Node, parameters: Iterable[tree.Variable], body: Node | None, name: str = "", *extra: str
    ) -> tree.FunctionDefinition:
        annotations, modifiers = self.decorations(node)
        if body and body.type not in ("block", "constructor_body"):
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
        """A constructor starts with the call of another: the one that it names, or else that of its base class."""
        is_in_body = children(node.child_by_field_name("body"), "explicit_constructor_invocation")  # as in Java
        if node.type != "constructor_declaration" or is_in_body or "static" in self.decorations(node)[1]:
            return []
        span, named = self.span(node), children(node, "constructor_initializer")
        owner = tree.THIS if named and "this" in self.text(named[0]).partition("(")[0] else tree.SUPER
        arguments = self.entries(parts(named[0])[-1]) if named else ()
        return [tree.CallExpression(span, tree.MemberAccess(span, Name(span, owner), tree.CONSTRUCTOR), arguments)]

    @abstractmethod
    def decorations(self, node: Node) -> tuple[tuple[tree.Annotation, ...], frozenset[str]]:
        """Return a declaration's annotations and modifiers."""

    def variable(self, node: Node, name: str, kind: str, value: Shape | None, *extra: str) -> tree.Variable:
        annotations, modifiers = self.decorations(node)
        modifiers |= {*extra, "static"} if "const" in modifiers else set(extra)
        return tree.Variable(
            self.span(node), name=name, type=kind, value=value, annotations=annotations, modifiers=modifiers
        )
