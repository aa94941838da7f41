"""A project's own widget: a loader that customers paste, and that frames the project's pages on their sites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint import markup
from embedlint.browser.loader import load
from embedlint.browser.window import Resource
from embedlint.core.content import Frame
from embedlint.core.headers import Headers
from embedlint.core.memo import kept_on_owner
from embedlint.core.routes import route_answers
from embedlint.core.urls import Origin, Url
from embedlint.core.values import HOLE, Text
from embedlint.pages.model import Model, Page
from embedlint.rules.embeds import Embedding

_CUSTOMER = Url(Origin("https", "customer.example", 443), "/")
# How a script finds the address from which it was itself loaded.
_OWN_SCRIPT = r"""\bcurrentScript\b|getElementsByTagName\(\s*["']script|querySelector(?:All)?\(\s*["'`]script\b"""
_AFTER_UNKNOWN_ORIGIN = rf"{HOLE}+(/[^/{HOLE}?#][^?#]*)"


@kept_on_owner
def widget_embeddings(model: Model) -> list[Embedding]:
    """Return each loader's frame as it is on a customer's page, which sends no policy of its own."""
    return [
        embedding
        for frame, pages in model.items.items()
        if isinstance(frame, Frame) and (path := _framed_path(frame, pages))
        for embedding in _on_customer_page(frame, path, pages[0], model)
    ]


def _framed_path(frame: Frame, pages: list[Page]) -> str | None:
    """Return a path on the project's site that a loader frames, or `None` if this is no loader's frame."""
    framed = re.match(_AFTER_UNKNOWN_ORIGIN, frame.src.value) if frame.src else None
    code = frame.span.source.text
    if not framed or markup.is_markup(frame.span.path) or not re.search(_OWN_SCRIPT, code):
        return None
    # A script that only the site's own pages load needs no more than its path.
    is_for_others = all(page.route is None for page in pages) or re.search(r"\bsrc\s*\)\s*\.origin\b", code)
    return framed[1].replace(HOLE, "1") if is_for_others else None


def _on_customer_page(frame: Frame, path: str, loader: Page, model: Model) -> Iterator[Embedding]:
    site = loader.site
    if site.respond is None or (response := site.respond(path)).location:
        return
    own_pages = [page for page in model.pages if page.site is site and page.route]
    # A route with fewer parameters is the more specific, and a server's file is the last resort.
    routed = sorted((page for page in own_pages if route_answers(page.route or "", path)), key=_parameter_count)
    target = next(iter([*routed, *(page for page in own_pages if page.span.path == response.file)]), None)
    if target is None and response.status not in (200, None):
        return
    url = Url(site.origin, path)
    framed = Resource(url, response.headers, target.content if target else ())
    element = replace(frame, src=Text(str(url), frame.span))
    customer = load(Resource(_CUSTOMER, Headers(), (element,)), lambda asked: framed if asked == url else None)
    if target or response.file or response.steps:
        yield Embedding(target or loader, frame, (customer,), customer.children, foreign=False, incidental=False)


def _parameter_count(page: Page) -> int:
    return (page.route or "").count(":")
