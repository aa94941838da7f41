"""This module decides whether the configuration approves a grant on a page today."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import NamedTuple

from embedlint.core.urls import parse_url
from embedlint.pages.grants import Grant
from embedlint.pages.model import Page
from embedlint.project.settings import SCRIPTS, Consent, Settings
from embedlint.rules.scripts.loads import vendor_entries

NOTICE_DAYS = 30


class ApprovalStatus(IntEnum):
    """The statuses are in order from best to worst, and the first two approve."""

    APPROVED = auto()
    EXPIRING = auto()
    EXPIRED = auto()
    OTHER_ROUTES = auto()
    UNLISTED = auto()


class Review(NamedTuple):
    status: ApprovalStatus
    consent: Consent | None  # the entry that comes nearest to approving it

    @property
    def approves(self) -> bool:
        return self.status <= ApprovalStatus.EXPIRING


def review(grant: Grant, page: Page | None, settings: Settings) -> Review:
    """Return the best that any entry says of a grant. `page` is `None` for a header line that no known page gets."""
    consents = settings.approvals(grant.feature, grant.origin, grant.url)
    if grant.feature == SCRIPTS and (url := parse_url(grant.url)):
        consents += vendor_entries(url, settings)
    reviews = (Review(_status(consent, page), consent) for consent in consents)
    return min(reviews, key=lambda candidate: candidate.status, default=Review(ApprovalStatus.UNLISTED, None))


def _status(consent: Consent, page: Page | None) -> ApprovalStatus:
    if page and not consent.covers_route(page.route):
        return ApprovalStatus.OTHER_ROUTES
    if consent.has_expired:
        return ApprovalStatus.EXPIRED
    expires_soon = consent.days_left is not None and consent.days_left <= NOTICE_DAYS
    return ApprovalStatus.EXPIRING if expires_soon else ApprovalStatus.APPROVED
