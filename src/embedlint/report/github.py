"""This module renders workflow commands that GitHub shows as annotations, after the full text for the job's log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from embedlint.core.escapes import printable
from embedlint.core.findings import Finding, Severity
from embedlint.core.source import Unchecked, is_url
from embedlint.report import text
from embedlint.report.model import MAX_RELATED, Report, affected

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def render(report: Report) -> str:
    log = text.render(replace(report, local_path=report.repository_path))
    # Quoted source could be a command itself. The log cannot hold its own hash, so it cannot end the pause.
    token = sha256(log.encode()).hexdigest()
    # GitHub keeps the first ten annotations of each level.
    annotations = [_annotation(finding, report) for finding in report.worst_first()]
    annotations += (_unchecked(item, report) for item in report.unchecked if item.broken or report.strict)
    return "".join([f"::stop-commands::{token}\n", log, f"::{token}::\n", *annotations])


def _unchecked(item: Unchecked, report: Report) -> str:
    is_in_file = not is_url(item.path) and item.path != "."
    place = {"file": report.repository_path(item.path), "line": item.line or 1} if is_in_file else {}
    level = "error" if report.strict else "warning"
    return workflow_command(level, {**place, "title": "unchecked"}, [f"{item.path}: {item.reason}"])


def _annotation(finding: Finding, report: Report) -> str:
    span = finding.primary.span
    place: dict[str, str | int] = {}
    lines = [finding.message]
    if is_url(span.path):
        lines.append(f"At {span.place}")
    else:
        end_line, end_column = span.source.position(span.end)
        place = {"file": report.repository_path(span.path), "line": span.line, "endLine": end_line}
        # GitHub takes columns only within one line.
        place |= {"col": span.column, "endColumn": end_column} if end_line == span.line else {}
    related = finding.related[:MAX_RELATED]
    lines += [f"{report.repository_path(at.span.path)}:{at.span.line}: {at.text}" for at in related]
    lines += [f"Affects {affected(finding.routes)}"] if finding.routes else []
    lines += f"Help: {finding.help}".expandtabs(4).split("\n") if finding.help else []
    return workflow_command(_COMMANDS[finding.severity], {**place, "title": f"embedlint {finding.rule}"}, lines)


def workflow_command(name: str, properties: Mapping[str, object], lines: list[str]) -> str:
    written = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{name} {written}::{'%0A'.join(printable(line).replace('%', '%25') for line in lines)}\n"


def _property(value: str) -> str:
    for character in "%\r\n:,":
        value = value.replace(character, f"%{ord(character):02X}")
    return printable(value)
