"""The addresses that code stores in a component's state, which a later render gives to an element."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, Unknown
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code, part, parts
from embedlint.scripts.syntax.declarations import assignments_to, mentions_of
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.places import CALLS, Outside, Place, Thing

_ADDRESS = re.compile(rf"(?:https?:)?//[^{HOLE}/]+(?:/|\Z)|blob:|data:|/[\w-]")
_EMPTY = ("null", "undefined", "''", '""')


class _Addresses(ConstantFolder):
    def _strings_of(self, thing: Thing) -> list[str]:
        is_object_url = isinstance(thing, Outside) and thing.path[-2:-1] == ("createObjectURL",)
        return [f"blob:{HOLE}"] if is_object_url else super()._strings_of(thing)


def addresses_set_by_setter(code: Code, use_state: Span, files: Files) -> list[Text | Unknown]:
    """Return what the setter of React's `const [value, setValue] = useState()` is given, if any is an address."""
    holders = code.around(use_state.start - code.offset) if code.holds(use_state) else ()
    declarator = next((node for node in holders if node.type == "variable_declarator"), None)
    names = parts(part(declarator, "name")) if declarator else []
    if len(names) != 2:
        return []
    uses = (Place(code, node.parent or node) for node in mentions_of(code, code.written(names[1])) if node != names[1])
    # A setter that is handed on stands for itself, which is an unknown value.
    return _addresses((use.arguments[0] if use.node.type in CALLS and use.arguments else use for use in uses), files)


def addresses_assigned_to(code: Code, name: str, files: Files) -> list[Text | Unknown]:
    """Return what a variable of a Vue or Svelte component is assigned, if any is an address."""
    assignments = (Place(code, node) for key in (name, "value") for node in assignments_to(code, key))
    own = (
        assignment
        for assignment in assignments
        if assignment.part("left").span.text in (name, f"{name}.value", f"this.{name}")
    )
    return _addresses((place.part("right") for place in own), files)


def _addresses(expressions: Iterable[Place], files: Files) -> list[Text | Unknown]:
    folder = _Addresses(files)
    found = [
        Text(value, expression.span) if _ADDRESS.match(value) else Unknown(expression.span)
        for expression in expressions
        if expression.span.text not in _EMPTY
        for value in folder.strings(expression)
    ]
    return found if any(isinstance(value, Text) for value in found) else []
