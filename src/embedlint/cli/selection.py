"""This module leaves out the findings and unchecked items that are out of scope or in the baseline."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from embedlint.cli.configuration import baseline_under, refuse_untracked
from embedlint.cli.verdict import Verdict
from embedlint.core.errors import UsageError
from embedlint.core.findings import Finding, joined_by_group
from embedlint.core.source import Unchecked
from embedlint.project.files import Project
from embedlint.project.settings import Settings
from embedlint.suppress.hidden import Hidden, Means, Triage, paths_of


def select(verdict: Verdict, settings: Settings, options: argparse.Namespace, project: Project | None) -> Triage:
    def is_asked_about(item: Finding | Unchecked) -> bool:
        return project is None or any(path == "." or project.covers(path) for path in paths_of(item))

    triage = verdict.triage
    if path := options.baseline or settings.baseline:
        from embedlint.suppress.baseline import recorded_among

        if options.write_baseline:
            from embedlint.cli.recording import record

            record(path, replace(verdict, triage=triage.where(is_asked_about)), settings, options, project)
        elif os.path.exists(path) and settings.revision is None:
            refuse_untracked(options, path)
        recorded = recorded_among(triage.shown, baseline_under(settings, path), verdict.own_origins)
        triage = triage.hiding([Hidden(item, Means.BASELINE) for item in recorded])
    elif options.write_baseline:
        raise UsageError("--write-baseline needs a file: add --baseline FILE, or `baseline` to .embedlint.yaml")
    joined = Triage(joined_by_group(triage.findings), triage.unchecked, triage.hidden + verdict.by_vendors)
    return joined.where(is_asked_about)
