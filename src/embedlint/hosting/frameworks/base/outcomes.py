"""The headers that a request's writes leave, under every answer to the questions that they depend on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from embedlint.core.headers import Header
from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.common.interface import Effect
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.frameworks.base.exchange import Ending, Write, reached
from embedlint.interp.conditions import Facts, Test, all_of, assume, holds, is_consistent, question_in

MAX_ANSWERS = 200  # for one header and one ending
MAX_ENDINGS = 12
REMEDY = "state the headers under `sites` in .embedlint.yaml"


@value_record
class Stray:
    """Code that may write a header for any request."""

    key: str
    span: Span
    reason: str
    header: Header | None = None


def settle(
    writes: Sequence[Write], endings: Sequence[Ending], facts: Facts, strays: Sequence[Stray], stops_at_body: bool
) -> Ledger:
    """`endings` are all those of the request. Only pages count, or else the last handler that was reached."""
    ledger = Ledger()
    pages, heads, handlers = ([it for it in endings if it.kind == kind] for kind in ("page", "head", "endpoint"))
    endings = pages or handlers[-1:]
    for key in dict.fromkeys([*(it.header.key for it in writes), *(it.key for it in strays)]):
        own = [(at, it, _condition(it)) for at, it in enumerate(writes) if it.header.key == key]
        found: dict[tuple[str, ...], tuple[Ledger, Span | None]] = {}
        for ending in (*endings[:MAX_ENDINGS], *[None] * (not endings)):
            goal, known = _condition(ending) if ending else True, dict(facts)
            assume(goal, known)
            sent = [*(it for it in heads if holds(_condition(it), known)), *[ending] * (ending in pages)]
            last = min((it.writes for it in sent if it and stops_at_body), default=len(writes))
            answers = _answers([(it, test) for at, it, test in reversed(own) if at < last], known, None)
            for answered, asked in islice(answers, MAX_ANSWERS):
                if holds(goal, answered) is not False:
                    outcome = _replayed([(it, at < last) for at, it, test in own if holds(test, answered)])
                    values = tuple(line.value.value for line in outcome.lines)
                    found.setdefault(values, (outcome, asked or (ending.span if ending else None)))
        _record(ledger, key, list(found.values()), [it for it in strays if it.key == key])
    return ledger


def _condition(event: Write | Ending) -> Test:
    return all_of((reached(event.passage, is_over=True), event.test))


def _answers(
    writes: Sequence[tuple[Write, Test]], facts: Facts, asked: Span | None
) -> Iterator[tuple[Facts, Span | None]]:
    """Each way for the tests to fall, with the place of a question that it rests on. The last write comes first."""
    test: Test = True
    for write, own in writes:
        happens = holds(own, facts)
        if happens is None or (happens and write.operation in ("set", "remove")):  # then earlier ones do not count
            test = happens or own
            break
    if isinstance(test, bool):
        yield facts, asked
        return
    for answer in (True, False):
        known = dict(facts)
        assume(test, known, answer)
        if is_consistent(known):
            yield from _answers(writes, known, question_in(test, facts).span)


def _replayed(writes: Sequence[tuple[Write, bool]]) -> Ledger:
    ledger = Ledger()
    for write, is_in_time in writes:
        header = write.header
        if not is_in_time:
            if write.operation != "remove":
                ledger.lose(header, "written after the response has begun", None)
        elif write.operation == "remove":
            ledger.remove(header.key, header.span)
        elif write.operation == "set":
            ledger.set(header)
        elif write.operation == "add" or not ledger.lines:
            ledger.append(header)
        else:
            ledger.lose(header, "only set where it is missing", ledger.lines[0].span, Effect.OVERRIDDEN)
    return ledger


def _record(ledger: Ledger, key: str, outcomes: list[tuple[Ledger, Span | None]], strays: Sequence[Stray]) -> None:
    """A header that is not certain gets a doubt for each value that it may have."""
    sent = [_as_one(outcome.lines) for outcome, _ in outcomes if outcome.lines]
    if len(outcomes) == len(sent) == 1:
        strays = [it for it in strays if not it.header or it.header.value.value != sent[0].value.value]
    if len(outcomes) == 1 and not strays:
        ledger.lines += outcomes[0][0].lines
        ledger.steps += outcomes[0][0].steps
        return
    for stray in strays:
        ledger.doubt(key, stray.span, stray.reason, REMEDY, stray.header)
    for header in sent:
        asked = next((span for _, span in reversed(outcomes) if span), header.span)
        reason = "the header depends on a condition that cannot be decided here"
        span, reason = (strays[0].span, strays[0].reason) if strays else (asked, reason)
        ledger.doubt(key, span, reason, REMEDY, header)


def _as_one(lines: Sequence[Header]) -> Header:
    return replace(lines[0], value=Text(", ".join(line.value.value for line in lines), lines[0].value.span))
