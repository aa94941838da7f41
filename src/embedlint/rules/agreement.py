"""A page whose route is unknown has several views, and a fault must hold in all of them."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.window import Window
from embedlint.pages.model import Model, Page


def windows_by_view(model: Model) -> Iterator[tuple[Page, tuple[Window, ...]]]:
    """Yield each document of each page's frame tree, as it is under every view. One that a view lacks is left out."""
    for page in model.pages:
        for windows in _aligned(tuple(view.window for view in page.views)):
            yield page, windows


def own_windows(model: Model) -> Iterator[tuple[Page, tuple[Window, ...]]]:
    """Yield the site's own documents, less those that were not read and other people's, which a capture also holds."""
    for page, windows in windows_by_view(model):
        if windows[0].resource and not model.is_third_party_frame(windows[0]):
            yield page, windows


def _aligned(windows: tuple[Window, ...]) -> Iterator[tuple[Window, ...]]:
    yield windows
    if len({len(window.children) for window in windows}) == 1:
        for children in zip(*(window.children for window in windows), strict=True):
            yield from _aligned(children)
