"""Runs a module's top level, and then the functions that lead to something and that nothing was seen to call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, cast

from embedlint.content import Item
from embedlint.js.clues import Interest
from embedlint.js.evaluator import ABSENT, Closure, Element, Evaluator, Hooks, Module, More, Val
from embedlint.js.files import Files
from embedlint.js.sightings import Sighting, Trail
from embedlint.js.syntax import Code, has_keyword, part
from embedlint.settings import Settings
from embedlint.source import Source, Span, Unchecked

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_GUESSES = 2_000  # functions run with unknown arguments, for one module


@dataclass(frozen=True)
class Surroundings:
    """What a piece of code can see beyond itself."""

    files: Files
    settings: Settings
    # For each file, the wrappers that it uses: the name that it calls each by, and the function.
    leads: Mapping[Source, Mapping[str, Span]] = field(default_factory=dict)
    declaring: Callable[[str], Sequence[Code]] = lambda name: ()  # the scripts that give a global its value


class Explorer(Hooks):
    def __init__(self, code: Code, surroundings: Surroundings) -> None:
        self.code = code
        self.surroundings = surroundings
        self.machine = Evaluator(surroundings.files, self)
        self.sightings: list[Sighting] = []
        self.arguments: dict[Closure, Sequence[Val]] = {}  # for callbacks whose arguments are known
        self.on_load: list[Closure] = []
        self._unfinished: list[Callable[[], None]] = []
        self._pending: list[tuple[Closure, Trail]] = []
        self._functions: dict[Span, Closure] = {}
        self._explained: set[Closure] = set()
        self._interests: dict[Code, Interest] = {}
        self._trail = Trail()
        self._guesses = 0
        self._muted = False

    def explore(self) -> Module:
        module = self.machine.script(self.code)
        for listener in self.on_load:
            self._explained.add(listener)
            self.machine.run(listener, [More(listener.span)], listener.span)
        self._follow()
        for limit in self.machine.unchecked:
            self.record(limit, Trail())
        return module

    @property
    def is_muted(self) -> bool:
        """What another module does as it loads is found when that module is read."""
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
        return Trail(guessed, called, tuple(machine.stack), bool(guessed) or machine.undecided)

    def record(self, item: Item, trail: Trail, vague: bool = False) -> None:
        if not self.is_muted:
            self._explained.update(function for function, _ in self.machine.running)
            self.sightings.append(Sighting(item, trail, self.code, vague))

    def afterwards(self, finish: Callable[[], None]) -> None:
        """For an element, whose attributes are set one by one."""
        if not self.is_muted:
            self._unfinished.append(finish)

    def wants(self, code: Code, node: Node) -> bool:
        if code not in self._interests:
            leads = frozenset(
                (*self.surroundings.leads.get(code.source, ()), *self.surroundings.settings.tool_wrappers)
            )
            if leads not in code.facts:
                code.facts[leads] = Interest(code, leads)
            self._interests[code] = cast("Interest", code.facts[leads])
        return self._interests[code].holds(node)

    def recovers(self, code: Code, handler: Node) -> bool:
        return self.wants(code, handler)

    def created(self, made: Closure | Element) -> None:
        if isinstance(made, Closure) and self.wants(made.scope.code, made.node):
            self._functions[made.span] = made
            if not self.is_muted and made.scope.code.written(part(made.node, "name")) != "constructor":
                self._pending.append((made, self.trail()))

    def function_at(self, span: Span) -> Closure | None:
        """A wrapper that is reached in a way that cannot be followed: injected, from a context, or as a global."""
        with self.muted():
            self.machine.module(span.source).start()
            tried: set[Span] = set()
            while span not in self._functions:
                holders = [at for at in self._functions if at.source is span.source and at.start <= span.start < at.end]
                if not holders or (nearest := max(holders, key=lambda at: at.start)) in tried:
                    return None
                tried.add(nearest)
                self.invoke(self._functions[nearest], [More(span)], span)
        return self._functions[span]

    def invoke(self, function: Closure, args: Sequence[Val], span: Span) -> Val:
        """Calls a function, on a new instance if it is a method."""
        this: Val = function.home or ABSENT
        if isinstance(this, Closure) and not has_keyword(function.node, "static"):
            with self.muted():
                this = self.machine.call(this, [More(span)], span, new=True)
        return self.machine.call(function, args, span, this)

    def _follow(self) -> None:
        unfinished, pending = self._unfinished, self._pending
        # Callbacks first: they show which of the named functions were called to some effect.
        for function, trail in sorted(pending, key=lambda entry: (not entry[1].called, _takes_arguments(entry[0]))):
            if function not in self._explained and function.span not in trail.guessed:
                self._guess(function, trail)
        self._unfinished, self._pending = [], []
        for finish in unfinished:
            self.machine.guarded(self.code.span(self.code.root), partial(_finished, finish))
        if self._unfinished or self._pending:
            self._follow()

    def _guess(self, function: Closure, trail: Trail) -> None:
        self._guesses += 1
        if self._guesses > MAX_GUESSES:
            reason = f"this code has more than {MAX_GUESSES:,} functions to follow"
            self.machine.unchecked[Unchecked(self.code.source.path, None, reason)] = None
            return
        outer, span = self._trail, function.span
        self._trail = Trail(trail.guessed | {span}, trail.called)
        self._unfinished, self._pending = [], []
        with self.machine.apart():
            self.machine.guarded(span, partial(self.invoke, function, self.arguments.get(function, [More(span)]), span))
            self._follow()
        self._trail = outer


def _takes_arguments(function: Closure) -> bool:
    parameters = function.node.child_by_field_name("parameters")
    return parameters is None or parameters.named_child_count > 0


def _finished(finish: Callable[[], None]) -> Val:
    finish()
    return ABSENT
