"""This module determines what each origin gets, on which routes, from which line, and on whose approval."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from embedlint.browser.integrity import parse_hashes
from embedlint.browser.window import ScriptLoad
from embedlint.core.digests import digests_of, inline_digests_of
from embedlint.core.findings import Finding
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, shown
from embedlint.data.features import DEFAULT_ALL, ESSENTIAL, PRESENTATIONAL, TOOLS
from embedlint.inventory.entries import address, page_name, script_status, third_party_loads
from embedlint.inventory.outline import Outline
from embedlint.inventory.policies import Policies
from embedlint.pages.grants import FRAME, SCRIPT, Grant, embedded_parties, grants_of, party_grant
from embedlint.pages.model import Page
from embedlint.project.files import Project
from embedlint.project.settings import FRAMES, SCRIPTS, Consent
from embedlint.rules.approvals import Approval, review

INLINE, OWN, COMPUTED = "inline", "own", "computed"  # a script that is not known to be a third party's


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
    means: str  # header, allow, exposedTo, fromOrigins or frame; for a script, its status or one of the three above
    tool: str  # the one that is exposed
    span: Span
    approval: Approval
    consent: Consent | None  # the entry that approves it, or that did until it expired
    url: str = ""  # of a script or a frame
    digest: str = ""
    routes: Sequence[str] = ()  # sensitive ones first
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
class Register:
    """The register is the inventory: all that a project grants, each entry with its approval."""

    outline: Outline
    policies: Policies
    project: Project | None  # a capture has none
    findings: Sequence[Finding]
    unchecked: Sequence[Unchecked]

    @cached_property
    def entitlements(self) -> list[Entitlement]:
        """Return the entries by origin. An approval may hold on only some routes, so each outcome has an entry."""
        model = self.outline.model
        frames = {grant: pages for grant, pages in embedded_parties(model).items() if grant.feature == FRAMES}
        grants = grants_of(model, model.settings.approved) | frames
        on_pages = [(self._entry(grant, page), page) for grant, pages in grants.items() for page in pages or (None,)]
        on_pages += ((self.script_entry(load, page), page) for load, page in third_party_loads(model))
        found = []
        for alike in grouped((_identity(entry), (entry, page)) for entry, page in on_pages).values():
            entry, pages = alike[0][0], [page for _, page in alike if page]
            if self.outline.includes(entry.span, pages):
                sensitive = frozenset(page.sensitive for page in pages if page.sensitive)
                found.append(entry._replace(routes=_route_names(pages), sensitive=sensitive))
        return sorted(
            found, key=lambda entry: (entry.origin, entry.stakes, entry.feature, entry.span.path, entry.span.start)
        )

    def script_entry(self, load: ScriptLoad, page: Page) -> Entitlement:
        """Return the entry for any script on one page."""
        url, written = load.url, load.script.url
        origin = url.origin if url else page.site.origin
        status, consent = Approval.NOT_REVIEWED, None
        if url:
            name = address(url)
            status, consent = self._review(party_grant(SCRIPTS, url, load.script.span), page)
            means = (script_status(load) or "perhaps pinned") if self.outline.model.is_third_party(origin) else OWN
        else:
            name, means = (written.value, COMPUTED) if written else ("", INLINE)
        named = "self" if origin.is_placeholder else str(origin)
        return Entitlement(
            origin="unknown" if means == COMPUTED else named,
            feature=SCRIPT,
            means=means,
            tool="",
            span=load.script.span,
            approval=Approval.OWN if consent is None and means in (INLINE, OWN) else status,
            consent=consent,
            url=shown(name),
            digest=self._digest_of(load, page),
        )

    def _entry(self, grant: Grant, page: Page | None) -> Entitlement:
        feature = FRAME if grant.feature == FRAMES else grant.feature
        status, consent = self._review(grant, page)
        return Entitlement(
            grant.origin, feature, grant.means, grant.tool or "", grant.span, status, consent, shown(grant.url)
        )

    def _review(self, grant: Grant, page: Page | None) -> tuple[Approval, Consent | None]:
        judges = self.policies.judging(grant.feature, grant.span.path)
        worst = min((review(grant, page, settings) for settings in judges), key=lambda found: found.status.rank)
        if worst.status is not Approval.REFUSED:
            return worst
        return Approval.REFUSED if grant.feature in judges[0].approved else Approval.NOT_REVIEWED, None

    def _digest_of(self, load: ScriptLoad, page: Page) -> str:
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


def _identity(entry: Entitlement) -> object:
    granted = entry.origin, entry.feature, entry.means, entry.tool, entry.url
    return granted, entry.span.identity, entry.approval, entry.consent


def _route_names(pages: Iterable[Page]) -> list[str]:
    ranked = sorted((not page.sensitive, len(page.route), page_name(page)) for page in pages if page.route)
    return list(dict.fromkeys(name for *_, name in ranked))
