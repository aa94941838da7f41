"""This module implements `embedlint check`."""

from __future__ import annotations

import argparse

from embedlint.cli.analysis import analyse, is_har
from embedlint.cli.output import add_report_arguments, report
from embedlint.cli.project_options import add_project_arguments, open_project
from embedlint.cli.verdict import verdict_on, verdict_on_project
from embedlint.core.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="report on these files and folders only; or .har files"
    )
    add_project_arguments(parser)
    add_report_arguments(parser)
    parser.add_argument(
        "--hook", action="store_true", help="list only the warnings and unchecked items that the commit introduces"
    )
    group = parser.add_argument_group("fixes")
    group.add_argument("--fix", action="store_true", help="make the mechanical repairs, then report what is left")
    group.add_argument("--diff", action="store_true", help="only show those repairs; exits 1 if there are any")
    group.add_argument("--unsafe-fixes", action="store_true", help="include repairs that change what the browser does")


def default_options() -> argparse.Namespace:
    """Return the options of a plain `embedlint check`, for the commands that run one."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return parser.parse_args([])


def run(options: argparse.Namespace) -> int:
    _refuse_conflicts(options)
    if options.fix or options.diff:
        from embedlint.cli.fixes import repair

        return repair(options)
    if any(map(is_har, options.paths)):
        model, secrets, _ = analyse(options, options.paths)
        return report(verdict_on(model, options, None), model.settings, options, secrets)
    project = open_project(options, options.paths)
    return report(verdict_on_project(project, options), project.settings, options, project=project)


def _refuse_conflicts(options: argparse.Namespace) -> None:
    if not (options.fix or options.diff):
        if options.unsafe_fixes:
            raise UsageError("--unsafe-fixes needs --fix or --diff")
    elif any(map(is_har, options.paths)):
        raise UsageError("a .har file cannot be fixed; run this on the site's source")
    elif options.write_baseline:
        raise UsageError("--write-baseline cannot be combined with --fix or --diff; fix first, then record the rest")
    elif options.diff and (options.format != "text" or options.output):
        raise UsageError("--diff prints only a diff, so it takes no --format or --output")
