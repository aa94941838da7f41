"""This module reads the web addresses in committed `.env` files. No other value of theirs ever leaves it."""

from __future__ import annotations

import re

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import decode
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

# The files that a production build reads. Of two in one folder, the later one here wins.
_FILES = (".env", ".env.local", ".env.prod", ".env.production", ".env.production.local")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?([A-Z][A-Z\d_]*)[ \t]*=[ \t]*["']?([^\s"']*)""")


@kept_on_owner
def committed_addresses(project: Project) -> dict[str, str]:
    """Return each variable for which all the project's `.env` files agree on one remote address."""
    by_folder: dict[tuple[str, str], str] = {}
    for name in _FILES:
        for path in project.named(name):
            by_folder |= {(folder_of(path), key): value for key, value in project.learn(path, _addresses_in)}
    values = grouped((key, value) for (_, key), value in by_folder.items())
    return {key: found[0] for key, found in values.items() if found[0] and len(set(found)) == 1}


@fact
def _addresses_in(data: bytes) -> tuple[tuple[str, str], ...]:
    return tuple((key, _public_part(value)) for key, value in _ASSIGNMENT.findall(decode(data)))


def _public_part(value: str) -> str:
    """Return the origin of a remote address, and nothing for any other value. A path or query may hold a key."""
    url = parse_url(value) if re.match(r"https?://[^$]*?(?:/|\Z)", value) else None
    if url is None or url.origin.is_loopback:
        return ""
    return str(url.origin) if url.path == "/" and not url.query else f"{url.origin}/{HOLE}"
