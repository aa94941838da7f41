"""This module finds code that replaces a part of the WebMCP API, or relies on a part that browsers have removed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import ApiPatch, OldApi, RemovedUse
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import FUNCTIONS, Code
from embedlint.scripts.prefilter import names_of
from embedlint.scripts.removed_calls import calls_of, removed_calls
from embedlint.scripts.surroundings import Declaring
from embedlint.scripts.syntax.declarations import MEMBERS, assignments_to, mentions_of
from embedlint.scripts.syntax.folding import ConstantFolder, guards
from embedlint.scripts.syntax.invocations import Invocations, exported_as
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing

MAX_CALLER_DEPTH = 3

METHODS = ("registerTool", "getTools", "executeTool")
REMOVED_METHODS = ("unregisterTool", "clearContext")
_CURRENT, _OLD = ("document", "modelContext"), ("navigator", "modelContext")
_HOLDERS = (_CURRENT, (*_CURRENT, "__proto__"), (*_CURRENT, "constructor", "prototype"), ("ModelContext", "prototype"))
_ALWAYS = ((), ("document",), ("navigator",), ("ModelContext",), *_HOLDERS)
_DOCUMENTS = (("document",), ("Document", "prototype"))


class _Browser(ConstantFolder):
    """This folder decides tests for the API as today's browser would."""

    has_removed_parts = False

    def presence(self, thing: Outside) -> bool | None:
        path = () if thing.package else thing.path
        if path[:2] == _OLD or (path[:-1] in _HOLDERS and path[-1] in (*REMOVED_METHODS, "provideContext")):
            return self.has_removed_parts
        is_there = not thing.package and (path in _ALWAYS or (path[:-1] in _HOLDERS and path[-1] in METHODS))
        return True if is_there else super().presence(thing)


class _OldBrowser(_Browser):
    has_removed_parts = True


def api_uses(code: Code, files: Files, declaring: Declaring) -> Iterator[ApiPatch | RemovedUse]:
    browser, old = _Browser(files, declaring), _OldBrowser(files, declaring)
    for write, owner, member, value in _writes(code):
        if _replaces(write, owner, member, value, browser) and not _barrier(write, browser):
            yield ApiPatch(write.span, member)
    for call in Invocations(code, REMOVED_METHODS).places:
        for method in _api_methods(call, browser, _CURRENT, _OLD) & {*REMOVED_METHODS}:
            around = (node.type for node in code.around(call.node.start_byte))
            is_optional = "?." in code.text[call.callee.node.end_byte : call.part("arguments").node.start_byte]
            is_optional |= "?." in code.written(call.callee.node) and not _api_methods(call, browser, _CURRENT)
            is_guarded = is_optional or "try_statement" in around or bool(_barrier(call, browser))
            yield RemovedUse(call.span, OldApi(method), is_guarded)
    calls = calls_of(code, browser, _CURRENT, "registerTool", "getTools")
    barriers = [_barrier(call, browser) for call in calls]
    if calls and barriers[0] and all(barriers) and not _barrier(calls[0], old):
        yield RemovedUse(barriers[0].bare.span, OldApi.NAVIGATOR)
    yield from removed_calls(code, browser)


def _api_methods(call: Place, browser: ConstantFolder, *receivers: tuple[str, ...]) -> set[str]:
    return {path[-1] for path in browser.global_paths(call.function) if path[:-1] in receivers}


def _barrier(place: Place, browser: ConstantFolder, depth: int = 0) -> Place | None:
    """Return the condition that keeps some code from running, where it stands or wherever its function is called."""
    for condition, needed in guards(place):
        if browser.truth(condition) is (not needed):
            return condition
    code = place.code
    functions = (node for node in code.around(place.node.start_byte) if node.type in FUNCTIONS)
    names = next(filter(None, ({*names_of(code, function)} for function in functions)), set())
    if depth == MAX_CALLER_DEPTH or exported_as(code, names):
        return None
    mentions = [node for name in names for node in mentions_of(code, name) if node.parent]
    uses = [node for node in mentions if node.parent and node.parent.child_by_field_name("name") != node]
    barriers = [_barrier(Place(code, node), browser, depth + 1) for node in uses] if len(uses) < 5 else []
    return barriers[0] if barriers and all(barriers) else None


def _writes(code: Code) -> Iterator[tuple[Place, Place, str, Place]]:
    """Yield each write of a property that is named like a part of the API, with its object, name and value."""
    named = [name for name in (*METHODS, "modelContext") if mentions_of(code, name)]
    for name in named:
        for write in (Place(code, node) for node in assignments_to(code, name) if node.type == "assignment_expression"):
            if (target := write.part("left").bare).node.type in MEMBERS:
                yield write, target.part("object"), name, write.part("right")
    for call in Invocations(code, ("defineProperty", "defineProperties", "assign")).places if named else ():
        if len(given := call.arguments) > 1:
            keys = [
                given[1].key,
                *(entry.key or entry.part("key").key or entry.part("name").key for entry in given[1].children),
            ]
            yield from ((call, given[0], name, given[-1]) for name in named if name in keys)
    # `for (const name of ["registerTool", …]) api[name] = …`
    listed = [name for name in METHODS if any(node.type == "string_fragment" for node in mentions_of(code, name))]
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
    made = [thing.made_by if isinstance(thing, Outside) else thing for thing in given]
    if any(isinstance(evaluated, Place) and _mentions_api(evaluated, browser) for evaluated in made):
        return True
    is_in_function = any(
        any(names_of(write.code, node)) for node in write.code.around(write.node.start_byte) if node.type in FUNCTIONS
    )
    return write.node.type == "call_expression" and not is_in_function and not any(guards(write))


def _holds_methods(thing: Outside, browser: ConstantFolder) -> bool:
    if thing.path[1:] == ("getPrototypeOf", CALLED) and thing.made_by:
        return any(outside.path == _CURRENT for given in thing.made_by.arguments for outside in browser.outside(given))
    return not thing.package and thing.path in _HOLDERS


def _is_api(thing: Thing, browser: ConstantFolder) -> bool:
    if not isinstance(thing, Outside):
        return False
    return thing.path[:2] == _OLD or any(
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
    return any(thing.path[:2] == _CURRENT for place in places for thing in browser.outside(place))
