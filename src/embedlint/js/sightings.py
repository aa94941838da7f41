"""One call can be met many times: on its own with unknown arguments, and through each caller. This picks what counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property

from embedlint.content import Api, Frame, Item, Query, Script, Tool
from embedlint.source import Span
from embedlint.urls import Origin, Url, parse_url
from embedlint.values import Fields, Items, Text, Unknown, Value, field_of

_SOME_PAGE = Url(Origin("https", "page.invalid", 443), "/")
_PREFERRED = (Api.CURRENT, Api.LIBRARY, Api.FORM, Api.NAVIGATOR, Api.PROVIDE_CONTEXT)


@dataclass(frozen=True)
class Trail:
    """How the code came to run."""

    guessed: frozenset[Span] = frozenset()  # functions that were run with unknown arguments
    called: frozenset[Span] = frozenset()  # functions that the code itself called
    calls: tuple[Span, ...] = ()
    conditional: bool = False

    def explains(self, other: Trail) -> bool:
        return bool(self.called & other.guessed) and not other.called & self.guessed


@dataclass(frozen=True, eq=False)
class Sighting:
    item: Item
    trail: Trail
    owner: Hashable  # the code whose reading met it
    vague: bool = False  # the receiver of the call is not known

    @cached_property
    def place(self) -> Span | None:
        return getattr(self.item, "span", None)

    @cached_property
    def label(self) -> str | None:
        """What tells it from the others of its place. `None` when that is not known."""
        item = self.item
        if isinstance(item, Tool):
            return item.name
        if isinstance(item, Frame | Script):
            url = item.src if isinstance(item, Frame) else item.url
            return "" if url is None else url.value if url.known or parse_url(url.value, _SOME_PAGE) else None
        return None if isinstance(item, Query) and not _is_known(item.from_origins) else ""

    @cached_property
    def is_open(self) -> bool:
        """Whether a caller might say more about it."""
        item = self.item
        details: Iterable[Value | None] = ()
        if isinstance(item, Tool):
            details = (item.exposed_to, field_of(item.definition, "annotations"))
        elif isinstance(item, Frame):
            details = (item.allow,)
        elif isinstance(item, Script):
            details = (item.integrity, item.url)
        return bool(self.trail.guessed) and (self.vague or self.label is None or not all(map(_is_known, details)))

    @cached_property
    def details(self) -> Hashable:
        return _comparable(self.item)


def settle(sightings: Sequence[Sighting]) -> list[Sighting]:
    by_place: dict[Span | None, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        by_place[sighting.place].append(sighting)
    dropped: set[Sighting] = set()
    for group in by_place.values():
        dropped.update(_explained(group))
    kept = [sighting for sighting in sightings if sighting not in dropped]
    return _distinct(_without_fallbacks(kept))


def _explained(group: Sequence[Sighting]) -> Iterable[Sighting]:
    """A guess gives way to the real calls, unless they add nothing to it."""
    callers_of: dict[Span, list[Sighting]] = defaultdict(list)
    for sighting in group:
        for function in sighting.trail.called:
            callers_of[function].append(sighting)
    for guess in group:
        callers = [
            caller
            for function in guess.trail.guessed
            for caller in callers_of[function]
            if guess.label in (None, caller.label) or (guess.is_open and not isinstance(guess.item, Tool))
            if caller.trail.explains(guess.trail)
        ]
        idle = [caller for caller in callers if caller.trail.conditional and caller.details == guess.details]
        yield from idle or ([guess] if callers else [])


def _without_fallbacks(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Code that tries several APIs for one tool registers it once."""

    def rank(sighting: Sighting, tool: Tool) -> tuple[bool, int]:
        return sighting.vague, _PREFERRED.index(tool.api)

    best: dict[Hashable, tuple[bool, int]] = {}
    ranked: dict[Sighting, Hashable] = {}
    for sighting in sightings:
        if isinstance(tool := sighting.item, Tool):
            key = ranked[sighting] = (sighting.owner, tool.name_span, tool.name)
            best[key] = min(rank(sighting, tool), best.get(key, (True, len(_PREFERRED))))
    return [one for one in sightings if not isinstance(one.item, Tool) or rank(one, one.item) == best[ranked[one]]]


def _distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """What surely happens twice stays twice."""
    sure = {(one.owner, one.details) for one in sightings if not one.trail.conditional}
    kept: dict[Hashable, Sighting] = {}
    for one in sightings:
        if not one.trail.conditional:
            kept.setdefault((one.owner, one.details, one.trail.calls), one)
        elif (one.owner, one.details) not in sure:
            kept.setdefault((one.owner, one.details), one)
    return list(kept.values())


def _is_known(value: Value | None) -> bool:
    if isinstance(value, Items | Fields):
        inner = value.items if isinstance(value, Items) else value.fields.values()
        return value.complete and all(map(_is_known, inner))
    return value.known if isinstance(value, Text) else not isinstance(value, Unknown)


def _comparable(value: object) -> Hashable:
    if isinstance(value, Unknown):
        return value.tainted_by
    if isinstance(value, Text):
        return value if value.known else (value.value, value.tainted_by)
    if isinstance(value, Mapping):
        return tuple((key, _comparable(held)) for key, held in value.items())
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    if is_dataclass(value) and not isinstance(value, Span):
        return tuple(_comparable(getattr(value, field.name)) for field in fields(value) if field.name != "conditional")
    return value
