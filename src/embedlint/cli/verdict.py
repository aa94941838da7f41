"""This module holds all that a report needs of a model, as data that the cache can keep."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

from embedlint.cli.nested import combine, configured_projects
from embedlint.core.records import record
from embedlint.core.source import Source
from embedlint.suppress.hidden import Hidden, Triage

if TYPE_CHECKING:
    from embedlint.pages.model import Model
    from embedlint.project.files import Project


@record
class Verdict:
    triage: Triage  # after ignore comments, and before the baseline
    by_vendors: list[Hidden]  # only if they are to be listed
    checked: frozenset[str]
    quoted: dict[str, Source]  # the files that findings point into
    has_pages: bool
    unknown_sites: int
    under_unknown_header: frozenset[str]  # the files of the pages for which some header is not even presumed
    own_origins: frozenset[str]  # of a captured site
    diagram: str  # only if a format shows it
    expires: float  # when the same files may get another verdict
    strict_folders: tuple[str, ...] = ()  # those whose own configuration sets `strict`


def verdict_on_project(project: Project, options: argparse.Namespace, cache_name: str | None = "check") -> Verdict:
    """Judge a project under its own configuration and under those of its subfolders."""
    projects = configured_projects(project)

    def compute() -> list[Verdict]:
        from embedlint.pages.checkout import model_of

        return [verdict_on(model_of(project), options, project) for project in projects]

    if options.no_cache or cache_name is None:
        verdicts = compute()
    else:
        from embedlint.project.cache.runs import remembered

        terms = options.show_suppressed, _shows_diagram(options) and list(project.named_paths)
        verdicts = remembered(cache_name, projects, terms, compute, lambda runs: min(run.expires for run in runs))
    return _combined(projects, verdicts) if len(verdicts) > 1 else verdicts[0]


def _combined(projects: Sequence[Project], verdicts: Sequence[Verdict]) -> Verdict:
    return replace(
        verdicts[0],
        triage=combine([(project.settings, run.triage) for project, run in zip(projects, verdicts, strict=True)]),
        checked=frozenset(path for run in verdicts for path in run.checked),
        quoted={path: source for run in verdicts for path, source in run.quoted.items()},
        has_pages=any(run.has_pages for run in verdicts),
        unknown_sites=min(run.unknown_sites for run in verdicts),
        strict_folders=tuple(project.settings.folder for project in projects if project.settings.strict),
    )


def verdict_on(model: Model, options: argparse.Namespace, project: Project | None) -> Verdict:
    from embedlint.pages.coverage import (
        failures_in,
        files_under_unknown_header,
        has_pages,
        lack_of_pages,
        sites_with_unknown_header,
    )
    from embedlint.pages.open_addresses import open_addresses
    from embedlint.rules import judge
    from embedlint.rules.policy.invalid_trial_token import next_expiry
    from embedlint.suppress.triage import hidden_by_vendors, split_ignored

    expires = min(next_expiry(model), model.settings.valid_until()) if project else inf
    findings, failures = judge(model)
    gaps = [*lack_of_pages(model), *open_addresses(model)]
    unchecked = list(dict.fromkeys([*model.unchecked, *failures_in(model), *failures, *gaps]))
    quoted = {label.span.path for finding in findings for label in finding.labels}
    read = (source.path for source in model.sources)
    return Verdict(
        triage=split_ignored(findings, unchecked, model),
        by_vendors=list(hidden_by_vendors(model)) if options.show_suppressed else [],
        checked=frozenset([*read, *model.referred_to, *(page.span.path for page in model.pages)]),
        quoted={source.path: source for source in model.sources if source.path in quoted},
        has_pages=has_pages(model),
        unknown_sites=sites_with_unknown_header(model),
        under_unknown_header=frozenset(files_under_unknown_header(model)),
        own_origins=frozenset(str(page.site.origin) for page in model.pages if page.captured),
        diagram=_diagram(model, project) if _shows_diagram(options) else "",
        expires=0 if any(item.is_failure for item in unchecked) else expires,
    )


def _shows_diagram(options: argparse.Namespace) -> bool:
    return "markdown" in (options.format, *(name for name, _ in options.output))


def _diagram(model: Model, project: Project | None) -> str:
    from embedlint.inventory.outline import Outline
    from embedlint.report.maps.mermaid import diagram

    return diagram(Outline(model, project.covers if project else lambda path: True))
