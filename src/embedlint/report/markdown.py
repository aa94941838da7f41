"""This module renders a job summary or a pull request comment: findings, unchecked items, and who can call what."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.core.escapes import printable
from embedlint.core.findings import Finding, Label
from embedlint.core.source import Unchecked
from embedlint.report.causes import by_cause, remedy_of
from embedlint.report.excerpt import excerpt_of
from embedlint.report.markdown_text import code, fenced, fitting, prose
from embedlint.report.model import MAX_RELATED, Report, affected, describe_hidden, unchecked_place

# With the diagram, these stay under the 1 MiB that GitHub allows a summary.
MAX_FINDINGS_BYTES = 600_000
MAX_LIST_BYTES = 100_000


def render(report: Report) -> str:
    blocks = ["## embedlint", report.summary()]
    blocks += fitting([_finding(finding, report) for finding in report.worst_first()], MAX_FINDINGS_BYTES)
    if report.unchecked:
        items = [_cause(alike, report) for alike in by_cause(report.unchecked)]
        blocks += ["### Unchecked", "\n".join(fitting(items, MAX_LIST_BYTES))]
    if report.lists_hidden and report.hidden:
        described = (describe_hidden(hidden, report.repository_path) for hidden in report.hidden)
        items = [f"- {code(place)}: {prose(what)} ({prose(why)})" for place, what, why in described]
        blocks += ["### Suppressed", "\n".join(fitting(items, MAX_LIST_BYTES))]
    if report.diagram:
        blocks += ["### Who can call what", f"```mermaid\n{report.diagram}```"]
    return "\n\n".join(blocks) + "\n"


def could_not_run(diagnostics: Iterable[str]) -> str:
    return f"## embedlint\n\nCould not run.\n\n{fenced(map(printable, diagnostics))}\n"


def _cause(alike: list[Unchecked], report: Report) -> str:
    first, *others = (code(unchecked_place(item, report.repository_path)) for item in alike)
    remedy = remedy_of(alike[0])
    line = f"- {first}: {prose(alike[0].reason)}" + (f" ({prose(remedy)})" if remedy else "")
    more = f" and {len(others) - MAX_RELATED:,} more" if len(others) > MAX_RELATED else ""
    return f"{line}; also {', '.join(others[:MAX_RELATED])}{more}" if others else line


def _finding(finding: Finding, report: Report) -> str:
    def place(label: Label) -> str:
        where = code(f"{report.repository_path(label.span.path)}:{label.span.line}:{label.span.column}")
        return f"- {where}" + (f": {prose(label.text)}" if label.text else "")

    advice, *pasted = finding.help.rstrip().expandtabs(4).split("\n")
    facts = [place(label) for label in (finding.primary, *finding.related[:MAX_RELATED])]
    facts += [f"- Affects {prose(affected(finding.routes))}"] if finding.routes else []
    facts += [f"- Help: {prose(advice)}"] if advice else []
    heading = f"**{finding.severity.word.capitalize()}** `{finding.rule}`: {prose(finding.message)}"
    quoted = fenced([excerpt_of(finding.primary.span).text.strip()])
    return "\n\n".join(filter(None, [heading, quoted, "\n".join(facts), fenced(map(printable, pasted))]))
