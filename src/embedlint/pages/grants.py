"""This module determines which other origins a page gives a feature to, and by which line."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from embedlint.browser.allowlists import (
    SELF,
    SRC,
    Declaration,
    attribute_declarations,
    header_entries,
    header_policy,
)
from embedlint.browser.registration import accepts_origins, named_url
from embedlint.browser.window import Window
from embedlint.core.content import Frame
from embedlint.core.groups import grouped
from embedlint.core.headers import Headers
from embedlint.core.origin_patterns import ANY, covers, origin_pattern
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Items, Value
from embedlint.data.features import DEFAULT_ALL, ENFORCED, TOOLS
from embedlint.pages.model import Model, Page
from embedlint.project.settings import FRAMES, SCRIPTS

HEADER, ALLOW, EXPOSED_TO, FROM_ORIGINS = "header", "allow", "exposedTo", "fromOrigins"
SCRIPT, FRAME = "script", "frame"


class Grant(NamedTuple):
    feature: str  # or SCRIPTS or FRAMES, for a party that is let into the page
    origin: str  # may be a pattern
    means: str  # one of the six above
    span: Span
    tool: str | None = None  # the one that is exposed
    url: str = ""  # of a script or a frame


def grants_of(model: Model, unasked: Collection[str] = ()) -> dict[Grant, list[Page]]:
    """Return each grant with the pages that make it.

    Every frame has some features unasked, and those count only if named.
    """
    found: dict[Grant, list[Page]] = {}
    for site in model.sites:
        sent = (line for _, response in site.samples for line in response.headers.lines)
        for line in dict.fromkeys([*site.written, *sent]):
            found |= {grant: [] for grant in _by_header(Headers((line,))) if grant.origin != str(site.origin)}
    return found | grouped(_on_pages(model, partial(_features_in, unasked=unasked)))


def party_grant(subject: str, url: Url | None, span: Span) -> Grant:
    """Return the grant that lets a script or a frame into a page. An origin that is computed is `HOLE`."""
    means = SCRIPT if subject == SCRIPTS else FRAME
    return Grant(subject, str(url.origin), means, span, url=str(url)) if url else Grant(subject, HOLE, means, span)


def embedded_parties(model: Model) -> dict[Grant, list[Page]]:
    """Return each third-party script and each frame of another origin, with the pages that hold it."""
    return grouped(_on_pages(model, _parties_in))


def _on_pages(
    model: Model, grants_in: Callable[[Window, Page, Model], Iterable[Grant]]
) -> Iterator[tuple[Grant, Page]]:
    for page in model.pages:
        windows = (window for view in page.views for window in view.window.walk() if window.loads.holds is not False)
        grants = dict.fromkeys(grant for window in windows for grant in grants_in(window, page, model))
        yield from ((grant, page) for grant in grants if grant.origin != str(page.site.origin))


def _parties_in(window: Window, page: Page, model: Model) -> Iterator[Grant]:
    def is_another_party(url: Url) -> bool:
        is_development_server = url.origin.is_loopback and not page.captured
        return url.origin not in (window.origin, page.site.origin) and not is_development_server

    if model.is_third_party_frame(window):
        return
    for load in window.scripts:
        url = load.url
        if url and load.runs.holds is not False and is_another_party(url) and model.is_third_party(url.origin):
            yield party_grant(SCRIPTS, url, load.script.span)
    for frame in window.children:
        url = frame.url
        if not (url and frame.element and frame.loads.holds is not False and is_another_party(url)):
            continue
        # A site that states no origin may frame itself by an absolute URL.
        may_be_itself = page.site.origin.is_placeholder and url.origin in model.own_origins
        if not (url.origin.is_placeholder or may_be_itself):
            yield party_grant(FRAMES, url, frame.element.span)


def named_origins(declaration: Declaration) -> dict[str, Span]:
    """Return the origins and patterns in an entry that the browser takes as such, each with its place."""
    taken = (target for target in declaration.targets if target == ANY or declaration.expression(target))
    return {pattern: declaration.span.narrow(target) for target in taken if (pattern := origin_pattern(target))}


def listed_origins(origins: Value | None) -> dict[str, Span]:
    """Return the origins of `exposedTo` or `fromOrigins` that can match. One bad entry rejects the whole call."""
    if not isinstance(origins, Items) or accepts_origins(origins).holds is False:
        return {}
    urls = ((named_url(entry), entry.span) for entry in origins.items)
    return {str(url.origin): span for url, span in urls if url and ANY not in url.origin.host}


def _features_in(window: Window, page: Page, model: Model, unasked: Collection[str]) -> Iterator[Grant]:
    for child in window.children:
        if child.element and child.loads.holds is not False:
            own = str(window.origin)
            yield from (grant for grant in _by_frame(window, child, child.element, unasked) if grant.origin != own)
    if model.is_third_party_frame(window):
        return
    if page.route and window.element is None and window.resource:
        yield from _by_header(window.resource.headers)
    for tool in (registration.tool for registration in window.registrations):
        listed = listed_origins(tool.exposed_to).items()
        yield from (Grant(TOOLS, to, EXPOSED_TO, span, tool.name) for to, span in listed if to != str(window.origin))
    for query in window.queries:
        listed = listed_origins(query.from_origins).items()
        yield from (Grant(TOOLS, to, FROM_ORIGINS, span) for to, span in listed if to != str(window.origin))


def _by_header(headers: Headers) -> Iterator[Grant]:
    for feature, declaration in header_policy(headers).declarations.items():
        yield from (Grant(feature, origin, HEADER, span) for origin, span in named_origins(declaration).items())


def _by_frame(embedder: Window, frame: Window, element: Frame, unasked: Collection[str]) -> Iterator[Grant]:
    for grant, takes_effect in delegations(embedder, frame, element, DEFAULT_ALL.intersection(unasked)):
        if not takes_effect or grant.origin == HOLE:
            continue
        if grant.origin != SRC:
            yield grant
        elif frame.url and not frame.url.origin.is_placeholder and grant.feature in (*ENFORCED, *unasked):
            yield grant._replace(origin=str(frame.url.origin))


def delegations(
    embedder: Window, frame: Window, element: Frame, implied: Iterable[str] = ()
) -> Iterator[tuple[Grant, bool]]:
    """Yield what a frame's attributes hand on, each with whether the browser may grant it.

    The origin is `SRC` for the frame's own, and `HOLE` for a computed one. The browser's model stops at a computed
    part, which could overrule the rest. It need not, so here all entries count.
    """
    entries: dict[str, Declaration | None] = {}
    for declaration in attribute_declarations(element.allow):
        if (name := declaration.feature.strip(HOLE)) and HOLE not in name:
            entries.setdefault(name, declaration)
        if HOLE in declaration.feature and declaration.targets[0] in ENFORCED:  # the computed part may end in `;`
            entries.setdefault(declaration.targets[0], None)
    for feature in sorted({*entries, *implied, *(["fullscreen"] if element.allowfullscreen else [])}):
        entry, granted = entries.get(feature), frame.granted(feature).holds
        named = named_origins(entry) if entry else {}
        for origin, span in named.items():
            yield Grant(feature, origin, ALLOW, span), _can_pass(embedder, feature, origin)
        targets, span = (entry.targets, entry.span) if entry else ((SRC,), element.span)
        is_meant = SRC in map(str.lower, targets) or (granted and ANY not in named)
        if is_meant and not (frame.url and str(frame.url.origin) in named):
            yield Grant(feature, SRC, ALLOW, span), granted is not False
        elif not is_meant and HOLE in "".join(targets):
            yield Grant(feature, HOLE, ALLOW, span), granted is not False


def _can_pass(embedder: Window, feature: str, origin: str) -> bool:
    """Return false when the embedder lacks the feature, or its header surely keeps it from all of `origin`."""
    if embedder.allows(feature).holds is False:
        return False
    ceiling = header_entries(embedder).get(feature)
    if ceiling is None or origin == SELF or any(HOLE in target for target in ceiling.targets):
        return True
    return any(covers(listed, origin) or covers(origin, listed) for listed in named_origins(ceiling))
