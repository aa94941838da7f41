"""This module walks through `execute` and the project's functions that it calls, in the order in which they run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from embedlint.core.content import Item, Request, Tool, ToolBehaviour
from embedlint.core.values import Text
from embedlint.interp.js.declarations import ASSIGNMENTS, CALLS, CLASSES, MEMBERS, declaration_of
from embedlint.interp.js.objects import Val
from embedlint.parsers.javascript import FUNCTIONS
from embedlint.scripts.behaviour.arguments import INPUT, WHOLE, carried, is_input, is_pure, sources
from embedlint.scripts.behaviour.requests import request_by
from embedlint.scripts.syntax.folding import EQUALITIES, ConstantFolder
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing, entered, is_function, things_of
from embedlint.scripts.syntax.reach import leaves

MAX_CALL_DEPTH = 8
MAX_NODES = 4_000  # for one tool
MAX_NESTING = 80

_AGENT = Outside("<agent>", ())  # the second argument of `execute`
_NOT_RUN = (
    FUNCTIONS | CLASSES | {"catch_clause", "jsx_element", "jsx_self_closing_element", "string", "type_annotation"}
)
# These run their callback with no word from the user. Any other may keep it for a click.
_RUN_CALLBACK = ("then", "finally", "map", "flatMap", "forEach", "Promise", "setTimeout", "startTransition")
_ASKING = ("confirm", "prompt", "showModal", "requestUserInteraction", "elicitInput")
_HTML_PROPERTIES = ("innerHTML", "outerHTML", "srcdoc")
_HTML_CALLS = ("insertAdjacentHTML", "createContextualFragment", "setHTMLUnsafe")
_RUNS_TEXT = {("document", "write"): "the page's HTML", ("eval",): "`eval`", ("Function",): "`Function`"}
_NAVIGATES = {("location", "href"), ("location",), ("location", "assign"), ("location", "replace"), ("open",)}
_READS_STORAGE = {("localStorage", "getItem"), ("sessionStorage", "getItem")}


def with_behaviour(executes: Mapping[Item, Val], folder: ConstantFolder) -> dict[Item, Tool]:
    """Return each tool, with what its `execute` does. Two tools may share a function and not its variables."""
    behaviours: dict[tuple[object, ...], ToolBehaviour] = {}
    found: dict[Item, Tool] = {}
    for tool, execute in executes.items():
        function, *others = things_of(execute)
        if isinstance(tool, Tool) and is_function(function) and not others:
            key = (function.node, tool.name, tool.name_span)
            if key not in behaviours:
                behaviours[key] = _behaviour_of(function, folder)
            found[tool] = replace(tool, behaviour=behaviours[key])
    return found


def _behaviour_of(execute: Place, folder: ConstantFolder) -> ToolBehaviour:
    walk = _Walk(folder)
    walk.enter(execute, [INPUT, _AGENT], is_awaited=False)
    return ToolBehaviour(tuple(walk.requests), tuple(walk.stored), walk.raw_input)


class _Walk:
    def __init__(self, folder: ConstantFolder) -> None:
        self.requests: list[Request] = []
        self.stored: list[Text] = []
        self.raw_input: Text | None = None
        self._folder = folder
        self._checked: set[str] = set()  # fields of the input
        self._may_have_asked = False
        self._running: list[tuple[Place, bool]] = []  # each function, and whether its caller waits for it
        self._nodes = self._nesting = 0

    def enter(self, function: Place, arguments: Sequence[Place | Outside] | None, is_awaited: bool) -> None:
        """Walk the body of a function. With no `arguments`, its parameters are whatever the tracer makes of them."""
        if len(self._running) >= MAX_CALL_DEPTH or any(place.node == function.node for place, _ in self._running):
            self._lose_track()
            return
        body = function.part("body") if arguments is None else entered(function, arguments)
        self._running.append((function, is_awaited))
        self._visit(body, is_awaited and body.node.type != "statement_block")
        self._running.pop()

    def _lose_track(self) -> None:
        self._may_have_asked = True
        self._checked.add(WHOLE)

    def _visit(self, place: Place, is_awaited: bool = False) -> bool:
        """Return whether the code after it is out of reach."""
        if not place.node.named_child_count or place.node.type in _NOT_RUN:
            return place.node.type.endswith("_statement") and leaves(place)
        self._nodes += 1
        if self._nodes > MAX_NODES or self._nesting > MAX_NESTING:
            self._lose_track()
            return False
        self._nesting += 1
        ends = self._step(place, is_awaited)
        self._nesting -= 1
        return ends

    def _step(self, place: Place, is_awaited: bool) -> bool:
        kind = place.node.type
        if kind in ("statement_block", "else_clause"):
            return any(map(self._visit, place.children))
        if kind in ("if_statement", "ternary_expression"):
            return self._branch(place.part("condition"), place.part("consequence"), place.part("alternative"))
        if place.operator in ("&&", "||", "??"):
            sides = (place.part("right"), place.part("alternative"))
            self._branch(place.part("left"), *(sides if place.operator == "&&" else sides[::-1]))
        elif kind == "switch_statement":
            return self._switch(place)
        elif kind in CALLS:
            self._call(place, is_awaited)
        else:
            is_awaited = (
                self._running[-1][1] if kind == "return_statement" else is_awaited or kind == "await_expression"
            )
            for child in place.children:
                self._visit(child, is_awaited)
            self._after(place)
        return kind in ("return_statement", "throw_statement")

    def _after(self, place: Place) -> None:
        if place.node.type in ASSIGNMENTS:
            target = place.part("left").bare
            if target.node.type in MEMBERS and target.key in _HTML_PROPERTIES:
                self._arrive([place.part("right")], place, "the page's HTML")
            elif target.key in ("href", "location") and _NAVIGATES.intersection(self._folder.global_paths(target)):
                self._navigate(place.part("right"), place)
        elif place.node.type in MEMBERS and place.key == "cookie":
            self.stored.append(Text("cookie", place.span))
        elif place.node.type == "await_expression" and place.bare.node.type not in CALLS:
            self._may_have_asked = True

    def _branch(self, condition: Place, then: Place, otherwise: Place) -> bool:
        self._visit(condition)
        holds = self._folder.truth(condition)
        if holds is not None:
            return self._visit(then if holds else otherwise)
        is_gate = leaves(then) or any(map(leaves, otherwise.children))
        return self._undecided(condition, [[then], [otherwise]], is_gate)

    def _switch(self, place: Place) -> bool:
        subject, cases = place.part("value"), place.part("body").children
        self._visit(subject)
        bodies = [[case.at(node) for node in case.node.children_by_field_name("body")] for case in cases]
        matches = [
            case.node.type == "switch_case" and self._folder.equal(subject, case.part("value")) for case in cases
        ]
        if None in matches:
            self._undecided(subject, bodies, is_gate=True)
            return False
        default = next((at for at, case in enumerate(cases) if case.node.type == "switch_default"), len(cases))
        for body in bodies[matches.index(True) if True in matches else default :]:
            if last := next((statement for statement in body if self._visit(statement)), None):
                return "break" not in last.code.written(last.node)
        return False

    def _undecided(self, condition: Place, ways: Sequence[Sequence[Place]], is_gate: bool) -> bool:
        """Note a condition that cannot be decided, and return whether the code after it is out of reach.

        A gate is a condition that may keep the code after it from running.
        """
        things = sources(condition, self._folder)
        fields = {"".join(thing.path[:1]) for thing in things if is_input(thing)}
        compared = condition.bare.children if condition.bare.operator in EQUALITIES else []
        if not fields and any(map(_is_open_parameter, [*things, *compared])):
            # Shared code picks by an argument that could not be followed, so any of its ways may be another tool's.
            self._lose_track()
            return is_gate and condition.bare.operator != "!"
        if is_gate or condition.bare.node.type in (*CALLS, "binary_expression"):
            self._checked |= fields
        # The state of the page may hold the user's answer.
        is_state = not all(map(is_pure, things))
        before, ends = self._may_have_asked, []
        after = before or (is_state and is_gate)
        for way in ways:
            self._may_have_asked = before or is_state
            ends.append(any(map(self._visit, way)))
            after |= self._may_have_asked and not is_state and not ends[-1]
        self._may_have_asked = after
        return all(ends)

    def _call(self, call: Place, is_awaited: bool) -> None:
        callee, given = call.callee, call.arguments
        self._visit(
            call.at(call.node.children[0]) if call.node.type == "call_expression" else callee, callee.key == "then"
        )
        for argument in given:
            self._visit(argument, is_awaited and callee.key in ("all", "race", "allSettled"))
        things = self._folder.things(call.function)
        functions = list({thing.node: thing for thing in things if is_function(thing)}.values())
        if request := request_by(call, things, self._folder):
            self.requests.append(replace(request, unasked=not self._may_have_asked))
            self._arrive(given, call, "a request")
        elif len(functions) == 1 and not (callee.key == "apply" and callee != call.function):
            self.enter(functions[0], given if callee == call.function else given[1:], is_awaited)
        elif callee.key in _RUN_CALLBACK and given:
            self._run_callback(call, is_awaited)
        else:
            self._outside_call(call, things, is_awaited)

    def _run_callback(self, call: Place, is_awaited: bool) -> None:
        callee, sent = call.callee, len(self.requests)
        self._checked |= carried(callee.part("object"), self._folder) if callee.node.type in MEMBERS else set()
        for function in filter(is_function, self._folder.things(call.arguments[0])):
            self.enter(function, None, is_awaited)
        # A promise that neither a timer nor a request settles waits for an event.
        if callee.key == "Promise" and len(self.requests) == sent:
            text = call.code.written(call.node)
            self._may_have_asked |= "setTimeout" not in text or len(text) > 80

    def _outside_call(self, call: Place, things: Sequence[Thing], is_awaited: bool) -> None:
        name, given = call.callee.key, call.arguments
        paths = self._folder.global_paths(call.function)
        if name in _HTML_CALLS or (name == "html" and ("$", CALLED, "html") in paths):
            self._arrive(given[-1:], call, "the page's HTML")
        elif where := next(filter(None, map(_RUNS_TEXT.get, paths)), None):
            self._arrive(given, call, where)
        elif given and _NAVIGATES.intersection(paths):
            self._navigate(given[0], call)
        elif ("XMLHttpRequest", CALLED, "send") in paths:
            self._arrive(given, call, "a request")
        elif given and _READS_STORAGE.intersection(paths):
            self.stored += (Text(key, call.span) for key in self._folder.strings(given[0]))
        elif not all(map(is_pure, things)):
            has_callback = any(is_function(place.bare) for place in given)
            self._may_have_asked |= is_awaited or has_callback or name in _ASKING
            self._checked.update(*(carried(place, self._folder) for place in given))  # it may be a validator
        elif any(isinstance(thing, Outside) and "zod" in thing.package for thing in things):
            self._checked.add(WHOLE)

    def _navigate(self, url: Place, place: Place) -> None:
        """Record a navigation. Only an argument that is the whole URL can choose its scheme and host."""
        if any(map(is_input, self._folder.things(url))):
            self._arrive([url], place, "the page's address")

    def _arrive(self, values: Iterable[Place], place: Place, where: str) -> None:
        if self.raw_input is None and WHOLE not in self._checked:
            fields = {field for value in values for field in carried(value, self._folder)} - self._checked
            if fields and not (fields == {WHOLE} and self._checked):
                self.raw_input = Text(where, place.span)


def _is_open_parameter(thing: Thing) -> bool:
    """Return whether a value is an unbound parameter or loop variable, or a property of one."""
    while isinstance(thing, Place) and thing.node.type in (*MEMBERS, *CALLS):
        thing = thing.callee if thing.node.type in CALLS else thing.part("object").bare
    if not isinstance(thing, Place) or "identifier" not in thing.node.type:
        return False
    declaration = declaration_of(thing.code, thing.node, thing.key)
    return bool(declaration and (declaration.position is not None or declaration.holder.type == "for_in_statement"))
