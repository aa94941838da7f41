"""This module opens the two sides of `diff`, each a git revision, a folder or a HAR file, and compares them."""

from __future__ import annotations

import argparse
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from embedlint.cli.analysis import analyse, is_har
from embedlint.cli.configuration import CONFIG_NAME, settings_at, settings_in
from embedlint.cli.nested import nested_settings
from embedlint.core.errors import UsageError
from embedlint.core.source import Unchecked
from embedlint.inventory.change import Comparison
from embedlint.inventory.policies import Policies
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.git import ask_git
from embedlint.project.revision import Revision, former_folder, merge_base, open_revision, submodule_commits
from embedlint.project.settings import Settings
from embedlint.project.tree import Unreadable

if TYPE_CHECKING:
    from embedlint.inventory.state import ProjectState

_Secrets = frozenset[str]  # the values that no output may hold
_Side = Project | str  # a string is the path of a HAR file


def side_names(root: Path, old: str, new: str | None) -> tuple[str, str | None]:
    """Expand git's ranges: `A...B` is B against its merge base with A, and `A..B` is B against A."""
    parts = re.fullmatch(r"([^.].*?)?(\.\.\.?)([^./].*)?", old)
    if parts is None or os.path.exists(old) or is_har(old):
        return old, new
    if new is not None:
        raise UsageError(f"`{old}` names both sides, so `{new}` is one too many")
    first, second = parts[1] or "HEAD", parts[3] or "HEAD"
    # The suffix keeps a branch from being taken for a folder of the same name.
    return merge_base(str(root), first, second) if parts[2] == "..." else f"{first}~0", f"{second}~0"


def compare_sides(
    options: argparse.Namespace, root: Path, old_name: str, new_name: str | None
) -> tuple[Comparison, _Secrets]:
    """Compare two sides. With no `new_name`, the new side is the working tree."""
    new = _open_side(options, root, new_name, None)
    old = _open_side(options, root, old_name, new)
    projects = [side for side in (old, new) if isinstance(side, Project)]
    reconfigured = _under_old_settings(*projects) if len(projects) == 2 else None
    nested = _under_nested_descriptions(*projects) if len(projects) == 2 else {}

    def compute() -> tuple[Comparison, _Secrets]:
        from embedlint.inventory.difference import compare

        (before, old_secrets), (after, new_secrets) = _state(old, options), _state(new, options)
        as_before = _state(reconfigured, options)[0] if reconfigured else None
        subfolders = {folder: (_bare_state(one), _bare_state(other)) for folder, (one, other) in nested.items()}
        comparison = compare(before, after, as_before, subfolders)
        return comparison, old_secrets | new_secrets

    if options.no_cache or len(projects) < 2 or reconfigured or nested:
        return compute()
    from embedlint.project.cache.runs import remembered

    terms = [(submodule_commits(project.tree), _nested_settings(project)) for project in projects]
    expires = min(settings.valid_until() for settings in (projects[0].settings, *terms[0][1]))
    return remembered("diff", projects, terms, compute, lambda result: expires if _is_reusable(result[0]) else 0)


def _is_reusable(comparison: Comparison) -> bool:
    """Return whether a result may be cached. The cache cannot see an edit of a file that is unreadable."""
    return not any(item.is_failure or item.broken for item in comparison.unchecked)


def _open_side(options: argparse.Namespace, root: Path, name: str | None, newer: _Side | None) -> _Side:
    if name and is_har(name):
        return name
    if name is None or _is_folder(root, name):
        folder = Folder(str(root if name is None else Path(name).resolve()), options.tracked)
        return Project(folder, _with_baseline(settings_at(options, folder), options))
    revision = open_revision(str(root), name)
    remarks = []
    if isinstance(newer, Project) and not revision.listing().files:
        former = former_folder(str(root), name, newer.files)
        if former:
            revision = open_revision(str(root), name, former)
        outcome = f"its folder `{former}` is compared" if former else "everything counts as new"
        remarks.append(Unchecked(".", None, f"{name} has no files in `{root.name}`, so {outcome}", broken=True))
    project = _project_at(revision, name, options)
    for remark in remarks:
        project.note(remark)
    return project


def _project_at(revision: Revision, name: str, options: argparse.Namespace) -> Project:
    try:
        return Project(revision, _with_baseline(settings_in(revision, options), options))
    except (UsageError, Unreadable) as error:
        # The change at hand may be the one that repairs the configuration.
        project = Project(revision)
        project.note(Unchecked(CONFIG_NAME, None, f"{name} is read without it: {error}", broken=True))
        return project


def _with_baseline(settings: Settings, options: argparse.Namespace) -> Settings:
    return replace(settings, baseline=os.path.abspath(options.baseline)) if options.baseline else settings


def _nested_settings(project: Project) -> list[Settings]:
    try:
        return nested_settings(project)
    except UsageError as error:
        project.note(Unchecked(".", None, f"the subfolders' configurations are not compared: {error}", broken=True))
        return []


def _under_nested_descriptions(old: Project, new: Project) -> dict[str, tuple[Project, Project]]:
    """Return both sides as each subfolder sees them whose own file adds `sites`, `variables` or `include`."""
    before, after = (Policies(side.settings, _nested_settings(side)) for side in (old, new))
    folders = {
        settings.folder
        for top, nested in (before, after)
        for settings in nested
        if (settings.sites, settings.variables, settings.include) != (top.sites, top.variables, top.include)
    }
    return {
        folder: (old.with_settings(before.nearest(folder)), new.with_settings(after.nearest(folder)))
        for folder in sorted(folders)
    }


def _under_old_settings(old: Project, new: Project) -> Project | None:
    """Return the new files under the old `sites` and `variables`, if those differ and still name existing files."""
    before, after = old.settings, new.settings
    if not (before.sites or after.sites or before.variables != after.variables):
        return None
    if [source.text for source in before.sources] == [source.text for source in after.sources]:
        return None
    sites = before.sites
    named = [path for site in sites for path in (site.folder, site.root, *site.headers_from, *site.routes.values())]
    if not all(path in new.files or path in new.folders for path in named if path):
        return None
    return new.with_settings(replace(after, sites=sites, variables=before.variables))


def _state(side: _Side, options: argparse.Namespace) -> tuple[ProjectState, _Secrets]:
    from embedlint.inventory.state import ProjectState

    if isinstance(side, str):
        model, secrets, _ = analyse(options, [side])
        return ProjectState(model), secrets
    nested = _nested_settings(side)  # first, so that the model lists a file that is faulty
    return replace(_bare_state(side), nested_settings=nested), frozenset()


def _bare_state(project: Project) -> ProjectState:
    from embedlint.inventory.state import ProjectState
    from embedlint.pages.checkout import model_of

    return ProjectState(model_of(project), project, submodule_commits(project.tree))


def _is_folder(root: Path, name: str) -> bool:
    if not os.path.isdir(name):
        return False
    if ask_git(str(root), "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name):
        raise UsageError(f"`{name}` is both a folder and a revision; write `./{name}` or `{name}~0`")
    return True
