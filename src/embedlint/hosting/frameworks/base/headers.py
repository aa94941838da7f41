"""Record the writes to a response's policy headers, each with its condition."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by, not_modelled
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrite,
    HeaderWrites,
    Operation,
    is_followed,
    possible_writes,
    under,
    writes_for,
)
from embedlint.interp.conditions import Guards, Test, all_of, any_of
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    TableValue,
    UnknownValue,
    Value,
    concatenated,
    either,
    map_options,
    options,
    string,
    strings,
)

_DATA_TYPES = ("application/json", "image/", "text/css", "text/javascript", "text/csv")


@dataclass(eq=False)
class Continuation:
    """The rest of a request is followed once, however many branches of a middleware lead to it."""

    callers: list[tuple[Continuation | None, Test]]  # each with the condition under which it leads here
    result: Value = None
    writes: int | None = None  # how many there were when it was done
    known: Test | None = None


class ResponseHeaders:
    """Handlers of library calls write and read a response's headers through this."""

    def __init__(
        self, evaluator: GenericEvaluator, written: dict[Header, None], used_names: set[Span], guards: Guards = ()
    ) -> None:
        self.evaluator = evaluator
        self.guards = guards  # under which the response was made
        self.written = written  # by any request
        self.used_names = used_names  # the texts that named a header to be written or read
        self.on_write: Callable[[], None] | None = None
        self.continuation: Continuation | None = None
        self.writes: list[tuple[HeaderWrite, Continuation | None]] = []  # each condition holds within its continuation

    def notice_data(self, span: Span) -> None:
        """Take note that the response was given the content type of something other than a page."""

    def write(self, operation: Operation, name: Value, value: Value, span: Span) -> None:
        """Record a write, if it is to a policy header. A list gives several lines, and `None` gives none."""

        def write_lines(named: Value, given: Value) -> None:
            if string(named).lower() == "content-type" and "".join(strings(given)).startswith(_DATA_TYPES):
                self.notice_data(span)
            if not (self._is_policy(named) or is_computed_name(named)):
                return
            lines = list(given.entries.values()) if isinstance(given, TableValue) else [given]
            for position, line in enumerate(lines):
                how = Operation.APPEND if position and operation is not Operation.REMOVE else operation
                self.evaluator.for_each_option(self.evaluator.as_text(line, span), partial(add, string(named), how))

        def add(named: str, how: Operation, line: Value) -> None:
            if line is None or line is ABSENT:
                if how not in (Operation.SET, Operation.REMOVE):
                    return
                how = Operation.REMOVE
            text = line if isinstance(line, Text) else Text(HOLE, span)
            self.record(writes_for(how, named.strip(), text, span))
            if HOLE in named:
                return
            if self.on_write:
                self.on_write()
            if how is not Operation.REMOVE:
                self.written[Header(named, text, span)] = None

        for_each_option = self.evaluator.for_each_option
        for_each_option(name, lambda named: for_each_option(value, partial(write_lines, named)))

    def write_each(self, headers: Value, operation: Operation = Operation.SET, span: Span | None = None) -> None:
        """Write each entry of a map, or each pair of a list. Without a span, a header is placed at its name."""

        def write_one(name: Value, value: Value) -> None:
            if isinstance(name, int):
                name, value = (self.evaluator.index(value, position, self.evaluator.span) for position in (0, 1))
            self.write(operation, name, value, span or getattr(name, "span", self.evaluator.span))

        self.evaluator.each(headers, write_one, span or self.evaluator.span)

    def send(
        self,
        header: str,
        value: Value,
        operation: Operation = Operation.SET,
        span: Span | None = None,
        report_only: Value = False,
    ) -> None:
        """Write a header for a library, unless its value is `None`. Without a span, it is placed at its value."""

        def send_one(option: Value) -> None:
            if option is not None:
                place = span or getattr(option, "span", self.evaluator.span)
                names = Text(f"{header}-Report-Only", place), Text(header, place)
                self.write(operation, either(self.evaluator.truth(report_only, place), *names), option, place)

        self.evaluator.for_each_option(value, send_one)

    def record(self, writes: HeaderWrites) -> None:
        condition = all_of(guard for guard in self.evaluator.guards if guard not in self.guards)
        self.writes += [(write, self.continuation) for write in under(condition, writes)]

    def may_change(self, span: Span, reason: str, keys: Iterable[str] = POLICY_HEADERS) -> None:
        """Record that code which is not modelled may set some headers here. What they held before is then presumed."""
        self.record(possible_writes(span, reason, keys))

    def pass_unmodelled(self, name: str, span: Span) -> None:
        """Record the headers that a library's middleware without a model may set, going by its name."""
        self.may_change(span, not_modelled(name), headers_suggested_by(name))

    def _is_policy(self, name: Value) -> bool:
        if isinstance(name, Text) and "-" in name.value and is_followed(name.value):
            self.used_names.add(name.span)
            return True
        return False

    def header(self, name: Value) -> Value:
        """Return a policy header's current text, or `None`. Any other name gives `ABSENT`."""
        if not all(map(self._is_policy, options(name))) or not isinstance(name, Text):
            return ABSENT
        value: Value = None
        for write, continuation in (entry for entry in self.writes if entry[0].key == name.value.lower()):
            test = self.evaluator.decided(all_of((write.condition, reached(continuation))))
            value = either(test, map_options(partial(_after, write), value), value)
        return value

    def has_header(self, name: Value) -> Value:
        value = self.header(name)
        return value if value is ABSENT else map_options(lambda option: option is not None, value)


def is_computed_name(name: Value) -> bool:
    return isinstance(name, UnknownValue) or (isinstance(name, Text) and not name.known)


def reached(continuation: Continuation | None, is_over: bool = False) -> Test:
    """Return the condition under which a request comes this way. While it is being followed, it has."""
    if continuation is None or continuation.writes is None:
        return True
    if continuation.known is not None:
        return continuation.known
    ways: dict[Continuation | None, list[Test]] = {}
    for outer, test in continuation.callers:
        ways.setdefault(outer, []).append(test)
    test = any_of(all_of((reached(outer, is_over), any_of(tests))) for outer, tests in ways.items())
    continuation.known = test if is_over else None
    return test


def _after(write: HeaderWrite, old: Value) -> Value:
    """Return a header's text after a write, for code that reads it back."""
    if write.operation is Operation.REMOVE:
        return None
    new = write.header.value if write.header else Text(HOLE, write.span)
    if old is None or write.operation is Operation.SET:
        return new
    if write.operation is Operation.SET_IF_MISSING:
        return old
    return concatenated(new.span, (old, Text(", ", new.span), new))
