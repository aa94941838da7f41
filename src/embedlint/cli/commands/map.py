"""This module implements `embedlint map`."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from importlib import import_module

from embedlint.cli.analysis import analyse
from embedlint.cli.destinations import without_secrets
from embedlint.cli.nested import nested_settings, with_nested_sites
from embedlint.cli.project_options import add_project_arguments
from embedlint.cli.selection import select
from embedlint.cli.verdict import verdict_on, verdict_on_project
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.findings import Severity
from embedlint.core.wording import did_you_mean
from embedlint.data.features import ENFORCED, TOOLS
from embedlint.inventory.outline import Outline
from embedlint.inventory.policies import Policies
from embedlint.inventory.register import Register
from embedlint.pages.accounting import skipped_candidates

_OUTLINES, _INVENTORIES = ("text", "json", "mermaid"), ("csv", "html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a project, parts of one, or .har files")
    parser.add_argument("--format", choices=(*_OUTLINES, *_INVENTORIES), default="text", help="default: text")
    parser.add_argument(
        "--feature", action="append", default=[], metavar="NAME", help="a feature to show beside `tools` (repeatable)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list what was excluded, with the reasons")
    add_project_arguments(parser)
    parser.set_defaults(baseline=None, write_baseline=False, show_suppressed=False, output=())


def run(options: argparse.Namespace) -> int:
    for feature in options.feature:
        if feature not in ENFORCED:
            raise UsageError(f"--feature: Chromium enforces no feature `{feature}`{did_you_mean(feature, ENFORCED)}")
    model, secrets, project = analyse(options, options.paths)
    nested = nested_settings(project) if project else []
    # A subfolder cannot describe a grant away from the inventory of a top file that has a policy.
    is_audit = options.format in _INVENTORIES and bool(model.settings.approved or model.settings.required)
    if project and nested and not is_audit:
        from embedlint.pages.checkout import model_of

        model = model_of(with_nested_sites(project))
    features = tuple(dict.fromkeys([TOOLS, *options.feature]))
    covers = project.covers if project else lambda path: True
    if options.verbose and project and options.format in _OUTLINES:
        model = replace(model, candidates=(*model.candidates, *skipped_candidates(project, model.candidates)))
    outline = Outline(model, covers, features, lists_exclusions=options.verbose)
    data: Outline | Register = outline
    if options.format in _INVENTORIES:
        verdict = verdict_on_project(project, options) if project and nested else verdict_on(model, options, project)
        findings, unchecked, _ = select(verdict, model.settings, options, project)
        shown = [finding for finding in findings if finding.severity > Severity.NOTE]
        data = Register(outline, Policies(model.settings, nested), project, shown, unchecked)
    for broken in (item for item in model.unchecked if item.broken):
        message = printable(f"unchecked: {broken.place}: {broken.reason}")
        print(without_secrets(message, secrets), file=sys.stderr)
    output = import_module(f"embedlint.report.maps.{options.format}").render(data)
    sys.stdout.write(without_secrets(output, secrets))
    return 0
