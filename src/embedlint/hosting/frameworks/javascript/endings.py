"""This module defines the ways in which a JavaScript application can answer a request."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.hosting.common.interface import Effect, Step
from embedlint.hosting.frameworks.header_writes import HeaderWrites
from embedlint.hosting.frameworks.host_builder import HandledRequest
from embedlint.hosting.frameworks.resolver import CodePath
from embedlint.project.files import Project


@value_record
class RequestEnding:
    """This is one way in which a request can be answered."""

    span: Span
    writes: HeaderWrites = ()
    status: int = 200
    location: str | None = None
    is_html: bool | None = None
    file: str | None = None  # the project's file that is sent as it is
    view: str | None = None  # the name of the template that is rendered
    layout: str | None = None  # the name of the template that the server puts around it

    def then(self, writes: HeaderWrites) -> RequestEnding:
        return replace(self, writes=self.writes + writes)

    def handled(self, steps: Iterable[Step] = ()) -> HandledRequest:
        """Return it in the form that the resolver takes, after the steps that routed the request."""
        if self.location is not None:
            steps = (*steps, Step(Effect.ROUTED, self.span, f"redirects to {self.location}"))
        return HandledRequest([CodePath(self.writes)], self.status, self.location, self.file, tuple(steps))


def file_ending(project: Project, span: Span, name: str, path: str | None) -> RequestEnding:
    """Return the ending that sends the file of this name, which the project may have at `path`."""
    return RequestEnding(span, is_html=name.endswith((".html", ".htm")), file=path if path in project.files else None)


def page_ending(
    endings: Sequence[RequestEnding], one_of: Callable[[list[HeaderWrites]], HeaderWrites]
) -> RequestEnding:
    """Return what a visitor who is let in gets. Endings that turn people away count only if there is no other."""
    served = [ending for ending in endings if ending.status < 300]
    best = [ending for ending in served if ending.is_html is not False] or served or endings[-1:]
    last = next((ending for ending in reversed(best) if ending.file or ending.view), best[-1])
    return replace(last, writes=one_of([ending.writes for ending in best]))
