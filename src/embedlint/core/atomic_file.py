"""This module replaces a file in one step."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from embedlint.core.errors import UsageError


def replace_file(path: str, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Open a file whose content takes the place of `path` when the block ends without an error.

    A reader sees the old file or the new, never a part. The mode and the owner stay, and a link stays a link.
    """
    try:
        with open(path, "wb") if is_stream(path) else _draft_of(os.path.realpath(path)) as file:
            yield file
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def is_stream(path: str) -> bool:
    """Return whether a path names a pipe or a device, which can be written to and not replaced."""
    return path.startswith(("/dev/fd/", "/dev/std")) or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def _draft_of(target: str) -> Iterator[BinaryIO]:
    import shutil

    draft = f"{target}.{os.getpid()}.tmp"
    try:
        with open(draft, "xb") as file:
            if os.path.exists(target):
                _copy_owner(target, draft)
                shutil.copymode(target, draft)
            yield file
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def _copy_owner(source: str, target: str) -> None:
    """Keep a file's owner when a container runs as root on a mounted checkout.

    Other users can keep at most the group.
    """
    if sys.platform != "win32":
        old = os.stat(source)
        with suppress(PermissionError):
            os.chown(target, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
