"""The map for programs. `null` means unknown."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

from embedlint.browser.window import FeatureVerdict
from embedlint.core.escapes import to_json
from embedlint.core.source import Span
from embedlint.inventory.entries import address
from embedlint.inventory.outline import Document, Outline, PageEntry
from embedlint.report.json import unchecked_entries


def render(outline: Outline) -> str:
    tools = [
        {"name": tool.name, **_place(tool.span), "annotations": tool.annotations, "exposed_to": tool.exposed_to}
        for tool in outline.tools
    ]
    scripts = [{"url": str(script.url), **_place(script.span), "status": script.status} for script in outline.scripts]
    pages, unchecked = list(map(_page, outline.pages)), unchecked_entries(outline.unchecked)
    candidates = [
        {**candidate._asdict(), "kind": candidate.kind.name.lower(), "state": candidate.state.value}
        for candidate in outline.candidates
    ]
    return to_json(
        {
            "version": 1,
            "pages": pages,
            "tools": tools,
            "scripts": scripts,
            "unchecked": unchecked,
            "candidates": candidates,
        }
    )


def _page(page: PageEntry) -> dict[str, Any]:
    frame = reduce(_agreed, map(_frame, page.views))
    if not page.captured:
        frame["url"] = None if page.route is None else page.name
    arrivals = [
        {
            "from": entrance.start,
            "router": entrance.router,
            **_place(entrance.link),
            "allowed": _by_feature(entrance.allows),
        }
        for entrance in page.entrances
    ]
    return {**frame, "path": page.path, **({"arrivals": arrivals} if arrivals else {})}


def _frame(document: Document) -> dict[str, Any]:
    registers = {offer.tool.name for offer in document.offers if offer.registers.holds}
    tools = (offer.tool.title for offer in document.offers if offer.tool.span in document.only_in_code)
    scripts = (address(script.url) for script in document.scripts if script.span in document.only_in_code)
    unseen = {"unseen": document.is_only_in_code, "unseen_tools": sorted(tools), "unseen_scripts": sorted(scripts)}
    is_known = document.is_seen or document.loads.holds is False
    return {
        "url": document.url,
        "loads": document.loads.holds,
        "allowed": _by_feature(document.allows),
        "frames": list(map(_frame, document.frames)),
        "registers": sorted(name for name in registers if name) if is_known else None,
        "discovers": document.discovers,
        "scripts": {address(script.url): script.status for script in document.scripts},
        **{key: value for key, value in unseen.items() if value},
    }


def _place(span: Span) -> dict[str, object]:
    return {"path": span.path, "line": span.line}


def _by_feature(verdicts: Mapping[str, FeatureVerdict]) -> dict[str, bool | None]:
    return {feature: verdict.holds for feature, verdict in verdicts.items()}


def _agreed(one: Any, other: Any) -> Any:
    """Return what holds under both of two policies that a page may get."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _agreed(one.get(key), other.get(key)) for key in {**one, **other}}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(_agreed, one, other))
    return one if one == other else None
