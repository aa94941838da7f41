"""This module finds the application, or the other server, that a server passes requests to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from embedlint.core.groups import grouped
from embedlint.core.urls import Url
from embedlint.data.stacks import traits_of
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import is_within

# How strongly a target points at a host.
_IN_ITS_CONTAINER, _BY_NAME, _BY_PORT, _AS_A_SERVER = 8, 4, 2, 1


class ProxyTargets:
    def __init__(self, hosts: Sequence[Host], project: Project, packages: Packages) -> None:
        """Find what each proxy passes to. `hosts` are the servers and the applications."""
        self._project, self._packages = project, packages
        self._configs = grouped((host.config_group, host) for host in hosts if host.role is Role.SERVER)
        self._applications = [host for host in hosts if host.role is Role.APPLICATION]
        # The first virtual server of a config stands for all, since they share a process.
        self._behind = [*self._applications, *(servers[0] for servers in self._configs.values())]
        self._evidence = cache(self._weigh)
        self.pairs: list[tuple[Host, Host]] = []  # a server, and what stands right behind it
        self.undecided: dict[Host, None] = {}  # proxies of several services, any of which may be the project's
        for servers in self._configs.values():
            self._join([server for server in servers if server.upstreams])
            self.pairs += [(server, app) for server in servers for app in self._applications if _runs_php(server, app)]

    def points_at(self, front: Host, host: Host) -> bool:
        """Return whether a target's name, port or container suggests the host, so that a pair is more than a guess."""
        return self._evidence(front, host) > 0

    def _join(self, fronts: list[Host]) -> None:
        """Give each host behind a config to those of its virtual servers that point at it most strongly."""
        near = [host for host in self._behind if fronts and self._may_stand_behind(host, fronts[0])]
        for host in near:
            best = max(self._evidence(front, host) for front in fronts)
            chosen = [
                front
                for front in fronts
                if self._evidence(front, host) == best
                and sum(self._evidence(front, other) > best for other in near) < len(set(front.upstreams))
            ]
            if best <= _AS_A_SERVER and len({front.upstreams for front in chosen if _only_proxies(front)}) > 1:
                self.undecided |= dict.fromkeys(self._configs[fronts[0].config_group])
            elif host.role is Role.APPLICATION:
                self.pairs += [(front, host) for front in chosen]
            elif best:
                self.pairs += [(front, server) for front in chosen for server in self._answering(front, host)]

    def _may_stand_behind(self, host: Host, front: Host) -> bool:
        home, own = self._packages.of(front.folder), self._packages.of(host.folder)
        is_near = is_within(host.folder, home) or is_within(home, own)
        return is_near and host.config_group != front.config_group and not (_only_proxies(host) and not host.upstreams)

    def _answering(self, front: Host, first: Host) -> Iterator[Host]:
        url = Url(next(iter(front.origins), SOME_ORIGIN), "/")
        matches = {server: server.serves(url) for server in self._configs[first.config_group]}
        best = max(matches.values())
        return (server for server, match in matches.items() if match == best or _only_proxies(server))

    def _weigh(self, front: Host, host: Host) -> int:
        words = set(re.findall(r"[a-z]+|\d+", " ".join(front.upstreams).lower()))
        package = self._packages.of(host.folder) if host.role is Role.SERVER else host.folder
        names = f"{package.rpartition('/')[2]} {host.stack if host.stack != front.stack else ''}".lower()
        weight = 0 if words.isdisjoint(re.findall(r"[a-z]{3,}", names)) else _BY_NAME
        if len(self._behind) > 2 or _only_proxies(front):  # otherwise there is nothing to choose
            from embedlint.hosting.servers.compose import runs_in

            weight += _IN_ITS_CONTAINER if runs_in(self._project, host, front.upstreams) else 0
        by_port = 0 if words.isdisjoint(traits_of(host.stack).target_words) else _BY_PORT
        if host.role is Role.APPLICATION:
            return weight + by_port
        if any(target in front.upstreams for server in self._configs[host.config_group] for target in server.upstreams):
            return 0  # two configs for one application are alternatives
        if _only_proxies(front) and not _only_proxies(host):
            return weight + by_port + _AS_A_SERVER
        return weight + by_port + _AS_A_SERVER if weight else 0


def _only_proxies(host: Host) -> bool:
    return traits_of(host.stack).only_proxies


def _runs_php(server: Host, application: Host) -> bool:
    """Return whether Apache runs an application's scripts, which it does below its document root without naming a
    target.
    """
    if server.upstreams or not (traits_of(server.stack).runs_php and traits_of(application.stack).is_php):
        return False
    roots = [mount.folder for mount in server.mounts] or [server.folder]
    return any(is_within(root, application.folder) or is_within(application.folder, root) for root in roots)
