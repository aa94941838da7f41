"""This module defines the interface that a folder and a git revision share as sources of files."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import NamedTuple, Protocol

MAX_FILE_BYTES = 5_000_000
TOO_LARGE = f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB"
LEAVES_PROJECT = "it is a link that leaves the project"
SUBMODULE = "it is a submodule"
NESTED_REPOSITORY = "it is a repository of its own"
UNLISTED = "it cannot be listed"
LINK_MODE, SUBMODULE_MODE = "120000", "160000"  # as git writes them


class Listing(NamedTuple):
    files: list[str]  # sorted
    gaps: dict[str, str]  # the folders that were not entered, each with the cause


class Unreadable(Exception):
    """Its message is the cause, as a clause."""


class NotText(Unreadable):
    """The file is binary, as a video in a `.ts` file is."""


class Tree(Protocol):
    """Paths are relative to `root`, a folder on disk."""

    @property
    def root(self) -> str: ...

    def listing(self) -> Listing: ...

    def nested_files(self, folder: str) -> list[str]:
        """Return the files of a submodule or nested repository, from its own top. It is empty if they are absent."""

    def load(self, path: str) -> bytes:
        """Return a file's bytes, or none for what is missing or no regular file.

        Raise `Unreadable` if reading fails.
        """

    def stamp(self, path: str) -> str:
        """Return a string that identifies this content without reading it, or an empty one if nothing does."""

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...


def load_text(tree: Tree, path: str) -> bytes:
    data = tree.load(path)
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise Unreadable("it is UTF-16; save it as UTF-8")
    if _is_binary(data[:200]):
        raise NotText("it is not UTF-8 text")
    return data


def _is_binary(head: bytes) -> bool:
    """Judge a file by its first bytes.

    A stray NUL may stand in a script's string or comment. A binary file has more control bytes than that.
    """
    return b"\0" in head and len(re.findall(rb"[\0-\x08\x0e-\x1f\xf8-\xff]", head)) > len(head) // 10
