"""This module defines what `.embedlint.yaml` can state."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import field
from datetime import UTC, date, datetime
from math import inf
from typing import NamedTuple

from embedlint.core.headers import Header
from embedlint.core.origin_patterns import covers
from embedlint.core.records import record
from embedlint.core.routes import matches_pattern
from embedlint.core.source import Source, Span
from embedlint.core.urls import Origin
from embedlint.core.values import HOLE

SCRIPTS, FRAMES = "scripts", "frames"  # these stand beside the features under `approved`
# These rules enforce what the configuration's owner has decided, so nobody else can silence them.
POLICY_RULES = frozenset({"unapproved-origin", "missing-restriction"})
ANY_ROUTE = f"/{HOLE}"  # only a pattern for every route matches it
_DAY = 86_400


class Consent(NamedTuple):
    """A consent is an entry under `approved` or `accepted-vendors`."""

    reason: str
    span: Span
    routes: tuple[str, ...] = ()  # with none, every route
    owner: str = ""
    expires: str = ""  # the last day on which it holds, in UTC, as YYYY-MM-DD

    @property
    def days_left(self) -> int | None:
        """Return the days after today on which it still holds, which is negative once it has expired."""
        if not self.expires:
            return None
        return (date.fromisoformat(self.expires) - datetime.fromtimestamp(time.time(), UTC).date()).days

    @property
    def has_expired(self) -> bool:
        return (self.days_left or 0) < 0

    def covers_route(self, route: str | None) -> bool:
        """Return whether the entry applies to a page. One whose route is not known needs an entry for every route."""
        return not self.routes or matches_pattern(route or ANY_ROUTE, self.routes)


class PolicyRevision(NamedTuple):
    """This is the commit that `--policy-from` takes every configuration and baseline from."""

    root: str  # of the project
    commit: str


@record
class SiteSettings:
    span: Span
    folder: str = ""  # "" is the project root
    origin: str | None = None
    root: str | None = None  # the folder whose files are served at `/`
    headers_from: tuple[str, ...] = ()  # config files, outermost layer first
    headers: Mapping[str, tuple[Header, ...]] = field(default_factory=dict)  # route pattern to headers; last wins
    routes: Mapping[str, str] = field(default_factory=dict)  # route to template


@record
class Settings:
    """In a route pattern `*` matches anything, and `/admin/*` also matches `/admin`."""

    sites: tuple[SiteSettings, ...] = ()
    sensitive_routes: tuple[str, ...] = ()
    exempt_routes: tuple[str, ...] = ()
    first_party: tuple[str, ...] = ()  # origins or hosts; `*.example.com` covers subdomains
    accepted_vendors: Mapping[str, Consent] = field(default_factory=dict)  # by host or URL prefix
    approved: Mapping[str, Mapping[str, Consent]] = field(default_factory=dict)  # by subject, then origin or URL
    required: Mapping[str, Header] = field(default_factory=dict)  # route pattern to the widest policy that it may get
    consequential_tools: tuple[str, ...] = ()  # names; `*` matches anything
    tool_wrappers: tuple[str, ...] = ()  # functions that take the arguments of registerTool
    variables: Mapping[str, str] = field(default_factory=dict)  # template and environment variables
    exclude: tuple[str, ...] = ()  # .gitignore patterns
    include: tuple[str, ...] = ()  # .gitignore patterns that are read although skipped by default
    rules: Mapping[str, str] = field(default_factory=dict)  # rule name to "error", "warning", "note" or "off"
    baseline: str | None = None
    strict: bool = False
    require_reasons: bool = False
    sources: tuple[Source, ...] = ()  # the files that state all this, the project's own last
    folder: str = ""  # of a nested file; "" is the project root
    revision: PolicyRevision | None = None  # where all this was read, if not in the working tree

    def approvals(self, subject: str, origin: Origin | str, url: str = "") -> list[Consent]:
        """Return the entries under a feature, `scripts` or `frames` that name this party, whatever their terms.

        `origin` may be a pattern, which needs an entry at least as wide.
        """
        listed = self.approved.get(subject, {})
        return [consent for entry, consent in listed.items() if covers(entry, str(origin)) or _is_prefix(entry, url)]

    def approval(self, feature: str, origin: Origin | str) -> Consent | None:
        """Return an approval that holds today, on some route at least."""
        return next((consent for consent in self.approvals(feature, origin) if not consent.has_expired), None)

    def valid_until(self) -> float:
        """Return the time at which a date in these settings may change a verdict: the next midnight, if any."""
        groups = (self.accepted_vendors, *self.approved.values())
        is_dated = any(consent.expires for group in groups for consent in group.values())
        return (time.time() // _DAY + 1) * _DAY if is_dated else inf


def _is_prefix(entry: str, url: str) -> bool:
    """Return whether the URL starts with the entry, and not in the middle of a name."""
    return url.startswith(entry) and (entry.endswith("/") or url[len(entry) :][:1] in ("", "/", "?", "&", "@"))
