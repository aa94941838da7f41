"""This package models Traefik: the file provider and Compose labels."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from embedlint.core.groups import grouped
from embedlint.core.routes import sample_path
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Host, Match, Response
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.proxies.proxy_routes import ProxyRoute, host_of, match_name
from embedlint.hosting.proxies.traefik import matchers
from embedlint.hosting.proxies.traefik.middlewares import written_in
from embedlint.hosting.proxies.traefik.routers import RouterTable, TraefikRouter, routers_in
from embedlint.hosting.proxies.traefik.sources import Sources, read_sources
from embedlint.project.files import Project

_SETS_A_POLICY = re.compile(
    rb"(?i)(?:permissions|security|referrer|feature|opener|embedder)-?policy|frame-?(?:deny|opt)"
)


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    """Yield Traefik's hosts. One that sets no policy is not read, since it passes on what the application sends."""
    if not any(_SETS_A_POLICY.search(project.data(path)) for path in candidates):
        return
    sources = read_sources(project, candidates)
    written = [line for middleware in sources.written for line in written_in(middleware) if line.value.value]
    routers = [router for provider in sources.providers for router in routers_in(provider, sources)] if written else []
    by_name = grouped((name, router) for router in routers for name in matchers.names_in(router.test) or [""])
    unnamed = [router for name, own in by_name.items() if name[:1] in ("", "~") for router in own]
    for name, own in by_name.items():
        for group, members in grouped((router.provider.group, router) for router in own).items():
            kind = members[0].provider.kind
            others = (
                router for router in (*own, *unnamed) if router.provider.group == group or router.provider.kind != kind
            )
            table = RouterTable(name, list(dict.fromkeys(others)), sources)
            for same in grouped((router.targets, router) for router in members).values():
                yield host_of(_proxy_route(name, same, table, sources), "Traefik", group, written, ())
                written = []


def _proxy_route(name: str, routers: list[TraefikRouter], table: RouterTable, sources: Sources) -> ProxyRoute:
    def takes(url: Url) -> Match:
        if name.startswith("~"):
            test = matchers.Test("hostregexp", (name[1:],))
            with suppress(Undecidable):
                if not matchers.holds(test, url.origin.host, url, routers[0].rule.span, Trace()):
                    return Match.NO
        is_open = "." not in name or name[0] == "~" or name.endswith(".localhost")
        return max(match_name(name, url), Match.DEFAULT if is_open else Match.NO)

    def advise(route: str, response: Response, policy: str) -> str:
        from embedlint.hosting.proxies.traefik.advice import advice_for

        try:
            chosen = table.choose(Url(SOME_ORIGIN, sample_path(route)), Trace())
        except Undecidable:
            chosen = None
        router, entry = chosen or (routers[0], routers[0].options["none"])
        return advice_for(router, entry, Url(SOME_ORIGIN, route), policy, sources)

    return ProxyRoute(
        routers[0].options.span,
        name,
        routers[0].targets,
        table.listeners,
        table.follow,
        takes,
        advise,
        [path for router in routers for path in matchers.paths_in(router.test)],
    )
