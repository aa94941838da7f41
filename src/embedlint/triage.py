"""Takes out the findings that comments silence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from embedlint.findings import Finding, Severity
from embedlint.pages.model import Model
from embedlint.rules import RULES
from embedlint.rules.housekeeping.unused_ignore import unused_ignore
from embedlint.source import Span
from embedlint.suggesting import did_you_mean
from embedlint.suppressing.ignores import Ignore, ignores_of


def split_ignored(findings: Sequence[Finding], model: Model) -> tuple[list[Finding], list[Finding]]:
    """The findings that stand, and those that a comment at their primary or a related place silences."""
    by_file: dict[tuple[str, str], list[Ignore]] = {}
    for ignore in ignores_of(model):
        by_file.setdefault((ignore.span.path, ignore.rule), []).append(ignore)

    def silencers(finding: Finding) -> list[Span]:
        spans = (label.span for label in (finding.primary, *finding.related))
        return [i.span for span in spans for i in by_file.get((span.path, finding.rule), ()) if i.reaches(span)]

    # `ignore[unused-ignore]` reaches itself, so it is never reported.
    used = {span for finding in findings if finding.rule != unused_ignore.name for span in silencers(finding)}
    used.update(ignore.span for ignore in ignores_of(model) if ignore.rule == unused_ignore.name)
    real = [f for f in findings if f.rule != unused_ignore.name or f.primary.span not in used]
    return [_explained(f, model) for f in real if not silencers(f)], [f for f in real if silencers(f)]


def _explained(finding: Finding, model: Model) -> Finding:
    """A comment that cannot work is worth more than a hidden note: its author expects it to."""
    if finding.rule != unused_ignore.name:
        return finding
    names, written = [rule.name for rule in RULES], finding.primary.span.text
    if written in names:
        return finding
    is_bare = written.startswith("embedlint:")
    cause = "it names no rule" if is_bare else f"there is no rule `{written}`{did_you_mean(written, names)}"
    return replace(
        finding,
        severity=finding.severity if finding.rule in model.settings.rules else Severity.WARNING,
        message=f"this comment silences nothing: {cause}",
        help="write `embedlint: ignore[rule, ...] reason`, with names that `embedlint rule` lists",
    )
