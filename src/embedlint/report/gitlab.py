"""This module renders GitLab's Code Quality report, which a merge request shows beside its changes."""

from __future__ import annotations

from collections import Counter

from embedlint.core.escapes import printable, to_json
from embedlint.core.findings import Severity
from embedlint.core.source import is_url
from embedlint.report.model import Report
from embedlint.suppress.fingerprints import fingerprint, portable, unchecked_fingerprint
from embedlint.suppress.hidden import UNCHECKED

_LEVELS = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.NOTE: "info"}


def render(report: Report) -> str:
    seen: Counter[str] = Counter()

    def issue(rule: str, message: str, severity: Severity, identity: str, path: str, line: int) -> dict[str, object]:
        seen[identity] += 1  # GitLab shows only one of several issues with the same fingerprint
        place = portable(path, report.own_origins) if is_url(path) else report.repository_path(path)
        return {
            "check_name": rule,
            "description": printable(f"{rule}: {message}"),
            "severity": _LEVELS[severity],
            "fingerprint": f"{identity}-{seen[identity]}",
            "location": {"path": place, "lines": {"begin": line}},
        }

    issues = []
    for finding in report.worst_first():
        identity, span = fingerprint(finding, report.own_origins), finding.primary.span
        issues.append(issue(finding.rule, finding.message, finding.severity, identity, span.path, span.line))
    for item in report.unchecked:
        if item.broken or report.strict:
            severity = Severity.ERROR if report.strict else Severity.WARNING
            identity = unchecked_fingerprint(item, report.own_origins)
            issues.append(issue(UNCHECKED, item.reason, severity, identity, item.path, item.line or 1))
    return to_json(issues)
