"""This module models one Caddy process: its sites, and which of them gets a request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import ConfigError, Directive, walk, words_of
from embedlint.hosting.common.interface import Match
from embedlint.hosting.common.request import number
from embedlint.hosting.common.shortlist import map_entries
from embedlint.hosting.servers.caddy.directive_order import directive_order
from embedlint.hosting.servers.caddy.loader import CaddyFile
from embedlint.hosting.servers.caddy.rules import NO_HANDLERS, CaddyBlock
from embedlint.hosting.servers.documents import ServedFiles
from embedlint.hosting.servers.listeners import Listener, reached

_ADDRESS = re.compile(r"(?s)(?:(https?)://)?(\[[^\]]*\]|[^:/]*)(?::([^/]*))?(.*)")
# Caddy 2.6, which Debian ships, has none of these.
_NEWER_SYNTAX = re.compile(
    r"""(?mx) ^[^#\n]*? (?: (?<!\S) (?: >\w | <<\w | &\( | (?:basic_auth|client_ip|log_skip|php_server)\s )
    | \{args\[ | \{blocks?\b | handle_errors[ \t]+\d )"""
)


class Address(NamedTuple):
    host: str  # empty for any
    listener: Listener
    path: str


class CaddyConfig:
    def __init__(self, file: CaddyFile) -> None:
        self.file, self.project = file, file.project
        self.options = [option for directive in file.body if directive.name == "{" for option in directive.children]
        self.order = directive_order(self.options)
        self.named_routes = {
            directive.name[2:-1]: self.block(directive) for directive in file.body if directive.name.startswith("&(")
        }
        self.sites = [CaddySite(directive, self) for directive in _site_blocks(file, self.order)]
        self.listeners = {address.listener for site in self.sites for address in site.addresses}
        self.map_entries = {
            id(directive.block): map_entries(directive) for directive in walk(file.body) if directive.name == "map"
        }
        addresses = [(address, site) for site in self.sites for address in site.addresses]
        self._by_host = grouped(("" if _is_open(pair[0]) else pair[0].host, pair) for pair in addresses)

    def block(self, directive: Directive, outer: CaddyBlock | None = None) -> CaddyBlock:
        try:
            return outer.inner(directive) if outer else CaddyBlock(directive, self.order, {})
        except ConfigError as error:
            return CaddyBlock(directive._replace(block=(self.file.refused(error),)), self.order, {})

    @cached_property
    def may_be_old(self) -> bool:
        return not any(_NEWER_SYNTAX.search(self.project.read(path).text) for path in self.file.paths)

    @cached_property
    def documents(self) -> ServedFiles:
        return ServedFiles(self.file.deployment, words_of(self.file.body, "try_files", "rewrite"))

    def option(self, name: str) -> list[str]:
        return next((option.words for option in self.options if option.name == name), [])

    def matching(self, url: Url) -> list[tuple[CaddySite, Match]]:
        """Return the sites whose addresses cover a URL, starting with the one that answers."""
        host, listeners = url.origin.host, reached(self.listeners, url.origin)
        named = self._by_host.get(host, [])
        found = [pair for pair in named + self._by_host.get("", []) if pair[0].listener in listeners]
        found = [
            (address, site)
            for address, site in found or named
            if not address.host or HOLE in address.host or host_matches(address.host, host)
            if not address.path or _covers(address.path, url.path)
        ]
        found.sort(key=lambda pair: (_is_open(pair[0]), -len(pair[0].host.replace("*", "")), -len(pair[0].path)))
        return [(site, Match.NAMED if host_matches(address.host, host) else Match.DEFAULT) for address, site in found]


class CaddySite:
    def __init__(self, directive: Directive, config: CaddyConfig) -> None:
        self.config = config
        self.block = config.block(directive)
        self.error_blocks = [config.block(handler, self.block) for handler in directive.named("handle_errors")]
        written = " ".join([directive.name, *directive.words]).replace(",", " ").split() or [""]
        self.addresses = [_address(word, config) for word in written]
        if "{$" in directive.span.text:  # a default stands for the name that it gets in production
            self.addresses += [address._replace(host=HOLE) for address in self.addresses if address.host]

    def redirects_to_https(self, url: Url) -> bool:
        is_on = {"off", "disable_redirects"}.isdisjoint(self.config.option("auto_https"))
        return is_on and url.origin.scheme == "http" and all(address.listener.is_tls for address in self.addresses)


def host_matches(pattern: str, host: str) -> bool:
    """Match a host. A wildcard stands for exactly one label."""
    wanted, given = pattern.lower().split("."), host.split(".")
    return len(wanted) == len(given) and all(label in ("*", other) for label, other in zip(wanted, given, strict=True))


def _site_blocks(file: CaddyFile, order: dict[str, int]) -> Iterator[Directive]:
    # A variable alone on its line is a place for more sites.
    body = [directive for directive in file.body if directive.name != "{" and not directive.name.startswith("&(")]
    if any(directive.block is not None and not _is_directive(directive, order) for directive in body[1:2]):
        body = [directive for directive in body if directive.block is not None or directive.name != HOLE]
    if not body or _is_directive(body[0], order):
        return  # a snippet that nothing imports
    if body[0].block is None and not body[0].gap:
        yield body[0]._replace(block=tuple(body[1:]))  # the only site needs no braces
    elif sites := [directive for directive in body if directive.block is not None]:
        # An import that cannot be read may define a snippet or another site, but changes none of these.
        yield from sites
    else:
        yield Directive("", (), body[0].span, tuple(body))


def _is_directive(line: Directive, order: dict[str, int]) -> bool:
    return line.name in order or line.name in NO_HANDLERS or line.name.startswith("@")


def _address(written: str, config: CaddyConfig) -> Address:
    found = _ADDRESS.match(written.lower())
    scheme, host, port, path = found.groups("") if found else ("", "", "", "")
    http_port = number("".join(config.option("http_port"))) or 80
    is_tls = scheme == "https" if scheme else port == "443" or (bool(host) and number(port) != http_port)
    if host == HOLE:  # the variable may hold a port or a scheme as well
        is_tls = scheme != "http"
    usual_port = 443 if is_tls else 80
    return Address(host, Listener(number(port) if port else usual_port, is_tls), path)


def _is_open(address: Address) -> bool:
    return not address.host or "*" in address.host or HOLE in address.host


def _covers(pattern: str, path: str) -> bool:
    return path.lower().startswith(pattern[:-1]) if pattern.endswith("*") else path.lower() == pattern
