"""Grade the headers that a request's writes leave as known, presumed or unknown.

The writes of a header are replayed once for each way in which their conditions can fall. If every way leaves the same
lines, the header is known. Otherwise each value that it may have is presumed, and with no such value it is unknown.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from embedlint.core.headers import Doubt, Header
from embedlint.core.records import record
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text, covers
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.remedies import remedy_naming
from embedlint.hosting.frameworks.header_writes import HeaderWrite, Operation
from embedlint.interp.conditions import Facts, Test, assume, holds, is_satisfiable, question_in
from embedlint.interp.environment import Environment

MAX_CASES = 200  # of one header's conditions, on one code path
_MAX_QUOTED = 60  # characters of a condition in a message


@record
class CodePath:
    """A code path holds the writes that come before one way of sending a page."""

    writes: Sequence[HeaderWrite]
    condition: Test = True  # holds whenever the page is sent this way
    facts: Facts = field(default_factory=dict)  # what else is known to hold
    span: Span | None = None  # where it is sent, which each of several paths must give

    @cached_property
    def assumptions(self) -> Facts:
        facts = dict(self.facts)
        assume(self.condition, facts)
        return facts


class _Cause(NamedTuple):
    span: Span
    reason: str


class _CaseOutcome(NamedTuple):
    """An outcome is what one case leaves of one header."""

    writes: Sequence[HeaderWrite]  # those that happen in this case
    lines: tuple[Header, ...] | None  # `None` when the value is not known
    cause: _Cause | None  # what sets this case apart from the others

    @property
    def value(self) -> str:
        return HOLE if self.lines is None else ", ".join(line.value.value for line in self.lines)


def resolve(paths: Sequence[CodePath], environment: Environment, behind: Response | None = None) -> Response:
    """Return the response of the layer `behind` after the writes of whichever path the request takes."""
    behind = behind or Response()
    # If the model finds no path possible, it has assumed too much, and its assumptions are dropped.
    possible = [path for path in paths if is_satisfiable(path.assumptions)]
    paths = possible or [CodePath(path.writes, span=path.span) for path in paths]
    every_write = dict.fromkeys(write for path in paths for write in path.writes)
    known: list[HeaderWrite] = []
    uncertain: dict[str, list[_CaseOutcome]] = {}
    for key in dict.fromkeys(write.key for write in every_write):
        outcomes = _outcomes(key, paths, behind)
        if len(outcomes) > 1:
            uncertain[key] = outcomes
        elif outcomes:
            known += outcomes[0].writes
    position = {write: index for index, write in enumerate(every_write)}
    ledger = Ledger(behind)
    _replay(_in_order(known, position), ledger, environment)
    for key, outcomes in uncertain.items():
        _presume(key, outcomes, ledger, environment)
    return ledger.response()


def current_lines(writes: Sequence[HeaderWrite], key: str) -> tuple[Header, ...] | None:
    """Return the lines of a header for code that reads it back, or `None` if they are not known."""
    outcomes = _outcomes(key, [CodePath(writes)], Response())
    return outcomes[0].lines if len(outcomes) == 1 else None


def dropped_steps(writes: Sequence[HeaderWrite], why: str, by: Span | None) -> tuple[Step, ...]:
    """Return a step for each line that these writes would send, for a response that is sent without them."""
    lines = (line for key in dict.fromkeys(write.key for write in writes) for line in current_lines(writes, key) or ())
    return tuple(Step(Effect.DROPPED, line.span, why, line, by) for line in lines)


def _in_order(writes: Sequence[HeaderWrite], position: dict[HeaderWrite, int]) -> list[HeaderWrite]:
    """Interleave the headers as the code wrote them, and keep the order of each header's own writes."""
    latest: dict[str, int] = {}
    ranked = []
    for write in writes:
        latest[write.key] = max(latest.get(write.key, 0), position[write])
        ranked.append((latest[write.key], write))
    return [write for _, write in sorted(ranked, key=lambda pair: pair[0])]


def _outcomes(key: str, paths: Sequence[CodePath], behind: Response) -> list[_CaseOutcome]:
    """Return each distinct result that a header can have on these paths, which must all be possible."""
    distinct: dict[str | None, _CaseOutcome] = {}
    for path in paths:
        own = [write for write in path.writes if write.key == key]
        cases = _cases(own, path.assumptions, _cause_of_path(path) if len(paths) > 1 else None)
        for case, cause in islice(cases, MAX_CASES):
            outcome = _outcome(key, [write for write in own if holds(write.condition, case)], behind, cause)
            value = None if outcome.lines == () else outcome.value
            if value not in distinct and (case is path.assumptions or is_satisfiable(case)):
                distinct[value] = outcome
        if next(cases, None):
            cause = _Cause(own[-1].span, "this header is set in too many ways to follow")
            distinct[HOLE] = _CaseOutcome((), None, cause)
    return list(distinct.values())


