"""Applies the `.embedlint.yaml` files of subfolders.

The whole project is judged once under the top file, and once under each nested file laid over those above it. A run
speaks for the files in its own folder. It also keeps its policy findings in the folders below, which is why no key of a
nested file can lift `approved` or `required`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial

from embedlint.cli.project_options import CONFIG_NAME, NamedProject, baseline_under, left_out_content, parse_settings
from embedlint.core.errors import UsageError
from embedlint.core.findings import Finding
from embedlint.core.source import Source, Unchecked, decode
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, lineage
from embedlint.project.settings import POLICY_RULES, Settings
from embedlint.project.tree import Unreadable
from embedlint.suppress.hidden import Hidden, Means, Triage


def nested_settings(project: Project) -> list[Settings]:
    """Return the settings of each subfolder that has a file, joined with those of the folders above it."""
    top = project.settings
    if top.revision:
        from embedlint.project.revision import open_revision

        project = Project(open_revision(*top.revision), top)
    already_read = {source.path for source in top.sources}
    by_folder = {"": top}
    for path in sorted(project.named(CONFIG_NAME), key=folder_of):
        folder = folder_of(path)
        if folder in by_folder or path in already_read:
            continue
        try:
            own = parse_settings(Source(path, decode(project.tree.load(path))), project.tree, folder)
        except Unreadable as cause:
            raise UsageError(f"{path} cannot be read: {cause}") from cause
        above = next(by_folder[parent] for parent in lineage(folder) if parent in by_folder)
        by_folder[folder] = _laid_over(above, own)
    return [settings for folder, settings in by_folder.items() if folder]


def with_nested_sites(project: NamedProject) -> NamedProject:
    """Return the project with what its subfolders' files say of their own sites and files, for a single analysis.

    Other keys, such as `variables`, name no folder, so they would reach the other folders too.
    """
    if not (nested := nested_settings(project)):
        return project
    every = [project.settings, *nested]
    return project.with_settings(
        replace(
            project.settings,
            sites=tuple(dict.fromkeys(site for settings in every for site in settings.sites)),
            exclude=tuple(dict.fromkeys(line for settings in every for line in settings.exclude)),
            include=tuple(dict.fromkeys(line for settings in every for line in settings.include)),
        )
    )


def configured_projects(project: NamedProject) -> list[NamedProject]:
    """Return the project under its own configuration, and then under that of each subfolder."""
    return [project, *map(project.with_settings, nested_settings(project))]


def under_each_file(project: NamedProject) -> Iterator[tuple[NamedProject, Callable[[str], bool]]]:
    """Yield the project under each configuration file, with a test for the paths to which that file is the nearest."""
    projects = configured_projects(project)
    folders = {each.settings.folder for each in projects}

    def is_nearest(folder: str, path: str) -> bool:
        return _nearest(folders, path) == folder

    for each in projects:
        yield each, partial(is_nearest, each.settings.folder)


def _nearest(folders: Collection[str], path: str) -> str:
    return next((folder for folder in lineage(path) if folder in folders), "")


def _laid_over(above: Settings, own: Settings) -> Settings:
    """Join lists and maps. Under `approved`, a subject that `own` names has only its entries, so it can be stricter."""
    own, joined = replace(own, revision=above.revision), {}
    for name in (field.name for field in fields(Settings)):
        outer, inner = getattr(above, name), getattr(own, name)
        if type(inner) is tuple:
            joined[name] = outer + inner
        elif isinstance(inner, dict):
            joined[name] = outer | inner
        elif isinstance(inner, bool):
            joined[name] = outer or inner
    return replace(own, **joined)


def combine(runs: Sequence[tuple[Settings, Triage]]) -> Triage:
    """Take from each run what it speaks for. The first run is that of the top file."""
    owner_of = partial(_nearest, {settings.folder for settings, _ in runs})
    findings: dict[object, Finding] = {}
    unchecked: dict[Unchecked, None] = {}
    hidden: dict[object, Hidden] = {}
    for settings, triage in runs:
        own = _share_of(triage, settings, owner_of)
        if settings.folder and settings.baseline:
            own = _after_baseline(own, settings.baseline, settings)
        for finding in own.findings:
            findings.setdefault(_identity(finding), finding)
        unchecked |= dict.fromkeys(own.unchecked)
        hidden |= {_identity(entry.item): entry for entry in own.hidden}
    shown = {*findings, *unchecked}
    still_hidden = [entry for identity, entry in hidden.items() if identity not in shown]
    ordered = sorted(findings.values(), key=lambda finding: (finding.primary.span.path, finding.primary.span.start))
    return Triage(ordered, list(unchecked), still_hidden)


def _identity(item: Finding | Unchecked) -> object:
    if isinstance(item, Unchecked):
        return item
    return item.rule, item.message, item.primary.span.path, item.primary.span.start


def _share_of(triage: Triage, settings: Settings, owner_of: Callable[[str], str]) -> Triage:
    def is_own(item: Finding | Unchecked) -> bool:
        if isinstance(item, Unchecked):
            # What cannot be checked against a policy must not be explained away by a file below it.
            reaches_down = bool(settings.approved or settings.required)
            paths = [item.path]
        else:
            reaches_down = item.rule in POLICY_RULES
            paths = [label.span.path for label in (item.primary, *(item.related if settings.folder else ()))]
        if reaches_down:
            return any(is_within(path, settings.folder) for path in paths)
        return any(owner_of(path) == settings.folder for path in paths)

    return Triage(
        list(filter(is_own, triage.findings)),
        [item for item in triage.unchecked if item.is_failure or is_own(item)],
        [entry for entry in triage.hidden if is_own(entry.item)],
    )


def _after_baseline(triage: Triage, path: str, settings: Settings) -> Triage:
    """Hide what a subfolder's baseline records.

    A nested baseline is written by a run in its own folder, so its paths start there.
    """
    from embedlint.suppress.baseline import split_recorded

    if not (settings.revision or os.path.exists(path) or left_out_content(path)):
        raise UsageError(f"there is no baseline at {path}; --write-baseline makes one when run in {settings.folder}/")
    baseline = baseline_under(settings, os.path.normpath(path))
    items: list[Finding | Unchecked] = [*triage.findings, *triage.unchecked]
    seen_from_folder = [_seen_from(settings.folder, item) for item in items]
    matched = set(split_recorded(seen_from_folder, baseline, ())[1])
    recorded = {item for item, seen in zip(items, seen_from_folder, strict=True) if seen in matched}
    return Triage(
        [finding for finding in triage.findings if finding not in recorded],
        [item for item in triage.unchecked if item not in recorded],
        triage.hidden + [Hidden(item, Means.BASELINE) for item in items if item in recorded],
    )


def _seen_from(folder: str, item: Finding | Unchecked) -> Finding | Unchecked:
    if isinstance(item, Unchecked):
        return replace(item, path=item.path.removeprefix(f"{folder}/"))
    span = item.primary.span
    source = Source(span.path.removeprefix(f"{folder}/"), span.source.text)
    primary = replace(item.primary, span=span._replace(source=source))
    return replace(item, primary=primary, message=item.message.replace(f"{folder}/", ""))
