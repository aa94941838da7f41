"""This module presents frames as the rules meet them: on a page, inside an embedder, under every view."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.allowlists import NONE, attribute_policy
from embedlint.browser.origins import same_origin
from embedlint.browser.window import Window
from embedlint.core.content import Frame
from embedlint.core.memo import kept_on_owner
from embedlint.data.features import DEFAULT_ALL
from embedlint.pages.model import Model, Page
from embedlint.rules.agreement import windows_by_view


class Embedding(NamedTuple):
    page: Page
    element: Frame
    embedders: tuple[Window, ...]  # one per view
    windows: tuple[Window, ...]
    foreign: bool  # written in another party's document, which a capture also holds
    incidental: bool  # on a sensitive page, which may be stricter on purpose, and on ordinary pages too

    @property
    def embedder(self) -> Window:
        return self.embedders[0]

    @property
    def window(self) -> Window:
        return self.windows[0]

    @property
    def where(self) -> str:
        return self.page.route or "every route"


@kept_on_owner
def embeddings(model: Model) -> list[Embedding]:
    found = []
    for page, embedders in windows_by_view(model):
        foreign = model.is_third_party_frame(embedders[0])
        if len({len(embedder.children) for embedder in embedders}) == 1:
            for windows in zip(*(embedder.children for embedder in embedders), strict=True):
                if element := windows[0].element:
                    found.append(Embedding(page, element, embedders, windows, foreign, incidental=False))
    ordinary = {embedding.element.span.identity for embedding in found if not embedding.page.sensitive}
    return [
        embedding._replace(incidental=bool(embedding.page.sensitive) and embedding.element.span.identity in ordinary)
        for embedding in found
    ]


def own_frames(model: Model) -> Iterator[tuple[Frame, list[Page]]]:
    """Yield each frame's element once, with its pages."""
    foreign = {embedding.element for embedding in embeddings(model) if embedding.foreign}
    return ((item, pages) for item, pages in model.items.items() if isinstance(item, Frame) and item not in foreign)


def lacks_allow(embedding: Embedding, feature: str) -> bool:
    """Return whether a frame of another origin goes without the feature, and neither `'none'` nor bad syntax is why."""
    element, origin, owner = embedding.element, embedding.window.principal, embedding.embedder.principal
    if same_origin(origin, owner) is not False or feature in DEFAULT_ALL:
        return False
    policy = attribute_policy(element.allow)
    if entry := policy.declarations.get(feature):
        is_valid = all(target.startswith("'") or entry.expression(target) for target in entry.targets)
        return is_valid and entry.admits(origin, owner, src=origin) is False and entry.targets != (NONE,)
    is_named = feature in (element.allow.value.lower() if element.allow else "")
    return policy.complete and not is_named and not (feature == "fullscreen" and element.allowfullscreen)


def may_be_own_origin(model: Model, embedding: Embedding) -> bool:
    """Return whether a site that states no origin may be framing itself by an absolute URL, which `self` covers."""
    url = embedding.window.url
    if url is None or url.origin.is_placeholder or not embedding.page.site.origin.is_placeholder:
        return False
    return not url.origin.is_loopback and not model.is_third_party(url.origin)
