"""This module turns the command line's paths and flags into a project and its settings."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from embedlint.cli.configuration import CONFIG_NAME, existing_path, has_config, settings_at
from embedlint.core.errors import UsageError
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.git import ask_git
from embedlint.project.settings import Settings


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("project")
    group.add_argument("--root", metavar="DIR", help=f"default: the nearest folder with {CONFIG_NAME} or .git")
    group.add_argument("--config", metavar="FILE", help=f"default: {CONFIG_NAME} in the root, if there is one")
    group.add_argument("--tracked", action="store_true", help="read only the files that git tracks")
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def open_project(options: argparse.Namespace, paths: Sequence[str] = ()) -> Project:
    places = [existing_path(path) for path in paths]
    root = find_root(options, places)
    named = []
    for path, place in zip(paths, places, strict=True):
        if not place.is_relative_to(root):
            raise UsageError(f"{path} is outside the project root, {root}")
        named.append("/".join(place.relative_to(root).parts))
    folder = Folder(str(root), options.tracked)
    return Project(folder, settings_at(options, folder), named)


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
