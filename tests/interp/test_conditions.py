"""The search for answers that agree with some facts."""

from embedlint.core.source import Source
from embedlint.interp.conditions import Question, all_of, is_satisfiable, negated

SPAN = Source("main.go", "").span()


def test_a_contradiction_is_found_behind_many_unrelated_facts():
    unrelated = {all_of(Question(SPAN) for _ in range(3)): False for _ in range(20)}
    first, second = Question(SPAN), Question(SPAN)
    every_case = [all_of((one, other)) for one in (first, negated(first)) for other in (second, negated(second))]
    assert is_satisfiable(unrelated | dict.fromkeys(every_case[1:], False))
    assert not is_satisfiable(unrelated | dict.fromkeys(every_case, False))
