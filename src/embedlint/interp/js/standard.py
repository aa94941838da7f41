"""This module evaluates the standard library, as far as configuration and registration code uses it."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.arrays import WITH_CALLBACK, add_unique, array_method, listed, table_method, with_callback
from embedlint.interp.js.choices import either, is_nullish, is_opaque, present, taint_of
from embedlint.interp.js.coercion import agreed, boolean, concatenate, known, map_options, number_of, string_of, truth
from embedlint.interp.js.formats import parse_json, stringify, url
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import copy_properties, is_complete, iterate, keyed, set_member
from embedlint.interp.js.objects import (
    ABSENT,
    Arr,
    Box,
    Closure,
    External,
    More,
    Obj,
    Regex,
    Table,
    Val,
    is_certain,
    options_of,
)
from embedlint.interp.js.strings import regex_method, string_method

_CHECKS = ("includes", "has", "indexOf", "test")


def _assign(call: Call) -> Val:
    for target in options_of(call.arg(0)):
        if isinstance(target, Box) and not isinstance(target, Arr):
            for source in call.args[1:]:
                copy_properties(call.machine, target, source, call.span)
    return call.arg(0)


def _from_pairs(made: Obj, call: Call) -> Val:
    machine, span = call.machine, call.span
    spans = made.key_spans = {}
    for pair in [] if is_nullish(call.arg(0)) else iterate(machine, call.arg(0), span):
        key, value = machine.get(present(pair), "0", span), machine.get(present(pair), "1", span)
        if (name := known(key)) is None:
            made.props[HOLE] = Unknown(span, taint_of(pair))
        else:
            made.props[name] = value if is_certain(pair) else either(value, made.props.get(name, ABSENT))
            spans[name] = key.span if isinstance(key, Text) else span
    return made


def _set(call: Call) -> Val:
    made = call.machine.array(call.span)
    made.unique = True
    for item in [] if is_nullish(call.arg(0)) else iterate(call.machine, call.arg(0), call.span):
        add_unique(made, item, call)
    return made


def _array_from(call: Call) -> Val:
    items = iterate(call.machine, call.arg(0), call.span)
    if len(call.args) < 2:
        return call.machine.array(call.span, items)
    return with_callback(items, Call(call.machine, ABSENT, call.arg(0), call.args[1:], call.span, "map", False))


def _define_property(call: Call) -> Val:
    machine, descriptor = call.machine, call.arg(2)
    getter = descriptor.props.get("get") if isinstance(descriptor, Obj) else None
    if isinstance(getter, Closure):
        getter.is_getter = True
    set_member(
        machine, call.arg(0), string_of(call.arg(1)), getter or machine.get(descriptor, "value", call.span), call.span
    )
    return call.arg(0)


def _promise(call: Call) -> Val:
    """Return a promise's value, which stands for the promise, as `await` does nothing."""
    results: list[Val] = []

    def resolve(resolving: Call) -> Val:
        results.append(resolving.arg(0))
        return Scalar(None, call.span)

    call.machine.call(call.arg(0), [Native(call.span, resolve), Unknown(call.span)], call.span)
    return either(*results, Unknown(call.span))


def _decoded(call: Call) -> Val:
    value = call.arg(0)
    is_plain = isinstance(value, Text) and all(
        (letter.isascii() and letter.isalnum()) or letter in "-_." for letter in value.value
    )
    return value if is_plain else Text(HOLE, call.span, taint_of(value))


def _first(call: Call) -> Val:
    return call.arg(0)


def _listing(which: str) -> Callable[[Call], Val]:
    def run(call: Call) -> Val:
        return map_options(call.arg(0), lambda one: listed(keyed(call.machine, one, call.span), which, call))

    return run


