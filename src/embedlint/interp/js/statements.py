"""This module evaluates declarations, blocks and branches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tree_sitter import Node

from embedlint.core.values import HOLE, Scalar, Unknown
from embedlint.interp.js.choices import either
from embedlint.interp.js.coercion import truth
from embedlint.interp.js.declarations import CALLS
from embedlint.interp.js.effort import attempt, can_wait, declare_later, evaluate_or_forget
from embedlint.interp.js.functions import make_class, make_function
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.objects import Jump, Lazy, Scope, Thrown, options_of
from embedlint.interp.js.operators import compare
from embedlint.interp.js.variables import bind, evaluated_key, holder_of
from embedlint.parsers.javascript import part, parts, unwrapped

_HOISTED = ("function_declaration", "generator_function_declaration")


def inner_scope(machine: Machine, node: Node, scope: Scope) -> Scope:
    return Scope(scope.code, scope.code.span(node), scope, machine.branch, scope.function)


def hoist(machine: Machine, statements: Sequence[Node], scope: Scope) -> None:
    for statement in statements:
        declaration = part(statement, "declaration") if statement.type == "export_statement" else statement
        if declaration.type in _HOISTED:
            scope.props[scope.code.written(part(declaration, "name"))] = make_function(machine, declaration, scope)


def run_all(machine: Machine, statements: Sequence[Node], scope: Scope) -> Jump | None:
    for statement in statements:
        if jump := machine.execute(statement, scope):
            return jump
    return None


def _block(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    statements, inner = parts(node), inner_scope(machine, node, scope)
    hoist(machine, statements, inner)
    return run_all(machine, statements, inner)


def _expression(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    for expression in parts(node):
        for step in parts(expression) if expression.type == "sequence_expression" else [expression]:
            # What an unwanted call does to another module goes unseen, unless it is handed something to keep.
            is_idle = scope.code.is_bulky or all(
                one.type == "string" for one in parts(step.child_by_field_name("arguments"))
            )
            is_idle = is_idle and step.type in CALLS and can_wait(machine, step, scope)
            if is_idle and machine.hooks.skips(scope.code, step):
                continue
            if isinstance(evaluate_or_forget(machine, step, scope), Thrown) and _is_test_for_failure(node):
                return Jump("throw")
    return None


def _is_test_for_failure(statement: Node) -> bool:
    """Return whether a statement stands as in `try { new URL(text); return true } catch { return false }`."""
    following, around = statement.next_named_sibling, statement.parent and statement.parent.parent
    return bool(following and around and (following.type, around.type) == ("return_statement", "try_statement"))


def _declaration(machine: Machine, node: Node, scope: Scope) -> None:
    into = (holder_of(HOLE, scope) or scope) if node.type == "variable_declaration" else scope
    for declarator in parts(node):
        name, initial = part(declarator, "name"), declarator.child_by_field_name("value")
        if initial is None:
            if scope.code.written(name) not in into.props:
                bind(machine, name, Scalar(None, scope.code.span(name)), scope, into)
        elif machine.hooks.defers(scope.code, initial) or (
            name.type == "identifier"
            and initial.type in (*CALLS, "object", "array")
            and can_wait(machine, initial, scope)
        ):
            declare_later(machine, name, initial, scope, into)
        elif value := attempt(machine, initial, scope):
            bind(machine, name, value, scope, into)
        else:
            declare_later(machine, name, initial, scope, into)


def _class(machine: Machine, node: Node, scope: Scope) -> None:
    machine.write(scope, scope.code.written(part(node, "name")), make_class(machine, node, scope))


def _enum(machine: Machine, node: Node, scope: Scope) -> None:
    made, following = machine.object(scope.code.span(node)), 0.0
    for member in parts(part(node, "body")):
        initial = member.child_by_field_name("value")
        value = machine.evaluate(initial, scope) if initial else Scalar(following, scope.code.span(member))
        made.props[evaluated_key(machine, member.child_by_field_name("name") or member, scope)] = value
        following = (value.value or 0) + 1 if isinstance(value, Scalar) else 0
    machine.write(scope, scope.code.written(part(node, "name")), made)


def _if(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    holds = truth(evaluate_or_forget(machine, part(node, "condition"), scope))
    then = partial(machine.execute, part(node, "consequence"), scope)
    otherwise = partial(run_all, machine, parts(node.child_by_field_name("alternative")), scope)
    if holds is None or machine.hooks.doubts(scope.code, node):
        assuming = partial(_assuming, machine, part(node, "condition"), scope)
        condition = scope.code.span(unwrapped(part(node, "condition")))
        return machine.fork([partial(assuming, True, then), partial(assuming, False, otherwise)], condition)
    return then() if holds else otherwise()


def _assuming(machine: Machine, test: Node, scope: Scope, holds: bool, way: Callable[[], Jump | None]) -> Jump | None:
    """Run one way of an `if`, knowing how its test fell: after `if (!x) return`, `x` is none of its falsy options."""
    test = unwrapped(test)
    if part(test, "operator").type == "!":
        test, holds = unwrapped(part(test, "argument")), not holds
    if test.type == "identifier" and (holder := holder_of(name := scope.code.written(test), scope)):
        value = holder.props[name]
        options = options_of((value.forced or value) if isinstance(value, Lazy) else value)
        kept = [option for option in options if truth(option) in (None, holds)]
        if kept and len(kept) < len(options):
            machine.write(holder, name, either(*kept))
    return way()


def _switch(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    subject, outer = machine.evaluate(part(node, "value"), scope), machine.branch
    cases, inner = parts(part(node, "body")), inner_scope(machine, node, scope)
    bodies = [case.children_by_field_name("body") for case in cases]
    starts = []
    for index, case in enumerate(cases):
        if case.type == "switch_case":
            same = compare(machine, subject, machine.evaluate(part(case, "value"), inner))
            starts += [index] if same is not False else []
            if same:
                break
    else:
        starts.append(next((index for index, case in enumerate(cases) if case.type == "switch_default"), len(cases)))
    ways = [partial(run_all, machine, [line for body in bodies[start:] for line in body], inner) for start in starts]
    return machine.land(ways[0]() if len(ways) == 1 else machine.fork(ways), outer, "break", ("",))


def _try(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    """Run a `try`, which succeeds unless it is sure to throw. A wanted handler runs anyway, and is then undone."""
    jump, handler = machine.execute(part(node, "body"), scope), node.child_by_field_name("handler")
    if handler is not None:
        inner = inner_scope(machine, handler, scope)
        bind(machine, part(handler, "parameter"), Unknown(inner.span), inner, inner)
        if jump and jump.kind == "throw":
            jump = machine.execute(part(handler, "body"), inner)
        elif machine.hooks.recovers(scope.code, handler):
            with machine.isolation():
                machine.execute(part(handler, "body"), inner)
    finalizer = node.child_by_field_name("finalizer")
    return (machine.execute(part(finalizer, "body"), scope) if finalizer else None) or jump


def _leave(kind: str) -> Callable[[Machine, Node, Scope], Jump]:
    def leave(machine: Machine, node: Node, scope: Scope) -> Jump:
        given = parts(node)
        if kind in ("break", "continue"):
            return Jump(kind, label=scope.code.written(given[0]) if given else "")
        value = machine.evaluate(given[0], scope) if given else Scalar(None, scope.code.span(node))
        return Jump("throw" if isinstance(value, Thrown) else kind, value)

    return leave


def _salvage(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    """Run the whole statements inside a syntax error."""
    statements = [child for child in parts(node) if child.type.endswith(("_statement", "_declaration"))]
    hoist(machine, statements, scope)
    return run_all(machine, statements, scope)


HANDLERS = {
    **dict.fromkeys(("lexical_declaration", "variable_declaration"), _declaration),
    **dict.fromkeys(("class_declaration", "abstract_class_declaration"), _class),
    **dict.fromkeys(_HOISTED, lambda machine, node, scope: None),
    **{f"{kind}_statement": _leave(kind) for kind in ("return", "throw", "break", "continue")},
    "statement_block": _block,
    "expression_statement": _expression,
    "enum_declaration": _enum,
    "if_statement": _if,
    "switch_statement": _switch,
    "try_statement": _try,
    "ERROR": _salvage,
}
