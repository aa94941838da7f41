"""This module describes the frames, third-party scripts and tools of a page, each with what it lets someone do."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace
from typing import NamedTuple

from embedlint.browser.allowlists import SRC
from embedlint.browser.window import Registration, ScriptLoad, Window
from embedlint.core.content import Frame, Query
from embedlint.core.origin_patterns import ANY
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Fields, Items, Scalar, Text, Value, field_of, is_known, shown
from embedlint.data.features import ENFORCED, TOOLS
from embedlint.inventory.change import ChangeKind
from embedlint.inventory.entries import READ_ONLY, tool_entry
from embedlint.inventory.script_identity import account_attributes, has_floating_version, script_identity
from embedlint.pages.grants import ALLOW, EXPOSED_TO, FROM_ORIGINS, Grant, delegations, listed_origins, party_grant
from embedlint.pages.model import Model, Page
from embedlint.project.settings import FRAMES, SCRIPTS

SENSITIVE_PAGE = "sensitive page"  # the identity of the item that says that such a page has `tools` on
_SCHEMA_DEPTH = 6
_EXPOSURES = frozenset({EXPOSED_TO, FROM_ORIGINS})
_TOOL_PARTS = {"description": "description", "schema": "inputSchema", "annotations": "annotations"}


class Capability(NamedTuple):
    """A capability is what an item may do. It covers another of its name if its `scope` covers the other's."""

    name: str
    scope: str  # an origin pattern, or a word
    phrase: str  # can follow "now" and "no longer"


@record
class PageItem:
    kind: ChangeKind
    identity: str  # the same before and after an edit of the item
    subject: str
    title: str  # how a sentence names it
    span: Span
    capabilities: Mapping[Capability, bool] = field(default_factory=dict)  # each with whether it takes effect
    details: Mapping[str, str] = field(default_factory=dict)  # what may differ without letting anyone do more
    matters: bool = True  # whether its mere presence lets someone do more
    party: Grant | None = None  # the other origin that it lets into the page, which is `HOLE` if that is computed

    def grants_for(self, gained: Collection[Capability], is_new: bool) -> tuple[Grant, ...] | None:
        """Return what must be approved for the item to gain these capabilities, or `None` if nothing can cover it."""
        names = {capability.name for capability in gained}
        loosens_own_sandbox = "sandbox" in names and not (self.party or is_new)
        if self.kind is ChangeKind.HEADER or "allow" in names or loosens_own_sandbox:
            return None
        if self.kind is ChangeKind.TOOL:
            # A tool that may do more does so for every origin that it is exposed to.
            exposures = self.capabilities if names - _EXPOSURES else gained
            named = (capability for capability in exposures if capability.name in _EXPOSURES)
            return tuple(Grant(TOOLS, capability.scope, capability.name, self.span) for capability in named)
        grants = [self.party] if self.party and (is_new or names - ENFORCED) else []
        for feature, scope, _ in (capability for capability in gained if capability.name in ENFORCED):
            if scope != self.identity:
                grants.append(Grant(feature, scope, ALLOW, self.span))
            elif self.party:
                grants.append(self.party._replace(feature=feature, means=ALLOW))
        return tuple(grants)


