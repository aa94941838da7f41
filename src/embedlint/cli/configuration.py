"""This module reads the configuration and the baseline that a run uses, from the disk or from a revision."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.source import Source, decode
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.revision import open_revision
from embedlint.project.settings import PolicyRevision, Settings
from embedlint.project.tree import Tree, Unreadable

if TYPE_CHECKING:
    from embedlint.suppress.baseline import BaselineEntry

CONFIG_NAME = ".embedlint.yaml"


def settings_at(options: argparse.Namespace, folder: Folder) -> Settings:
    root = Path(folder.root)
    if getattr(options, "policy_from", None) and (settings := _settings_from_revision(options, folder.root)):
        return settings
    if options.config is not None:
        file = existing_path(options.config)
        refuse_untracked(options, options.config)
    elif has_config(options, root):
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


def settings_in(tree: Tree, options: argparse.Namespace) -> Settings:
    """Read the settings that a revision holds."""
    path = path_in(tree, options.config) if options.config else CONFIG_NAME
    return read_settings_file(tree, path) if tree.is_file(path) else Settings()


def read_settings_file(tree: Tree, path: str, folder: str = "") -> Settings:
    from embedlint.project.config_file import read_settings

    return read_settings(Source(path, decode(tree.load(path))), tree, folder)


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


def has_config(options: argparse.Namespace, folder: Path) -> bool:
    return (folder / CONFIG_NAME).exists() and (not options.tracked or _is_tracked(folder / CONFIG_NAME))


def refuse_untracked(options: argparse.Namespace, path: str) -> None:
    """Refuse an untracked file under --tracked, since it must not decide whether a commit without it passes."""
    file = Path(path).resolve()
    if options.tracked and file.exists() and repository_of(file.parent) and not _is_tracked(file):
        raise UsageError(f"git does not track {path}, so --tracked cannot use it; `git add` it")


def _is_tracked(file: Path) -> bool:
    return file.name in Folder(str(file.parent), tracked_only=True).listing().files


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


def existing_path(path: str) -> Path:
    if path.lower().startswith(("http://", "https://")):
        address = re.sub(r"(?<=//).*@", "", path).partition("?")[0]  # without a password or a token
        raise UsageError(f"this command reads files; for a running site use `embedlint crawl {address}`")
    if not os.path.exists(path):
        raise UsageError(f"there is no file or folder named `{path}`")
    place = Path(path)
    return place.resolve() if place.is_dir() else place.parent.resolve() / place.name
