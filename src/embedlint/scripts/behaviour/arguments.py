"""This module determines where a tool's arguments go, and what else a condition in its code may depend on."""

from __future__ import annotations

from typing import TypeGuard

from embedlint.data.clients import HTTP_CLIENTS
from embedlint.interp.js.declarations import CALLS, MEMBERS
from embedlint.parsers.javascript import FUNCTIONS
from embedlint.scripts.behaviour.requests import client_of
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.places import CALLED, LITERALS, Evaluated, Outside, Place, Thing, expression_of

MAX_SOURCES = 150  # expressions that are looked at for one value

INPUT = Outside("<input>", ())  # the first argument of `execute`
WHOLE = ""  # in the place of a field's name: all of the input

# Calls that hand a value on as it is, for all that a check cares: by their argument, or by their receiver.
_CARRY_ARGUMENT = ("stringify", "URLSearchParams", "URL", "Request", "String", "assign", "structuredClone")
_CARRY_RECEIVER = ("trim", "toString", "toLowerCase", "toUpperCase", "join")
_CONTAINERS = ("object", "array", "template_string", "template_substitution")
_CONSTANTS = (*LITERALS, *FUNCTIONS, "undefined", "string_fragment", "regex_pattern", "regex_flags")
# What neither shows anything to the user nor stands for the state of the page.
_PURE_GLOBALS = frozenset(
    """JSON Object Array Math Number String Boolean Date RegExp Map Set Error TypeError RangeError URL URLSearchParams
    FormData Headers Request AbortSignal AbortController XMLHttpRequest crypto console parseInt parseFloat isNaN
    encodeURIComponent structuredClone undefined""".split()  # noqa: SIM905
)
_PURE_METHODS = ("test", "includes", "has", "find", "some", "every", "indexOf", "json", "text", "length", "size")


def carried(place: Place, folder: ConstantFolder) -> set[str]:
    """Return the fields of the input that a value holds unchanged."""
    things = folder.ingredients(place, _carried_parts, MAX_SOURCES)
    return {"".join(thing.path[:1]) for thing in things if is_input(thing) and not thing.made_by}


def _carried_parts(thing: Thing) -> list[Place]:
    if (place := expression_of(thing)) is None:
        return []
    if place.node.type in CALLS:
        callee = place.callee
        if callee.node.type in MEMBERS and callee.key in _CARRY_RECEIVER:
            return [callee.part("object")]
        return place.arguments if callee.key in _CARRY_ARGUMENT else []
    if place.node.type == "pair":
        return [place.part("value")]
    return place.children if place.node.type in _CONTAINERS or place.operator == "+" else []


def sources(place: Place, folder: ConstantFolder) -> list[Thing]:
    """Return what an expression is worked out from, through its operators and the calls that only compute."""
    return [thing for thing in folder.ingredients(place, _operands, MAX_SOURCES) if not _operands(thing)]


def _operands(thing: Thing) -> list[Place]:
    if (made := expression_of(thing)) and made.node.type in CALLS:
        return made.arguments if is_pure(thing) else []
    return thing.children if isinstance(thing, Place) and thing.node.type not in (*MEMBERS, *FUNCTIONS) else []


def is_input(thing: Thing) -> TypeGuard[Outside]:
    return isinstance(thing, Outside) and thing.package == INPUT.package


def is_pure(thing: Thing) -> bool:
    """Return whether it is a constant, the input, a server's answer, or something computed from its own arguments."""
    if isinstance(thing, Outside):
        client, steps = client_of(thing)
        last = next((step for step in reversed(steps) if step != CALLED), "")
        is_answer = client in HTTP_CLIENTS and client.lower() not in ("$", "jquery")
        return is_input(thing) or is_answer or client in _PURE_GLOBALS or client == "zod" or last in _PURE_METHODS
    if isinstance(thing, Place):
        named = thing.callee if thing.node.type in CALLS else thing
        is_pure_method = thing.node.type in (*CALLS, *MEMBERS) and named.key in _PURE_METHODS
        return is_pure_method or thing.node.type in _CONSTANTS
    return isinstance(thing, Evaluated)
