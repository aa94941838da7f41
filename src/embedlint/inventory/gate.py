"""This module holds a change to the old side's policy: it finds what approvals cover, and what newly breaks them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint.browser.allowlists import SELF
from embedlint.browser.comparison import Direction
from embedlint.core.findings import Finding, Severity
from embedlint.core.origin_patterns import covers, origin_pattern
from embedlint.core.routes import matches_pattern
from embedlint.core.source import Span
from embedlint.data.features import PRESENTATIONAL
from embedlint.inventory.change import ANY_PURPOSE, CSP_SOURCE, Change, ChangeKind
from embedlint.inventory.policies import Policies
from embedlint.inventory.state import ProjectState
from embedlint.pages.grants import FRAME, Grant
from embedlint.pages.model import Model, Page
from embedlint.project.settings import ANY_ROUTE, FRAMES, POLICY_RULES, SCRIPTS, Settings
from embedlint.rules import RULES, judge
from embedlint.rules.approvals import review


def judged_by_policy(changes: Sequence[Change], old: ProjectState, new: Model) -> list[Change]:
    """Mark the widenings that were approved, and add one for each new breach of the policy that none points to.

    A breach need not widen anything: a header that starts to name an origin is narrower than no header at all.
    """
    changes = [replace(change, approved=_is_approved(change, old.policies)) for change in changes]
    known = {finding.message for finding in _breaches(old.model)}
    shown = {_line(change.span) for change in changes if change.is_unapproved}
    breaches = [
        finding
        for finding in _breaches(replace(new, settings=old.model.settings))
        if finding.message not in known and _line(finding.primary.span) not in shown
    ]
    kept = (change for change in changes if not any(_is_replaced_by(change, finding) for finding in breaches))
    return [*kept, *map(_as_change, breaches)]


def _is_approved(change: Change, policies: Policies) -> bool:
    if change.direction is not Direction.WIDER or change.grants is None:
        return False
    page = change.pages[0] if change.pages else None
    return all(
        _is_covered(grant, page, settings)
        for grant in change.grants
        for settings in policies.judging(grant.feature, grant.span.path)
    )


def _is_covered(grant: Grant, page: Page | None, settings: Settings) -> bool:
    if grant.origin == SELF:
        return _may_be_on(grant.feature, page, settings)
    if grant.means == CSP_SOURCE:
        return _is_listed(grant, settings)
    if review(grant, page, settings).approves:
        return True
    # Where the policy does not judge the subject at all, an approval that would be useless without it covers it.
    if grant.feature in settings.approved or not (grant.means == FRAME or grant.feature in PRESENTATIONAL):
        return False
    subjects = settings.approved.keys() - {SCRIPTS}
    return any(review(grant._replace(feature=subject), page, settings).approves for subject in subjects)


def _may_be_on(feature: str, page: Page | None, settings: Settings) -> bool:
    """A page needs a feature itself to pass it to an approved origin. What `required` names, it also limits."""
    route = (page.route or ANY_ROUTE) if page else None
    consents = (consent for consent in settings.approved.get(feature, {}).values() if not consent.has_expired)
    required = (line for pattern, line in settings.required.items() if not route or matches_pattern(route, [pattern]))
    is_delegated = any(not route or consent.covers_route(route) for consent in consents)
    return is_delegated or any(f"{feature}=(self" in line.value.value for line in required)


def _is_listed(grant: Grant, settings: Settings) -> bool:
    """A CSP usually names whole origins for the whole site, so an approval's routes and path do not count."""
    is_open_ended = grant.feature == ANY_PURPOSE or (grant.feature == FRAMES and FRAMES not in settings.approved)
    for subject in settings.approved if is_open_ended else [grant.feature]:
        for party, consent in settings.approved.get(subject, {}).items():
            if not consent.has_expired and covers(origin_pattern(party) or party, grant.origin):
                return True
    return (is_open_ended or grant.feature == SCRIPTS) and review(
        grant._replace(feature=SCRIPTS), None, settings
    ).approves


def _breaches(model: Model) -> Iterator[Finding]:
    """Leave out only the warning that an approval is about to expire."""
    findings = judge(replace(model, presumed=None), [rule for rule in RULES if rule.name in POLICY_RULES]).findings
    return (
        finding for finding in findings if finding.severity is Severity.ERROR or finding.rule != "unapproved-origin"
    )


def _line(span: Span | None) -> tuple[str, int] | None:
    return (span.path, span.line) if span else None


def _is_replaced_by(change: Change, finding: Finding) -> bool:
    is_same_entry = _line(change.span) == _line(finding.primary.span) and f"`{change.subject}`" in finding.message
    return is_same_entry and not change.is_unapproved


def _as_change(finding: Finding) -> Change:
    span = finding.primary.span
    return Change(
        ChangeKind.APPROVAL, Direction.WIDER, finding.rule, None, span.text, finding.message, span, paths=finding.routes
    )
