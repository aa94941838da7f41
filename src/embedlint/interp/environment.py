"""Answer what evaluated code asks of the world outside the project: environment variables and the request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import parse_qsl

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE

# The headers of a browser's request for a document. `None` marks one that it never has, and any other is unknown.
NAVIGATION_HEADERS: Mapping[str, str | None] = {
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "sec-fetch-mode": "navigate",
    **dict.fromkeys(("purpose", "rsc", "next-router-prefetch", "next-action", "x-middleware-prefetch"), None),
    **dict.fromkeys(("x-nextjs-data", "x-requested-with", "hx-request", "hx-boosted", "upgrade"), None),
    **dict.fromkeys(("content-type", "origin", "access-control-request-method"), None),
}
# The variables by which a framework chooses its mode. What ships is what is judged.
_PRODUCTION = {
    **dict.fromkeys(("NODE_ENV", "RAILS_ENV", "RACK_ENV", "FLASK_ENV", "APP_ENV"), "production"),
    **dict.fromkeys(("ASPNETCORE_ENVIRONMENT", "DOTNET_ENVIRONMENT"), "Production"),
    "APP_DEBUG": "",
}
_ASSIGNED_NAME = re.compile(r"""(\w+)["'\]]*\s*(?::=|=>|=(?!=)|:)""")

_Result = TypeVar("_Result")


class Environment:
    """Every answer is a string, `None` for something that is absent, or `HOLE` for something that is not known.

    A request is *open* by default: it may have any cookies, and any query parameters beyond those of its URL. A
    *plain* request has none.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = {**_PRODUCTION, **variables}
        self._unknown_reads: dict[tuple[str, Span], set[str]] = {}  # each with the names that hold its value
        self.url: Url | None = None
        self.is_plain = False
        self.inputs_read: set[str] = set()  # which of "query" and "cookies" the code has read for this request

    @contextmanager
    def serving(self, url: Url, is_plain: bool = False) -> Iterator[None]:
        """Answer for one request."""
        outer = self.url, self.is_plain, self.inputs_read
        self.url, self.is_plain, self.inputs_read = url, is_plain, set()
        try:
            yield
        finally:
            self.url, self.is_plain, self.inputs_read = outer

    def memoized(self, follow: Callable[[Url], _Result]) -> Callable[[Url], _Result]:
        """Return a version of `follow` that runs once for each request that is served."""
        results: dict[tuple[Url, bool], tuple[_Result, set[str]]] = {}

        def follow_once(url: Url) -> _Result:
            key = url, self.is_plain
            if key not in results:
                with self.serving(*key):
                    results[key] = follow(url), self.inputs_read
            result, inputs_read = results[key]
            self.inputs_read |= inputs_read
            return result

        return follow_once

    def variable(self, name: str, read_at: Span) -> str:
        """Return an environment variable. One that `variables` does not give is unknown, never unset."""
        if name not in self._variables and HOLE not in name and (name, read_at) not in self._unknown_reads:
            line_before = read_at.source.text[read_at.source.line_span(read_at.line).start : read_at.start]
            self._unknown_reads[name, read_at] = {name, *_ASSIGNED_NAME.findall(line_before[-200:])}
        return self._variables.get(name, HOLE)

    def variables_behind(self, span: Span) -> list[str]:
        """Return the unknown variables that some code reads, itself or through a name that was assigned from one."""
        words = set(re.findall(r"\w+", span.text))
        reads = self._unknown_reads.items()
        return list(dict.fromkeys(name for (name, _), holders in reads if not words.isdisjoint(holders)))

    def query(self) -> dict[str, str]:
        """Return the first value of each query parameter. The key `HOLE` means that there may be others."""
        self.inputs_read.add("query")
        written = self.url.query if self.url else HOLE
        parameters = dict(reversed(parse_qsl(written, keep_blank_values=True)))
        return parameters if self.is_plain and HOLE not in written else {**parameters, HOLE: HOLE}

    def query_string(self) -> str:
        """Return the query as it was sent, without the `?`."""
        return self.url.query if self.url and HOLE not in self.query() else HOLE

    def with_query(self, path: str) -> str:
        """Return a path with the query of the request's URL, as `REQUEST_URI` has it."""
        return f"{path}?{self.url.query}" if self.url and self.url.query else path

    def cookies(self) -> dict[str, str]:
        """Return the cookies. The key `HOLE` means that there may be others."""
        self.inputs_read.add("cookies")
        return {} if self.is_plain else {HOLE: HOLE}

    def query_parameter(self, name: str) -> str | None:
        return _entry(self.query(), name)

    def cookie(self, name: str) -> str | None:
        return _entry(self.cookies(), name)

    def header(self, name: str) -> str | None:
        """Return a header of the request."""
        name = name.lower()
        if name == "cookie":
            return HOLE if self.cookies() else None
        if name == "host" and self.url and not self.url.origin.is_placeholder:
            return str(self.url.origin).partition("//")[2]
        return NAVIGATION_HEADERS.get(name, HOLE)

    def cgi_variable(self, name: str) -> str | None:
        """Return a part of the request by the name that CGI, WSGI and Rack give it."""
        if name.startswith("HTTP_"):
            return self.header(name.removeprefix("HTTP_").replace("_", "-"))
        return self.query_string() if name == "QUERY_STRING" else {"REQUEST_METHOD": "GET"}.get(name, HOLE)


def _entry(entries: Mapping[str, str], name: str) -> str | None:
    return HOLE if HOLE in name and entries else entries.get(name, entries.get(HOLE))
