"""This module follows a request through a config, once for every way to answer its open questions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS, Doubt, Headers
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text, could_be
from embedlint.hosting.common.directives import MAX_NESTING, MAX_VALUE_LENGTH, Directive, bounded
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.hosting.common.remedies import remedy_for
from embedlint.interp.regex import PatternError, compile_pattern

MAX_OUTCOMES = 64
MAX_MAP_LOOKUPS = 1_000  # for one request

_GO_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))")


class Undecidable(Exception):
    """The request cannot be followed any further."""

    def __init__(self, cause: Unchecked) -> None:
        super().__init__(cause.reason)
        self.cause = cause


class _TracedOutcome(NamedTuple):
    response: Response
    cause: Unchecked | None  # the open question whose other answer leads here
    visitor_input: Span | None


class Captures:
    """This holds the groups of a regular expression's match. Without a match to go by, each is unknown."""

    def __init__(self, match: re.Match[str] | None, names: Iterable[str] = ()) -> None:
        self._match = match
        self.named = {name: self[name] for name in names}

    def __getitem__(self, group: int | str) -> str:
        """Return a group by its name or its number, which may be written out."""
        if self._match is None:
            return HOLE
        try:
            return self._match[int(group[:4]) if isinstance(group, str) and group.isdecimal() else group] or ""
        except IndexError:
            return ""

    def expand(self, template: str) -> str:
        """Fill the groups into a template as Go's `Regexp.Expand` does, for the servers that are written in Go."""
        return bounded(_GO_REFERENCE.sub(lambda name: "$" if name[0] == "$$" else self[name[1] or name[2]], template))


class Trace:
    """A trace is one way for a request to go. `script` answers the first questions; the rest get the likely answer."""

    def __init__(self, script: tuple[bool, ...] = (), is_plain: bool = True) -> None:
        self.is_plain = is_plain  # the request has no cookies, and no query beyond that of its URL
        self.visitor_input: Span | None = None  # the first line that looks for a query or a cookie
        self.steps: list[Step] = []
        self.asked: list[tuple[bool, Unchecked]] = []
        self._script = script
        self._answers: dict[object, bool] = {}
        self._map_depth = self._map_lookups = 0

    def either(self, question: object, cause: Unchecked, likely: bool = True) -> bool:
        if question not in self._answers:
            index = len(self.asked)
            self._answers[question] = self._script[index] if index < len(self._script) else likely
            self.asked.append((self._answers[question], cause))
        return self._answers[question]

    def depends(self, span: Span, on: str, likely: bool = True) -> bool:
        """Answer an open question that one line raises."""
        return self.either((span, on), Unchecked.at(span, f"the headers depend on {on}"), likely)

    def from_visitor(self, span: Span, sample: str = HOLE) -> str:
        """Return a query or a cookie that a plain request lacks, and that some visitor may send."""
        self.visitor_input = self.visitor_input or span
        return "" if self.is_plain else sample

    def present(self, directives: Iterable[Directive]) -> list[Directive]:
        return [directive for directive in directives if not directive.guards or self.holds(directive)]

    def holds(self, directive: Directive) -> bool:
        return all(self.either(guard.question, guard.cause) == guard.answer for guard in directive.guards)

    def refuse_gaps(self, directives: Iterable[Directive]) -> None:
        for directive in directives:
            if directive.gap and self.holds(directive):
                raise Undecidable(directive.gap)

    def mapped(self, table: Directive, look_up: Callable[[], Text]) -> Text:
        """Look a value up in a map. Maps can refer to each other without end, so past a limit it is unknown."""
        self._map_lookups += 1
        if self._map_depth > MAX_NESTING or self._map_lookups > MAX_MAP_LOOKUPS:
            return Text(HOLE, table.span)
        self._map_depth += 1
        value = look_up()
        self._map_depth -= 1
        return value

    def routed(self, span: Span, note: str) -> None:
        self.steps.append(Step(Effect.ROUTED, span, note))

    def equal(self, left: str, right: str, span: Span) -> bool:
        if HOLE not in left and HOLE not in right:
            return left == right
        return could_be(left, right) and could_be(right, left) and self.unknown_value(span, left, right)

    def search(self, pattern: str, subject: str, span: Span, ignore_case: bool = False) -> Captures | None:
        try:
            compiled = compile_pattern(pattern, ignore_case)
            if HOLE in pattern or HOLE in subject:
                return Captures(None, compiled.group_names) if self.unknown_value(span, pattern, subject) else None
            match = compiled.search(subject)
        except PatternError as error:
            raise Undecidable(Unchecked.at(span, str(error))) from error
        return Captures(match, compiled.group_names) if match else None

    def unknown_value(self, span: Span, *values: str) -> bool:
        cause = Unchecked.at(span, "the headers depend on a value that is not known here", remedy_for(span))
        return self.either((span, values), cause, likely=False)


