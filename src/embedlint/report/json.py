"""This module renders findings for programs. Keys may be added; none is renamed or removed within a version."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.core.escapes import to_json
from embedlint.core.findings import Finding, Label, Severity
from embedlint.core.source import Unchecked
from embedlint.report.causes import by_cause, remedy_of
from embedlint.report.model import Report
from embedlint.suppress.hidden import UNCHECKED, Hidden, Means


def render(report: Report) -> str:
    return to_json(
        {
            "version": 1,
            "findings": [_finding(finding) for finding in report.findings],
            "unchecked": unchecked_entries(report.unchecked),
            **({"suppressed": list(map(_hidden, report.hidden))} if report.lists_hidden else {}),
            "summary": {
                "checked": report.checked,
                **{f"{severity.word}s": report.count(severity) for severity in reversed(Severity)},
                "suppressed": report.count_hidden(Means.COMMENT, Means.BASELINE),
                "unchecked": len(report.unchecked),
                "unchecked_causes": len(by_cause(report.unchecked)),
                "fixed": report.fixed,
                "passed": report.status == 0,
            },
        }
    )


def unchecked_entries(unchecked: Iterable[Unchecked]) -> list[dict[str, object]]:
    """Items with the same `cause` number differ only in their places and in the names that they quote."""
    items = list(unchecked)
    causes = {item: number for number, alike in enumerate(by_cause(items), 1) for item in alike}
    return [
        {"path": item.path, "line": item.line, "reason": item.reason, "remedy": remedy_of(item), "cause": causes[item]}
        for item in items
    ]


def _hidden(hidden: Hidden) -> dict[str, object]:
    item, at = hidden.item, hidden.stated_at
    if isinstance(item, Unchecked):
        what: dict[str, object] = {"rule": UNCHECKED, "message": item.reason, "path": item.path, "line": item.line}
    else:
        what = _finding(item)
    stated_at = {"path": at.path, "line": at.line} if at else None
    return {**what, "by": hidden.means.value, "reason": hidden.reason or None, "stated_at": stated_at}


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity.word,
        "message": finding.message,
        **_place(finding.primary),
        "related": [_place(label) for label in finding.related],
        "help": finding.help,
        "routes": finding.routes,
        "fix": finding.fix and ("safe" if finding.fix.safe else "unsafe"),
    }


def _place(label: Label) -> dict[str, object]:
    return {"path": label.span.path, "line": label.span.line, "column": label.span.column, "label": label.text}
