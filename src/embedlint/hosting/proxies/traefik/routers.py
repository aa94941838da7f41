"""This module models Traefik's routers, with their entry points and targets, and the choice among them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.records import record
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.request import authority_of, number
from embedlint.hosting.common.shortlist import Shortlist
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.proxies.proxy_routes import Forward
from embedlint.hosting.proxies.traefik import matchers
from embedlint.hosting.proxies.traefik.middlewares import through
from embedlint.hosting.proxies.traefik.options import Option
from embedlint.hosting.proxies.traefik.sources import DOCKER, Provider, Sources
from embedlint.hosting.servers.listeners import Listener, reached
from embedlint.project.paths import folder_of

_SECURE = re.compile(r"(?i)(?<!in)secure|https|tls|ssl")


@record
class TraefikRouter:
    options: Option
    provider: Provider
    rule: Text
    test: matchers.Test
    priority: int
    entry_points: dict[Listener, Option]
    targets: tuple[str, ...]


def routers_in(provider: Provider, sources: Sources) -> Iterator[TraefikRouter]:
    for options in provider.options["http.routers"].children.values():
        # Without a rule, a container answers to a name made from its own.
        rule = next(iter(options["rule"].values), Text(f"Host(`{HOLE}{provider.container}`)", options.span))
        stated = options["priority"].word
        priority = int(stated) if re.fullmatch(r"-?[0-9]{1,19}", stated) else 0
        targets = tuple(dict.fromkeys(_targets(options["service"].word, provider, sources, set())))
        entry_points = dict(_entry_points(options, sources.static_for(provider.path) or options["static"]))
        yield TraefikRouter(
            options, provider, rule, matchers.parse(rule), priority or len(rule.value), entry_points, targets
        )


def _entry_points(router: Option, static: Option) -> Iterator[tuple[Listener, Option]]:
    declared = static["entryPoints"].children
    defaults = [name for name, entry in declared.items() if entry["asDefault"]] or [*declared] or [""]
    for name in [entry_point.value for entry_point in router["entryPoints"].listed] or defaults:
        entry = static["entryPoints"][name]
        port = number(entry["address"].word.rpartition(":")[2].partition("/")[0])
        is_tls = router["tls"] or entry["http.tls"] or port == 443 or (not entry and _SECURE.search(name))
        yield Listener(port, bool(is_tls)), entry


def _targets(reference: str, user: Provider, sources: Sources, seen: set[Option]) -> Iterator[str]:
    found = sources.find("http.services", reference, user)[:1]
    if user.kind == DOCKER and not found and "@" not in reference:
        found = [(user, next(iter(user.options["http.services"].children.values()), user.options["none"]))]
    for provider, service in found if len(seen) < MAX_NESTING else ():
        if service in seen:
            return
        seen.add(service)
        if provider.kind == DOCKER:
            yield f"{provider.container}:{service['loadBalancer.server.port'].word}".rstrip(":")
        yield from (authority_of(url.value) for url in service["loadBalancer.servers.url"].values)
        for inner in ("weighted.services.name", "mirroring.service", "failover.service"):
            yield from (
                target for name in service[inner].values for target in _targets(name.value, provider, sources, seen)
            )
    if not found and not reference.endswith("@internal"):
        yield reference.partition("@")[0]


class RouterTable:
    """This holds the routers that may take a request for one name."""

    def __init__(self, name: str, routers: list[TraefikRouter], sources: Sources) -> None:
        self._name, self._sources = name, sources
        self.listeners = {listener for router in routers for listener in router.entry_points}
        ranked = sorted(routers, key=lambda router: -router.priority)
        self._ranked = Shortlist(ranked, lambda router: matchers.needles_of(router.test))
        folders = {folder_of(router.provider.path) for router in routers}
        self._broken = [cause for cause in sources.broken if folder_of(cause.path) in folders]

    def choose(self, url: Url, trace: Trace) -> tuple[TraefikRouter, Option] | None:
        """Return the router, and the entry point by which the request reaches it."""
        listeners = reached(self.listeners, url.origin)
        name = self._name or url.origin.host
        chosen: tuple[TraefikRouter, Option] | None = None
        for router in self._ranked.among(url.path):
            entry = next((entry for listener, entry in router.entry_points.items() if listener in listeners), None)
            if chosen and router.priority < chosen[0].priority:
                break
            if entry is not None and matchers.holds(router.test, name, url, router.rule.span, trace):
                is_first = not chosen or trace.depends(router.rule.span, "which router of equal priority wins", False)
                chosen = (router, entry) if is_first else chosen
        return chosen

    def follow(self, url: Url, forward: Forward, trace: Trace) -> Response:
        for cause in self._broken:
            raise Undecidable(cause)
        if not (chosen := self.choose(url, trace)):
            return Response(status=404)
        router, entry = chosen
        if entry["http.redirections.entryPoint"] and url.origin.scheme == "http":
            return Response(status=301, location=f"https://{url.origin.host}{url.target}")
        trace.routed(router.rule.span, f"handles {url.path}")
        uses = [
            (name, router.provider)
            for name in (*entry["http.middlewares"].listed, *router.options["middlewares"].listed)
        ]
        return through(uses, url, lambda passed: forward(router.targets, passed), self._sources, trace)
