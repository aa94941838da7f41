"""From a model to output and an exit status, the same for a checkout and a crawl."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from embedlint.commands.opening import NamedProject, repository_of
from embedlint.errors import UsageError
from embedlint.findings import Severity
from embedlint.pages.model import Model
from embedlint.report.colours import wants_colour
from embedlint.report.model import Report, is_url
from embedlint.rules import judge

FORMATS = ("text", "concise", "json", "github", "sarif", "markdown")
NEVER = "never"


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("report")
    group.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    group.add_argument(
        "--output",
        type=_output,
        action="append",
        default=[],
        metavar="FORMAT=FILE",
        help="also write the report to a file, as in sarif=embedlint.sarif (repeatable)",
    )
    group.add_argument(
        "--fail-on",
        choices=[*(severity.word for severity in reversed(Severity)), NEVER],
        default="error",
        help="the least severity that exits 1 (default: error)",
    )
    group.add_argument("--pedantic", action="store_true", help="show notes too")
    group.add_argument("-v", "--verbose", action="store_true", help="list what went unchecked, and what would help")
    group.add_argument("--baseline", metavar="FILE", help="leave out the findings that this file records")
    group.add_argument("--write-baseline", action="store_true", help="record the present findings in the baseline")


def _output(written: str) -> tuple[str, str]:
    name, _, file = written.partition("=")
    if name not in FORMATS or not file:
        raise argparse.ArgumentTypeError(f"expected FORMAT=FILE, where FORMAT is one of {', '.join(FORMATS)}")
    return name, file


def report(
    model: Model,
    options: argparse.Namespace,
    secrets: frozenset[str] = frozenset(),
    project: NamedProject | None = None,
    fixed: int = 0,
) -> int:
    findings = judge(model)
    shown = [f for f in findings if f.severity > Severity.NOTE or options.pedantic or options.fail_on == "note"]
    result = Report(
        tuple(shown),
        model.unchecked,
        len(model.sources),
        "file",
        len(findings) - len(shown),
        0,
        0,
        0,
        options.verbose,
        wants_colour(),
        str,
        str,
        str,
    )
    sys.stdout.write(import_module(f"embedlint.report.{options.format}").render(result))
    return int(options.fail_on != NEVER and any(f.severity >= Severity[options.fail_on.upper()] for f in findings))
