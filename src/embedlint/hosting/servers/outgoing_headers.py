"""A response's headers while a server is still changing them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.hosting.common.trace import Trace


class Outgoing:
    """Records in the trace each line that another replaces or removes."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._lines: list[list[Header]] = []  # each line as it grew; the last entry is what is sent
        self._doubts: list[Doubt] = []

    def receive(self, upstream: Response) -> None:
        self._trace.steps += [step for step in upstream.steps if step.effect is not Effect.SET]
        self._lines += [[line] for line in upstream.headers.lines]
        self._doubts += upstream.headers.doubts

    def absorb(self, other: Outgoing) -> None:
        self._lines += other._lines
        self._doubts += other._doubts

    def value(self, key: str) -> str | None:
        """Return the first line of that name, or a hole when the header is in doubt."""
        if any(doubt.key in (key, ANY_HEADER) for doubt in self._doubts):
            return HOLE
        return next((line[-1].value.value for line in self._lines if line[-1].key == key), None)

    def add(self, header: Header) -> None:
        self._lines.append([header])

    def doubt(self, key: str, cause: Unchecked) -> None:
        self._doubts.append(Doubt(key, cause))

    def set(self, header: Header) -> None:
        self.remove(header.key, header.span, "replaced")
        self.add(header)

    def append(self, header: Header) -> None:
        """Join a value to the first line of its name."""
        for line in self._lines:
            if line[-1].key == header.key:
                line.append(with_value(header, f"{line[-1].value.value}, {header.value.value}"))
                return
        self.add(header)

    def remove(self, pattern: str, by: Span, note: str = "removed") -> None:
        """Remove headers. `pattern` is a name in lower case, in which `*` matches anything."""

        def matches(key: str) -> bool:
            return fnmatchcase(key, pattern) if "*" in pattern else key == pattern

        for line in self._lines:
            if matches(line[-1].key):
                self._trace.steps += [Step(Effect.OVERRIDDEN, part.span, note, part, by) for part in line]
        self._lines = [line for line in self._lines if not matches(line[-1].key)]
        # Whatever the layer behind sent under this name is gone, so a doubt of everything narrows to the rest.
        self._doubts = [
            replace(doubt, key=key)
            for doubt in self._doubts
            for key in (POLICY_HEADERS if doubt.key == ANY_HEADER else (doubt.key,))
            if not matches(key)
        ]

    def edit(self, key: str, change: Callable[[str], str], by: Span, written: Span) -> None:
        self._doubts = [
            replace(doubt, presumed=None) if key in (doubt.key, ANY_HEADER) else doubt for doubt in self._doubts
        ]
        for line in self._lines:
            old = line[-1]
            if key in (old.key, ANY_HEADER) and (value := change(old.value.value)) != old.value.value:
                self._trace.steps.append(Step(Effect.OVERRIDDEN, old.span, "edited", old, by))
                line[-1] = Header(old.name, Text(value, written), by)

    def drop(self, lost: Iterable[Header], note: str, by: Span | None) -> None:
        """Record those of these lines that are neither sent nor accounted for."""
        seen = {part.span for line in self._lines for part in line}
        seen.update(step.span for step in self._trace.steps if step.header)
        self._trace.steps += [Step(Effect.DROPPED, line.span, note, line, by) for line in lost if line.span not in seen]

    def response(self, status: int | None, file: str | None = None, location: str | None = None) -> Response:
        lines = tuple(with_value(line[-1], line[-1].value.value.strip(" \t")) for line in self._lines)
        sent = [part for line, last in zip(self._lines, lines, strict=True) for part in (*line[:-1], last)]
        steps = (*self._trace.steps, *(Step(Effect.SET, part.span, header=part) for part in sent))
        return Response(Headers(lines, tuple(self._doubts)), status, steps, file, location)


def with_value(header: Header, value: str) -> Header:
    return header if value == header.value.value else replace(header, value=replace(header.value, value=value))
