"""Read C# into shapes, as a release build sees it."""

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
    SUPER,
    Collection,
    Const,
    Name,
    Shape,
    ShapeEntry,
    StatementBlock,
)

# The grammar cannot parse every conditional section, so those that a release build leaves out are blanked.
_LEFT_OUT = re.compile(
    r"(?ms)^[ \t]*#if[ \t]+(?:DEBUG|false)\b.*?^(?=[ \t]*#(?:else|endif))[^\n]*"
    r"|^[ \t]*#el(?:se|if)\b.*?^[ \t]*#endif[^\n]*|^[ \t]*#(?:if|endif|region|endregion|pragma|nullable)\b[^\n]*"
    r"|\?(?=\.[A-Za-z_])"
)
_LISTS = re.compile(r"(?:\w+\.)*\w*(?:List|Dictionary|Set|Enumerable)|.*\[\]")

_LOGICAL_PATTERNS = {"and_pattern": "&&", "or_pattern": "||", "negated_pattern": "!"}


class CSharp(Braces):
    GRAMMAR = "tree_sitter_c_sharp.language"
    DECLARES = (
        rb"(?:(?:record\s+)?(?:class|record|struct|enum|interface)\s+"
        rb"|static\s[^(=;{]{1,200}?\s(?=\w+(?:<[^>(]*>)?\s*\(\s*this\s))(\w+)"
    )
    NAMES = ("identifier", "predefined_type", "this")
    NUMBERS = ("integer_literal",)
    WRAPPERS = {
        **dict.fromkeys(("expression_statement", "global_statement", "parenthesized_expression", "as_expression"), 0),
        **dict.fromkeys(("await_expression", "local_declaration_statement", "arrow_expression_clause"), 0),
        **dict.fromkeys(("cast_expression", "argument", "array_creation_expression", "lock_statement"), -1),
        **dict.fromkeys(("implicit_array_creation_expression", "typeof_expression", "bracketed_argument_list"), -1),
    }
    BLOCKS = ("block", "using_statement")
    MEMBERS = {"qualified_name": ("qualifier", "name")}
    INDEXES = {"element_access_expression": ("expression", "subscript")}
    IFS = ("if_statement", "conditional_expression")

    COLLECTIONS = ("initializer_expression", "collection_expression", "tuple_expression", "tuple_pattern")
    on_character_literal = Braces.string
    on_prefix_unary_expression = on_postfix_unary_expression = Braces.unary

    def parsed_text(self) -> str:
        return _LEFT_OUT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), super().parsed_text())

    def on_using_directive(self, node: Node) -> Shape:
        target = self.type_name(parts(node)[-1])
        if alias := self.text(node, "name"):
            self.imports[alias] = target
        else:
            self.opened.append(target)
        return StatementBlock(self.span(node))

    def on_namespace_declaration(self, node: Node) -> Shape:
        self.namespace = self.namespace or self.text(node, "name")
        body = node.child_by_field_name("body")
        return StatementBlock(self.span(node), self.shapes(parts(body) if body else parts(node)[1:]))

    on_file_scoped_namespace_declaration = on_namespace_declaration

    def decorations(self, node: Node) -> tuple[tuple[tree.Annotation, ...], frozenset[str]]:
        attributes = (child for child in grandchildren(node, "attribute_list") if child.type == "attribute")
        return tuple(map(self._attribute, attributes)), frozenset(map(self.text, children(node, "modifier")))

    def _attribute(self, node: Node) -> tree.Annotation:
        name = self.type_name(node, "name").rpartition(".")[2].removesuffix("Attribute")
        types = [ShapeEntry(Name(self.span(node), name)) for name in self._types(node.child_by_field_name("name"))]
        given = map(self.entry, grandchildren(node, "attribute_argument_list"))
        return tree.Annotation(self.span(node), name, (*types, *given))

    def on_class_declaration(self, node: Node) -> Shape:
        bases = (child for child in grandchildren(node, "base_list") if child.type != "argument_list")
        members = self.members(field_parts(node, "body"))
        for listed in children(node, "parameter_list"):  # a primary constructor
            parameters = tuple(self._parameters(listed, "promoted"))
            constructor = tree.FunctionDefinition(
                self.span(listed), name=CONSTRUCTOR, parameters=parameters, read_body=lambda: self.block(node)
            )
            members = (constructor, *parameters, *members)
        return self.declared_class(node, bases, members)

    on_record_declaration = on_struct_declaration = on_class_declaration
    on_interface_declaration = on_enum_declaration = on_class_declaration

    def on_enum_member_declaration(self, node: Node) -> Shape:
        name = parts(node)[0]
        return self.variable(node, self.text(node, "name"), "", self.word(name), "static")

    def on_property_declaration(self, node: Node) -> Shape:
        value, accessors = node.child_by_field_name("value"), field_parts(node, "accessors")
        getter = value if value and value.type == "arrow_expression_clause" else None
        if getter := getter or (accessors[0].child_by_field_name("body") if accessors else None):
            return self.function(node, (), getter, "", "getter")
        return self.variable(node, self.text(node, "name"), self.type_name(node, "type"), value and self.shape(value))

    def _parameters(self, listed: Node | None, *extra: str) -> Iterator[tree.Variable]:
        if listed and listed.type == "implicit_parameter":
            yield tree.Variable(self.span(listed), name=self.text(listed))
        for parameter in children(listed, "parameter"):
            kind = re.sub(r"^IOptions\w*<(.*)>$", r"\1", self.text(parameter, "type"))
            kind = self.type_name(parameter, "type") if "<" in kind else kind.rstrip("?")
            yield self.variable(parameter, self.text(parameter, "name"), kind, self.initial_value(parameter), *extra)
        if listed and (rest := self.text(listed, "name")):
            yield tree.Variable(self.span(listed), name=rest, modifiers=frozenset({"rest"}))

    def on_method_declaration(self, node: Node) -> Shape:
        name = ""
        if node.type == "constructor_declaration":
            name = STATIC_BLOCK if "static" in self.decorations(node)[1] else CONSTRUCTOR
        body = node.child_by_field_name("body") or next(iter(children(node, "arrow_expression_clause", "block")), None)
        return self.function(node, self._parameters(node.child_by_field_name("parameters")), body, name)

    on_constructor_declaration = on_local_function_statement = on_method_declaration
    on_lambda_expression = on_anonymous_method_expression = on_method_declaration

    def on_base(self, node: Node) -> Shape:
        return Name(self.span(node), SUPER)

    def on_generic_name(self, node: Node) -> Shape:
        return Name(self.span(node), self.type_name(node))

    def on_member_access_expression(self, node: Node) -> Shape:
        return tree.MemberAccess(self.span(node), self.shape(node.children[0]), self.type_name(node, "name"))

    def _types(self, name: Node | None) -> tuple[str, ...]:
        name = name and (name.child_by_field_name("name") or name)
        return tuple(map(self.type_name, grandchildren(name, "type_argument_list")))

    def on_invocation_expression(self, node: Node) -> Shape:
        span, callee, arguments = self.span(node), node.child_by_field_name("function"), parts(node)[-1]
        if self.text(callee) == "nameof":
            return Const(span, self.text(arguments)[1:-1].rpartition(".")[2])
        return tree.CallExpression(span, self.field(node, "function"), self.entries(arguments), self._types(callee))

    def entry(self, node: Node) -> ShapeEntry:
        inner, name = parts(node), node.child_by_field_name("name")
        if node.type in ("argument", "attribute_argument") and inner:
            return ShapeEntry(self.shape(inner[-1]), name and self.word(name))
        if node.type in ("collection_element", "expression_element"):
            return self.entry(inner[0])
        if node.type == "spread_element":
            return ShapeEntry(self.shape(inner[0]), spread=True)
        if node.type == "initializer_expression" and len(inner) == 2:
            return ShapeEntry(self.shape(inner[1]), self.shape(inner[0]))
        if node.type == "assignment_expression":
            key = self.word(inner[0]) if inner[0].type == "identifier" else self.shape(parts(inner[0])[-1])
            return ShapeEntry(self.shape(inner[-1]), key)
        return super().entry(node)

    def on_anonymous_object_creation_expression(self, node: Node) -> Shape:
        pairs = ((sign.prev_sibling, sign.next_named_sibling) for sign in node.children if sign.type == "=")
        entries = (ShapeEntry(self.shape(value), self.word(key)) for key, value in pairs if key and value)
        return Collection(self.span(node), tuple(entries))

    def on_object_creation_expression(self, node: Node) -> Shape:
        kind = self._type_around(node)
        arguments = tuple(map(self.entry, grandchildren(node, "argument_list")))
        fields = tuple(map(self.entry, grandchildren(node, "initializer_expression")))
        if not _LISTS.fullmatch(kind):
            return tree.New(self.span(node), kind, arguments, fields)
        sources = (argument for argument in arguments if not re.match(r"\d|StringComp", argument.value.span.text))
        return Collection(self.span(node), (*(source._replace(spread=True) for source in sources), *fields))

    def _type_around(self, node: Node | None) -> str:
        """Return the type of a `new`, which may leave it to the nearest declaration."""
        while node and node.type != "argument":
            if node.child_by_field_name("type") or node.child_by_field_name("returns"):
                return self.type_name(node, "type") or self.type_name(node, "returns")
            node = node.parent
        return ""

    on_implicit_object_creation_expression = on_object_creation_expression

    def on_declaration_expression(self, node: Node) -> Shape:
        """Read `var (a, b)` as a target, or else `out var a`."""
        last = parts(node)[-1]
        if last.type == "identifier":
            return self.declare(last, tree.Opaque(self.span(node)))
        return Collection(self.span(node), self.entries(last))

    def on_foreach_statement(self, node: Node) -> Shape:
        over, item = self.field(node, "right"), self.field(node, "left")
        return tree.Each(self.span(node), over, None, item, self.field(node, "body"))

    def on_string_literal(self, node: Node) -> Shape:
        return self.string(node)

    def on_verbatim_string_literal(self, node: Node) -> Shape:
        span = self.span(node)._replace(start=node.start_byte + 2, end=node.end_byte - 1)
        return Const(span, span.text.replace('""', '"'))

    def on_raw_string_literal(self, node: Node) -> Shape:
        span = self.span(node, len(self.text(node)) - len(self.text(node).lstrip('"')))
        return Const(span, textwrap.dedent(span.text.replace("\r", "")).strip("\n"))

    def on_interpolated_string_expression(self, node: Node) -> Shape:
        opening = re.match(r'[$@]+"*', self.text(node))
        is_plain = not opening or ("@" not in opening[0] and '"""' not in opening[0])
        pieces: list[Shape] = [Const(self.span(node), "")]
        for piece in parts(node):
            if piece.type == "interpolation":
                code = [child for child in parts(piece) if not child.type.startswith("interpolation_")]
                pieces += self.shapes(code[:1])
            elif piece.type in ("string_content", "escape_sequence"):
                text = unescape(self.text(piece)) if is_plain else self.text(piece).replace('""', '"')
                pieces.append(Const(self.span(piece), text.replace("{{", "{").replace("}}", "}")))
        return tree.OperatorExpression(self.span(node), "concat", tuple(pieces))

    def _matches(self, value: Shape, pattern: Node) -> Shape:
        span, kind, inner = self.span(pattern), pattern.type, parts(pattern)
        if kind in _LOGICAL_PATTERNS:
            return tree.OperatorExpression(
                span, _LOGICAL_PATTERNS[kind], tuple(self._matches(value, part) for part in inner)
            )
        if kind == "parenthesized_pattern":
            return self._matches(value, inner[0])
        if kind == "constant_pattern" and not span.text.endswith("Result"):
            return tree.OperatorExpression(span, "==", (value, self.shape(inner[0])))
        return self.is_a(pattern, value, inner[0] if inner else pattern, pattern.child_by_field_name("name"))

    def on_is_pattern_expression(self, node: Node) -> Shape:
        return self._matches(self.shape(parts(node)[0]), parts(node)[-1])

    on_is_expression = on_is_pattern_expression

    def on_switch_statement(self, node: Node) -> Shape:
        subject, groups = self.shape(parts(node)[0]), []
        for case in field_parts(node, "body") or parts(node)[1:]:
            tests = [self._matches(subject, child) for child in parts(case) if child.type.endswith("_pattern")]
            for clause in children(case, "when_clause"):
                tests = [self.operation(subject.span, "&&", *tests, *self.shapes(parts(clause)))]
            body = [child for child in parts(case) if not child.type.endswith(("_pattern", "when_clause", "discard"))]
            groups.append((case, tests, body))
        return self.cases(self.span(node), groups, falls_through=False)

    on_switch_expression = on_switch_statement
