"""This module defines response headers that remember the lines they came from."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from embedlint.core.alternatives import covering
from embedlint.core.memo import kept_on_owner
from embedlint.core.records import value_record
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import Text

PERMISSIONS_POLICY = "permissions-policy"
CSP = "content-security-policy"
REFERRER_POLICY = "referrer-policy"
COOP = "cross-origin-opener-policy"
COEP = "cross-origin-embedder-policy"
CORP = "cross-origin-resource-policy"
ORIGIN_TRIAL = "origin-trial"
ANY_HEADER = "*"

# Every header that changes a verdict.
POLICY_HEADERS = (
    PERMISSIONS_POLICY,
    CSP,
    "feature-policy",
    "x-frame-options",
    "integrity-policy",
    "origin-agent-cluster",
    REFERRER_POLICY,
    COOP,
    COEP,
    ORIGIN_TRIAL,
)
# Frameworks send these unasked, so they are no sign that a project sets its own policies.
SENT_BY_DEFAULT = ("x-frame-options", REFERRER_POLICY, COOP)
MAX_CANDIDATES = 4  # a header that may have more values than this is presumed to have what they share


@value_record
class Header:
    name: str  # as written
    value: Text
    span: Span  # the directive, entry or call that sets it

    @property
    def key(self) -> str:
        return self.name.lower()

    def with_value(self, value: str) -> Header:
        """Return the header with another value, which is taken to be written at the same place."""
        return replace(self, value=replace(self.value, value=value))


@value_record
class Doubt:
    """A doubt says why a header is not known."""

    key: str  # a name in lower case, or ANY_HEADER
    cause: Unchecked
    presumed: Header | None = None  # a value that a program writes, when its routes cannot be followed
    # The followed lines that the presumed one would replace. `None` when nothing else was found that sets policies.
    instead_of: tuple[Header, ...] | None = None
    is_superseded: bool = False  # it presumes no value itself, and gives way to the doubts beside it that do


@value_record
class Headers:
    lines: tuple[Header, ...] = ()  # in the order sent
    doubts: tuple[Doubt, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Return the hash, which is kept since every question about a policy looks these headers up in a cache."""
        return hash((self.lines, self.doubts))

    def doubt(self, key: str) -> Unchecked | None:
        return next((doubt.cause for doubt in self.doubts if doubt.key in (key, ANY_HEADER)), None)

    def get(self, key: str) -> tuple[Header, ...] | None:
        """Return the lines of one header, or `None` when they are not known. A line's value may still have holes."""
        return None if self.doubt(key) else tuple(line for line in self.lines if line.key == key)

    @cached_property
    def candidates(self) -> dict[str, list[Doubt]]:
        """Return one doubt for each distinct value, for each header whose doubts all presume a line."""
        found = {}
        for key in dict.fromkeys(doubt.key for doubt in self.doubts if doubt.presumed):
            own = [doubt for doubt in self.doubts if doubt.key in (key, ANY_HEADER) and not doubt.is_superseded]
            by_value = {doubt.presumed and doubt.presumed.value.value: doubt for doubt in reversed(own)}
            if None not in by_value:
                distinct = [doubt for doubt in dict.fromkeys(own) if doubt in by_value.values()]
                found[key] = distinct if len(distinct) <= MAX_CANDIDATES else [_merged(distinct)]
        return found

    @kept_on_owner
    def presuming(self, choice: int = 0) -> Headers:
        """Return the headers as if each presumed line were sent.

        Where a header has several candidates, `choice` picks one.
        """
        chosen = {key: doubts[choice % len(doubts)] for key, doubts in self.candidates.items()}
        if not chosen:
            return self
        replaced = {line.span for doubt in chosen.values() for line in doubt.instead_of or ()}
        kept = (line for line in self.lines if line.key not in chosen or line.span not in replaced)
        # An application's line comes before any that a proxy adds.
        lines = (*(doubt.presumed for doubt in chosen.values() if doubt.presumed), *kept)
        remaining = (doubt for doubt in self.doubts if doubt.key not in chosen)
        return Headers(lines, tuple(doubt for doubt in remaining if doubt.key != ANY_HEADER or not doubt.is_superseded))

    @kept_on_owner
    def as_followed(self) -> Headers:
        """Return the headers without the presumed lines that would only come on top of what was followed."""
        candidates = self.candidates
        return Headers(
            self.lines, tuple(doubt for doubt in self.doubts if doubt.key not in candidates or doubt.instead_of is None)
        )


def _merged(doubts: list[Doubt]) -> Doubt:
    lines = [doubt.presumed for doubt in doubts if doubt.presumed]
    shared = Text(covering([line.value.value for line in lines]), lines[0].value.span)
    return replace(doubts[0], presumed=replace(lines[0], value=shared))
