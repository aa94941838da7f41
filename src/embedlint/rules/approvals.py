"""This module decides whether the configuration approves a grant on a page today."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from embedlint.core.urls import parse_url
from embedlint.pages.grants import Grant
from embedlint.pages.model import Page
from embedlint.project.settings import SCRIPTS, Consent, Settings
from embedlint.rules.scripts.loads import vendor_entries

NOTICE_DAYS = 30


class Approval(StrEnum):
    """The members are in order of urgency."""

    REFUSED = "not approved"
    EXPIRED = "expired"
    EXPIRING = "expires soon"
    NOT_REVIEWED = "not reviewed"  # the configuration asks for no approval of this
    APPROVED = "approved"
    OWN = "own code"

    @property
    def rank(self) -> int:
        return list(Approval).index(self)


class Review(NamedTuple):
    status: Approval
    consent: Consent | None  # the entry that comes nearest to approving it; beside REFUSED, it is for other routes

    @property
    def approves(self) -> bool:
        return self.status in (Approval.APPROVED, Approval.EXPIRING)


def review(grant: Grant, page: Page | None, settings: Settings) -> Review:
    """Return the best that any entry says of a grant. `page` is `None` for a header line that no known page gets."""
    consents = settings.approvals(grant.feature, grant.origin, grant.url)
    if grant.feature == SCRIPTS and (url := parse_url(grant.url)):
        consents += vendor_entries(url, settings)
    reviews = (Review(_status(consent, page), consent) for consent in consents)
    return max(reviews, key=lambda candidate: candidate.status.rank, default=Review(Approval.REFUSED, None))


def _status(consent: Consent, page: Page | None) -> Approval:
    if page and not consent.covers_route(page.route):
        return Approval.REFUSED
    if consent.has_expired:
        return Approval.EXPIRED
    expires_soon = consent.days_left is not None and consent.days_left <= NOTICE_DAYS
    return Approval.EXPIRING if expires_soon else Approval.APPROVED
