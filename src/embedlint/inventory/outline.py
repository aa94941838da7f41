"""This module gathers what the map of a project shows: its pages, tools and scripts, and who can call which tool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.browser.discovery import can_discover
from embedlint.browser.origins import same_origin
from embedlint.browser.window import FeatureVerdict, Registration, ScriptLoad, Window
from embedlint.core.candidates import CandidateOutcome
from embedlint.core.content import Tool
from embedlint.core.source import Span
from embedlint.data.features import TOOLS
from embedlint.inventory.entries import Covers, ToolEntry, third_party_scripts, tools_of
from embedlint.pages.model import Model, Page


class Outline(NamedTuple):
    model: Model
    features: Sequence[str]  # whose state is shown for each document
    pages: list[Page]  # partials, components and scripts on their own are no pages
    tools: list[ToolEntry]
    scripts: list[ScriptLoad]
    candidates: Sequence[CandidateOutcome]
    lists_exclusions: bool = False


def outline_of(model: Model, covers: Covers, features: Sequence[str] = (TOOLS,)) -> Outline:
    pages = [page for page in model.pages if page.is_document and covers(page.span.path)]
    candidates = [candidate for candidate in (*model.candidates, *model.header_candidates()) if covers(candidate.path)]
    return Outline(model, features, pages, tools_of(model, covers), third_party_scripts(model, covers), candidates)


def callers_of(registration: Registration, provider: Window, top: Window) -> Iterator[tuple[Window, FeatureVerdict]]:
    """Yield the page's documents of other origins that might want a tool, each with whether it gets the tool."""
    for caller in top.walk():
        might_want = (registration.tool.exposed_to or caller.queries) and caller.loads.holds is not False
        if might_want and not same_origin(caller.principal, provider.principal):
            yield caller, can_discover(caller, provider, registration)


def is_only_in_code(span: Span | None, page: Page) -> bool:
    """Return whether a script could add the tool, script or frame at a place, and did not while a browser watched."""
    return any(span == (item.name_span if isinstance(item, Tool) else item.span) for item in page.unseen)
