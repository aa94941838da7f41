"""This module applies the `.embedlint.yaml` files of subfolders.

The whole project is judged once under the top file, and once under each nested file laid over those above it. A run
speaks for the files in its own folder. It also keeps its policy findings in the folders below, which is why no key of a
nested file can lift `approved` or `required`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial

from embedlint.cli.configuration import CONFIG_NAME, baseline_under, left_out_content, read_settings_file
from embedlint.core.errors import UsageError
from embedlint.core.findings import Finding
from embedlint.core.source import Source, Unchecked
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, lineage
from embedlint.project.revision import open_revision
from embedlint.project.settings import POLICY_RULES, Settings
from embedlint.project.tree import Unreadable
from embedlint.suppress.hidden import Hidden, Means, Triage, paths_of


def nested_settings(project: Project) -> list[Settings]:
    """Return the settings of each subfolder that has a file, joined with those of the folders above it."""
    top = project.settings
    if top.revision:
        project = Project(open_revision(*top.revision), top)
    already_read = {source.path for source in top.sources}
    by_folder = {"": top}
    for path in sorted(project.named(CONFIG_NAME), key=folder_of):
        folder = folder_of(path)
        if folder in by_folder or path in already_read:
            continue
        try:
            own = read_settings_file(project.tree, path, folder)
        except Unreadable as cause:
            raise UsageError(f"{path} cannot be read: {cause}") from cause
        above = next(by_folder[parent] for parent in lineage(folder) if parent in by_folder)
        by_folder[folder] = _laid_over(above, own)
    return [settings for folder, settings in by_folder.items() if folder]


def with_nested_sites(project: Project) -> Project:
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


def configured_projects(project: Project) -> list[Project]:
    """Return the project under its own configuration, and then under that of each subfolder."""
    return [project, *map(project.with_settings, nested_settings(project))]


def under_each_file(project: Project) -> Iterator[tuple[Project, Callable[[str], bool]]]:
    """Yield the project under each configuration file, with a test for the paths to which that file is the nearest."""
    projects = configured_projects(project)
    folders = {configured.settings.folder for configured in projects}

    def is_nearest(folder: str, path: str) -> bool:
        return _nearest(folders, path) == folder

    for configured in projects:
        yield configured, partial(is_nearest, configured.settings.folder)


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
        own = triage.where(partial(_speaks_for, settings, owner_of))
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


def _speaks_for(settings: Settings, owner_of: Callable[[str], str], item: Finding | Unchecked) -> bool:
    if isinstance(item, Unchecked):
        # What cannot be checked against a policy must not be explained away by a file below it.
        reaches_down = bool(settings.approved or settings.required)
    else:
        reaches_down = item.rule in POLICY_RULES
    paths = paths_of(item) if settings.folder else paths_of(item)[:1]
    return any(
        is_within(path, settings.folder) if reaches_down else owner_of(path) == settings.folder for path in paths
    )


def _after_baseline(triage: Triage, path: str, settings: Settings) -> Triage:
    """Hide what a subfolder's baseline records.

    A nested baseline is written by a run in its own folder, so its paths start there.
    """
    from embedlint.suppress.baseline import recorded_among

    if not (settings.revision or os.path.exists(path) or left_out_content(path)):
        raise UsageError(f"there is no baseline at {path}; --write-baseline makes one when run in {settings.folder}/")
    baseline = baseline_under(settings, os.path.normpath(path))
    originals = {_seen_from(settings.folder, item): item for item in triage.shown}
    return triage.hiding([Hidden(originals[item], Means.BASELINE) for item in recorded_among(originals, baseline)])


def _seen_from(folder: str, item: Finding | Unchecked) -> Finding | Unchecked:
    if isinstance(item, Unchecked):
        return replace(item, path=item.path.removeprefix(f"{folder}/"))
    span = item.primary.span
    source = Source(span.path.removeprefix(f"{folder}/"), span.source.text)
    primary = replace(item.primary, span=span._replace(source=source))
    site_folders = tuple(
        "" if is_within(folder, site) else site.removeprefix(f"{folder}/") for site in item.site_folders
    )
    return replace(item, primary=primary, message=item.message.replace(f"{folder}/", ""), site_folders=site_folders)
