"""This module turns the command line's paths and flags into a project and its settings."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from embedlint.cli.configuration import CONFIG_NAME, existing_path, has_config, settings_at
from embedlint.core.errors import UsageError
from embedlint.project.drafts import FolderWithDrafts
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.git import ask_git
from embedlint.project.paths import folder_of, is_within, lineage
from embedlint.project.settings import Settings
from embedlint.project.tree import Tree


class NamedProject(Project):
    """This is a project as the user pointed at it. What they name is read, even if ignored, skipped or excluded."""

    def __init__(self, tree: Tree, settings: Settings, named: Sequence[str] = ()) -> None:
        super().__init__(tree, settings)
        self.named_paths = named
        self._tracked_only = isinstance(tree, Folder) and tree.tracked_only
        for path in named:
            if path and not any(is_within(linted, path) for linted in self.paths):
                self._admit(path)

    def _admit(self, path: str) -> None:
        full = os.path.join(self.root, path)
        if os.path.isdir(full):
            inner = Project(Folder(full, self._tracked_only))
            files, linted = ([f"{path}/{name}" for name in names] for names in (inner.files, inner.paths))
        else:
            files = linted = [path] if path in self.files or not self._tracked_only else []
        self.files = self.files.union(files)
        self.folders = self.folders.union(*map(lineage, set(map(folder_of, files))))
        self.paths = tuple(sorted({*self.paths, *linted}))
        self.unchecked = {item: None for item in self.unchecked if not (linted and item.path == path)}

    def covers(self, path: str) -> bool:
        """Return whether the user asked about this file."""
        return not self.named_paths or any(is_within(path, named) for named in self.named_paths)

    def with_drafts(self, drafts: Mapping[str, str]) -> NamedProject:
        """Return the project as it would be if these files were rewritten."""
        return NamedProject(FolderWithDrafts(self.root, self._tracked_only, drafts), self.settings, self.named_paths)

    def with_settings(self, settings: Settings) -> NamedProject:
        return NamedProject(self.tree, settings, self.named_paths)


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("project")
    group.add_argument("--root", metavar="DIR", help=f"default: the nearest folder with {CONFIG_NAME} or .git")
    group.add_argument("--config", metavar="FILE", help=f"default: {CONFIG_NAME} in the root, if there is one")
    group.add_argument("--tracked", action="store_true", help="read only the files that git tracks")
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def open_project(options: argparse.Namespace, paths: Sequence[str] = ()) -> NamedProject:
    places = [existing_path(path) for path in paths]
    root = find_root(options, places)
    named = []
    for path, place in zip(paths, places, strict=True):
        if not place.is_relative_to(root):
            raise UsageError(f"{path} is outside the project root, {root}")
        named.append("/".join(place.relative_to(root).parts))
    folder = Folder(str(root), options.tracked)
    return NamedProject(folder, settings_at(options, folder), named)


def load_settings(options: argparse.Namespace) -> Settings:
    """Read the settings alone, for a site that is not read from files."""
    return settings_at(options, Folder(str(find_root(options, []))))


def find_root(options: argparse.Namespace, places: Sequence[Path]) -> Path:
    if options.root is not None:
        if not os.path.isdir(options.root):
            raise UsageError(f"--root: there is no folder named `{options.root}`")
        return Path(options.root).resolve()
    folders = [place if place.is_dir() else place.parent for place in places]
    start = Path(os.path.commonpath(folders)) if folders else Path.cwd()
    return next((above for above in (start, *start.parents) if _is_root(options, above)), start)


def _is_root(options: argparse.Namespace, folder: Path) -> bool:
    if (folder / ".git").exists():
        return True
    # A new file in a subfolder must not become the root, and so take the place of the revision's policy.
    if (name := getattr(options, "policy_from", None)) and not name.startswith("-"):
        return ask_git(str(folder), "cat-file", "-e", f"{name}:./{CONFIG_NAME}") is not None
    return has_config(options, folder)
