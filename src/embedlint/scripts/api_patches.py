"""This module finds code that replaces a part of the WebMCP API."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import ApiPatch
from embedlint.interp.js.declarations import MEMBERS, assignments_to, mentions_of, names_of
from embedlint.parsers.javascript import FUNCTIONS, Code
from embedlint.scripts.removed_calls import CONTEXT, METHOD_HOLDERS, METHODS, OLD_CONTEXT, ApiBrowser
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.invocations import Invocations
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing, expression_of, strings_spelling
from embedlint.scripts.syntax.reach import guards

_DOCUMENTS = (("document",), ("Document", "prototype"))


def api_patches(code: Code, browser: ApiBrowser) -> Iterator[ApiPatch]:
    for write, owner, member, value in _writes(code):
        if _replaces(write, owner, member, value, browser) and not browser.barrier_to(write):
            yield ApiPatch(write.span, member)


def _writes(code: Code) -> Iterator[tuple[Place, Place, str, Place]]:
    """Yield each write of a property that is named like a part of the API, with its object, name and value."""
    named = [name for name in (*METHODS, "modelContext") if mentions_of(code, name)]
    for name in named:
        for write in (Place(code, node) for node in assignments_to(code, name) if node.type == "assignment_expression"):
            if (target := write.part("left").bare).node.type in MEMBERS:
                yield write, target.part("object"), name, write.part("right")
    for call in Invocations(code, ("defineProperty", "defineProperties", "assign")).places if named else ():
        if len(given := call.arguments) > 1:
            keys = [given[1].key, *(key for key, _ in given[1].entries)]
            yield from ((call, given[0], name, given[-1]) for name in named if name in keys)
    # `for (const name of ["registerTool", …]) api[name] = …`
    listed = [name for name in METHODS if strings_spelling(code, name)]
    for match in re.finditer(r"\w\]\s*=[^=>]", code.text) if listed and not code.is_bulky else ():
        write = Place(code, next((node for node in code.around(match.end() - 2) if node.is_named), code.root))
        if write.node.type == "assignment_expression":
            yield write, write.part("left").bare.part("object"), listed[0], write.part("right")


def _replaces(write: Place, owner: Place, member: str, value: Place, browser: ConstantFolder) -> bool:
    given = browser.things(value)
    if write.node.type == "call_expression":
        given = browser.member(given, "value") or browser.member(given, member) or given
    if all(_is_api(thing, browser) for thing in given):
        return False  # it puts the original back, or keeps it where there is one
    owners = browser.outside(owner)
    if member != "modelContext":
        return any(_holds_methods(thing, browser) for thing in owners)
    if not any(thing.path in _DOCUMENTS for thing in owners):
        return False
    # An object that hands calls on to the original wraps it. Any other is a polyfill, unless nothing guards it.
    if any(made and _mentions_api(made, browser) for made in map(expression_of, given)):
        return True
    is_in_function = any(
        any(names_of(write.code, node)) for node in write.code.around(write.node.start_byte) if node.type in FUNCTIONS
    )
    return write.node.type == "call_expression" and not is_in_function and not any(guards(write))


def _holds_methods(thing: Outside, browser: ConstantFolder) -> bool:
    if thing.path[1:] == ("getPrototypeOf", CALLED) and thing.made_by:
        return any(outside.path == CONTEXT for given in thing.made_by.arguments for outside in browser.outside(given))
    return not thing.package and thing.path in METHOD_HOLDERS


def _is_api(thing: Thing, browser: ConstantFolder) -> bool:
    if not isinstance(thing, Outside):
        return False
    return thing.path[:2] == OLD_CONTEXT or any(
        _holds_methods(thing._replace(path=path), browser) for path in (thing.path, thing.path[:-1])
    )


def _mentions_api(value: Place, browser: ConstantFolder) -> bool:
    words = dict.fromkeys(re.findall(r"[A-Za-z_$][\w$]*", value.code.written(value.node)[:2_000]))
    inside = (
        node
        for word in words
        for node in mentions_of(value.code, word)
        if value.node.start_byte <= node.start_byte < value.node.end_byte
    )
    places = (value.at(node.parent if node.type == "property_identifier" and node.parent else node) for node in inside)
    return any(thing.path[:2] == CONTEXT for place in places for thing in browser.outside(place))
