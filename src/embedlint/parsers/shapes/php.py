"""Read PHP into shapes. Variables, properties and named arguments keep their `$`, and `Name::class` is the class."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.parsers.javascript import parts, unescape
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.reader import GrammarUnit, children, field_parts, grandchildren
from embedlint.parsers.shapes.tree import (
    Assign,
    CallExpression,
    Collection,
    Const,
    MemberAccess,
    Name,
    Shape,
    ShapeEntry,
    StatementBlock,
    call_of,
)

OUTPUT = "<output>"  # the function that stands for the markup between pieces of code

CAPTURE = "<capture>"  # the function that takes a closure and the variables that it uses
LOOSELY_EQUAL = "~"  # the operator `==`, since that sign stands for `===`
_ESCAPE = re.compile(r'\\(?:[ntr\\"$]|[0-7]{1,3}|x[\dA-Fa-f]{2}|u\{[\dA-Fa-f]+\})')  # any other backslash stays
_SPECIAL_NAMES = {"$this": tree.THIS, "parent": tree.SUPER, "__construct": tree.CONSTRUCTOR}
_PIECES = ("string_content", "escape_sequence", "nowdoc_string")
_ECHOED = re.compile(r"""<\?=\s((?:'[^'\n]*'|"[^"\n]*"|(?!\s?\?>|<\?|//)[^;#'"])*+)\s\?>""")
_BARE_KEY = re.compile(r"(?<=\w\[)(?!true|false|null)[a-z]+(?=\])")
_ONLY_ONCE = re.compile(r"\(\s*!\s*\\?(function|class)_exists\s*\([^()]*\)\s*\)")


