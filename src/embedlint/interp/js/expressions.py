"""This module evaluates literals, members and calls."""

from __future__ import annotations

from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import either, is_nullish, span_of
from embedlint.interp.js.coercion import concatenate, map_options, string_of, text
from embedlint.interp.js.declarations import MEMBERS
from embedlint.interp.js.functions import SUPER, call_super, make_class, make_function
from embedlint.interp.js.machine import Call, Machine
from embedlint.interp.js.members import copy_properties, iterate, stringified, write_entry
from embedlint.interp.js.mutation import with_later_writes
from embedlint.interp.js.objects import (
    ABSENT,
    SETTER,
    Choice,
    Closure,
    More,
    Null,
    Obj,
    Regex,
    Scope,
    Val,
    is_certain,
    options_of,
)
from embedlint.interp.js.variables import evaluated_key, holder_of, possible_keys, read
from embedlint.parsers.javascript import FUNCTIONS, WRAPPERS, has_keyword, part, parts, unescape, unwrapped


def _string(machine: Machine, node: Node, scope: Scope) -> Val:
    return text(unescape(scope.code.written(node)[1:-1]), scope.code.span(node, 1))


def _template(machine: Machine, node: Node, scope: Scope) -> Val:
    span = scope.code.span(node, 1)
    return concatenate([stringified(machine, piece, span) for piece in _pieces(machine, node, scope)], span)


def _pieces(machine: Machine, node: Node, scope: Scope) -> list[Val]:
    """Return a template's strings, with the values that stand between them."""
    code, span = scope.code, scope.code.span(node, 1)
    pieces: list[Val] = []
    start = node.start_byte + 1
    for child in [*(child for child in node.named_children if child.type == "template_substitution"), None]:
        written = code.text[start : child.start_byte if child else node.end_byte - 1]
        pieces.append(Text(unescape(written.replace("\r\n", "\n")), span))
        if child:
            pieces.append(_inner(machine, child, scope))
            start = child.end_byte
    return pieces


def _number(machine: Machine, node: Node, scope: Scope) -> Val:
    written = scope.code.written(node).replace("_", "").removesuffix("n").lower()
    try:
        return Scalar(float(int(written, 0) if written[1:2] in ("x", "o", "b") else written), scope.code.span(node))
    except (ValueError, OverflowError):
        return Unknown(scope.code.span(node))


def _regex(machine: Machine, node: Node, scope: Scope) -> Val:
    source, _, flags = scope.code.written(node)[1:].rpartition("/")
    return Regex(scope.code.span(node), source, flags)


def _inner(machine: Machine, node: Node, scope: Scope) -> Val:
    inner, position = parts(node), -1 if node.type == "type_assertion" else 0
    return machine.evaluate(inner[position], scope) if inner else Unknown(scope.code.span(node))


def _sequence(machine: Machine, node: Node, scope: Scope) -> Val:
    return [ABSENT, *(machine.evaluate(child, scope) for child in parts(node))][-1]


