"""This module defines the request that a server is taken to get: a first GET, without cookies."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url, placeholder_origin
from embedlint.core.values import HOLE
from embedlint.hosting.common.trace import Trace

SOME_ORIGIN = placeholder_origin("site")  # for a site whose config names none
HTML = "text/html"

CONTENT_TYPES = {
    "html": HTML,
    "htm": HTML,
    "css": "text/css",
    "js": "application/javascript",
    "json": "application/json",
    "txt": "text/plain",
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "svg": "image/svg+xml",
}
_SENT_BY_BROWSERS = {
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0 Safari/537.36",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "accept-encoding": "gzip, deflate, br, zstd",
    "accept-language": HOLE,
    "sec-fetch-dest": HOLE,
    "sec-fetch-site": HOLE,
    "sec-fetch-mode": "navigate",
}


class Stop(Exception):
    """A server skips its remaining phases, and answers with an error or a redirect of its own."""

    def __init__(self, status: int, location: str | None = None) -> None:
        self.status, self.location = status, location


def request_header(name: str, url: Url, trace: Trace, span: Span) -> str:
    """Return a request header, which is empty when it is not sent.

    One that only some clients or proxies send is tried both ways.
    """
    name = name.lower()
    if name == "host":
        return str(url.origin).partition("://")[2]
    if name == "cookie":
        return trace.from_visitor(span)
    value = url.origin.scheme if name == "x-forwarded-proto" else _SENT_BY_BROWSERS.get(name)
    if value is None:
        return ""
    cause = Unchecked.at(span, f"the headers depend on the request's `{name}`")
    return value if trace.either(("sent", name), cause) else ""


def script_url(asked: Url, script: str) -> Url:
    """Return the URL that the application sees.

    A front controller routes by the URL that was asked for. Any other script is itself the route.
    """
    is_route = script.endswith(".php") and not script.endswith(("/index.php", "/app.php")) and HOLE not in script
    return Url(asked.origin, encoded(script), asked.query) if is_route else asked


def normalised(path: str) -> str:
    """Merge a path's slashes and resolve its dot segments."""
    cleaned = posixpath.normpath("/" + path.lstrip("/"))
    return cleaned + "/" if path.endswith(("/", "/.", "/..")) and cleaned != "/" else cleaned


def decoded(path: str) -> str:
    return unquote(path, errors="surrogateescape")


def encoded(path: str) -> str:
    return HOLE.join(quote(part, "/:@!$&'()*+,;=", errors="surrogateescape") for part in path.split(HOLE))


def matches_glob(pattern: str, subject: str) -> bool:
    """Match a glob in which no wildcard matches a slash."""
    patterns, parts = pattern.split("/"), subject.split("/")
    return len(patterns) == len(parts) and all(map(fnmatchcase, parts, patterns))


def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def proxied_type(path: str) -> str:
    """Return the content type of a proxied response.

    An application's answer is taken to be a page, unless the URL names a file of another kind.
    """
    return HTML if extension_of(path) in ("", "html", "htm", "php") else HOLE


def authority_of(target: str) -> str:
    """Return a proxy target's host and port, such as `web:3000` for `http://web:3000/api`."""
    return target if target.startswith("unix") else re.sub(r"^\w+://", "", target).partition("/")[0]


def number(word: str) -> int | None:
    """Parse a status or a port."""
    return int(word) if re.fullmatch(r"[0-9]{1,5}", word) else None
