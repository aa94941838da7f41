"""This module finds `exposedTo` and `fromOrigins`, which the browser reads alike."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.registration import accepts_origins, is_absent, named_url
from embedlint.core.content import Query, Tool
from embedlint.core.urls import Origin
from embedlint.core.values import Fields, Items, Value
from embedlint.pages.model import Model, Page


def origin_lists(model: Model) -> Iterator[tuple[str, Value, list[Page]]]:
    """Yield each option's name and value, with the pages that make the call."""
    for item, pages in model.items.items():
        if isinstance(item, Tool) and item.exposed_to and not is_absent(item.exposed_to):
            yield "exposedTo", item.exposed_to, pages
        elif isinstance(item, Query) and item.from_origins and not is_absent(item.from_origins):
            yield "fromOrigins", item.from_origins, pages


def entries_of(origins: Value | None) -> tuple[Value, ...]:
    return origins.items if isinstance(origins, Items) else ()


def exposure_of(tool: Tool) -> Value | None:
    """Return the written `exposedTo`, unless it is empty or makes the call throw."""
    origins = tool.options.fields.get("exposedTo") if isinstance(tool.options, Fields) else None
    if is_absent(origins) or accepts_origins(origins).holds is False:
        return None
    return None if isinstance(origins, Items) and origins.complete and not origins.items else origins


def origins_in(origins: Value | None) -> list[Origin]:
    return list(dict.fromkeys(url.origin for url in map(named_url, entries_of(origins)) if url))
