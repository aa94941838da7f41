"""This module finds code that calls or observes tools in a way that only earlier drafts of WebMCP allowed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import OldApi, RemovedUse
from embedlint.parsers.javascript import Code
from embedlint.scripts.syntax.declarations import MEMBERS, mentions_of
from embedlint.scripts.syntax.folding import ConstantFolder, guards
from embedlint.scripts.syntax.invocations import Invocations
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing

_CONTEXT = ("document", "modelContext")
_TESTING = ("navigator", "modelContextTesting")
_OLD_CONTEXT = ("navigator", "modelContext")
_METHODS = ("registerTool", "getTools", "executeTool")
# Earlier drafts and polyfills had these.
_OLD_METHODS = ("provideContext", "registerTools", "addTool", "listTools", "callTool")
_EVENTS = ("toolactivated", "toolchange", "toolcancel")
_FROM_CLIENT = r",\s*\{[^{}]*\brequestUserInteraction\b[^{}]*\}[^(){}]*\)"  # `execute(input, { … })`


def removed_calls(code: Code, folder: ConstantFolder) -> Iterator[RemovedUse]:
    yield from _user_interactions(code)
    yield from _unregistrations(code, folder)
    yield from _window_listeners(code, folder)
    yield from _missing_methods(code, folder)
    executions = calls_of(code, folder, _CONTEXT, "executeTool")
    queries = calls_of(code, folder, _CONTEXT, "getTools")
    yield from _old_arguments(executions, folder)
    if queries:
        yield from _parsed_schemas(code)
    # Beside the current API, the testing interface is a fallback.
    if not executions and not queries:
        for call in calls_of(code, folder, _TESTING, "listTools", "getTools", "executeTool")[:1]:
            yield RemovedUse(call.span, OldApi.TESTING, _is_optional(call, _TESTING[-1]))


def _missing_methods(code: Code, folder: ConstantFolder) -> Iterator[RemovedUse]:
    """Yield the first call that reaches nothing, in code that never calls the current API."""
    if not calls_of(code, folder, _CONTEXT, *_METHODS):
        calls = calls_of(code, folder, _OLD_CONTEXT, *_METHODS, *_OLD_METHODS)
        calls += calls_of(code, folder, _CONTEXT, *_OLD_METHODS)
        yield from (RemovedUse(call.callee.span, OldApi.MISSING_METHOD) for call in calls[:1])


def calls_of(code: Code, folder: ConstantFolder, receiver: tuple[str, ...], *methods: str) -> list[Place]:
    paths = {(*receiver, method) for method in methods}
    return [
        call for call in Invocations(code, methods).places if paths.intersection(folder.global_paths(call.function))
    ]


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


def _unregistrations(code: Code, folder: ConstantFolder) -> Iterator[RemovedUse]:
    for call in calls_of(code, folder, (*_CONTEXT, "registerTool", CALLED), "unregister"):
        yield RemovedUse(call.span, OldApi.UNREGISTER, _is_optional(call, "unregister"))
    # Some drafts returned the function itself.
    for name in dict.fromkeys(re.findall(r"([\w$]+)\s*=\s*(?:await\s+)?[\w$.?!]*\.registerTool\(", code.text)):
        for call in Invocations(code, [name]).places:
            if any(callee.path == (*_CONTEXT, "registerTool", CALLED) for callee in folder.outside(call.function)):
                yield RemovedUse(call.span, OldApi.UNREGISTER, _is_optional(call, name))


def _window_listeners(code: Code, folder: ConstantFolder) -> Iterator[RemovedUse]:
    """Yield the listeners for an event that the code neither dispatches nor also listens for in the right place."""
    # Drawing programs have a `toolchange` of their own.
    for event in _EVENTS if "modelContext" in code.text else _EVENTS[:1]:
        mentions = [node for node in mentions_of(code, event) if node.type == "string_fragment"]
        calls = [Place(code, list(code.around(mention.start_byte))[:4][-1]) for mention in mentions]
        at_window = [call for call in calls if _is_window_method(call, folder)]
        if len(at_window) == len(calls):
            added = (call for call in at_window if call.callee.key == "addEventListener")
            yield from (RemovedUse(call.arguments[0].span, OldApi.WINDOW_EVENT) for call in added)


def _is_window_method(call: Place, folder: ConstantFolder) -> bool:
    callees = folder.things(call.callee)
    return all(isinstance(callee, Outside) and callee.path[:-1] in ((), ("document",)) for callee in callees) and (
        call.callee.key.endswith("EventListener")
    )


def _old_arguments(executions: list[Place], folder: ConstantFolder) -> Iterator[RemovedUse]:
    """Yield the arguments that are strings in every call. Code that tries both forms works in either browser."""
    for position, part in enumerate((OldApi.TOOL_BY_NAME, OldApi.STRING_INPUT)):
        given = [call.arguments[position] for call in executions if position < len(call.arguments)]
        if all(all(map(_is_string, folder.things(argument))) for argument in given):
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
            is_caught = any(outer.node.type == "try_statement" for outer in call.ancestors)
            yield RemovedUse(call.span, OldApi.STRING_SCHEMA, is_caught)
