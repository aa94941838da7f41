"""This module reads a project's files as they are on disk."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from functools import cached_property

from embedlint.core.errors import UsageError
from embedlint.core.records import record
from embedlint.core.source import decode
from embedlint.project.git import ask_git, object_reader
from embedlint.project.paths import is_pattern, path_matcher
from embedlint.project.tree import (
    LEAVES_PROJECT,
    LINK_MODE,
    MAX_FILE_BYTES,
    NESTED_REPOSITORY,
    SUBMODULE,
    SUBMODULE_MODE,
    TOO_LARGE,
    UNLISTED,
    Listing,
    Unreadable,
)

NEVER_ENTERED = frozenset({".git", "node_modules", ".venv", "__pycache__"})
_PERHAPS_LINK = "link"
_CLOCK_TICK = 2 * 10**9  # nanoseconds, on the coarsest file systems
_KINDS = {LINK_MODE: _PERHAPS_LINK, SUBMODULE_MODE: SUBMODULE}


@record
class Folder:
    root: str
    tracked_only: bool = False

    @cached_property
    def _git_listing(self) -> bytes | None:
        untracked = [] if self.tracked_only else ["--others", "--exclude-standard"]
        return ask_git(self.root, "ls-files", "-z", "-t", "--stage", *untracked)

    @cached_property
    def _left_out(self) -> dict[str, str]:
        """Return the object of each file that a sparse checkout does not put on disk."""
        entries = re.findall(rb"(?:^|\0)S 100\d+ (\w+) \d\t([^\0]+)", self._git_listing or b"")
        return {os.fsdecode(path): name.decode() for name, path in entries}

    def listing(self) -> Listing:
        """List the files, less those that `.gitignore` names."""
        answer = self._git_listing
        if answer is None and self.tracked_only:
            raise UsageError(f"--tracked needs a git repository, and git found none at {self.root}")
        # A folder that the enclosing repository ignores lists as empty, yet the user pointed at it.
        entries = dict(_parsed(answer or b"") if answer or self.tracked_only else _walk(self.root, "", ()))
        gaps = {path: cause for path, kind in entries.items() if kind and (cause := self._gap(path, kind))}
        return Listing(sorted(entries.keys() - gaps.keys()), gaps)

    def nested_files(self, folder: str) -> list[str]:
        full = os.path.join(self.root, folder)
        return Folder(full).listing().files if os.path.exists(os.path.join(full, ".git")) else []

    def _gap(self, path: str, kind: str) -> str | None:
        if kind != _PERHAPS_LINK:
            return kind
        return LEAVES_PROJECT if os.path.isdir(os.path.join(self.root, path)) and not self._holds(path) else None

    def _holds(self, path: str) -> bool:
        real = os.path.join(os.path.realpath(os.path.join(self.root, path)), "")
        return real.startswith(os.path.join(os.path.realpath(self.root), ""))

    def load(self, path: str) -> bytes:
        full = os.path.join(self.root, path)
        try:
            status = os.lstat(full)
            if stat.S_ISLNK(status.st_mode):
                status = os.stat(full)
                if stat.S_ISREG(status.st_mode) and not self._holds(path):
                    raise Unreadable(LEAVES_PROJECT)
            if not stat.S_ISREG(status.st_mode):
                return b""
            if status.st_size > MAX_FILE_BYTES:
                raise Unreadable(TOO_LARGE)
            with open(full, "rb", buffering=0) as file:
                return file.readall()
        except FileNotFoundError:
            return object_reader(self.root).read(self._left_out[path]) if path in self._left_out else b""
        except OSError as error:
            raise Unreadable(error.strerror or str(error)) from error

    def stamp(self, path: str) -> str:
        """Identify a file's content by its status.

        Git's index would not do: it calls a file unchanged when only its line ends differ, and runs filters to find
        out.
        """
        try:
            status = os.lstat(f"{self.root}/{path}")
        except OSError:
            return ""
        # A file that was just written could be written again, and keep its times.
        if not stat.S_ISREG(status.st_mode) or time.time_ns() - status.st_ctime_ns < _CLOCK_TICK:
            return ""
        return f"{path}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    def is_file(self, path: str) -> bool:
        return os.path.isfile(os.path.join(self.root, path)) or path in self._left_out

    def is_folder(self, path: str) -> bool:
        is_on_disk = os.path.isdir(os.path.join(self.root, path))
        return is_on_disk or any(file.startswith(f"{path}/") for file in self._left_out)


def _parsed(answer: bytes) -> Iterator[tuple[str, str]]:
    """Yield each path with its kind, which is empty for a plain file."""
    for line in filter(None, os.fsdecode(answer).split("\0")):
        if line[0] != "?":
            yield line.partition("\t")[2], _KINDS.get(line[2:8], "")
        else:
            yield line[2:].rstrip("/"), NESTED_REPOSITORY if line.endswith("/") else _PERHAPS_LINK


_Ignore = tuple[str, Callable[[str], bool | None]]


def _walk(root: str, folder: str, ignores: tuple[_Ignore, ...]) -> Iterator[tuple[str, str]]:
    try:
        with os.scandir(os.path.join(root, folder)) as scan:
            entries = {entry.name: entry for entry in scan}
        if ".gitignore" in entries and entries[".gitignore"].is_file():
            with open(entries[".gitignore"], "rb") as file:
                ignores = ((folder, path_matcher(filter(is_pattern, decode(file.read()).splitlines()))), *ignores)
    except OSError:
        yield folder.rstrip("/"), UNLISTED
        return
    for name, entry in entries.items():
        is_folder = entry.is_dir(follow_symlinks=False)
        path = folder + name + ("/" if is_folder else "")
        verdicts = (ignored(path[len(base) :]) for base, ignored in ignores)
        if name in NEVER_ENTERED or next((verdict for verdict in verdicts if verdict is not None), False):
            continue
        if is_folder:
            yield from _walk(root, path, ignores)
        else:
            yield path, _PERHAPS_LINK if entry.is_symlink() else ""
