"""This module places the browser's own reports of what a policy refused in a page's frame tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from embedlint.browser.window import Window
from embedlint.core.records import record
from embedlint.core.source import Source, Span

if TYPE_CHECKING:
    from embedlint.crawl.capture import Capture, ViolationReport


@record
class Violation:
    window: Window  # the document in which it happened
    policy: str  # the header's name, in lower case
    subject: str  # the feature, the CSP directive, or the kind of request
    blocked: str  # a URL, or a keyword such as `inline` or `eval`
    span: Span  # the script and line that asked


class _ReportedPlace(Source):
    """This line of description stands for a place in a script, which may itself not have been kept."""

    _position: tuple[int, int]

    def __init__(self, report: ViolationReport, text: str) -> None:
        self.__dict__.update(path=report.script, text=text, _position=(report.line, report.column))

    def position(self, offset: int) -> tuple[int, int]:
        return self._position

    def line_span(self, line: int) -> Span:
        return self.span()


def violations_in(top: Window, own_reports: Sequence[ViolationReport], capture: Capture) -> Iterator[Violation]:
    """Yield those of a page, which are given, and those of its frames."""
    for window in top.walk():
        in_frame = capture.violations.get(window.url, ()) if window.url and window.resource else ()
        for report in own_reports if window is top else in_frame:
            text = " ".join(filter(None, (report.subject, report.blocked)))
            yield Violation(window, report.policy, report.subject, report.blocked, _ReportedPlace(report, text).span())
