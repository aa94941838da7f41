"""This module finds what an expression may stand for by walking back through declarations, without evaluating it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from embedlint.interp.js.declarations import (
    CALLS,
    CLASSES,
    MEMBERS,
    REST,
    NameDeclaration,
    assignments_to,
    declaration_of,
    declared_in,
    exports_of,
    values_assigned_to,
)
from embedlint.interp.js.files import Files
from embedlint.interp.js.objects import Obj
from embedlint.parsers.javascript import FUNCTIONS, Code, part, parts, unwrapped
from embedlint.scripts.surroundings import Declaring
from embedlint.scripts.syntax.places import (
    CALLED,
    LITERALS,
    UNDEFINED,
    Evaluated,
    Instance,
    ModuleSyntax,
    Outside,
    Place,
    Thing,
    argument_for,
    captured,
    entered,
    is_class,
    is_function,
    returned_by,
    things_of,
    this_at,
)

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 30  # declarations, members and calls between an expression and what it stands for
MAX_STEPS = 400  # for one question
MAX_THINGS = 8  # alternatives for one expression

_GLOBAL_OBJECT = ("window", "self", "globalThis")
# Functions of frameworks that give back their argument, what it returns, an instance of it, or a box that holds it.
_SAME = ("useCallback", "useEffectEvent", "memo", "forwardRef", "markRaw", "reactive", "freeze", "debounce", "throttle")
_RESULT = ("useMemo", "lazy", "dynamic", "next/dynamic", "defineAsyncComponent")
_INSTANCE = ("inject",)
_BOXES = {"useRef": "current", "ref": "value", "shallowRef": "value"}


class Tracer:
    """An expression that cannot be followed further stands for itself, so the answer is never empty."""

    def __init__(self, files: Files, declaring: Declaring = lambda name, code: ()) -> None:
        self._files = files
        self._declaring = declaring
        self._active: set[Place] = set()
        self._spreading: set[Node] = set()
        self._steps = self._cuts = 0
        self._known: dict[Place, list[Thing]] = {}

    def things(self, place: Place) -> list[Thing]:
        place = place.bare
        if place in self._known:
            return self._known[place].copy()
        self._steps = self._steps + 1 if self._active else 0
        if place in self._active or len(self._active) > MAX_DEPTH or self._steps > MAX_STEPS:
            self._cuts += 1
            return [place]
        cuts = self._cuts
        self._active.add(place)
        try:
            found = list(dict.fromkeys(self._follow(place)))[:MAX_THINGS] or [place]
        finally:
            self._active.discard(place)
        # An answer that a cycle or a limit cut short depends on the question that it was a part of.
        if self._cuts == cuts or not self._active:
            self._known[place] = found.copy()
        return found

    def member(self, things: Iterable[Thing], *path: str) -> list[Thing]:
        """Return what a property may stand for, which is nothing where nothing is known to have it."""
        found = list(things)
        for name in path:
            found = found if name == REST else [evaluated for thing in found for evaluated in self._member(thing, name)]
        return found

    def outside(self, place: Place) -> list[Outside]:
        return [thing for thing in self.things(place) if isinstance(thing, Outside)]

    def global_paths(self, place: Place) -> list[tuple[str, ...]]:
        """Return the paths from the global object that an expression may stand for."""
        return [thing.path for thing in self.outside(place) if not thing.package]

    def ingredients(self, place: Place, operands_of: Callable[[Thing], Sequence[Place]], limit: int) -> Iterator[Thing]:
        """Yield what an expression stands for, and then what the operands of those things stand for, to any depth.

        `limit` is the number of expressions that are looked at.
        """
        pending = [place]
        for current in pending:
            for thing in self.things(current) if len(pending) < limit else ():
                pending += [operand for operand in operands_of(thing) if operand not in pending]
                yield thing

    def _follow(self, place: Place) -> Iterable[Thing]:
        kind = place.node.type
        if kind in ("identifier", "shorthand_property_identifier"):
            return self._variable(place, place.key)
        if kind in MEMBERS:
            return self._property(place)
        if kind in CALLS:
            return self._call(place)
        if kind == "this":
            return this_at(place)
        if kind == "spread_element":  # of a rest parameter, which stands for its first item
            return self.things(place.children[0])
        return [thing for field in self._alternatives(place) for thing in self.things(place.part(field))]

    def _alternatives(self, place: Place) -> tuple[str, ...]:
        """Return the parts of an expression that may be its value."""
        if place.node.type == "ternary_expression":
            return ("consequence", "alternative")
        if place.node.type == "assignment_expression" or place.operator in ("&&", "||=", "??="):
            return ("right",)
        return ("left", "right") if place.operator in ("||", "??") else ()

    def _key(self, member: Place) -> str:
        return member.key

    def _variable(self, place: Place, name: str) -> Iterator[Thing]:
        declaration = declaration_of(place.code, place.node, name)
        if declaration is None:
            yield from self._global(place.code, name)
            return
        found = self._initial(place, declaration)
        if declaration.default and (not found or any(map(_may_be_missing, found))):
            found = [thing for thing in found if thing != UNDEFINED] + self.things(place.at(declaration.default))
        for value in values_assigned_to(place.code, name).get(declaration, ()):
            found += self.things(place.at(value))
        yield from found or [Place(place.code, declaration.name)]

    def _global(self, code: Code, name: str) -> Iterator[Thing]:
        if name in _GLOBAL_OBJECT:
            yield Outside("", ())
            return
        homes = self._declaring(name, code)
        spellings = (name, *(f"{global_object}.{name}" for global_object in _GLOBAL_OBJECT))
        for home in homes:
            if declaration := declared_in(home, home.root).get(name):
                yield from self.things(Place(home, declaration.name))
        for home in (code, *homes):
            for assignment in assignments_to(home, name):
                if home.written(part(assignment, "left")) in spellings:
                    yield from self.things(Place(home, part(assignment, "right")))
        if not homes:
            yield Outside("", (name,))

    def _initial(self, place: Place, declaration: NameDeclaration) -> list[Thing]:
        holder = place.at(declaration.holder)
        if declaration.position is None:
            if holder.node.type == "import_statement":
                return self.member(self._module(holder.part("source")), *declaration.path)
            if holder.node.type in FUNCTIONS or holder.node.type in CLASSES:
                return [holder]
            if holder.node.type == "variable_declarator":
                value = holder.node.child_by_field_name("value")
                return self.member(self.things(holder.at(value)), *declaration.path) if value else []
        given = argument_for(holder, declaration)
        if given:
            return self.member(self.things(given) if isinstance(given, Place) else [given], *declaration.path)
        return captured(place, declaration) or [Place(place.code, declaration.name)]

    def _module(self, specifier: Place) -> list[Thing]:
        name = specifier.key if specifier.node.type == "string" else ""
        if source := self._files.resolve(name, specifier.code.source) if name else None:
            return [] if source.path.endswith(".json") else [ModuleSyntax(self._files.code(source))]
        return [Outside(name, ())] if name else []

    def _property(self, place: Place) -> Iterator[Thing]:
        if not (name := self._key(place)):
            return
        owners = self.things(place.part("object"))
        if owners == [Outside("", ())]:
            declaration = declared_in(place.code, place.code.root).get(name)
            is_own = declaration and declaration.holder.type == "function_declaration"
            yield from [place.at(declaration.holder)] if declaration and is_own else self._global(place.code, name)
            return
        yield from self.member(owners, name)
        if not any(isinstance(owner, Outside) and CALLED not in owner.path for owner in owners):
            yield from self.assigned(place, owners, name)

    def assigned(self, place: Place, owners: Sequence[Thing], name: str) -> Iterator[Thing]:
        for assignment in map(place.at, assignments_to(place.code, name)[:MAX_THINGS]):
            target = assignment.at(unwrapped(part(assignment.node, "left")))
            if target.node.type in MEMBERS and not set(owners).isdisjoint(self.things(target.part("object"))):
                yield from self.things(assignment.part("right"))

    def _member(self, thing: Thing, name: str) -> Iterable[Thing]:
        if thing == UNDEFINED:
            return [thing]
        if isinstance(thing, Outside):
            box = thing.path[-2] if thing.path[1:] and thing.path[-1] == CALLED else ""
            if _BOXES.get(box) == name and thing.made_by:
                return [evaluated for given in thing.made_by.arguments[:1] for evaluated in self.things(given)]
            if box == "useMutation" and name in ("mutate", "mutateAsync") and thing.made_by:
                options = [evaluated for given in thing.made_by.arguments[:1] for evaluated in self.things(given)]
                return self.member(options, "mutationFn") or options
            return [thing._replace(path=(*thing.path, name))]
        if isinstance(thing, Evaluated):
            held = thing.value.props.get(name) if isinstance(thing.value, Obj) else None
            return things_of(held) if held else ()
        if isinstance(thing, ModuleSyntax):
            return self._export(thing.code, name, set())
        if isinstance(thing, Instance):
            found = (self._class_member(made, name) for made in self._lineage(thing.of))
            return next(filter(None, found), None) or self.assigned(thing.of, [thing], name)
        if thing.node.type in CLASSES:
            return self._class_member(thing, name)
        return self._entry(thing, name) if thing.node.type == "object" else ()

    def _entry(self, literal: Place, name: str) -> list[Thing]:
        for entry in map(literal.at, reversed(parts(literal.node))):
            if entry.node.type == "spread_element":
                if found := self._spread_entry(entry, name):
                    return found
            elif name in (entry.key, entry.part("key").key, entry.part("name").key):
                return self.things(entry.part("value") if entry.node.type == "pair" else entry)
        return []

    def _spread_entry(self, spread: Place, name: str) -> list[Thing]:
        """Return a property of what an object literal spreads, which in `a = {...a}` is the literal itself."""
        if spread.node in self._spreading or len(self._spreading) > MAX_DEPTH:
            return []
        self._spreading.add(spread.node)
        try:
            return self.member(self.things(spread.children[0]), name)
        finally:
            self._spreading.discard(spread.node)

    def _class_member(self, made: Place, name: str) -> list[Thing]:
        for entry in map(made.at, parts(part(made.node, "body"))):
            if name in (entry.part("name").key, entry.part("property").key):
                if entry.node.type in FUNCTIONS:
                    return [entry]
                if entry.node.child_by_field_name("value"):
                    return self.things(entry.part("value"))
            elif entry.part("name").key == "constructor":  # Angular's `constructor(private http: HttpClient)`
                for parameter in entry.part("parameters").children:
                    if parameter.part("pattern").key == name and len(parameter.children) > 2:
                        return [
                            instance for kind in parameter.part("type").children for instance in self._instances(kind)
                        ]
        return []

    def _lineage(self, made: Place) -> Iterator[Place]:
        """Yield a class, and those that it extends."""
        classes = [made]
        for class_ in classes:
            yield class_
            for clause in (child.children[0] for child in class_.children if child.node.type == "class_heritage"):
                bases = self.things(clause.part("value") if clause.node.type == "extends_clause" else clause)
                classes += [base for base in bases if is_class(base) and base not in classes][
                    : MAX_THINGS - len(classes)
                ]

    def _instances(self, kind: Place) -> Iterator[Thing]:
        for thing in self._variable(kind, kind.key):
            if isinstance(thing, Outside):
                yield thing._replace(path=(*thing.path, CALLED))
            elif is_class(thing):
                yield Instance(thing)

    def _export(self, code: Code, name: str, seen: set[Code]) -> list[Thing]:
        seen.add(code)
        exports, found = exports_of(code), list[Thing]()
        for node, path in exports.get(name, ()):
            place = Place(code, node)
            found += self.things(place) if path is None else self.member(self._module(place.part("source")), *path)
        for node, _ in () if found else exports.get("", ()):
            whole = self.things(Place(code, node))
            found += whole if name == "default" else self.member(whole, name)
        for node, _ in () if found else exports.get("*", ()):
            for other in self._module(Place(code, part(node, "source"))):
                if isinstance(other, ModuleSyntax) and other.code not in seen and name in other.code.text:
                    found += self._export(other.code, name, seen)
        return found

    def _call(self, call: Place) -> Iterator[Thing]:
        callee, arguments = call.callee, call.arguments
        if callee.node.type == "import" or (callee.node.type == "identifier" and callee.key == "require"):
            yield from (thing for specifier in arguments[:1] for thing in self._module(specifier))
        elif callee.node.type in MEMBERS and callee.key in ("bind", "catch", "finally"):
            yield from self.things(callee.part("object"))
        elif callee.node.type in MEMBERS and callee.key == "then" and arguments:
            yield from self._results(self.things(arguments[0]), [callee.part("object")])
        else:
            for thing in self.things(callee):
                if isinstance(thing, Outside):
                    yield from self._outside_call(thing, call)
                elif is_class(thing):
                    yield Instance(Place(thing.code, thing.node))
                else:
                    yield from self._results([thing], arguments)

    def _outside_call(self, callee: Outside, call: Place) -> list[Thing]:
        name = next((step for step in reversed(callee.path) if step != "default"), callee.package)
        if name not in (*_SAME, *_RESULT, *_INSTANCE) or not call.arguments:
            return [Outside(callee.package, (*callee.path, CALLED), call)]
        if name in _INSTANCE:
            return list(self._instances(call.arguments[0]))
        given = self.things(call.arguments[0])
        return given if name in _SAME else list(self._results(given, ()))

    def _results(self, functions: Iterable[Thing], arguments: Sequence[Place]) -> Iterator[Thing]:
        for function in functions:
            if is_function(function):
                body = entered(function, arguments)
                for returned in returned_by(body.node):
                    yield from self.things(body.at(returned))


def _may_be_missing(thing: Thing) -> bool:
    return not isinstance(thing, Place) or thing.node.type not in LITERALS
