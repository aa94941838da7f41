"""Read Python into shapes, from the tree of the standard library's `ast`.

Syntax that no shape stands for becomes the call of a function whose name is in angle brackets, such as `<import>`. A
decorator is an annotation whose one argument is its expression.
"""

from __future__ import annotations

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, cast

from embedlint.core.source import Span, Unchecked
from embedlint.parsers.shapes.tree import (
    CONSTRUCTOR,
    Annotation,
    Assign,
    CallExpression,
    ClassDefinition,
    Collection,
    Const,
    Each,
    FunctionDefinition,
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
    Variable,
    While,
    call_of,
    method_call,
)
from embedlint.parsers.shapes.unit import Unit, namespace_of

_NEWER_SYNTAX = re.compile(r"""\s*(?:type \w|(?:async )?def \w+\[|class \w+\[|except [\w.]+,|.*\b[ft]["'])""")
_FORMATTED = re.compile(r"""\bf(["']).*\1""")
_UNEXPECTED_ERRORS = ("Exception", "BaseException", "ImportError", "ModuleNotFoundError")
_MAX_RETRIES = 5
# By the name of the operator's node. The first are signs of `OperatorExpression`, and the others are functions.
_SIGNS = {"Add": "+", "Sub": "-", "And": "&&", "Or": "||", "Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">="}
_SIGNS |= {"Eq": "==", "Is": "==", "NotEq": "!=", "IsNot": "!="}
_FUNCTIONS = {"Mod": "<%>", "Div": "</>", "BitOr": "<|>", "In": "<in>", "NotIn": "<not-in>"}
_JUMPS: dict[type, JumpKind] = {ast.Raise: "throw", ast.Break: "break", ast.Continue: "continue"}
_MODIFIERS = {"staticmethod": "static", "classmethod": "class", "property": "getter", "cached_property": "getter"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Python(Unit):
    """A method `on_Type` reads each kind of node that matters."""

    HAS_BLOCK_SCOPE = False
    LOOPS_GIVE_PAIRS = True
    _clean_ups: tuple[Shape, ...] = ()  # the `finally` statements around the node that is being read

    def read(self) -> Iterable[Shape]:
        self.namespace = namespace_of(self.path)
        self._text = self.source.text.encode(errors="replace").decode()  # of the same length, and valid UTF-8
        self._line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self._text))]
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.shapes(_parse(self._text))
        except SyntaxError as error:
            line, cause = error.lineno, error.msg
        except (ValueError, RecursionError, MemoryError):
            line, cause = None, "it is nested too deeply, or is not text"
        is_newer = "f-string" in cause or bool(_NEWER_SYNTAX.match(self.source.line_span(line or 1).text))
        version = ".".join(map(str, sys.version_info[:2]))
        self.fault = Unchecked(self.path, line, f"cannot be parsed as Python {version}: {cause}", broken=not is_newer)
        return ()

    def is_in_comment(self, offset: int) -> bool:
        """Return whether a place is after a `#` that starts a word, or in a docstring."""
        line = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]
        opening = self._text.rfind('"""', 0, offset)
        is_in_long_string = self._text.count('"""', 0, offset) % 2 == 1
        starts_its_line = not self._text[self._text.rfind("\n", 0, opening) + 1 : opening].strip()
        return (is_in_long_string and starts_its_line) or bool(re.search(r"(?:^|\s)#", line))

    def span(self, node: Any) -> Span:
        start, end = self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)
        return Span(self.source, start, end)

    def _offset(self, line: int, column: int) -> int:
        """Convert a position of `ast`, which counts columns in bytes, to an offset."""
        start = self._line_starts[min(line, len(self._line_starts)) - 1]
        if self._text.isascii():
            return start + column
        return start + len(self._text[start : start + column].encode()[:column].decode(errors="ignore"))

    def _inside_quotes(self, node: ast.expr) -> Span:
        span = self.span(node)
        body = span.text.lstrip("rbufRBUF")
        quotes = 3 if len(body) >= 6 and body.startswith(('"""', "'''")) else 1
        return Span(self.source, span.end - len(body) + quotes, span.end - quotes)

    def shape(self, node: ast.expr | ast.stmt) -> Shape:
        span = self.span(node)
        if read := getattr(self, f"on_{type(node).__name__.removeprefix('Async')}", None):
            found: Shape = read(node, span)
            return found
        return JumpStatement(span, _JUMPS[type(node)]) if type(node) in _JUMPS else Opaque(span)

    def shapes(self, nodes: Iterable[ast.expr | ast.stmt]) -> tuple[Shape, ...]:
        return tuple(map(self.shape, nodes))

    def block(self, nodes: Sequence[ast.stmt]) -> Shape:
        return StatementBlock(self.span(nodes[0])._replace(end=self.span(nodes[-1]).end), self.shapes(nodes))

    def entry(self, node: ast.expr) -> ShapeEntry:
        if isinstance(node, ast.Starred):
            return ShapeEntry(self.shape(node.value), spread=True)
        return ShapeEntry(self.shape(node))

    def operation(self, span: Span, operator: ast.AST, *operands: Shape) -> Shape:
        name = type(operator).__name__
        if name in _FUNCTIONS:
            return call_of(span, _FUNCTIONS[name], *operands)
        return OperatorExpression(span, _SIGNS.get(name, ""), operands)

    def optional(self, node: ast.expr | None) -> Shape | None:
        return self.shape(node) if node else None

    def on_Constant(self, node: ast.Constant, span: Span) -> Shape:
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if isinstance(value, str):
            return Const(self._inside_quotes(node), value)
        is_plain = value is None or (isinstance(value, int) and value.bit_length() < 64)
        return Const(span, cast("int | None", value)) if is_plain else Opaque(span)

    def on_JoinedStr(self, node: ast.JoinedStr, span: Span) -> Shape:
        span, pieces = self._inside_quotes(node), list[Shape]()
        for piece in node.values:
            if isinstance(piece, ast.FormattedValue):
                is_plain = piece.format_spec is None and piece.conversion in (-1, ord("s"))
                pieces.append(self.shape(piece.value) if is_plain else Opaque(span))
            elif isinstance(piece, ast.Constant):
                pieces.append(Const(span, str(piece.value)))
        return OperatorExpression(span, "concat", tuple(pieces))

    def on_Name(self, node: ast.Name, span: Span) -> Shape:
        return Name(span, node.id)

    def on_Attribute(self, node: ast.Attribute, span: Span) -> Shape:
        return MemberAccess(span, self.shape(node.value), _member_name(node.attr))

    def on_Subscript(self, node: ast.Subscript, span: Span) -> Shape:
        if not isinstance(node.slice, ast.Slice):
            return Index(span, self.shape(node.value), self.shape(node.slice))
        return method_call(span, self.shape(node.value), "between", *self._bounds(node.slice, span))

    def _bounds(self, node: ast.Slice, span: Span) -> list[Shape]:
        """The bounds of a slice with a step are unknown."""
        bounds = (node.lower, node.upper)
        return [Opaque(span) if node.step else self.optional(bound) or Const(span, None) for bound in bounds]

    def on_Expr(self, node: ast.Expr | ast.Await, span: Span) -> Shape:
        return self.shape(node.value)

    def on_List(self, node: ast.List | ast.Tuple | ast.Set, span: Span) -> Shape:
        entries = list(map(self.entry, node.elts))
        for position, entry in enumerate(entries):
            if entry.spread and not isinstance(getattr(node, "ctx", None), ast.Store):
                entries[position] = ShapeEntry(call_of(span, "<list>", entry.value), spread=True)
        collection = Collection(span, tuple(entries))
        return call_of(span, "<set>", collection) if isinstance(node, ast.Set) else collection

    on_Await, on_Tuple, on_Set = on_Expr, on_List, on_List

    def on_Dict(self, node: ast.Dict, span: Span) -> Shape:
        """Unless all its keys are literal strings, a dict is made from pairs and the mappings that it spreads."""
        pairs = list(zip(map(self.optional, node.keys), self.shapes(node.values), strict=True))
        if all(isinstance(key, Const) and isinstance(key.value, str) for key, _ in pairs):
            return Collection(span, tuple(ShapeEntry(value, key) for key, value in pairs))
        parts = (_list_of(span, _list_of(span, key, value)) if key else value for key, value in pairs)
        return call_of(span, "<dict>", *parts)

    def on_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, span: Span) -> Shape:
        """Read a comprehension as loops that fill a new table."""
        result = Name(span, "<result>")
        key, value = (self.shape(node.key), node.value) if isinstance(node, ast.DictComp) else (None, node.elt)
        body: Shape = Assign(span, Index(span, result, key), self.shape(value))
        for loop in reversed(node.generators):
            for test in reversed(loop.ifs):
                body = If(span, self.shape(test), body)
            body = Each(span, self.shape(loop.iter), None, self.shape(loop.target), body)
        value_of_block = call_of(span, "<set>", result) if isinstance(node, ast.SetComp) else result
        return StatementBlock(span, (Assign(span, result, Collection(span)), body, value_of_block), scoped=True)

    on_SetComp = on_GeneratorExp = on_DictComp = on_ListComp

    def on_Call(self, node: ast.Call, span: Span) -> Shape:
        """A mapping that is spread has a key that starts with `**`."""
        arguments = list(map(self.entry, node.args))
        for position, keyword in enumerate(node.keywords):
            key = Const(self.span(keyword), keyword.arg or f"**{position}")
            arguments.append(ShapeEntry(self.shape(keyword.value), key))
        return CallExpression(span, self.shape(node.func), tuple(arguments))

    def on_BoolOp(self, node: ast.BoolOp, span: Span) -> Shape:
        return reduce(partial(self.operation, span, node.op), self.shapes(node.values))

    def on_BinOp(self, node: ast.BinOp, span: Span) -> Shape:
        """Read a sum in a loop, since it can have hundreds of terms."""
        terms, first = [node.right], node.left
        while isinstance(first, ast.BinOp) and isinstance(first.op, ast.Add) and isinstance(node.op, ast.Add):
            terms.append(first.right)
            first = first.left
        return self.operation(span, node.op, *self.shapes([first, *reversed(terms)]))

    def on_UnaryOp(self, node: ast.UnaryOp, span: Span) -> Shape:
        if isinstance(node.op, ast.USub):
            return OperatorExpression(span, "-", (Const(span, 0), self.shape(node.operand)))
        return OperatorExpression(span, "!" if isinstance(node.op, ast.Not) else "", (self.shape(node.operand),))

    def on_Compare(self, node: ast.Compare, span: Span) -> Shape:
        operands = self.shapes([node.left, *node.comparators])
        links = map(partial(self.operation, span), node.ops, operands, operands[1:])
        return reduce(partial(self.operation, span, ast.And()), links)

    def on_IfExp(self, node: ast.IfExp, span: Span) -> Shape:
        return If(span, *self.shapes([node.test, node.body, node.orelse]))

    def on_Assign(self, node: ast.Assign, span: Span) -> Shape:
        value = self.shape(node.value)
        for target in node.targets:
            if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
                return method_call(span, self.shape(target.value), "<splice>", value, *self._bounds(target.slice, span))
            value = Assign(span, self.shape(target), value)
        return value

    def on_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr, span: Span) -> Shape:
        return Assign(span, self.shape(node.target), self.shape(node.value)) if node.value else Opaque(span)

    on_NamedExpr = on_AnnAssign

    def on_AugAssign(self, node: ast.AugAssign, span: Span) -> Shape:
        """Only a list can be extended by a list. With any other operand, `+=` is taken to make a new value."""
        target, value = self.shape(node.target), self.shape(node.value)
        if isinstance(node.op, ast.BitOr):
            return Assign(span, target, call_of(span, "<|=>", target, value))
        if isinstance(node.op, ast.Add) and isinstance(node.value, ast.List | ast.ListComp):
            return Assign(span, target, call_of(span, "<+=>", target, value))
        return Assign(span, target, self.operation(span, node.op, target, value))

    def on_Global(self, node: ast.Global | ast.Nonlocal, span: Span) -> Shape:
        return call_of(span, f"<{type(node).__name__.lower()}>", *(Const(span, name) for name in node.names))

    on_Nonlocal = on_Global

    def on_Delete(self, node: ast.Delete, span: Span) -> Shape:
        def removal(target: ast.Subscript) -> Shape:
            table = self.shape(target.value)
            if isinstance(target.slice, ast.Slice):
                return method_call(span, table, "<splice>", Collection(span), *self._bounds(target.slice, span))
            return method_call(span, table, "pop", self.shape(target.slice))

        entries = (target for target in node.targets if isinstance(target, ast.Subscript))
        return StatementBlock(span, tuple(map(removal, entries)))

    def on_Return(self, node: ast.Return, span: Span) -> Shape:
        """Each `finally` around a `return` runs between the evaluation of its value and the jump."""
        if not self._clean_ups:
            return JumpStatement(span, "return", self.optional(node.value))
        result = Name(span, "<returned>")
        kept = Assign(span, result, self.optional(node.value) or Const(span, None))
        return StatementBlock(span, (kept, *self._clean_ups, JumpStatement(span, "return", result)))

    def on_If(self, node: ast.If, span: Span) -> Shape:
        otherwise = self.block(node.orelse) if node.orelse else None
        return If(span, self.shape(node.test), self.block(node.body), otherwise)

    def on_Match(self, node: ast.Match, span: Span) -> Shape:
        subject = Name(self.span(node.subject), "<subject>")
        chain: Shape = Opaque(span)
        for case in reversed(node.cases):
            test = self._matches(subject, case.pattern)
            test = OperatorExpression(test.span, "&&", (test, self.shape(case.guard))) if case.guard else test
            chain = If(span, test, self.block(case.body), chain)
        patterns = (part for case in node.cases for part in ast.walk(case.pattern))
        captures = (Name(span, part.name) for part in patterns if isinstance(part, ast.MatchAs) and part.name)
        unknown = (Assign(span, name, Opaque(span)) for name in captures)
        return StatementBlock(span, (Assign(span, subject, self.shape(node.subject)), *unknown, chain))

    def _matches(self, subject: Shape, pattern: ast.pattern) -> Shape:
        """Only values, alternatives and the wildcard are evaluated."""
        if isinstance(pattern, ast.MatchValue):
            return OperatorExpression(subject.span, "==", (subject, self.shape(pattern.value)))
        if isinstance(pattern, ast.MatchOr):
            tests = (self._matches(subject, alternative) for alternative in pattern.patterns)
            return reduce(partial(self.operation, subject.span, ast.Or()), tests)
        is_wildcard = isinstance(pattern, ast.MatchAs) and pattern.pattern is None
        return Const(subject.span, True) if is_wildcard else Opaque(subject.span)

    def on_For(self, node: ast.For | ast.While, span: Span) -> Shape:
        """The `else` of a loop may or may not run."""
        if isinstance(node, ast.While):
            loop: Shape = While(span, self.shape(node.test), self.block(node.body))
        else:
            loop = Each(span, self.shape(node.iter), None, self.shape(node.target), self.block(node.body))
        return StatementBlock(span, (loop, Opaque(span, (self.block(node.orelse),)))) if node.orelse else loop

    on_While = on_For

    def on_With(self, node: ast.With, span: Span) -> Shape:
        names = self.shapes(item.optional_vars for item in node.items if item.optional_vars)
        return StatementBlock(span, (*(Assign(span, name, Opaque(span)) for name in names), *self.shapes(node.body)))

    def on_Try(self, node: ast.Try, span: Span) -> Shape:
        """The body is taken to succeed. A handler that expects an error may run after it too."""
        outer, final = self._clean_ups, self.shapes(node.finalbody)
        only_imports = all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body)
        expected = [] if only_imports else filter(_expects_its_error, node.handlers)
        # Assignments whose values are all known did not fail.
        assigned = [statement.targets[0] if isinstance(statement, ast.Assign) else None for statement in node.body]
        results = [self.shape(target) if isinstance(target, ast.Name) else Opaque(span) for target in assigned]
        self._clean_ups = (*final, *outer)
        try:
            tests = {handler: call_of(self.span(handler.type), "<may-have-failed>", *results) for handler in expected}
            recoveries = (If(test.span, test, self.block(handler.body)) for handler, test in tests.items())
            return StatementBlock(span, (*self.shapes([*node.body, *node.orelse]), *recoveries, *final))
        finally:
            self._clean_ups = outer

    def on_Import(self, node: ast.Import | ast.ImportFrom, span: Span) -> Shape:
        """Each call of `<import>` takes the module after `from`, the name after `import`, and the one after `as`."""
        origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        words = ((origin, alias.name, alias.asname) for alias in node.names)
        calls = (call_of(span, "<import>", *(Const(span, word) for word in own)) for own in words)
        return StatementBlock(span, tuple(calls))

    on_ImportFrom = on_Import

    def _decorators(self, nodes: Iterable[ast.expr]) -> tuple[Annotation, ...]:
        names = {node: _dotted(node).rpartition(".")[2] for node in nodes}
        return tuple(Annotation(self.span(node), name, (self.entry(node),)) for node, name in names.items())

    def on_FunctionDef(self, node: _Function, span: Span, is_method: bool = False) -> Shape:
        """A method's first parameter is its receiver."""
        body, decorators = node.body, self._decorators(getattr(node, "decorator_list", ()))
        modifiers = {_MODIFIERS[mark.name] for mark in decorators if mark.name in _MODIFIERS}
        parameters = list(self._parameters(node.args))
        has_receiver = is_method and "static" not in modifiers and parameters and not parameters[0].modifiers
        return FunctionDefinition(
            span,
            name=_member_name(getattr(node, "name", "")),
            annotations=tuple(mark for mark in decorators if mark.name not in _MODIFIERS),
            modifiers=frozenset(modifiers if isinstance(body, list) else {"expression"}),
            receiver=parameters.pop(0).name if has_receiver else "",
            parameters=tuple(parameters),
            read_body=lambda: self._function_body(body) if isinstance(body, list) else self.shape(body),
        )

    def _function_body(self, nodes: Sequence[ast.stmt]) -> Shape:
        """What a generator gives is unknown."""
        block = self.block(nodes)
        parts = (part for node in nodes for part in ast.walk(node))
        if "yield" not in block.span.text or not any(isinstance(part, ast.Yield | ast.YieldFrom) for part in parts):
            return block
        return StatementBlock(block.span, (block, JumpStatement(block.span, "return", Opaque(block.span))))

    on_Lambda = on_FunctionDef

    def _parameters(self, signature: ast.arguments) -> Iterator[Variable]:
        """The type hint stands in an annotation too, since a framework may find a dependency in it."""
        ordered = [*signature.posonlyargs, *signature.args]
        defaults = dict(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
        defaults.update(zip(reversed(ordered), reversed(signature.defaults), strict=False))
        kinds = {signature.vararg: "rest"} | dict.fromkeys(signature.kwonlyargs, "named")
        kinds[signature.kwarg] = "keywords"
        for node in filter(None, [*ordered, *kinds]):
            yield Variable(
                self.span(node),
                name=node.arg,
                type=_dotted(node.annotation) if node.annotation else "",
                value=self.optional(defaults.get(node)),
                annotations=self._decorators(call for call in ast.walk(node) if isinstance(call, ast.Call)),
                modifiers=frozenset([kinds[node]] if node in kinds else []),
            )

    def on_ClassDef(self, node: ast.ClassDef, span: Span) -> Shape:
        members: list[Shape] = []
        for statement in reversed(node.body):  # The last definition of a name is the one that counts.
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                is_setter = any(_dotted(mark).endswith(".setter") for mark in statement.decorator_list)
                members += [] if is_setter else [self.on_FunctionDef(statement, self.span(statement), is_method=True)]
            elif isinstance(shape := self.shape(statement), Assign) and isinstance(shape.target, Name):
                members.append(Variable(shape.span, name=shape.target.name, value=shape.value))
            else:
                members += [shape, *_changed_in_class(statement, shape)]
        bases, decorators = tuple(map(_dotted, node.bases)), self._decorators(node.decorator_list)
        return ClassDefinition(span, name=node.name, annotations=decorators, bases=bases, members=tuple(members))


def _list_of(span: Span, *items: Shape) -> Shape:
    return Collection(span, tuple(map(ShapeEntry, items)))


def _expects_its_error(handler: ast.ExceptHandler) -> bool:
    """Return whether a handler names a particular error, and goes on with other values."""
    is_particular = handler.type is not None and _dotted(handler.type) not in _UNEXPECTED_ERRORS
    leaves = any(isinstance(part, ast.Return | ast.Raise | ast.Break | ast.Continue) for part in ast.walk(handler))
    return is_particular and not leaves


def _changed_in_class(statement: ast.stmt, shape: Shape) -> Iterator[Variable]:
    """Define anew each variable that a statement in a class changes, as an `if` or `names.append(…)` does."""
    changed: dict[str, None] = {}
    for node in () if isinstance(statement, ast.ClassDef) else ast.walk(statement):
        if isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Store):
            changed[_dotted(node)] = None
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and "." in _dotted(node.value):
            changed[_dotted(node.value)] = None
    for name in dict.fromkeys(dotted.partition(".")[0] for dotted in changed):
        variable = Name(shape.span, name)
        steps = (Assign(shape.span, variable, variable), shape, variable)
        yield Variable(shape.span, name=name, value=StatementBlock(shape.span, steps))


def _member_name(written: str) -> str:
    return CONSTRUCTOR if written == "__init__" else written


def _dotted(node: ast.expr) -> str:
    """Return the dotted name that an expression starts with, such as `app.route` for `app.route("/")`."""
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Call | ast.Subscript):
        return _dotted(node.func if isinstance(node, ast.Call) else node.value)
    return node.id if isinstance(node, ast.Name) else "?"


def _parse(text: str) -> list[ast.stmt]:
    """An f-string that needs a later Python than this one is read as a name that is not defined."""
    for _ in range(_MAX_RETRIES):
        try:
            return ast.parse(text).body
        except SyntaxError as error:
            lines = text.split("\n")
            at = min(error.lineno or 1, len(lines)) - 1
            if "f-string" not in error.msg or not _FORMATTED.search(lines[at]):
                raise
            lines[at] = _FORMATTED.sub(lambda found: "_" * len(found[0]), lines[at])
            text = "\n".join(lines)
    return ast.parse(text).body
