"""The map of a project as plain data: each page's tree of documents, and who in it can call which tool."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from embedlint.browser.discovery import can_discover, discovers
from embedlint.browser.origins import same_origin
from embedlint.browser.window import FeatureVerdict, Registration, Window
from embedlint.core.candidates import CandidateOutcome
from embedlint.core.content import Tool
from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.source import Span, Unchecked
from embedlint.data.features import TOOLS
from embedlint.inventory.entries import (
    Covers,
    ScriptEntry,
    ToolEntry,
    address,
    frame_name,
    page_name,
    scripts_in,
    third_party_scripts,
    tool_entry,
    tools_of,
)
from embedlint.pages.model import Model, Page


class Caller(NamedTuple):
    """A document of another origin that might want a tool."""

    number: int  # of the document in its tree; 0 is the page
    name: str
    gets_it: FeatureVerdict


class Offer(NamedTuple):
    tool: ToolEntry
    registers: FeatureVerdict
    callers: list[Caller]


class Document(NamedTuple):
    number: int
    name: str
    url: str | None
    element: Span | None
    loads: FeatureVerdict
    is_seen: bool  # whether its response is known
    is_only_in_code: bool  # a script could add this frame, and did not while a browser watched
    only_in_code: frozenset[Span]  # the places of such tools and scripts
    headers: list[Header]
    doubt: Unchecked | None
    granted: Mapping[str, FeatureVerdict]  # by its embedder
    allows: Mapping[str, FeatureVerdict]
    offers: list[Offer]
    discovers: list[str] | None
    scripts: list[ScriptEntry]
    third_party_scripts: list[ScriptEntry]
    frames: list[Document]

    def walk(self) -> Iterator[Document]:
        yield self
        for frame in self.frames:
            yield from frame.walk()


class Entrance(NamedTuple):
    """A router's link to a page, with the features that the page then has."""

    start: str
    router: str
    link: Span
    allows: Mapping[str, FeatureVerdict]


class PageEntry(NamedTuple):
    name: str
    route: str | None
    path: str
    has_origin: bool
    captured: bool
    stack: str
    sensitive: str | None
    client_side: bool
    views: list[Document]  # one for each policy that it may get
    entrances: list[Entrance]


class Outline(NamedTuple):
    pages: list[PageEntry]  # partials, components and scripts on their own are no pages
    tools: list[ToolEntry]
    scripts: list[ScriptEntry]
    unchecked: Sequence[Unchecked]
    candidates: Sequence[CandidateOutcome]
    lists_exclusions: bool = False


def outline_of(model: Model, covers: Covers, features: Sequence[str] = (TOOLS,)) -> Outline:
    pages = [_page(page, model, features) for page in model.pages if page.is_document and covers(page.span.path)]
    candidates = [candidate for candidate in (*model.candidates, *model.header_candidates()) if covers(candidate.path)]
    return Outline(
        pages, tools_of(model, covers), list(third_party_scripts(model, covers)), model.unchecked, candidates
    )


def _page(page: Page, model: Model, features: Sequence[str]) -> PageEntry:
    only_in_code = frozenset(item.name_span if isinstance(item, Tool) else item.span for item in page.unseen)

    def document(window: Window, numbers: Mapping[Window, int]) -> Document:
        headers, scripts = window.resource and window.resource.headers, scripts_in(window)
        return Document(
            number=numbers[window],
            name=frame_name(window),
            url=address(window.url) if window.url else None,
            element=window.element.span if window.element else None,
            loads=window.loads,
            is_seen=headers is not None,
            is_only_in_code=window.element in page.unseen,
            only_in_code=only_in_code,
            headers=[line for key in POLICY_HEADERS for line in headers.get(key) or ()] if headers else [],
            doubt=next(filter(None, map(headers.doubt, POLICY_HEADERS)), None) if headers else None,
            granted={feature: window.granted(feature) for feature in features},
            allows=_verdicts(window, features),
            offers=[_offer(registration, window, numbers) for registration in window.registrations],
            discovers=discovers(next(iter(numbers)), window) if headers or window.loads.holds is False else None,
            scripts=scripts,
            third_party_scripts=[script for script in scripts if model.is_third_party(script.url.origin)],
            frames=[document(child, numbers) for child in window.children],
        )

    return PageEntry(
        name=page_name(page),
        route=page.route,
        path=page.span.path,
        has_origin=not page.site.origin.is_placeholder,
        captured=page.captured,
        stack=page.site.stack,
        sensitive=page.sensitive,
        client_side=page.client_side,
        views=[document(view.window, _numbered(view.window)) for view in page.views],
        entrances=[
            Entrance(arrival.start, arrival.router, arrival.link, _verdicts(arrival.view.window, features))
            for arrival in page.arrivals
        ],
    )


def _numbered(top: Window) -> dict[Window, int]:
    return {window: number for number, window in enumerate(top.walk())}


def _verdicts(window: Window, features: Sequence[str]) -> dict[str, FeatureVerdict]:
    return {feature: window.allows(feature) for feature in features}


def _offer(registration: Registration, provider: Window, numbers: Mapping[Window, int]) -> Offer:
    is_exposed = registration.tool.exposed_to
    callers = [
        Caller(number, frame_name(caller), can_discover(caller, provider, registration))
        for caller, number in (numbers.items() if is_exposed or registration.succeeds.holds is not False else ())
        if (is_exposed or caller.queries) and caller.loads.holds is not False
        if same_origin(caller.principal, provider.principal) is not True
    ]
    return Offer(tool_entry(registration.tool), registration.succeeds, callers)
