"""The evaluator's lowest layer: expressions."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator

from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Open, Question, negation
from embedlint.interp.python import methods
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    ExternalObject,
    Guards,
    LimitError,
    ListValue,
    Maybe,
    ModelledObject,
    PythonFunction,
    PythonScope,
    Value,
    all_of,
    as_value,
    certain_part,
    concatenated,
    either,
    equals,
    items_of,
    options_of,
    string_of,
    text,
    truth,
)

MAX_STEPS = 300_000  # for loading an application, and again for each request
_ORDERINGS = {ast.Lt: int.__lt__, ast.LtE: int.__le__, ast.Gt: int.__gt__, ast.GtE: int.__ge__}


class Expressions(ABC):
    def __init__(self) -> None:
        self.guards: Guards = ()
        self.steps_left = MAX_STEPS

    @abstractmethod
    def lookup(self, name: str, scope: PythonScope) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, call: Arguments) -> Value: ...

    @abstractmethod
    def call_method(self, owner: Value, name: str, call: Arguments) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, scope: PythonScope, statement: ast.stmt | ast.expr) -> None: ...

    def step(self, count: int = 1) -> None:
        self.steps_left -= count
        if self.steps_left < 0:
            raise LimitError

    def evaluate(self, node: ast.expr | None, scope: PythonScope) -> Value:
        self.step()
        handler = getattr(self, f"_{type(node).__name__.lower()}", None)
        return handler(node, scope) if handler else None if node is None else UNKNOWN

    def _constant(self, node: ast.Constant, scope: PythonScope) -> Value:
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if isinstance(value, str):
            return Text(value, scope.module.literal_span(node))
        return value if value is None or (isinstance(value, int) and value.bit_length() < 64) else UNKNOWN

    def _name(self, node: ast.Name, scope: PythonScope) -> Value:
        return self.lookup(node.id, scope)

    def _attribute(self, node: ast.Attribute, scope: PythonScope) -> Value:
        return self.attribute(self.evaluate(node.value, scope), node.attr)

    def _await(self, node: ast.Await, scope: PythonScope) -> Value:
        return self.evaluate(node.value, scope)

    def _namedexpr(self, node: ast.NamedExpr, scope: PythonScope) -> Value:
        self.assign(node.target, value := self.evaluate(node.value, scope), scope, node)
        return value

    def _lambda(self, node: ast.Lambda, scope: PythonScope) -> Value:
        return PythonFunction(node, scope)

    def _joinedstr(self, node: ast.JoinedStr, scope: PythonScope) -> Value:
        span = scope.module.literal_span(node)
        parts: list[Value] = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                is_plain = part.format_spec is None and part.conversion in (-1, ord("s"))
                parts.append(self.evaluate(part.value, scope) if is_plain else UNKNOWN)
            elif isinstance(part, ast.Constant):
                parts.append(Text(str(part.value), span))
        return concatenated(parts, span)

    def _spread(self, nodes: list[ast.expr], scope: PythonScope) -> ListValue:
        row = ListValue(guards=self.guards)
        for node in nodes:
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node, scope)
            is_many = isinstance(node, ast.Starred) and not isinstance(value, ModelledObject)
            methods.extend(row, items_of(value) if is_many else [value], self.guards)
        return row

    def _list(self, node: ast.List | ast.Tuple | ast.Set, scope: PythonScope) -> Value:
        row = self._spread(node.elts, scope)
        row.is_tuple = isinstance(node, ast.Tuple)
        return row

    _tuple = _set = _list

    def _dict(self, node: ast.Dict, scope: PythonScope) -> Value:
        table = DictValue(scope.module.span(node), self.guards)
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                table.put(self.evaluate(key, scope), self.evaluate(value, scope))
            else:
                table.put_all(self.evaluate(value, scope))
        return table

    def _iterations(self, loops: list[ast.comprehension], scope: PythonScope, sure: bool) -> Iterator[bool]:
        """Bind a comprehension's names for each iteration, and yield whether the iteration is sure to happen."""
        if not loops:
            yield sure
            return
        for item in items_of(self.evaluate(loops[0].iter, scope)):
            self.assign(loops[0].target, certain_part(item), scope, loops[0].target)
            verdicts = [truth(self.evaluate(test, scope)) for test in loops[0].ifs]
            if False not in verdicts:
                yield from self._iterations(
                    loops[1:], scope, sure and None not in verdicts and not isinstance(item, Maybe)
                )

    def _comprehend(self, loops: list[ast.comprehension], element: ast.expr, scope: PythonScope) -> ListValue:
        inner = PythonScope(scope.module, scope)
        turns = ((sure, self.evaluate(element, inner)) for sure in self._iterations(loops, inner, True))
        return ListValue((value if sure else Maybe(value) for sure, value in turns), self.guards)

    def _listcomp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: PythonScope) -> Value:
        return self._comprehend(node.generators, node.elt, scope)

    _setcomp = _generatorexp = _listcomp

    def _dictcomp(self, node: ast.DictComp, scope: PythonScope) -> Value:
        table = DictValue(scope.module.span(node), self.guards)
        table.put_all(self._comprehend(node.generators, ast.Tuple([node.key, node.value], ast.Load()), scope))
        return table

    def _ifexp(self, node: ast.IfExp, scope: PythonScope) -> Value:
        verdict = truth(self.evaluate(node.test, scope))
        if verdict is not None:
            return self.evaluate(node.body if verdict else node.orelse, scope)
        question = Question(scope.module.span(node.test))
        return either(
            [self._guarded(node.body, question, scope), self._guarded(node.orelse, negation(question), scope)]
        )

    def _guarded(self, node: ast.expr, condition: Open, scope: PythonScope) -> Value:
        before, self.guards = self.guards, (*self.guards, condition)
        value, self.guards = self.evaluate(node, scope), before
        return value

    def _boolop(self, node: ast.BoolOp, scope: PythonScope) -> Value:
        """The value is that of whichever operand decides it, so `unknown or "text"` may be that text."""
        decisive = isinstance(node.op, ast.Or)
        possible: list[Value] = []
        for operand in node.values:
            if possible:
                value = self._guarded(operand, Question(scope.module.span(node.values[0])), scope)
            else:
                value = self.evaluate(operand, scope)
            if truth(value) is decisive or operand is node.values[-1]:
                break
            possible += [option for option in options_of(value) if truth(option) in (None, decisive)]
        return value if value is decisive else either([*possible, value])

    def _unaryop(self, node: ast.UnaryOp, scope: PythonScope) -> Value:
        value = self.evaluate(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if truth(value) is None else not truth(value)
        return -value if isinstance(node.op, ast.USub) and isinstance(value, int) else UNKNOWN

    def _binop(self, node: ast.BinOp, scope: PythonScope) -> Value:
        return self.operate(self.evaluate(node.left, scope), self.evaluate(node.right, scope), node, scope)

    def operate(self, left: Value, right: Value, node: ast.BinOp | ast.AugAssign, scope: PythonScope) -> Value:
        span = scope.module.span(node)
        if isinstance(left, ModelledObject):
            return left.call("__add__", Arguments(span, [right]), self.guards)
        if isinstance(node.op, ast.Add | ast.BitOr):
            self.step(len(left) // 100 if isinstance(left, ListValue | DictValue) else 0)
            return methods.added(left, right, span, self.guards)
        if isinstance(node.op, ast.Div) and isinstance(right, Text):  # a `Path`
            return text(f"{string_of(left)}/{right.value}", span)
        return methods.interpolated(left, right) if isinstance(node.op, ast.Mod) and isinstance(left, Text) else UNKNOWN

    def _compare(self, node: ast.Compare, scope: PythonScope) -> Value:
        operands = [self.evaluate(operand, scope) for operand in (node.left, *node.comparators)]
        if getattr(operands[-1], "name", "") == "os.environ" and isinstance(node.ops[-1], ast.In | ast.NotIn):
            value = self.call_method(operands[-1], "get", Arguments(scope.module.span(node), operands[-2:-1]))
            operands[-1] = ListValue(operands[-2:-1]) if isinstance(value, Text) else UNKNOWN
        return as_value(all_of(map(_compared, operands, node.ops, operands[1:])))

    def _slice(self, node: ast.Slice, scope: PythonScope) -> Value:
        ends = [self.evaluate(end, scope) for end in (node.lower, node.upper)]
        return slice(*ends) if not node.step and all(isinstance(end, int | None) for end in ends) else UNKNOWN

    def _subscript(self, node: ast.Subscript, scope: PythonScope) -> Value:
        container, index = self.evaluate(node.value, scope), self.evaluate(node.slice, scope)
        if isinstance(container, ExternalObject | ModelledObject):
            method = "get" if isinstance(container, ExternalObject) else "__getitem__"
            return self.call_method(container, method, Arguments(scope.module.span(node), [index]))
        return methods.indexed(container, index)

    def _call(self, node: ast.Call, scope: PythonScope) -> Value:
        is_method = isinstance(node.func, ast.Attribute)
        callee = self.evaluate(node.func.value if isinstance(node.func, ast.Attribute) else node.func, scope)
        call = Arguments(scope.module.span(node), self._spread(node.args, scope))
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            given = (
                value.items() if isinstance(value, DictValue) and not keyword.arg else [(keyword.arg or HOLE, value)]
            )
            call.named |= {str(name): value for name, value in given}
        return self.call_method(callee, getattr(node.func, "attr", ""), call) if is_method else self.call(callee, call)


def _compared(left: Value, operator: ast.cmpop, right: Value) -> bool | None:
    if ordering := _ORDERINGS.get(type(operator)):
        return ordering(left, right) if isinstance(left, int) and isinstance(right, int) else None
    if isinstance(operator, ast.In | ast.NotIn):
        verdict = right.has(left) if isinstance(right, ModelledObject) else methods.contains(right, left)
    else:
        verdict = equals(left, right)
    return verdict if verdict is None else verdict != isinstance(operator, ast.NotIn | ast.NotEq | ast.IsNot)
