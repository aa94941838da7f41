"""This module finds the policy features that some code uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.core.content import FeatureUse
from embedlint.data.feature_calls import CALLS, EVENTS
from embedlint.interp.js.declarations import MEMBERS, declaration_of, mentions_of, names_of
from embedlint.parsers.javascript import FUNCTIONS, Code
from embedlint.scripts.syntax.invocations import Invocations
from embedlint.scripts.syntax.places import UNDEFINED, Activation, Outside, Place, Thing, strings_spelling
from embedlint.scripts.syntax.tracing import Tracer

MAX_CALLERS = 10  # of a function that is given its constraints

_CONSTRAINTS = ("video", "audio")
_TRUE = ("true", "object")


def feature_uses(calls: Invocations, tracer: Tracer) -> Iterator[tuple[Place, FeatureUse]]:
    for call in calls.places:
        if call.node.type.endswith("_expression") and (api := _api_called_by(call, tracer)):
            needs = CALLS[api]
            if not isinstance(needs, str):
                needs = " ".join(feature for option, feature in needs.items() if _asks_for(option, call, tracer))
            for feature in needs.split():
                if not has_fallback(call, feature):
                    yield call, FeatureUse(call.code.span(call.node), feature, api.rpartition(".")[2])


def event_uses(code: Code, events: Sequence[str]) -> Iterator[tuple[Place, FeatureUse]]:
    for event in events:
        for string in strings_spelling(code, event):
            if (call := string.receiving_call) and call.callee.key == "addEventListener":
                yield from ((call, FeatureUse(call.span, feature, event)) for feature in EVENTS[event].split())


def _api_called_by(call: Place, tracer: Tracer) -> str | None:
    functions = map(".".join, tracer.global_paths(call.function))
    methods = (f".{name}" for name in map(_method_name, tracer.things(call.function)) if name)
    return next((api for api in (*functions, *methods) if api in CALLS), None)


def _method_name(thing: Thing) -> str:
    """Return the name of an element's method. A method that the project or a package defines may do anything."""
    if isinstance(thing, Outside):
        return thing.path[-1] if thing.path[1:] and (not thing.package or "current" in thing.path) else ""
    return thing.key if isinstance(thing, Place) and thing.node.type in MEMBERS else ""


def _asks_for(option: str, call: Place, tracer: Tracer) -> bool:
    skipped = 1 if call.callee.key == "call" else 0  # `f.call` takes the receiver first
    for given in call.arguments[skipped : skipped + 1]:
        for place in (given, *_in_each_call(given)):
            options = [thing for thing in tracer.things(place) if _may_name(thing, option)]
            values = [tracer.member([thing], option) or _assigned(thing, option, tracer) for thing in options]
            if any(found and all(_is_set(value, option) for value in found) for found in values):
                return True
    return False


def _may_name(options: Thing, option: str) -> bool:
    """Return false for a kind of credential that the code never names, although unknown options have every member."""
    return option in _CONSTRAINTS or (isinstance(options, Place) and bool(mentions_of(options.code, option)))


def _assigned(options: Thing, name: str, tracer: Tracer) -> list[Thing]:
    return list(tracer.assigned(options, [options], name)) if isinstance(options, Place) else []


def _is_set(value: Thing, option: str) -> bool:
    kind = value.node.type if isinstance(value, Place) else ""
    # A constraint may be a flag that is always false here. No one names a kind of credential to leave it out.
    if option in _CONSTRAINTS:
        return kind in _TRUE
    return value != UNDEFINED and kind not in ("null", "undefined", "false")


def _in_each_call(given: Place) -> Iterator[Place]:
    """Yield an argument as it is in each call, in the same file, of the function or method around it."""
    code = given.code
    functions = (node for node in code.around(given.node.start_byte) if node.type in FUNCTIONS)
    for function in functions:
        if names := list(names_of(code, function)):
            for caller in Invocations(code, names).places[:MAX_CALLERS]:
                callee = caller.callee
                is_own_method = callee.node.type in MEMBERS and callee.part("object").node.type == "this"
                if callee.key in names and (is_own_method or declaration_of(code, caller.node, callee.key)):
                    yield Place(code, given.node, Activation(function, caller.arguments))
            return


def has_fallback(call: Place, feature: str) -> bool:
    """Return whether the code asks the policy first, or copies in the old way when the call fails."""
    code = call.code
    if mentions_of(code, "allowsFeature") and mentions_of(code, feature):
        return True
    if feature != "clipboard-write" or not mentions_of(code, "execCommand"):
        return False
    return any(
        place.node.type == "try_statement"
        or place.callee.key == "catch"
        or (place.callee.key == "then" and len(place.arguments) > 1)
        for place in call.ancestors
    )
