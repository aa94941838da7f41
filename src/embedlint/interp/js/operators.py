"""This module evaluates operators and assignments."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.interp.js.choices import either, is_nullish, is_opaque, taint_of
from embedlint.interp.js.coercion import (
    agreed,
    boolean,
    concatenate,
    equal,
    integer_of,
    known,
    map_options,
    number_of,
    truth,
    type_of,
)
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.objects import ABSENT, Arr, Box, External, Obj, Scope, Val, options_of
from embedlint.interp.js.variables import bind
from embedlint.parsers.javascript import part

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "**": math.pow,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LOGICAL = ("&&", "||", "??")
_NO_ORIGIN = ("", "null", "undefined", "*", "string")  # comparing with these allows nobody in particular


def _binary(machine: Machine, node: Node, scope: Scope) -> Val:
    chain = []  # `a + b + c + …` leans left, and can be longer than the limit on nesting
    while node.type == "binary_expression":
        chain.append(node)
        node = part(node, "left")
    value = machine.evaluate(node, scope)
    for link in reversed(chain):
        right = partial(machine.evaluate, part(link, "right"), scope)
        value = _apply(machine, part(link, "operator").type, value, right, scope.code.span(link))
    return value


def _apply(machine: Machine, sign: str, left: Val, compute_right: Callable[[], Val], span: Span) -> Val:
    if sign in _LOGICAL:
        return _logical(machine, sign, left, compute_right, span)
    right = compute_right()
    if sign in ("==", "===", "!=", "!=="):
        same = compare(machine, left, right, strict=len(sign) == 3)
        return boolean(same if same is None else same == (sign[0] == "="), span)
    if sign == "in":
        machine.taint.check(left)
        return boolean(_has(machine, right, known(left), span), span)
    if sign == "instanceof":
        return boolean(False if isinstance(left, (Text, Scalar)) else None, span)
    if sign == "+" and any(all(isinstance(one, Text) for one in options_of(side)) for side in (left, right)):
        joined = concatenate([left, right], span)
        machine.spend(len(joined.value) // 2_000 if isinstance(joined, Text) else 0)
        return joined
    if sign in _ORDER and isinstance(left, Text) and isinstance(right, Text):
        return boolean(_ORDER[sign](left.value, right.value) if left.known and right.known else None, span)
    one, other = number_of(left), number_of(right)
    if one is None or other is None or not (sign in _ORDER or sign in _ARITHMETIC):
        return Unknown(span, taint_of(left, right) if sign == "+" else None)
    try:
        return Scalar((_ORDER.get(sign) or _ARITHMETIC[sign])(one, other), span)
    except (ArithmeticError, ValueError):
        return Unknown(span)


def compare(machine: Machine, left: Val, right: Val, strict: bool = True) -> bool | None:
    """Test for equality, which also counts as a check of a value that the caller chose."""
    for one, other in ((left, right), (right, left)):
        if taint_of(one) and not isinstance(other, Scalar) and known(other) not in _NO_ORIGIN and not taint_of(other):
            machine.taint.check(one)
    return equal(left, right, strict)


def _logical(machine: Machine, sign: str, left: Val, compute_right: Callable[[], Val], span: Span) -> Val:
    def stops(option: Val) -> bool | None:
        holds = truth(option)
        if sign == "??":
            return None if is_opaque(option) and not holds else not is_nullish(option)
        return holds if holds is None else holds == (sign == "||")

    verdict = agreed(map(stops, options_of(left)))
    if verdict is not None:
        return left if verdict else compute_right()
    kept = [option for option in options_of(left) if stops(option) is not False]
    if sign == "&&":  # what is left of an unknown is something falsy, so `unknown && false` is false
        kept = [
            either(Scalar(False, one.span), Scalar(None, one.span)) if isinstance(one, (Unknown, External)) else one
            for one in kept
        ]
    return machine.choose([lambda: either(*kept), compute_right], span)


def _has(machine: Machine, target: Val, name: str | None, span: Span) -> bool | None:
    if name is None or not isinstance(target, Box) or isinstance(target, Arr):
        return None
    if isinstance(target, Obj) and ABSENT not in options_of(target.props.get(name, ABSENT)):
        return True
    return agreed(
        None if is_opaque(one) else not is_nullish(one) for one in options_of(machine.get(target, name, span))
    )


def _unary(machine: Machine, node: Node, scope: Scope) -> Val:
    sign, argument, span = part(node, "operator").type, part(node, "argument"), scope.code.span(node)
    if sign == "delete":
        bind(machine, argument, ABSENT, scope, None)
        return Scalar(True, span)
    value = machine.evaluate(argument, scope)
    if sign == "!":
        holds = truth(value)
        return boolean(holds if holds is None else not holds, span)
    if sign == "typeof":
        return map_options(value, lambda option: Text(type_of(option), span))
    if sign == "void":
        return Scalar(None, span)
    if sign == "~":
        return Unknown(span) if (integer := integer_of(value)) is None else Scalar(~integer, span)
    if (number := number_of(value)) is None:
        return Unknown(span)
    return Scalar(-number if sign == "-" else number, span)


def _update(machine: Machine, node: Node, scope: Scope) -> Val:
    argument, span = part(node, "argument"), scope.code.span(node)
    before = machine.evaluate(argument, scope)
    number, step = number_of(before), 1 if part(node, "operator").type == "++" else -1
    after = Unknown(span) if number is None else Scalar(number + step, span)
    bind(machine, argument, after, scope, None)
    return before if argument.start_byte == node.start_byte else after


def _assignment(machine: Machine, node: Node, scope: Scope) -> Val:
    value = machine.evaluate(part(node, "right"), scope)
    bind(machine, part(node, "left"), value, scope, None)
    return value


def _augmented(machine: Machine, node: Node, scope: Scope) -> Val:
    left, right = part(node, "left"), partial(machine.evaluate, part(node, "right"), scope)
    value = _apply(
        machine, part(node, "operator").type[:-1], machine.evaluate(left, scope), right, scope.code.span(node)
    )
    bind(machine, left, value, scope, None)
    return value


def _ternary(machine: Machine, node: Node, scope: Scope) -> Val:
    then, otherwise = (partial(machine.evaluate, part(node, field), scope) for field in ("consequence", "alternative"))
    condition = part(node, "condition")
    return machine.when(machine.evaluate(condition, scope), then, otherwise, scope.code.span(condition))


HANDLERS = {
    "binary_expression": _binary,
    "unary_expression": _unary,
    "update_expression": _update,
    "assignment_expression": _assignment,
    "augmented_assignment_expression": _augmented,
    "ternary_expression": _ternary,
}
