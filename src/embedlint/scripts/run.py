"""This module runs one piece of code against the stand-ins for the browser, frameworks and WebMCP."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from embedlint.core.content import Api, Frame, Item, Loader, Script, Tool
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import is_remote
from embedlint.core.values import HOLE, Text, Unknown
from embedlint.interp.js.choices import is_opaque
from embedlint.interp.js.declarations import functions_around, mentions_of
from embedlint.interp.js.files import Files
from embedlint.interp.js.machine import Call
from embedlint.interp.js.members import iterate
from embedlint.interp.js.modules import Module
from embedlint.interp.js.objects import ABSENT, Arr, Box, Closure, Element, External, Obj, Val
from embedlint.parsers.javascript import Code, part
from embedlint.scripts import dom, frameworks, webmcp
from embedlint.scripts.development import runs_only_in_development
from embedlint.scripts.explorer import HOLDS_TOOL, Explorer
from embedlint.scripts.occurrences import Sighting, Trail
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.syntax.reach import is_declared_here
from embedlint.scripts.wrappers import wrappers_in

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_REREADINGS = 8  # of one file, each of which follows its open wrappers out to their callers
_API_WORDS = r"odelContext|[rR]egisterTool|executeTool|toolactivated|requestUserInteraction"
MAX_REREAD_SIZE = 20_000  # characters of a file that is read again, with full effort, for an element's address
_DISTINCT_NAME = 8  # characters, from which a method's name is taken to mean the wrapper of that name


def sightings_in(code: Code, surroundings: Surroundings) -> list[Sighting]:
    """Return all that evaluating one file or inline script finds."""
    reading = _best_reading(code, surroundings)
    reading.sightings = [
        sighting for sighting in reading.sightings if not _is_for_developers(code, sighting, surroundings.files)
    ]
    if not re.search(_API_WORDS, code.text) and not reading.executes:
        return reading.sightings
    from embedlint.scripts.api_patches import api_patches
    from embedlint.scripts.behaviour.walk import with_behaviour
    from embedlint.scripts.removed_calls import ApiBrowser, OldApiBrowser, removed_calls
    from embedlint.scripts.syntax.folding import ConstantFolder
    from embedlint.scripts.tool_selection import selections_by_name

    files, declaring = surroundings.files, surroundings.declaring
    folder, browser = ConstantFolder(files, declaring), ApiBrowser(files, declaring)
    tools = with_behaviour(reading.executes, folder)
    found = [replace(sighting, item=tools.get(sighting.item, sighting.item)) for sighting in reading.sightings]
    uses: tuple[Item, ...] = (
        *api_patches(code, browser),
        *removed_calls(code, browser, OldApiBrowser(files, declaring)),
        *selections_by_name(code, folder),
    )
    return found + [Sighting(item, Trail(), code.source) for item in uses]


def _is_for_developers(code: Code, sighting: Sighting, files: Files) -> bool:
    item, places = sighting.item, [sighting.place, *sighting.trail.calls]
    if isinstance(item, Script) and item.url:
        places.append(item.url.span)
    elif isinstance(item, Frame) and item.src:
        places.append(item.src.span)
    return any(runs_only_in_development(code, span, files) for span in places if span)


def _best_reading(code: Code, surroundings: Surroundings) -> Reading:
    leads = surroundings.leads(code.source)
    for _ in range(MAX_REREADINGS):
        reading = Reading(code, surroundings).finished()
        if reading.machine.unchecked:  # another reading would meet the same limit
            return reading
        wrappers = wrappers_in(code, reading.sightings)
        unfollowed = {name: span for name, span in wrappers.items() if name not in leads and reading.overlooks(name)}
        if not unfollowed:
            break
        leads.update(unfollowed)
    if reading.may_have_missed_code and _is_worth_full_effort(reading, bool(leads)):
        thorough = Reading(code, surroundings, is_thorough=True).finished()
        if not thorough.machine.unchecked:
            return thorough
    return reading


def _is_worth_full_effort(reading: Reading, has_leads: bool) -> bool:
    """Return whether to read the code again.

    Statements that seemed beside the point may add to a list of tools, or settle an address that is unknown.
    """
    sightings = reading.sightings
    if any(isinstance(sighting.item, Tool) for sighting in sightings) or (has_leads and not sightings):
        return True
    settled = {sighting.place for sighting in sightings if sighting.label is not None}
    return len(reading.code.text) < MAX_REREAD_SIZE and any(sighting.place not in settled for sighting in sightings)


class Reading(Explorer):
    def __init__(self, code: Code, surroundings: Surroundings, is_thorough: bool = False) -> None:
        super().__init__(code, surroundings, is_thorough)
        self._registering: list[Span] = []  # the calls that were made of anything with a name like the API's

    def finished(self) -> Reading:
        self.explore()
        self._note_unreached_calls()
        self._note_syntax_error()
        return self

    @property
    def may_have_missed_code(self) -> bool:
        """Return whether the run gave up on a statement, or passed over what another module does."""
        return bool(
            self.has_skimmed or self.machine.given_up or re.search(r"""(?m)^[ \t]*import\s*["']\.""", self.code.text)
        )

    def overlooks(self, name: str) -> bool:
        """Return whether the code uses a name at a place that this reading had no reason to run."""
        names = (node for node in mentions_of(self.code, name) if node.type.endswith("identifier"))
        uses = (
            node for node in names if node.parent and "export" not in node.parent.type and not is_declared_here(node)
        )
        return not all(map(self.interest(self.code).holds_directly, uses))

    def _note_unreached_calls(self) -> None:
        """Record the registrations that were never reached, as in a loop over a list that was not followed."""
        code = self.code
        if "modelContext" not in code.text or any(isinstance(sighting.item, Tool) for sighting in self.sightings):
            return
        for match in re.finditer(r"\.registerTool\s*(?:\?\.|\.bind|\.call)?\((?!\s*\{)", code.text):
            node = next(code.around(match.start() + 1))
            span = code.span(node)
            is_made = any(
                call.source is span.source and call.start <= span.start < call.end for call in self._registering
            )
            if node.type == "property_identifier" and not is_made:
                guessed = frozenset(map(code.span, functions_around(code, node.start_byte)))
                call = code.span((node.parent and node.parent.parent) or node)
                self.record(Tool(call, Api.CURRENT, Unknown(call), conditional=True), Trail(guessed, conditional=True))

    def _note_syntax_error(self) -> None:
        code, error = self.code, self.code.first_error()
        if error is None:
            return
        # The TypeScript grammar stumbles over some valid code, and so does any grammar over a template's holes.
        is_sure = code.grammar == "javascript" and HOLE not in code.text
        around = next(iter(functions_around(code, error.start_byte)), error)
        if is_sure or self.wants(code, error) or self.wants(code, around) or ".modelContext" in code.text:
            reason = "has a syntax error, so some of its code may have been missed"
            self.record(Unchecked.at(code.span(error), reason, broken=is_sure), Trail())

    def overrides(self, call: Call) -> Val | None:
        if call.name == "registerTool":
            self._registering.append(call.span)
        if call.name not in self.surroundings.settings.tool_wrappers:
            return frameworks.compiled_element(self, call)
        given = call.arg(0)
        for tool in iterate(self.machine, given, call.span) if isinstance(given, Arr) else [given]:
            webmcp.register(self, call.span, Api.LIBRARY, tool, call.arg(1))
        return Unknown(call.span)

    def call(self, call: Call) -> Val | None:
        if wrapper := self._wrapper_meant_by(call):
            return self.invoke(wrapper, call.args, call.span)
        return webmcp.unknown_call(self, call) or frameworks.call(self, call) or dom.call(self, call)

    def _wrapper_meant_by(self, call: Call) -> Closure | None:
        wrapper = self.surroundings.leads(call.span.source).get(call.name)
        if wrapper is None or all(map(is_opaque, call.args)):
            return None
        is_package = isinstance(call.callee, External) and call.callee.package and "()" not in call.callee.path
        is_likely = call.this is ABSENT or len(call.name) >= _DISTINCT_NAME or webmcp.is_tool(call.arg(0))
        if is_package or not is_likely or any(running.span == wrapper for running, _ in self.machine.running):
            return None
        return self.function_at(wrapper)

    def member(self, target: External | Unknown, name: str, span: Span) -> Val | None:
        if name == "modelContext":
            return webmcp.model_context(self, target, span)
        if answer := dom.member(self, target, name, span):
            return answer
        return self._global(name, span) if target is self.machine.globals else None

    def _global(self, name: str, span: Span) -> Val | None:
        found = None
        for code in self.surroundings.declaring(name, self.code):
            if (scope := self.machine.neighbour(code).start().scope) and name in scope.props:
                found = self.machine.get(scope, name, span)
        assigned = self.machine.globals.props.get(name, ABSENT)
        return found or (None if assigned is ABSENT else assigned)

    def assigned(self, target: Box, name: str, value: Val, span: Span) -> None:
        # A polyfill stands in for the API, so what is registered through it still counts.
        if name == "modelContext" and isinstance(target, External) and target.path in (("document",), ("navigator",)):
            self.machine.write(target, name, ABSENT)
        else:
            dom.assigned(self, target, name, value, span)

    def imported(self, specifier: Text, span: Span) -> None:
        if is_remote(specifier.value):
            trail, is_dynamic = self.trail(), bool(re.match(r"import\s*\(", span.text))
            found = Script(span, specifier, Loader.IMPORT, True, deferred=is_dynamic, conditional=trail.conditional)
            self.record(found, trail)
        elif re.match(r"""import\s*["']""", span.text) and not self.is_muted:
            module = self.machine.load(specifier.value, span)  # it may put tools in a registry
            if isinstance(module, Module) and (self.is_thorough or re.search(HOLDS_TOOL, module.span.source.text)):
                module.start()

    def created(self, made: Closure | Element) -> None:
        if isinstance(made, Element):
            frameworks.jsx_element(self, made)
        else:
            super().created(made)

    def built(self, literal: Obj | Arr, code: Code, node: Node) -> None:
        if code is self.code and self.wants(code, node):
            frameworks.head_scripts(self, literal)

    def doubts(self, code: Code, statement: Node) -> bool:
        """Return whether to run both branches of a test for the API.

        Browsers without the API exist too, and what the code loads for them is third-party code all the same.
        """
        if not re.search(r"(?i)modelContext|mcp", code.written(part(statement, "condition"))):
            return False
        return bool(re.search(r"""\bimport\s*\(|["']script["']|(?i:load\w*script)""", code.written(statement)))
