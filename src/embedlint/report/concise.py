"""This module renders one line per finding, as editors parse them."""

from __future__ import annotations

from embedlint.core.escapes import printable
from embedlint.report.model import Report
from embedlint.report.text import hidden_lines, unchecked_lines


def render(report: Report) -> str:
    lines = [
        printable(f"{report.place(finding.primary.span)}: {finding.severity.word}[{finding.rule}]: {finding.message}")
        for finding in report.listed()
    ]
    return "\n".join([*lines, *hidden_lines(report), *unchecked_lines(report), report.summary()]) + "\n"
