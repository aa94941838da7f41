"""This module implements `embedlint diff`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from dataclasses import replace

from embedlint.browser.comparison import Direction
from embedlint.cli.destinations import add_output_argument, path_views, write_report
from embedlint.cli.project_options import add_project_arguments, find_root
from embedlint.cli.states import compare_sides, side_names
from embedlint.core.errors import COULD_NOT_RUN
from embedlint.inventory.change import Change
from embedlint.report import changes as report

_FORMATS = {"text": report.as_text, "json": report.as_json, "markdown": report.as_markdown}
FAIL_ON: dict[str, Callable[[Change], bool]] = {
    "never": lambda change: False,
    "unapproved": lambda change: change.is_unapproved,
    "wider": lambda change: change.direction is Direction.WIDER,
    "any": lambda change: True,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a git revision, a folder, a .har file, or A...B")
    parser.add_argument("new", metavar="NEW", nargs="?", help="the same; default: the working tree")
    parser.add_argument("--format", choices=_FORMATS, default="text", help="default: text")
    add_output_argument(parser, tuple(_FORMATS))
    parser.add_argument("--fail-on", choices=FAIL_ON, default="never", help="the changes that exit 1 (default: never)")
    parser.add_argument("--baseline", metavar="FILE", help="compare this baseline in place of the configured one")
    parser.add_argument("-v", "--verbose", action="store_true", help="list what went unchecked")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    root = find_root(options, [])
    old, new = side_names(root, options.old, options.new)
    (changes, unchecked), secrets = compare_sides(options, root, old, new)
    is_this_project = new is None or not os.path.exists(new)
    views = path_views(root if is_this_project else None)
    result = report.ChangeReport(changes, unchecked, *views, options.verbose, options.fail_on == "unapproved")
    write_report(lambda name, colour: _FORMATS[name](replace(result, colour=colour)), options, secrets)
    if any(map(FAIL_ON[options.fail_on], changes)):
        return 1
    return COULD_NOT_RUN if any(item.is_failure for item in unchecked) else 0
