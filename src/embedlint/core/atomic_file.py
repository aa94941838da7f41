"""This module replaces a file in one step."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from embedlint.core.errors import UsageError


def replace_file(path: str, data: bytes) -> None:
    """Replace a file's content atomically.

    A reader sees the old file or the new, never a part. The mode and the owner stay, and a link stays a link.
    """
    import shutil

    target = os.path.realpath(path)
    draft = f"{target}.{os.getpid()}.tmp"
    try:
        with open(draft, "xb") as file:
            if os.path.exists(target):
                _copy_owner(target, draft)
                shutil.copymode(target, draft)
            file.write(data)
        os.replace(draft, target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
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
