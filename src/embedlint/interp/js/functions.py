"""This module makes, calls and constructs functions and classes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from embedlint.core.values import HOLE, Unknown
from embedlint.interp.js.effort import later
from embedlint.interp.js.machine import Call, Machine
from embedlint.interp.js.members import set_member
from embedlint.interp.js.objects import ABSENT, SETTER, Box, Closure, More, Obj, Scope, Val
from embedlint.interp.js.variables import bind, defaulted, evaluated_key
from embedlint.parsers.javascript import has_keyword, parameters_of, part, parts

_FIELDS = ("field_definition", "public_field_definition")
SUPER = "super class"  # a variable that no code can name


def make_function(machine: Machine, node: Node, scope: Scope) -> Closure:
    function = Closure(node, scope, machine.branch)
    function.is_getter = node.type == "method_definition" and has_keyword(node, "get")
    machine.hooks.created(function)
    return function


def make_class(machine: Machine, node: Node, scope: Scope) -> Closure:
    inner = Scope(scope.code, scope.code.span(node), scope, machine.branch, scope.function)
    made = Closure(node, inner, machine.branch)
    prototype = made.props["prototype"] = machine.object(made.span, {"constructor": made})
    inner.props.update({"this": made, scope.code.written(part(node, "name")): made})
    for heritage in (child for child in parts(node) if child.type == "class_heritage"):
        clause = next(iter(parts(heritage)), None)
        if clause is not None and clause.type != "implements_clause":
            base = part(clause, "value") if clause.type == "extends_clause" else clause
            made.parent = inner.props[SUPER] = machine.evaluate(base, scope)
            inherited = made.parent.props.get("prototype") if isinstance(made.parent, Closure) else None
            prototype.proto = inherited if isinstance(inherited, Box) else None
    for member in parts(part(node, "body")):
        if member.type == "method_definition":
            method = Closure(member, inner, machine.branch)
            method.home, method.is_getter = made, has_keyword(member, "get")
            name = evaluated_key(machine, part(member, "name"), inner)
            holder = made if has_keyword(member, "static") else prototype
            if has_keyword(member, "set"):
                holder.props[SETTER + name] = method
                continue
            holder.props[HOLE + name if name == "constructor" else name] = method
            machine.hooks.created(method)
    _set_fields(machine, made, inner, made, static=True)
    machine.hooks.created(made)
    for decorator in node.children_by_field_name("decorator"):
        decorate(machine, decorator, scope)
    return made


def decorate(machine: Machine, decorator: Node, scope: Scope) -> None:
    if machine.hooks.wants(scope.code, decorator):
        for expression in parts(decorator):
            machine.evaluate(expression, scope)


def _set_fields(machine: Machine, made: Closure, scope: Scope, target: Box, static: bool) -> None:
    for member in parts(part(made.node, "body")):
        value = member.child_by_field_name("value")
        if member.type in _FIELDS and value is not None and has_keyword(member, "static") == static:
            name = evaluated_key(machine, member.child_by_field_name("property") or part(member, "name"), scope)
            is_input = member.child_by_field_name("decorator") is not None  # a framework sets it
            compute = partial(machine.evaluate, value, scope)
            if machine.hooks.defers(scope.code, value) and not is_input:
                machine.write(target, name, later(machine, made.span, compute))
            else:
                machine.write(target, name, Unknown(made.span) if is_input else compute())
        elif member.type == "class_static_block" and static:
            machine.execute(part(member, "body"), scope)


def construct(function: Closure, call: Call) -> Val:
    machine = call.machine
    instance = machine.object(call.span)
    prototype = machine.get(function, "prototype", call.span)
    instance.proto = prototype if isinstance(prototype, Box) else None
    result = initialise(function, instance, call)
    return result if isinstance(result, Obj) else instance


def call_super(parent: Val, instance: Val, call: Call) -> None:
    """Run `super()`. The fields of the subclass, which are already set, win over what the parent sets."""
    if isinstance(instance, Box):
        fields = dict(instance.props)
        initialise(parent, instance, call)
        for name, value in fields.items():
            call.machine.write(instance, name, value)


def initialise(function: Val, instance: Box, call: Call) -> Val:
    """Run a constructor, for `new` or `super()`."""
    machine = call.machine
    machine.spend(1)
    if not isinstance(function, Closure):
        return ABSENT
    if not function.is_class:
        return invoke(function, instance, call)
    machine.hooks.entered(function)
    prototype = function.props.get("prototype")
    constructor = prototype.props.get(HOLE + "constructor") if isinstance(prototype, Obj) else None
    if constructor is None and function.parent:
        initialise(function.parent, instance, call)
    if all(running is not function for running, _ in machine.running):
        scope = Scope(function.scope.code, function.span, function.scope, machine.branch, function.node)
        scope.props["this"] = instance
        machine.running.append((function, machine.branch))
        _set_fields(machine, function, scope, instance, static=False)
        machine.running.pop()
    return invoke(constructor, instance, call) if isinstance(constructor, Closure) else ABSENT


def invoke(function: Closure, this: Val, call: Call) -> Val:
    machine, node, outer = call.machine, function.node, call.machine.branch
    # Recursion that depends on something unknown would never reach its end.
    if any(running is function and branch is not outer for running, branch in machine.running):
        return Unknown(call.span)
    machine.hooks.entered(function)
    code = function.scope.code
    scope = Scope(code, function.span, function.scope, outer, node)
    scope.props[HOLE] = function  # marks where `var` declares
    if node.type != "arrow_function":
        scope.props["this"] = Unknown(call.span) if this is ABSENT else this
        scope.props["arguments"] = machine.array(call.span, call.args)
        if node.type == "function_expression" and (name := node.child_by_field_name("name")):
            scope.props[code.written(name)] = function
    machine.running.append((function, outer))
    _bind_parameters(parameters_of(node), call, scope)
    body = part(node, "body")
    if body.type == "statement_block":
        result = machine.returned(machine.execute(body, scope), outer, call.span)
    else:
        result = machine.evaluate(body, scope)
    machine.running.pop()
    return Unknown(call.span) if node.type.startswith("generator") else result


def _bind_parameters(parameters: Sequence[Node], call: Call, scope: Scope) -> None:
    machine = call.machine
    for index, parameter in enumerate(parameters):
        pattern, value = parameter.child_by_field_name("pattern") or parameter, call.arg(index)
        if pattern.type == "rest_pattern" and parts(pattern):
            spread = any(isinstance(given, More) for given in call.args[:index])
            pattern = parts(pattern)[0]
            value = machine.array(call.span, [More(call.span)] if spread else call.args[index:])
        elif default := parameter.child_by_field_name("value"):
            value = defaulted(machine, value, default, scope)
        bind(machine, pattern, value, scope, scope)
        is_field = any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)
        if is_field and pattern != parameter:
            set_member(machine, scope.props.get("this", ABSENT), scope.code.written(pattern), value, call.span)
