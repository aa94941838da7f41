"""This module works out the strings and truth values of expressions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice, product
from typing import TYPE_CHECKING

from embedlint.core.values import HOLE, Scalar, Text
from embedlint.interp.js.coercion import agreed
from embedlint.interp.js.declarations import CALLS, MEMBERS
from embedlint.interp.js.objects import Obj
from embedlint.parsers.javascript import unescape
from embedlint.scripts.syntax.places import UNDEFINED, Evaluated, Outside, Place, Thing, expression_of, is_function
from embedlint.scripts.syntax.tracing import MAX_THINGS, Tracer

if TYPE_CHECKING:
    pass

MAX_FOLDS = 200  # for one question
MAX_NESTING = 16

EQUALITIES = {"===": True, "==": True, "!==": False, "!=": False}
_TRUTHS = {"true": True, "object": True, "array": True, "false": False, "null": False, "undefined": False}
_SAME_TEXT = ("toString", "trim", "toUpperCase", "toLowerCase", "replace")  # close enough for a method or a URL
_TEXT_OF_FIRST = ("URL", "String", "gql", "graphql")


class ConstantFolder(Tracer):
    """This tracer leaves out the side of a `?:`, `||` or `&&` which a known condition rules out."""

    _folds = _nesting = 0

    def presence(self, thing: Outside) -> bool | None:
        """Return whether a part of the browser or of a package exists."""
        return False if thing == UNDEFINED else None

    def truth(self, place: Place) -> bool | None:
        if not self._descend():
            return None
        try:
            return agreed(map(self._truth_of, self.things(place)))
        finally:
            self._nesting -= 1

    def strings(self, place: Place) -> list[str]:
        """Return each string that an expression may be, with a `HOLE` for an unknown part."""
        return self.strings_of(self.things(place))

    def strings_of(self, things: Iterable[Thing]) -> list[str]:
        if not self._descend():
            return [HOLE]
        try:
            return list(dict.fromkeys(text for thing in things for text in self._strings_of(thing)))
        finally:
            self._nesting -= 1

    def equal(self, left: Place, right: Place) -> bool | None:
        for one, other in ((left.bare, right.bare), (right.bare, left.bare)):
            is_typeof = one.operator == "typeof"
            if is_typeof or other.node.type in ("null", "undefined"):
                is_there = agreed(map(self._exists, self.things(one.part("argument") if is_typeof else one)))
                return None if is_there is None else is_there == (is_typeof and other.key != "undefined")
        lefts, rights = self.strings(left), self.strings(right)
        return None if HOLE in "".join(lefts + rights) else agreed(a == b for a, b in product(lefts, rights))

    def _descend(self) -> bool:
        self._folds = self._folds + 1 if self._nesting else 0
        has_room = self._nesting < MAX_NESTING and self._folds < MAX_FOLDS
        if has_room:
            self._nesting += 1
        return has_room

    def _alternatives(self, place: Place) -> tuple[str, ...]:
        if place.node.type == "ternary_expression":
            sides, first_wins = ("consequence", "alternative"), self.truth(place.part("condition"))
        elif place.operator in ("||", "??", "&&"):
            sides, holds = ("left", "right"), self.truth(place.part("left"))
            first_wins = None if holds is None else holds != (place.operator == "&&")
            if first_wins is None and place.operator == "&&" and self.truth(place.part("right")) is False:
                first_wins = False
        else:
            return super()._alternatives(place)
        return {True: sides[:1], False: sides[1:], None: sides}[first_wins]

    def _key(self, member: Place) -> str:
        if member.key or member.node.type != "subscript_expression":
            return member.key
        first, *others = self.strings(member.part("index"))
        return "" if others or HOLE in first else first

    def _exists(self, thing: Thing) -> bool | None:
        return self.presence(thing) if isinstance(thing, Outside) else None

    def _truth_of(self, thing: Thing) -> bool | None:
        if isinstance(thing, Outside):
            is_cast = thing.path == ("Boolean", "()") and thing.made_by and thing.made_by.arguments
            return self.truth(thing.made_by.arguments[0]) if is_cast and thing.made_by else self.presence(thing)
        if isinstance(thing, Evaluated):
            value = thing.value
            if isinstance(value, Scalar) or (isinstance(value, Text) and value.known):
                return bool(value.value)
            return True if isinstance(value, Obj) else None
        if not isinstance(thing, Place) or is_function(thing):
            return True
        if thing.operator == "!":
            holds = self.truth(thing.part("argument"))
            return None if holds is None else not holds
        if thing.operator in EQUALITIES:
            is_equal = self.equal(thing.part("left"), thing.part("right"))
            return None if is_equal is None else is_equal == EQUALITIES[thing.operator]
        if thing.operator == "in":
            held = self.member(self.things(thing.part("right")), thing.part("left").key)
            return agreed(map(self._exists, held))
        return bool(thing.key) if thing.node.type == "string" else _TRUTHS.get(thing.node.type)

    def _strings_of(self, thing: Thing) -> list[str]:
        if isinstance(thing, Evaluated) and isinstance(thing.value, Text):
            return [thing.value.value]
        if (place := expression_of(thing)) is None:
            return [HOLE]
        if place.node.type == "string":
            return [unescape(place.key)]
        if place.node.type == "template_string":
            return _joined(self._pieces(child) for child in place.children)
        if place.operator == "+":
            return _joined(self.strings(place.part(side)) for side in ("left", "right"))
        if place.node.type in CALLS:
            callee, given = place.callee, place.part("arguments")
            if callee.node.type in MEMBERS and callee.key in _SAME_TEXT:
                return self.strings(callee.part("object"))
            if callee.key in _TEXT_OF_FIRST and given.children:
                return self.strings(given if given.node.type == "template_string" else given.children[0])
        return [HOLE]

    def _pieces(self, piece: Place) -> list[str]:
        if piece.node.type == "template_substitution" and piece.children:
            return self.strings(piece.children[0])
        return [unescape(piece.code.written(piece.node))]


def _joined(pieces: Iterable[list[str]]) -> list[str]:
    return ["".join(choice) for choice in islice(product(*pieces), MAX_THINGS)]
