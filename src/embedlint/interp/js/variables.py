"""This module reads, declares, assigns and destructures variables."""

from __future__ import annotations

from tree_sitter import Node

from embedlint.core.alternatives import covering
from embedlint.core.values import HOLE, Scalar, Unknown
from embedlint.interp.js.choices import either, forced, is_nullish, is_opaque, or_else
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.declarations import MEMBERS
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.members import copy_properties, iterate, set_member
from embedlint.interp.js.mutation import with_later_writes
from embedlint.interp.js.objects import ABSENT, Choice, Lazy, Null, Scope, Val, options_of
from embedlint.parsers.javascript import part, parts

_NAMES = ("identifier", "shorthand_property_identifier_pattern", "undefined")


def holder_of(name: str, scope: Scope | None) -> Scope | None:
    while scope is not None and scope.props.get(name, ABSENT) is ABSENT:
        scope = scope.parent
    return scope


def read(machine: Machine, node: Node, scope: Scope) -> Val:
    name = scope.code.written(node)
    holder = holder_of(name, scope)
    if holder is None:
        span = scope.code.span(node)
        return Unknown(span) if HOLE in name or name == "this" else machine.get(machine.globals, name, span)
    value = holder.props[name]
    if isinstance(value, Lazy):
        value = value.force()
    elif isinstance(value, Choice):
        value = or_else(forced(value), Scalar(None, holder.span))
    return with_later_writes(machine, holder, name, value, holder.code) if machine.isolated else value


def possible_keys(machine: Machine, node: Node, scope: Scope) -> list[str]:
    """Return each name that a key or a member expression may give, as in `{[isBot ? "a" : "b"]: …}`."""
    if node.type == "subscript_expression":
        node = part(node, "index")
    elif node.type == "computed_property_name" and parts(node):
        node = parts(node)[0]
    elif node.type not in ("string", "number"):
        return [scope.code.written(node.child_by_field_name("property") or node)]
    return [string_of(option) for option in options_of(machine.evaluate(node, scope))]


def evaluated_key(machine: Machine, node: Node, scope: Scope) -> str:
    """Return a property's name, with holes if it is not known."""
    return covering(possible_keys(machine, node, scope))


def bind(machine: Machine, pattern: Node, value: Val, scope: Scope, into: Scope | None) -> None:
    """Declare the pattern's names in `into`, or without that assign to them."""
    kind = pattern.type
    if kind in _NAMES:
        name = scope.code.written(pattern)
        if holder := into or holder_of(name, scope):
            machine.write(holder, name, value)
        else:
            set_member(machine, machine.globals, name, value, scope.code.span(pattern))
    elif kind in MEMBERS:
        target = machine.evaluate(part(pattern, "object"), scope)
        set_member(machine, target, evaluated_key(machine, pattern, scope), value, scope.code.span(pattern))
    elif kind in ("assignment_pattern", "object_assignment_pattern"):
        bind(machine, part(pattern, "left"), defaulted(machine, value, part(pattern, "right"), scope), scope, into)
    elif kind == "object_pattern":
        _bind_object(machine, pattern, value, scope, into)
    elif kind == "array_pattern":
        _bind_array(machine, pattern, value, scope, into)
    elif kind in ("parenthesized_expression", "as_expression", "non_null_expression") and parts(pattern):
        bind(machine, parts(pattern)[0], value, scope, into)


def defaulted(machine: Machine, value: Val, default: Node, scope: Scope) -> Val:
    options = options_of(value)
    given = [option for option in options if not is_nullish(option) or isinstance(option, Null)]
    if len(given) == len(options) and not any(map(is_opaque, given)):
        return value
    return either(*given, machine.evaluate(default, scope))


def _bind_object(machine: Machine, pattern: Node, value: Val, scope: Scope, into: Scope | None) -> None:
    taken = []
    for entry in parts(pattern):
        span = scope.code.span(entry)
        if entry.type == "rest_pattern" and parts(entry):
            rest = machine.object(span)
            copy_properties(machine, rest, value, span)
            rest.props = {name: held for name, held in rest.props.items() if name not in taken or name == HOLE}
            bind(machine, parts(entry)[0], rest, scope, into)
            continue
        key = entry.child_by_field_name("key") or entry.child_by_field_name("left") or entry
        name = evaluated_key(machine, key, scope)
        taken.append(name)
        bind(machine, entry.child_by_field_name("value") or entry, machine.get(value, name, span), scope, into)


def _bind_array(machine: Machine, pattern: Node, value: Val, scope: Scope, into: Scope | None) -> None:
    index = 0
    for entry in pattern.children:
        span = scope.code.span(entry)
        if entry.type == ",":
            index += 1
        elif entry.type == "rest_pattern" and parts(entry):
            whole = machine.array(span, iterate(machine, value, span))
            rest = machine.call(machine.get(whole, "slice", span), [Scalar(index, span)], span, whole, "slice")
            bind(machine, parts(entry)[0], rest, scope, into)
        elif entry.is_named and not entry.is_extra:
            bind(machine, entry, machine.get(value, str(index), span), scope, into)
