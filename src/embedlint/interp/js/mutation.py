"""This module finds state that other functions change, which code that runs at some later time cannot trust."""

from __future__ import annotations

import re

from embedlint.core.values import HOLE, Unknown
from embedlint.interp.js.choices import either, span_of
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.objects import Arr, Box, More, Obj, Scope, Val
from embedlint.parsers.javascript import Code, part, uses_of

_WRITE = re.compile(r"""(?x)(?<!const\ )(?<!let\ )(?<!var\ )([\w$]++)
    (?: \s*+(?:(?:[-+]|\|\||&&|\?\?)?=(?![=>])|\+\+|--)
      | (\[[^\]\n]{1,80}+\]\s*+=(?!=)|\.(?:push|unshift|splice|pop|shift|add|set|delete|clear)\() )""")
MAX_WRITES = 40  # of one name; with more it is taken to be changed somewhere


def with_later_writes(machine: Machine, holder: Box, name: str, value: Val, code: Code) -> Val:
    """Return a variable or property as code inside `Machine.isolation` finds it."""
    isolated = machine.isolated
    if isolated is None or not _is_changed(code, holder, name, isinstance(value, Box)):
        return value
    if isolated.holds(value if isinstance(value, Box) else holder) or _was_written(machine, holder, name):
        return value
    if not isinstance(value, Box):
        return either(value, Unknown(span_of(value, holder.span)))
    if isinstance(value, (Arr, Obj)):
        machine.write(value, HOLE, More(value.span) if isinstance(value, Arr) else Unknown(value.span))
    return value


def _was_written(machine: Machine, holder: Box, name: str) -> bool:
    branch = machine.branch
    while (holder, name) not in branch.overwritten and branch is not machine.isolated and branch.parent:
        branch = branch.parent
    return (holder, name) in branch.overwritten


def _is_changed(code: Code, holder: Box, name: str, in_place: bool) -> bool:
    if code.is_minified:
        return False
    extent = holder.span if isinstance(holder, Scope) else None
    key = (name, in_place, extent)
    if key not in code.facts:
        start, end = (at - code.offset for at in extent[1:]) if extent and code.holds(extent) else (0, len(code.text))
        writes = (_WRITE.match(code.text, start + at) for at in uses_of(name, code.text[start:end]))
        positions = [write.start() for write in writes if write and (write[1], bool(write[2])) == (name, in_place)]
        code.facts[key] = len(positions) > MAX_WRITES or any(_is_later(code, holder, at) for at in positions)
    return bool(code.facts[key])


def _is_later(code: Code, holder: Box, position: int) -> bool:
    """Return whether a write is to this holder, from a function other than the one that sets it up."""
    node, function = next(code.around(position)), code.function_at(position)
    parent = node.parent.type if node.parent else ""
    if not isinstance(holder, Scope):
        is_property = parent == "member_expression" and node.type.endswith("property_identifier")
        return is_property and function is not None and code.written(part(function, "name")) != "constructor"
    if node.type != "identifier" or not parent.endswith("_expression"):
        return False
    if function is None or function == holder.function:
        return code.source.path.endswith((".vue", ".svelte"))  # whose templates run later
    return holder.span.start <= code.span(node).start < holder.span.end
