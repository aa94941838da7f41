"""This module reads a revision's files from git's objects, so that the working tree stays as it is."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from embedlint.core.errors import UsageError
from embedlint.project.folder import Folder
from embedlint.project.git import NOT_FETCHED, ask_git, git_text, object_reader
from embedlint.project.paths import folder_of, join, lineage
from embedlint.project.tree import (
    LEAVES_PROJECT,
    LINK_MODE,
    MAX_FILE_BYTES,
    SUBMODULE,
    SUBMODULE_MODE,
    TOO_LARGE,
    Listing,
    Tree,
    Unreadable,
)

_MAX_LINKS = 8
_DEEPEN = "`git fetch --unshallow`, or `fetch-depth: 0` for actions/checkout"


class _TreeEntry(NamedTuple):
    mode: str
    name: str  # of the object
    size: int
    repository: str  # the folder on disk from which git finds the object

    def read(self) -> bytes:
        return object_reader(self.repository).read(self.name)


class Revision:
    def __init__(self, root: str, commit: str, entries: dict[str, _TreeEntry]) -> None:
        self.root, self.commit, self._entries = root, commit, entries
        self.submodule_commits = {path: entry.name for path, entry in entries.items() if entry.mode == SUBMODULE_MODE}
        self._files = sorted(entries.keys() - self.submodule_commits.keys())
        self._folders = {parent for folder in set(map(folder_of, entries)) for parent in lineage(folder)}
        self._folders.update(self.submodule_commits)

    def listing(self) -> Listing:
        return Listing(self._files, dict.fromkeys(self.submodule_commits, SUBMODULE))

    def nested_files(self, folder: str) -> list[str]:
        """List a submodule's files from its own clone, if that is checked out and holds the commit."""
        clone = os.path.join(self.root, folder)
        if not os.path.exists(os.path.join(clone, ".git")):
            return []
        entries = _entries_of(clone, self.submodule_commits[folder]) or {}
        self._entries.update({f"{folder}/{path}": entry for path, entry in entries.items()})
        return sorted(path for path, entry in entries.items() if entry.mode != SUBMODULE_MODE)

    def load(self, path: str) -> bytes:
        if _is_outside(path):
            tree, inner_path = self._tree_around(path)
            return tree.load(inner_path)
        entry = self._entries.get(self._followed(path))
        if entry is None or entry.mode in (LINK_MODE, SUBMODULE_MODE):
            return b""
        if entry.size > MAX_FILE_BYTES:
            raise Unreadable(TOO_LARGE)
        return entry.read()

    def stamp(self, path: str) -> str:
        entry = self._entries.get(path)
        return entry.name if entry and entry.mode != LINK_MODE else ""

    def is_file(self, path: str) -> bool:
        if _is_outside(path):
            tree, inner_path = self._tree_around(path)
            return tree.is_file(inner_path)
        return path in self._entries

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def _tree_around(self, path: str) -> tuple[Tree, str]:
        """Return the tree that holds a path outside the project, such as a shared configuration, and its path there.

        The rest of the repository is read from the same commit. Anything beyond that is read as it is now.
        """
        from_top = os.path.relpath(os.path.join(self.root, path), self._whole_repository.root).replace(os.sep, "/")
        return (Folder(self.root), path) if _is_outside(from_top) else (self._whole_repository, from_top)

    @cached_property
    def _whole_repository(self) -> Revision:
        return open_revision(_top_of(self.root), self.commit)

    def _followed(self, path: str) -> str:
        for _ in range(_MAX_LINKS):
            entry = self._entries.get(path)
            if entry is None or entry.mode != LINK_MODE:
                break
            target = os.fsdecode(entry.read())
            path = join(folder_of(path), target)
            if target.startswith("/") or _is_outside(path):
                raise Unreadable(LEAVES_PROJECT)
        return path


def _is_outside(path: str) -> bool:
    return os.path.isabs(path) or path.partition("/")[0] == ".."


