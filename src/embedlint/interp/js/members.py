"""This module reads, sets, copies and lists properties."""

from __future__ import annotations

from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown, covers
from embedlint.interp.js.choices import (
    MAX_OPTIONS,
    either,
    forced,
    is_nullish,
    is_opaque,
    or_else,
    present,
    taint_of,
)
from embedlint.interp.js.coercion import map_options
from embedlint.interp.js.control import MAX_ITEMS
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.objects import (
    ABSENT,
    SETTER,
    Arr,
    Box,
    Choice,
    Closure,
    External,
    More,
    Obj,
    Table,
    Thrown,
    Val,
    is_certain,
    new_key,
    options_of,
)

MAX_PATH = 40  # members and calls in the path of an `External`; longer ones are unknown
_OF_EVERY_OBJECT = ("hasOwnProperty", "toString", "valueOf", "constructor")


def get_member(machine: Machine, target: Val, name: str, span: Span) -> Val:
    """Return a property. A built-in method is unknown here, and is looked up by its name when it is called."""
    if isinstance(target, Choice):
        # Reading from nothing throws, or with `?.` gives nothing.
        return map_options(target, lambda option: option if is_nullish(option) else machine.get(option, name, span))
    if isinstance(target, Thrown):
        return target
    if isinstance(target, Unknown):
        return machine.hooks.member(target, name, span) or machine.taint.part(target.tainted_by, name, span)
    if isinstance(target, (Arr, Text)):
        return _indexed(target, name, span)
    if isinstance(target, Obj) and HOLE in name and len(target.props) < MAX_OPTIONS:
        return either(*(value for value in target.props.values() if isinstance(value, (Obj, Arr))), Unknown(span))
    if not isinstance(target, Box) or HOLE in name:
        return Unknown(span)
    if isinstance(target, Table):
        return Scalar(len(entries_of(target)), span) if name == "size" and is_exact(target) else Unknown(span)
    holder: Box | None = target
    found: Val = ABSENT
    while holder is not None and ABSENT in options_of(found):
        machine.spend(1)
        own = holder.props.get(name, ABSENT)
        if isinstance(holder, External) and ABSENT in options_of(own):
            own = or_else(own, _external_member(machine, holder, name, span))
        found = own if found is ABSENT else or_else(found, own)
        inherited = holder.parent if isinstance(holder, Closure) else holder.proto
        holder = inherited if isinstance(inherited, Box) else None
    found = forced(found)
    if isinstance(found, Closure) and found.is_getter:
        return machine.call(found, [], span, target)
    if found is ABSENT and isinstance(target, Closure) and name == "prototype":
        return target.props.setdefault(name, Obj(target.span, None, target.born))
    if ABSENT not in options_of(found):
        return found
    if target.proto is None and is_complete(target) and name not in _OF_EVERY_OBJECT:
        return or_else(found, Scalar(None, span))
    return or_else(found, Unknown(span, taint_of(target.props.get(HOLE, ABSENT))))


def _external_member(machine: Machine, target: External, name: str, span: Span) -> Val:
    if name == "default" and target.package and not target.path:
        return target
    if answer := machine.hooks.member(target, name, span):
        return answer
    if len(target.path) > MAX_PATH:
        return Unknown(span)
    member = External(span, target.package, (*target.path, name), target)
    first = target.members.setdefault(name, member)
    member.props, member.members = first.props, first.members  # every read has its own span, and the same state
    return member


def _indexed(target: Arr | Text, name: str, span: Span) -> Val:
    if isinstance(target, Text):
        if not target.known or not target.value.isascii():
            return Unknown(span, None if name == "length" else target.tainted_by)
        items: list[Val] = [Text(letter, span) for letter in target.value[: int(name) + 1]] if _is_index(name) else []
        size = len(target.value)
    else:
        items = target.items
        size = len(items)
    if name == ("size" if isinstance(target, Arr) and target.unique else "length"):
        return Scalar(size, span) if all(map(is_certain, items)) else Unknown(span)
    if not _is_index(name):
        return (target.named.get(name) if isinstance(target, Arr) else None) or Unknown(span)
    if not all(map(is_certain, items[: int(name) + 1])):
        return Unknown(span, taint_of(*items))
    return items[int(name)] if int(name) < len(items) else Scalar(None, span)


