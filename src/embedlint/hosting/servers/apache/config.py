"""This module models one Apache process: its virtual hosts, and which of them gets a request."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain

from embedlint.core.memo import kept_on_owner
from embedlint.core.urls import Origin
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, words_of
from embedlint.hosting.common.interface import Match
from embedlint.hosting.common.request import number
from embedlint.hosting.common.shortlist import Shortlist, glob_needles
from embedlint.hosting.servers.apache.loader import ApacheFile
from embedlint.hosting.servers.apache.sections import ApacheSection
from embedlint.hosting.servers.deployed_paths import DeployedPaths
from embedlint.hosting.servers.documents import ServedFiles
from embedlint.hosting.servers.listeners import Listener, reached

_STOCK_ROOT = "/var/www/html"
_NAMING_FILES = ("rewriterule", "fallbackresource", "errordocument")


class ApacheConfig:
    """This is one process. `files` is empty for a folder of .htaccess files, which then is the `shared_root`."""

    def __init__(self, deployment: DeployedPaths, files: list[ApacheFile], shared_root: str | None = None) -> None:
        self.deployment = deployment
        self.file = next((file for file in files if file.is_whole), files[0] if files else None)
        self.paths = tuple(path for file in files for path in file.paths)
        self.is_shared_hosting = shared_root is not None
        if shared_root is not None:
            deployment.state(_STOCK_ROOT, shared_root)
        self.access_files: dict[str, tuple[Directive, ...]] = {}  # those that were read
        body = tuple(directive for file in files for directive in file.body)
        span = deployment.project.read(deployment.config).span(0, 0)
        self.main = ApacheSection(Directive("", (), span, tuple(line for line in body if line.name != "<virtualhost")))
        sections = [ApacheSection(line) for line in body if line.name == "<virtualhost"] or [self.main]
        self.servers = [ApacheServer(self, section) for section in sections]
        self.listeners = {listener for server in self.servers for listener in server.listeners}
        self._by_name = Shortlist(self.servers, lambda server: chain.from_iterable(map(glob_needles, server.names)))

    def has_module(self, module: str) -> bool | None:
        return self.file.has_module(module) if self.file else module in ("dir", "headers", "rewrite") or None

    @kept_on_owner
    def access_file(self, path: str, folder: str) -> ApacheSection:
        """Return the section for an .htaccess file of the project that is deployed in `folder`."""
        return ApacheSection(Directive("", (), self.deployment.project.read(path).span(0, 0), self.read(path)), folder)

    def read(self, path: str) -> tuple[Directive, ...]:
        if path not in self.access_files:
            self.access_files[path] = ApacheFile(self.deployment.project, path, self.file).body
        return self.access_files[path]

    @cached_property
    def documents(self) -> ServedFiles:
        blocks = [*(server.section.directive for server in self.servers), self.main.directive]
        return ServedFiles(self.deployment, ("index.php", *words_of(blocks, *_NAMING_FILES)))

    def match(self, asked: ApacheServer, origin: Origin) -> Match:
        """Return whether a server answers an origin.

        The first in the file that has the name does, however exact a later one is.
        """
        listeners, host = reached(self.listeners, origin), origin.host.removesuffix(".")
        named = [
            server for server in self._by_name.among(host) if any(fnmatchcase(host, name) for name in server.names)
        ]
        if next(server for server in chain(named, self.servers) if listeners & server.listeners) is not asked:
            return Match.NO
        return Match.NAMED if asked in named else Match.DEFAULT


class ApacheServer:
    """This is a virtual host, or the main server of a config that has none."""

    def __init__(self, config: ApacheConfig, section: ApacheSection) -> None:
        self.config = config
        self.section = section
        self.levels = [section] if section is config.main else [config.main, section]
        words = [word for directive in section.own("servername", "serveralias") for word in directive.words]
        self.names = [re.sub(r"^\w+://|:[^:]*$", "", word.lower()) for word in words]
        addresses = section.directive.words or [directive.first for directive in section.own("listen")] or ["80"]
        ports = [number(address.rpartition(":")[2]) for address in addresses]
        self.listeners = {Listener(port, port in (443, 8443)) for port in ports}
        roots = [directive for level in self.levels for directive in level.own("documentroot")]
        self.root_span = (roots[-1] if roots else section.directive).span
        self.root = absolute(roots[-1].first) if roots else _STOCK_ROOT


def absolute(path: str) -> str:
    """Make a path absolute.

    A relative path starts at the server's root. The same stand-in serves wherever one is written.
    """
    return posixpath.normpath(path if path.startswith(("/", HOLE)) else f"/etc/apache2/{path}")
