"""This module finds code that calls or observes tools in a way that only earlier drafts of WebMCP allowed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import OldApi, RemovedUse
from embedlint.interp.js.declarations import MEMBERS
from embedlint.parsers.javascript import Code
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.invocations import Invocations
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing, strings_spelling
from embedlint.scripts.syntax.reach import barrier, guards

METHODS = ("registerTool", "getTools", "executeTool")
REMOVED_METHODS = ("unregisterTool", "clearContext")
CONTEXT, OLD_CONTEXT = ("document", "modelContext"), ("navigator", "modelContext")
METHOD_HOLDERS = (
    CONTEXT,
    (*CONTEXT, "__proto__"),
    (*CONTEXT, "constructor", "prototype"),
    ("ModelContext", "prototype"),
)
_ALWAYS = ((), ("document",), ("navigator",), ("ModelContext",), *METHOD_HOLDERS)
_TESTING = ("navigator", "modelContextTesting")
# Earlier drafts and polyfills had these.
_OLD_METHODS = ("provideContext", "registerTools", "addTool", "listTools", "callTool")
_EVENTS = ("toolactivated", "toolchange", "toolcancel")
_FROM_CLIENT = r",\s*\{[^{}]*\brequestUserInteraction\b[^{}]*\}[^(){}]*\)"  # `execute(input, { … })`


class ApiBrowser(ConstantFolder):
    """This folder decides tests for the API as today's browser would."""

    has_removed_parts = False

    def presence(self, thing: Outside) -> bool | None:
        path = () if thing.package else thing.path
        method = path[-1] if path[:-1] in METHOD_HOLDERS else ""
        if path[:2] == OLD_CONTEXT or method in (*REMOVED_METHODS, "provideContext"):
            return self.has_removed_parts
        return True if not thing.package and (path in _ALWAYS or method in METHODS) else super().presence(thing)

    def barrier_to(self, place: Place) -> Place | None:
        """Return the condition that keeps some code from running in this browser."""
        return barrier(place, lambda condition, needed: self.truth(condition) is (not needed), through_methods=True)

    def calls(self, code: Code, receiver: tuple[str, ...], *methods: str) -> list[Place]:
        """Return the calls of these methods of a global object."""
        paths = {(*receiver, method) for method in methods}
        return [
            call for call in Invocations(code, methods).places if paths.intersection(self.global_paths(call.function))
        ]


class OldApiBrowser(ApiBrowser):
    has_removed_parts = True


def removed_calls(code: Code, browser: ApiBrowser, old: OldApiBrowser) -> Iterator[RemovedUse]:
    yield from _removed_methods(code, browser)
    yield from _tests_for_old_api(code, browser, old)
    yield from _user_interactions(code)
    yield from _unregistrations(code, browser)
    yield from _window_listeners(code, browser)
    yield from _missing_methods(code, browser)
    executions = browser.calls(code, CONTEXT, "executeTool")
    queries = browser.calls(code, CONTEXT, "getTools")
    yield from _old_arguments(executions, browser)
    if queries:
        yield from _parsed_schemas(code)
    # Beside the current API, the testing interface is a fallback.
    if not executions and not queries:
        for call in browser.calls(code, _TESTING, "listTools", "getTools", "executeTool")[:1]:
            yield RemovedUse(call.span, OldApi.TESTING, _is_optional(call, _TESTING[-1]))


def _removed_methods(code: Code, browser: ApiBrowser) -> Iterator[RemovedUse]:
    for method in REMOVED_METHODS:
        on_current = browser.calls(code, CONTEXT, method)
        for call in dict.fromkeys((*on_current, *browser.calls(code, OLD_CONTEXT, method))):
            is_optional = "?." in code.text[call.callee.node.end_byte : call.part("arguments").node.start_byte]
            is_optional |= "?." in code.written(call.callee.node) and call not in on_current
            yield RemovedUse(
                call.span, OldApi(method), is_optional or _is_caught(call) or bool(browser.barrier_to(call))
            )


def _tests_for_old_api(code: Code, browser: ApiBrowser, old: OldApiBrowser) -> Iterator[RemovedUse]:
    """Yield the test for a removed part that keeps every call of the current API from running."""
    calls = browser.calls(code, CONTEXT, "registerTool", "getTools")
    barriers = [browser.barrier_to(call) for call in calls]
    if calls and barriers[0] and all(barriers) and not old.barrier_to(calls[0]):
        yield RemovedUse(barriers[0].bare.span, OldApi.NAVIGATOR)


