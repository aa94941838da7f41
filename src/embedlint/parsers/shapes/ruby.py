"""Read Ruby into shapes. A symbol is a string, a block is the last argument, and `@name` is a member of `this`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from textwrap import dedent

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
    Opaque,
    Shape,
    ShapeEntry,
    StatementBlock,
    method_call,
)

BLOCK = "&"  # the parameter that `yield` calls
_BREAK = re.compile(r"\bbreak\b")


class Ruby(GrammarUnit):
    GRAMMAR = "tree_sitter_ruby.language"
    DECLARES = rb"(?m)^(?:[ \t]*(?:class|module)[ \t]+(?:\w*::)*|def |(?=[A-Z]\w*[ \t]*\|*=))(\w+)"
    NAMES = ("identifier", "constant", "global_variable")
    CONSTANTS = {"true": True, "false": False, "nil": None}
    NUMBERS = ("integer",)
    WRAPPERS = dict.fromkeys(("interpolation", "pattern", "in", "rescue_modifier", "block_argument"), 0)
    BLOCKS = ("body_statement", "block_body", "then", "else", "begin", "ensure", "parenthesized_statements", "do")
    JUMPS = {"return": "return", "next": "continue", "break": "break"}
    IFS = ("if", "elsif", "conditional")
    OPERATORS = {"and": "&&", "or": "||"}
    BINARIES = ("binary",)
    COLLECTIONS = (
        *("array", "hash", "string_array", "symbol_array"),
        *("destructured_parameter", "left_assignment_list", "right_assignment_list"),
    )
    HAS_BLOCK_SCOPE = False

    def shapes(self, nodes: Iterable[Node]) -> tuple[Shape, ...]:
        return super().shapes(statement for statement in nodes if statement.type not in ("rescue", "empty_statement"))

    def operation(self, span: Span, operator: str, *operands: Shape) -> Shape:
        if operator in ("<<", "=~", "!~", "%", "|"):
            call = method_call(span, operands[0], operator.replace("!", "="), operands[1])
            return tree.OperatorExpression(span, "!", (call,)) if operator == "!~" else call
        return super().operation(span, operator, *operands)

    def on_unary(self, node: Node) -> Shape:
        if self.text(node).startswith("defined?"):
            return CallExpression(self.span(node), Name(self.span(node), "defined?"), self.entries(node))
        return self.unary(node)

    def on_self(self, node: Node) -> Shape:
        return Name(self.span(node), tree.THIS)

    def on_instance_variable(self, node: Node) -> Shape:
        return MemberAccess(self.span(node), self.on_self(node), self.text(node))

    def on_scope_resolution(self, node: Node) -> Shape:
        return Name(self.span(node), self.type_name(node))

    def type_name(self, node: Node | None, field: str = "") -> str:
        return self.text(node, field).lstrip("<: ").replace("::", ".")

    def on_simple_symbol(self, node: Node) -> Shape:
        return Const(self.span(node), self.text(node).lstrip(":"))

    on_hash_key_symbol = on_simple_symbol

    def on_string(self, node: Node) -> Shape:
        inner = [child for child in node.named_children if child.type != "heredoc_end"]
        if not inner:
            return Const(self.span(node, 1), "")

        def decode(written: str) -> str:
            if node.type == "regex":
                return written
            if self.text(node).startswith(("'", "%q")):
                return re.sub(r"\\([\\'])", r"\1", written)
            return unescape(re.sub(r"\\\r?\n", "", written))

        holes = ((code.start_byte, code.end_byte, code) for code in children(node, "interpolation"))
        return self.interpolated(self.source.span(inner[0].start_byte, inner[-1].end_byte), holes, decode)

    on_bare_string = on_bare_symbol = on_delimited_symbol = on_string

    def on_regex(self, node: Node) -> Shape:
        span = self.span(node)
        # Ruby's `^` and `$` always match at each line, and its `m` lets a dot match a line break.
        written = re.sub(r"(?s).*\W", "", span.text)
        flags = Const(span, f"(?m{written.replace('m', 's').replace('o', '')})")
        source = self.operation(span, "concat", flags, self.on_string(node))
        return method_call(span, Name(span, "Regexp"), "new", source)

    def on_chained_string(self, node: Node) -> Shape:
        return tree.OperatorExpression(self.span(node, 1), "concat", self.shapes(parts(node)))

    def on_heredoc_beginning(self, node: Node) -> Shape:
        """Read a heredoc, whose body starts where the line ends."""
        line_end = re.compile(r"[\r\n]|\Z").search(self.source.text, node.end_byte)
        at = line_end.end() + 1 if line_end else 0
        body = self.root.descendant_for_byte_range(at, at + 1)
        while body and body.type != "heredoc_body":
            body = body.parent
        text = self.on_string(body) if body else Opaque(self.span(node))
        if isinstance(text, Const):
            return replace(text, value=dedent(str(text.value).replace("\r", "")).removeprefix("\n"))
        return text

    def entry(self, node: Node) -> ShapeEntry:
        if node.type == "pair":
            key = self.field(node, "key")
            return ShapeEntry(self.optional(node, "value") or Name(key.span, key.span.text), key)
        if node.type.endswith("splat_argument") and parts(node):
            return ShapeEntry(self.shape(parts(node)[0]), spread=True)
        return super().entry(node)

    def on_argument_list(self, node: Node) -> Shape:
        """Read the values after `return`."""
        return self.shape(parts(node)[0]) if len(parts(node)) == 1 else Collection(self.span(node), self.entries(node))

    def on_element_reference(self, node: Node) -> Shape:
        holder, *keys = self.shapes(parts(node))
        return tree.Index(self.span(node), holder, keys[0] if len(keys) == 1 else Opaque(self.span(node)))

    def on_assignment(self, node: Node) -> Shape:
        span, target, value = self.span(node), self.field(node, "left"), self.field(node, "right")
        place = target.callee if isinstance(target, CallExpression) else target
        operator = self.text(node, "operator")[:-1]
        if isinstance(target, Name) and target.name[0].isupper():
            return tree.Variable(span, name=target.name, value=value, modifiers=frozenset({"static"}))
        if operator == "||" and not isinstance(target, MemberAccess):  # `@name ||=` only remembers a result.
            return self.operation(span, "||", target, Assign(span, place, value))
        return Assign(span, place, value if operator in ("", "||") else self.operation(span, operator, target, value))

    on_operator_assignment = on_assignment

    def on_call(self, node: Node) -> Shape:
        span, name, block = self.span(node), self.text(node, "method") or "call", self.optional(node, "block")
        if isinstance(block, tree.FunctionDefinition) and "each" in name.split("_"):
            block = replace(block, modifiers=block.modifiers | {"loop"})
        arguments = (*self.arguments(node), *([ShapeEntry(block)] if block else []))
        receiver = self.optional(node, "receiver")
        if name in ("raise", "fail") and not receiver:
            return tree.JumpStatement(span, "throw")
        if name == "super":
            return replace(self.on_super(node), arguments=arguments)
        call = CallExpression(span, MemberAccess(span, receiver or self.on_self(node), name), arguments)
        return StatementBlock(span, (call,), breakable=True) if block and _BREAK.search(block.span.text) else call

    def on_super(self, node: Node) -> CallExpression:
        span, method = self.span(node), node
        while method.parent and method.type != "method":
            method = method.parent
        own = self.on_method(method)
        passed = (Name(span, parameter.name) for parameter in own.parameters)
        return method_call(span, Name(span, tree.SUPER), own.name, *passed)

    def on_yield(self, node: Node) -> Shape:
        arguments = map(self.entry, grandchildren(node, "argument_list"))
        return CallExpression(self.span(node), Name(self.span(node), BLOCK), tuple(arguments))

    def on_if_modifier(self, node: Node) -> Shape:
        span, test = self.span(node), self.field(node, "condition")
        test = tree.OperatorExpression(test.span, "!", (test,)) if node.type.startswith("unless") else test
        then = self.optional(node, "body") or self.field(node, "consequence")
        return tree.If(span, test, then, self.optional(node, "alternative"))

    on_unless = on_unless_modifier = on_if_modifier

    def on_case(self, node: Node) -> Shape:
        subject, cases = self.optional(node, "value"), []
        for case in children(node, "when", "else"):
            patterns = self.shapes(children(case, "pattern"))
            tests = [method_call(pattern.span, pattern, "===", subject) if subject else pattern for pattern in patterns]
            cases.append((tests, self.field(case, "body") if tests else self.shape(case)))
        return self.choice(self.span(node), cases)

    def on_method(self, node: Node) -> tree.FunctionDefinition:
        span, name = self.span(node), self.text(node, "name")
        parameters = [
            tree.Variable(
                self.span(child),
                name=self.text(child, "name") or self.text(child),
                value=self.optional(child, "value"),
                modifiers=frozenset({"rest" if child.type == "splat_parameter" else child.type}),
            )
            for child in field_parts(node, "parameters")
        ]
        if name and re.search(r"\byield\b", span.text):
            parameters.append(tree.Variable(span, name=BLOCK))
        if not (name or parameters):  # A block may leave its parameters unnamed.
            unnamed = sorted(set(re.findall(r"\b(?:_[12]|it)\b(?!\s+[\w\"'])", span.text)))
            parameters = [tree.Variable(span, name=implicit) for implicit in unnamed]
        body = node.child_by_field_name("body") if node.type == "lambda" else node
        return tree.FunctionDefinition(
            span,
            name=tree.CONSTRUCTOR if name == "initialize" else name,
            parameters=tuple(parameters),
            read_body=lambda: (body and self.optional(body, "body")) or StatementBlock(span),
            modifiers=frozenset({"expression", "static"} if node.type == "singleton_method" else {"expression"}),
        )

    on_singleton_method = on_block = on_do_block = on_lambda = on_method

    def on_class(self, node: Node) -> Shape:
        members = tuple(self._members(node))
        mixins = [
            argument.value.name
            for member in members
            if isinstance(member, CallExpression) and getattr(member.callee, "name", "") in ("include", "prepend")
            for argument in member.arguments
            if isinstance(argument.value, Name)
        ]
        bases = (*reversed(mixins), *filter(None, [self.type_name(node, "superclass")]))
        name, modifiers = self.type_name(node, "name"), frozenset({node.type})
        return tree.ClassDefinition(self.span(node), name=name, bases=bases, members=members, modifiers=modifiers)

    on_module = on_class

    def _members(self, node: Node) -> Iterator[Shape]:
        for statement in field_parts(node, "body"):
            word, arguments = self.text(statement, "method"), statement.child_by_field_name("arguments")
            if statement.type == "singleton_class" or word == "class_methods":
                yield from self._members(statement.child_by_field_name("block") or statement)
            elif methods := children(arguments, "method"):  # `private def`
                yield from self.shapes(methods)
            elif word in ("attr_reader", "attr_accessor"):
                yield from map(self._reader, children(arguments, "simple_symbol"))
            else:
                yield self.shape(statement)

    def _reader(self, node: Node) -> Shape:
        name = self.text(node)[1:]
        field = MemberAccess(self.span(node), self.on_self(node), f"@{name}")
        return tree.FunctionDefinition(
            field.span, name=name, read_body=lambda: field, modifiers=frozenset({"expression"})
        )
