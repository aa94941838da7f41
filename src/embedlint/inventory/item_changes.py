"""This module determines how the frames, scripts and tools of a site's pages differ between two states of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from embedlint.browser.comparison import Direction
from embedlint.core.origin_patterns import covers
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.page_items import SENSITIVE_PAGE, Capability, ItemLister, PageItem
from embedlint.inventory.site_pairs import SitePages
from embedlint.pages.grants import Grant
from embedlint.pages.model import Page

_ItemKey = tuple[ChangeKind, str]
_Capabilities = dict[Capability, bool]
_REWORDED = {"no longer has no sandbox": "is now sandboxed", "now is ": "is now ", "no longer is ": "is no longer "}


class _ItemIndex:
    """The index holds the items of one side's pages."""

    def __init__(self, site: SitePages | None, lister: ItemLister) -> None:
        self.routed = site.routed if site else {}
        self.by_key: dict[_ItemKey, dict[Page, list[PageItem]]] = {}
        self.by_place: dict[tuple[_ItemKey, str], list[PageItem]] = {}
        for page in site.pages if site else ():
            for item in lister.items_of(page):
                key = item.kind, item.identity
                self.by_key.setdefault(key, {}).setdefault(page, []).append(item)
                self.by_place.setdefault((key, _place(page)), []).append(item)
        self._elsewhere = cache(self._items_elsewhere)

    def entries(self) -> Iterator[tuple[_ItemKey, Page, list[PageItem]]]:
        return ((key, page, items) for key, pages in self.by_key.items() for page, items in pages.items())

    def counterparts(self, key: _ItemKey, page: Page, file: str, other: _ItemIndex) -> list[PageItem]:
        """Return the items here that correspond to one in `file`, on a page of the `other` side."""
        if (key, _place(page)) in self.by_place or page.target in self.routed:
            return self.by_place.get((key, _place(page)), [])
        return self._elsewhere(key, bool(page.sensitive and page.route), page.route is None, file, other)

    def _items_elsewhere(
        self, key: _ItemKey, is_sensitive: bool, is_unrouted: bool, file: str, other: _ItemIndex
    ) -> list[PageItem]:
        """A page that this side lacks may have been renamed, or be one more page with a known layout."""
        found = {}
        for page, items in self.by_key.get(key, {}).items():
            has_left = (key, _place(page)) not in other.by_place
            has_moved = has_left and (is_unrouted or page.target not in other.routed)
            for item in items:
                if (has_moved and page.sensitive) if is_sensitive else (has_moved or item.span.path == file):
                    found[item.span, *item.capabilities.items()] = item
        return list(found.values())


def _place(page: Page) -> str:
    return page.target or page.span.path


def item_changes(old: SitePages | None, new: SitePages | None, listers: Sequence[ItemLister]) -> Iterator[Change]:
    before, after = _ItemIndex(old, listers[0]), _ItemIndex(new, listers[1])
    for key, page, items in after.entries():
        if former := before.counterparts(key, page, items[0].span.path, after):
            yield from (replace(change, pages=(page,)) for change in _edits(former, items))
        elif not _repeats_header(items[0], page, before):
            yield from (replace(change, pages=(page,)) for change in _added_or_removed(items, is_added=True))
    for key, page, items in before.entries():
        if not (after.counterparts(key, page, items[0].span.path, before) or _repeats_header(items[0], page, after)):
            yield from (replace(change, pages=(page,)) for change in _added_or_removed(items, is_added=False))


def _repeats_header(item: PageItem, page: Page, other: _ItemIndex) -> bool:
    """When a sensitive page's header switches `tools` on or off, the header's own change already says so."""
    counterpart = other.routed.get(page.target or "")
    return item.identity == SENSITIVE_PAGE and bool(counterpart and counterpart.sensitive)


