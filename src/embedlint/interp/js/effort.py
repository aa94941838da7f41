"""This module saves work: it puts off a value until it is read, and gives up on what seems not to matter."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Unknown
from embedlint.interp.js.declarations import CALLS, bound_by
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.members import get_member
from embedlint.interp.js.objects import ABSENT, Arr, Lazy, More, Scope, Table, Val
from embedlint.interp.js.variables import bind, holder_of
from embedlint.parsers.javascript import part

_FORGETTING_STEPS = 50
_ADDING = ("push", "unshift", "splice", "add", "set")


def can_wait(machine: Machine, node: Node, scope: Scope) -> bool:
    """Return whether a value can be put off: it is of no interest, and would load a module or walk a bundle."""
    head = node
    while head.type in (*CALLS, "member_expression", "await_expression") and head.named_child_count:
        head = head.named_children[0]
    holder = holder_of(name := scope.code.written(head), scope) if head.type == "identifier" else None
    is_import = holder is not None and holder.function is None and isinstance(holder.props[name], Lazy)
    return (is_import or scope.code.is_bulky) and not machine.hooks.wants(scope.code, node)


def later(machine: Machine, span: Span, compute: Callable[[], Val]) -> Lazy:
    """Defer a value. What it makes belongs to the branch that declared it, not to the one that reads it first."""
    declared, isolated = machine.branch, machine.isolated

    def run() -> Val:
        before, home = (machine.branch, machine.isolated), declared
        while home.closed and home.parent:
            home = home.parent
        machine.branch, machine.isolated = home, None if isolated and isolated.closed else isolated
        try:
            return compute()
        finally:
            while machine.branch is not home and machine.branch is not machine.trunk:
                machine.widen(machine.close())
            machine.branch, machine.isolated = before

    return Lazy(span, run)


def declare_later(machine: Machine, pattern: Node, initial: Node, scope: Scope, into: Scope) -> None:
    span = scope.code.span(initial)
    if pattern.type == "identifier":
        machine.write(
            into, scope.code.written(pattern), later(machine, span, partial(machine.evaluate, initial, scope))
        )
        return

    def destructure() -> Val:
        names = Scope(scope.code, span, scope, machine.branch, scope.function)
        bind(machine, pattern, machine.evaluate(initial, scope), scope, names)
        return names

    whole = later(machine, span, destructure)
    for name in (scope.code.written(declared.name) for declared in bound_by(scope.code, pattern, pattern)):
        machine.write(into, name, Lazy(span, partial(_picked, machine, whole, name)))


def _picked(machine: Machine, whole: Lazy, name: str) -> Val:
    return get_member(machine, whole.force(), name, whole.span)


def attempt(machine: Machine, node: Node, scope: Scope) -> Val | None:
    """Evaluate with the effort that the hooks allow, and return `None` if that is too little."""
    steps = None if machine.has_effort_limit else machine.hooks.effort(scope.code, node)
    if steps is None:
        return machine.evaluate(node, scope)
    key = (scope.code, node.id)
    if key not in machine.given_up and (
        value := machine.with_effort_limit(steps, partial(machine.evaluate, node, scope))
    ):
        return value
    machine.given_up.add(key)
    return None


def evaluate_or_forget(machine: Machine, node: Node, scope: Scope) -> Val:
    """Evaluate a node. If that takes too much effort, what it would have changed becomes unknown."""
    if value := attempt(machine, node, scope):
        return value
    machine.with_effort_limit(_FORGETTING_STEPS, partial(_forget, machine, node, scope))
    return Unknown(scope.code.span(node))


def _forget(machine: Machine, node: Node, scope: Scope) -> Val:
    span, function = scope.code.span(node), node.child_by_field_name("function")
    if node.type.endswith("assignment_expression"):
        bind(machine, part(node, "left"), Unknown(span), scope, None)
    elif function and scope.code.written(part(function, "property")) in _ADDING:
        target = machine.evaluate(part(function, "object"), scope)
        if isinstance(target, (Arr, Table)):
            machine.write(target, HOLE, More(span))
    return ABSENT