def _is_index(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 10


def set_member(machine: Machine, target: Val, name: str, value: Val, span: Span) -> None:
    if isinstance(target, Choice):
        boxes = [option for option in target.options if not is_nullish(option)]
        machine.choose([partial(set_member, machine, box, name, value, span) for box in boxes])
    elif isinstance(target, Arr):
        _set_item(machine, target, name, value, span)
    elif isinstance(target, Obj) and (setter := _setter_of(target, name)):
        machine.call(setter, [value], span, target, name)
    elif isinstance(target, Box):
        write_entry(machine, target, name, value, span)
        machine.hooks.assigned(target, name, value, span)


def _setter_of(holder: Box | None, name: str) -> Val | None:
    return holder and (holder.props.get(SETTER + name) or _setter_of(holder.proto, name))


def write_entry(machine: Machine, target: Box, name: str, value: Val, span: Span) -> None:
    """Write an object's property or a map's entry. A name with holes may be any that it fits."""
    if target.props.get(name) is ABSENT:  # one that was deleted comes back as the last
        del target.props[name]
    if HOLE in name and type(target) in (Obj, Table):  # a stand-in keeps its methods
        machine.spend(len(target.props) // 8)
        for key, held in [entry for entry in target.props.items() if HOLE not in entry[0] and covers(name, entry[0])]:
            machine.write(target, key, either(held, value))
    machine.write(target, *((HOLE, Unknown(span, taint_of(value))) if HOLE in name else (name, value)))


def forget_contents(machine: Machine, target: Val, span: Span) -> None:
    """Record that an array or an object was changed in a way that is not modelled."""
    if isinstance(target, Arr):
        replace_items(machine, target, shuffled(target.items, span))
    elif isinstance(target, Obj):
        write_entry(machine, target, HOLE, Unknown(span), span)


def shuffled(items: list[Val], span: Span) -> list[Val]:
    """Return some of the items, among others, in an order that is not known."""
    return [More(span), *(either(item, ABSENT) for item in items)]


def _set_item(machine: Machine, array: Arr, name: str, value: Val, span: Span) -> None:
    keys = [key for key, item in array.props.items() if item is not ABSENT]
    machine.spend(len(keys) // 8)
    if _is_index(name) and array.exact and int(name) <= len(keys):
        machine.write(array, keys[int(name)] if int(name) < len(keys) else new_key(), value)
    elif name == "length" and isinstance(value, Scalar) and value.value == 0:
        replace_items(machine, array, [])
    elif HOLE in name or _is_index(name) or name == "length":
        replace_items(machine, array, shuffled([*array.items, value], span))
    else:
        array.named[name] = value


def append(machine: Machine, array: Arr, item: Val) -> None:
    if len(array.props) < MAX_ITEMS:
        machine.write(array, new_key(), item)
    else:
        machine.write(array, HOLE, More(array.span))


def replace_items(machine: Machine, array: Arr, items: list[Val]) -> None:
    machine.spend(len(array.props) // 8)
    for key in [key for key, item in array.props.items() if item is not ABSENT]:
        machine.write(array, key, ABSENT)
    for item in items:
        append(machine, array, item)


def stringified(machine: Machine, value: Val, span: Span) -> Val:
    """Return what an object's own `toString` gives, or else the value."""
    method = machine.get(value, "toString", span) if type(value) is Obj else None
    return machine.call(method, [], span, value) if isinstance(method, Closure) else value


def is_complete(target: Box) -> bool:
    return isinstance(target, Obj) and target.own().get(HOLE, ABSENT) is ABSENT


def is_exact(target: Obj) -> bool:
    return is_complete(target) and all(is_certain(value) for _, value in entries_of(target))


def entries_of(target: Box) -> list[tuple[str, Val]]:
    """Return the known own properties. A property that may not be there is a `Choice` with `ABSENT`."""
    own = [(name, value) for name, value in list(target.own().items()) if value is not ABSENT and HOLE not in name]
    if not isinstance(target, Table):
        own.sort(key=lambda entry: (0, int(entry[0])) if _is_index(entry[0]) else (1, 0))
    return [(name, forced(value)) for name, value in own]


def copy_properties(machine: Machine, target: Box, source: Val, span: Span) -> None:
    """Copy properties as a spread does. Unknown properties may overwrite those that are there."""
    options = options_of(source)
    objects = [dict(entries_of(option)) for option in options if isinstance(option, (Obj, Closure))]
    if any(is_opaque(option) or (isinstance(option, Box) and not is_complete(option)) for option in options):
        unknown = Unknown(span, taint_of(source))
        for name, value in entries_of(target):
            machine.write(target, name, either(value, unknown))
        machine.write(target, HOLE, unknown)
    for name in dict.fromkeys(name for entries in objects for name in entries):
        machine.spend(1)
        value = either(*(entries.get(name, ABSENT) for entries in objects), *[ABSENT] * (len(options) - len(objects)))
        if ABSENT in options_of(value):
            value = or_else(value, target.props.get(name, ABSENT))
        elif isinstance(value, Closure) and value.is_getter:
            value = machine.get(source, name, span)
        set_member(machine, target, name, value, span)


def keyed(machine: Machine, target: Val, span: Span) -> list[Val]:
    """Return `[key, value]` for each property, as the items of an array."""
    if isinstance(target, Arr) and target.exact and not target.unique:
        return [machine.array(span, [Text(str(index), span), item]) for index, item in enumerate(target.items)]
    if not isinstance(target, Obj):
        return [More(span, taint_of(target))]
    pairs: list[Val] = []
    for name, value in entries_of(target):
        pair = machine.array(span, [Text(name, target.key_spans.get(name, span)), present(value)])
        pairs.append(pair if is_certain(value) else either(pair, ABSENT))
    return pairs if is_complete(target) else [*pairs, More(span)]


def iterate(machine: Machine, value: Val, span: Span) -> list[Val]:
    """Return the items that a spread or a loop goes through."""
    if isinstance(value, Arr):
        return value.items
    if isinstance(value, Table):
        return keyed(machine, value, span)
    if isinstance(value, Text) and value.known:
        return [Text(letter, span) for letter in value.value[: MAX_ITEMS + 1]]
    if not isinstance(value, Choice):
        return [More(span, taint_of(value))]
    lists = [iterate(machine, option, span) for option in value.options if not is_nullish(option)]
    shared = (
        [item for item in lists[0] if all(any(item is other for other in items) for items in lists)] if lists else []
    )
    machine.spend(len(shared) * sum(map(len, lists)) // 50)
    distinct = {id(item): item for items in lists for item in items}
    sure = set(map(id, shared))
    return [item if key in sure or isinstance(item, More) else either(item, ABSENT) for key, item in distinct.items()]
