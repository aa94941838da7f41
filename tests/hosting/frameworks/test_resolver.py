"""The resolver by itself: from header writes to known, presumed and unknown headers."""

import pytest

from embedlint.core.headers import CSP, PERMISSIONS_POLICY, Doubt, Header, Headers
from embedlint.core.source import Source, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Effect, Response
from embedlint.hosting.frameworks import resolver
from embedlint.hosting.frameworks.header_writes import (
    UNKNOWN_VALUE,
    Operation,
    one_of,
    perhaps,
    possible_writes,
    stray_writes,
    under,
    writes_for,
)
from embedlint.hosting.frameworks.resolver import CodePath, current_lines, dropped_steps, resolve
from embedlint.interp.conditions import Question, all_of, negated
from embedlint.interp.environment import Environment

KEY = PERMISSIONS_POLICY
SOURCE = Source("app", "".join(f"test{number}\n" for number in range(1, 40)))
FIRST, SECOND = Question(SOURCE.line_span(20)), Question(SOURCE.line_span(21))
CAPPED = None  # the baseline of a header under which every finding is at most a warning


def write(value, line=1, operation=Operation.SET, name=KEY):
    span = SOURCE.line_span(line)
    return writes_for(operation, name, None if value is None else Text(value, span), span)


def append(value, line=1):
    return write(value, line, Operation.APPEND)


def if_missing(value, line=1):
    return write(value, line, Operation.SET_IF_MISSING)


def remove(line=1):
    return write(None, line, Operation.REMOVE)


def response_to(*paths, behind=None):
    return resolve(
        [path if isinstance(path, CodePath) else CodePath(path, span=SOURCE.span()) for path in paths],
        Environment({}),
        behind,
    )


def values(lines):
    return None if lines is None else [line.value.value for line in lines]


def grade(*paths, behind=None):
    """Return a known header's lines, or the presumed values with their baseline, or "unknown"."""
    headers = response_to(*paths, behind=behind).headers
    if headers.get(KEY) is not None:
        return values(headers.get(KEY))
    if KEY not in headers.candidates:
        return "unknown"
    return {doubt.presumed.value.value for doubt in headers.candidates[KEY]}, values(headers.as_followed().get(KEY))


def grading_cases():
    return {
        "nothing": ((), []),
        "the last set wins": (write("a") + write("b"), ["b"]),
        "append": (write("a") + append("b"), ["a", "b"]),
        "the same line twice": (append("a") + append("a"), ["a", "a"]),
        "remove": (write("a") + remove(), []),
        "an empty value": (write(""), [""]),
        "set if missing, and it is": (if_missing("a"), ["a"]),
        "set if missing, and it is not": (write("a") + if_missing("b"), ["a"]),
        "an unknown value if missing": (write("a") + if_missing(None), ["a"]),
        "set if missing, after an unknown value": (write(None) + if_missing("a"), "unknown"),
        "set if missing fills the gap": (under(FIRST, write("a")) + if_missing("a"), ["a"]),
        "an unknown value": (write("a") + write(None), "unknown"),
        "a value that is only a hole": (write(HOLE), "unknown"),
        "a partly known value": (write(f"a{HOLE}"), [f"a{HOLE}"]),
        "an unknown line beside a known one": (write("a") + append(None), "unknown"),
        "a set settles a doubt": (write(None) + under(FIRST, write("b")) + write("a"), ["a"]),
        "a removal settles a doubt": (under(FIRST, write(None)) + remove(), []),
        "both branches agree": (under(FIRST, write("a")) + under(negated(FIRST), write("a")), ["a"]),
        "empty or absent": (under(FIRST, write("")), ({""}, [])),
        "one branch": (under(FIRST, write("a")), ({"a"}, [])),
        "perhaps removed": (write("a") + under(FIRST, remove()), ({"a"}, [])),
        "perhaps appended": (write("a") + under(FIRST, append("b")), ({"a", "a, b"}, ["a", "b"])),
        "two values": (write("a") + under(FIRST, write("b")), ({"a", "b"}, ["b"])),
        "two values or none": (under(FIRST, write("a")) + under(SECOND, write("b")), ({"a", "b"}, [])),
        "the same question twice": (under(FIRST, append("a")) + under(FIRST, append("b")), ({"a, b"}, [])),
        "no case is impossible": (
            under(all_of((FIRST, SECOND)), append("a")) + under(FIRST, append("b")) + under(SECOND, append("c")),
            ({"a, b, c", "b", "c"}, []),
        ),
        "a default": (one_of([write(None), write("a")]), ({"a"}, CAPPED)),
        "a default inside a value": (one_of([write(f"a{HOLE}"), write("ab")]), ({"ab"}, [f"a{HOLE}"])),
        "a default inside a value that may be absent": (one_of([write(f"a{HOLE}"), write("ab"), ()]), ({"ab"}, CAPPED)),
        "perhaps an unknown value": (under(FIRST, write(None)), "unknown"),
        "then a computed name": (write("a") + write("b", name=HOLE), ({"a"}, CAPPED)),
        "then a computed name that cannot be this one": (write("a") + write("b", name=f"X-{HOLE}"), ["a"]),
        "three branches that agree": (one_of([write("a", 1), write("a", 2), write("a", 3)]), ["a"]),
        "three branches exclude each other": (
            one_of([append("a"), append("b"), append("c")]),
            ({"a", "b", "c"}, ["c"]),
        ),
        "branches share their start": (one_of([append("a") + append("b"), append("a")]), ({"a", "a, b"}, ["a", "b"])),
        "perhaps is all or nothing": (perhaps(append("a") + append("b")), ({"a, b"}, [])),
        "a stray write of the same value": (write("a") + stray_writes(write("a", 2)[0].header, "why"), ["a"]),
    }


