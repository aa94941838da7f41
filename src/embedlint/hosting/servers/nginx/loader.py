"""This module reads an nginx config with its includes, and marks what the model cannot follow."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.hosting.common.directives import ConfigError, Directive
from embedlint.hosting.servers.deployed_paths import is_glob
from embedlint.hosting.servers.includes import Includer, Parse, missing
from embedlint.hosting.servers.nginx.syntax import parse
from embedlint.hosting.servers.nginx.vocabulary import ARGUMENTS, IN_A_SERVER, STOCK_INCLUDE, TABLES, is_known
from embedlint.project.files import Project

# Folders whose files a stock nginx.conf includes at the http level.
DROP_IN_FOLDERS = ("conf.d", "http.d", "sites-enabled", "sites-available", "servers", "vhosts", "vhosts.d", "templates")


class NginxFile(Includer):
    def __init__(self, project: Project, path: str, read: Parse = parse) -> None:
        super().__init__(project, path, read, DROP_IN_FOLDERS)
        self.awaits_drop_ins = False  # it includes such a folder, which the project does not have
        top = self.read(path)
        self.http = next((directive for directive in top if directive.name == "http"), None)
        self.body = self.http.children if self.http else top

    def expand(self, directive: Directive) -> Iterable[Directive]:
        in_table = not TABLES.isdisjoint(self.blocks)
        if not in_table:
            directive = directive._replace(name=directive.name.lower())
            if not is_known(directive.name):
                return [directive.unmodelled()]
            _check_arguments(directive)
            # An included file is left alone, since it may be a snippet that a pattern was wrongly taken to match.
            if (
                directive.name in IN_A_SERVER
                and self.blocks == ["http"]
                and directive.span.path == self.deployment.config
            ):
                raise ConfigError(directive.span, f"nginx refuses `{directive.name}` outside a `server` block")
        return self._include(directive) if directive.name == "include" else self.with_block_expanded(directive)

    def _include(self, include: Directive) -> Iterable[Directive]:
        written = include.first
        paths = self.find(written)
        if paths is not None:
            return self.paste_files(include, paths)
        if STOCK_INCLUDE.search(written):
            return [include]
        if is_glob(written) and self.blocks in ([], ["http"]):
            self.awaits_drop_ins = True
            return []
        # nginx lets a pattern match nothing; one that points outside the project may match anything.
        return [] if is_glob(written) and not written.startswith("/") else [missing(include)]


def _check_arguments(directive: Directive) -> None:
    words = directive.words
    least, most = ARGUMENTS.get(directive.name, (0, len(words)))
    if directive.name == "add_header" and words[2:] not in ([], ["always"]):
        raise ConfigError(directive.span, "nginx refuses this `add_header`: quote the value, and end with `;`")
    if not least <= len(words) <= most:
        raise ConfigError(directive.span, f"nginx refuses this number of arguments to `{directive.name}`")
