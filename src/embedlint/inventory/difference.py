"""This module finds all that differs between two states of a project, in what its pages allow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from embedlint.browser.comparison import Direction
from embedlint.inventory.blind_spots import BlindSpots, uncaptured_responses
from embedlint.inventory.change import Change, Comparison, merge_by_cause
from embedlint.inventory.gate import judged_by_policy
from embedlint.inventory.header_changes import (
    header_changes,
    unrouted_meta_changes,
    unsent_line_changes,
    varying_line_changes,
)
from embedlint.inventory.item_changes import item_changes
from embedlint.inventory.page_items import ItemLister
from embedlint.inventory.policy_text import policy_text_changes
from embedlint.inventory.served_scripts import served_script_changes
from embedlint.inventory.site_pairs import former_pages, site_pairs
from embedlint.inventory.state import ProjectState
from embedlint.inventory.waivers import waiver_changes
from embedlint.pages.coverage import failures_in, lack_of_pages
from embedlint.pages.model import Model
from embedlint.project.paths import is_within


def compare(
    old: ProjectState,
    new: ProjectState,
    new_as_configured_before: ProjectState | None = None,
    subfolders: Mapping[str, tuple[ProjectState, ProjectState]] | None = None,
) -> Comparison:
    """Return the changes from `old` to `new`.

    A configuration can state headers, routes and variables that hide an edit of the files. So where it changed, the
    caller also gives the new files under the old configuration, and what widens there counts too. `subfolders` holds
    both sides under each nested configuration, which can add to the changes in its folder and hide none.
    """
    changes = list(_file_changes(old, new))
    for folder, sides in (subfolders or {}).items():
        known = set(map(_identity, changes))
        own = (change for change in _file_changes(*sides) if change.span and is_within(change.span.path, folder))
        changes += [change for change in own if _identity(change) not in known]
    if new_as_configured_before:
        seen = {(change.kind, change.subject) for change in changes if change.direction is Direction.WIDER}
        for change in _file_changes(old, new_as_configured_before):
            if change.direction is Direction.WIDER and (change.kind, change.subject) not in seen:
                changes.append(replace(change, message=f"{change.message}, which the new configuration hides"))
    changes = judged_by_policy(changes, old, new.model)
    if old.project and new.project:
        changes += waiver_changes(old, new, is_description_verified=new_as_configured_before is not None)
    unchecked = [*new.model.unchecked, *failures_in(new.model), *lack_of_pages(new.model), *failures_in(old.model)]
    # What could not be read before looks new now.
    unchecked += (item for item in (old.project.unchecked if old.project else old.model.unchecked) if item.broken)
    return Comparison(merge_by_cause(changes), list(dict.fromkeys(unchecked)))


def _identity(change: Change) -> object:
    return change.kind, change.direction, change.subject, change.span and (change.span.path, change.span.line)


def _file_changes(old: ProjectState, new: ProjectState) -> Iterator[Change]:
    changes = _page_changes(old.model, new.model, involves_capture=not (old.project and new.project))
    if old.project and new.project:
        blind_spots = BlindSpots(old, new)
        yield from blind_spots.changes()
        unrouted = unrouted_meta_changes(old.model, new.model, new.project.files)
        compared = [*changes, *unrouted, *unsent_line_changes(old.model, new.model)]
        for change in (*compared, *policy_text_changes(old, new, compared)):
            is_unread = change.removed and change.span and change.span.path in blind_spots.lost_files
            if change.direction is Direction.WIDER or not is_unread:
                yield change
    else:
        yield from changes
        if not (old.project or new.project):
            yield from uncaptured_responses(old.model, new.model)


def _page_changes(old: Model, new: Model, involves_capture: bool) -> Iterator[Change]:
    listers = ItemLister(old, new, involves_capture), ItemLister(new, old, involves_capture)
    for before, after in site_pairs(old, new):
        if after:
            yield from header_changes(before, after)
        if before and after:
            yield from varying_line_changes(before, after)
        yield from item_changes(before, after, listers)
        if before and after and before.site.respond is None and after.site.respond is None:
            yield from served_script_changes(former_pages(before, after), old, new)
