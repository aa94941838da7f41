"""This module lays what `sites` in the configuration states over what was detected."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from embedlint.core.headers import ANY_HEADER
from embedlint.core.routes import matches_pattern, sample_path
from embedlint.core.source import Unchecked
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.hosting.common.interface import Host, Mount, Response, Role, Route, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.trace import unknown_response
from embedlint.hosting.deployment import Deployment
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.project.settings import SiteSettings


def stated_deployments(project: Project, hosts: Sequence[Host], detected: Sequence[Deployment]) -> list[Deployment]:
    """Return the deployments, with each stated site in place of the detected ones that it describes."""
    stated: list[Deployment] = []
    replaced: set[Deployment] = set()
    for site in project.settings.sites:
        url = parse_url(site.origin) if site.origin else None
        origin = url.origin if url else None
        described = _described(site, origin, detected)
        replaced.update(described)
        stacks = [found.hosts for found in described]
        if site.headers_from:
            stacks = [whole for named in _named_stacks(site, origin, hosts) for whole in _completed(named, described)]
        front_ends = tuple(dict.fromkeys(package for found in described for package in found.front_ends))
        applications = [host for found in described for host in found.hosts if host.role is Role.APPLICATION]
        for stack in stacks or [()]:
            routers = (_declarations(site), *dict.fromkeys(host for host in applications if host not in stack))
            front = (_headers(site),) if site.headers else ()
            layers = (*front, *stack)
            stated.append(Deployment(layers, site.folder, routers, stated_origin=origin, front_ends=front_ends))
    folders = {site.folder for site in project.settings.sites}
    return [
        replace(found, front_ends=tuple(package for package in found.front_ends if package not in folders))
        for found in (*stated, *(found for found in detected if found not in replaced))
    ]


def _completed(stack: tuple[Host, ...], detected: Sequence[Deployment]) -> list[tuple[Host, ...]]:
    """Add what the last named layer passes requests to, which still answers them although it is not named."""
    rests = (found.hosts[found.hosts.index(stack[-1]) + 1 :] for found in detected if stack[-1] in found.hosts)
    return [(*stack, *rest) for rest in dict.fromkeys(rests)] or [stack]


def _described(site: SiteSettings, origin: Origin | None, detected: Sequence[Deployment]) -> list[Deployment]:
    if named := [found for found in detected if origin and origin.host in {known.host for known in found.origins}]:
        return named
    here = [
        found
        for found in detected
        if found.folder == site.folder or (site.folder and any(is_within(m.folder, site.folder) for m in found.mounts))
    ]
    around = [found for found in detected if is_within(site.folder, found.folder) and not found.mounts]
    return [found for found in here or around if not (origin and found.public_origin)]


def _named_stacks(site: SiteSettings, origin: Origin | None, hosts: Sequence[Host]) -> list[tuple[Host, ...]]:
    return list(product(*(list(_hosts_in(path, site, origin, hosts)) for path in site.headers_from)))


def _hosts_in(path: str, site: SiteSettings, origin: Origin | None, hosts: Sequence[Host]) -> Iterator[Host]:
    inside = [host for host in hosts if path in {host.span.path, *(header.span.path for header in host.written)}]
    if not inside:
        cause = Unchecked(path, None, "`headers-from` names this file, and no server or framework was found in it")
        yield Host(
            path,
            Role.UNMODELLED,
            site.span,
            site.folder,
            lambda url, upstream: replace(unknown_response(cause), status=200),
        )
    elif origin:
        yield max(inside, key=lambda host: host.serves(Url(origin, "/")))
    else:
        yield from [host for host in inside if any(is_within(m.folder, site.folder) for m in host.mounts)] or inside


def _declarations(site: SiteSettings) -> Host:
    return Host(
        stack="configuration",
        role=Role.APPLICATION,
        span=site.span,
        folder=site.folder,
        respond=lambda url, upstream: upstream(url),
        mounts=() if site.root is None else (Mount(site.root),),
        routes=tuple(Route(route, site.span, files=(template,)) for route, template in site.routes.items()),
    )


def _headers(site: SiteSettings) -> Host:
    """Build a layer of the stated headers.

    They replace those of the layers behind them, and settle a request that cannot be followed.
    """

    def respond(url: Url, upstream: Upstream) -> Response:
        ledger = Ledger(upstream(url))
        for pattern, lines in site.headers.items():
            for header in lines if matches_pattern(url.path, [pattern]) else ():
                ledger.doubts = [doubt for doubt in ledger.doubts if doubt.key != ANY_HEADER]
                ledger.set(header, note="")
        return ledger.response()

    return Host(
        stack="configuration",
        role=Role.PLATFORM,
        span=site.span,
        folder=site.folder,
        respond=respond,
        written=tuple(header for lines in site.headers.values() for header in lines),
        probes=tuple(map(sample_path, site.headers)),
    )
