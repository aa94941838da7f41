"""This module finds the addresses that code stores in a component's state, which a later render gives to an element."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, Unknown
from embedlint.interp.js.declarations import CALLS, assignments_to, mentions_of
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code
from embedlint.scripts.addresses import AddressFolder, given_to_setter
from embedlint.scripts.syntax.places import Place

_ADDRESS = re.compile(rf"(?:https?:)?//[^{HOLE}/]+(?:/|\Z)|blob:|data:|/[\w-]")


def addresses_set_by_setter(code: Code, use_state: Span, files: Files) -> list[Text | Unknown]:
    """Return what the setter of React's `const [value, setValue] = useState()` is given, if any is an address."""
    holders = code.around(use_state.start - code.offset) if code.holds(use_state) else ()
    declarator = next((node for node in holders if node.type == "variable_declarator"), None)
    return _addresses((Place(code, node) for node in given_to_setter(code, declarator)), files) if declarator else []


def addresses_assigned_to(code: Code, name: str, files: Files) -> list[Text | Unknown]:
    """Return what a component's variable, or a member such as `state.url`, is given, if any is an address."""
    owner, _, key = name.removeprefix("this.").rpartition(".")
    assignments = (Place(code, node) for last in (key, "value") for node in assignments_to(code, last))
    given = [
        assignment.part("right")
        for assignment in assignments
        if assignment.part("left").span.text in (name, f"{name}.value", f"this.{name}")
    ]
    return _addresses([*given, *(_given_to_setter_of(code, owner, key) if owner else ())], files)


def _given_to_setter_of(code: Code, owner: str, key: str) -> Iterator[Place]:
    """Yield the value of a key in each call such as `setState({ url: … })`, for an owner named `state`."""
    for mention in mentions_of(code, key):
        pair = Place(code, mention).parent
        if pair.node.type == "pair" and pair.part("key").node == mention:
            call = next((ancestor for ancestor in pair.ancestors if ancestor.node.type in CALLS), None)
            if call and call.callee.key.lower() == f"set{owner.lower()}":
                yield pair.part("value")


def _addresses(expressions: Iterable[Place], files: Files) -> list[Text | Unknown]:
    folder = AddressFolder(files, files.variables)
    found = [
        Text(value, expression.span) if _ADDRESS.match(value) else Unknown(expression.span)
        for expression in expressions
        for value in folder.addresses(expression)
    ]
    return found if any(isinstance(value, Text) for value in found) else []
