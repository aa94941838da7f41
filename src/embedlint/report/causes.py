"""This module groups unchecked items by their cause, so that a long list is short to read."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.groups import grouped
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Unchecked, is_url

_NAME = re.compile("`([^`]*)`")


def by_cause(items: Iterable[Unchecked]) -> list[list[Unchecked]]:
    """Items share a cause if their reasons and remedies differ only in the names that they quote."""
    causes = grouped(((_NAME.sub("", item.reason), _NAME.sub("", item.remedy)), item) for item in items)
    return list(causes.values())


def names_beyond(item: Unchecked, first: Unchecked) -> str:
    """Return the names that an item quotes and that the first of its cause does not."""
    names = (
        name for name in _NAME.findall(item.reason + item.remedy) if f"`{name}`" not in first.reason + first.remedy
    )
    return ", ".join(dict.fromkeys(f"`{name}`" for name in names))


def remedy_of(item: Unchecked) -> str:
    """Return the item's own remedy, or else the one that works for any item of its kind."""
    if item.remedy or item.is_failure:
        return item.remedy
    if is_url(item.path):  # A response is no file of the project, and takes no comment.
        return "if that is expected, accept it with --strict --write-baseline"
    return "fix the file, or list it under `exclude` in .embedlint.yaml" if item.broken else ACCEPT_UNCHECKED
