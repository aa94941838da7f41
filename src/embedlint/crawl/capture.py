"""Responses as they were received, from a crawl or a HAR file."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from embedlint.core.source import Source, Unchecked, decode
from embedlint.core.urls import Url, parse_url

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 20  # as in browsers
MAX_LINE = 1_000_000

# Wide enough for misspelt policy headers, and never a cookie or a credential.
_KEPT_HEADER = re.compile(
    r"(?i)polic|permis|feature|content.sec|frame.?opt|agent.cluster|origin.trial"
    r"|^(location|vary|content-type|x-content-type-options|access-control-allow-(origin|credentials))$"
)

HeaderLines = tuple[tuple[str, str], ...]


class Body:
    """Bytes that can be held compressed, since a crawl keeps every page until it has reported."""

    def __init__(self, data: bytes) -> None:
        self._held, self._is_packed = data, False

    def pack(self) -> None:
        self._held, self._is_packed = zlib.compress(self.data, 1), True

    @property
    def data(self) -> bytes:
        return zlib.decompress(self._held) if self._is_packed else self._held


class BodySource(Source):
    """A response's text, unpacked only while something reads it."""

    _body: Body

    def __init__(self, url: str, body: Body) -> None:
        self.__dict__.update(path=url, _body=body)

    @property
    def text(self) -> str:
        return _unpack(self._body)


@lru_cache(maxsize=16)
def _unpack(body: Body) -> str:
    return decode(body.data)


@dataclass(frozen=True, eq=False)
class Exchange:
    """One response, with its secrets masked."""

    url: Url
    status: int
    headers: HeaderLines  # one pair per line
    body: Body | None = None  # None when it was not kept
    exact: Body | None = None  # a script's bytes as they were sent, where those are known; only for hashing
    partial_headers: bool = False  # a 304, which need not repeat the headers that the browser has cached

    def header(self, name: str) -> str:
        return header_value(self.headers, name)

    @property
    def is_html(self) -> bool:
        return self.status not in REDIRECTS and is_html(self.header("content-type"))

    @property
    def redirect(self) -> Url | None:
        location = self.header("location")
        return parse_url(location, self.url) if location and self.status in REDIRECTS else None


@dataclass(frozen=True)
class Observation:
    """Something that a real browser saw a script do."""

    is_markup: bool  # an element that it inserted, or else a call that it made
    text: str  # written out as HTML or JavaScript, with the values that it had
    script: str  # the URL of the script, or of the document for inline code
    line: int
    replaced: str = ""  # the part of the WebMCP API that the script put its own in the place of

    @staticmethod
    def of(fields: Mapping[str, Any]) -> Observation:
        """From a page or a file, neither of which can be trusted with the types."""
        line = min(int(fields["line"]), MAX_LINE)
        replaced = str(fields.get("replaced", ""))
        return Observation(bool(fields["is_markup"]), str(fields["text"]), str(fields["script"]), line, replaced)


@dataclass(frozen=True, eq=False)
class Capture:
    pages: tuple[Url, ...]  # the top-level documents, after redirects
    exchanges: Mapping[Url, Exchange]  # each hop of a redirect has its own
    unchecked: tuple[Unchecked, ...] = ()
    secrets: frozenset[str] = frozenset()  # cookie and token values, to be kept out of all output
    observed: Mapping[Url, tuple[Observation, ...]] = field(default_factory=dict)  # by document
    redirected: Mapping[Url, Url] = field(default_factory=dict)  # a page that was asked for, to where that ended


def header_value(headers: Iterable[tuple[str, str]], name: str) -> str:
    """Return the first line of a header. Of several content types, browsers take the last."""
    values = [value for key, value in headers if key.lower() == name]
    return values[-1 if name == "content-type" else 0] if values else ""


def kept_headers(headers: Iterable[tuple[str, str]]) -> HeaderLines:
    return tuple((name, value.strip(" \t")) for name, value in headers if _is_kept(name))


@lru_cache(maxsize=256)
def _is_kept(name: str) -> bool:
    return bool(_KEPT_HEADER.search(name))


def is_html(content_type: str) -> bool:
    return content_type.lower().startswith(("text/html", "application/xhtml"))


def is_script(content_type: str) -> bool:
    return "script" in content_type.partition(";")[0].lower()
