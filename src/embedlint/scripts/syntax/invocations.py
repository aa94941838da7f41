"""This module finds the calls of something by its name, and by the variables that hold it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from embedlint.interp.js.declarations import (
    ASSIGNMENTS,
    CALLS,
    MEMBERS,
    NAME_FIELDS,
    declared_by,
    declared_in,
    key_of,
    mentions_of,
    names_of,
)
from embedlint.parsers.javascript import WRAPPERS, Code, part, parts, unwrapped
from embedlint.scripts.syntax.places import TAGS, Place

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_ALIASES = 60  # for one search

_CARRIERS = frozenset({*MEMBERS, *WRAPPERS, "string", "binary_expression", "ternary_expression", "arguments"})
_HOLDERS = {**NAME_FIELDS, **dict.fromkeys(ASSIGNMENTS, "left"), "import_specifier": "alias", "pair_pattern": "value"}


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
