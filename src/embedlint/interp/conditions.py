"""Represent conditions that cannot be decided as formulas over open questions."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.core.records import record
from embedlint.core.source import Span

MAX_SIZE = 200  # a larger formula becomes a question of its own
MAX_SEARCH = 500  # sets of answers that are tried


@record
class Question:
    span: Span
    size = 1


@record
class Not:
    test: Question | All
    size: int


@record
class All:
    tests: tuple[Open, ...]
    size: int


Open = Question | Not | All
Test = bool | Open
Guards = tuple[Open, ...]  # all of which hold where something happens
Facts = dict[Open, bool]


def negated(test: Test) -> Test:
    return not test if isinstance(test, bool) else negation(test)


def negation(test: Open) -> Open:
    return test.test if isinstance(test, Not) else Not(test, test.size)


def all_of(tests: Iterable[Test]) -> Test:
    listed = dict.fromkeys(tests)
    if False in listed:
        return False
    remaining = tuple([test for test in listed if not isinstance(test, bool)])
    if len(remaining) < 2:
        return remaining[0] if remaining else True
    size = sum([test.size for test in remaining])
    return All(remaining, size) if size <= MAX_SIZE else Question(question_in(remaining[-1], {}).span)


def any_of(tests: Iterable[Test]) -> Test:
    return negated(all_of(map(negated, tests)))


def holds(test: Test, facts: Facts) -> bool | None:
    """Return whether the facts make a test true or false, or `None` if they leave it open."""
    if isinstance(test, bool):
        return test
    if type(test) is Not:
        inner = holds(test.test, facts)
        return None if inner is None else not inner
    answer = facts.get(test)
    return _all_hold(test, facts) if answer is None and type(test) is All else answer


def _all_hold(conjunction: All, facts: Facts) -> bool | None:
    # Evaluators spend much of their time here, so a part that is a question or a known fact costs no call.
    answer: bool | None = True
    for part in conjunction.tests:
        wanted = True
        if type(part) is Not:
            part, wanted = part.test, False
        own = facts.get(part)
        if own is None and type(part) is All:
            own = _all_hold(part, facts)
        if own is None:
            answer = None
        elif own is not wanted:
            return False
    return answer


def assume(test: Test, facts: Facts, answer: bool = True) -> None:
    if isinstance(test, Not):
        assume(test.test, facts, not answer)
    elif not isinstance(test, bool):
        if isinstance(test, All):
            undecided = [part for part in test.tests if holds(part, facts) is not True]
            for part in undecided if answer or len(undecided) == 1 else ():
                assume(part, facts, answer)
        facts[test] = answer


def is_satisfiable(facts: Facts) -> bool:
    """Return whether some answers to the open questions agree with all the facts. A long search counts as yes."""
    formulas = [test if answer else negation(test) for test, answer in facts.items() if isinstance(test, All)]
    given: Facts = {test: answer for test, answer in facts.items() if isinstance(test, Question)}
    # A contradiction is usually between small formulas, and each unrelated question before it doubles the search.
    pending = [(given, sorted(formulas, key=lambda formula: formula.size))]
    for _ in range(MAX_SEARCH):
        if not pending:
            return False
        answers, formulas = pending.pop()
        undecided = []  # a formula that holds goes on holding, whatever is answered next
        for formula in formulas:
            verdict = holds(formula, answers)
            if verdict is False:
                break
            if verdict is None:
                undecided.append(formula)
        else:
            if not undecided:
                return True
            question = question_in(undecided[0], answers)
            pending += [({**answers, question: answer}, undecided) for answer in (True, False)]
    return True


def question_in(test: Open, facts: Facts) -> Question:
    """Return a question that an undecided test waits for."""
    while not isinstance(test, Question):
        test = test.test if isinstance(test, Not) else next(part for part in test.tests if holds(part, facts) is None)
    return test


def always_holds(test: Test, facts: Facts) -> bool:
    """Return whether a test holds however its questions are answered. Past a limit, it is taken not to."""
    if (answer := holds(test, facts)) is not None:
        return answer
    denied = dict(facts)
    assume(test, denied, False)
    return not is_satisfiable(denied)