def _cases(writes: Sequence[HeaderWrite], facts: Facts, cause: _Cause | None) -> Iterator[tuple[Facts, _Cause | None]]:
    """Yield each way in which the conditions that matter can fall."""
    pending = [(facts, cause)]
    while pending:
        facts, cause = pending.pop()
        write = _last_undecided(writes, facts)
        if write is None or isinstance(write.condition, bool):
            yield facts, cause
            continue
        cause = _cause_of(write, question_in(write.condition, facts).span)
        for answer in (False, True):
            assumed = dict(facts)
            assume(write.condition, assumed, answer)
            pending.append((assumed, cause))


def _last_undecided(writes: Sequence[HeaderWrite], facts: Facts) -> HeaderWrite | None:
    """Return the last write that may or may not happen, unless a later one is sure to undo it."""
    for write in reversed(writes):
        happens = holds(write.condition, facts)
        if happens is None:
            return write
        if happens and write.operation in (Operation.SET, Operation.REMOVE):
            break
    return None


def _cause_of(write: HeaderWrite, condition: Span) -> _Cause:
    if write.reason or condition == write.span:
        return _Cause(write.span, write.reason or "this header depends on a condition that cannot be evaluated")
    return _depending_on(condition)


def _cause_of_path(path: CodePath) -> _Cause | None:
    if not isinstance(path.condition, bool) and holds(path.condition, path.facts) is None:
        return _depending_on(question_in(path.condition, path.facts).span)
    return _Cause(path.span, "the headers depend on which response is sent") if path.span else None


def _depending_on(condition: Span) -> _Cause:
    text = " ".join(condition.text[: 4 * _MAX_QUOTED].split())
    quoted = text if len(text) <= _MAX_QUOTED else f"{text[: _MAX_QUOTED - 1]}…"
    return _Cause(condition, f"the headers depend on `{quoted}`, which cannot be evaluated")


def _outcome(key: str, writes: Sequence[HeaderWrite], behind: Response, cause: _Cause | None) -> _CaseOutcome:
    ledger = Ledger(behind)
    _replay(writes, ledger, None)
    if not any(doubt.key == key for doubt in ledger.doubts):
        return _CaseOutcome(writes, tuple(ledger.get(key)), cause)
    unknown = [_Cause(write.span, write.reason) for write in writes if write.reason and not write.header]
    return _CaseOutcome(writes, None, unknown[-1] if unknown else cause)


def _replay(writes: Iterable[HeaderWrite], ledger: Ledger, environment: Environment | None) -> None:
    for write in writes:
        present = ledger.get(write.key)
        if write.operation is Operation.REMOVE:
            ledger.remove(write.key, write.span, "removed by code that runs later")
        elif write.operation is Operation.SET_IF_MISSING and present:
            if write.header:
                ledger.lose(write.header, "only set where it is missing", present[0].span, Effect.OVERRIDDEN)
        else:
            if write.operation is Operation.SET:
                ledger.remove(write.key, write.span, "replaced by code that runs later")
            if write.header:
                ledger.append(write.header)
            else:
                ledger.doubts.append(Doubt(write.key, _unchecked(_Cause(write.span, write.reason), environment)))


def _presume(key: str, outcomes: Sequence[_CaseOutcome], ledger: Ledger, environment: Environment) -> None:
    """Record a doubt for each value that a header may have.

    A value is *vague* if filling its unknown parts gives another of the values, as with a variable that has a
    default. Only the other is presumed. A finding keeps its severity if it also holds for the *baseline*: the one
    outcome that stands for all those that are not presumed. Without a baseline, every finding is at most a warning.
    """
    sent = [outcome for outcome in outcomes if outcome.lines]
    presumed = [
        outcome
        for outcome in sent
        if not any(other is not outcome and covers(outcome.value, other.value) for other in sent)
    ]
    others = [outcome for outcome in outcomes if outcome not in presumed]
    baselines = (outcome.lines for outcome in others if all(covers(outcome.value, other.value) for other in others))
    baseline = next(baselines, None) if others else presumed[0].lines
    unknown_first = sorted(outcomes, key=lambda outcome: outcome.lines is not None)
    main_cause = next(outcome.cause for outcome in unknown_first if outcome.cause)

    inherited = [doubt for doubt in ledger.doubts if doubt.key == key and doubt.presumed]
    ledger.remove(key, main_cause.span)
    ledger.lines += baseline or ()
    ledger.doubts += inherited
    for index, outcome in enumerate(presumed):
        cause = outcome.cause if index and outcome.cause else main_cause
        ledger.doubts.append(Doubt(key, _unchecked(cause, environment), _as_one_line(outcome), baseline))
    if not presumed and not inherited:
        ledger.doubts.append(Doubt(key, _unchecked(main_cause, environment)))


def _as_one_line(outcome: _CaseOutcome) -> Header:
    assert outcome.lines
    first = outcome.lines[0]
    return replace(first, value=Text(outcome.value, first.value.span))


def _unchecked(cause: _Cause, environment: Environment | None) -> Unchecked:
    variables = environment.variables_behind(cause.span) if environment else []
    return Unchecked.at(cause.span, cause.reason, remedy_naming(variables))
