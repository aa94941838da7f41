"""What each origin gets, on which routes, from which line, and on whose approval."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from embedlint.browser.window import ScriptLoad
from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.values import shown
from embedlint.data.features import DEFAULT_ALL, ESSENTIAL, PRESENTATIONAL, TOOLS
from embedlint.inventory.entries import Covers, page_name, script_status
from embedlint.inventory.script_digests import ScriptDigests
from embedlint.pages.grants import FRAME, SCRIPT, Grant, embedded_parties, grants_of
from embedlint.pages.model import Model, Page
from embedlint.project.settings import FRAMES, SCRIPTS, Consent, Settings
from embedlint.rules.approvals import Status, review


class Approval(StrEnum):
    """The members are in order of urgency."""

    REFUSED = "not approved"
    EXPIRED = "expired"
    EXPIRING = "expires soon"
    NOT_REVIEWED = "not reviewed"  # the configuration asks for no approval of this
    APPROVED = "approved"
    OWN = "own code"


class Stakes(IntEnum):
    """How much a grant puts at risk, from the most to the least."""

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
        """The approval's owner and last day in brackets, if it has either."""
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


def entitlements_of(model: Model, covers: Covers, digests: ScriptDigests) -> list[Entitlement]:
    frames = {grant: pages for grant, pages in embedded_parties(model).items() if grant.feature == FRAMES}
    found = [
        *_granted(grants_of(model, model.settings.approved) | frames, model, covers),
        *_scripts(model, covers, digests),
    ]
    return sorted(
        found, key=lambda entry: (entry.origin, entry.stakes, entry.feature, entry.span.path, entry.span.start)
    )


def approval_of(grant: Grant, page: Page | None, settings: Settings) -> tuple[Approval, Consent | None]:
    status, consent = review(grant, page, settings)
    dated = {Status.APPROVED: Approval.APPROVED, Status.EXPIRING: Approval.EXPIRING, Status.EXPIRED: Approval.EXPIRED}
    if status in dated:
        return dated[status], consent
    return Approval.REFUSED if grant.feature in settings.approved else Approval.NOT_REVIEWED, None


def _granted(grants: dict[Grant, list[Page]], model: Model, covers: Covers) -> Iterator[Entitlement]:
    alike = grouped(((*grant[:3], grant.tool, grant.url, _place(grant.span)), grant) for grant in grants)
    for first, *others in alike.values():
        pages = [page for grant in (first, *others) for page in grants[grant]]
        yield from _by_approval(first, pages, model.settings, covers)


def _scripts(model: Model, covers: Covers, digests: ScriptDigests) -> Iterator[Entitlement]:
    """Unlike the rules, the inventory also lists a script that the page's CSP refuses."""
    loads: dict[object, list[tuple[ScriptLoad, Page]]] = {}
    for page, window in model.windows():
        for load in window.scripts:
            if load.url and model.is_third_party(load.url.origin):
                loads.setdefault((_place(load.script.span), load.url, script_status(load)), []).append((load, page))
    for alike in loads.values():
        load, page = alike[0]
        for entry in _by_approval(script_grant(load), [page for _, page in alike], model.settings, covers):
            means = script_status(load) or "perhaps pinned"
            yield entry._replace(feature=SCRIPT, means=means, digest=digests.of(load, page))


def script_grant(load: ScriptLoad) -> Grant:
    assert load.url
    return Grant(SCRIPTS, str(load.url.origin), SCRIPT, load.script.span, url=str(load.url))


def _place(span: Span) -> object:
    """Every response of a capture repeats a line, so there the same text is one place."""
    return span.text if "://" in span.path else span


def _by_approval(grant: Grant, pages: Sequence[Page], settings: Settings, covers: Covers) -> Iterator[Entitlement]:
    """An approval may hold on only some of the routes, so each outcome gets an entry of its own."""
    if not (covers(grant.span.path) or any(covers(page.span.path) for page in pages)):
        return
    outcomes = grouped((approval_of(grant, page, settings), page) for page in pages)
    for (approval, consent), alike in (outcomes or {approval_of(grant, None, settings): []}).items():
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


def _route_names(pages: Iterable[Page]) -> list[str]:
    ranked = sorted((not page.sensitive, len(page.route), page_name(page)) for page in pages if page.route)
    return list(dict.fromkeys(name for *_, name in ranked))
