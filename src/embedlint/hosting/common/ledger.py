"""A ledger is a response under construction, which keeps the chain of lines that made it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.hosting.common.trace import Trace, sure_steps


class Ledger:
    """Every server, proxy, platform and framework changes headers through one of these."""

    def __init__(self, behind: Response | None = None) -> None:
        self.lines: list[Header] = []
        self.doubts: list[Doubt] = []
        self.steps: list[Step] = []
        self.receive(behind or Response())

    def receive(self, behind: Response) -> None:
        """Continue from the response of the layer behind, whose headers follow any that are already set."""
        self.lines += behind.headers.lines
        self.doubts += behind.headers.doubts
        self.steps += behind.steps
        self.status, self.file, self.location = behind.status, behind.file, behind.location

    def absorb(self, other: Ledger) -> None:
        self.lines += other.lines
        self.doubts += other.doubts
        self.steps += other.steps

    def get(self, key: str) -> list[Header]:
        return [line for line in self.lines if line.key == key]

    def value(self, key: str) -> str | None:
        """Return the value of the first line of that name, or a hole when the header is in doubt."""
        if any(doubt.key in (key, ANY_HEADER) for doubt in self.doubts):
            return HOLE
        return next((line.value.value for line in self.get(key)), None)

    def route(self, span: Span, note: str) -> None:
        self.steps.append(Step(Effect.ROUTED, span, note))

    def append(self, header: Header, note: str = "") -> None:
        self.lines.append(header)
        self.steps.append(Step(Effect.SET, header.span, note, header))

    def join(self, header: Header) -> None:
        """Join a value to the first line of its name, with a comma."""
        if present := self.get(header.key):
            self._swap(present[0], header.with_value(f"{present[0].value.value}, {header.value.value}"))
        else:
            self.append(header)

    def set(self, header: Header, note: str = "replaced by a later line") -> None:
        """Set a header. `note` explains the loss of the lines that it replaces."""
        self.remove(header.key, header.span, note)
        self.append(header)

    def remove(self, key: str, by: Span, note: str = "removed by a later line", is_glob: bool = False) -> None:
        """Remove a header, which also settles any doubt about it. In a glob, `*` matches anything."""

        def is_removed(other: str) -> bool:
            return fnmatchcase(other, key) if is_glob else other == key

        self.lines = [line for line in self.lines if not is_removed(line.key)]
        self._override(lambda line: is_removed(line.key), by, note)
        # Whatever the layer behind sent under this name is gone, so a doubt of everything narrows to the rest.
        self.doubts = [
            replace(doubt, key=doubted)
            for doubt in self.doubts
            for doubted in (POLICY_HEADERS if doubt.key == ANY_HEADER else (doubt.key,))
            if not is_removed(doubted)
        ]

    def edit(self, key: str, change: Callable[[str], str], by: Span, written: Span) -> None:
        """Change the value of each line of a header. `written` is the place of the replacement."""
        self.doubts = [
            replace(doubt, presumed=None) if key in (doubt.key, ANY_HEADER) else doubt for doubt in self.doubts
        ]
        for old in tuple(self.lines):
            if key in (old.key, ANY_HEADER) and (value := change(old.value.value)) != old.value.value:
                self._override(partial(operator.eq, old), by, "edited")
                self._swap(old, Header(old.name, Text(value, written), by))

    def lose(self, header: Header, note: str, by: Span | None, effect: Effect = Effect.DROPPED) -> None:
        """Record a header that is written for this request and never sent."""
        self.steps.append(Step(effect, header.span, note, header, by))

    def drop(self, meant: Iterable[Header], note: str, by: Span | None) -> None:
        """Record as lost those of these lines that are neither sent nor accounted for."""
        seen = {step.span for step in self.steps if step.header}
        self.steps += [Step(Effect.DROPPED, line.span, note, line, by) for line in meant if line.span not in seen]

    def doubt(self, key: str, span: Span, reason: str, remedy: str = "") -> None:
        self.doubts.append(Doubt(key, Unchecked.at(span, reason, remedy)))

    def response(self) -> Response:
        headers = Headers(tuple(self.lines), tuple(self.doubts))
        return Response(headers, self.status, sure_steps(self.steps, headers), self.file, self.location)

    def traced(
        self, trace: Trace, status: int | None, file: str | None = None, location: str | None = None
    ) -> Response:
        """Return a server's response, whose steps start with those by which `trace` saw the request routed."""
        lines = tuple(line.with_value(line.value.value.strip(" \t")) for line in self.lines)
        return Response(Headers(lines, tuple(self.doubts)), status, (*trace.steps, *self.steps), file, location)

    def _swap(self, old: Header, new: Header) -> None:
        self.lines[self.lines.index(old)] = new
        self.steps.append(Step(Effect.SET, new.span, header=new))

    def _override(self, is_gone: Callable[[Header], bool], by: Span, note: str) -> None:
        for position, step in enumerate(self.steps):
            if step.effect is Effect.SET and step.header and is_gone(step.header):
                self.steps[position] = replace(step, effect=Effect.OVERRIDDEN, note=note, by=by)
