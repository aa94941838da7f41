"""This module determines what each origin gets, on which routes, from which line, and on whose approval."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from embedlint.browser.integrity import parse_hashes
from embedlint.browser.window import ScriptLoad
from embedlint.core.digests import digests_of, inline_digests_of
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, shown
from embedlint.data.features import DEFAULT_ALL, ESSENTIAL, PRESENTATIONAL, TOOLS
from embedlint.inventory.entries import Covers, page_name, script_status, third_party_loads
from embedlint.inventory.policies import Policies
from embedlint.pages.grants import FRAME, SCRIPT, Grant, embedded_parties, grants_of
from embedlint.pages.model import Model, Page
from embedlint.project.files import Project
from embedlint.project.settings import FRAMES, SCRIPTS, Consent
from embedlint.rules.approvals import ApprovalStatus, review


class Approval(StrEnum):
    """The members are in order of urgency."""

    REFUSED = "not approved"
    EXPIRED = "expired"
    EXPIRING = "expires soon"
    NOT_REVIEWED = "not reviewed"  # the configuration asks for no approval of this
    APPROVED = "approved"
    OWN = "own code"


_DATED_APPROVALS = {
    ApprovalStatus.APPROVED: Approval.APPROVED,
    ApprovalStatus.EXPIRING: Approval.EXPIRING,
    ApprovalStatus.EXPIRED: Approval.EXPIRED,
}


class Stakes(IntEnum):
    """The stakes say how much a grant puts at risk, from the most to the least."""

    PAYMENT = auto()
    POWERFUL = auto()  # a camera, a location, tools, or a script on a sensitive page
    SCRIPT = auto()
    ORDINARY = auto()
    PRESENTATION = auto()


class Entitlement(NamedTuple):
    origin: str
    feature: str  # or "script" or "frame", where the origin is let into the page
    means: str  # header, allow, exposedTo, fromOrigins or frame; for a script, its status
    tool: str  # the one that is exposed
    routes: list[str]  # sensitive ones first
    span: Span
    approval: Approval
    consent: Consent | None  # the entry that approves it, or that did until it expired
    url: str = ""  # of a script or a frame
    digest: str = ""
    sensitive: frozenset[str] = frozenset()  # the kinds of sensitive page that it is on

    @property
    def terms(self) -> str:
        """Return the approval's owner and last day in brackets, if it has either."""
        owner, expires = (self.consent.owner, self.consent.expires) if self.consent else ("", "")
        terms = ", ".join(filter(None, [owner and f"owner: {owner}", expires and f"until {expires}"]))
        return f"({terms})" if terms else ""

    @property
    def stakes(self) -> Stakes:
        if self.feature == "payment" or (self.feature == SCRIPT and "payment" in self.sensitive):
            return Stakes.PAYMENT
        if self.feature in (*ESSENTIAL, TOOLS) or (self.feature == SCRIPT and self.sensitive):
            return Stakes.POWERFUL
        if self.feature == SCRIPT:
            return Stakes.SCRIPT
        return Stakes.PRESENTATION if self.feature in PRESENTATIONAL | DEFAULT_ALL else Stakes.ORDINARY


@record
class Reviewer:
    """A reviewer lists what a project grants, each entry with its approval."""

    model: Model
    policies: Policies
    covers: Covers
    project: Project | None  # a capture has none

    def entitlements(self) -> list[Entitlement]:
        found = [*self._features_and_frames(), *self._scripts()]
        return sorted(
            found, key=lambda entry: (entry.origin, entry.stakes, entry.feature, entry.span.path, entry.span.start)
        )

    def approval(self, grant: Grant, page: Page | None) -> tuple[Approval, Consent | None]:
        judges = self.policies.judging(grant.feature, grant.span.path)
        status, consent = max(
            (review(grant, page, settings) for settings in judges), key=lambda candidate: candidate.status
        )
        if status in _DATED_APPROVALS:
            return _DATED_APPROVALS[status], consent
        return Approval.REFUSED if grant.feature in judges[0].approved else Approval.NOT_REVIEWED, None

    def digest_of(self, load: ScriptLoad, page: Page) -> str:
        """Return the SHA-384 of the code that was served or is in the repository, or else the hash that pins it."""
        script = load.script
        digests = script.digests
        if self.project and script.url is None and script.code and HOLE not in script.code.text:
            digests = inline_digests_of(script.code.text)
        elif self.project and load.url and load.url.origin == page.site.origin and page.site.respond:
            file = page.site.respond(load.url.path).file
            if file and file.endswith((".js", ".mjs")) and (data := self.project.data(file)):
                digests = digests_of(data)
        pins = [pin for pin in script.integrity.value.split() if parse_hashes(pin)] if script.integrity else []
        return next((digest for digest in digests if digest.startswith("sha384-")), max(pins, default=""))

    def _features_and_frames(self) -> Iterator[Entitlement]:
        frames = {grant: pages for grant, pages in embedded_parties(self.model).items() if grant.feature == FRAMES}
        grants = grants_of(self.model, self.model.settings.approved) | frames
        keyed = (
            ((grant.feature, grant.origin, grant.means, grant.tool, grant.url, grant.span.identity), grant)
            for grant in grants
        )
        for alike in grouped(keyed).values():
            yield from self._by_approval(alike[0], [page for grant in alike for page in grants[grant]])

    def _scripts(self) -> Iterator[Entitlement]:
        loads = third_party_loads(self.model)
        keyed = (((load.script.span.identity, load.url, script_status(load)), (load, page)) for load, page in loads)
        for alike in grouped(keyed).values():
            load, page = alike[0]
            means, digest = script_status(load) or "perhaps pinned", self.digest_of(load, page)
            for entry in self._by_approval(script_grant(load), [page for _, page in alike]):
                yield entry._replace(feature=SCRIPT, means=means, digest=digest)

    def _by_approval(self, grant: Grant, pages: Sequence[Page]) -> Iterator[Entitlement]:
        """An approval may hold on only some of the routes, so each outcome gets an entry of its own."""
        if not (self.covers(grant.span.path) or any(self.covers(page.span.path) for page in pages)):
            return
        outcomes = grouped((self.approval(grant, page), page) for page in pages)
        for (approval, consent), alike in (outcomes or {self.approval(grant, None): []}).items():
            yield Entitlement(
                origin=grant.origin,
                feature=FRAME if grant.feature == FRAMES else grant.feature,
                means=grant.means,
                tool=grant.tool or "",
                routes=_route_names(alike),
                span=grant.span,
                approval=approval,
                consent=consent,
                url=shown(grant.url),
                sensitive=frozenset(page.sensitive for page in alike if page.sensitive),
            )


def script_grant(load: ScriptLoad) -> Grant:
    assert load.url
    return Grant(SCRIPTS, str(load.url.origin), SCRIPT, load.script.span, url=str(load.url))


def _route_names(pages: Iterable[Page]) -> list[str]:
    ranked = sorted((not page.sensitive, len(page.route), page_name(page)) for page in pages if page.route)
    return list(dict.fromkeys(name for *_, name in ranked))
