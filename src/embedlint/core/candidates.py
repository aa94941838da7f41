"""This module defines the places at which a file may put something into a page, and what became of each."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class CandidateKind(Enum):
    FRAME = "frame"
    SCRIPT = "script"
    SDK = "SDK import"
    FEATURE = "feature call"
    TOOL = "tool registration"
    FIELD = "password or card field"
    HEADER = "write of a policy header"


class Candidate(NamedTuple):
    """The scan found this by its spelling alone, so it may be a comment, a sample or dead code."""

    kind: CandidateKind
    start: int
    end: int
    subject: str = ""  # an SDK's package, a feature's call, or a script's address


class CandidateState(Enum):
    PLACED = "placed"  # on a page whose route is known
    UNPLACED = "unplaced"  # judged under every policy of its site
    EXCLUDED = "excluded"
    UNCHECKED = "unchecked"


class CandidateOutcome(NamedTuple):
    kind: CandidateKind
    path: str
    line: int
    state: CandidateState
    reason: str = ""  # why it is excluded or unchecked
