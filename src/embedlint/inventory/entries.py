"""This module describes the tools and third-party scripts of a project, and the names of its pages and frames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.window import ScriptLoad, Window
from embedlint.core.content import Tool
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import Fields, Items, Scalar, Text, Value, field_of, known_string
from embedlint.pages.model import Model, Page

READ_ONLY = "read-only"
_HINTS = {
    "readOnlyHint": READ_ONLY,
    "consequentialHint": "consequential",
    "untrustedContentHint": "untrusted content",
}
_PLAIN_DEPTH = 2  # annotations and origins are flat


class ToolEntry(NamedTuple):
    name: str | None
    title: str  # the name, with `…` for what is not known
    span: Span
    hints: list[str]  # in words
    exposure: list[str]  # what `exposedTo` lists, with `…` for what is not known
    annotations: object  # as JSON
    exposed_to: object


def tool_entry(tool: Tool) -> ToolEntry:
    name, listed = field_of(tool.definition, "name"), tool.exposed_to
    items = listed.items if isinstance(listed, Items) else filter(None, [listed])
    more = ["…"] if isinstance(listed, Items) and not listed.complete else []
    return ToolEntry(
        name=tool.name,
        title=name.shown if isinstance(name, Text) else "…",
        span=tool.name_span,
        hints=[word for key, word in _HINTS.items() if isinstance(hint := tool.hint(key), Scalar) and hint.value],
        exposure=[item.shown if isinstance(item, Text) else "…" for item in items] + more,
        annotations=_plain(hints) if (hints := field_of(tool.definition, "annotations")) else {},
        exposed_to=_plain(listed) if listed else [],
    )


def third_party_loads(model: Model) -> Iterator[tuple[ScriptLoad, Page]]:
    """Yield every load of a third party's script with its page, also those that the browser refuses."""
    for page, window in model.windows():
        yield from ((load, page) for load in window.scripts if load.url and model.is_third_party(load.url.origin))


def address(url: Url) -> str:
    """Return the URL, or only its path if the site's origin is a placeholder."""
    return str(url).removeprefix(str(url.origin)) if url.origin.is_placeholder else str(url)


def page_name(page: Page) -> str:
    if page.route is None:
        return page.span.path
    return page.route if page.site.origin.is_placeholder else f"{page.site.origin}{page.target}"


def frame_name(window: Window) -> str:
    if window.url:
        return address(window.url)
    if window.element and window.element.srcdoc is not None:
        return "srcdoc"
    return window.element.src.shown if window.element and window.element.src else "about:blank"


def script_status(load: ScriptLoad) -> str | None:
    if load.runs.holds is False:
        return "blocked"
    return {True: "pinned", False: "unpinned", None: None}[load.pinned]


def _plain(value: Value, depth: int = _PLAIN_DEPTH) -> object:
    if isinstance(value, Fields) and depth:
        return {key: _plain(item, depth - 1) for key, item in value.fields.items()}
    if isinstance(value, Items) and depth:
        return [_plain(item, depth - 1) for item in value.items] + ([] if value.complete else [None])
    if isinstance(value, Scalar):
        return value.value if value.value is not None and abs(value.value) < float("inf") else None
    return known_string(value)
