"""This module implements `check --hook`: it finds the warnings and unchecked items that predate the commit."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from embedlint.cli.configuration import settings_in
from embedlint.cli.verdict import verdict_on_project
from embedlint.core.errors import UsageError
from embedlint.core.findings import Finding, joined_by_group
from embedlint.core.source import Unchecked
from embedlint.project.files import Project
from embedlint.project.revision import open_revision
from embedlint.project.tree import Unreadable
from embedlint.suppress.baseline import baseline_of, recorded_among


def already_there(
    warnings: Sequence[Finding], unchecked: Sequence[Unchecked], root: str, options: argparse.Namespace
) -> frozenset[Finding | Unchecked]:
    """Return the warnings and unchecked items that the commit does not introduce."""
    if not warnings and not unchecked:
        return frozenset()
    # pre-commit names the old side of a push, or of `run --from-ref`.
    name = os.environ.get("PRE_COMMIT_FROM_REF") or "HEAD"
    try:
        revision = open_revision(root, name)
        project = Project(revision, settings_in(revision, options))
        earlier = verdict_on_project(project, options, cache_name="hook").triage
    except (UsageError, Unreadable):
        return frozenset()  # there is no commit yet, or this one repairs the configuration
    known = baseline_of([*joined_by_group(earlier.findings), *earlier.unchecked])
    return frozenset(recorded_among([*warnings, *(item for item in unchecked if not item.is_failure)], known))
