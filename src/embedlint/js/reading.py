"""One piece of code, run against the stand-ins for the browser, frameworks and WebMCP."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from embedlint.content import Api, Loader, Script
from embedlint.js import dom, frameworks, webmcp
from embedlint.js.clues import has_clue
from embedlint.js.evaluator import ABSENT, Box, Call, Closure, Element, External, Module, Obj, Val, is_opaque
from embedlint.js.exploring import Explorer, Surroundings
from embedlint.js.sightings import Sighting, Trail
from embedlint.js.syntax import Code, part, parts
from embedlint.source import Span, Unchecked
from embedlint.values import HOLE, Text, Unknown, Value

if TYPE_CHECKING:
    from tree_sitter import Node


class Reading(Explorer):
    def __init__(self, code: Code, surroundings: Surroundings) -> None:
        super().__init__(code, surroundings)
        self._scripts: dict[Code, Module] = {}

    def overrides(self, call: Call) -> Val | None:
        if call.name not in self.surroundings.settings.tool_wrappers:
            return None
        webmcp.register(self, call.span, Api.LIBRARY, call.arg(0), call.arg(1))
        return Unknown(call.span)

    def call(self, call: Call) -> Val | None:
        wrapper = self.surroundings.leads.get(call.span.source, {}).get(call.name)
        is_package = isinstance(call.callee, External) and call.callee.package and "()" not in call.callee.path
        if (
            wrapper
            and not is_package
            and not all(map(is_opaque, call.args))
            and (function := self.function_at(wrapper))
        ):
            if all(running.span != wrapper for running, _ in self.machine.running):
                return self.invoke(function, call.args, call.span)
        return webmcp.unknown_call(self, call) or frameworks.call(self, call) or dom.call(self, call)

    def member(self, target: External | Unknown, name: str, span: Span) -> Val | None:
        if name == "modelContext":
            return webmcp.model_context(self, target, span)
        return dom.member(self, target, name, span) or (self._global(name) if target is self.machine.globals else None)

    def _global(self, name: str) -> Val | None:
        found = None
        for code in self.surroundings.declaring(name):
            if code not in self._scripts:
                self._scripts[code] = self.machine.neighbour(code)
            scope = self._scripts[code].start().scope
            found = (self.machine.get(scope, name, scope.span) if scope and name in scope.props else None) or found
        return found or self.machine.globals.props.get(name)

    def assigned(self, target: Box, name: str, value: Val, span: Span) -> None:
        # A polyfill or a spy stands in for the API, so what is registered through it still counts.
        is_api = name == "modelContext" and isinstance(target, External) and not target.package
        if is_api and target.path in (("document",), ("navigator",)):  # type: ignore[attr-defined]
            self.machine.write(target, name, ABSENT)
        else:
            dom.assigned(self, target, name, value, span)

    def imported(self, specifier: Text, span: Span) -> None:
        if re.match(r"(?i)(?:https?:)?//", specifier.value):
            trail = self.trail()
            is_dynamic = bool(re.match(r"import\s*\(", span.text))
            found = Script(span, specifier, Loader.IMPORT, True, deferred=is_dynamic, conditional=trail.conditional)
            self.record(found, trail)

    def created(self, made: Closure | Element) -> None:
        if isinstance(made, Element):
            frameworks.jsx_element(self, made)
        else:
            super().created(made)

    def doubts(self, code: Code, statement: Node) -> bool:
        """Browsers without the API exist too, and what the code loads for them is third-party code all the same."""
        if not re.search(r"(?i)modelContext|mcp", code.written(part(statement, "condition"))):
            return False
        return bool(re.search(r"""\bimport\s*\(|["']script["']|(?i:load\w*script)""", code.written(statement)))


def sightings_in(code: Code, surroundings: Surroundings) -> list[Sighting]:
    reading = Reading(code, surroundings)
    reading.explore()
    if error := code.first_error():
        # The TypeScript grammar stumbles over some valid code, and so does any grammar over a template's holes.
        is_sure = code.grammar == "javascript" and HOLE not in code.text
        reason = "has a syntax error, so some of its code may have been missed"
        reading.record(Unchecked.at(code.span(error), reason, broken=is_sure), Trail())
    return reading.sightings


class Template:
    """The expressions in the markup of a component, which see the variables of its script."""

    def __init__(self, code: Code, surroundings: Surroundings) -> None:
        self._reading = Reading(code, surroundings)
        with self._reading.muted():
            self._scope = self._reading.machine.script(code).scope
        # What the markup assigns or binds, and Svelte's properties, can be anything.
        changed = r"""(?:v-model[\w:.]*=["']|bind:\w+=\{|bind:|export\s+let\s+)([\w$]+)|[>"{]\s*([\w$]+)\s*=[^=>]"""
        for names in re.findall(changed, code.source.text):
            if self._scope and (name := "".join(names)) in self._scope.props:
                self._scope.props[name] = Unknown(self._scope.span)
        for name, value in list(self._scope.props.items()) if self._scope else ():
            if isinstance(value, frameworks.Ref) and self._scope:
                is_changed = re.search(rf"\b{re.escape(name)}\.value\s*=[^=]", code.text)
                self._scope.props[name] = Unknown(value.span) if is_changed else value.props["value"]

    def value(self, expression: Span) -> Value:
        machine = self._reading.machine
        code = Code(expression.source, f"({expression.text})", expression.start - 1, "typescript")
        statements = parts(code.root)
        if code.root.has_error or not statements or self._scope is None:
            return Unknown(expression)
        with self._reading.muted(), machine.apart():
            return machine.value(machine.expression(parts(statements[0])[0], code, self._scope), expression)
