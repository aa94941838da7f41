"""This module renders SARIF 2.1.0, as GitHub's code scanning reads it."""

from __future__ import annotations

import re
from collections import Counter
from urllib.parse import quote, unquote

from embedlint import __version__
from embedlint.core.escapes import printable, to_json
from embedlint.core.findings import Finding, Label
from embedlint.core.source import Unchecked, is_url
from embedlint.data.rules import RULE_NAMES
from embedlint.report.model import Report, affected
from embedlint.rules import RULES
from embedlint.rules.rule import Rule
from embedlint.suppress.fingerprints import fingerprint, portable

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub refuses a file with more.
MAX_RESULTS = 25_000
MAX_RELATED = 1_000

SERVED = "served"  # the made-up folder of a crawl's responses


def render(report: Report) -> str:
    seen: Counter[str] = Counter()
    results = []
    for finding in report.worst_first()[:MAX_RESULTS]:
        identity = fingerprint(finding, report.own_origins)
        seen[identity] += 1
        results.append(_result(finding, f"{identity}:{seen[identity]}", report))
    notifications = [_notification(unchecked, report) for unchecked in report.unchecked]
    run = {
        "tool": {"driver": {"name": "embedlint", "version": __version__, "rules": [_rule(rule) for rule in RULES]}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"summary": report.summary()},
    }
    return to_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
        "defaultConfiguration": {"level": rule.severity.word},
        # With a `security-severity`, GitHub would give all of a rule's results one level.
        "properties": {"tags": ["security"]},
    }


def _result(finding: Finding, identity: str, report: Report) -> dict[str, object]:
    lines = [finding.message, *([f"Affects {affected(finding.routes)}"] if finding.routes else [])]
    lines += [f"At {path}"] if is_url(path := finding.primary.span.path) else []
    lines += f"Help: {finding.help}".expandtabs(4).split("\n") if finding.help else []
    related = enumerate(finding.related[:MAX_RELATED], 1)
    return {
        "ruleId": finding.rule,
        "ruleIndex": RULE_NAMES.index(finding.rule),
        "level": finding.severity.word,
        "message": _message(*lines),
        "locations": [_location(finding.primary, report)],
        "relatedLocations": [{"id": number, **_location(label, report)} for number, label in related],
        "partialFingerprints": {"embedlint/v1": identity},
    }


def _location(label: Label, report: Report) -> dict[str, object]:
    span = label.span
    end_line, end_column = span.source.position(span.end)
    region = {"startLine": span.line, "startColumn": span.column, "endLine": end_line, "endColumn": end_column}
    place = {"physicalLocation": {"artifactLocation": _artifact(span.path, report), "region": region}}
    return {**place, "message": _message(label.text)} if label.text else {**place}


def _notification(unchecked: Unchecked, report: Report) -> dict[str, object]:
    region = {"region": {"startLine": unchecked.line}} if unchecked.line else {}
    return {
        "level": "warning" if unchecked.broken else "note",
        "message": _message(f"unchecked: {unchecked.reason}"),
        "locations": [{"physicalLocation": {"artifactLocation": _artifact(unchecked.path, report), **region}}],
    }


def _artifact(path: str, report: Report) -> dict[str, str]:
    """Locate a file or a response.

    GitHub refuses a whole upload for one `https:` location, so a response stands as a file.
    """
    if is_url(path):
        name = re.sub(r"^https?:/", "", portable(path, report.own_origins))
        path = re.sub("/+", "/", f"{SERVED}/{unquote(name)}{'index' if name.endswith('/') else ''}").replace(":", "_")
        return {"uri": quote(path, errors="replace")}
    return {"uri": quote(report.repository_path(path), errors="surrogateescape")}


def _message(*lines: str) -> dict[str, str]:
    """Escape a message. In SARIF's plain text, `[text](target)` is a link and `{0}` a placeholder."""
    text = "\n".join(map(printable, lines))
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}
