"""This module models one nginx process: its servers, and which of them gets a request."""

from __future__ import annotations

import re
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.urls import Origin
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, walk, words_of
from embedlint.hosting.common.interface import Match
from embedlint.hosting.common.request import number
from embedlint.hosting.common.shortlist import map_entries
from embedlint.hosting.servers.deployed_paths import DeployedPaths
from embedlint.hosting.servers.documents import ServedFiles
from embedlint.hosting.servers.listeners import Listener, reached
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.interp.regex import PatternError, compile_pattern

VARIABLE = re.compile(r"\$(?:([1-9])|\{(\w+)(?::?-[^}]*)?\}|(\w+))", re.ASCII)


class NginxConfig:
    def __init__(self, deployment: DeployedPaths, http: Directive, is_whole: bool, is_snippet: bool = False) -> None:
        self.deployment = deployment
        self.is_whole = is_whole  # false when the main file is not in the project
        self.is_snippet = is_snippet  # the server block is not in the project either
        self.environment = deployment.project.settings.variables
        self.http = NginxBlock(http)
        self.maps = {_variable_name(directive.words[1]): directive for directive in self.http.own("map")}
        self.map_entries = {name: map_entries(table) for name, table in self.maps.items()}
        blocks = [directive for directive in self.http.own("server") if directive.block is not None]
        if not blocks:  # the file cannot be parsed, and one server stands for whatever it holds
            blocks = [Directive("server", (), http.span, ())]
        self.servers = [NginxServer(NginxBlock(directive, self.http), self) for directive in blocks]
        self.http_level = [child for child in http.children if child.name != "server"]
        self.listeners = {listener for server in self.servers for listener in server.listeners}

    @cached_property
    def assigned(self) -> set[str]:
        """Return the variables that are empty until a `set` or a capture fills them."""
        lines = list(walk(self.http.directive.children))
        patterns = " ".join(word for line in lines for word in (line.name, *line.words) if "(?" in word)
        set_names = {_variable_name(line.first) for line in lines if line.name == "set" and line.block is None}
        return {*set_names, *re.findall(r"\(\?P?[<'](\w+)", patterns.lower())}

    @cached_property
    def documents(self) -> ServedFiles:
        return ServedFiles(
            self.deployment, words_of(self.http.directive.children, "try_files", "error_page", "rewrite")
        )

    def rendered(self, word: str) -> str:
        """Fill in environment variables, in a place where nginx has no variables of its own."""
        return VARIABLE.sub(lambda found: self.environment.get(found[2] or found[3], HOLE), word)

    def match(self, asked: NginxServer, origin: Origin) -> Match:
        chosen, match = self._choose(origin)
        return match if chosen is asked else Match.NO

    @kept_on_owner
    def _choose(self, origin: Origin) -> tuple[NginxServer, Match]:
        listeners = reached(self.listeners, origin)
        servers = [server for server in self.servers if listeners & server.listeners.keys()]
        best = max(servers, key=lambda server: server.rank(origin.host))
        if best.rank(origin.host) > (0, 0):
            return best, Match.NAMED
        return max(servers, key=lambda server: any(map(server.listeners.get, listeners))), Match.DEFAULT


class NginxServer:
    def __init__(self, block: NginxBlock, config: NginxConfig) -> None:
        self.block = block
        self.config = config
        words = [word for directive in block.own("server_name") for word in directive.words]
        self.patterns = [word[1:] for word in words if word.startswith("~")]
        self.names = " ".join(config.rendered(word) for word in words if not word.startswith("~")).lower().split()
        self.listeners: dict[Listener, bool] = {}  # whether it is the default server there
        for listen in block.own("listen"):
            address, *flags = map(config.rendered, listen.words)
            port = None if HOLE in address else number(address.rpartition(":")[2]) or 80
            listener = Listener(port, port == 443 or "ssl" in flags or "quic" in flags)
            is_default = "default_server" in flags or "default" in flags
            self.listeners[listener] = self.listeners.get(listener) or is_default
        self.listeners = self.listeners or {Listener(80, False): False}

    def rank(self, host: str) -> tuple[int, int]:
        best = max((name_rank(name, host) for name in self.names), default=(0, 0))
        try:
            has_pattern = any(compile_pattern(pattern, ignore_case=True).search(host) for pattern in self.patterns)
        except PatternError:
            has_pattern = True  # it may match; following the request then names the fault
        return max(best, (1, 0)) if has_pattern else best


def name_rank(name: str, host: str) -> tuple[int, int]:
    """Rank a server name for a host.

    An exact name is best, then the longest leading wildcard, then the longest trailing one.
    """
    host = host.removesuffix(".")
    if name == host:
        return 4, 0
    if name.startswith(("*.", ".")) and (host.endswith(name.lstrip("*")) or name == f".{host}"):
        return 3, len(name.lstrip("*"))
    return (2, len(name)) if name.endswith(".*") and host.startswith(name[:-1]) else (0, 0)


def _variable_name(word: str) -> str:
    return word.strip("${}").lower()
