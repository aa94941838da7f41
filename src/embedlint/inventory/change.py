"""This module defines a change in what pages allow, and merges the changes that have one cause."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from embedlint.browser.comparison import Direction
from embedlint.core.groups import grouped
from embedlint.core.records import value_record
from embedlint.core.source import Span, Unchecked, is_url

if TYPE_CHECKING:
    from embedlint.pages.grants import Grant
    from embedlint.pages.model import Page

# A new source in a CSP is a grant by this means. Outside the script and frame directives, it is for any purpose.
CSP_SOURCE, ANY_PURPOSE = "csp", "any"


class ChangeKind(StrEnum):
    HEADER = "header"
    FRAME = "frame"
    TOOL = "tool"
    SCRIPT = "script"
    UNCHECKED = "unchecked"
    APPROVAL = "approval"
    SUPPRESSION = "suppression"


@value_record
class Change:
    kind: ChangeKind
    direction: Direction
    subject: str  # a feature or directive, a frame's origin, a script's URL, a tool's name, a file, or a setting
    before: str | None  # None where it was not there, or nothing was stated
    after: str | None
    message: str  # the change as a clause
    span: Span | None
    removed: bool = False  # `span` is in the old side
    pages: tuple[Page, ...] = ()
    paths: tuple[str, ...] = ()  # sample paths of a config's rules, shown only where no known page is affected
    grants: tuple[Grant, ...] | None = None  # what must be approved for a widening; `None` if no approval can cover it
    approved: bool = False

    @property
    def is_unapproved(self) -> bool:
        return self.direction is Direction.WIDER and not self.approved

    @property
    def routes(self) -> list[str]:
        """Return the affected routes, with sensitive pages first."""
        routed = sorted((not page.sensitive, page.route) for page in self.pages if page.route)
        return list(dict.fromkeys([route for _, route in routed] or self.paths))


class Comparison(NamedTuple):
    changes: list[Change]
    unchecked: list[Unchecked]  # where a change could have gone unseen


def added_or_removed(
    kind: ChangeKind, subject: str, description: str, span: Span | None, *, is_added: bool, loosens: bool
) -> Change:
    """Return the change for an entry of the configuration. `loosens` says whether having it allows more."""
    direction = Direction.WIDER if loosens == is_added else Direction.NARROWER
    if is_added:
        return Change(kind, direction, subject, None, description, f"added {description}", span)
    return Change(kind, direction, subject, description, None, f"removed {description}", span, removed=True)


def merge_by_cause(changes: Iterable[Change]) -> list[Change]:
    """Return one change for each cause, with the most serious first."""
    merged = [
        replace(
            alike[0],
            pages=tuple(page for change in alike for page in change.pages),
            paths=tuple(sorted(path for change in alike for path in change.paths)),
        )
        for alike in grouped((_cause(change), change) for change in changes).values()
    ]
    # An edit that takes effect on one page is not repeated for a page where it does not.
    effective = {_edit(change) for change in merged if change.direction is not Direction.OTHER}
    kept = (change for change in merged if change.direction is not Direction.OTHER or _edit(change) not in effective)
    # The cache stores the result, so pages are replaced by their routes.
    return [replace(change, pages=(), paths=tuple(change.routes), grants=None) for change in sorted(kept, key=_rank)]


def _cause(change: Change) -> object:
    # Every response of a capture repeats the line, so only a place in a file separates two causes.
    place = (change.span.path, change.span.start) if change.span and not is_url(change.span.path) else None
    return change.kind, change.direction, change.subject, change.message, change.approved, place


def _edit(change: Change) -> object:
    return change.kind, change.subject, change.before, change.after, change.span


def _rank(change: Change) -> tuple[int, bool, bool, int, int, bool, str]:
    """Order by direction, approval, sensitivity, kind, and the number of routes reached."""
    is_sensitive = any(page.sensitive for page in change.pages)
    direction, kind = list(Direction).index(change.direction), list(ChangeKind).index(change.kind)
    reach = -len(change.routes)
    return direction, change.approved, not is_sensitive, kind, reach, change.subject != "tools", change.subject