def substitute(pattern: str, value: str, fill: Callable[[Captures], str], span: Span, once: bool = False) -> str:
    """Return `value` with each match replaced, or only the first."""
    if HOLE in value or HOLE in pattern:
        return HOLE
    result, position = "", 0
    try:
        compiled = compile_pattern(pattern)
        for match in compiled.matches(value):
            result += value[position : match.start()] + fill(Captures(match, compiled.group_names))
            position = match.end()
            if once or len(result) > MAX_VALUE_LENGTH:
                break
    except PatternError as error:
        raise Undecidable(Unchecked.at(span, str(error))) from error
    return bounded(result + value[position:])


def unknown_response(cause: Unchecked, steps: Iterable[Step] = ()) -> Response:
    return Response(Headers(doubts=(Doubt(ANY_HEADER, cause),)), None, tuple(steps))


def decide(follow: Callable[[Trace], Response]) -> Response:
    """Return the likeliest response, with a doubt for each header that another answer would change."""
    likeliest, *others = islice(_outcomes(follow, is_plain=True), MAX_OUTCOMES + 1)
    alternatives = [(other.response, other.cause) for other in others if other.cause]
    if len(others) == MAX_OUTCOMES:
        return unknown_response(alternatives[-1][1], likeliest.response.steps)
    response = agreed(likeliest.response, alternatives)
    if condition := likeliest.visitor_input:
        return replace(response, steps=(*response.steps, *_lost_for_some_visitors(follow, response, condition)))
    return response


def _lost_for_some_visitors(follow: Callable[[Trace], Response], plain: Response, condition: Span) -> Iterator[Step]:
    """Yield a step for each line that a plain request gets, and that the page lacks with some query or cookie."""
    lines = [line for line in plain.headers.lines if line.key in POLICY_HEADERS and not plain.headers.doubt(line.key)]
    if not lines:
        return
    responses = (outcome.response for outcome in islice(_outcomes(follow, is_plain=False), MAX_OUTCOMES))
    pages = [response for response in responses if response.status in (200, None)]
    for line in lines:
        if any(not page.headers.doubt(line.key) and line.value.value not in _values(page, line.key) for page in pages):
            yield Step(Effect.VARIES, line.span, "lost for requests with some query or cookie", line, condition)


def _outcomes(follow: Callable[[Trace], Response], is_plain: bool) -> Iterator[_TracedOutcome]:
    """Follow the request once for each way to answer the open questions, the likeliest first."""
    pending: list[tuple[tuple[bool, ...], Unchecked | None]] = [((), None)]
    while pending:
        script, cause = pending.pop()
        trace = Trace(script, is_plain)
        try:
            response = follow(trace)
        except Undecidable as stop:
            response = unknown_response(stop.cause, trace.steps)
        yield _TracedOutcome(response, cause, trace.visitor_input)
        answers = [answer for answer, _ in trace.asked[: MAX_OUTCOMES + len(script)]]
        pending += [((*answers[:at], not answers[at]), trace.asked[at][1]) for at in range(len(script), len(answers))]


def agreed(likeliest: Response, others: list[tuple[Response, Unchecked]]) -> Response:
    if not others:
        return likeliest
    doubts = {(doubt.key, doubt.presumed): doubt for doubt in likeliest.headers.doubts}
    status = likeliest.status
    for other, cause in others:
        differing = [
            Doubt(key, cause)
            for key in dict.fromkeys(line.key for line in likeliest.headers.lines + other.headers.lines)
            if _values(likeliest, key) != _values(other, key)
        ]
        for doubt in (*other.headers.doubts, *differing):
            doubts.setdefault((doubt.key, doubt.presumed), doubt)
        if (other.status or 0) // 100 != (status or 0) // 100:
            status = None
    headers = Headers(likeliest.headers.lines, tuple(doubts.values()))
    return replace(likeliest, headers=headers, status=status, steps=sure_steps(likeliest.steps, headers))


def sure_steps(steps: Iterable[Step], headers: Headers) -> tuple[Step, ...]:
    """Drop the steps that say that a header in doubt is lost, since no verdict may depend on such a header."""
    return tuple(
        step for step in steps if not step.header or step.effect is Effect.SET or not headers.doubt(step.header.key)
    )


def _values(response: Response, key: str) -> list[str]:
    return [line.value.value for line in response.headers.lines if line.key == key]
