"""This module limits evaluation, and runs code under conditions that cannot be decided."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from embedlint.core.source import Span, Unchecked
from embedlint.core.values import Scalar, Unknown
from embedlint.interp.js.choices import either
from embedlint.interp.js.coercion import truth
from embedlint.interp.js.heap import Heap
from embedlint.interp.js.objects import (
    ABSENT,
    Arr,
    Branch,
    Closure,
    EffortExceeded,
    Jump,
    More,
    Obj,
    Thrown,
    Val,
    Writes,
)

MAX_STEPS = 150_000  # for one top-level statement, or one call from Python
MAX_OVERRUNS = 3  # after so many, nothing more is evaluated
MAX_NESTING = 150  # of expressions, statements and calls together
MAX_ITEMS = 5_000  # in an array, and rounds of a loop

_Result = TypeVar("_Result")


class LimitExceeded(Exception):
    """A limit was passed. The message is a phrase for an `Unchecked`."""


class Control(Heap):
    def __init__(self) -> None:
        super().__init__()
        self.unchecked: dict[Unchecked, None] = {}  # an ordered set of the limits that were passed
        self.stack: list[Span] = []  # the calls under way
        self.running: list[tuple[Closure, Branch]] = []
        self.isolated: Branch | None = None  # see `isolation`
        self.earlier_steps = 0  # of all that ran before the present statement or call from Python
        self._steps = 0
        self._allowed = MAX_STEPS
        self._overruns = 0
        self._nesting = 0
        self._guards = 0

    @property
    def undecided(self) -> bool:
        """Return whether the code now running is under a condition that cannot be decided."""
        return self.branch is not (self.isolated or self.trunk)

    def object(self, span: Span, props: Mapping[str, Val] | None = None) -> Obj:
        return Obj(span, props, self.branch)

    def array(self, span: Span, items: Iterable[Val] = ()) -> Arr:
        array = Arr(span, items, self.branch)
        self.spend(len(array.props) // 8)
        if len(array.props) > MAX_ITEMS:
            return Arr(span, [*array.items[: MAX_ITEMS - 1], More(span)], self.branch)
        return array

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise LimitExceeded(f"takes more than {MAX_STEPS:,} steps to evaluate")
        if self._steps > self._allowed:
            raise EffortExceeded

    @property
    def total_steps(self) -> int:
        return self.earlier_steps + self._steps

    @property
    def has_effort_limit(self) -> bool:
        return self._allowed < MAX_STEPS

    def lift_effort_limit(self) -> None:
        """Lift the limit of `with_effort_limit`, because what it is running has turned out to matter."""
        self._allowed = MAX_STEPS

    def with_effort_limit(self, steps: int, action: Callable[[], Val]) -> Val | None:
        """Run an action. Return `None` if it takes more steps than these, or needs a module that is not loaded."""
        state = self._state()
        self._allowed = min(self._steps + steps, MAX_STEPS)
        try:
            return action()
        except EffortExceeded:
            self._unwind(*state)
            return None
        finally:
            self.lift_effort_limit()

    @property
    def is_halted(self) -> bool:
        return self._overruns >= MAX_OVERRUNS

    def halt(self, why: Unchecked) -> None:
        """Evaluate nothing more."""
        self.unchecked[why] = None
        self._overruns, self._steps = MAX_OVERRUNS, MAX_STEPS + 1

    def _state(self) -> tuple[Branch, int, int, int]:
        return self.branch, self._nesting, len(self.stack), len(self.running)

    def _unwind(self, branch: Branch, nesting: int, calls: int, running: int) -> None:
        while self.branch is not branch and self.branch is not self.trunk:
            self.widen(self.close())
        self._nesting = nesting
        del self.stack[calls:], self.running[running:]

    def _enter(self) -> None:
        self._nesting += 1
        self._steps += 1
        if self._nesting > MAX_NESTING:
            raise LimitExceeded(f"is nested, or recurses, more than {MAX_NESTING} deep")
        if self._steps > self._allowed:
            self.spend(0)

    def guarded(self, span: Span, action: Callable[[], _Result]) -> _Result | Unknown:
        """Run something within the limits. Past one, its value is unknown and `unchecked` says why."""
        if not self._guards:
            self.earlier_steps += self._steps
            self._steps = MAX_STEPS if self.is_halted else 0
        state = self._state()
        self._guards += 1
        try:
            return action()
        except (LimitExceeded, RecursionError) as limit:
            if self._steps > MAX_STEPS and self._guards > 1:
                raise
            if not self.is_halted:
                reason = str(limit) if isinstance(limit, LimitExceeded) else "is nested too deeply"
                self.unchecked[Unchecked.at(span, f"this code {reason}")] = None
            if self._steps > MAX_STEPS:
                self._overruns += 1
            self._unwind(*state)
            return Unknown(span)
        finally:
            self._guards -= 1

    @contextmanager
    def isolation(self) -> Iterator[None]:
        """Run code as an event or a request would: at some later time, and with its changes undone afterwards."""
        outer = self.isolated
        branch = self.isolated = self.open()
        try:
            yield
        finally:
            while not branch.closed:
                self.close()
            self.isolated = outer

    def choose(self, ways: Sequence[Callable[[], Val | None]], condition: Span | None = None) -> Val:
        """Run each of several ways, of which the program takes one."""
        if len(ways) == 1:
            return ways[0]() or ABSENT
        values, changes = [], []
        for way in ways:
            self.open(condition)
            values.append(way() or ABSENT)
            changes.append(self.close())
        self.merge(changes)
        return either(*values)

    def when(self, test: Val, then: Callable[[], Val], otherwise: Callable[[], Val], condition: Span) -> Val:
        holds = truth(test)
        if holds is None:
            return self.choose([then, otherwise], condition)
        return then() if holds else otherwise()

    def maybe(self, action: Callable[[], Val]) -> Val:
        return self.choose([action, lambda: ABSENT])

    def fork(self, ways: Iterable[Callable[[], Jump | None]], condition: Span | None = None) -> Jump | None:
        """Run alternative statements. If only some jump, a branch stays open until `land` meets their target."""
        outer = self.branch
        ends: list[tuple[Jump | None, Writes]] = []
        for way in ways:
            self.open(condition)
            ends += self._ends(way(), outer)
        jump = self.resume(ends)
        if self.branch is not outer:
            self.branch.condition = condition or outer.condition
        return jump

    def _ends(self, jump: Jump | None, outer: Branch) -> list[tuple[Jump | None, Writes]]:
        """Close the branches inside `outer`, and return each way through them with all of its changes."""
        ends: list[tuple[Jump | None, Writes]] = [(jump, {})]
        while self.branch is not outer:
            left, changes = self.branch.left, self.close()
            self.spend(len(ends) * (1 + len(changes) // 8))
            ends = [(end, changes | later) for end, later in ends] + ([left] if left else [])
        return ends

    def resume(self, ends: Sequence[tuple[Jump | None, Writes]]) -> Jump | None:
        """Continue along the ways that did not jump. A way that throws is taken not to happen."""
        groups: dict[tuple[str, str], list[tuple[Jump | None, Writes]]] = {}
        for jump, changes in ends:
            if not jump or jump.kind != "throw":
                groups.setdefault((jump.kind, jump.label) if jump else ("", ""), []).append((jump, changes))
        outcome: Jump | None = Jump("throw")
        for remaining, (kind, label) in zip(range(len(groups), 0, -1), sorted(groups, reverse=True), strict=True):
            group = groups[kind, label]
            outcome = Jump(kind, either(*(jump.value for jump, _ in group if jump)), label) if kind else None
            if outcome and remaining > 1:
                self.open()
                self.merge([changes for _, changes in group])
                left = outcome, self.close()
                self.open().left = left
            else:
                self.merge([changes for _, changes in group])
        return outcome

    def land(self, jump: Jump | None, outer: Branch, kind: str, labels: Sequence[str] = ()) -> Jump | None:
        """Join the ways that jump to the end of a loop, a round or a `switch` with the way that just gets there."""

        def landed(end: Jump | None) -> Jump | None:
            return None if end and end.kind == kind and end.label in labels else end

        if self.branch is outer:
            return landed(jump)
        return self.resume([(landed(end), changes) for end, changes in self._ends(jump, outer)])

    def returned(self, jump: Jump | None, outer: Branch, span: Span) -> Val:
        """Join every way out of a function."""
        if self.branch is not outer:
            nothing = Jump("return", Scalar(None, span))
            ends = self._ends(jump, outer)
            jump = self.resume(
                [(end if end and end.kind in ("return", "throw") else nothing, changes) for end, changes in ends]
            )
        if jump is None:
            return Scalar(None, span)
        return jump.value if jump.kind == "return" else Thrown(span)

    def repeat(self, round_: Callable[[], Jump | None]) -> Jump | None:
        """Run once the body of a loop that may run any number of times."""
        outer = self.branch
        self.open()
        ends = self._ends(round_(), outer)
        leaving = [(jump, changes) for jump, changes in ends if jump and (jump.kind == "return" or jump.label)]
        for _, changes in ends:
            self.widen(changes)
        return self.resume([(None, {}), *leaving])
