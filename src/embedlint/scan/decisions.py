"""This module defines what the scan can decide about a candidate that no reader accounted for."""

from __future__ import annotations

from embedlint.core.content import FeatureUse, Field, Frame, PackageUse, Script
from embedlint.core.records import record
from embedlint.core.source import Unchecked


@record
class Exclusion:
    reason: str


@record
class Recovery:
    """The item was read from its spelling alone, so a finding about it is at most a warning."""

    item: Frame | Script | Field | FeatureUse | PackageUse
    presumption: str  # what is taken for granted, as a clause


Decision = Exclusion | Recovery | Unchecked
IN_COMMENT = Exclusion("it is in a comment")
IN_NOSCRIPT = Exclusion("it is in <noscript>")
SHOWN_AS_TEXT = Exclusion("it is shown as text")
DEVELOPMENT_ONLY = Exclusion("it runs only on a developer's machine")
