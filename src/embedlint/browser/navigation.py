"""This module determines where a frame's element leads, and whether the browser goes there."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from embedlint.browser.context import Context, request
from embedlint.browser.csp import CspDirective, subject_of
from embedlint.browser.origins import Nameless, Principal
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, Fetch, Resource, every
from embedlint.core.content import Frame
from embedlint.core.headers import Headers
from embedlint.core.urls import Url, parse_url


class Destination(NamedTuple):
    """Origins are given as they would be without a sandbox."""

    loads: FeatureVerdict
    src: Principal  # where the element points
    origin: Principal  # where it ends, after redirects
    url: Url | None = None
    resource: Resource | None = None
    local: bool = False  # a srcdoc, blank or `data:` document has no headers, and inherits the embedder's CSP


def navigate(frame: Frame, context: Context, fetch: Fetch) -> Destination:
    written = frame.src.value.strip() if frame.src else ""
    scheme = match[1].lower() if (match := re.match(r"([A-Za-z][A-Za-z0-9+.-]*):", written)) else ""
    if frame.srcdoc is not None or not written or scheme in ("about", "javascript"):
        resource = Resource(context.url, Headers(), frame.srcdoc or ())
        return Destination(YES, context.origin, context.origin, resource=resource, local=True)

    def check(test: Callable[[CspDirective], bool | None], subject: str) -> FeatureVerdict:
        names = ("object-src", "frame-src") if frame.plugin else ("frame-src",)
        return every(*(context.csp.check(name, test, subject) for name in names))

    if scheme in ("data", "blob"):
        loads = check(lambda directive: directive.has(f"{scheme}:"), f"`{scheme}:`")
        origin = Nameless(opaque=True) if scheme == "data" else context.origin
        return Destination(loads, origin, origin, local=True)

    def policy(target: Url | None, redirected: bool) -> FeatureVerdict:
        return check(lambda csp_directive: csp_directive.lists(target, redirected), subject_of(target))

    if (url := parse_url(written, context.base)) is None:
        origin = Nameless()
        return Destination(UNKNOWN if frame.src and frame.src.known else policy(None, False), origin, origin)
    if url.known and context.urls.count(url) > 1:  # Chromium lets a document embed itself once
        return Destination(
            FeatureVerdict(False, Cause.RECURSION, "it embeds itself", frame.span), url.origin, url.origin, url
        )
    arrival = request(url, context, fetch, policy, frame.span)
    final, response = arrival.hops[-1]
    return Destination(
        every(arrival.verdict, _has_document(response, frame)), url.origin, final.origin, final, response
    )


def _has_document(response: Resource | None, frame: Frame) -> FeatureVerdict:
    """An error page with a body is a document like any other."""
    if response and (response.status in (204, 205) or response.is_empty):
        return FeatureVerdict(False, Cause.MISSING, f"the server answers {response.status} with no body", frame.span)
    return YES