@pytest.mark.parametrize("name", grading_cases())
def test_grade(name):
    writes, expected = grading_cases()[name]
    assert grade(writes) == expected


def test_past_the_limit_of_cases_nothing_is_an_error(monkeypatch):
    writes = write("a") + under(FIRST, if_missing("b")) + under(SECOND, if_missing("c", 3))
    monkeypatch.setattr(resolver, "MAX_CASES", 4)
    assert grade(writes) == ["a"]
    monkeypatch.setattr(resolver, "MAX_CASES", 3)
    assert grade(writes) == ({"a"}, CAPPED)
    cause = response_to(writes).headers.doubt(KEY)
    assert (cause.line, cause.reason) == (3, "this header is set in too many ways to follow")


@pytest.mark.parametrize("last", [write("z"), remove()])
def test_conditions_before_a_certain_write_cost_no_cases(monkeypatch, last):
    monkeypatch.setattr(resolver, "MAX_CASES", 1)
    assert isinstance(grade(under(FIRST, append("a")) + last), list)


def test_a_path_knows_its_own_condition_and_facts():
    assert grade(CodePath(under(FIRST, write("a")), FIRST)) == ["a"]
    assert grade(CodePath(under(FIRST, write("a")), facts={FIRST: False})) == []
    not_both = negated(all_of((FIRST, SECOND)))
    assert grade(CodePath(under(FIRST, append("a")) + under(SECOND, append("b")), not_both)) == ({"a", "b"}, [])
    assert grade(write("a"), write("a", 2)) == ["a"]
    assert grade(write("a"), ()) == ({"a"}, [])


@pytest.mark.parametrize(
    ("paths", "line", "reason"),
    [
        ([under(FIRST, write("a"))], 20, "the headers depend on `test20`, which cannot be evaluated"),
        ([perhaps(write("a", 3), "why")], 3, "why"),
        ([under(FIRST, perhaps(write("a", 3), "why"))], 3, "why"),
        ([perhaps(write("a", 3))], 3, "this header depends on a condition that cannot be evaluated"),
        ([write(None, 3)], 3, UNKNOWN_VALUE),
        ([write(None, 3) + under(FIRST, write("a"))], 3, UNKNOWN_VALUE),
        ([write("a") + possible_writes(SOURCE.line_span(4), "a library")], 4, "a library"),
        ([write("a", 3, name=HOLE)], 3, "the name of this header cannot be evaluated"),
        ([write("a") + perhaps(remove(3), "why")], 3, "why"),
        ([write("a") + stray_writes(write("b")[0].header, "why", SOURCE.line_span(6))], 6, "why"),
        ([write("a") + stray_writes(write("b", 2)[0].header, "why")], 2, "why"),
        (
            [one_of([(), write("a")], lambda _: SECOND.span)],
            21,
            "the headers depend on `test21`, which cannot be evaluated",
        ),
        (
            [CodePath(write("a"), SECOND, {SECOND: True}, SOURCE.line_span(5)), ()],
            5,
            "the headers depend on which response is sent",
        ),
        ([CodePath(write("a"), SECOND), CodePath(())], 21, "the headers depend on `test21`, which cannot be evaluated"),
        ([CodePath(write("a"), span=SOURCE.line_span(5)), ()], 5, "the headers depend on which response is sent"),
    ],
)
def test_the_cause_of_a_doubt(paths, line, reason):
    cause = response_to(*paths).headers.doubt(KEY)
    assert (cause.line, cause.reason) == (line, reason)


def test_an_impossible_path_counts_only_if_there_is_no_other():
    impossible = CodePath(write("a"), negated(all_of((FIRST, SECOND))), {FIRST: True, SECOND: True})
    assert (grade(impossible, write("b")), grade(impossible)) == (["b"], ["a"])


