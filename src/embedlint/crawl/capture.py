"""Responses as they were received, from a crawl or a HAR file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from embedlint.content import Content
from embedlint.source import Unchecked


@dataclass(frozen=True, eq=False)
class Exchange:
    url: str  # normalised: str(parse_url(...))
    status: int
    headers: tuple[tuple[str, str], ...]  # one pair per line; never cookies or credentials
    body: bytes | None  # None when it was not kept


@dataclass(frozen=True, eq=False)
class Capture:
    pages: tuple[str, ...]  # where each top-level visit began, before redirects
    exchanges: Mapping[str, Exchange]  # by URL; each hop of a redirect has its own
    unchecked: tuple[Unchecked, ...] = ()
    secrets: frozenset[str] = frozenset()  # cookie and token values, to be kept out of all output
    # By document URL, what a real browser saw appear at run time. It stands in for reading that document's scripts.
    observed: Mapping[str, Content] = field(default_factory=dict)
