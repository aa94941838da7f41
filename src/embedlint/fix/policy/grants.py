"""This module lists the powerful features that a site's pages, frames and vendors are seen to need."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from embedlint.browser.allowlists import NONE, SELF, attribute_policy
from embedlint.browser.window import Window
from embedlint.core.content import Query, Tool, flatten
from embedlint.core.source import Span
from embedlint.core.urls import Origin
from embedlint.data.features import TOOLS
from embedlint.data.powerful_features import POWERFUL
from embedlint.pages.grants import named_origins
from embedlint.pages.model import Page
from embedlint.rules.needs import needs_of

ANY_FRAME = "*"  # the feature is left out of the header, so that the page has it and can hand it to any frame
# A host may hold quotes and `$`, and no such text is written into the project's code.
_PLAIN_ORIGIN = re.compile(r"https?://[\w.*:\[\]-]+", re.ASCII)


class NeededGrant(NamedTuple):
    feature: str
    target: str  # `SELF`, an origin, or `ANY_FRAME`
    span: Span
    reason: str
    is_certain: bool = True  # false where code that was not placed or not followed may need it


def grants_of(page: Page) -> Iterator[NeededGrant]:
    top = page.views[0].window
    for window in (window for window in top.walk() if window.principal == top.principal):
        for grant in (*_of_own_code(window), *(grant for frame in window.children for grant in _of_frame(frame, top))):
            if grant.feature in POWERFUL and page.route is None:
                yield grant._replace(reason=f"{grant.reason}, on a page that is not known")
            elif grant.feature in POWERFUL:
                yield grant


def _of_own_code(window: Window) -> Iterator[NeededGrant]:
    for item in flatten(window.content):
        if isinstance(item, Tool | Query):
            yield NeededGrant(TOOLS, SELF, item.span, "a tool" if isinstance(item, Tool) else "`getTools`")
    for need in needs_of(window):
        origins = [url.origin for url in need.code.frame_urls] if need.code and need.frame_origin else [None]
        for origin in origins:
            target = _target_for(origin, window) if origin else SELF
            yield from (NeededGrant(feature, target, need.span, need.subject) for feature in need.features)


def _of_frame(frame: Window, top: Window) -> Iterator[NeededGrant]:
    if frame.element is None or frame.element.allow is None:
        return
    span, allow = frame.element.span, attribute_policy(frame.element.allow)
    own = SELF if frame.principal == top.principal else _target_for(frame.origin, top)
    for feature, declaration in allow.declarations.items():
        if declaration.targets != (NONE,):
            reason = "a frame's `allow`" if own != ANY_FRAME else "the `allow` of a frame whose origin is not known"
            # A frame may be redirected to one of the other origins that its `allow` names.
            named = (origin for origin in named_origins(declaration) if _PLAIN_ORIGIN.fullmatch(origin))
            yield from (NeededGrant(feature, target, span, reason, own != ANY_FRAME) for target in (own, *named))
    if not allow.complete:
        # No page delegates `tools` by chance, so that takes the word somewhere in the file.
        possible = (feature for feature in POWERFUL if feature != TOOLS or TOOLS in span.source.text)
        yield from (NeededGrant(feature, own, span, "a frame whose `allow` is computed", False) for feature in possible)


def _target_for(origin: Origin | None, page: Window) -> str:
    """An address on the developer's machine stands for another one in production."""
    if origin is not None and origin == page.origin:
        return SELF
    if origin is None or origin.is_placeholder or origin.is_loopback or not _PLAIN_ORIGIN.fullmatch(str(origin)):
        return ANY_FRAME
    return str(origin)


def allowlists(grants: Iterable[NeededGrant]) -> dict[str, tuple[str, ...]]:
    """Return each powerful feature's targets. A page must have a feature itself to hand it to a frame."""
    targets: dict[str, set[str]] = {feature: set() for feature in POWERFUL}
    for grant in grants:
        targets[grant.feature] |= {SELF, grant.target}
    return {feature: tuple(sorted(found)) for feature, found in targets.items() if ANY_FRAME not in found}
