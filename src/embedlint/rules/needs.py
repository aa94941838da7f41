"""This module finds the policy features that a document needs, and the header that would give them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from embedlint.browser.allowlists import NONE, SELF, Declaration, header_entries
from embedlint.browser.window import Window
from embedlint.core.content import FeatureUse
from embedlint.core.source import Span
from embedlint.core.urls import Origin
from embedlint.rules.policy.intended_policy import rewritten_entry
from embedlint.rules.vendor_code import VendorCode, vendor_code_in


class Need(NamedTuple):
    features: tuple[str, ...]
    span: Span
    subject: str  # who needs them, as a message names it
    code: VendorCode | None = None  # `None` where the page's own code makes the call

    @property
    def frame_origin(self) -> Origin | None:
        """Return the origin of the vendor's frame, to which the page must hand the features."""
        return self.code.frame_urls[0].origin if self.code and self.code.use.delegates else None


def needs_of(window: Window) -> Iterator[Need]:
    calls: dict[Span, Need] = {}
    for use in window.uses:
        if isinstance(use, FeatureUse):
            earlier = calls[use.span].features if use.span in calls else ()
            calls[use.span] = Need(tuple(dict.fromkeys((*earlier, use.feature))), use.span, f"`{use.api}`")
    yield from calls.values()
    for code in vendor_code_in(window):
        if features := (code.use.delegates or code.use.features).split():
            yield Need(tuple(features), code.span, code.vendor.name, code)


def refusing_entries(window: Window, features: Iterable[str], frame: Origin | None = None) -> list[Declaration]:
    """Return the entries of a document's own headers that keep the features from it, or from its frame."""
    declared = header_entries(window)
    origins = [window.principal, *filter(None, [frame])]
    entries = (declared[feature] for feature in features if feature in declared)
    return [entry for entry in entries if any(entry.admits(origin, window.principal) is False for origin in origins)]


def opened_entry(entry: Declaration, frame: Origin | None) -> str:
    """Return an entry as it must be written for the page, and its frame, to have the feature."""
    kept = (target for target in entry.targets if target != NONE)
    return rewritten_entry(entry, (SELF, *kept, *([str(frame)] if frame else [])))
