"""This module finds the calls of something by its name and the variables that hold it, and who can reach them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from embedlint.core.memo import kept_on_owner
from embedlint.parsers.javascript import FUNCTIONS, WRAPPERS, Code, part, parts, unwrapped, uses_of
from embedlint.scripts.prefilter import names_of
from embedlint.scripts.syntax.declarations import (
    ASSIGNMENTS,
    CLASSES,
    MEMBERS,
    declared_by,
    declared_in,
    exports_of,
    key_of,
    mentions_of,
)
from embedlint.scripts.syntax.places import CALLS, Place

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_ALIASES = 60  # for one search

TAGS = ("jsx_opening_element", "jsx_self_closing_element")
_CARRIERS = frozenset({*MEMBERS, *WRAPPERS, "string", "binary_expression", "ternary_expression", "arguments"})
_HOLDERS = {
    "variable_declarator": "name",
    "import_specifier": "alias",
    "pair_pattern": "value",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
    **dict.fromkeys(ASSIGNMENTS, "left"),
}


class Invocations:
    """These are the calls, `new` expressions and JSX tags whose callee has one of some names, or may hold one."""

    def __init__(self, code: Code, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))  # with the aliases that were found
        found: dict[Node, None] = {}
        getters: set[str] = set()  # functions that return what is searched for
        limit = len(self.names) + MAX_ALIASES
        for name in self.names:
            for mention in mentions_of(code, name):
                call, aliases = _destination(code, mention)
                if call and name in getters:  # the result of this call is what may be called
                    call, aliases = _destination(code, call)
                if not call and not aliases and (returning := _function_returning(code, mention)):
                    aliases = returning
                    getters.update(returning)
                found.update({call: None} if call else {})
                self.names += [alias for alias in aliases if alias not in self.names and len(self.names) < limit]
        self.places = [Place(code, node) for node in sorted(found, key=lambda node: node.start_byte)]


def callee_of(invocation: Place) -> Place:
    return invocation.part("name") if invocation.node.type in TAGS else invocation.callee


def _destination(code: Code, node: Node) -> tuple[Node | None, list[str]]:
    """Return the call that a value is the callee of, or else the names that it is given."""
    is_handed_over = False
    while parent := node.parent:
        if parent.type in TAGS:
            return parent, []
        if parent.type in CALLS:
            callee = Place(code, parent).callee
            if node.type != "arguments" and callee.key not in ("bind", "then") and not is_handed_over:
                return parent, []
            if callee.key == "then":
                listeners = Place(code, parent).arguments[:1]
                names = [name for listener in listeners for name in declared_in(code, listener.node)]
                return None, [*names, *_destination(code, parent)[1]]
            is_handed_over = callee.key != "bind" and callee.key != "require" and callee.node.type != "import"
        elif parent.type in _HOLDERS:
            return None, list(_names_in(code, part(parent, _HOLDERS[parent.type])))
        elif parent.type == "import_statement":
            return None, [code.written(declaration.name) for declaration in declared_by(code, parent)]
        elif parent.type not in _CARRIERS and not (parent.type == "arrow_function" and "import(" in code.written(node)):
            break
        node = parent
    return None, []


def _function_returning(code: Code, node: Node) -> list[str]:
    """Return the names of the function whose result a value is."""
    while node.parent and node.parent.type in _CARRIERS - {"arguments", "string"}:
        node = node.parent
    is_result = node.parent is not None and node.parent.type in ("return_statement", "arrow_function")
    function = code.function_at(node.start_byte) if is_result else None
    return list(names_of(code, function)) if function else []


def _names_in(code: Code, target: Node) -> Iterator[str]:
    if name := key_of(code, unwrapped(target)):
        yield name
    elif target.type.endswith("pattern"):
        yield from (name for inner in parts(target) for name in _names_in(code, inner))


def gateways(code: Code, node: Node) -> set[str] | None:
    """Return the top-level functions and classes that lead to some code, or `None` if loading the file does."""
    names: set[str] = set()
    pending = [node]
    for current in pending:
        path = list(code.around(current.start_byte))
        if not (holders := _dormant_names(code, path)):
            if path[-2].type != "export_statement" or path[-3].type not in ("export_clause", "identifier"):
                return None
        elif any(_is_handler_in_string(code, name) for name in holders):
            return None
        elif not holders <= names:
            names |= holders
            pending += [mention for name in holders for mention in mentions_of(code, name) if is_reference(mention)]
    return names


@kept_on_owner
def _is_handler_in_string(code: Code, name: str) -> bool:
    """Return whether markup that the code writes calls a function, as in `onclick="name()"`."""
    attribute = r"""\bon\w+=\\?["'][^"'<>]*\Z"""
    return any(re.search(attribute, code.text[max(0, at - 80) : at]) for at in uses_of(name, code.text))


def _dormant_names(code: Code, path: list[Node]) -> set[str]:
    """Return the name of the top-level function, class or object of functions that holds the first node of a path."""
    statement = path[-2]
    declaration = statement.child_by_field_name("declaration") or statement
    if any(child.type == "decorator" for holder in (statement, declaration) for child in holder.children):
        return set()
    for declared in declared_by(code, statement):
        value = unwrapped(declared.holder.child_by_field_name("value") or declared.holder)
        is_dormant = value.type in FUNCTIONS or value.type in CLASSES or value.type == "object"
        if is_dormant and declared.holder in path and any(node.type in FUNCTIONS for node in path):
            return {code.written(declared.name)}
    return set()


def is_reference(node: Node) -> bool:
    """Return whether a name is used here, as opposed to declared. A JSX tag uses the component that it names."""
    parent = node.parent
    if parent is None or node.type == "property_identifier":
        return False
    return parent.type in TAGS or parent.child_by_field_name("name") != node


def exported_as(code: Code, names: set[str]) -> set[str]:
    return {
        exported
        for exported, exports in exports_of(code).items()
        for node, path in exports
        if path is None and key_of(code, node.child_by_field_name("name") or node) in names
    }
