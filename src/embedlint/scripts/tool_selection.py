"""This module finds code that chooses among the results of `getTools` by name, with no look at their origins."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import SelectionByName
from embedlint.interp.js.declarations import CALLS, MEMBERS, declaration_of, mentions_of
from embedlint.parsers.javascript import Code
from embedlint.scripts.syntax.folding import EQUALITIES
from embedlint.scripts.syntax.invocations import Invocations
from embedlint.scripts.syntax.places import Place, Thing, expression_of, is_function
from embedlint.scripts.syntax.tracing import Tracer

MAX_STEPS = 30  # from a list back to the call that gave it

_SEARCHES = ("find", "findLast", "findIndex", "filter")
_ITERATIONS = (*_SEARCHES, "map", "forEach", "reduce")
_SAME_LIST = ("filter", "slice", "sort", "toSorted", "reverse", "concat", "values", "at")
_PROVENANCE = ("origin", "window", "source")  # the properties of a tool that say whose it is


def selections_by_name(code: Code, tracer: Tracer) -> Iterator[SelectionByName]:
    if not (mentions_of(code, "getTools") or mentions_of(code, "executeTool")) or _reads_origin(
        Place(code, code.root), tracer
    ):
        return
    executions = Invocations(code, ["executeTool"]).places
    executed = {origin.node for call in executions for tool in call.arguments[:1] for origin in _origins(tool, tracer)}
    for mention in mentions_of(code, "name"):
        if not (found := _choice_by(Place(code, mention))):
            continue
        choice, listed = found
        steps = _origins(listed, tracer)
        query = next((step for step in steps if step.node.type in CALLS and step.callee.key == "getTools"), None)
        if (query or choice.node in executed) and not _is_vetted([choice, *steps], tracer):
            yield SelectionByName(
                choice.span if choice.node.type in CALLS else listed.span, query.span if query else None
            )


def _choice_by(name: Place) -> tuple[Place, Place] | None:
    """Return the loop or search in which an item's name is compared or made a key, with its list."""
    use = name.parent if name.node.type == "property_identifier" else name
    if not _is_key(use):
        return None
    item = use.part("object").bare if use.node.type in MEMBERS else use
    declaration = declaration_of(name.code, item.node, item.key)
    if declaration is None:
        return None
    holder = name.at(declaration.holder)
    if holder.node.type == "for_in_statement":
        return holder, holder.part("right")
    call = holder.receiving_call
    return (call, call.callee.part("object")) if call and call.callee.key in _ITERATIONS else None


def _is_key(use: Place) -> bool:
    parent = use.parent
    if call := use.receiving_call:
        return call.callee.key == "set" and use == call.arguments[0]
    is_pair = parent.node.type == "array" and len(parent.children) == 2 and use == parent.children[0]
    return is_pair or parent.operator in ("===", "==") or use == parent.part("index")


def _origins(place: Place, tracer: Tracer) -> list[Place]:
    """Return the expressions that a list, or an item of one, was made from."""
    things = tracer.ingredients(place, _lists_in, MAX_STEPS)
    return [place, *filter(None, map(expression_of, things))]


def _lists_in(thing: Thing) -> list[Place]:
    if (made := expression_of(thing)) is None:
        return []
    if made.node.type in CALLS and made.callee.key in _SAME_LIST:
        return [made.callee.part("object")]
    return {"array": made.children, "subscript_expression": [made.part("object")]}.get(made.node.type, [])


def _is_vetted(steps: list[Place], tracer: Tracer) -> bool:
    """Return whether a function of another file, which is named near the choice or the query, looks at origins."""
    for step in steps:
        around = step.at(step.code.function_at(step.node.start_byte) or step.code.root)
        text, start = step.code.written(around.node), around.node.start_byte
        named = {match[0]: start + match.start() for match in re.finditer(r"(?<![\w$.])[A-Za-z_$][\w$]*", text)}
        things = (thing for at in named.values() for thing in tracer.things(step.at(next(step.code.around(at)))))
        if any(_reads_origin(function, tracer) for function in (around, *filter(is_function, things))):
            return True
    return False


def _reads_origin(scope: Place, tracer: Tracer) -> bool:
    """Return whether some code reads an origin other than that of the page or of a URL."""
    for node in (node for name in _PROVENANCE for node in mentions_of(scope.code, name)):
        if node.type == "identifier" or not scope.node.start_byte <= node.start_byte < scope.node.end_byte:
            continue
        member = scope.at(node).parent
        # Many things have a `source`. A tool's is a window, which is of use only in a comparison.
        if member.key == "source" and member.parent.operator not in EQUALITIES:
            continue
        owners = tracer.outside(member.part("object"))
        if not any("location" in owner.path or owner.path[:1] == ("URL",) for owner in owners):
            return True
    return False