@record
class ItemLister:
    """A lister lists a page's items in a way that is comparable with the other side's."""

    model: Model
    other: Model
    involves_capture: bool

    def items_of(self, page: Page) -> Iterator[PageItem]:
        yield from _numbered_if_computed(self._in_documents(page))
        yield from _tools_left_on(page)

    def _in_documents(self, page: Page) -> Iterator[PageItem]:
        for window in (window for view in page.views for window in view.window.walk()):
            yield from (self._frame(window, child, child.element, page) for child in window.children if child.element)
            # What a vendor's frame loads and registers is the vendor's business, and differs from hour to hour.
            if self.model.is_third_party_frame(window):
                continue
            for load in window.scripts:
                written = load.script.url
                if self._is_foreign(written, load.url, window) if load.url else written and not written.known:
                    yield self._script(load, page)
                elif load.runs.holds is False:
                    yield _refused(load, f"script {written.shown}" if written else "inline script")
            yield from (_refused(load, "event handler") for load in window.handlers if load.runs.holds is False)
            yield from map(_tool, window.registrations)
            yield from (_query(query) for query in window.queries if query.from_origins)

    def _is_foreign(self, written: Text | None, url: Url, window: Window) -> bool:
        """A relative address is the site's own, even if the other side knows the site by another origin."""
        is_relative = written is not None and parse_url(written.value) is None and url.origin == window.origin
        # Between checkouts, a host that becomes `first-party` is a change of that setting, and its scripts stay.
        judges = [self.model] if self.involves_capture else [self.model, self.other]
        return not is_relative and any(model.is_third_party(url.origin) for model in judges)

    def _frame(self, embedder: Window, frame: Window, element: Frame, page: Page) -> PageItem:
        if frame.url is None:
            is_own = not element.src or element.src.known
            blank = "about:blank" if element.srcdoc is None else "srcdoc"
            name = element.src.value[:60] if element.src else blank
        else:
            origin = frame.url.origin
            is_own = origin in (embedder.origin, page.site.origin)
            is_own = is_own and (page.captured or not self._is_foreign(element.src, frame.url, embedder))
            elsewhere = "another site of this project" if origin.is_placeholder else str(origin)
            name = frame.url.path if is_own else elsewhere
        loads = frame.loads.holds is not False
        capabilities = {capability: holds and loads for capability, holds in _delegated(embedder, frame, element, name)}
        capabilities |= dict.fromkeys(_sandbox_capabilities(element.sandbox), loads)
        is_in_project = is_own or (frame.url is not None and frame.url.origin.is_placeholder)
        return PageItem(
            kind=ChangeKind.FRAME,
            identity=name,
            subject=shown(name),
            title=f"frame of {shown(name)}",
            span=element.span,
            capabilities=capabilities,
            matters=loads and not is_own,
            party=None if is_in_project else party_grant(FRAMES, frame.url, element.span),
        )

    def _script(self, load: ScriptLoad, page: Page) -> PageItem:
        script, runs = load.script, load.runs.holds is not False
        written = script.url.value if script.url else ""
        url = shown(str(load.url or written))
        if page.captured:
            url = url.partition("?")[0]
        capabilities = {}
        if not load.pinned:
            capabilities[Capability("unpinned", "", "runs without a hash")] = runs
            if load.url and has_floating_version(load.url):
                capabilities[Capability("floating", "", "follows new releases")] = runs
        details = {"URL": url, "hash": script.integrity.value if script.integrity else ""}
        title = f"script {url}" if load.url else f"script from a computed origin ({url})"
        if accounts := account_attributes(script):
            title += f" ({', '.join(accounts)})"
        party = party_grant(SCRIPTS, load.url, script.span)
        identity = script_identity(script, load.url, self.involves_capture)
        return PageItem(ChangeKind.SCRIPT, identity, url, title, script.span, capabilities, details, runs, party)


def _refused(load: ScriptLoad, name: str) -> PageItem:
    """The site's own code is no grant, but that the browser refuses it is a part of what the page allows."""
    return PageItem(ChangeKind.SCRIPT, f"refused {name}", name, f"refused {name}", load.script.span, matters=False)


def _numbered_if_computed(items: Iterator[PageItem]) -> Iterator[PageItem]:
    """Two addresses that are wholly computed look alike and may differ, so each further one counts by itself."""
    places: dict[ChangeKind, dict[Span, int]] = {}
    for item in items:
        if item.identity.strip(HOLE + "/"):
            yield item
        else:
            numbers = places.setdefault(item.kind, {})
            number = numbers.setdefault(item.span, len(numbers)) if HOLE in item.identity else 0
            yield replace(item, identity=f"{item.identity} {number}") if number else item


