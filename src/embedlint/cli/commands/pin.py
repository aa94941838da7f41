"""This module implements `embedlint pin`, which downloads third-party scripts and writes their hashes."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Sequence

from embedlint.cli.analysis import is_har
from embedlint.cli.nested import under_each_file
from embedlint.cli.network_options import add_connection_arguments, connection_options_of
from embedlint.cli.project_options import add_project_arguments, open_project
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.source import Source
from embedlint.core.wording import counted
from embedlint.crawl.transport import ConnectionOptions
from embedlint.fix.pin.plan import Outcome, Planner, Status, confirmed, third_party_scripts
from embedlint.fix.writer import deliver, edited_texts
from embedlint.pages.checkout import model_of
from embedlint.project.files import Project
from embedlint.rules.scripts.loads import address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="change these files and folders only")
    parser.add_argument("--dry-run", action="store_true", help="print a diff, and write nothing")
    add_connection_arguments(parser)
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if any(map(is_har, options.paths)):
        raise UsageError("a .har file cannot be pinned; run this on the site's source")
    connection, project = connection_options_of(options), open_project(options, options.paths)
    # With --dry-run, stdout is a diff that can be applied.
    stream = sys.stderr if options.dry_run else sys.stdout
    plans = (_plan(configured, is_own, connection) for configured, is_own in under_each_file(project))
    outcomes = [outcome for plan in plans for outcome in plan]
    files = deliver(project.root, _texts(outcomes), options.dry_run)
    for outcome in outcomes:
        print(printable(_line(outcome, options.dry_run)), file=stream)
    print(_summary(outcomes, files, options.dry_run), file=stream)
    return int(any(outcome.status is Status.LEFT for outcome in outcomes))


def _plan(project: Project, is_own: Callable[[str], bool], connection: ConnectionOptions) -> list[Outcome]:
    """Decide on the scripts of the files to which the project's configuration is the nearest."""

    def is_wanted(path: str) -> bool:
        return is_own(path) and project.covers(path)

    model = model_of(project)
    planner = Planner(project, model, connection)
    for note in model.unchecked:
        if note.broken and is_wanted(note.path):
            print(printable(f"unchecked: {note.path}: {note.reason}"), file=sys.stderr)
    outcomes = [planner.outcome(uses) for uses in third_party_scripts(model) if is_wanted(uses[0].script.span.path)]
    if drafts := _texts(outcomes):
        return confirmed(outcomes, model_of(project.with_drafts(drafts)))
    return outcomes


def _texts(outcomes: Sequence[Outcome]) -> dict[Source, str]:
    return edited_texts(outcome.edit for outcome in outcomes if outcome.edit)


def _line(outcome: Outcome, dry_run: bool) -> str:
    verb = "would pin" if dry_run and outcome.status is Status.PINNED else outcome.status.value
    reason = f": {outcome.reason}" if outcome.reason else ""
    return f"{outcome.span.place}: {verb} {address(outcome.url)}{reason}"


def _summary(outcomes: Sequence[Outcome], files: int, dry_run: bool) -> str:
    if not outcomes:
        return "Found no third-party script to pin."
    counts = Counter(outcome.status for outcome in outcomes)
    done = f"{'Would pin' if dry_run else 'Pinned'} {counted(counts.pop(Status.PINNED, 0), 'script')}"
    rest = (f"{counts[status]} {status.value}" for status in Status if counts[status])
    return "; ".join([f"{done} in {counted(files, 'file')}", *rest]) + "."
