"""This module models a request's variables: built in, set, captured and mapped."""

from __future__ import annotations

import re

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive, bounded
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import decoded, normalised, request_header
from embedlint.hosting.common.trace import Captures, Trace
from embedlint.hosting.servers.nginx.config import VARIABLE, NginxConfig, name_rank

# What a visitor's query adds to each variable. Tests of `$request_uri` are about the path, so any one query will do.
_WITH_A_QUERY = {"args": HOLE, "query_string": HOLE, "is_args": "?", "request_uri": "?page=2"}


class Variables:
    def __init__(self, config: NginxConfig, url: Url, trace: Trace) -> None:
        self.uri = normalised(decoded(url.path))
        self.args = url.query
        self.captures: Captures | None = None
        self.sent = Ledger()
        self.received = Ledger()  # from the upstream, hidden headers too
        self.fixed = {  # built-in variables, which the exchange adds to as it learns them
            "request_uri": url.target,
            "request": f"GET {url.target} HTTP/1.1",
            "request_method": "GET",
            "host": url.origin.host.removesuffix("."),
            "scheme": url.origin.scheme,
            "https": "on" if url.origin.scheme == "https" else "",
            "server_port": str(url.origin.port),
            "invalid_referer": HOLE,
            "remote_user": "",
            "content_type": "",
        }
        self._config = config
        self._url = url
        self._trace = trace
        self._values: dict[str, Text] = {}
        self._is_testing = False

    def expand(self, text: Text) -> Text:
        """Fill in a text's variables.

        A value that is only a variable keeps the place where that variable's value is written.
        """
        if "$" not in text.value:
            return text
        if whole := VARIABLE.fullmatch(text.value):
            return self._get(whole, text.span)
        return Text(bounded(VARIABLE.sub(lambda found: self._get(found, text.span).value, text.value)), text.span)

    def string(self, word: str, span: Span) -> str:
        return self.expand(Text(word, span)).value

    def tested(self, word: str, span: Span) -> str:
        """Expand the subject of an `if` or a `map`, where a visitor's query may decide the outcome."""
        was_testing, self._is_testing = self._is_testing, True
        value = self.string(word, span)
        self._is_testing = was_testing
        return value

    def assign(self, name: str, value: Text) -> None:
        name = name.strip("${}").lower()
        if name == "args":
            self.args = value.value
        else:
            self._values[name] = value

    def search(self, pattern: str, subject: str, span: Span, ignore_case: bool = False) -> bool:
        found = self._trace.search(pattern, subject, span, ignore_case)
        if found:
            self.captures = found
            for name, value in found.named.items():
                self.assign(name, Text(value, span))
        return bool(found)

    def _get(self, reference: re.Match[str], span: Span) -> Text:
        if reference[1]:
            return Text(self.captures[int(reference[1])] if self.captures else "", span)
        written = reference[2] or reference[3]
        name = written.lower()
        if name in self._values:
            return self._values[name]
        if table := self._config.maps.get(name):
            return self._trace.mapped(table, lambda: self._mapped(name, table))
        if name in self._config.assigned:
            return Text("", span)
        # envsubst fills a template's upper-case names before nginx reads it.
        value = None if written.isupper() else self._built_in(name, span)
        return Text(self._config.environment.get(written, HOLE) if value is None else value, span)

    def _built_in(self, name: str, span: Span) -> str | None:
        if self._is_testing and not self.args and name in _WITH_A_QUERY:
            added = self._trace.from_visitor(span, _WITH_A_QUERY[name])
            return self.fixed.get(name, "") + added
        if name in self.fixed:
            return self.fixed[name]
        family, _, rest = name.partition("_")
        if family == "arg":
            found = re.search(f"(?i)(?:^|&){re.escape(rest)}=([^&]*)", self.args)
            if found:
                return found[1]
            return HOLE if HOLE in self.args else self._trace.from_visitor(span)
        if family in ("http", "cookie"):
            return request_header(rest.replace("_", "-") if family == "http" else family, self._url, self._trace, span)
        if family in ("sent", "upstream") and rest.startswith("http_"):
            value = (self.sent if family == "sent" else self.received).value(rest[5:].replace("_", "-"))
            return value or (HOLE if re.fullmatch("http_(?:etag|date|server|location|content_length)", rest) else "")
        changing = {"uri": self.uri, "document_uri": self.uri, "args": self.args, "query_string": self.args}
        return (self.args and "?") if name == "is_args" else changing.get(name)

    def _mapped(self, name: str, table: Directive) -> Text:
        key = self.tested(table.first, table.arguments[0].span)
        table = table._replace(block=tuple(self._config.map_entries[name].among(key)))
        entry = self._entry(table, key)
        value = self.expand(entry.arguments[0]) if entry else Text("", table.span)
        if entry and entry.span != table.span:
            self._trace.routed(entry.span, f"the map gives ${name} this value")
        if not table.named("volatile"):
            self._values[name] = value
        return value

    def _entry(self, table: Directive, key: str) -> Directive | None:
        entries = [entry for entry in self._trace.present(table.children) if entry.arguments]
        default = next((entry for entry in entries if entry.name == "default"), None)
        has_gap = any(child.gap for child in table.children)
        if HOLE in key and not self._trace.is_plain:  # a visitor can choose the entry
            choices = (entry for entry in entries if entry is not default)
            return next((entry for entry in choices if self._trace.depends(entry.span, "this entry", False)), default)
        if has_gap or HOLE in key or any("${" in entry.name or HOLE in entry.name for entry in entries):
            if default and not has_gap and len({entry.first for entry in entries}) == 1:
                return default
            return table._replace(arguments=(Text(HOLE, table.span),))
        wildcards, lowered = bool(table.named("hostnames")), key.lower()

        def rank(entry: Directive) -> tuple[int, int]:
            name = entry.name.removeprefix("\\").lower()
            return name_rank(name, lowered) if wildcards or name == lowered else (0, 0)

        plain = [entry for entry in entries if entry is not default and not entry.name.startswith("~")]
        if plain and rank(best := max(plain, key=rank)) > (0, 0):
            return best
        for entry in entries if key else ():
            ignore_case = entry.name.startswith("~*")
            pattern = entry.name.removeprefix("~*" if ignore_case else "~")
            if entry.name.startswith("~") and self.search(pattern, key, entry.span, ignore_case):
                return entry
        return default