def _tools_left_on(page: Page) -> Iterator[PageItem]:
    """Yield the ways in which a page that should have `tools` off has it on."""
    verdicts = [view.window.allows(TOOLS).holds for view in page.views]
    if page.sensitive and page.route and page.site.headers_known and not page.doubtful and all(verdicts):
        title = f"{page.sensitive} page with `tools` on"
        yield PageItem(ChangeKind.HEADER, SENSITIVE_PAGE, TOOLS, title, page.sensitive_field or page.span)
    if page.arrivals and verdicts[0] is False:
        open_links = (arrival.link for arrival in page.arrivals if arrival.view.window.allows(TOOLS).holds)
        title = "link by a router that keeps `tools` on"
        yield from (PageItem(ChangeKind.HEADER, "arrival", TOOLS, title, link) for link in open_links)


def _sandbox_capabilities(sandbox: Text | None) -> list[Capability]:
    if sandbox is None or not sandbox.known:
        return [Capability("sandbox", ANY, "has no sandbox" if sandbox is None else "has a computed sandbox")]
    return [Capability("sandbox", token, f"has `{token}`") for token in sandbox.value.lower().split()]


def _delegated(embedder: Window, frame: Window, element: Frame, name: str) -> Iterator[tuple[Capability, bool]]:
    if element.allow and not element.allow.known:
        yield Capability("allow", ANY, "has a computed `allow`"), True
    for grant, takes_effect in delegations(embedder, frame, element):
        feature, scope = grant.feature, name if grant.origin in (SRC, HOLE) else grant.origin
        if feature in ENFORCED:
            whom = "" if scope == name else f" for {'any origin' if scope == ANY else scope}"
            yield Capability(feature, scope, f"gets `{feature}`{whom}"), takes_effect


def _tool(registration: Registration) -> PageItem:
    tool, registers = registration.tool, registration.succeeds.holds is not False
    entry = tool_entry(tool)
    capabilities = dict.fromkeys(_origin_capabilities(EXPOSED_TO, "is exposed to", tool.exposed_to), registers)
    if READ_ONLY not in entry.hints:
        capabilities[Capability("writes", "", "may change things")] = registers
    if tool.autosubmit:
        capabilities[Capability("autosubmit", "", "submits by itself")] = registers
    details = {part: _canonical(field_of(tool.definition, key), _SCHEMA_DEPTH) for part, key in _TOOL_PARTS.items()}
    details["way of registering"] = tool.api.name.lower()
    name = entry.title
    return PageItem(ChangeKind.TOOL, name, name, f"tool `{name}`", entry.span, capabilities, details)


def _query(query: Query) -> PageItem:
    capabilities = dict.fromkeys(_origin_capabilities(FROM_ORIGINS, "takes tools from", query.from_origins), True)
    title = "call of `getTools`"
    return PageItem(ChangeKind.TOOL, "getTools()", "getTools", title, query.span, capabilities, matters=False)


def _origin_capabilities(name: str, verb: str, origins: Value | None) -> Iterator[Capability]:
    yield from (Capability(name, origin, f"{verb} {origin}") for origin in listed_origins(origins))
    if not is_known(origins):
        yield Capability(name, HOLE, f"{verb} computed origins")


def _canonical(value: Value | None, depth: int) -> str:
    """Return text that is the same for any order of keys or of a list's entries."""
    if isinstance(value, Fields) and depth:
        members = (f"{key}: {_canonical(member, depth - 1)}" for key, member in value.fields.items())
        return "{" + ", ".join(sorted(members)) + "}"
    if isinstance(value, Items) and depth:
        return "[" + ", ".join(sorted(_canonical(entry, depth - 1) for entry in value.items)) + "]"
    if isinstance(value, Text):
        return " ".join(value.shown.split())
    if isinstance(value, Scalar):
        return str(value.value).lower()
    return "" if value is None else shown(HOLE)
