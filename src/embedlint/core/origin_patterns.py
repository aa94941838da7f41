"""This module compares origins with wildcards, such as `https://*.example.com`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from embedlint.core.urls import DEFAULT_PORTS, parse_url

ANY = "*"


def origin_pattern(written: str) -> str | None:
    """Normalise an origin pattern, without a path or a default port. Return `None` if it names no http(s) origin."""
    if written == ANY:
        return ANY
    parts = re.fullmatch(r"(?is)(https?):(?://(\*\.)?([^/?#]*?)(:\*)?(?:[/?#].*)?)?", written)
    if parts is None:
        return None
    scheme, subdomains, authority, any_port = parts[1].lower(), parts[2] or "", parts[3], parts[4] or ""
    if authority is None:
        return f"{scheme}://*:*"
    if authority.partition(":")[0] == ANY:
        return f"{scheme}://{authority}{any_port}"
    url = parse_url(f"{scheme}://{authority}")
    if url is None or ANY in url.origin.host:
        return None
    return str(url.origin).replace("://", f"://{subdomains}") + any_port


def covers(wide: str, narrow: str) -> bool:
    """Return whether every origin of `narrow` is one of `wide`. Words that are no origins cover only themselves."""
    if wide in (ANY, narrow):
        return True
    return ANY in wide and "://" in wide and fnmatchcase(_with_port(narrow), _with_port(wide).replace("[", "[[]"))


def _with_port(pattern: str) -> str:
    port = DEFAULT_PORTS.get(pattern.partition("://")[0])
    return pattern if port is None or re.search(r":(\d+|\*)$", pattern) else f"{pattern}:{port}"
