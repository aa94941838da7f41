"""This module defines a finding or unchecked item that a project has chosen not to see, with its reason."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from embedlint.core.findings import Finding
from embedlint.core.source import Span, Unchecked

UNCHECKED = "unchecked"  # stands for a rule's name where a comment or the baseline accepts an unchecked item


class Means(Enum):
    COMMENT = "comment"
    BASELINE = "baseline"
    VENDOR = "accepted-vendors"


def paths_of(item: Finding | Unchecked) -> list[str]:
    return [item.path] if isinstance(item, Unchecked) else [label.span.path for label in item.labels]


class Hidden(NamedTuple):
    item: Finding | Unchecked
    means: Means
    reason: str = ""
    stated_at: Span | None = None


class Triage(NamedTuple):
    findings: list[Finding]
    unchecked: list[Unchecked]
    hidden: list[Hidden]

    @property
    def shown(self) -> list[Finding | Unchecked]:
        return [*self.findings, *self.unchecked]

    def where(self, is_wanted: Callable[[Finding | Unchecked], bool]) -> Triage:
        """Return the wanted items, and every internal error."""
        return Triage(
            list(filter(is_wanted, self.findings)),
            [item for item in self.unchecked if item.is_failure or is_wanted(item)],
            [entry for entry in self.hidden if is_wanted(entry.item)],
        )

    def hiding(self, entries: Sequence[Hidden]) -> Triage:
        gone = {entry.item for entry in entries}
        return Triage(
            [finding for finding in self.findings if finding not in gone],
            [item for item in self.unchecked if item not in gone],
            [*self.hidden, *entries],
        )
