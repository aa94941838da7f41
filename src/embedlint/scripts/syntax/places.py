"""This module defines pieces of code, and the things that they may stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.interp.js.declarations import (
    CLASSES,
    MEMBERS,
    NameDeclaration,
    key_of,
    mentions_of,
    statements_in,
)
from embedlint.interp.js.objects import Closure, External, Scope, Val, options_of
from embedlint.parsers.javascript import FUNCTIONS, WRAPPERS, Code, part, parts, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Node

LITERALS = ("string", "template_string", "number", "object", "array", "regex", "true", "false", "null")
TAGS = ("jsx_opening_element", "jsx_self_closing_element")
CALLED = "()"  # as a step of a path: the result of a call or of `new`


class Place(NamedTuple):
    """A place is a piece of code, in one call of the function around it."""

    code: Code
    node: Node
    call: Activation | None = None

    def at(self, node: Node) -> Place:
        return Place(self.code, node, self.call)

    def part(self, field: str) -> Place:
        return self.at(part(self.node, field))

    @property
    def callee(self) -> Place:
        return self.at(unwrapped(self.node.child_by_field_name("function") or part(self.node, "constructor")))

    @property
    def arguments(self) -> list[Place]:
        return [self.at(node) for node in parts(self.node.child_by_field_name("arguments"))]

    @property
    def key(self) -> str:
        return key_of(self.code, self.node)

    @property
    def span(self) -> Span:
        return self.code.span(self.node)

    @property
    def children(self) -> list[Place]:
        return [self.at(node) for node in parts(self.node)]

    @property
    def parent(self) -> Place:
        return self.at(self.node.parent or self.node)

    @property
    def receiving_call(self) -> Place | None:
        """Return the call of which this piece is an argument."""
        return self.parent.parent if self.parent.node.type == "arguments" else None

    @property
    def entries(self) -> Iterator[tuple[str, Place]]:
        """Yield each key of an object literal with its value. A spread or a computed key has an empty name."""
        for entry in self.children if self.node.type == "object" else ():
            if entry.node.type == "pair":
                yield entry.part("key").key, entry.part("value")
            else:
                yield entry.key or entry.part("name").key, entry

    @property
    def ancestors(self) -> Iterator[Place]:
        """Yield the nodes around the start of this piece, innermost first."""
        return map(self.at, self.code.around(self.node.start_byte))

    @property
    def operator(self) -> str:
        return part(self.node, "operator").type

    @property
    def bare(self) -> Place:
        """Return the expression without the parentheses, casts and `await` around it."""
        return self.at(unwrapped(self.node)) if self.node.type in WRAPPERS else self

    @property
    def function(self) -> Place:
        """Return what a call runs: its callee, or the `f` of `f.call(…)`."""
        callee = self.callee
        return callee.part("object") if callee.node.type in MEMBERS and callee.key in ("call", "apply") else callee


class Outside(NamedTuple):
    """This is a global or a package's export, or what is reached from one: `navigator`, `usb`, `getDevices`, `()`."""

    package: str  # empty for a global
    path: tuple[str, ...]
    made_by: Place | None = None  # the last call on the path


class Instance(NamedTuple):
    of: Place  # a class


class ModuleSyntax(NamedTuple):
    code: Code


class Evaluated(NamedTuple):
    """This is a value that the evaluator worked out."""

    value: Val


Thing = Place | Outside | Instance | ModuleSyntax | Evaluated
UNDEFINED = Outside("", ("undefined",))


@record
class Activation:
    """An activation is one call of a function, or the variables that the evaluator saw a function capture."""

    function: Node | None
    arguments: Sequence[Place | Outside] = ()
    outer: Activation | None = None
    captured: Scope | None = None

    def chain(self) -> Iterator[Activation]:
        call: Activation | None = self
        while call:
            yield call
            call = call.outer


def is_class(thing: Thing) -> TypeGuard[Place]:
    return isinstance(thing, Place) and thing.node.type in CLASSES


def is_function(thing: Thing) -> TypeGuard[Place]:
    return isinstance(thing, Place) and thing.node.type in FUNCTIONS


def place_at(code: Code, position: int) -> Place:
    """Return the innermost piece of code that holds a position."""
    return Place(code, code.root.descendant_for_byte_range(position, position + 1) or code.root)


def expression_of(thing: Thing) -> Place | None:
    """Return the code that a thing is, or for something from outside the call that made it."""
    if isinstance(thing, Outside):
        return thing.made_by
    return thing if isinstance(thing, Place) else None


def strings_spelling(code: Code, text: str) -> list[Place]:
    """Return the string literals whose whole value is a text."""
    return [Place(code, node).parent for node in mentions_of(code, text) if node.type == "string_fragment"]


def is_in_noscript(code: Code, position: int) -> bool:
    """Return whether a position is inside a JSX `<noscript>`, of which a browser that runs scripts makes nothing."""
    elements = (node for node in code.around(position) if node.type == "jsx_element")
    return any(code.text.startswith("<noscript", node.start_byte) for node in elements)


def entered(function: Place, arguments: Sequence[Place | Outside]) -> Place:
    """Return a function's body, with its parameters bound."""
    return Place(function.code, part(function.node, "body"), Activation(function.node, arguments, function.call))


def things_of(value: Val) -> Iterator[Thing]:
    for option in options_of(value):
        if isinstance(option, Closure):
            yield Place(option.scope.code, option.node, Activation(None, captured=option.scope))
        else:
            yield Outside(option.package, option.path) if isinstance(option, External) else Evaluated(option)


def returned_by(body: Node) -> list[Node]:
    if body.type != "statement_block":
        return [body]
    return [value for statement in statements_in(body, "return_statement") for value in parts(statement)]


def captured(place: Place, declaration: NameDeclaration) -> list[Thing]:
    """Return the value that the evaluator gave a parameter or loop variable that a function captured."""
    name = place.code.written(declaration.name)
    for call in place.call.chain() if place.call else ():
        scope = call.captured
        while scope and scope.code is place.code:
            if name in scope.props and _is_around(scope, declaration, place.code):
                return list(things_of(scope.props[name]))
            scope = scope.parent
    return []


def _is_around(scope: Scope, declaration: NameDeclaration, code: Code) -> bool:
    """Return whether a scope was made inside what holds the declaration, so that its variable is no namesake."""
    if declaration.position is not None:
        return scope.function == declaration.holder
    holder = code.span(declaration.holder)
    return holder.start <= scope.span.start < holder.end


def argument_for(place: Place, parameter: NameDeclaration) -> Place | Outside | None:
    """Return what a parameter is given by the call that `place` is in, or by the promise that it waits for."""
    if parameter.position is None:
        return None
    for call in place.call.chain() if place.call else ():
        if call.function == parameter.holder:
            given = call.arguments[: parameter.position + 1]
            if any(isinstance(outside, Place) and outside.node.type == "spread_element" for outside in given[:-1]):
                return None
            return given[-1] if parameter.position < len(given) else UNDEFINED
    receiving = place.at(parameter.holder).receiving_call if parameter.position == 0 else None
    return receiving.callee.part("object") if receiving and receiving.callee.key == "then" else None


def this_at(place: Place) -> list[Thing]:
    for node in place.code.around(place.node.start_byte):
        if node.type == "class_body" and node.parent:
            return [Instance(Place(place.code, node.parent))]
        if node.type in FUNCTIONS and node.type != "arrow_function":
            holder = node.parent.parent if node.parent and node.parent.type == "pair" else node.parent
            if not holder or holder.type != "class_body":
                return [place.at(holder)] if holder and holder.type == "object" else []
    return []
