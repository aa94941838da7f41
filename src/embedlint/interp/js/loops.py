"""This module evaluates loops. One whose rounds cannot be counted runs once, and leaves unknown whatever it changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import Unknown
from embedlint.interp.js.choices import present, taint_of
from embedlint.interp.js.coercion import truth
from embedlint.interp.js.control import MAX_ITEMS
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.members import iterate, keyed
from embedlint.interp.js.objects import Arr, Jump, More, Scope, Val, is_certain, options_of
from embedlint.interp.js.statements import inner_scope
from embedlint.interp.js.variables import bind
from embedlint.parsers.javascript import part

MAX_UNDECIDED_ROUNDS = 30
MAX_LOW_EFFORT_ROUNDS = 4


def visit(machine: Machine, item: Val, span: Span, action: Callable[[Val], Jump | None]) -> Jump | None:
    """Run something for an array's item, which may be missing or stand for many."""
    if is_certain(item):
        return action(item)
    if any(isinstance(option, More) for option in options_of(item)):
        return machine.repeat(partial(action, Unknown(span, taint_of(item))))
    return machine.fork([partial(action, present(item)), lambda: None])


def _labels(node: Node, scope: Scope) -> tuple[str, ...]:
    parent = node.prev_named_sibling
    return ("", scope.code.written(parent)) if parent and parent.type == "statement_identifier" else ("",)


def _deserves_little_effort(machine: Machine, loop: Node, scope: Scope) -> bool:
    return not machine.has_effort_limit and machine.hooks.effort(scope.code, loop) is not None


def _round(machine: Machine, loop: Node, scope: Scope, labels: tuple[str, ...]) -> Jump | None:
    outer = machine.branch
    return machine.land(machine.execute(part(loop, "body"), scope), outer, "continue", labels)


def _for_each(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    outer, labels, span = machine.branch, _labels(node, scope), scope.code.span(part(node, "left"))
    subject, by_key = machine.evaluate(part(node, "right"), scope), part(node, "operator").type == "in"

    def run(item: Val) -> Jump | None:
        inner = inner_scope(machine, node, scope)
        value = machine.get(item, "0", span) if by_key else item
        bind(machine, part(node, "left"), value, inner, inner if node.child_by_field_name("kind") else None)
        return _round(machine, node, inner, labels)

    items = (keyed if by_key else iterate)(machine, subject, span)
    count = len(items)
    if count > MAX_LOW_EFFORT_ROUNDS and _deserves_little_effort(machine, node, scope):
        items = [More(span, taint_of(*items))]
    jump = next(filter(None, (visit(machine, item, span, run) for item in items)), None)
    if not jump and isinstance(subject, Arr) and len(subject.items) > count:  # it goes on to the items that it added
        jump = visit(machine, More(span), span, run)
    return machine.land(jump, outer, "break", labels)


def _while(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    """Run a `while`, `for (;;)` or `do` loop."""
    outer, labels, inner = machine.branch, _labels(node, scope), inner_scope(machine, node, scope)
    condition = part(node, "condition")

    def run() -> Jump | None:
        # Functions made in a round keep that round's `let` variables.
        copy = inner_scope(machine, node, scope)
        copy.props = dict(inner.props)
        jump = _round(machine, node, copy, labels)
        for name, value in copy.props.items():
            machine.write(inner, name, value)
        if not jump:
            machine.evaluate(part(node, "increment"), inner)
        return jump

    machine.execute(part(node, "initializer"), inner)
    jump = run() if node.type == "do_statement" else None
    most = MAX_LOW_EFFORT_ROUNDS if _deserves_little_effort(machine, node, scope) else MAX_ITEMS
    for rounds in range(most + 1):
        if jump:
            break
        holds = condition.type == "empty_statement" or truth(machine.evaluate(condition, inner))
        # `while (true)` with a `break` that cannot be decided has no last round either.
        endless = rounds == most or (machine.branch is not outer and rounds > MAX_UNDECIDED_ROUNDS)
        if holds is None or (holds and endless):
            jump = machine.repeat(run)
        elif holds:
            jump = run()
            continue
        break
    return machine.land(jump, outer, "break", labels)


def _labelled(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    outer, label = machine.branch, scope.code.written(part(node, "label"))
    return machine.land(machine.execute(part(node, "body"), scope), outer, "break", (label,))


HANDLERS = {
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _while),
    "for_in_statement": _for_each,
    "labeled_statement": _labelled,
}
