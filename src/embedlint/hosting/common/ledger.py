"""A response under construction, which keeps the chain of lines that made it."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.headers import Doubt, Header, Headers
from embedlint.core.source import Span, Unchecked
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.hosting.common.trace import sure_steps


class Ledger:
    def __init__(self, behind: Response | None = None) -> None:
        behind = behind or Response()
        self.lines, self.doubts, self.steps = [*behind.headers.lines], [*behind.headers.doubts], [*behind.steps]
        self.status, self.file, self.location = behind.status, behind.file, behind.location

    def over(self, behind: Response) -> Ledger:
        """Continue from the response of the layer behind, keeping the steps that led to it."""
        ledger = Ledger(behind)
        ledger.steps[:0] = self.steps
        ledger.doubts[:0] = self.doubts
        return ledger

    def get(self, key: str) -> list[Header]:
        return [line for line in self.lines if line.key == key]

    def route(self, span: Span, note: str) -> None:
        self.steps.append(Step(Effect.ROUTED, span, note))

    def append(self, header: Header, note: str = "") -> None:
        self.lines.append(header)
        self.steps.append(Step(Effect.SET, header.span, note, header))

    def set(self, header: Header, note: str = "replaced by a later line") -> None:
        """Set a header. `note` explains the loss of the lines that it replaces."""
        self.remove(header.key, header.span, note)
        self.append(header)

    def remove(self, key: str, by: Span, note: str = "removed by a later line") -> None:
        """Remove a header, which also settles any doubt about it."""
        self.doubts = [doubt for doubt in self.doubts if doubt.key != key]
        if gone := self.get(key):
            self.lines = [line for line in self.lines if line.key != key]
            self.steps = [
                replace(step, effect=Effect.OVERRIDDEN, note=note, by=by)
                if step.effect is Effect.SET and step.header in gone
                else step
                for step in self.steps
            ]

    def lose(self, header: Header, note: str, by: Span | None, effect: Effect = Effect.DROPPED) -> None:
        """Record a header that is written for this request and never sent."""
        self.steps.append(Step(effect, header.span, note, header, by))

    def doubt(self, key: str, span: Span, reason: str, remedy: str = "", presumed: Header | None = None) -> None:
        self.doubts.append(Doubt(key, Unchecked.at(span, reason, remedy), presumed))

    def response(self) -> Response:
        headers = Headers(tuple(self.lines), tuple(self.doubts))
        return Response(headers, self.status, sure_steps(self.steps, headers), self.file, self.location)
