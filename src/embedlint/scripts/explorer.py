"""This module runs a module's top level, and then the functions that lead to something, with unknown arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from tree_sitter import Node

from embedlint.core.content import Item
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import Text, Unknown
from embedlint.interp.js.declarations import names_of
from embedlint.interp.js.machine import Hooks
from embedlint.interp.js.objects import ABSENT, Closure, Element, External, More, Obj, Val, open_object
from embedlint.interp.js.program import Evaluator
from embedlint.parsers.javascript import Code, has_keyword, part, takes_arguments, unwrapped
from embedlint.scripts.bundles import is_served_library
from embedlint.scripts.occurrences import Sighting, Trail
from embedlint.scripts.prefilter import Interest
from embedlint.scripts.surroundings import Surroundings

# For one module.
MAX_GUESSES = 2_000
MAX_SIGHTINGS = 2_000
MAX_MODULE_STEPS = 500_000
MAX_LIBRARY_STEPS = 30_000  # for a served bundle that has no tools

MAX_BARREN_GUESSES = 8  # of an inner function, which is made anew by each call, while it has never led to anything
SPARE_STEPS = 120  # for a statement that seems beside the point, on top of a step for every few characters

HOLDS_TOOL = r"(?=[ei])\b(?:execute|inputSchema)\b"


class _PageEvaluator(Evaluator):
    """This finds a variable of the environment on any object from outside, since many projects wrap `process.env`."""

    def __init__(self, surroundings: Surroundings, hooks: Hooks) -> None:
        super().__init__(surroundings.files, hooks)
        self._variables = surroundings.settings.variables

    def get(self, target: Val, name: str, span: Span) -> Val:
        is_opaque = isinstance(target, Unknown) or (isinstance(target, External) and name not in target.props)
        if is_opaque and name.isupper() and name in self._variables:
            return Text(self._variables[name], span)
        return super().get(target, name, span)


class Explorer(Hooks):
    def __init__(self, code: Code, surroundings: Surroundings, is_thorough: bool = False) -> None:
        self.code = code
        self.surroundings = surroundings
        self.is_thorough = is_thorough
        self.machine = _PageEvaluator(surroundings, self)
        self.sightings: list[Sighting] = []
        self.arguments: dict[Closure, Sequence[Val]] = {}  # for callbacks whose arguments are known
        self.executes: dict[Item, Val] = {}  # of each tool
        self.on_load: list[Closure] = []
        self._unfinished: list[Callable[[], Val]] = []
        self._pending: list[tuple[Closure, Trail]] = []
        self._functions: dict[Span, Closure] = {}
        self._explained: set[Closure] = set()
        self._barren: dict[Span, float] = {}  # for each function that was guessed, how often it led to nothing
        self._trail = Trail()
        self._guesses = 0
        is_library = is_served_library(code, surroundings.settings.tool_wrappers)
        self._max_steps = MAX_LIBRARY_STEPS if is_library else MAX_MODULE_STEPS
        self._muted = False
        self.has_halted = False
        self.has_skimmed = False  # it left out a call into another module

    def explore(self) -> None:
        self.machine.script(self.code)
        for listener in self.on_load:
            self.machine.run(listener, [More(listener.span)], listener.span)
        self._follow()
        for limit in self.machine.unchecked:
            self.sightings.append(Sighting(limit, Trail(), self.code.source))

    @property
    def is_muted(self) -> bool:
        """Return whether findings are held back.

        What another module does as it loads is found when that module is read.
        """
        return self._muted or bool(self.machine.loading)

    @contextmanager
    def muted(self) -> Iterator[None]:
        before, self._muted = self._muted, True
        try:
            yield
        finally:
            self._muted = before

    def trail(self) -> Trail:
        machine, guessed = self.machine, self._trail.guessed
        called = self._trail.called.union(function.span for function, _ in machine.running) - guessed
        return Trail(guessed, called, (*self._trail.calls, *machine.stack), bool(guessed) or machine.undecided)

    def record(self, item: Item, trail: Trail, vague: bool = False, is_default: bool = False) -> None:
        if len(self.sightings) >= MAX_SIGHTINGS:
            self._halt(f"makes more than {MAX_SIGHTINGS:,} tools and elements")
        elif not self.is_muted:
            self._note_effect()
            self.sightings.append(Sighting(item, trail, self.code.source, vague, is_default))

    def _halt(self, excess: str) -> None:
        if not self.has_halted:
            self.has_halted = True
            self.machine.halt(Unchecked(self.code.source.path, None, f"this code {excess}, so the rest was not read"))

    def afterwards(self, finish: Callable[[], Val]) -> None:
        """Put off the recording of an element, whose attributes are set one by one."""
        if not self.is_muted:
            self._note_effect()
            self._unfinished.append(finish)

    def _note_effect(self) -> None:
        self.machine.lift_effort_limit()
        self._explained.update(function for function, _ in self.machine.running)

    def wants(self, code: Code, node: Node) -> bool:
        return self.interest(code).holds(node)

    @kept_on_owner
    def interest(self, code: Code) -> Interest:
        leads = frozenset([*self.surroundings.leads(code.source), *self.surroundings.settings.tool_wrappers])
        return _interest_in(code, leads)

    def recovers(self, code: Code, handler: Node) -> bool:
        return self.wants(code, handler)

    def defers(self, code: Code, node: Node) -> bool:
        inner = unwrapped(node)
        if inner.type in ("call_expression", "new_expression"):
            callee = inner.child_by_field_name("function") or part(inner, "constructor")
            # A method may read state that the next line changes.
            is_costly = callee.type == "identifier" and not re.search(HOLDS_TOOL, code.written(node))
        else:
            is_large = inner.type in ("object", "array") and node.end_byte - node.start_byte > 300
            is_costly = is_large and not self.machine.running
        return is_costly and not self.wants(code, node)

    def skips(self, code: Code, call: Node) -> bool:
        self.has_skimmed |= not code.is_bulky
        return code.is_bulky or not self.is_thorough

    def effort(self, code: Code, node: Node) -> int | None:
        if self.machine.total_steps > self._max_steps:
            self._halt(f"takes more than {self._max_steps:,} steps in all")
        if self.wants(code, node):
            return None
        written = code.written(node)
        if re.search(HOLDS_TOOL, written):
            return None
        return None if self.is_thorough else SPARE_STEPS + len(written) // 4

    def entered(self, function: Closure) -> None:
        if self.machine.has_effort_limit and function.span in self._functions:
            self.machine.lift_effort_limit()

    def created(self, made: Closure | Element) -> None:
        if isinstance(made, Closure) and self.wants(made.scope.code, made.node):
            self._functions[made.span] = made
            code = made.scope.code
            # In a function that was really called, a callback that leads to a match is the rest of that call.
            is_continuation = bool(self.machine.running) and _is_callback(made)
            is_worthwhile = is_continuation or self.interest(code).holds_directly(made.node)
            if is_worthwhile and not self.is_muted and code.written(part(made.node, "name")) != "constructor":
                self._pending.append((made, self.trail()))

    def function_at(self, span: Span) -> Closure | None:
        """Return a wrapper that is reached in an untraceable way: injected, from a context, or as a global."""
        self.machine.lift_effort_limit()
        if span not in self._functions and span.source is not self.code.source:
            self.machine.module(span.source).start()
        tried: set[Span] = set()
        while span not in self._functions:
            holders = [at for at in self._functions if at.source is span.source and at.start <= span.start < at.end]
            if not holders or (nearest := max(holders, key=lambda at: at.start)) in tried:
                return None
            tried.add(nearest)
            with self.muted():
                self.invoke(self._functions[nearest], [More(span)], span)
        return self._functions[span]

    def invoke(self, function: Closure, args: Sequence[Val], span: Span) -> Val:
        return self.machine.call(function, args, span, self._receiver(function, span))

    def _receiver(self, function: Closure, span: Span) -> Val:
        """Return the value of `this` for a function, which for a method is a new instance."""
        this: Val = function.home or ABSENT
        if isinstance(this, Closure) and not has_keyword(function.node, "static"):
            with self.muted():
                this = self.machine.call(this, [More(span)], span, new=True)
        elif isinstance(this, Obj) and isinstance(methods := this.props.get("methods"), Obj):  # Vue's options
            this = open_object(this.span, methods.props)
        return this

    def _follow(self) -> None:
        while self._unfinished or self._pending:
            unfinished, pending = self._unfinished, self._pending
            # Callbacks first: they show which of the named functions were called to some effect.
            for function, trail in sorted(pending, key=lambda entry: not entry[1].called):
                if self._is_worth_a_guess(function) and function.span not in trail.guessed:
                    self._guess(function, trail)
            self._unfinished, self._pending = [], []
            for finish in unfinished:
                self.machine.guarded(self.code.span(self.code.root), finish)

    def _is_worth_a_guess(self, function: Closure) -> bool:
        if function in self._explained:
            return _is_wrapper(function) and function.span not in self._barren
        return self._barren.get(function.span, 0) < MAX_BARREN_GUESSES

    def _guess(self, function: Closure, trail: Trail) -> None:
        self._guesses += 1
        if self._guesses > MAX_GUESSES:
            self._halt(f"has more than {MAX_GUESSES:,} functions to follow")
        if self.has_halted:
            return
        outer, span = self._trail, function.span
        found = len(self.sightings)
        self._trail = Trail(trail.guessed | {span}, trail.called, trail.calls)
        self._unfinished, self._pending = [], []
        with self.machine.isolation():
            this = self.machine.guarded(span, partial(self._receiver, function, span))
            # Apart again, so that what other methods change on the instance is not taken to be as it began.
            with self.machine.isolation():
                made = self.machine.run(function, self.arguments.get(function, [More(span)]), span, this)
                for method in self._inherited(function):
                    self.machine.run(method, [More(span)], span, made)
                self._follow()
        self._trail = outer
        self._barren[span] = self._barren.get(span, 0) + 1 if len(self.sightings) == found else -math.inf

    def _inherited(self, made: Closure) -> Iterator[Closure]:
        """Yield a class's inherited methods, since a base class often registers what its subclasses declare."""
        while isinstance(made.parent, Closure):
            made = made.parent
            prototype = made.props.get("prototype")
            for name, method in list(prototype.props.items()) if isinstance(prototype, Obj) else ():
                if isinstance(method, Closure) and method.span in self._functions and "constructor" not in name:
                    yield method


@kept_on_owner
def _interest_in(code: Code, leads: frozenset[str]) -> Interest:
    return Interest(code, leads)


def _is_wrapper(function: Closure) -> bool:
    """Return whether other code may call a function with other arguments."""
    is_named = any(names_of(function.scope.code, function.node))
    return is_named and takes_arguments(function.node) and not _is_callback(function)


def _is_callback(function: Closure) -> bool:
    return function.node.parent is not None and function.node.parent.type == "arguments"
