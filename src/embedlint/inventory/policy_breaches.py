"""Edits that newly break `approved` or `required`, even where the browser allows no more than it did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint.browser.comparison import Direction
from embedlint.core.findings import Finding, Severity
from embedlint.core.source import Span
from embedlint.inventory.change import Change, ChangeKind
from embedlint.pages.model import Model
from embedlint.rules import RULES, judge

_POLICY_RULES = [rule for rule in RULES if rule.name in ("unapproved-origin", "missing-restriction")]


def with_policy_breaches(changes: Sequence[Change], old: Model, new: Model) -> list[Change]:
    """Add a widening for each new breach of the old policy, unless a widening already points to its line.

    For example, a header that starts to name an origin is narrower than none at all, and still needs an approval.
    """
    known = {finding.message for finding in _breaches(old)}
    shown = {_line(change.span) for change in changes if change.direction is Direction.WIDER}
    breaches = [
        finding
        for finding in _breaches(replace(new, settings=old.settings))
        if finding.message not in known and _line(finding.primary.span) not in shown
    ]
    kept = (change for change in changes if not any(_is_replaced_by(change, finding) for finding in breaches))
    return [*kept, *map(_as_change, breaches)]


def _breaches(model: Model) -> Iterator[Finding]:
    findings = judge(replace(model, presumed=None), _POLICY_RULES).findings
    return (finding for finding in findings if finding.severity is Severity.ERROR)


def _line(span: Span | None) -> tuple[str, int] | None:
    return (span.path, span.line) if span else None


def _is_replaced_by(change: Change, finding: Finding) -> bool:
    return _line(change.span) == _line(finding.primary.span) and f"`{change.subject}`" in finding.message


def _as_change(finding: Finding) -> Change:
    span = finding.primary.span
    return Change(
        ChangeKind.APPROVAL, Direction.WIDER, finding.rule, None, span.text, finding.message, span, paths=finding.routes
    )