def _items(machine: Machine, node: Node | None, scope: Scope) -> list[Val]:
    items: list[Val] = []
    for child in parts(node):
        if child.type == "spread_element":
            items += iterate(machine, _inner(machine, child, scope), scope.code.span(child))
            machine.spend(len(items) // 8)
        else:
            items.append(machine.evaluate(child, scope))
    return items


def _object(machine: Machine, node: Node, scope: Scope) -> Val:
    code = scope.code
    made = machine.object(code.span(node))
    made.key_spans = key_spans = dict[str, Span]()
    for entry in parts(node):
        if entry.type == "spread_element":
            copy_properties(machine, made, _inner(machine, entry, scope), code.span(entry))
            continue
        if entry.type == "pair":
            key = part(entry, "key")
            names, value = possible_keys(machine, key, scope), machine.evaluate(part(entry, "value"), scope)
        elif entry.type == "method_definition":
            key = part(entry, "name")
            if has_keyword(entry, "set"):
                made.props[SETTER + evaluated_key(machine, key, scope)] = Closure(entry, scope, machine.branch)
                continue
            names, value = possible_keys(machine, key, scope), make_function(machine, entry, scope)
        elif entry.type == "shorthand_property_identifier":
            key, names, value = entry, [code.written(entry)], read(machine, entry, scope)
        else:
            key, names, value = entry, [HOLE], ABSENT
        if isinstance(value, Closure) and value.home is None:
            value.home = made
        for name in names:
            if HOLE in name:
                write_entry(machine, made, name, value, code.span(entry))
            else:
                made.props[name] = value if len(names) == 1 else either(value, made.props.get(name, ABSENT))
                key_spans[name] = code.span(key, 1 if key.type == "string" else 0)
    machine.hooks.built(made, code, node)
    return made


def _array(machine: Machine, node: Node, scope: Scope) -> Val:
    made = machine.array(scope.code.span(node), _items(machine, node, scope))
    machine.hooks.built(made, scope.code, node)
    return made


def _member(machine: Machine, node: Node, scope: Scope) -> Val:
    target = machine.evaluate(part(node, "object"), scope)
    if is_nullish(target) and node.child_by_field_name("optional_chain"):
        return Scalar(None, scope.code.span(node))
    span = scope.code.span(node)
    if node.type == "subscript_expression":
        index = machine.evaluate(part(node, "index"), scope)
        machine.taint.check(index)  # a look-up in a table of what is allowed
        return map_options(index, lambda option: machine.get(target, string_of(option), span))
    name = scope.code.written(part(node, "property"))
    value = machine.get(target, name, span)
    return with_later_writes(machine, target, name, value, scope.code) if isinstance(target, Obj) else value


def _variable(name: str, scope: Scope) -> Val:
    holder = holder_of(name, scope)
    return holder.props[name] if holder else Unknown(scope.span)


def _arguments(machine: Machine, node: Node, scope: Scope) -> list[Val]:
    given = node.child_by_field_name("arguments")
    if given is not None and given.type == "template_string":  # a package's tag gets the whole string
        return [machine.evaluate(given, scope)]
    return [item if is_certain(item) else More(span_of(item, scope.span)) for item in _items(machine, given, scope)]


def _call(machine: Machine, node: Node, scope: Scope) -> Val:
    code, function = scope.code, unwrapped(part(node, "function"))
    span = code.span(node)
    if function.type == "import":
        return _dynamic_import(machine, [*_arguments(machine, node, scope), Unknown(span)][0], span)
    if function.type == "super":
        call = Call(machine, ABSENT, ABSENT, _arguments(machine, node, scope), span, "", True)
        call_super(_variable(SUPER, scope), _variable("this", scope), call)
        return Scalar(None, span)
    if function.type not in MEMBERS:
        callee = machine.evaluate(function, scope)
        name = code.written(function) if function.type == "identifier" else ""
        if isinstance(callee, Closure) and (given := part(node, "arguments")).type == "template_string":
            pieces = _pieces(machine, given, scope)
            return machine.call(callee, [machine.array(span, pieces[::2]), *pieces[1::2]], span, name=name)
        return machine.call(callee, _arguments(machine, node, scope), span, name=name)
    receiver = part(function, "object")
    if receiver.type == "super":
        name = evaluated_key(machine, function, scope)
        prototype = machine.get(_variable(SUPER, scope), "prototype", span)
        callee = machine.get(prototype, name, span)
        return machine.call(callee, _arguments(machine, node, scope), span, _variable("this", scope), name)
    target = machine.evaluate(receiver, scope)
    if is_nullish(target) and function.child_by_field_name("optional_chain"):
        return Scalar(None, span)
    if isinstance(target, Choice) and not function.child_by_field_name("optional_chain"):
        # A call on nothing throws, and a way that throws is taken not to happen.
        target = either(*([one for one in target.options if not is_nullish(one)] or target.options))
    names, args = possible_keys(machine, function, scope), _arguments(machine, node, scope)

    def on(this: Val, name: str) -> Val:
        if isinstance(target, Choice) and is_nullish(this):
            return Scalar(None, span)
        return machine.call(machine.get(this, name, code.span(function)), args, span, this, name)

    return machine.choose([partial(on, this, name) for this in options_of(target) for name in names])


def _dynamic_import(machine: Machine, specifier: Val, span: Span) -> Val:
    for option in options_of(specifier):
        if isinstance(option, Text):
            machine.hooks.imported(option, span)
    return machine.load(specifier.value, span) if isinstance(specifier, Text) and specifier.known else Unknown(span)


def _new(machine: Machine, node: Node, scope: Scope) -> Val:
    constructor = part(node, "constructor")
    callee, name = machine.evaluate(constructor, scope), scope.code.written(constructor).rpartition(".")[2]
    return machine.call(callee, _arguments(machine, node, scope), scope.code.span(node), name=name, new=True)


def _namespace(machine: Machine, node: Node, scope: Scope) -> Val:
    machine.execute(part(node, "body"), scope)
    return Unknown(scope.code.span(node))


def _meta(machine: Machine, node: Node, scope: Scope) -> Val:
    return machine.get(machine.globals, scope.code.written(node), scope.code.span(node))


HANDLERS = {
    **dict.fromkeys(("identifier", "this"), read),
    **dict.fromkeys((*WRAPPERS, "type_assertion", "jsx_expression", "instantiation_expression"), _inner),
    **dict.fromkeys(MEMBERS, _member),
    **dict.fromkeys(FUNCTIONS, make_function),
    "class": make_class,
    "string": _string,
    "template_string": _template,
    "number": _number,
    "regex": _regex,
    "true": lambda machine, node, scope: Scalar(True, scope.code.span(node)),
    "false": lambda machine, node, scope: Scalar(False, scope.code.span(node)),
    "null": lambda machine, node, scope: Null(None, scope.code.span(node)),
    "undefined": lambda machine, node, scope: Scalar(None, scope.code.span(node)),
    "array": _array,
    "object": _object,
    "sequence_expression": _sequence,
    "call_expression": _call,
    "new_expression": _new,
    "internal_module": _namespace,
    "meta_property": _meta,
}
