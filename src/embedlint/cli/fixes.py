"""This module implements `check --fix` and `check --diff`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping

from embedlint.cli.output import report
from embedlint.cli.project_options import open_project
from embedlint.cli.selection import select
from embedlint.cli.verdict import Verdict, verdict_on_project
from embedlint.core.findings import Fix
from embedlint.core.wording import counted
from embedlint.fix.passes import converge
from embedlint.fix.writer import deliver, is_left_out


def repair(options: argparse.Namespace) -> int:
    """Fix what can be fixed.

    All passes run in memory, so each file is written once, and --diff shows exactly what --fix does.
    """
    project = open_project(options, options.paths)
    verdicts: list[Verdict] = []
    unsafe: list[Fix] = []

    def is_editable(path: str) -> bool:
        return project.covers(path) and not is_left_out(project.root, project.read(path))

    def fixes_for(texts: Mapping[str, str]) -> list[Fix]:
        draft = project.with_drafts({project.read(path): text for path, text in texts.items()})
        verdicts[:] = [verdict_on_project(draft, options, cache_name=None)]
        offered = [
            finding.fix for finding in select(verdicts[0], project.settings, options, draft).findings if finding.fix
        ]
        # A finding may be reported for a related place, but only the files that were asked about are changed.
        fixes = [fix for fix in offered if all(is_editable(edit.span.path) for edit in fix.edits)]
        unsafe[:] = [fix for fix in fixes if not fix.safe and not options.unsafe_fixes]
        return [fix for fix in fixes if fix.safe or options.unsafe_fixes]

    texts, fixed = converge(lambda path: project.read(path).text, fixes_for)
    files = deliver(project.root, {project.read(path): text for path, text in texts.items()}, options.diff)
    if options.diff:
        more = f"; {len(unsafe)} more with --unsafe-fixes" if unsafe else ""
        print(f"Would fix {counted(fixed, 'finding')} in {counted(files, 'file')}{more}.", file=sys.stderr)
        return int(bool(texts))
    return report(verdicts[0], project.settings, options, project=project, fixed=fixed)
