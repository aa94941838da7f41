"""This module models a request's state as it moves through Caddy, and the placeholders that read it."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import parse_qs

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive, bounded
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import decoded, encoded, request_header
from embedlint.hosting.common.trace import Captures, Trace
from embedlint.hosting.servers.caddy.config import CaddySite
from embedlint.hosting.servers.caddy.directive_order import Release
from embedlint.hosting.servers.documents import FileLookup

PLACEHOLDER = re.compile(r"(?<!\\)\{([^{}\s]+)\}")

_LONG_NAMES = {
    "http.request.orig_uri.path": "orig_path",
    "http.request.orig_uri.query": "orig_query",
    "http.request.uri.path.file": "file",
    "http.request.uri.path.dir": "dir",
    "http.request.uri.path": "path",
    "http.request.uri.query": "query",
    "http.request.host.labels": "labels",
    "http.matchers.file": "file_match",
    "http.regexp": "re",
    "http.error": "err",
    "http.request.": "",
    "http.vars": "vars",
}
_NOT_KNOWN_HERE = re.compile(
    r"(?:http|tls|remote|time|system|file|rp|resp|err|local|client_ip|uuid|upstream_\w+)\b|tls_"
)


class CaddyRequest:
    def __init__(self, site: CaddySite, url: Url, trace: Trace) -> None:
        self.config, self.url, self.trace = site.config, url, trace
        self.path, self.query, self.method = decoded(url.path), url.query, "GET"
        self.is_http2 = url.origin.scheme == "https" and any(address.listener.is_tls for address in site.addresses)
        self.sent = Ledger()
        self.values: dict[str, Text] = {}  # placeholders that directives and matchers have set
        self.captures: dict[str, Captures] = {}  # by the matcher's name
        self.maps: dict[str, Directive] = {}  # by placeholder
        self.headers: dict[str, str] = {}  # what `request_header` has changed

    def release(self, span: Span) -> Release:
        remedy = "put the lines in a `route` block, which every release runs as written"
        cause = Unchecked.at(span, "the headers depend on the release of Caddy", remedy)
        if self.trace.either(Release.CURRENT, cause):
            return Release.CURRENT
        is_old = self.config.may_be_old and self.trace.either(Release.UNTIL_2_6, cause)
        return Release.UNTIL_2_6 if is_old else Release.UNTIL_2_10

    def header(self, name: str, span: Span) -> str:
        name = name.lower()
        return self.headers[name] if name in self.headers else request_header(name, self.url, self.trace, span)

    def parameters(self) -> dict[str, list[str]]:
        return parse_qs(self.query, keep_blank_values=True)

    def look(self, path: str, span: Span, root: str | None = None, to_send: bool = False) -> FileLookup:
        root = self.string(root or "{vars.root}", span) or "."
        return self.config.documents.look(root, path, self.trace, span, to_send)

    def string(self, written: str, span: Span) -> str:
        """Fill in placeholders. A name that Caddy does not know becomes empty."""
        return bounded(PLACEHOLDER.sub(lambda found: self.text(found[1], span, "").value, written))

    def expand(self, written: Text) -> Text:
        """Fill in placeholders.

        A name that Caddy does not know stays. A lone placeholder keeps the place where its value is written.
        """
        if whole := PLACEHOLDER.fullmatch(written.value):
            return self.text(whole[1], written.span, whole[0])
        value = PLACEHOLDER.sub(lambda found: self.text(found[1], written.span, found[0]).value, written.value)
        return Text(bounded(re.sub(r"\\([{}])", r"\1", value)), written.span)

    def text(self, name: str, span: Span, otherwise: str) -> Text:
        long = next((long_name for long_name in _LONG_NAMES if name.startswith(long_name)), "")
        short = _LONG_NAMES.get(long, "") + name[len(long) :]
        if short in self.values:
            return self.values[short]
        if table := self.maps.get(name):
            return self.trace.mapped(table, lambda: self._mapped(name, table))
        value = self._built_in(short, span)
        if value is None and (_NOT_KNOWN_HERE.match(name) or name.startswith("remote_") or HOLE in name):
            value = HOLE
        return Text(otherwise if value is None else value, span)

    def _built_in(self, name: str, span: Span) -> str | None:
        family, _, key = name.partition(".")
        origin, (folder, _, file) = self.url.origin, self.path.rpartition("/")
        if not key or name in ("file.base", "file.ext"):
            return {
                "path": self.path,
                "dir": f"{folder}/",
                "file": file,
                "file.base": posixpath.splitext(file)[0],
                "file.ext": posixpath.splitext(file)[1],
                "query": self.query,
                "?query": self.query and f"?{self.query}",
                "uri": encoded(self.path) + (self.query and f"?{self.query}"),
                "orig_path": decoded(self.url.path),
                "orig_query": self.url.query,
                "orig_?query": self.url.query and f"?{self.url.query}",
                "orig_uri": self.url.target,
                "host": origin.host,
                "hostport": (authority := self.header("host", span)),
                "port": authority.partition(":")[2] or str(origin.port),
                "scheme": origin.scheme,
                "method": self.method,
            }.get(name)
        if family in ("path", "labels") and key.isdecimal():
            parts = self.path[1:].split("/") if family == "path" else origin.host.split(".")[::-1]
            return "".join(parts[int(key[:4]) :][:1])
        if family == "re":
            matcher, _, group = key.rpartition(".")
            found = self.captures.get(matcher)
            return found[group] if found else None
        if family == "env":
            return self.config.project.settings.variables.get(key, HOLE)
        if family == "query":
            return ",".join(self.parameters().get(key, ())) or self.trace.from_visitor(span)
        if family == "cookie":
            return self.trace.from_visitor(span)
        if family == "header":
            return self.header(key, span)
        return "" if family == "vars" else None

    def _mapped(self, name: str, table: Directive) -> Text:
        """Look up a map. That happens when its placeholder is used, so it sees the path of that moment."""
        column, key = table.words[1:].index(f"{{{name}}}"), self.string(table.first, table.span)
        listed = self.config.map_entries[id(table.block)].among(key)
        self.trace.refuse_gaps(listed)
        entries = [directive for directive in self.trace.present(listed) if column < len(directive.arguments)]
        for entry in sorted(entries, key=lambda entry: entry.name == "default"):
            output = entry.arguments[column]
            if output.value == "-" and entry.name != "default":
                continue
            if entry.name.startswith("~"):
                if found := self.trace.search(entry.name[1:], key, entry.span):
                    self.trace.routed(entry.span, "the map takes this entry")
                    return Text(found.expand(output.value), output.span)
            elif entry.name == "default" or self.trace.equal(entry.name, key, entry.span):
                self.trace.routed(entry.span, "the map takes this entry")
                return Text(self.string(output.value, output.span), output.span)
        return Text("", table.span)
