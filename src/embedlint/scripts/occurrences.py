"""This module picks which sightings of a call count, since it is met on its own and again through each caller."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property

from embedlint.core.content import Api, Frame, Item, Query, Script, Tool
from embedlint.core.groups import grouped
from embedlint.core.records import record, value_record
from embedlint.core.source import Source, Span
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.core.values import Text, Unknown, Value, field_of, is_known

MAX_WRAPPERS = 3  # between a call and the caller that settles it; a tool's name is followed through any number
MAX_WRAPPER_SIZE = 8_000  # characters; a larger function that makes an element is no mere wrapper

_SOME_PAGE = Url(Origin("https", "page.invalid", 443), "/")
_ASIDE = ("conditional", "behaviour")  # fields that do not make one item differ from another
_PREFERRED = (Api.CURRENT, Api.LIBRARY, Api.FORM, Api.NAVIGATOR, Api.PROVIDE_CONTEXT)


@value_record
class Trail:
    """A trail records how the code came to run."""

    guessed: frozenset[Span] = frozenset()  # functions that were run with unknown arguments
    called: frozenset[Span] = frozenset()  # functions that the code itself called
    calls: tuple[Span, ...] = ()
    conditional: bool = False

    def explains(self, other: Trail) -> bool:
        return bool(self.called & other.guessed) and not other.called & self.guessed


@record
class Sighting:
    item: Item
    trail: Trail
    owner: Source  # the file whose reading met it
    vague: bool = False  # the receiver of the call is not known
    is_default: bool = False  # its name is what is written, and something unknown may replace it

    @cached_property
    def place(self) -> Span | None:
        return getattr(self.item, "span", None)

    @cached_property
    def label(self) -> str | None:
        """Return what distinguishes an occurrence from the others of its place, or `None` when that is not known."""
        item = self.item
        if isinstance(item, Tool):
            return item.name
        if isinstance(item, Frame | Script):
            url = item.src if isinstance(item, Frame) else item.url
            if url is None:
                return ""
            return url.value if url.known or parse_url(url.value, _SOME_PAGE) else None
        return None if isinstance(item, Query) and not is_known(item.from_origins) else ""

    @cached_property
    def is_open(self) -> bool:
        """Return whether a caller might say more about the occurrence."""
        item = self.item
        details: Iterable[Value | None] = ()
        if isinstance(item, Tool):
            details = (item.exposed_to,)
        elif isinstance(item, Frame):
            details = (item.allow,)
        elif isinstance(item, Script):
            details = (item.integrity, item.url)
        return bool(self.trail.guessed) and (
            self.vague or self.is_default or self.label is None or not all(map(is_known, details))
        )

    @property
    def is_named_guess(self) -> bool:
        """Return whether a function that was run with unknown arguments gave the occurrence a label all the same."""
        return bool(self.trail.guessed) and self.label is not None

    @cached_property
    def details(self) -> Hashable:
        return _comparable(self.item)

    @cached_property
    def identity(self) -> Hashable:
        """Return a key that is the same for two ways to one tool, even if one of them knows less of its definition."""
        if isinstance(tool := self.item, Tool):
            return (tool.name_span if tool.name else tool.span), tool.name, _comparable(tool.exposed_to)
        if isinstance(frame := self.item, Frame) and frame.src and not frame.src.known:
            url = parse_url(frame.src.value)
            return frame.span, url.origin if url else frame.src.value, _comparable((frame.allow, frame.sandbox))
        return self.details


def settle(sightings: Sequence[Sighting]) -> list[Sighting]:
    by_place = grouped((sighting.place, sighting) for sighting in sightings)
    dropped = {sighting for group in by_place.values() for sighting in _explained(group)}
    kept = [sighting for sighting in sightings if sighting not in dropped]
    return _distinct(_without_echoes(_without_fallbacks(kept)))


def left_open(sightings: Sequence[Sighting]) -> dict[Trail, bool]:
    """Return the ways to an open sighting, each with whether even a caller that passes nothing may settle it.

    That is so for a tool that was never seen with a name, since the caller may fill some list first.
    """
    kept = [sighting for sighting in _without_fallbacks(sightings) if not _is_positional(sighting.item)]
    named = {sighting.place for sighting in kept if sighting.label is not None}
    trails = {}
    for sighting in kept:
        is_nameless = sighting.label is None and isinstance(sighting.item, Tool)
        if is_nameless or (sighting.is_open and _is_thinly_wrapped(sighting)):
            trails[sighting.trail] = is_nameless and sighting.place not in named
    return trails


def _is_thinly_wrapped(sighting: Sighting) -> bool:
    is_small = all(span.end - span.start < MAX_WRAPPER_SIZE for span in sighting.trail.guessed)
    return len(sighting.trail.called) < MAX_WRAPPERS and (is_small or isinstance(sighting.item, Tool | Query))


def _is_positional(item: Item) -> bool:
    """Return whether a tool is `registerTool(name, …)`, which code tries in case the proper form fails."""
    return isinstance(item, Tool) and isinstance(item.definition, Text)


def _explained(group: Sequence[Sighting]) -> Iterable[Sighting]:
    """Yield the sightings that others make needless.

    A guess gives way to the real calls, unless they add nothing to it.
    """
    callers_of = grouped((function, sighting) for sighting in group for function in sighting.trail.called)
    explanations = {
        guess: [
            caller
            for function in guess.trail.guessed
            for caller in callers_of.get(function, ())
            if guess.is_default
            or guess.label in (None, caller.label)
            or (guess.is_open and not isinstance(guess.item, Tool))
            if caller.trail.explains(guess.trail)
        ]
        for guess in group
    }
    idle = {
        caller
        for guess, callers in explanations.items()
        for caller in callers
        if caller.trail.conditional and caller.details == guess.details
    }
    yield from idle
    for guess, callers in explanations.items():
        is_confirmed = (
            guess.label is not None
            and not guess.is_default
            and any(caller.details == guess.details for caller in idle & {*callers})
        )
        if not idle.issuperset(callers) and not is_confirmed:
            yield guess


def _without_fallbacks(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Drop fallbacks, since code that tries several APIs for one tool registers it once."""

    def rank(sighting: Sighting, tool: Tool) -> tuple[bool, int]:
        return sighting.vague, _PREFERRED.index(tool.api)

    best: dict[Hashable, tuple[bool, int]] = {}
    ranked: dict[Sighting, Hashable] = {}
    for sighting in sightings:
        if isinstance(tool := sighting.item, Tool):
            key = ranked[sighting] = (sighting.owner, tool.name_span, tool.name)
            best[key] = min(rank(sighting, tool), best.get(key, (True, len(_PREFERRED))))
    return [
        sighting
        for sighting in sightings
        if not isinstance(sighting.item, Tool) or rank(sighting, sighting.item) == best[ranked[sighting]]
    ]


