"""This module finds a project's own widget: a loader or embed code that frames its pages on customers' sites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.browser.loader import load
from embedlint.browser.window import Resource
from embedlint.core.content import Frame
from embedlint.core.headers import Headers
from embedlint.core.memo import kept_on_owner
from embedlint.core.urls import Origin, Url
from embedlint.core.values import HOLE, Text
from embedlint.pages.embed_codes import embed_codes, is_in_loader
from embedlint.pages.lookup import RouteIndex
from embedlint.pages.model import Model, Page, Site
from embedlint.rules.embeds import Embedding

_CUSTOMER = Url(Origin("https", "customer.example", 443), "/")
_AFTER_UNKNOWN_ORIGIN = rf"{HOLE}+(/[^/{HOLE}?#][^?#]*)"


@kept_on_owner
def widget_embeddings(model: Model) -> list[Embedding]:
    """Return each frame of a loader or an embed code as it is on a customer's page, which sends no policy."""
    found: list[Embedding] = []
    for frame, pages in model.items.items():
        if isinstance(frame, Frame) and (path := _framed_path(frame)) and is_in_loader(frame, pages):
            found += _on_customer_page(frame, path, _page_at(path, pages[0].site, model), pages[0])
    for frame in embed_codes(model):
        path = _framed_path(frame) or ""
        # Nothing else shows that the unknown origin is the site's own, so a route must spell out the first segment.
        named = (page for site in model.sites if (page := _page_at(path, site, model)))
        for page in (page for page in named if path and (page.route or "").split("/")[1] == path.split("/")[1]):
            found += _on_customer_page(frame, path, page, page)
    return found


def _framed_path(frame: Frame) -> str | None:
    framed = re.match(_AFTER_UNKNOWN_ORIGIN, frame.src.value) if frame.src else None
    return framed[1].replace(HOLE, "1") if framed else None


def _page_at(path: str, site: Site, model: Model) -> Page | None:
    """Return the page whose route is the most specific for a path, or else the one whose file the server sends."""
    own_pages = [page for page in model.pages if page.site is site and page.route]
    if routed := RouteIndex((page.route or "", page) for page in own_pages).page_at(path):
        return routed
    file = site.respond(path).file if site.respond else None
    return next((page for page in own_pages if page.span.path == file), None)


def _on_customer_page(frame: Frame, path: str, target: Page | None, holder: Page) -> Iterator[Embedding]:
    """`target` is the framed page, where the repository holds it, and `holder` is any page of the same site."""
    response = holder.site.respond(path) if holder.site.respond else None
    if response is None or response.location:
        return
    if target is None and not (response.status in (200, None) and response.steps):
        return
    url = Url(holder.site.origin, path)
    framed = Resource(url, response.headers, target.content if target else ())
    element = replace(frame, src=Text(str(url), frame.span))
    customer = load(Resource(_CUSTOMER, Headers(), (element,)), lambda asked: framed if asked == url else None)
    yield Embedding(target or holder, frame, (customer,), (*customer.children,), foreign=False, incidental=False)
