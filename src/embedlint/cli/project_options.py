"""From the command line's paths and flags to a project and its settings."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.source import Source, decode
from embedlint.project.drafts import FolderWithDrafts
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.git import ask_git
from embedlint.project.paths import folder_of, is_within, lineage
from embedlint.project.revision import open_revision
from embedlint.project.settings import PolicyRevision, Settings
from embedlint.project.tree import Tree, Unreadable

if TYPE_CHECKING:
    from embedlint.suppress.baseline import BaselineEntry

CONFIG_NAME = ".embedlint.yaml"


class NamedProject(Project):
    """A project as the user pointed at it. What they name is read, even if it is ignored, skipped or excluded."""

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
    places = [_existing(path) for path in paths]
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


def refuse_untracked(options: argparse.Namespace, path: str) -> None:
    """Refuse an untracked file under --tracked, since it must not decide whether a commit without it passes."""
    file = Path(path).resolve()
    if options.tracked and file.exists() and repository_of(file.parent) and not _is_tracked(file):
        raise UsageError(f"git does not track {path}, so --tracked cannot use it; `git add` it")


def left_out_content(path: str | Path) -> bytes | None:
    """Return a file's content from git, if a sparse checkout leaves it out."""
    file = Path(path).resolve()
    if file.exists() or not (top := repository_of(file.parent)):
        return None
    folder, name = Folder(str(top), tracked_only=True), file.relative_to(top).as_posix()
    return folder.load(name) if folder.is_file(name) else None


def refuse_left_out(path: str | Path) -> None:
    """Refuse to write a file afresh that git has, and that a sparse checkout leaves out."""
    if left_out_content(path) is not None:
        raise UsageError(f"this sparse checkout leaves out {os.path.relpath(path)}; add it with `git sparse-checkout`")


def repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def _existing(path: str) -> Path:
    if path.lower().startswith(("http://", "https://")):
        address = re.sub(r"(?<=//).*@", "", path).partition("?")[0]  # without a password or a token
        raise UsageError(f"this command reads files; for a running site use `embedlint crawl {address}`")
    if not os.path.exists(path):
        raise UsageError(f"there is no file or folder named `{path}`")
    place = Path(path)
    return place.resolve() if place.is_dir() else place.parent.resolve() / place.name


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
    return _has_config(options, folder)


def _has_config(options: argparse.Namespace, folder: Path) -> bool:
    return (folder / CONFIG_NAME).exists() and (not options.tracked or _is_tracked(folder / CONFIG_NAME))


def _is_tracked(file: Path) -> bool:
    return file.name in Folder(str(file.parent), tracked_only=True).listing().files


def settings_at(options: argparse.Namespace, folder: Folder) -> Settings:
    root = Path(folder.root)
    if getattr(options, "policy_from", None) and (settings := _settings_from_revision(options, folder.root)):
        return settings
    if options.config is not None:
        file = _existing(options.config)
        refuse_untracked(options, options.config)
    elif _has_config(options, root):
        file = root / CONFIG_NAME
    elif not (root / CONFIG_NAME).exists() and folder.is_file(CONFIG_NAME):
        return settings_in(folder, options)  # a sparse checkout leaves it out
    elif (root / ".embedlint.yml").exists():
        raise UsageError(f".embedlint.yml is not read; rename it to {CONFIG_NAME}")
    else:
        return Settings()
    name = file.relative_to(root).as_posix() if file.is_relative_to(root) else options.config
    from embedlint.project.config_file import read_settings

    settings = read_settings(Source(name, decode(file.read_bytes())), folder)
    for extended in settings.sources[:-1]:
        refuse_untracked(options, str(root / extended.path))
    return settings


def _settings_from_revision(options: argparse.Namespace, root: str) -> Settings | None:
    """Return `None`, and say so, if the revision of `--policy-from` has no configuration and no baseline."""
    if options.write_baseline:
        raise UsageError("--write-baseline cannot be combined with --policy-from, whose baseline is in a revision")
    revision = open_revision(root, options.policy_from)
    named = [path_in(revision, file) for file in (options.config, options.baseline) if file]
    if any(map(revision.is_file, named)) or Project(revision).named(CONFIG_NAME):
        if options.config and not revision.is_file(named[0]):
            raise UsageError(f"--policy-from: {options.policy_from} has no file `{options.config}`")
        return replace(settings_in(revision, options), revision=PolicyRevision(root, revision.commit))
    notice = f"embedlint: {options.policy_from} has no configuration or baseline, so the working tree's are used"
    print(printable(notice), file=sys.stderr)
    return None


def baseline_under(settings: Settings, file: str) -> Counter[BaselineEntry]:
    """Read a baseline from where the settings came from. One that their revision lacks hides nothing."""
    from embedlint.suppress.baseline import parse_baseline, read_baseline

    if settings.revision is None:
        left_out = left_out_content(file)
        return read_baseline(file) if left_out is None else parse_baseline(left_out, file)
    revision = open_revision(*settings.revision)
    path = path_in(revision, file)
    try:
        return parse_baseline(revision.load(path), path) if revision.is_file(path) else Counter()
    except Unreadable as cause:
        raise UsageError(f"the baseline {path} cannot be read: {cause}") from cause


def path_in(tree: Tree, file: str) -> str:
    """Return a file's path from the tree's root. Links inside the project are the tree's to follow, not the disk's."""
    full = os.path.abspath(file)
    if not Path(full).is_relative_to(tree.root):
        full = os.path.realpath(file)
    return os.path.relpath(full, tree.root).replace(os.sep, "/")


def settings_in(tree: Tree, options: argparse.Namespace) -> Settings:
    """Read the settings that a revision holds."""
    path = path_in(tree, options.config) if options.config else CONFIG_NAME
    return read_settings_file(tree, path) if tree.is_file(path) else Settings()


def read_settings_file(tree: Tree, path: str, folder: str = "") -> Settings:
    from embedlint.project.config_file import read_settings

    return read_settings(Source(path, decode(tree.load(path))), tree, folder)
