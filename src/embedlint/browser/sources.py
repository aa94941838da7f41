"""This module matches source expressions such as `https://*.example:8443/js/`, in CSP and Permissions Policy.

https://www.w3.org/TR/CSP3/#match-url-to-source-expression
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from embedlint.core.urls import DEFAULT_PORTS, Origin, Url
from embedlint.core.values import HOLE

_EXPRESSION = r"""(?xai)
    (?P<only>[a-z][a-z0-9+.-]*):
  | (?:(?P<scheme>[a-z][a-z0-9+.-]*)://)?
    (?P<host>\*|(?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.?)
    (?::(?P<port>\*|\d{1,9}))?
    (?:(?P<path>/[^?\#]*)(?:[?\#].*)?)?
"""


class SourceExpression(NamedTuple):
    """A part that was not written is empty."""

    scheme: str
    host: str = ""
    port: str = ""
    path: str = ""

    @property
    def has_wildcard(self) -> bool:
        return not self.host or "*" in self.host or self.port == "*"


@lru_cache(maxsize=2048)
def parse_expression(written: str) -> SourceExpression | None:
    match = re.fullmatch(_EXPRESSION, written)
    if match is None:
        return None
    scheme, host, port, path = match["only"] or match["scheme"], *match.group("host", "port", "path")
    return SourceExpression((scheme or "").lower(), (host or "").lower(), port or "", path or "")


def matches_origin(expression: SourceExpression, origin: Origin, *, upgrades: bool) -> bool | None:
    """Return whether a source expression matches an origin.

    With `upgrades`, as in CSP, an `http:` expression also covers its `https:` twin.
    """
    upgraded = upgrades and (expression.scheme, origin.scheme) == ("http", "https")
    if expression.scheme != origin.scheme and not upgraded:
        return False
    if not expression.host:
        return True
    if origin.is_placeholder and expression.host != "*":
        return None
    return _matches_host(expression.host, origin.host) and _matches_port(expression.port, origin, upgraded)


def _matches_host(pattern: str, host: str) -> bool:
    return host.endswith(pattern[1:]) if pattern.startswith("*") else host == pattern


def _matches_port(port: str, origin: Origin, upgraded: bool) -> bool:
    if port == "*":
        return True
    if not port:
        return origin.port == DEFAULT_PORTS[origin.scheme]
    return (int(port), origin.port) == (80, 443) if upgraded else int(port) == origin.port


def matches_path(expression: SourceExpression, url: Url) -> bool | None:
    """Return whether a source expression matches a path.

    A path that ends in a slash is a prefix. Any other names one file.
    """
    if expression.path in ("", "/"):
        return True
    from urllib.parse import unquote

    wanted = unquote(expression.path)
    start, hole, _ = unquote(url.path).partition(HOLE)
    if wanted.endswith("/") and start.startswith(wanted):
        return True
    if hole:
        return None if wanted.startswith(start) else False
    return start == wanted
