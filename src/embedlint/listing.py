"""Which files a project has."""

from __future__ import annotations

import os
import subprocess
import warnings
from collections.abc import Callable, Iterable, Iterator

from embedlint.errors import UsageError
from embedlint.source import decode

NEVER_ENTERED = frozenset({".git", "node_modules", ".venv", "__pycache__"})


def list_files(root: str, tracked_only: bool = False) -> list[str]:
    """Sorted paths relative to `root`, with `/`, less what `.gitignore` names."""
    listed = _ask_git(root, tracked_only)
    if listed is None and tracked_only:
        raise UsageError(f"--tracked needs a git repository, and git found none at {root}")
    # A folder that the enclosing repository ignores lists as empty, yet the user pointed at it.
    return sorted(set(listed or ()) if listed or tracked_only else _walk(root, "", ()))


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool | None]:
    """Tests a path against `.gitignore` patterns; `None` when none of them mentions it."""
    lines = list(patterns)
    if not lines:
        return lambda path: None
    from pathspec import GitIgnoreSpec

    with warnings.catch_warnings(action="ignore"):  # `[[slug]]` makes a regular expression that Python frowns at
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
    return lambda path: spec.check_file(path).include


def _ask_git(root: str, tracked_only: bool) -> list[str] | None:
    untracked = [] if tracked_only else ["--others", "--exclude-standard"]
    # A repository's own fsmonitor setting names a program, and we run none of the project's.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", *untracked]
    environment = dict(os.environ)
    # A hook in a linked worktree gets this variable alone, and git would then take `root` for the top of the tree.
    if "GIT_WORK_TREE" not in environment:
        environment.pop("GIT_DIR", None)
    try:
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return [path for path in os.fsdecode(done.stdout).split("\0") if path and not path.endswith("/")]


_Ignore = tuple[str, Callable[[str], bool | None]]


def _walk(root: str, folder: str, ignores: tuple[_Ignore, ...]) -> Iterator[str]:
    try:
        with os.scandir(os.path.join(root, folder)) as scan:
            entries = {entry.name: entry for entry in scan}
        if ".gitignore" in entries and entries[".gitignore"].is_file():
            with open(entries[".gitignore"], "rb") as file:
                ignores = ((folder, path_matcher(decode(file.read()).splitlines())), *ignores)
    except (OSError, ValueError):
        # Listed as it is, so that reading it names the cause.
        yield folder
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
            yield path
