"""This module gathers what the map of a project shows: its pages, tools and scripts, and who can call which tool."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from embedlint.browser.discovery import can_discover
from embedlint.browser.origins import same_origin
from embedlint.browser.window import FeatureVerdict, Registration, ScriptLoad, Window
from embedlint.core.candidates import CandidateOutcome
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.data.features import TOOLS
from embedlint.inventory.entries import ToolEntry, script_status, third_party_loads, tool_entry
from embedlint.pages.model import Model, Page

# Where pages differ about one script, the status that matters most is shown.
_BY_CONCERN = ("unpinned", None, "pinned", "blocked")


@record
class Outline:
    model: Model
    covers: Callable[[str], bool]  # whether the user asked about a file
    features: Sequence[str] = (TOOLS,)  # whose state is shown for each document
    lists_exclusions: bool = False

    def includes(self, span: Span, pages: Iterable[Page]) -> bool:
        """Return whether the user asked about an item's own file, or about a page that holds it."""
        return self.covers(span.path) or any(self.covers(page.span.path) for page in pages)

    @cached_property
    def pages(self) -> list[Page]:
        """Return the pages, which partials, components and scripts on their own are not."""
        return [page for page in self.model.pages if page.is_document and self.covers(page.span.path)]

    @cached_property
    def tools(self) -> list[ToolEntry]:
        tools = (tool for tool in self.model.tools if self.includes(tool.name_span, self.model.items[tool]))
        by_place = grouped(((tool.name_span.path, tool.name_span.start, tool.name or ""), tool) for tool in tools)
        return [tool_entry(by_place[place][0]) for place in sorted(by_place)]

    @cached_property
    def scripts(self) -> list[ScriptLoad]:
        """Return one load for each place that loads a third-party script."""
        loads = (load for load, page in third_party_loads(self.model) if self.includes(load.script.span, [page]))
        alike = grouped(((load.script.span.path, load.script.span.start, str(load.url)), load) for load in loads)
        return [min(alike[place], key=lambda load: _BY_CONCERN.index(script_status(load))) for place in sorted(alike)]

    @cached_property
    def candidates(self) -> list[CandidateOutcome]:
        return [found for found in (*self.model.candidates, *self.model.header_candidates()) if self.covers(found.path)]


def callers_of(registration: Registration, provider: Window, top: Window) -> Iterator[tuple[Window, FeatureVerdict]]:
    """Yield the page's documents of other origins that might want a tool, each with whether it gets the tool."""
    for caller in top.walk():
        might_want = (registration.tool.exposed_to or caller.queries) and caller.loads.holds is not False
        if might_want and not same_origin(caller.principal, provider.principal):
            yield caller, can_discover(caller, provider, registration)
