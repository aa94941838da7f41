"""This module determines what it takes for a piece of code to run: the conditions around it, and its callers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from tree_sitter import Node

from embedlint.core.memo import kept_on_owner
from embedlint.interp.js.declarations import (
    CLASSES,
    declared_by,
    exports_of,
    functions_around,
    key_of,
    mentions_of,
    names_of,
)
from embedlint.parsers.javascript import FUNCTIONS, Code, unwrapped, uses_of
from embedlint.scripts.syntax.places import TAGS, Place

MAX_CALLERS = 4  # functions between some code and the test that guards it, and callers of each
_EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")


def guards(place: Place) -> Iterator[tuple[Place, bool]]:
    """Yield the conditions that some code depends on, each with the outcome that lets it run."""
    for child, parent in pairwise(place.ancestors):
        if parent.node.type in ("if_statement", "ternary_expression") and child != parent.part("condition"):
            yield parent.part("condition"), child == parent.part("consequence")
        elif parent.operator in ("&&", "||", "??") and child == parent.part("right"):
            yield parent.part("left"), parent.operator == "&&"
        elif parent.node.type in ("statement_block", "program") and child.node.type not in FUNCTIONS:
            for earlier in map(place.at, _early_exits(place.code, parent.node)):
                if earlier.node.end_byte <= child.node.start_byte:
                    yield earlier.part("condition"), False


@kept_on_owner
def _early_exits(code: Code, block: Node) -> list[Node]:
    """Return the `if` statements of a block that leave it when their condition holds."""
    tests = (node for node in block.named_children if node.type == "if_statement")
    return [node for node in tests if leaves(Place(code, node).part("consequence"))]


def leaves(statement: Place) -> bool:
    """Return whether it ends in a `return` or the like."""
    last = statement.children[-1:] if statement.node.type == "statement_block" else [statement]
    return any(place.node.type in _EXITS for place in last)


def barrier(
    place: Place,
    rules_out: Callable[[Place, bool], bool],
    conditions: Callable[[Place], Iterable[tuple[Place, bool]]] = guards,
    through_methods: bool = False,
) -> Place | None:
    """Return a condition that keeps some code from running, where it stands or wherever its function is called.

    `rules_out` is asked about each condition and the outcome that the code needs of it. Other files may call a
    method, so its callers in this one count only `through_methods`.
    """

    def at(place: Place, depth: int) -> Place | None:
        for condition, needed in conditions(place):
            if rules_out(condition, needed):
                return condition
        callers = _private_callers(place, through_methods) if depth < MAX_CALLERS else []
        barriers = [at(caller, depth + 1) for caller in callers]
        return barriers[0] if barriers and all(barriers) else None

    return at(place, 0)


def _private_callers(place: Place, through_methods: bool) -> list[Place]:
    """Return the references to the nearest named function around some code, unless they are many or it is exported."""
    code = place.code
    for function in functions_around(code, place.node.start_byte):
        if names := list(names_of(code, function)):
            mentions = (mention for name in names for mention in mentions_of(code, name))
            is_method = "method" in function.type or place.at(function).parent.node.type.endswith("field_definition")
            callers = [Place(code, mention) for mention in mentions if not is_declared_here(mention)]
            is_open = exported_as(code, set(names)) or (is_method and not through_methods)
            return [] if is_open or len(callers) > MAX_CALLERS else callers
    return []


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


def is_declared_here(name: Node) -> bool:
    """Return whether a name is declared here, as opposed to used. A JSX tag uses the component that it names."""
    parent = name.parent
    return parent is None or (parent.child_by_field_name("name") == name and parent.type not in TAGS)


def is_reference(name: Node) -> bool:
    """Return whether a name stands for a variable here, as opposed to a property or a declaration."""
    return name.type != "property_identifier" and not is_declared_here(name)


def exported_as(code: Code, names: set[str]) -> set[str]:
    return {
        exported
        for exported, exports in exports_of(code).items()
        for node, path in exports
        if path is None and key_of(code, node.child_by_field_name("name") or node) in names
    }
