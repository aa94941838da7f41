"""This module implements `--write-baseline`: it records what a run found, and keeps what it could not check."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter

from embedlint.cli.configuration import refuse_left_out
from embedlint.cli.verdict import Verdict
from embedlint.core.escapes import printable
from embedlint.core.findings import joined_by_group
from embedlint.core.wording import counted
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.project.settings import Settings
from embedlint.suppress.baseline import SERVED, BaselineEntry, baseline_of, read_baseline, write_baseline
from embedlint.suppress.hidden import UNCHECKED

# The rules, or the starts of their names, that fall silent on a page whose header is not known.
_DEPEND_ON_HEADERS = (
    *("blocked-", "missing-", "sensitive-route", "withheld-referrer", "unused-origin", "ineffective-policy"),
    *("unapproved-origin", "exposure-mismatch", "duplicate-tool", "invalid-trial-token"),
)
# Code that is not in the repository never had entries, and a site with no header source is checked as if it had none.
_HIDES_NOTHING = re.compile("not in the repository|no header source")


def record(
    path: str, verdict: Verdict, settings: Settings, options: argparse.Namespace, project: Project | None
) -> None:
    """Write the baseline. An entry is dropped only if the run would have found its fault again."""
    refuse_left_out(path)
    triage, is_strict = verdict.triage, options.strict or settings.strict
    unchecked = [item for item in triage.unchecked if is_strict and not item.is_failure]
    found = baseline_of([*triage.findings, *unchecked], verdict.own_origins)
    old = read_baseline(path) if os.path.exists(path) else Counter()
    missing = old - found
    elsewhere = {entry for entry in missing if not _was_looked_for(entry, settings, options, project)}
    obstacles = {entry: cause for entry in missing if entry not in elsewhere and (cause := _obstacle(entry, verdict))}
    write_baseline(path, found | Counter({entry: old[entry] for entry in (*elsewhere, *obstacles)}))

    also = f" and {counted(len(unchecked), 'unchecked item')}" if unchecked else ""
    lines = [f"Recorded {counted(len(joined_by_group(triage.findings)), 'finding')}{also} in {path}."]
    for cause, count in Counter(obstacles.values()).items():
        lines.append(f"Kept {counted(count, 'earlier finding')} that could not be checked: {cause}.")
    print("\n".join(map(printable, lines)), file=sys.stderr)


def _was_looked_for(
    entry: BaselineEntry, settings: Settings, options: argparse.Namespace, project: Project | None
) -> bool:
    """Return whether this run looked for an entry's fault.

    A crawl and a checkout can share one file, and a run can be limited to some paths or rules.
    """
    if settings.rules.get(entry.rule) == "off" or (entry.rule == UNCHECKED and not (options.strict or settings.strict)):
        return False
    if entry.rule == "header-drift":  # it points into the checkout, and only a crawl finds it
        return project is None and getattr(options, "compare", False)
    if project is None or entry.path == SERVED:
        return project is None and entry.path == SERVED
    is_left_out = entry.path not in project.files and os.path.isfile(os.path.join(project.root, entry.path))
    is_excluded = entry.path in project.files and entry.path not in (*project.paths, *project.skipped)
    return entry.path == "." or (project.covers(entry.path) and not is_left_out and not is_excluded)


def _obstacle(entry: BaselineEntry, verdict: Verdict) -> str | None:
    """Return what may have hidden the entry's fault. A file that cannot be read could decide any page."""
    for finding in verdict.triage.findings:
        if finding.rule == "unreadable-config" != entry.rule:
            return f"{finding.primary.span.path}: {finding.message}"
    for item in verdict.triage.unchecked:
        is_about_its_file = item.path != "." and entry.rule != UNCHECKED and is_within(entry.path, item.path)
        if item.broken or item.is_failure or (is_about_its_file and not _HIDES_NOTHING.search(item.reason)):
            return f"{item.path}: {item.reason}"
    if entry.path == SERVED:
        is_under_unknown_header = bool(verdict.under_unknown_header)
    else:
        is_under_unknown_header = entry.path in verdict.under_unknown_header
    if is_under_unknown_header and entry.rule.startswith(_DEPEND_ON_HEADERS):
        return "the header of the page is not known"
    return None