FUNCTIONS: dict[str, Callable[[Call], Val]] = {
    **{f"Object.{which}": _listing(which) for which in ("keys", "values", "entries")},
    **dict.fromkeys(
        ("Object.freeze", "Object.seal", "Promise.resolve", "Promise.all", "String.raw", "structuredClone"), _first
    ),
    **dict.fromkeys(("decodeURIComponent", "decodeURI", "encodeURIComponent"), _decoded),
    "Object.assign": _assign,
    "Object.create": lambda call: call.machine.object(call.span) if is_nullish(call.arg(0)) else Unknown(call.span),
    "Object.defineProperty": _define_property,
    "Object.fromEntries": lambda call: _from_pairs(call.machine.object(call.span), call),
    "Reflect.get": lambda call: call.machine.get(call.arg(0), string_of(call.arg(1)), call.span),
    "Array.from": _array_from,
    "Array.of": lambda call: call.machine.array(call.span, call.args),
    "Array.isArray": lambda call: boolean(
        agreed(None if is_opaque(one) else isinstance(one, Arr) and not one.unique for one in options_of(call.arg(0))),
        call.span,
    ),
    "Boolean": lambda call: boolean(truth(call.arg(0)), call.span),
    "Number": lambda call: (
        Unknown(call.span) if (number := number_of(call.arg(0))) is None else Scalar(number, call.span)
    ),
    "String": lambda call: given if isinstance(given := call.arg(0), Text) else concatenate([given], call.span),
    "JSON.parse": parse_json,
    "JSON.stringify": stringify,
    "Map": lambda call: _from_pairs(Table(call.span, None, call.machine.branch), call),
    "Set": _set,
    "Promise": _promise,
    "RegExp": lambda call: Regex(call.span, string_of(call.arg(0)), call.string(1) or ""),
    "URL": url,
    "URLSearchParams": lambda call: Unknown(call.span, taint_of(call.arg(0))),
    "atob": lambda call: Text(HOLE, call.span, taint_of(call.arg(0))),
}


def call_builtin(call: Call) -> Val | None:
    """Call a built-in function or method. Return `None` when the call is of neither."""
    this, callee, name = call.this, call.callee, call.name
    if isinstance(callee, External) and not callee.package and (run := FUNCTIONS.get(".".join(callee.path))):
        return run(call)
    if name in ("then", "catch", "finally") and this is not ABSENT:
        value = Unknown(call.span) if isinstance(this, External) and "()" in this.path else this
        return call.machine.call(call.arg(0), [value], call.span) if name == "then" else this
    if isinstance(this, Text):
        return string_method(this, call) or Unknown(call.span, this.tainted_by)
    if isinstance(this, Arr):
        return array_method(this, call)
    if isinstance(this, Table):
        return table_method(this, call)
    if isinstance(this, Regex) and name in ("test", "exec"):
        return regex_method(this, call, call.arg(0))
    if isinstance(this, Obj) and name == "hasOwnProperty" and is_complete(this) and (key := call.string(0)) is not None:
        return boolean(agreed(one is not ABSENT for one in options_of(this.props.get(key, ABSENT))), call.span)
    if isinstance(this, (Obj, Scalar)) and name == "toString" and not call.args:
        return concatenate([this], call.span)
    return None


def call_on_function(call: Call) -> Val:
    """Handle `call`, `apply` and `bind`."""
    machine, function, span = call.machine, call.this, call.span
    if call.name == "call":
        return machine.call(function, call.args[1:], span, call.arg(0))
    if call.name == "apply":
        return machine.call(function, iterate(machine, call.arg(1), span) if call.args[1:] else [], span, call.arg(0))
    return Native(span, lambda later: machine.call(function, [*call.args[1:], *later.args], later.span, call.arg(0)))


def call_unknown(call: Call) -> Val:
    """Return what can still be said of a call of something unknown."""
    machine, name, span, taint = call.machine, call.name, call.span, taint_of(call.this)
    if name in WITH_CALLBACK and isinstance(call.arg(0), Closure):
        return with_callback([More(span, taint)], call)
    if name in _CHECKS or any(word in name.lower() for word in ("allow", "trust", "valid", "verif")):
        machine.taint.check(call.arg(0))
    if name in ("endsWith", "match", "includes") or (name == "startsWith" and "." in string_of(call.arg(0))):
        machine.taint.check(call.this)
    if name in (*_CHECKS, "startsWith", "endsWith"):
        return Unknown(span)
    if (name in ("get", "getAll") or (name == "split" and call.string(0) in ("?", "#"))) and taint:
        return machine.taint.part(taint, string_of(call.arg(0)), span)
    return Unknown(span, taint)
