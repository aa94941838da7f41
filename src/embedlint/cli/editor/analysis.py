"""This module checks a project as it stands in the editor."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from embedlint.cli.configuration import CONFIG_NAME, read_settings_file, settings_at
from embedlint.cli.selection import select
from embedlint.cli.verdict import verdict_on_project
from embedlint.core.findings import Finding, Label, Severity
from embedlint.core.source import Unchecked
from embedlint.project.drafts import FolderWithDrafts
from embedlint.project.files import Project


class Mark(NamedTuple):
    """A mark is a place at which the editor shows a finding."""

    finding: Finding
    label: Label


class Analysis(NamedTuple):
    marks: list[Mark]
    unreadable: list[Unchecked]


def analyse(root: Path, texts: Mapping[str, str], options: argparse.Namespace) -> Analysis:
    """`texts` are those of the open files. The run shares the cache of `check`, so only what changed is read again."""
    folder = FolderWithDrafts(str(root), options.tracked, texts)
    is_being_edited = CONFIG_NAME in texts and options.config is None
    settings = read_settings_file(folder, CONFIG_NAME) if is_being_edited else settings_at(options, folder)
    project = Project(folder, settings)
    triage = select(verdict_on_project(project, options), settings, options, project)
    shown = (finding for finding in triage.findings if options.pedantic or finding.severity > Severity.NOTE)
    return Analysis(
        [mark for finding in shown for mark in _marks(finding)], [item for item in triage.unchecked if item.broken]
    )


def _marks(finding: Finding) -> Iterator[Mark]:
    """An edit of a header can break a page that is not open, so a finding shows in each file that it names."""
    first_in_file: dict[str, Label] = {}
    for label in finding.labels:
        first_in_file.setdefault(label.span.path, label)
    return (Mark(finding, label) for label in first_in_file.values())