class Php(GrammarUnit):
    GRAMMAR = "tree_sitter_php.language_php"
    # Methods are left out by their visibility, as each namesake costs a parse.
    DECLARES = (
        rb"(?:\n|\{|\}|;|<\?(?i:php))[ \t]*+(?i:(?:abstract|final|readonly)\s+)*"
        rb"(?i:class|trait|interface|enum|function|const)\s+&?(\w+)"
    )
    NUMBERS = ("integer",)
    WRAPPERS = {
        **dict.fromkeys(("expression_statement", "parenthesized_expression", "error_suppression_expression"), 0),
        **dict.fromkeys(("else_clause", "by_ref"), -1),
    }
    BLOCKS = ("compound_statement", "colon_block", "echo_statement", "sequence_expression", "text_interpolation")
    JUMPS = {"return_statement": "return", "break_statement": "break", "continue_statement": "continue"}
    JUMPS = {**JUMPS, "throw_expression": "throw"}
    OPERATORS = {".": "concat", "===": "==", "!==": "!=", "==": LOOSELY_EQUAL, "and": "&&", "or": "||"}
    ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "reference_assignment_expression")
    COLLECTIONS = ("array_creation_expression",)
    HAS_BLOCK_SCOPE = False

    on_unary_op_expression = on_update_expression = GrammarUnit.unary

    def parsed_text(self) -> str:
        """Respell what the grammar lacks: a list after `<?=`, and a keyword as a key in `"$styles[default]"`."""
        text = _ECHOED.sub(lambda found: f"<?=[{found[1]}]?>" if "," in found[1] else found[0], super().parsed_text())
        return _BARE_KEY.sub(lambda found: "x" * len(found[0]), text)

    def operation(self, span: Span, operator: str, *operands: Shape) -> Shape:
        if operator.lower() == "instanceof":
            return call_of(span, "is_a", *operands)
        if operator in ("!=", "<>"):
            return self.operation(span, "!", self.operation(span, "==", *operands))
        return super().operation(span, operator.lower(), *operands)

    def type_name(self, node: Node | None, field: str = "") -> str:
        return self.text(node, field).partition("|")[0].lstrip("?\\").replace("\\", ".")

    def on_name(self, node: Node) -> Shape:
        span, name = self.span(node), self.type_name(node)
        if name in ("__FILE__", "__DIR__", "__NAMESPACE__"):  # The project's root stands for that of the disk.
            paths = {"__FILE__": f"/{self.path}", "__DIR__": f"/{self.path}".rpartition("/")[0]}
            return Const(span, paths.get(name, self.namespace))
        return Name(span, "self" if name == "__CLASS__" else _SPECIAL_NAMES.get(name, name))

    on_qualified_name = on_relative_scope = on_variable_name = on_name

    def on_boolean(self, node: Node) -> Shape:
        return Const(self.span(node), {"true": True, "false": False}.get(self.text(node).lower()))

    on_null = on_boolean

    def on_text(self, node: Node) -> Shape:
        return call_of(self.span(node), OUTPUT) if self.text(node).strip() else StatementBlock(self.span(node))

    def on_string(self, node: Node) -> Shape:
        return Const(self.span(node, 1), re.sub(r"\\([\\'])", r"\1", self.span(node, 1).text))

    def on_encapsed_string(self, node: Node) -> Shape:
        return self._interpolated(self.span(node, 1), parts(node))

    def on_heredoc(self, node: Node) -> Shape:
        body = node.child_by_field_name("value")
        if body is None:
            return Const(self.span(node), "")
        span = self.span(body)
        span = span._replace(start=span.start + len(span.text) - len(span.text.lstrip()))
        return self._interpolated(span, parts(body))

    on_nowdoc = on_heredoc

    def _interpolated(self, span: Span, nodes: list[Node]) -> Shape:
        def hole(code: Node) -> tuple[int, int, Node]:
            braces = 1 if self.source.text[code.start_byte - 1] == "{" else 0
            return code.start_byte - braces, code.end_byte + braces, code

        decode = partial(_ESCAPE.sub, lambda found: unescape(found[0]))
        return self.interpolated(span, (hole(node) for node in nodes if node.type not in _PIECES), decode)

    def entry(self, node: Node) -> ShapeEntry:
        inner = parts(node) if node.type in ("argument", "array_element_initializer") else [node]
        if inner and inner[-1].type == "variadic_unpacking":
            return ShapeEntry(self.shape(parts(inner[-1])[0]), spread=True)
        if name := node.type == "argument" and self.text(node, "name"):
            return ShapeEntry(self.shape(inner[-1]), Const(self.span(inner[0]), f"${name}"))
        return ShapeEntry(self.shape(inner[-1]), self.shape(inner[0]) if len(inner) > 1 else None)

    def on_list_literal(self, node: Node) -> Shape:
        """Read a target that takes an array apart, by keys or by positions of which some may be left out."""
        entries = []
        for target in parts(node):
            before, after = target.prev_sibling, target.next_sibling
            position = [child.type for child in node.children if child.end_byte <= target.start_byte].count(",")
            if before and before.type == "=>" and before.prev_named_sibling:
                entries.append(ShapeEntry(self.shape(target), self.shape(before.prev_named_sibling)))
            elif not (after and after.type == "=>"):
                entries.append(ShapeEntry(self.shape(target), Const(self.span(target), position)))
        return Collection(self.span(node), tuple(entries))

    def on_subscript_expression(self, node: Node) -> Shape:
        holder, key, *_ = (*self.shapes(parts(node)), None)
        assert holder
        is_in_string = node.parent and node.parent.type in ("encapsed_string", "heredoc_body")
        if is_in_string and parts(node)[-1].type == "name" and self.source.text[node.start_byte - 1] != "{":
            key = self.word(parts(node)[-1])  # There, a key has no quotes.
        return tree.Index(self.span(node), holder, key)

    def on_member_access_expression(self, node: Node) -> Shape:
        owner = self.optional(node, "object") or self.field(node, "scope")
        return MemberAccess(self.span(node), owner, "$" + self.text(node, "name").lstrip("$"))

    on_nullsafe_member_access_expression = on_scoped_property_access_expression = on_member_access_expression

    def on_class_constant_access_expression(self, node: Node) -> Shape:
        owner, name = self.shape(parts(node)[0]), self.text(parts(node)[-1])
        return owner if name == "class" else MemberAccess(self.span(node), owner, name)

    def on_function_call_expression(self, node: Node) -> Shape:
        span, callee, name = self.span(node), self.optional(node, "function"), self.text(node, "name")
        owner = callee or self.optional(node, "object") or self.field(node, "scope")
        if not callee:
            pair = Collection(span, (ShapeEntry(owner), ShapeEntry(self.field(node, "name"))))
            callee = MemberAccess(span, owner, _SPECIAL_NAMES.get(name, name)) if name.isidentifier() else pair
        is_reference = children(node.child_by_field_name("arguments"), "variadic_placeholder")  # `name(...)`
        return callee if is_reference else CallExpression(span, callee, self.arguments(node))

    on_member_call_expression = on_nullsafe_member_call_expression = on_function_call_expression
    on_scoped_call_expression = on_function_call_expression

    def on_object_creation_expression(self, node: Node) -> Shape:
        span, first = self.span(node), parts(node)[0]
        body = self.on_class_declaration(first) if first.type == "anonymous_class" else None
        arguments = tuple(map(self.entry, grandchildren(first if body else node, "arguments")))
        if body:
            return tree.New(span, "", arguments, body=body)
        if first.type in ("name", "qualified_name") and self.text(first) not in ("self", "static", "parent"):
            return tree.New(span, self.type_name(first), arguments)
        return CallExpression(span, Name(span, "new"), (ShapeEntry(self.shape(first)), *arguments))

    def on_include_expression(self, node: Node) -> Shape:
        name = node.type.split("_")[0].replace("require", "include") + ("_once" if "once" in node.type else "")
        return call_of(self.span(node), name.replace("statement", ""), *self.shapes(parts(node)))

    on_include_once_expression = on_require_expression = on_require_once_expression = on_include_expression
    on_exit_statement = on_unset_statement = on_clone_expression = on_include_expression

    def on_global_declaration(self, node: Node) -> Shape:
        span = self.span(node)
        everything, names = Name(span, "$GLOBALS"), self.shapes(parts(node))
        shared = (Assign(span, name, tree.Index(span, everything, Const(span, name.span.text[1:]))) for name in names)
        return StatementBlock(span, tuple(shared))

    def on_function_static_declaration(self, node: Node) -> Shape:
        """Give static variables the values that they have on the first call."""
        first = ((self.field(child, "name"), self.optional(child, "value")) for child in parts(node))
        return self.block(node, (Assign(name.span, name, value or Const(name.span, None)) for name, value in first))

    def on_conditional_expression(self, node: Node) -> Shape:
        span, test, then = self.span(node), self.field(node, "condition"), self.optional(node, "body")
        otherwise = self.field(node, "alternative")
        return tree.If(span, test, then, otherwise) if then else self.operation(span, "||", test, otherwise)

    def on_if_statement(self, node: Node) -> Shape:
        if _ONLY_ONCE.fullmatch(self.text(node, "condition")):
            return self.field(node, "body")
        chain = None
        for clause in reversed([node, *node.children_by_field_name("alternative")]):
            test, body = self.optional(clause, "condition"), self.field(clause, "body")
            chain = tree.If(self.span(clause), test, body, chain) if test else body
        assert chain
        return chain

    def on_switch_statement(self, node: Node) -> Shape:
        subject, groups = self.field(node, "condition"), []
        for case in field_parts(node, "body"):
            labels = case.children_by_field_name("value")
            groups.append((case, self.case_tests(subject, labels), parts(case)[len(labels) :]))
        return self.cases(self.span(node), groups, falls_through=True)

    def on_match_expression(self, node: Node) -> Shape:
        subject, cases = self.field(node, "condition"), []
        for arm in field_parts(node, "body"):
            values = self.shapes(field_parts(arm, "conditional_expressions"))
            tests = [self.operation(value.span, "===", subject, value) for value in values]
            cases.append((tests, self.field(arm, "return_expression")))
        return self.choice(self.span(node), cases)

    def on_foreach_statement(self, node: Node) -> Shape:
        """An item that is taken by reference is stored back at the end of each turn."""
        span, (listed, names, *statements) = self.span(node), parts(node)
        over, body = self.shape(listed), self.shapes(statements)
        key, item = self.shapes(parts(names)) if names.type == "pair" else (None, self.shape(names))
        if "&" in self.text(names):
            key = key or Name(span, "<key>")
            entry = tree.Index(span, over, key)
            body = (*body, tree.If(span, call_of(span, "isset", entry), Assign(span, entry, item)))
        return tree.Each(span, over, key, item, self.block(node, body))

    def on_cast_expression(self, node: Node) -> Shape:
        """A cast to a string or an object is taken to change nothing. Any other is a call such as `intval`."""
        span, kind, value = self.span(node), self.text(node, "type").lower(), self.field(node, "value")
        if kind.startswith("bool"):
            return self.operation(span, "!", self.operation(span, "!", value))
        return value if kind in ("string", "object") else call_of(span, f"{kind}val", value)

    def on_namespace_definition(self, node: Node) -> Shape:
        self.namespace = self.namespace or self.type_name(node, "name")
        return self.optional(node, "body") or StatementBlock(self.span(node))

    def on_namespace_use_declaration(self, node: Node) -> Shape:
        prefix = "".join(f"{self.type_name(child)}." for child in children(node, "namespace_name"))
        for clause in children(node.child_by_field_name("body") or node, "namespace_use_clause"):
            name = prefix + self.type_name(parts(clause)[0])
            self.imports[self.text(clause, "alias") or name.rpartition(".")[2]] = name
        return StatementBlock(self.span(node))

    def _annotations(self, node: Node) -> tuple[tree.Annotation, ...]:
        """Return the attributes, and a comment's `@Route` rewritten as one."""
        attributes = (self._attribute(child) for group in field_parts(node, "attributes") for child in parts(group))
        comment = node.prev_named_sibling
        return *attributes, *(self._commented(comment) if comment and comment.is_extra else ())

    def _attribute(self, node: Node) -> tree.Annotation:
        name = self.type_name(parts(node)[0]).rpartition(".")[2]
        return tree.Annotation(self.span(node), name, self.entries(node.child_by_field_name("parameters")))

    def _commented(self, node: Node) -> Iterator[tree.Annotation]:
        for found in re.finditer(r"@(Route|Template)\(([^@]*)", self.text(node)):
            span = self.source.span(node.start_byte + found.start(), node.start_byte + found.end(1))
            given = re.findall(r'(?:(\w+)\s*=\s*)?(?:"([^"]*)"|(\{[^{}]*\}))', found[2])
            entries = (
                ShapeEntry(Const(span, text or more), Const(span, f"${key}") if key else None)
                for key, text, more in given
            )
            yield tree.Annotation(span, found[1], tuple(entries))

    def on_class_declaration(self, node: Node) -> tree.ClassDefinition:
        body = node.child_by_field_name("body")
        clauses = (*children(body, "use_declaration"), *children(node, "base_clause", "class_interface_clause"))
        bases = (child for clause in clauses for child in children(clause, "name", "qualified_name"))
        return tree.ClassDefinition(
            self.span(node),
            name=self.text(node, "name"),
            annotations=self._annotations(node),
            modifiers=frozenset({node.type.partition("_")[0], *map(self.text, children(node, "abstract_modifier"))}),
            bases=tuple(map(self.type_name, bases)),
            members=self.members(parts(body)),
        )

    on_trait_declaration = on_interface_declaration = on_enum_declaration = on_class_declaration

    def _variable(self, node: Node, declaration: Node | None = None) -> tree.Variable:
        declaration = declaration or node
        modifiers = {"variadic_parameter": "rest", "property_promotion_parameter": "promoted"}
        passing = "ref" if children(node, "reference_modifier") else ""
        is_constant = node.type in ("const_element", "enum_case")
        is_static = is_constant or children(declaration, "static_modifier")
        value = self.shape(parts(node)[-1]) if is_constant and len(parts(node)) > 1 else None
        if node.type == "property_element" and not self.text(declaration, "type"):
            value = Const(self.span(node), None)
        return tree.Variable(
            self.span(node),
            name=self.text(node, "name").lstrip("&") or self.text(parts(node)[0]),
            type=self.type_name(declaration, "type"),
            value=self.optional(node, "default_value") or value,
            annotations=self._annotations(declaration),
            modifiers=frozenset({"static" if is_static else modifiers.get(node.type, ""), passing}),
        )

    on_enum_case = _variable

    def on_const_declaration(self, node: Node) -> Shape:
        elements = children(node, "const_element", "property_element")
        return StatementBlock(self.span(node), tuple(self._variable(element, node) for element in elements))

    on_property_declaration = on_const_declaration

    def on_function_definition(self, node: Node) -> Shape:
        name = self.text(node, "name")
        return tree.FunctionDefinition(
            self.span(node),
            name=_SPECIAL_NAMES.get(name, name),
            parameters=tuple(map(self._variable, field_parts(node, "parameters"))),
            read_body=(lambda: self.field(node, "body")) if node.child_by_field_name("body") else None,
            annotations=self._annotations(node),
            modifiers=frozenset({"expression"} if node.type == "arrow_function" else ()),
            returns="" if "|" in self.text(node, "return_type") else self.type_name(node, "return_type"),
        )

    on_method_declaration = on_arrow_function = on_function_definition

    def on_anonymous_function(self, node: Node) -> Shape:
        """A closure that uses any variable by reference is taken to share all those around it."""
        closure, used = self.on_function_definition(node), grandchildren(node, "anonymous_function_use_clause")
        is_sharing = any(variable.type == "by_ref" for variable in used)
        return closure if is_sharing else call_of(self.span(node), CAPTURE, closure, *self.shapes(used))