def test_each_value_has_its_own_cause():
    headers = response_to(under(FIRST, write("a")) + under(SECOND, write("b"))).headers
    assert {doubt.presumed.value.value: doubt.cause.line for doubt in headers.doubts} == {"b": 21, "a": 20}


@pytest.mark.parametrize(("length", "quoted"), [(60, "x" * 60), (61, "x" * 59 + "…"), (999, "x" * 59 + "…")])
def test_a_long_condition_is_cut(length, quoted):
    cause = response_to(under(Question(Source("app", "x" * length).span()), write("a"))).headers.doubt(KEY)
    assert f"`{quoted}`" in cause.reason


def test_steps_keep_the_order_of_the_code_and_name_what_replaced_a_line():
    writes = write("a", 1) + write("x", 2, name=CSP) + write("b", 3) + if_missing("c", 4)
    steps = [(step.span.line, step.effect, step.by and step.by.line) for step in response_to(writes).steps]
    assert steps == [(1, Effect.OVERRIDDEN, 3), (2, Effect.SET, None), (3, Effect.SET, None), (4, Effect.OVERRIDDEN, 3)]


def test_a_doubt_covers_one_header():
    headers = response_to(write(None) + write("x", name=CSP)).headers
    assert (headers.get(KEY), values(headers.get(CSP))) == (None, ["x"])


def test_writes_apply_to_the_layer_behind():
    line = Header(KEY, Text("a", SOURCE.span()), SOURCE.span())
    behind = Response(Headers((line,)))
    assert grade(append("b"), behind=behind) == ["a", "b"]
    assert grade(if_missing("b"), behind=behind) == ["a"]
    assert grade(under(FIRST, remove()), behind=behind) == ({"a"}, [])
    presumed = Response(Headers(doubts=(Doubt(KEY, Unchecked("app", 1, "why"), line),)))
    assert grade(under(FIRST, write("b")), behind=presumed) == ({"a", "b"}, CAPPED)
    assert grade(under(FIRST, remove()), behind=presumed) == ({"a"}, CAPPED)


def test_code_reads_back_only_what_is_known():
    assert values(current_lines(write("a") + append("b"), KEY)) == ["a", "b"]
    assert current_lines((), KEY) == ()
    assert current_lines(under(FIRST, write("a")), KEY) is None


def test_only_the_lines_that_would_be_sent_are_dropped():
    steps = dropped_steps(write("a") + write("b", 2) + write(None, name=CSP), "why", FIRST.span)
    assert [(step.effect, step.span.line, step.note, step.by) for step in steps] == [
        (Effect.DROPPED, 2, "why", FIRST.span)
    ]


def test_other_headers_are_not_recorded():
    assert write("no-store", name="Cache-Control") == ()


@pytest.mark.parametrize("value", [None, "a"])
@pytest.mark.parametrize("is_conditional", [False, True])
def test_the_remedy_names_the_variable(value, is_conditional):
    source = Source("app", "strict = getenv('STRICT')\nif  (strict &&\n  other)")
    environment, condition = Environment({}), source.span(source.text.index("if"))
    environment.variable("STRICT", source.span().narrow("getenv('STRICT')"))
    environment.variable("UNRELATED", SOURCE.span())
    writes = writes_for(Operation.SET, KEY, None, condition) if value is None else write(value)
    paths = [CodePath(under(Question(condition), writes) if is_conditional or value else writes)]
    cause = resolve(paths, environment).headers.doubt(KEY)
    assert cause.remedy == "give `STRICT` a value under `variables` in .embedlint.yaml"
    assert value is None or "`if (strict && other)`" in cause.reason


def test_a_presumed_value_keeps_its_place_and_another_header_keeps_its_doubt():
    headers = response_to(under(FIRST, write("x", name=CSP)) + under(SECOND, write("a", 7))).headers
    assert [(doubt.key, doubt.presumed.value.span.line) for doubt in headers.doubts] == [(CSP, 1), (KEY, 7)]


def test_a_line_that_is_written_again_stays_last():
    first, second = append("a", 1), append("b", 2)
    assert grade(first + second + first) == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("writes", "note"),
    [
        (lambda: write("a", 1) + remove(2), "removed by code that runs later"),
        (lambda: write("a", 1) + write("b", 2), "replaced by code that runs later"),
        (lambda: write("b", 2) + if_missing("a", 1), "only set where it is missing"),
    ],
)
def test_a_lost_line_says_why(writes, note):
    (step,) = (step for step in response_to(writes()).steps if step.effect is Effect.OVERRIDDEN)
    assert (step.span.line, step.by.line, step.note) == (1, 2, note)
