"""This module runs git for an answer. Nothing here writes to a repository."""

from __future__ import annotations

import os
import subprocess
import weakref
from functools import lru_cache

from embedlint.project.tree import MAX_FILE_BYTES, TOO_LARGE, Unreadable

# A repository's own fsmonitor setting names a program, and we run none of the project's.
GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
NOT_FETCHED = "this clone lacks its content; fetch without --filter"


def git_environment() -> dict[str, str]:
    environment = {**os.environ, "GIT_NO_LAZY_FETCH": "1"}
    # A hook in a linked worktree gets this variable alone, and git would then take `root` for the top of the tree.
    if "GIT_WORK_TREE" not in environment:
        environment.pop("GIT_DIR", None)
    return environment


def ask_git(root: str, *arguments: str) -> bytes | None:
    """Return git's output, or `None` where there is no git, no repository or no answer."""
    try:
        done = subprocess.run([*GIT, *arguments], cwd=root, env=git_environment(), capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout


def git_text(root: str, *arguments: str) -> str:
    """Return git's answer as text, which is empty where it gives none."""
    return os.fsdecode(ask_git(root, *arguments) or b"").strip()


class ObjectReader:
    """A reader reads a repository's blobs through one git process, which ends with the reader."""

    def __init__(self, repository: str) -> None:
        command, pipe = [*GIT, "cat-file", "--batch"], subprocess.PIPE
        self._process = subprocess.Popen(command, cwd=repository, env=git_environment(), stdin=pipe, stdout=pipe)
        weakref.finalize(self, self._process.communicate)

    def read(self, name: str) -> bytes:
        questions, answers = self._process.stdin, self._process.stdout
        assert questions and answers
        questions.write(f"{name}\n".encode())
        questions.flush()
        size = answers.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            raise Unreadable(NOT_FETCHED)
        data = answers.read(int(size) + 1)[:-1]
        if len(data) > MAX_FILE_BYTES:
            raise Unreadable(TOO_LARGE)
        return data


@lru_cache(maxsize=8)
def object_reader(repository: str) -> ObjectReader:
    """Return a repository's reader. Only the last few are kept, so that a long-lived process piles up no others."""
    return ObjectReader(repository)
