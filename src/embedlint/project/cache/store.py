"""This module keeps the cache's files in the user's cache folder. A fault in them costs only time."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1
from typing import Any

import ahocorasick_rs

from embedlint import __version__
from embedlint.core.atomic_file import replace_file
from embedlint.core.errors import UsageError

MAX_BYTES = 100_000_000
MAX_FILES = 200
_USUAL_HOMES = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}


class Store:
    """A store holds one project's entries."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder, self._root, self._build = folder, root, _build()

    def load(self, name: str) -> Any:
        """Return a stored value, or `None` if it is missing or damaged, or if another build wrote it."""
        with suppress(OSError), open(self._path(name), "rb") as file:
            seal, body = file.readline(), file.read(MAX_BYTES)
            if seal == self._seal(body):
                with suppress(OSError):
                    os.utime(file.name)
                return json.loads(body)
        return None

    def save(self, name: str, data: object) -> None:
        body = json.dumps(data, separators=(",", ":")).encode()
        with suppress(OSError, UsageError):
            os.makedirs(self._folder, 0o700, exist_ok=True)
            replace_file(self._path(name), self._seal(body) + body)
            self._evict()

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, f"{digest_of(os.fsencode(self._root))}.{name}")

    def _seal(self, body: bytes) -> bytes:
        return f"{digest_of(self._build + body)}\n".encode()

    def _evict(self) -> None:
        """Delete the entries that were used longest ago."""
        with os.scandir(self._folder) as entries:
            newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns)
        size = 0
        for count, entry in enumerate(newest_first, 1):
            size += entry.stat().st_size
            if size > MAX_BYTES or count > MAX_FILES:
                os.remove(entry)


def store_for(root: str) -> Store | None:
    """Return a project's store.

    There is none where it would lie in the project, since a pull request could then bring its own verdict.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(_USUAL_HOMES.get(sys.platform, "~/.cache"))
    folder = os.path.join(home, "embedlint")
    inside = os.path.join(os.path.realpath(root), "")
    is_inside = any(f"{place(folder)}{os.sep}".startswith(inside) for place in (os.path.realpath, os.path.abspath))
    return Store(folder, root) if os.path.isabs(folder) and not is_inside else None


def digest_of(data: bytes) -> str:
    """Return the name that git gives to this content, so that a revision's files need not be read to be recognised."""
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _build() -> bytes:
    """Identify this build.

    Installed from git, many builds share one version. Installing any library touches the folder that holds them.
    """
    package, libraries = os.path.dirname(sys.modules["embedlint"].__file__ or ""), f"{ahocorasick_rs.__path__[0]}/.."
    return repr((__version__, sys.version, os.stat(libraries).st_mtime_ns, sorted(_stamps_in(package)))).encode()


def _stamps_in(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _stamps_in(entry.path)