def _without_echoes(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Drop nameless tools that only repeat the named ones."""
    named = [(sighting, sighting.item) for sighting in sightings if isinstance(sighting.item, Tool) and sighting.label]
    places, names = {(sighting.owner, sighting.place) for sighting, _ in named}, {tool.name for _, tool in named}

    def is_echo(sighting: Sighting) -> bool:
        if not isinstance(tool := sighting.item, Tool) or sighting.label:
            return False
        if isinstance(tool.definition, Text):
            return tool.definition.value in names or (
                sighting.trail.conditional and bool(sighting.trail.guessed or named)
            )
        is_blank = isinstance(field_of(tool.definition, "name"), Unknown)
        return is_blank and bool(sighting.trail.guessed) and (sighting.owner, sighting.place) in places

    return [sighting for sighting in sightings if not is_echo(sighting)]


def _distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Drop repeated sightings.

    What surely happens twice stays twice. Of several attempts at one tool, the first proper one stays.
    """
    sure = {(sighting.owner, sighting.identity) for sighting in sightings if not sighting.trail.conditional}
    kept: dict[Hashable, Sighting] = {}
    for sighting in sightings:
        if not sighting.trail.conditional:
            kept.setdefault((sighting.owner, sighting.identity, sighting.trail.calls), sighting)
        elif (key := (sighting.owner, sighting.identity)) not in sure:
            kept[key] = min(kept.get(key, sighting), sighting, key=_lacks_execute)
    return list(kept.values())


def _lacks_execute(sighting: Sighting) -> bool:
    return isinstance(sighting.item, Tool) and field_of(sighting.item.definition, "execute") is None


def _comparable(value: object) -> Hashable:
    if isinstance(value, Unknown):
        return value.tainted_by
    if isinstance(value, Text):
        return value if value.known else (value.value, value.tainted_by)
    if isinstance(value, Mapping):
        return tuple((key, _comparable(held)) for key, held in value.items())
    if isinstance(value, tuple) and not isinstance(value, Span):
        return tuple(map(_comparable, value))
    if is_dataclass(value):
        return tuple(_comparable(getattr(value, field.name)) for field in fields(value) if field.name not in _ASIDE)
    return value