def open_revision(root: str, name: str, folder: str | None = None) -> Revision:
    """Open the files below `root`, which may be a subfolder of the repository.

    `folder` is where the revision has them, from the top of the repository, if they have moved since.
    """
    commit = _resolve(root, name)
    entries = _entries_of(root, commit, folder)
    if entries is None:
        raise UsageError(f"the files of `{name}` cannot be listed: {NOT_FETCHED}")
    return Revision(root, commit, entries)


def merge_base(root: str, first: str, second: str) -> str:
    if found := git_text(root, "merge-base", _resolve(root, first), _resolve(root, second)):
        return found
    advice = f"; this clone is shallow, so get the history with {_DEEPEN}" if is_shallow(root) else ""
    raise UsageError(f"`{first}` and `{second}` have no common ancestor{advice}")


def is_shallow(root: str) -> bool:
    return git_text(root, "rev-parse", "--is-shallow-repository") == "true"


def former_folder(root: str, name: str, files: Collection[str]) -> str | None:
    """Return the folder of a revision that was since renamed to `root`: the vanished one with most of `files`."""
    top = _top_of(root)
    matches: Counter[str] = Counter()
    for path in _entries_of(top, _resolve(root, name)) or ():
        matches.update(folder for folder in lineage(folder_of(path)) if path[len(folder) + 1 :] in files)
    return next((folder for folder, _ in matches.most_common() if not os.path.exists(f"{top}/{folder}/")), None)


def submodule_commits(tree: Tree) -> Mapping[str, str]:
    """Return the commit of each submodule, which for a folder is the one that is checked out, if any is."""
    if isinstance(tree, Revision):
        return tree.submodule_commits
    commits = {}
    for folder in (folder for folder, cause in tree.listing().gaps.items() if cause == SUBMODULE):
        clone = os.path.join(tree.root, folder)
        where, name = (clone, "HEAD") if os.path.exists(os.path.join(clone, ".git")) else (tree.root, f":./{folder}")
        commits[folder] = git_text(where, "rev-parse", name)
    return commits


def content_id(tree: Tree, path: str) -> str:
    """Return git's name for a file's content, even if it is too large to read or missing from the clone."""
    if isinstance(tree, Revision):
        return tree.stamp(path)
    return git_text(tree.root, "hash-object", "--no-filters", "--", path)


def _top_of(root: str) -> str:
    return git_text(root, "rev-parse", "--show-toplevel")


def _resolve(root: str, name: str) -> str:
    found = None if name.startswith("-") else git_text(root, "rev-parse", "--verify", "--quiet", name)
    if not found:
        raise UsageError(_why_missing(root, name))
    return found


def _entries_of(repository: str, commit: str, folder: str | None = None) -> dict[str, _TreeEntry] | None:
    tree = [commit] if folder is None else ["--full-tree", f"{commit}:{folder}"]
    listed = ask_git(repository, "ls-tree", "-r", "-z", "--long", *tree)
    if listed is None:
        return None
    entries = {}
    for line in filter(None, os.fsdecode(listed).split("\0")):
        facts, _, path = line.partition("\t")
        mode, _, object_name, size = facts.split()
        entries[path] = _TreeEntry(mode, object_name, int(size) if size.isdigit() else 0, repository)
    return entries


def _why_missing(root: str, name: str) -> str:
    if ask_git(root, "rev-parse", "--git-dir") is None:
        return f"`{name}` is no folder or HAR file, and there is no git repository at {root} to look it up in"
    fetch = "git fetch origin"
    if name.startswith("origin/") and name.replace("/", "").replace("-", "").isalnum():
        fetch += f" {name.removeprefix('origin/')}:refs/remotes/{name}"
    if is_shallow(root):
        return f"this clone is shallow and lacks `{name}`; get it with `{fetch}`, {_DEEPEN}"
    return f"`{name}` is no revision, folder or HAR file; if it is on a remote, get it with `{fetch}`"
