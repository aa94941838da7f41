"""This module renders the map for programs. `null` means unknown."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from embedlint.browser.discovery import discovers
from embedlint.browser.window import Window
from embedlint.core.escapes import to_json
from embedlint.core.source import Span
from embedlint.inventory.entries import address, page_name, script_status, tool_entry
from embedlint.inventory.outline import Outline
from embedlint.pages.model import Page
from embedlint.report.json import unchecked_entries


def render(outline: Outline) -> str:
    tools = [
        {"name": tool.name, **_place(tool.span), "annotations": tool.annotations, "exposed_to": tool.exposed_to}
        for tool in outline.tools
    ]
    scripts = [
        {"url": str(load.url), **_place(load.script.span), "status": script_status(load)} for load in outline.scripts
    ]
    candidates = [
        {**candidate._asdict(), "kind": candidate.kind.name.lower(), "state": candidate.state.value}
        for candidate in outline.candidates
    ]
    return to_json(
        {
            "version": 1,
            "pages": [_page(page, outline.features) for page in outline.pages],
            "tools": tools,
            "scripts": scripts,
            "unchecked": unchecked_entries(outline.model.unchecked),
            "candidates": candidates,
        }
    )


def _page(page: Page, features: Sequence[str]) -> dict[str, Any]:
    frame = reduce(_agreed, (_frame(view.window, view.window, page, features) for view in page.views))
    if not page.captured:
        frame["url"] = None if page.route is None else page_name(page)
    arrivals = [
        {
            "from": arrival.start,
            "router": arrival.router,
            **_place(arrival.link),
            "allowed": _allowed(arrival.view.window, features),
        }
        for arrival in page.arrivals
    ]
    return {**frame, "path": page.span.path, **({"arrivals": arrivals} if arrivals else {})}


def _frame(window: Window, top: Window, page: Page, features: Sequence[str]) -> dict[str, Any]:
    registers = {registration.tool.name for registration in window.registrations if registration.succeeds.holds}
    tools = (registration.tool for registration in window.registrations)
    scripts = [(address(load.url), load) for load in window.scripts if load.url]
    unseen = {
        "unseen": window.element in page.unseen,
        "unseen_tools": sorted(tool_entry(tool).title for tool in tools if tool in page.unseen),
        "unseen_scripts": sorted(name for name, load in scripts if load.script in page.unseen),
    }
    is_known = window.resource or window.loads.holds is False
    return {
        "url": address(window.url) if window.url else None,
        "loads": window.loads.holds,
        "allowed": _allowed(window, features),
        "frames": [_frame(child, top, page, features) for child in window.children],
        "registers": sorted(filter(None, registers)) if is_known else None,
        "discovers": discovers(top, window) if is_known else None,
        "scripts": {name: script_status(load) for name, load in scripts},
        **{key: value for key, value in unseen.items() if value},
    }


def _place(span: Span) -> dict[str, object]:
    return {"path": span.path, "line": span.line}


def _allowed(window: Window, features: Sequence[str]) -> dict[str, bool | None]:
    return {feature: window.allows(feature).holds for feature in features}


def _agreed(one: Any, other: Any) -> Any:
    """Return what holds under both of two policies that a page may get."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _agreed(one.get(key), other.get(key)) for key in {**one, **other}}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(_agreed, one, other))
    return one if one == other else None
