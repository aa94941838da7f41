"""This module evaluates the standard library, as far as configuration and registration code uses it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.arrays import (
    WITH_CALLBACK,
    add_unique,
    array_method,
    is_array,
    listed,
    table_method,
    with_callback,
)
from embedlint.interp.js.choices import either, is_nullish, is_opaque, present, span_of, taint_of
from embedlint.interp.js.coercion import agreed, boolean, concatenate, known, map_options, number_of, string_of, truth
from embedlint.interp.js.formats import parse_json, stringify, url
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import (
    copy_properties,
    forget_contents,
    is_complete,
    iterate,
    keyed,
    set_member,
    stringified,
    write_entry,
)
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
    Thrown,
    Val,
    is_certain,
    options_of,
)
from embedlint.interp.js.strings import regex_method, string_method

_CHECKS = ("includes", "has", "indexOf", "test")
_ITERATES = ("forEach", "each", "forOwn", "forIn")  # in lodash, which takes the collection first
# The functions of `Object`, `Reflect`, lodash and its like that change their first argument.
_MUTATES = re.compile(
    "(assign|extend|merge|defaults|pull|set|unset|remove)(In|With|Deep|All|At|By)*"
    "|defineProperties|deleteProperty|setPrototypeOf"
)
_CHANGES_IN_PLACE = re.compile(r"|lodash.*|underscore|es-toolkit.*|(deep-)?extend")  # the globals have no package


def _assign(call: Call) -> Val:
    def onto(target: Val) -> Val:
        if isinstance(target, Arr):
            forget_contents(call.machine, target, call.span)
        elif isinstance(target, Box):
            for source in call.args[1:]:
                copy_properties(call.machine, target, source, call.span)
        return target

    return call.machine.choose([partial(onto, target) for target in options_of(call.arg(0))])


def _from_pairs(made: Obj, call: Call) -> Val:
    machine, span = call.machine, call.span
    spans = made.key_spans = {}
    for pair in [] if is_nullish(call.arg(0)) else iterate(machine, call.arg(0), span):
        key, value = machine.get(present(pair), "0", span), machine.get(present(pair), "1", span)
        if (name := known(key)) is None or (isinstance(made, Table) and not isinstance(key, Text | Scalar)):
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


def _settled(promise: Val, call: Call) -> Val:
    """Handle `then`, `catch` and `finally`."""
    run, has_failed = partial(call.machine.call, span=call.span), isinstance(promise, Thrown)
    if call.name == "finally":
        run(call.arg(0), [])
    elif has_failed and call.name == "then" and call.args[1:]:
        return run(call.arg(1), [Unknown(call.span)])
    elif call.name == ("catch" if has_failed else "then"):
        is_hidden = has_failed or (isinstance(promise, External) and "()" in promise.path)
        return run(call.arg(0), [Unknown(call.span) if is_hidden else promise])
    return promise


def _unescaped(plain: str, call: Call) -> Val:
    """Encode or decode a part of a URL. That leaves a string which matches `plain` as it is."""
    value = call.arg(0)
    is_plain = isinstance(value, Text) and re.fullmatch(plain, value.value)
    return value if is_plain else Text(HOLE, call.span, taint_of(value))


def _cloned(value: Val, call: Call) -> Val:
    """Return a deep copy."""
    machine, clone = call.machine, partial(map_options, compute=partial(_cloned, call=call))
    machine.spend(1)
    if isinstance(value, Arr):
        items = machine.array(value.span, map(clone, value.items))
        items.unique = value.unique
        return items
    if type(value) is Obj or type(value) is Table:
        return type(value)(value.span, {name: clone(held) for name, held in value.props.items()}, machine.branch)
    return value


def _has_own(target: Val, key: Val, span: Span) -> Val:
    if not (isinstance(target, Obj) and is_complete(target)) or (name := known(key)) is None:
        return Unknown(span)
    return boolean(agreed(one is not ABSENT for one in options_of(target.own().get(name, ABSENT))), span)


def _parse_int(call: Call) -> Val:
    is_decimal = call.string(1) == "10" or not call.args[1:]
    digits = re.fullmatch(r"-?[0-9]{1,15}", string_of(call.arg(0)))
    return Scalar(int(digits[0]), call.span) if digits and is_decimal else Unknown(call.span)


def _string(value: Val, span: Span) -> Val:
    return value if isinstance(value, Text) else concatenate([value], span)


def _first(call: Call) -> Val:
    return call.arg(0)


def _listing(which: str, call: Call) -> Val:
    def of(target: Val) -> Val:
        return listed([] if isinstance(target, Table) else keyed(call.machine, target, call.span), which, call)

    return map_options(call.arg(0), of)


FUNCTIONS: dict[str, Callable[[Call], Val]] = {
    **{f"Object.{which}": partial(_listing, which) for which in ("keys", "values", "entries")},
    **dict.fromkeys(("Object.freeze", "Object.seal", "Promise.resolve", "Promise.all"), _first),
    "String.raw": lambda call: _string(call.arg(0), call.span),
    **dict.fromkeys(("decodeURIComponent", "decodeURI"), partial(_unescaped, "[^%]*")),
    **dict.fromkeys(("parseInt", "Number.parseInt"), _parse_int),
    "encodeURIComponent": partial(_unescaped, "[A-Za-z0-9_.-]*"),
    "structuredClone": lambda call: map_options(call.arg(0), partial(_cloned, call=call)),
    "Object.hasOwn": lambda call: _has_own(call.arg(0), call.arg(1), call.span),
    "Object.assign": _assign,
    "Object.create": lambda call: call.machine.object(call.span) if is_nullish(call.arg(0)) else Unknown(call.span),
    "Object.defineProperty": _define_property,
    "Object.fromEntries": lambda call: _from_pairs(call.machine.object(call.span), call),
    "Reflect.get": lambda call: call.machine.get(call.arg(0), string_of(call.arg(1)), call.span),
    "Array.from": _array_from,
    "Array.of": lambda call: call.machine.array(call.span, call.args),
    "Array.isArray": lambda call: boolean(
        agreed(None if is_opaque(one) else is_array(one) for one in options_of(call.arg(0))), call.span
    ),
    "Boolean": lambda call: boolean(truth(call.arg(0)), call.span),
    "Number": lambda call: (
        Unknown(call.span) if (number := number_of(call.arg(0))) is None else Scalar(number, call.span)
    ),
    "String": lambda call: _string(stringified(call.machine, call.arg(0), call.span), call.span),
    "JSON.parse": parse_json,
    "JSON.stringify": stringify,
    "Map": lambda call: _from_pairs(Table(call.span, None, call.machine.branch), call),
    "Set": _set,
    "Promise": _promise,
    "Promise.reject": lambda call: Thrown(call.span),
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
        return _settled(this, call)
    if isinstance(this, Text):
        return string_method(this, call) or Unknown(call.span, this.tainted_by)
    if isinstance(this, Arr):
        return array_method(this, call)
    if isinstance(this, Table):
        return table_method(this, call)
    if isinstance(this, Regex) and name in ("test", "exec"):
        return regex_method(this, call, call.arg(0))
    if isinstance(this, Obj) and name == "hasOwnProperty":
        return _has_own(this, call.arg(0), call.span)
    if isinstance(this, (Obj, Scalar)) and name == "toString" and not call.args:
        return concatenate([this], call.span)
    return None


def call_on_function(call: Call) -> Val:
    """Handle `call`, `apply` and `bind`."""
    machine, function, span = call.machine, call.this, call.span
    # A built-in method is looked up by its name, as in `list.push.apply` or `Array.prototype.push.call`.
    is_borrowed = isinstance(call.arg(0), (Arr, Obj)) and is_opaque(function)
    name = span_of(function, span).text.rpartition(".")[2] if is_borrowed else ""
    run = partial(machine.call, function, this=call.arg(0), name=name)
    if call.name == "bind":
        return Native(span, lambda later: run([*call.args[1:], *later.args], later.span))
    return run(iterate(machine, call.arg(1), span) if call.name == "apply" and call.args[1:] else call.args[1:], span)


def _forget_changed(call: Call, function: str) -> None:
    """Make unknown what a function may change in its first argument: the keys that the others name, or else all."""
    machine, target, others = call.machine, call.arg(0), call.args[1:]
    if function in ("set", "unset") and (path := call.string(1)):
        keys = [re.split(r"[.\[]", path)[0]]
    elif all(isinstance(other, Obj) and is_complete(other) for other in others):
        keys = [key for other in others if isinstance(other, Obj) for key in other.own()]
    else:
        keys = [HOLE]
    if isinstance(target, Obj):
        for key in keys:
            write_entry(machine, target, key, Unknown(call.span), call.span)
    else:
        forget_contents(machine, target, call.span)


def call_unknown(call: Call) -> Val:
    """Return what can still be said of a call of something unknown."""
    machine, name, span, taint = call.machine, call.name, call.span, taint_of(call.this)
    if name in WITH_CALLBACK and isinstance(call.arg(0), Closure):
        return with_callback([More(span, taint)], call)
    if isinstance(callee := call.callee, External) and "()" not in callee.path:
        # A package's function has the name that it is exported under, as with `lodash/merge`.
        function = callee.path[-1] if callee.path else re.split("[./]", callee.package)[-1]
        if _MUTATES.fullmatch(function) and _CHANGES_IN_PLACE.fullmatch(callee.package):
            _forget_changed(call, function)
        elif function in _ITERATES and isinstance(call.arg(1), Closure):
            with_callback([More(span)], Call(machine, ABSENT, call.arg(0), call.args[1:], span, "forEach", False))
    if name in _CHECKS or any(word in name.lower() for word in ("allow", "trust", "valid", "verif")):
        machine.taint.check(call.arg(0))
    if name in ("endsWith", "match", "includes") or (name == "startsWith" and "." in string_of(call.arg(0))):
        machine.taint.check(call.this)
    if name in (*_CHECKS, "startsWith", "endsWith"):
        return Unknown(span)
    if (name in ("get", "getAll") or (name == "split" and call.string(0) in ("?", "#"))) and taint:
        return machine.taint.part(taint, string_of(call.arg(0)), span)
    return Unknown(span, taint)
