"""This module decides when two URLs load the same script: a new version does, another package or account does not."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl

from embedlint.core.content import Script
from embedlint.core.urls import Url

# An `@` that opens a path segment starts an npm scope. After a package's name it starts a version, range or tag.
_VERSION = re.compile(r"(?<=[^/]@)[^/]+|(?<=[/-])v?\d+(\.\d+)+")
_FLOATING_VERSION = re.compile(r"[^/]@(?!v?\d+\.\d+\.\d+|[\da-f]{7,40}(/|$))")
_COSMETIC_PARAMETER = re.compile(
    r"(?i)_|v|ver|version|rev|t|ts|timestamp|cb|cache|hash|hl|lang|language|locale|currency|callback|onload|[\d.]+"
)
_ACCOUNT_NAME = re.compile(r"(?i).*(id|key|token|account|client|site|domain|shop|container|tenant|project)|render")
_DATA_ATTRIBUTE = re.compile(r"""(?i)\sdata-([\w-]+)\s*=\s*["']([\w.,:-]+)["']""")


def script_identity(script: Script, url: Url | None, ignores_volatile_query: bool) -> str:
    """Return a name that outlasts an upgrade.

    Vendors' loaders add parameters that differ on every visit, so captures count only those that name an account.
    """
    if url:
        origin, path, query = str(url.origin), url.path, url.query
    else:
        origin, (path, _, query) = "", (script.url.value if script.url else "").partition("?")
    parameters = [
        f"{name}={value}"
        for name, value in parse_qsl(query, keep_blank_values=True)
        if (_ACCOUNT_NAME.fullmatch(name) if ignores_volatile_query else not _COSMETIC_PARAMETER.fullmatch(name))
    ]
    return " ".join([origin + _VERSION.sub("", path), *sorted(parameters), *account_attributes(script)])


def account_attributes(script: Script) -> list[str]:
    """Return the attributes, such as `data-website-id`, through which a tag names the vendor's customer."""
    attributes = _DATA_ATTRIBUTE.findall(script.span.text)
    named = ((name.lower(), value) for name, value in attributes if _ACCOUNT_NAME.fullmatch(name))
    return sorted(f"data-{name}={value}" for name, value in named if name.replace("-", "") != "testid")


def has_floating_version(url: Url) -> bool:
    """Return whether the URL names a range or a tag, such as `@2` or `@latest`."""
    return bool(_FLOATING_VERSION.search(url.path))
