"""This module models a request's state as it moves through Apache, and the variables that directives read."""

from __future__ import annotations

import re

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import decoded, normalised, request_header
from embedlint.hosting.common.trace import Captures, Trace
from embedlint.hosting.servers.apache.config import ApacheServer
from embedlint.hosting.servers.apache.sections import ApacheSection
from embedlint.hosting.servers.documents import FileLookup
from embedlint.project.paths import is_within


class ApacheRequest:
    """An internal redirect or a subrequest is another `ApacheRequest`."""

    def __init__(self, server: ApacheServer, url: Url, trace: Trace, target: str, environment: dict[str, str]) -> None:
        self.server, self.config, self.url, self.trace = server, server.config, url, trace
        self.written_path, _, self.query = target.partition("?")
        self.uri = normalised(decoded(self.written_path))
        self.environment = environment  # by names in lower case
        self.sections: list[ApacheSection] = list(server.levels)  # in the order in which they merge
        self.root = server.root  # the document root or alias that holds the file
        self.root_uri = ""  # the path that leads to it
        self.filename, self.path_info = self.uri, ""
        self.entry = FileLookup()
        self.passed_by: Directive | None = None  # the line that hands it to an application
        self.passed_to = ""
        self.rewritten: tuple[str, Span] | None = None  # the internal redirect that mod_rewrite asks for
        self.last_walk: tuple[str, list[ApacheSection]] = ("", [])  # a folder and its sections, which Apache caches
        self.is_subrequest = False
        self.has_ended_rewriting = False
        self.status, self.content_type = 200, ""
        self.captures: Captures | None = None  # of the last regular expression in an expression
        self.request_headers: dict[str, str] = {}  # those that the config sets

    def next(self, target: str, is_subrequest: bool = False) -> ApacheRequest:
        renamed = {f"redirect_{name}": value for name, value in self.environment.items()}
        environment = dict(self.environment) if is_subrequest else renamed | {"redirect_status": str(self.status)}
        request = ApacheRequest(self.server, self.url, self.trace, target, environment)
        request.is_subrequest, request.has_ended_rewriting = is_subrequest, self.has_ended_rewriting
        request.status, request.request_headers = self.status, self.request_headers
        request.last_walk = self.last_walk
        return request

    def merge(self, section: ApacheSection) -> None:
        self.trace.refuse_gaps(section.gaps)
        self.sections.append(section)

    def all(self, *names: str) -> list[Directive]:
        return self.trace.present(line for section in self.sections for line in section.own(*names))

    @property
    def paths(self) -> str:
        """Return all that a condition on the path can look at."""
        return f"{self.uri} GET {self.url.target} HTTP/1.1"

    def header_lines(self) -> list[Directive]:
        """Return the `Header` lines, less those whose condition names another path."""
        lines = (line for section in self.sections for line in section.lines("header").among(self.paths))
        return self.trace.present(lines)

    def nearest(self, *names: str) -> list[Directive]:
        """Return these directives from the last section that has any."""
        found = (self.trace.present(section.own(*names)) for section in reversed(self.sections))
        return next(filter(None, found), [])

    def word(self, name: str, default: str = "") -> str:
        found = self.nearest(name)
        return found[-1].first.lower() if found else default

    def has_option(self, option: str) -> bool | None:
        """Return whether an option is on, or `None` when no `Options` line says."""
        state = None
        for directive in self.all("options"):
            words = [word.lower() for word in directive.words]
            if words[0][:1] not in "+-":
                state = option in words or ("all" in words and option != "multiviews")
            elif f"+{option}" in words or f"-{option}" in words:
                state = f"+{option}" in words
        return state

    def has_module(self, module: str) -> bool:
        loaded = self.config.has_module(module)
        cause = Unchecked.at(self.server.root_span, f"the headers depend on whether mod_{module} is loaded")
        return self.trace.either(module, cause) if loaded is None else loaded

    def look(self, filename: str, to_send: bool = False) -> FileLookup | None:
        """Return what is at a deployed path, or `None` when that is outside the document root and the alias."""
        root = next((root for root in (self.root, self.server.root) if is_within(filename, root)), None)
        if root is None:
            return None
        return self.config.documents.look(root, filename[len(root) :], self.trace, self.server.root_span, to_send)

    def test_file(self, test: str, filename: str, span: Span) -> bool:
        if test in "lLh":
            return False
        entry = self.look(filename)
        if entry is None and (not filename.startswith(("/", HOLE)) or filename.startswith(self.uri.rstrip("/"))):
            return test in "de" and filename == "/"  # a URL's path, mistaken for a file's
        if entry is None or test not in "fsde":
            return self.trace.depends(span, "a file outside the document root", likely=False)
        return {"d": entry.is_folder, "e": entry.exists}.get(test, entry.is_file)

    def header(self, name: str, span: Span) -> str:
        stated = self.request_headers.get(name.lower())
        return request_header(name, self.url, self.trace, span) if stated is None else stated

    def variable(self, written: str, span: Span) -> str:
        """Return what `%{written}` stands for."""
        kind, colon, name = written.lower().partition(":")
        if colon and kind in ("env", "reqenv", "v"):
            return self.environment.get(name, self.config.deployment.project.settings.variables.get(name.upper(), ""))
        if colon:
            return self.header(name, span) if kind in ("http", "req", "req_novary") else HOLE
        if kind.startswith("http_"):
            return self.header(kind[5:].replace("_", "-"), span)
        if kind == "query_string":
            return self.query or self.trace.from_visitor(span)
        origin = self.url.origin
        return {
            "request_uri": self.uri,
            "document_uri": self.uri,
            "the_request": f"GET {self.url.target} HTTP/1.1",
            "request_method": "GET",
            "request_scheme": origin.scheme,
            "https": "on" if origin.scheme == "https" else "off",
            "server_name": origin.host,
            "server_port": str(origin.port),
            "request_filename": self.filename,
            "script_filename": self.filename,
            "path_info": self.path_info,
            "document_root": self.server.root,
            "context_document_root": self.root,
            "context_prefix": self.root_uri,
            "is_subreq": str(self.is_subrequest).lower(),
            "request_status": str(self.status),
            "content_type": self.content_type,
            "remote_user": HOLE if self.nearest("require") else "",
        }.get(kind, HOLE)


def with_groups(text: str, captures: Captures | None) -> str:
    """Fill in `$0` to `$9`."""
    return re.sub(r"(?s)\\(.)|\$(\d)", lambda at: at[1] or (captures[int(at[2])] if captures else ""), text)
