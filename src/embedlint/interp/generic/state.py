"""Keep the state of an evaluation: the conditions that hold, what was stored, and how much work is left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import (
    Facts,
    Guards,
    Open,
    Question,
    Test,
    all_of,
    any_of,
    assume,
    holds,
    negated,
    negation,
)
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    TableValue,
    UnknownValue,
    Value,
    either,
    key_of,
    map_options,
    narrowed,
)

MIN_ISOLATED_STEPS = 5_000
# A large value costs steps in proportion, which bounds the time and the memory that many of them can take.
ENTRIES_PER_STEP, CHARACTERS_PER_STEP = 50, 250
Work = Callable[[], Value]


class JumpedOut(Exception):
    """Every path through the current code has jumped out of it."""


class CodeThrew(Exception):
    """The current code fails, so a working site does not run it."""


class CallBudgetExceeded(Exception):
    """One call has used its share of the steps."""


class StepLimitExceeded(Exception):
    """The set-up or the request has used all its steps."""


class PendingJump(NamedTuple):
    """The code that follows a jump runs only where `stays` holds."""

    kind: str
    stays: Test
    value: Value


class ExecutionState:
    """This layer of the evaluator runs branches and jumps, stores values under conditions, and counts steps."""

    FALSY: tuple[object, ...] = (None, False)  # PHP adds "", "0", 0 and (), which stands for an empty table

    def __init__(self) -> None:
        self.branches: Guards = ()
        self.jumps: list[PendingJump] = []
        self.facts: Facts = {}
        self.impossible: Facts = {}  # the answers that avoid a branch that throws
        self.steps_left = self.call_steps_left = 0
        self.call_budget = 0  # the steps for a call that is not relevant
        self._journal: list[tuple[dict[Any, Value], Any, Value]] | None = None

    @property
    def guards(self) -> Guards:
        """Return the conditions under which the current code runs. A registration keeps these for `run_guarded`."""
        if not self.jumps:
            return self.branches
        return (*self.branches, *[stays for _, stays, _ in self.jumps if stays is not True and stays is not False])

    def allow(self, steps: int, call_budget: int) -> None:
        """Start a piece of work, such as a request, with a new budget."""
        self.steps_left = self.call_steps_left = steps
        self.call_budget = call_budget

    def step(self) -> None:
        self.steps_left -= 1 + len(self.facts) // 12  # Every test and store goes through the facts.
        self.call_steps_left -= 1
        if self.steps_left < 0:
            raise StepLimitExceeded
        if self.call_steps_left < 0:
            raise CallBudgetExceeded

    def truth(self, value: Value, span: Span) -> Test:
        value = narrowed(value, self.facts)
        if isinstance(value, ChoiceValue):
            yes, no = self.truth(value.yes, span), self.truth(value.no, span)
            if no is False or yes is False:
                return all_of((value.test, yes) if no is False else (negated(value.test), no))
            return any_of((all_of((value.test, yes)), all_of((negated(value.test), no))))
        if isinstance(value, UnknownValue):
            return value.exists or (not value.is_unset and value.ask("true", span))
        if isinstance(value, Text) and not value.known and "" in self.FALSY:
            return len(value.value) > 2 or UnknownValue(span).ask("true", span)
        if isinstance(value, TableValue) and () in self.FALSY:
            presence = (map_options(lambda item: item is not ABSENT, entry) for entry in value.entries.values())
            return any_of(
                [*(self.truth(is_there, span) for is_there in presence), not value.complete and Question(span)]
            )
        plain = key_of(value)
        return value is not ABSENT and not any(type(plain) is type(falsy) and plain == falsy for falsy in self.FALSY)

    def decided(self, test: Test) -> Test:
        answer = holds(test, self.facts)
        return test if answer is None else answer

    def branch(self, test: Test, yes: Work, no: Work = lambda: None) -> Value:
        """Run the side that a test selects. If the test is undecided, run both, each under its guard."""
        test = self.decided(test)
        if isinstance(test, bool):
            try:
                return yes() if test else no()
            except CodeThrew:
                return no() if test else yes()
        results: list[Value] = []
        stops: list[type[Exception]] = []
        count, branches, facts = len(self.jumps), self.branches, self.facts
        for side, work in ((test, yes), (negation(test), no)):
            self.branches, self.facts = (*branches, side), facts.copy()
            assume(side, self.facts)
            try:
                results.append(work())
            except (JumpedOut, CodeThrew) as stop:
                stops.append(type(stop))
                if stops == [CodeThrew]:
                    assume(side, self.impossible, False)
                    assume(side, facts, False)
            finally:
                self.branches, self.facts = branches, facts
        for departure in self.jumps[count:]:
            assume(departure.stays, self.facts)
        if not results:
            raise JumpedOut if JumpedOut in stops else CodeThrew
        return either(test, *results) if len(results) == 2 else results[0]

    def when(self, condition: Value, span: Span, yes: Work, no: Work = lambda: None) -> Value:
        """Branch on the truth of a value."""
        return self.branch(self.truth(condition, span), yes, no)

    def run_guarded(self, guards: Iterable[Open], work: Work, otherwise: Work = lambda: None) -> Value:
        """Run what was registered under some guards."""
        return self.branch(all_of(guard for guard in guards if holds(guard, self.facts) is not True), work, otherwise)

    def for_each_option(self, value: Value, work: Callable[[Value], Value]) -> Value:
        value = narrowed(value, self.facts)
        if not isinstance(value, ChoiceValue):
            return work(value)
        return self.branch(
            value.test, lambda: self.for_each_option(value.yes, work), lambda: self.for_each_option(value.no, work)
        )

    def jump(self, kind: str, value: Value = None) -> Value:
        self.jumps.append(PendingJump(kind, negated(all_of(self.branches)), value))
        raise JumpedOut

    def catching(self, kinds: tuple[str, ...], work: Work) -> Value:
        """Run the body of a function or a loop, where jumps of some kinds end, and return its value."""
        count, facts, branches = len(self.jumps), self.facts, self.branches
        self.facts, result = facts.copy(), ABSENT
        try:
            result = work()
        except JumpedOut:
            pass
        except CodeThrew:
            if "return" not in kinds:
                raise
        finally:
            own, self.facts = self.jumps[count:], facts
            self.jumps[count:] = others = [jump for jump in own if jump.kind not in kinds]
        if not own:
            return result
        if result is ABSENT and others and len(others) == len(own):
            raise JumpedOut
        for departure in others:
            assume(departure.stays, facts)
        for departure in reversed([jump for jump in own if jump.kind in kinds]):
            taken = negated(departure.stays)
            is_sure = result is ABSENT or taken in branches
            result = departure.value if is_sure else either(self.decided(taken), departure.value, result)
        return result

    def store(self, holder: Any, key: Any, value: Value, old: Value = ABSENT) -> None:
        """Store into a scope, table or object. Under guards that the holder does not share, the old value may stay."""
        entries, guards = holder.entries, self.guards
        if self._journal is not None:
            self._journal.append((entries, key, entries.get(key, ABSENT)))
        if guards and guards != holder.guards:
            shared = set(holder.guards)
            value = either(all_of([guard for guard in guards if guard not in shared]), value, entries.get(key, old))
        entries[key] = value

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """Undo every store afterwards, so that one request leaves nothing for the next."""
        journal, outer = self._journal, (self.branches, self.jumps, self.facts, self.impossible)
        self._journal, self.jumps, self.facts, self.impossible = [], [], dict(self.facts), dict(self.impossible)
        try:
            yield
        finally:
            for entries, key, old in reversed(self._journal):
                entries[key] = old
                if old is ABSENT:
                    del entries[key]
            self._journal, (self.branches, self.jumps, self.facts, self.impossible) = journal, outer

    @contextmanager
    def without_conditions(self, steps: int) -> Iterator[None]:
        """Set the current conditions aside, and give the code inside its own budget of steps."""
        outer = self.branches, self.jumps, self.facts, self.call_steps_left
        self.branches, self.jumps, self.facts, self.call_steps_left = (), [], dict(self.impossible), steps
        try:
            yield
        finally:
            self.branches, self.jumps, self.facts, self.call_steps_left = outer

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Run code whose effect is the same for all its users, and outlasts the request."""
        journal, self._journal = self._journal, None
        try:
            with self.without_conditions(max(self.call_steps_left, MIN_ISOLATED_STEPS)):
                yield
        finally:
            self._journal = journal

    def made_once(self, holder: Any, key: Any, span: Span, make: Work) -> Value:
        """Return a constant or a singleton, which is made when it is first needed."""
        if key not in holder.entries:
            holder.entries[key] = UnknownValue(span)  # in case it needs itself
            with self.isolated():
                holder.entries[key] = make()
        return holder.entries[key]
