"""Which findings and unchecked items count: not those out of scope, silenced by a comment or in the baseline."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from embedlint.cli.project_options import NamedProject, baseline_under, refuse_untracked
from embedlint.cli.verdict import Verdict
from embedlint.core.errors import UsageError
from embedlint.core.findings import joined_by_group
from embedlint.project.settings import Settings
from embedlint.suppress.hidden import Hidden, Means, Triage


def select(verdict: Verdict, settings: Settings, options: argparse.Namespace, project: NamedProject | None) -> Triage:
    def asked_about(triage: Triage) -> Triage:
        covers = project.covers if project else lambda path: True
        return Triage(
            [f for f in triage.findings if any(covers(label.span.path) for label in (f.primary, *f.related))],
            [item for item in triage.unchecked if item.is_failure or item.path == "." or covers(item.path)],
            [hidden for hidden in triage.hidden if any(map(covers, hidden.paths))],
        )

    triage, origins = verdict.triage, verdict.own_origins
    if path := options.baseline or settings.baseline:
        from embedlint.suppress.baseline import split_recorded

        if options.write_baseline:
            from embedlint.cli.recording import record

            record(path, replace(verdict, triage=asked_about(triage)), settings, options, project)
        elif os.path.exists(path) and settings.revision is None:
            refuse_untracked(options, path)
        baseline = baseline_under(settings, path)
        findings, recorded = split_recorded(triage.findings, baseline, origins)
        unchecked, accepted = split_recorded(triage.unchecked, baseline, origins)
        hidden = [Hidden(item, Means.BASELINE) for items in (recorded, accepted) for item in items]
        triage = Triage(findings, unchecked, triage.hidden + hidden)
    elif options.write_baseline:
        raise UsageError("--write-baseline needs a file: add --baseline FILE, or `baseline` to .embedlint.yaml")
    return asked_about(Triage(joined_by_group(triage.findings), triage.unchecked, triage.hidden + verdict.by_vendors))


def is_strict(settings: Settings, options: argparse.Namespace) -> bool:
    return bool(options.strict or settings.strict)
