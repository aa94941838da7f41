"""This module turns a model into output and an exit status, the same for a checkout and a crawl."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from embedlint.cli.destinations import add_output_argument, path_views, write_report
from embedlint.cli.selection import select
from embedlint.cli.verdict import Verdict
from embedlint.core.errors import COULD_NOT_RUN
from embedlint.core.findings import Finding, Label, Severity
from embedlint.core.source import Source, Span, Unchecked
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.project.settings import Settings
from embedlint.report.model import Report

FORMATS = ("text", "concise", "json", "github", "gitlab", "sarif", "markdown")
NEVER = "never"


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("report")
    group.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    add_output_argument(group, FORMATS)
    group.add_argument(
        "--fail-on",
        choices=[*(severity.word for severity in reversed(Severity)), NEVER],
        default="error",
        help="the least severity that exits 1 (default: error)",
    )
    group.add_argument("--strict", action="store_true", help="exit 1 if anything went unchecked, and list it")
    group.add_argument("--show-suppressed", action="store_true", help="list what is hidden, with the reasons")
    group.add_argument("--pedantic", action="store_true", help="show notes too")
    group.add_argument("-v", "--verbose", action="store_true", help="list what went unchecked, and what would help")
    group.add_argument("--baseline", metavar="FILE", help="leave out the findings that this file records")
    group.add_argument("--policy-from", metavar="REV", help="take the configuration and baseline from this revision")
    group.add_argument("--write-baseline", action="store_true", help="record the present findings in the baseline")


def report(
    verdict: Verdict,
    settings: Settings,
    options: argparse.Namespace,
    secrets: frozenset[str] = frozenset(),
    project: Project | None = None,
    fixed: int = 0,
) -> int:
    """Print the findings and return the exit status. There is no `project` for a captured site."""
    findings, unchecked, hidden = select(verdict, settings, options, project)
    in_strict_folder = any(is_within(item.path, folder) for item in unchecked for folder in verdict.strict_folders)
    strict = options.strict or settings.strict or in_strict_folder
    shows_notes = options.pedantic or options.fail_on == Severity.NOTE.word
    shown = tuple(
        _as_written(finding, verdict.quoted) for finding in findings if shows_notes or finding.severity > Severity.NOTE
    )
    verbose, earlier = options.verbose or strict, frozenset[Finding | Unchecked]()
    if project and getattr(options, "hook", False) and not verbose:
        from embedlint.cli.hook import already_there

        passing = [finding for finding in shown if finding.severity < Severity.ERROR and not _fails(finding, options)]
        verbose, earlier = True, already_there(passing, unchecked, project.root, options)
    local_path, repository_path = path_views(Path(project.root) if project else None)
    result = Report(
        status=_exit_status(findings, unchecked, options, strict),
        findings=shown,
        earlier=earlier,
        unchecked=tuple(unchecked),
        checked=sum(map(project.covers, verdict.checked)) if project else len(verdict.checked),
        noun="file" if project else "response",
        hidden_notes=len(findings) - len(shown),
        hidden=tuple(hidden),
        lists_hidden=options.show_suppressed,
        has_pages=verdict.has_pages,
        unknown_sites=verdict.unknown_sites,
        strict=strict,
        fixed=fixed,
        verbose=verbose,
        colour=False,
        local_path=local_path,
        repository_path=repository_path,
        own_origins=verdict.own_origins,
        diagram=verdict.diagram,
    )

    def render(name: str, colour: bool) -> str:
        return str(import_module(f"embedlint.report.{name}").render(replace(result, colour=colour)))

    write_report(render, options, secrets)
    return result.status


def _fails(finding: Finding, options: argparse.Namespace) -> bool:
    return bool(options.fail_on != NEVER and finding.severity >= Severity[options.fail_on.upper()])


def _exit_status(
    findings: Sequence[Finding], unchecked: Sequence[Unchecked], options: argparse.Namespace, strict: bool
) -> int:
    if any(_fails(finding, options) for finding in findings):
        return 1
    if any(item.is_failure for item in unchecked):
        return COULD_NOT_RUN
    return 1 if strict and unchecked else 0


def _as_written(finding: Finding, originals: Mapping[str, Source]) -> Finding:
    """Point each span at the user's own file, where it lies in a template's masked copy."""

    def restored(label: Label) -> Label:
        span = label.span
        source = originals.get(span.path, span.source)
        is_copy = source is not span.source and len(source.text) == len(span.source.text)
        return Label(Span(source, span.start, span.end), label.text) if is_copy else label

    return replace(finding, primary=restored(finding.primary), related=tuple(map(restored, finding.related)))