def _edits(old: Sequence[PageItem], new: Sequence[PageItem]) -> Iterator[Change]:
    """Items of one identity count together, so that it is no change when a capability moves between them."""

    def edit(item: PageItem, direction: Direction, clause: str, grants: tuple[Grant, ...] | None) -> Change:
        before, after, message = _summary(old), _summary(new), f"the {item.title} {clause}"
        return Change(item.kind, direction, item.subject, before, after, message, item.span, grants=grants)

    had, has = _capabilities(old), _capabilities(new)
    gained, lost = _not_covered(has, had), _not_covered(had, has)
    changed_details = [name for name in new[0].details if _details(old, name) != _details(new, name)]
    loaded, loads = (any(item.matters for item in items) for items in (old, new))
    if loaded != loads:
        direction, state = (Direction.WIDER, "no longer") if loads else (Direction.NARROWER, "now")
        yield edit(new[0], direction, f"is {state} refused by the browser", _grants(new, has, is_new=True))
    if gained or lost:
        item = next((item for item in new if gained.keys() & item.capabilities), new[0])
        clauses = [f"now {_phrases(gained)}"] if gained else []
        clauses += [f"no longer {_phrases(lost)}"] if lost else []
        clause = " and ".join(clauses)
        for stilted, natural in _REWORDED.items():
            clause = clause.replace(stilted, natural)
        direction = _if_effective(gained, Direction.WIDER) if gained else _if_effective(lost, Direction.NARROWER)
        yield edit(item, direction, clause + _note_if_refused(gained), _grants(new, gained, is_new=False))
        changed_details = [name for name in changed_details if name == "description"]
    for name in changed_details[:1]:
        item = next((item for item in new if item.details[name] not in _details(old, name)), new[0])
        former = next((item for item in old if item.details.get(name) not in _details(new, name)), old[0])
        message = f"the {former.title} has {'new' if name == 'annotations' else 'a new'} {name}"
        if name == "URL":
            message += f": {item.details[name]}"
        before, after = former.details.get(name), item.details[name]
        yield Change(item.kind, Direction.OTHER, item.subject, before, after, message, item.span)


def _added_or_removed(items: Sequence[PageItem], is_added: bool) -> Iterator[Change]:
    capabilities = _capabilities(items).items()
    notable = {capability: holds for capability, holds in capabilities if capability.name not in ("sandbox", "writes")}
    item = next((item for item in items if notable.keys() & item.capabilities), items[0])
    matters = any(item.matters for item in items)
    if not (matters or notable or item.kind is ChangeKind.SCRIPT):
        return
    direction = Direction.WIDER if is_added else Direction.NARROWER
    if not matters:
        direction = _if_effective(notable, direction)
    if is_added:
        message = f"a new {item.title}" + (f" {_phrases(notable)}{_note_if_refused(notable)}" if notable else "")
        grants = _grants(items, _capabilities(items), is_new=True)
        yield Change(item.kind, direction, item.subject, None, _summary(items), message, item.span, grants=grants)
    else:
        message = f"the {item.title} is gone"
        yield Change(item.kind, direction, item.subject, _summary(items), None, message, item.span, removed=True)


def _grants(items: Iterable[PageItem], gained: _Capabilities, is_new: bool) -> tuple[Grant, ...] | None:
    grants: list[Grant] = []
    for item in items:
        own = item.grants_for(gained.keys() & item.capabilities, is_new)
        if own is None:
            return None
        grants += own
    return tuple(grants)


def _capabilities(items: Iterable[PageItem]) -> _Capabilities:
    found: _Capabilities = {}
    for item in items:
        for capability, holds in item.capabilities.items():
            found[capability] = holds or found.get(capability, False)
    return found


def _not_covered(capabilities: _Capabilities, others: _Capabilities) -> _Capabilities:
    def is_covered(capability: Capability) -> bool:
        return any(other.name == capability.name and covers(other.scope, capability.scope) for other in others)

    return {capability: holds for capability, holds in capabilities.items() if not is_covered(capability)}


def _if_effective(capabilities: _Capabilities, direction: Direction) -> Direction:
    return direction if any(capabilities.values()) else Direction.OTHER


def _note_if_refused(capabilities: _Capabilities) -> str:
    return ", which the browser does not grant at present" if capabilities and not any(capabilities.values()) else ""


def _details(items: Iterable[PageItem], name: str) -> set[str | None]:
    return {item.details.get(name) for item in items}


def _phrases(capabilities: Iterable[Capability]) -> str:
    """Join the phrases, saying a shared verb once: "gets `camera`, `microphone`"."""
    objects: dict[str, dict[str, None]] = {}
    for capability in capabilities:
        verb, _, rest = capability.phrase.partition(" ")
        objects.setdefault(verb, {})[rest] = None
    return " and ".join(f"{verb} {', '.join(rest)}" for verb, rest in objects.items())


def _summary(items: Sequence[PageItem]) -> str:
    return (_phrases(_capabilities(items)) or "is there").replace("`", "")
