"""This module makes a proxy's hosts: one for each name that it answers and each target that it passes on to."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Host, Match, Response, Role, Upstream
from embedlint.hosting.common.samples import as_probes
from embedlint.hosting.common.trace import Trace, decide
from embedlint.hosting.servers.listeners import Listener, origins_of
from embedlint.project.paths import folder_of

Forward = Callable[[tuple[str, ...], Url], Response]  # passes a request to these targets
Follow = Callable[[Url, Forward, Trace], Response]


class _Elsewhere(Exception):
    """The request is for another route."""


@record
class ProxyRoute:
    span: Span
    name: str  # as written; empty for any
    targets: tuple[str, ...]  # such as "web:3000"
    listeners: Iterable[Listener]
    follow: Follow
    takes: Callable[[Url], Match]  # by the URL's origin
    advise: Callable[[str, Response, str], str]
    probes: Iterable[str]

    def respond(self, url: Url, upstream: Upstream) -> Response:
        def forward(targets: tuple[str, ...], passed: Url) -> Response:
            if targets != self.targets:
                raise _Elsewhere
            return upstream(passed)

        def follow(trace: Trace) -> Response:
            try:
                return self.follow(url, forward, trace)
            except _Elsewhere:
                return Response(status=404, steps=tuple(trace.steps))

        return decide(follow)

    def serves(self, url: Url) -> Match:
        match = self.takes(url)
        return match if match is Match.NO or self.respond(url, lambda passed: Response()).status != 404 else Match.NO


def host_of(route: ProxyRoute, stack: str, group: str, written: Iterable[Header], read: tuple[str, ...]) -> Host:
    listeners = sorted(set(route.listeners), key=str)
    return Host(
        stack,
        Role.SERVER,
        route.span,
        folder_of(route.span.path),
        route.respond,
        route.advise,
        route.serves,
        origins_of([route.name], listeners, listeners),
        written=tuple(dict.fromkeys(line for line in written if line.key in POLICY_HEADERS)),
        probes=as_probes(route.probes),
        upstreams=route.targets,
        config_group=f"{stack}:{group}",
        modelled=read,
    )


def match_name(name: str, url: Url) -> Match:
    """Match a URL's host with a name that may start with a wildcard. An empty or unknown name takes any host."""
    if name == url.origin.host or (name.startswith("*.") and url.origin.host.endswith(name[1:])):
        return Match.NAMED
    return Match.NO if name and HOLE not in name else Match.DEFAULT
