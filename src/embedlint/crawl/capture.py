"""This module defines responses as they were received, from a crawl or a HAR file."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from embedlint.core.digests import Digests
from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.source import Source, Span, Unchecked, decode
from embedlint.core.urls import REDIRECTS, Url, parse_url

RECORD_TESTS = "have your tests reach it, under `embedlint record`"
MAX_POSITION = 10_000_000  # of a line or a column that a page reports

# Wide enough for misspelt policy headers, and never a cookie or a credential.
_KEPT_HEADER = re.compile(
    r"(?i)polic|permis|feature|content.sec|frame.?opt|agent.cluster|origin.trial|strict.transport"
    r"|^(location|vary|content-type|x-content-type-options|access-control-allow-(origin|credentials))$"
)
_PER_RESPONSE = re.compile(r"'(?:nonce|sha\d+)-[^']*'\s*|report-(?:uri|to) [^;]*")

HeaderLines = tuple[tuple[str, str], ...]


class Body:
    """A body can be held compressed, since a crawl keeps every page until it has reported."""

    def __init__(self, data: bytes) -> None:
        self._held, self._is_packed = data, False

    def pack(self) -> None:
        self._held, self._is_packed = zlib.compress(self.data, 1), True

    @property
    def data(self) -> bytes:
        return zlib.decompress(self._held) if self._is_packed else self._held


class BodySource(Source):
    """This source is a response's text, unpacked only while something reads it."""

    digests: Digests
    inline_digests: Mapping[int, Digests]
    _body: Body

    def __init__(self, exchange: CapturedResponse) -> None:
        digests = {"digests": exchange.digests, "inline_digests": exchange.inline_digests}
        self.__dict__.update(path=str(exchange.url), _body=exchange.body, **digests)

    @property
    def text(self) -> str:
        return _unpack(self._body)

    @cached_property
    def whole(self) -> Span:
        return self.span()


@lru_cache(maxsize=64)
def _unpack(body: Body) -> str:
    return decode(body.data)


@dataclass(frozen=True, eq=False, repr=False)  # the headers may hold secrets
class ResponseHead:
    url: Url
    status: int
    headers: HeaderLines  # one pair per line

    def header(self, name: str) -> str:
        return header_value(self.headers, name)

    def lines(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    @property
    def is_html(self) -> bool:
        return self.status not in REDIRECTS and is_html(self.header("content-type"))

    @property
    def location(self) -> str:
        return self.header("location") if self.status in REDIRECTS else ""

    @property
    def redirect(self) -> Url | None:
        return parse_url(self.location, self.url) if self.location else None


@dataclass(frozen=True, eq=False)
class CapturedResponse(ResponseHead):
    """This is one response, with its secrets masked."""

    body: Body | None = None  # None when it was not kept
    digests: Digests = ()  # of a script's bytes as they were sent, where those are known
    inline_digests: Mapping[int, Digests] = field(default_factory=dict)  # of code that was changed, by its offset
    partial_headers: bool = False  # a 304, which need not repeat the headers that the browser has cached
    is_reduced: bool = False  # the body holds only what the rules need


@dataclass(frozen=True)
class Observation:
    """An observation is something that a real browser saw a script do."""

    is_markup: bool  # an element that it inserted, or else a call that it made
    text: str  # written out as HTML or JavaScript, with the values that it had
    script: str  # the URL of the script, or of the document for inline code
    line: int
    replaced: str = ""  # the part of the WebMCP API that the script put its own in the place of
    route: str = ""  # the client-side route that was showing, if it was not the document's own

    @property
    def is_passing(self) -> bool:
        """Return whether it may be gone after a client-side navigation, as a script and its effects never are."""
        return not (self.replaced or self.text.startswith(("<script", "import(")))

    @staticmethod
    def of(fields: Mapping[str, Any]) -> Observation:
        """Build one from a page or a file, neither of which can be trusted with the types."""
        line, text, script = _position(fields["line"]), str(fields["text"]), str(fields["script"])
        replaced, route = str(fields.get("replaced", "")), str(fields.get("route", ""))
        return Observation(bool(fields["is_markup"]), text, script, line, replaced, route)


@dataclass(frozen=True)
class ViolationReport:
    """This is the browser's own report that a policy refused something."""

    policy: str  # the header's name, in lower case
    subject: str  # the feature, the CSP directive, or the kind of request
    blocked: str  # an origin, a script's URL, or a keyword such as `inline` or `eval`
    script: str  # the URL of the script or the document that asked
    line: int
    column: int
    route: str = ""

    @staticmethod
    def of(fields: Mapping[str, Any]) -> ViolationReport:
        policy, subject, blocked, script = (str(fields[key]) for key in ("policy", "subject", "blocked", "script"))
        line, column = _position(fields["line"]), _position(fields["column"])
        return ViolationReport(policy, subject, blocked, script, line, column, str(fields.get("route", "")))


@dataclass(frozen=True)
class Subrequest:
    """A subrequest is a frame or a script that a HAR file shows a document to have loaded."""

    url: str
    is_frame: bool
    may_have_hash: bool  # A request without CORS to another origin cannot have had one.

    @staticmethod
    def of(fields: Mapping[str, Any]) -> Subrequest:
        return Subrequest(str(fields["url"]), bool(fields["is_frame"]), bool(fields["may_have_hash"]))


@dataclass(frozen=True, eq=False)
class Capture:
    pages: tuple[Url, ...]  # the top-level documents, after redirects
    exchanges: Mapping[Url, CapturedResponse]  # each hop of a redirect has its own
    unchecked: tuple[Unchecked, ...]
    secrets: frozenset[str]  # cookie and token values, to be kept out of all output
    redirected: Mapping[Url, Url]  # a page that was asked for, to where that ended
    lookalikes: tuple[Url, ...]  # pages with a password field whose text, since dropped, was another's
    # The rest is by document. A document that ran in a browser is in `observed`, even if nothing was seen.
    observed: Mapping[Url, tuple[Observation, ...]]
    violations: Mapping[Url, tuple[ViolationReport, ...]]
    subrequests: Mapping[Url, tuple[Subrequest, ...]]
    client_routes: Mapping[Url, tuple[str, ...]]  # each a path, with its query and hash route


def _position(value: Any) -> int:
    return max(1, min(int(value), MAX_POSITION))


def header_value(headers: Iterable[tuple[str, str]], name: str) -> str:
    """Return the first line of a header. Of several content types, browsers take the last."""
    values = [value for key, value in headers if key.lower() == name and (value or name != "content-type")]
    return values[-1 if name == "content-type" else 0] if values else ""


def policies_of(headers: HeaderLines) -> frozenset[tuple[str, str]]:
    """Return the policy headers, without the parts that differ from one response to the next."""
    lines = ((name.lower(), value) for name, value in headers)
    return frozenset((key, _PER_RESPONSE.sub("", value).strip()) for key, value in lines if key in POLICY_HEADERS)


def kept_headers(headers: Iterable[tuple[str, str]]) -> HeaderLines:
    return tuple((name, value.strip(" \t")) for name, value in headers if _is_kept(name))


@lru_cache(maxsize=256)
def _is_kept(name: str) -> bool:
    return bool(_KEPT_HEADER.search(name))


def is_html(content_type: str) -> bool:
    return content_type.lower().startswith(("text/html", "application/xhtml"))


def is_script(content_type: str) -> bool:
    return "script" in content_type.partition(";")[0].lower()
