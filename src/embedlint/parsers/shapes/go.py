"""Read Go into shapes. Only the path on which no error occurs is kept."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.parsers.javascript import parts
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.reader import GrammarUnit, children, field_parts, grandchildren
from embedlint.parsers.shapes.tree import (
    Assign,
    CallExpression,
    Collection,
    Const,
    Name,
    Opaque,
    Shape,
    ShapeEntry,
    StatementBlock,
    Variable,
    method_call,
)
from embedlint.parsers.shapes.unit import namespace_of

IS_NIL = "== nil"  # the operator of a comparison with `nil`
_ERROR = re.compile(r"err\w*|\w+Err(or)?")
_AFTER_COOKIE = re.compile(r"\.Cookie\([^()]*\)(?:;\s*|\s+if\s+)$")
_MAKES_ERROR = re.compile(r"fmt\.Errorf\(|errors\.(New|Errorf)\(|(\w+\.)?Err[A-Z]\w*$")
_FATAL = re.compile(r"panic|os\.Exit|.*\.(Fatal|Panic)(f|ln)?")
_NEW_OF_A_VALUE = re.compile(
    r"\bnew\((?!\s*(?:[*\[]|[A-Za-z_][\w.]*(?:\[[^()]*\])?\s*\)|(?:map|chan|func|struct|interface)\b))"
)
_DEFAULT_TAG = re.compile(r'(?:envDefault|env-default|default):"([^"]*)"')


class Go(GrammarUnit):
    GRAMMAR = "tree_sitter_go.language"
    DECLARES = (
        rb"(?m)\n(?:func[ \t]*(?:\((?:\w+[ \t]+)?\*?)?|(?:type|var|const)[ \t]+"
        rb"|[ \t]+(?=\w+(?:[ \t]+[\w.*\[\]]+)?[ \t]*(?:=|\r?$)|\w+[ \t]+struct))(\w+)"
    )
    CONSTANTS = {"true": True, "false": False, "nil": None}
    NUMBERS = ("int_literal",)
    WRAPPERS = {
        **dict.fromkeys(("expression_statement", "parenthesized_expression", "literal_element", "go_statement"), 0),
        "type_assertion_expression": 0,
        "labeled_statement": -1,
    }
    BLOCKS = ("block", "statement_list")
    JUMPS = {"break_statement": "break", "continue_statement": "continue"}
    MEMBERS = {"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")}
    NAMES = ("identifier", "type_identifier", "package_identifier")
    INDEXES = {"index_expression": ("operand", "index")}
    ASSIGNMENTS = ("assignment_statement",)

    on_inc_statement = on_dec_statement = GrammarUnit.unary
    on_interpreted_string_literal = on_rune_literal = GrammarUnit.string

    def parsed_text(self) -> str:
        """Since Go 1.26 `new` also takes a value, which the grammar allows only in a call of another name."""
        return _NEW_OF_A_VALUE.sub("NEW(", super().parsed_text())

    def on_unary_expression(self, node: Node) -> Shape:
        operand, operator = self.unary(node), self.text(node, "operator")
        return tree.OperatorExpression(self.span(node), operator, (operand,)) if operator in ("&", "*") else operand

    def on_raw_string_literal(self, node: Node) -> Shape:
        return Const(self.span(node, 1), self.span(node, 1).text.replace("\r", ""))

    def on_package_clause(self, node: Node) -> Shape:
        self.namespace = namespace_of(self.path.rpartition("/")[0])
        return Opaque(self.span(node))

    def on_import_spec(self, node: Node) -> Shape:
        path = self.text(node, "path")[1:-1]
        self.imports[self.text(node, "name") or package_name(path)] = path
        return Opaque(self.span(node))

    def on_defer_statement(self, node: Node) -> Shape:
        return Opaque(self.span(node))

    def operation(self, span: Span, operator: str, *operands: Shape) -> Shape:
        """Nothing is taken to fail, except for the look-up of a cookie, whose error only says that there is none."""
        is_nil_test = operator in ("==", "!=") and operands[1].span.text == "nil"
        is_error_test = is_nil_test and _ERROR.fullmatch(operands[0].span.text)
        if is_error_test and not _AFTER_COOKIE.search(self.source.text[max(span.start - 200, 0) : span.start]):
            return Const(span, operator == "==")
        if is_nil_test:
            test = super().operation(span, IS_NIL, *operands)
            return test if operator == "==" else super().operation(span, "!", test)
        return super().operation(span, operator, *operands)

    def on_expression_list(self, node: Node) -> Shape:
        entries = self.entries(node)
        return entries[0].value if len(entries) == 1 else Collection(self.span(node), entries)

    def on_short_var_declaration(self, node: Node) -> Shape:
        span, target, value = self.span(node), self.field(node, "left"), self.field(node, "right")
        if isinstance(target, Collection) and isinstance(value, tree.Index):
            found = method_call(span, value.of, "has", value.key or value)
            value = Collection(span, (ShapeEntry(value), ShapeEntry(found)))
        elif isinstance(target, Collection) and re.search(r"\.\([^()]+\)$", span.text):  # a type assertion
            value = Collection(span, (ShapeEntry(value), ShapeEntry(Opaque(span))))
        return Assign(span, target, value, declares=True)

    def on_var_declaration(self, node: Node) -> Shape:
        specs = [spec for child in parts(node) for spec in (parts(child) if child.type.endswith("_list") else [child])]
        return StatementBlock(self.span(node), tuple(variable for spec in specs for variable in self._variables(spec)))

    on_const_declaration = on_var_declaration

    def _variables(self, node: Node, *modifiers: str) -> Iterator[Variable]:
        span, kind = self.span(node), self.type_name(node, "type")
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        values = self.shapes(field_parts(node, "value"))
        if default := _DEFAULT_TAG.search(self.text(node, "tag")):
            text = default[1]
            values = (Const(self.span(node).narrow(text), text == "true" if kind == "bool" else text),)
        if not names:
            yield Variable(span, name=kind.rpartition(".")[2], type=kind, modifiers=frozenset({"embedded"}))
        for position, name in enumerate(names):
            value = values[position] if position < len(values) else None
            if len(values) == 1 and len(names) > 1:
                value = tree.Index(values[0].span, values[0], Const(values[0].span, position))
            elif value is None and node.type == "const_spec":
                value = Opaque(self.span(name))
            yield Variable(span, name=self.text(name), type=kind, value=value, modifiers=frozenset(modifiers))

    def on_type_declaration(self, node: Node) -> Shape:
        return StatementBlock(self.span(node), self.shapes(children(node, "type_spec")))

    def on_type_spec(self, node: Node) -> Shape:
        kind = node.child_by_field_name("type") or node
        name, modifiers = self.text(node, "name"), frozenset({kind.type})
        return tree.ClassDefinition(self.span(node), name=name, members=self._fields(kind), modifiers=modifiers)

    def _fields(self, struct: Node) -> tuple[Variable, ...]:
        fields = grandchildren(struct, "field_declaration_list")
        return tuple(variable for field in fields for variable in self._variables(field))

    def on_function_declaration(self, node: Node) -> tree.FunctionDefinition:
        parameters: list[Variable] = []
        for child in field_parts(node, "parameters"):
            modifiers = ["parameter", "rest"] if child.type.startswith("variadic") else ["parameter"]
            if self.text(child, "type") in ("*string", "*[]string"):
                modifiers.append("ref")
            parameters += self._variables(child, *modifiers)
        return tree.FunctionDefinition(
            self.span(node),
            name=self.text(node, "name"),
            parameters=tuple(parameters),
            read_body=lambda: self._body(node),
            returns=self.text(node, "result"),
        )

    on_func_literal = on_function_declaration

    def _body(self, node: Node) -> Shape:
        listed = children(node.child_by_field_name("result"), "parameter_declaration")
        results = [variable for result in listed if self.text(result, "name") for variable in self._variables(result)]
        return StatementBlock(self.span(node), (*results, self.field(node, "body")))

    def on_method_declaration(self, node: Node) -> Shape:
        receiver = next(iter(field_parts(node, "receiver")), None)
        method = replace(self.on_function_declaration(node), receiver=self.text(receiver, "name"))
        if self.text(receiver, "type").startswith("*"):
            method = replace(method, modifiers=frozenset({"pointer"}))
        owner = self.type_name(receiver, "type").partition("[")[0]
        return tree.ClassDefinition(method.span, name=owner, members=(method,))

    def on_return_statement(self, node: Node) -> Shape:
        span, values = self.span(node), parts(next(iter(parts(node)), None))
        if values:
            fails = _MAKES_ERROR.match(self.text(values[-1]))
            return tree.JumpStatement(span, "throw" if fails else "return", self.shape(parts(node)[0]))
        while node.parent and not node.child_by_field_name("parameters"):
            node = node.parent
        written = (name for result in field_parts(node, "result") for name in result.children_by_field_name("name"))
        names = [self.entry(name) for name in written if name.is_named]
        return tree.JumpStatement(span, "return", names[0].value if len(names) == 1 else Collection(span, tuple(names)))

    def entry(self, node: Node) -> ShapeEntry:
        if node.type == "keyed_element":
            return ShapeEntry(self.field(node, "value"), self.field(node, "key"))
        if node.type == "variadic_argument":
            return ShapeEntry(self.shape(parts(node)[0]), spread=True)
        return super().entry(node)

    def on_call_expression(self, node: Node) -> Shape:
        span, written, arguments = self.span(node), self.text(node, "function"), node.child_by_field_name("arguments")
        if _NEW_OF_A_VALUE.match(span.text) and written == "new" and parts(arguments):
            return tree.OperatorExpression(span, "&", (self.shape(parts(arguments)[0]),))
        if written in ("make", "new") and parts(arguments):
            return tree.OperatorExpression(span, "&", (self._literal(span, parts(arguments)[0], None),))
        call = CallExpression(span, self._indexed(self.field(node, "function"), node), self.entries(arguments))
        return tree.JumpStatement(span, "throw", call) if _FATAL.fullmatch(written) else call

    def on_type_conversion_expression(self, node: Node) -> Shape:
        kind, operand = node.child_by_field_name("type"), self.field(node, "operand")
        if kind is None or kind.type != "generic_type":
            return operand
        return CallExpression(self.span(node), self._indexed(self.field(kind, "type"), kind), (ShapeEntry(operand),))

    def _indexed(self, callee: Shape, node: Node) -> Shape:
        """Read `all[i](next)`, which the grammar takes for the call of a generic function."""
        inside = self.text(node, "type_arguments")[1:-1].strip()
        return tree.Index(self.span(node), callee, Name(callee.span, inside)) if inside.isidentifier() else callee

    def on_slice_expression(self, node: Node) -> Shape:
        span = self.span(node)
        bounds = (self.optional(node, end) or Const(span, None) for end in ("start", "end"))
        return method_call(span, self.field(node, "operand"), "between", *bounds)

    def on_composite_literal(self, node: Node) -> Shape:
        return self._literal(self.span(node), node.child_by_field_name("type"), node.child_by_field_name("body"))

    def _literal(self, span: Span, kind: Node | None, body: Node | None) -> Shape:
        """The elements of a collection may leave out their type."""
        if kind and kind.type == "pointer_type":
            return tree.OperatorExpression(span, "&", (self._literal(span, parts(kind)[0], body),))
        element = kind and (kind.child_by_field_name("element") or kind.child_by_field_name("value"))
        entries = []
        for keyed in parts(body):
            key, value = keyed.child_by_field_name("key"), keyed.child_by_field_name("value") or keyed
            bare = children(value, "literal_value")
            shape = self._literal(self.span(value), element, bare[0]) if bare else self.shape(value)
            is_field = key and not element and self.text(key).isidentifier()
            entries.append(ShapeEntry(shape, key and (self.word(key) if is_field else self.shape(key))))
        # A library's struct is written with its fields' names, so this is a list such as `chi.Middlewares`.
        is_named_list = kind and kind.type == "qualified_type" and entries and not entries[0].key
        if element or kind is None or is_named_list:
            return Collection(span, tuple(entries))
        if kind.type == "struct_type":
            return tree.New(span, "", (), tuple(entries), tree.ClassDefinition(span, members=self._fields(kind)))
        return tree.New(span, self.type_name(kind).partition("[")[0], fields=tuple(entries))

    def _after_initializer(self, node: Node, shape: Shape) -> Shape:
        first = self.optional(node, "initializer")
        return StatementBlock(shape.span, (first, shape), scoped=True) if first else shape

    def on_if_statement(self, node: Node) -> Shape:
        test, then = self.field(node, "condition"), self.field(node, "consequence")
        return self._after_initializer(node, tree.If(self.span(node), test, then, self.optional(node, "alternative")))

    def on_expression_switch_statement(self, node: Node) -> Shape:
        subject, cases = self.optional(node, "value"), []
        for case in children(node, "expression_case", "default_case"):
            tests = self.case_tests(subject, field_parts(case, "value"))
            cases.append((tests, StatementBlock(self.span(case), self.shapes(children(case, "statement_list")))))
        return self._after_initializer(node, self.choice(self.span(node), cases))

    def on_for_statement(self, node: Node) -> Shape:
        span, body, clause = self.span(node), self.field(node, "body"), parts(node)[0]
        if clause.type == "range_clause":
            key, item, *_ = (*self.shapes(field_parts(clause, "left")), None, None)
            return tree.Each(span, self.field(clause, "right"), key, item, body)
        if clause.type == "for_clause":
            loop = tree.While(span, self.field(clause, "condition"), body, self.optional(clause, "update"))
            return self._after_initializer(clause, loop)
        return tree.While(span, Name(span, "true") if clause.type == "block" else self.shape(clause), body)


@cache
def package_name(path: str) -> str:
    """Return the name by which code calls an imported package, by the usual conventions."""
    return re.sub(r"^go-|[.-](go|v\d+)$", "", re.sub(r"/v\d+$", "", path).rpartition("/")[2])
