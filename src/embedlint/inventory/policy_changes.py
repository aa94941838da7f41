"""This module determines how `approved`, `accepted-vendors` and `required` differ between two configurations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from embedlint.browser.comparison import Direction, differences
from embedlint.core.headers import Headers
from embedlint.core.routes import matches_pattern
from embedlint.core.source import Span
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.inventory.change import Change, ChangeKind, added_or_removed
from embedlint.inventory.header_differences import describe_difference
from embedlint.project.settings import Consent, Settings

_NEVER = "9999-12-31"


def policy_changes(old: Settings, new: Settings) -> Iterator[Change]:
    """An edit of the approvals needs no approval itself: it grants nothing until a later change uses it."""
    yield from (replace(change, approved=True) for change in _approval_changes(old, new))
    yield from _requirement_changes(old, new)


def place_in(settings: Settings, text: str) -> Span | None:
    """Return where the configuration's files first have this text."""
    return next((source.span().narrow(text) for source in reversed(settings.sources) if text in source.text), None)


def _approval_changes(old: Settings, new: Settings) -> Iterator[Change]:
    for subject in sorted({*old.approved, *new.approved}):
        is_added = subject not in old.approved
        if is_added or subject not in new.approved:
            description, span = f"the need for approval of `{subject}`", place_in(new if is_added else old, subject)
            yield added_or_removed(ChangeKind.APPROVAL, subject, description, span, is_added=is_added, loosens=False)
        before, after = old.approved.get(subject, {}), new.approved.get(subject, {})
        for party in sorted({*before, *after}):
            yield from _consent_change(
                subject, f"approval of `{subject}` for {party}", before.get(party), after.get(party)
            )
    for vendor in sorted({*old.accepted_vendors, *new.accepted_vendors}):
        consents = old.accepted_vendors.get(vendor), new.accepted_vendors.get(vendor)
        yield from _consent_change(vendor, f"acceptance of the vendor {vendor}", *consents)


def _consent_change(subject: str, name: str, old: Consent | None, new: Consent | None) -> Iterator[Change]:
    if old and new:
        if _terms(old) != _terms(new):
            direction = Direction.NARROWER if _reaches_further(old, new) else Direction.OTHER
            if _reaches_further(new, old):
                direction = Direction.WIDER
            message = f"the {name} held {_terms(old)}, and now holds {_terms(new)}"
            yield Change(ChangeKind.APPROVAL, direction, subject, _terms(old), _terms(new), message, new.span)
    elif consent := new or old:
        description = f"an {name}, {_terms(new)}" if new else f"an {name}"
        yield added_or_removed(ChangeKind.APPROVAL, subject, description, consent.span, is_added=not old, loosens=True)


def _terms(consent: Consent) -> str:
    terms = [f"on {', '.join(sorted(consent.routes)) or 'every route'}"]
    terms += [f"until {consent.expires}"] if consent.expires else []
    terms += [f"(owner: {consent.owner})"] if consent.owner else []
    return " ".join(terms)


def _reaches_further(one: Consent, other: Consent) -> bool:
    has_more_routes = not all(matches_pattern(route, other.routes or ["*"]) for route in one.routes or ["/*"])
    return has_more_routes or (one.expires or _NEVER) > (other.expires or _NEVER)


def _requirement_changes(old: Settings, new: Settings) -> Iterator[Change]:
    for route in sorted({*old.required, *new.required}):
        before, after = (Headers((side.required[route],) if route in side.required else ()) for side in (old, new))
        for difference in differences(before, after, [SOME_ORIGIN]):
            change = describe_difference(difference, Response(after))
            message = f"under `required`, {change.message}"
            yield replace(change, kind=ChangeKind.APPROVAL, message=message, paths=(route,))
