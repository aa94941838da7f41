"""From the sides of `diff`, each a git revision, a folder or a HAR file, to their difference."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from embedlint.cli.analysis import analyse, is_har
from embedlint.cli.project_options import CONFIG_NAME, parse_settings, settings_at
from embedlint.core.errors import UsageError
from embedlint.core.source import Source, Unchecked, decode
from embedlint.inventory.change import Difference
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.git import ask_git
from embedlint.project.revision import open_revision
from embedlint.project.settings import Settings
from embedlint.project.tree import Tree, Unreadable

if TYPE_CHECKING:
    from embedlint.inventory.difference import State

_Secrets = frozenset[str]  # that no output may hold


def difference_between(
    options: argparse.Namespace, root: Path, names: Sequence[str | None]
) -> tuple[Difference, _Secrets]:
    """No name stands for the working tree."""
    with ExitStack() as held:
        sides = [name if name and is_har(name) else _project(options, root, name, held) for name in names]
        projects = [side for side in sides if isinstance(side, Project)]

        def compute() -> tuple[Difference, _Secrets]:
            from embedlint.inventory.difference import difference

            (old, old_secrets), (new, new_secrets) = (_state(side, options) for side in sides)
            found = difference(old, new)
            for change in found.changes:
                _ = change.span and change.span.text  # a revision's files can be read only while it is open
            return found, old_secrets | new_secrets

        if options.no_cache or projects != sides:
            return compute()
        from embedlint.project.cache.runs import remembered

        return remembered("diff", projects, (), compute, _expiry)


def _expiry(result: tuple[Difference, _Secrets]) -> float:
    return 0 if any(item.is_failure for item in result[0].unchecked) else inf


def _project(options: argparse.Namespace, root: Path, name: str | None, held: ExitStack) -> Project:
    if name is None or _is_folder(root, name):
        folder = root if name is None else Path(name).resolve()
        return Project(Folder(str(folder), options.tracked), settings_at(options, folder))
    revision = held.enter_context(open_revision(str(root), name))
    try:
        return Project(revision, _settings_in(revision, options))
    except (UsageError, Unreadable) as error:
        # The change at hand may be the one that mends it.
        project = Project(revision)
        project.note(Unchecked(CONFIG_NAME, None, f"{name} is read without it: {error}", broken=True))
        return project


def _state(side: Project | str, options: argparse.Namespace) -> tuple[State, _Secrets]:
    from embedlint.inventory.difference import State
    from embedlint.pages.checkout import model_of

    if isinstance(side, str):
        model, secrets, _ = analyse(options, [side])
        return State(model, is_checkout=False), secrets
    baseline = side.settings.baseline and os.path.relpath(side.settings.baseline, side.root).replace(os.sep, "/")
    model = model_of(side)
    return State(model, True, side.read(baseline) if baseline and side.data(baseline) else None), frozenset()


def _is_folder(root: Path, name: str) -> bool:
    if not os.path.isdir(name):
        return False
    if ask_git(str(root), "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name):
        raise UsageError(f"`{name}` is both a folder and a revision; write `./{name}` or `{name}~0`")
    return True


def _settings_in(tree: Tree, options: argparse.Namespace) -> Settings:
    path = os.path.relpath(os.path.realpath(options.config), tree.root) if options.config else CONFIG_NAME
    path = path.replace(os.sep, "/")
    return parse_settings(Source(path, decode(tree.load(path))), tree) if tree.is_file(path) else Settings()