def _is_caught(call: Place) -> bool:
    return any(outer.node.type == "try_statement" for outer in call.ancestors)


def _missing_methods(code: Code, browser: ApiBrowser) -> Iterator[RemovedUse]:
    """Yield the first call that reaches nothing, in code that never calls the current API."""
    if not browser.calls(code, CONTEXT, *METHODS):
        calls = browser.calls(code, OLD_CONTEXT, *METHODS, *_OLD_METHODS)
        calls += browser.calls(code, CONTEXT, *_OLD_METHODS)
        yield from (RemovedUse(call.callee.span, OldApi.MISSING_METHOD) for call in calls[:1])


def _is_optional(call: Place, name: str) -> bool:
    """Return whether the call is skipped where `name` is missing."""
    if re.search(rf"\b{name}\s*\?\.", call.span.text):
        return True
    return any(name in condition.span.text for condition, _ in guards(call))


def _user_interactions(code: Code) -> Iterator[RemovedUse]:
    name = OldApi.USER_INTERACTION.value
    for call in Invocations(code, [name]).places:
        is_method = call.callee.node.type in MEMBERS and call.callee.part("object").key != "this"
        is_from_client = call.callee.node.type == "identifier" and re.search(_FROM_CLIENT, code.text)
        if call.callee.key == name and (is_method or is_from_client):
            yield RemovedUse(call.callee.span, OldApi.USER_INTERACTION, _is_optional(call, name))


def _unregistrations(code: Code, browser: ApiBrowser) -> Iterator[RemovedUse]:
    for call in browser.calls(code, (*CONTEXT, "registerTool", CALLED), "unregister"):
        yield RemovedUse(call.span, OldApi.UNREGISTER, _is_optional(call, "unregister"))
    # Some drafts returned the function itself.
    for name in dict.fromkeys(re.findall(r"([\w$]+)\s*=\s*(?:await\s+)?[\w$.?!]*\.registerTool\(", code.text)):
        for call in Invocations(code, [name]).places:
            if any(callee.path == (*CONTEXT, "registerTool", CALLED) for callee in browser.outside(call.function)):
                yield RemovedUse(call.span, OldApi.UNREGISTER, _is_optional(call, name))


def _window_listeners(code: Code, browser: ApiBrowser) -> Iterator[RemovedUse]:
    """Yield the listeners for an event that the code neither dispatches nor also listens for in the right place."""
    # Drawing programs have a `toolchange` of their own.
    for event in _EVENTS if "modelContext" in code.text else _EVENTS[:1]:
        calls = [string.receiving_call for string in strings_spelling(code, event)]
        at_window = [call for call in calls if call and _is_window_method(call, browser)]
        if len(at_window) == len(calls):
            added = (call for call in at_window if call.callee.key == "addEventListener")
            yield from (RemovedUse(call.arguments[0].span, OldApi.WINDOW_EVENT) for call in added)


def _is_window_method(call: Place, browser: ApiBrowser) -> bool:
    callees = browser.things(call.callee)
    return all(isinstance(callee, Outside) and callee.path[:-1] in ((), ("document",)) for callee in callees) and (
        call.callee.key.endswith("EventListener")
    )


def _old_arguments(executions: list[Place], browser: ApiBrowser) -> Iterator[RemovedUse]:
    """Yield the arguments that are strings in every call. Code that tries both forms works in either browser."""
    for position, part in enumerate((OldApi.TOOL_BY_NAME, OldApi.STRING_INPUT)):
        given = [call.arguments[position] for call in executions if position < len(call.arguments)]
        if all(all(map(_is_string, browser.things(argument))) for argument in given):
            yield from (RemovedUse(argument.span, part) for argument in given)


def _is_string(thing: Thing) -> bool:
    if isinstance(thing, Outside):
        return thing.path == ("JSON", "stringify", CALLED)
    return isinstance(thing, Place) and thing.node.type in ("string", "template_string")


def _parsed_schemas(code: Code) -> Iterator[RemovedUse]:
    for call in Invocations(code, ["parse"]).places:
        if call.callee.part("object").key != "JSON" or not call.arguments:
            continue
        given = call.arguments[0].bare
        schema = given.part("left").bare if given.operator in ("||", "??") else given
        tests_type = any("typeof" in condition.span.text for condition, _ in guards(call))
        if schema.node.type in MEMBERS and schema.key == "inputSchema" and not tests_type:
            yield RemovedUse(call.span, OldApi.STRING_SCHEMA, _is_caught(call))
