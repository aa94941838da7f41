"""Read Java into shapes."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from tree_sitter import Node

from embedlint.parsers.javascript import parts, unescape
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.braces import STATIC_BLOCK, Braces
from embedlint.parsers.shapes.reader import children, field_parts, grandchildren
from embedlint.parsers.shapes.tree import (
    CONSTRUCTOR,
    CallExpression,
    Const,
    MemberAccess,
    Name,
    Shape,
    ShapeEntry,
    StatementBlock,
    call_of,
)

REFERENCE = "<reference>"  # a call that stands for `Type::method`


class Java(Braces):
    GRAMMAR = "tree_sitter_java.language"
    DECLARES = rb"(?:class|interface|enum|record)\s+(\w+)"
    NAMES = ("identifier", "type_identifier", "this", "super")
    NUMBERS = ("decimal_integer_literal",)
    WRAPPERS = {
        **dict.fromkeys(("expression_statement", "parenthesized_expression", "class_literal"), 0),
        **dict.fromkeys(("cast_expression", "array_creation_expression", "synchronized_statement"), -1),
    }
    BLOCKS = ("block", "constructor_body")
    JUMPS = {**Braces.JUMPS, "yield_statement": "break"}
    MEMBERS = {"field_access": ("object", "field")}
    INDEXES = {"array_access": ("array", "index")}
    IFS = ("if_statement", "ternary_expression")

    COLLECTIONS = ("array_initializer", "element_value_array_initializer")
    on_constant_declaration = Braces.on_field_declaration
    on_unary_expression = on_update_expression = Braces.unary
    on_character_literal = Braces.string
    on_try_with_resources_statement = Braces.on_try_statement

    def on_package_declaration(self, node: Node) -> Shape:
        self.namespace = self.text(parts(node)[-1])
        return StatementBlock(self.span(node))

    def on_import_declaration(self, node: Node) -> Shape:
        name = self.text(parts(node)[0])
        if children(node, "asterisk"):
            self.opened.append(name)
        else:
            self.imports[name.rpartition(".")[2]] = name
        return StatementBlock(self.span(node))

    def decorations(self, node: Node) -> tuple[tuple[tree.Annotation, ...], frozenset[str]]:
        listed = [modifier for child in children(node, "modifiers") for modifier in child.children]
        annotations = (self._annotation(modifier) for modifier in listed if modifier.type.endswith("annotation"))
        return tuple(annotations), frozenset(modifier.type for modifier in listed)

    def _annotation(self, node: Node) -> tree.Annotation:
        return tree.Annotation(self.span(node), self.text(node, "name").rpartition(".")[2], self.arguments(node))

    def entry(self, node: Node) -> ShapeEntry:
        is_pair = node.type == "element_value_pair"
        return ShapeEntry(self.field(node, "value"), self.word(parts(node)[0])) if is_pair else super().entry(node)

    def _members(self, body: Node | None) -> tuple[Shape, ...]:
        own = (child for child in parts(body) if child.type != "enum_body_declarations")
        return self.members([*own, *grandchildren(body, "enum_body_declarations")])

    def on_class_declaration(self, node: Node) -> Shape:
        clauses = grandchildren(node, "superclass", "super_interfaces", "extends_interfaces")
        bases = [child for clause in clauses for child in (parts(clause) if clause.type == "type_list" else [clause])]
        members = (*self._parameters(node), *self._members(node.child_by_field_name("body")))
        return self.declared_class(node, bases, members)

    on_interface_declaration = on_enum_declaration = on_record_declaration = on_class_declaration

    def on_enum_constant(self, node: Node) -> Shape:
        kind = self.text(node.parent and node.parent.parent, "name")
        value = tree.New(self.span(node), kind, self.arguments(node))
        return self.variable(node, self.text(node, "name"), kind, value, "static")

    def on_local_variable_declaration(self, node: Node) -> Shape:
        span, names = self.span(node), node.children_by_field_name("declarator")
        return StatementBlock(
            span,
            tuple(
                self.declare(parts(declarator)[0], self.optional(declarator, "value") or Const(span, None))
                for declarator in names
            ),
        )

    def _parameters(self, node: Node) -> Iterator[tree.Variable]:
        listed = node.child_by_field_name("parameters")
        for parameter in [listed] if listed and listed.type == "identifier" else parts(listed):
            if parameter.type == "spread_parameter":
                yield self.variable(parameter, self.text(parts(parameter)[-1]), "", None, "rest")
            else:
                name = self.text(parameter, "name") or self.text(parameter)
                yield self.variable(parameter, name, self.type_name(parameter, "type"), None)

    def on_method_declaration(self, node: Node) -> Shape:
        name = CONSTRUCTOR if node.type == "constructor_declaration" else ""
        return self.function(node, self._parameters(node), node.child_by_field_name("body"), name)

    on_constructor_declaration = on_lambda_expression = on_method_declaration

    def on_static_initializer(self, node: Node) -> Shape:
        return self.function(node, (), parts(node)[-1], STATIC_BLOCK, "static")

    def on_explicit_constructor_invocation(self, node: Node) -> Shape:
        callee = MemberAccess(self.span(node), self.field(node, "constructor"), CONSTRUCTOR)
        return CallExpression(callee.span, callee, self.arguments(node))

    def on_method_invocation(self, node: Node) -> Shape:
        span, name, owner = self.span(node), self.text(node, "name"), self.optional(node, "object")
        if owner and "\n" in owner.span.text and (written := node.child_by_field_name("name")):
            span = span._replace(start=written.start_byte)  # A link of a long chain is placed on its own line.
        callee = MemberAccess(span, owner, name) if owner else Name(span, name)
        return CallExpression(span, callee, self.arguments(node))

    def on_method_reference(self, node: Node) -> Shape:
        return call_of(self.span(node), REFERENCE, self.shape(parts(node)[0]), self.word(node.children[-1]))

    def on_object_creation_expression(self, node: Node) -> Shape:
        span, kind, bodies = self.span(node), self.type_name(node, "type"), children(node, "class_body")
        body = tree.ClassDefinition(span, bases=(kind,), members=self._members(bodies[0])) if bodies else None
        return tree.New(span, kind, self.arguments(node), body=body)

    def on_enhanced_for_statement(self, node: Node) -> Shape:
        over, item = self.field(node, "value"), self.field(node, "name")
        return tree.Each(self.span(node), over, None, item, self.field(node, "body"))

    def on_string_literal(self, node: Node) -> Shape:
        if not self.text(node).startswith('"""'):
            return self.string(node)
        span = self.span(node, 3)
        lines = textwrap.dedent(span.text.replace("\r", "").partition("\n")[2])
        return Const(span, unescape(re.sub(r"[ \t]+$|\\\n", "", lines, flags=re.M).replace("\\s", " ")))

    def on_instanceof_expression(self, node: Node) -> Shape:
        return self.is_a(node, self.field(node, "left"), parts(node)[1], node.child_by_field_name("name"))

    def on_switch_expression(self, node: Node) -> Shape:
        subject, groups = self.field(node, "condition"), []
        for case in field_parts(node, "body"):
            tests = self.case_tests(subject, grandchildren(case, "switch_label"))
            groups.append((case, tests, [child for child in parts(case) if child.type != "switch_label"]))
        has_arrows = any(case.type == "switch_rule" for case, *_ in groups)
        return self.cases(self.span(node), groups, falls_through=not has_arrows)
