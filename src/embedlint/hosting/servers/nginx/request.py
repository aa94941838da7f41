"""This module models a request's state as it moves through nginx, and the outcomes of a phase."""

from __future__ import annotations

from typing import NamedTuple

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.documents import FileLookup
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.hosting.servers.nginx.config import NginxServer
from embedlint.hosting.servers.nginx.variables import Variables


class NginxReply(NamedTuple):
    status: int
    content_type: str | None = None  # `None` for nginx's own page, which `error_page` may replace
    file: str | None = None
    location: str | None = None
    upstream: Response | None = None
    passed_by: Directive | None = None


class InternalRedirect(NamedTuple):
    """An internal redirect leads to a path, to a named location, or with no target to where the new URI belongs."""

    target: str | None
    by: Span


class NginxRequest:
    def __init__(self, server: NginxServer, url: Url, trace: Trace) -> None:
        self.server = server
        self.config = server.config
        self.url = url
        self.trace = trace
        self.variables = Variables(server.config, url, trace)
        self.variables.fixed["server_name"] = next(iter(server.names), HOLE if server.patterns else "")
        self.block = server.block
        self.left: list[tuple[NginxBlock, Span]] = []  # levels that it passed through, and the line that sent it on
        self.is_internal = False
        self.adds_uri_to_alias = False
        self.has_left_location = False  # after `rewrite … break`, so that no alias can be used

    def enter(self, block: NginxBlock) -> None:
        for level in block.lineage():
            self.trace.refuse_gaps(level.gaps)
        self.block = block

    def root(self) -> tuple[NginxBlock, Directive | None]:
        """Return the `root` or `alias` in force, and the level that sets it."""
        level, found = self.block.setting(self.trace, "root", "alias")
        return level, found[-1] if found else None

    def relative(self, uri: str) -> str:
        """Return what nginx adds to the root or alias to get a URI's file."""
        level, root = self.root()
        if root is None or root.name == "root" or self.adds_uri_to_alias:
            return uri
        return "" if level.is_regex else uri[len(level.pattern) :]

    def file_name(self, relative: str) -> str:
        root = self.root()[1]
        return (self.variables.expand(root.arguments[0]).value if root else "html") + relative

    def look(self, name: str, to_send: bool = False) -> FileLookup | None:
        """Return what is at a deployed path, or `None` when that is outside the root."""
        root = self.root()[1]
        documents, folder = self.config.documents, root.first if root else "html"
        if "$" in folder[1:] and not folder.startswith("$"):
            folder = folder.partition("$")[0].rpartition("/")[0]
        else:
            folder = self.file_name("")
        if root and root.name == "alias" and documents.deployment.folder(folder) is None:
            folder = folder.rpartition("/")[0]  # an alias may name a file
        if not name.startswith(folder):
            return None
        if name[len(folder) :][:1] not in ("", "/") and not folder.endswith("/"):
            folder = folder.rpartition("/")[0]
        span = (root or self.block.directive).span
        return documents.look(folder, name[len(folder) :], self.trace, span, to_send)

    def entry(self, relative: str, to_send: bool = False) -> FileLookup:
        return self.look(self.file_name(relative), to_send) or FileLookup()
