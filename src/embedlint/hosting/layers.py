"""This module works out which hosts stand in front of which, and which package each stack serves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from embedlint.core.groups import grouped
from embedlint.core.routes import sample_path
from embedlint.data.stacks import traits_of
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.deployment import NO_PACKAGE, Deployment
from embedlint.hosting.production import development_servers, without_idle
from embedlint.hosting.proxy_targets import ProxyTargets
from embedlint.hosting.registry import find_hosts
from embedlint.hosting.scan.sources import sets_a_policy
from embedlint.hosting.stated_sites import stated_deployments
from embedlint.hosting.unplaced_sources import UnplacedSources
from embedlint.hosting.written_policies import with_written_policies
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import is_within

MAX_SERVERS_IN_A_ROW = 4
_SERVES_FILES = rb"(?i)\b(?:root|alias|file_server|DocumentRoot|try_files|index|include|import)\s"


def find_deployments(project: Project, packages: Packages) -> tuple[list[Deployment], list[Host]]:
    """Return every way in which a site of the project is deployed, and all the hosts, used or not."""
    hosts = find_hosts(project)
    for_development = development_servers(hosts, project, packages)
    servers = [host for host in hosts if host.role is Role.SERVER and host not in for_development]
    routers = [host for host in hosts if _is_router(host)]
    applications = [host for host in hosts if host.role is Role.APPLICATION and host not in routers]
    # Beside a framework that has pages, one with none is its custom server or an API inside it. Which is not known.
    with_pages = {host.folder for host in applications if host.routes}
    sidecars = [host for host in applications if host.folder in with_pages and not (host.routes or host.mounts)]
    applications = [host for host in applications if host not in sidecars]

    targets = ProxyTargets([*servers, *applications], project, packages)
    served_by_servers = _chained(_servers(servers, targets, applications, packages), targets)
    found = [
        *_platforms([host for host in hosts if host.role is Role.PLATFORM], applications),
        *(_without_bystander(server, targets, project) for server in served_by_servers),
    ]
    fronted = {host for deployment in found for host in (*deployment.hosts, *deployment.routers)}
    found += [Deployment((host,), host.folder) for host in applications if host not in fronted]
    found = without_idle(_with_front_ends(found, project, packages), project, packages)
    found = stated_deployments(project, hosts, found)

    served = {folder for deployment in found for folder in deployment.folders}
    unserved = {"", *packages.folders, *(host.folder for host in routers)} - served
    found += [Deployment((), folder) for folder in sorted(unserved)]
    found = [_with_routers(deployment, routers) for deployment in found]
    unplaced = [*(host for host in hosts if host.role >= Role.UNMODELLED), *sidecars, *targets.undecided]
    found = UnplacedSources(found, unplaced, project, packages).joined()
    source = next((host.written[0].span.path for host in hosts if sets_a_policy(host)), None)
    return [with_written_policies(replace(deployment, unrelated_source=source), project) for deployment in found], hosts


def _without_bystander(deployment: Deployment, targets: ProxyTargets, project: Project) -> Deployment:
    """Drop a server that has no files and passes no page on.

    It is there for something else, and hides no application.
    """
    server, *behind = deployment.hosts
    if [host.role for host in behind] != [Role.APPLICATION] or traits_of(server.stack).only_proxies:
        return deployment
    if targets.points_at(server, behind[0]) or any(project.matches(path, _SERVES_FILES) for path in server.claimed):
        return deployment
    paths = ("/", *(sample_path(route.path) for route in behind[0].routes))
    is_reached = any(deployment.reaches_upstream(path) is not False for path in paths)
    return deployment if is_reached else replace(deployment, hosts=tuple(behind))


def _is_router(host: Host) -> bool:
    return bool(host.routes) and not host.written and all(route.client_side for route in host.routes)


def _with_routers(deployment: Deployment, routers: Sequence[Host]) -> Deployment:
    own = (router for router in routers if router.folder in deployment.folders)
    return replace(deployment, routers=(*deployment.routers, *own))


def _with_front_ends(deployments: list[Deployment], project: Project, packages: Packages) -> list[Deployment]:
    """Add the front ends that each deployment serves.

    A front end with a host of its own gets a second one only if that sets a policy.
    """
    front_ends = [package for package in packages.entry_pages if package]
    if not (front_ends and deployments):
        return deployments
    from embedlint.hosting.front_ends import servers_of

    homes = {deployment.folder for deployment in deployments}
    served = grouped(
        (server, package)
        for package in front_ends
        for server in servers_of(package, deployments, project)
        if package not in homes
        or (server.is_followed and server.written and not _is_proxied(server, package, deployments))
    )
    return [replace(deployment, front_ends=tuple(served.get(deployment, ()))) for deployment in deployments]


def _is_proxied(server: Deployment, package: str, deployments: Sequence[Deployment]) -> bool:
    """Return whether the package's own deployment already includes one of the server's hosts."""
    return any(
        host in server.hosts for deployment in deployments if deployment.folder == package for host in deployment.hosts
    )


def _platforms(platforms: Sequence[Host], applications: Sequence[Host]) -> Iterator[Deployment]:
    for platform in platforms:
        behind = [host for host in applications if host.folder == platform.folder]
        if not behind and not platform.mounts:
            # A config at the top of a repository whose one application is in a subfolder.
            below = [host for host in applications if host.routes and is_within(host.folder, platform.folder)]
            if len(below) == 1 and not any(other.folder == below[0].folder for other in platforms):
                behind = below
        for host in behind:
            yield Deployment((platform, host), host.folder)
        if not behind:
            yield Deployment((platform,), platform.folder)


def _chained(deployments: Iterable[Deployment], targets: ProxyTargets) -> Iterator[Deployment]:
    """Put each proxy of a server in front of that server's deployments."""
    fronts = grouped((back, front) for front, back in targets.pairs if back.role is Role.SERVER)
    proxies = {front for own in fronts.values() for front in own}

    def outwards(hosts: tuple[Host, ...]) -> Iterator[tuple[Host, ...]]:
        further = [front for front in fronts.get(hosts[0], ()) if front not in hosts]
        if not further or len(hosts) > MAX_SERVERS_IN_A_ROW:
            yield hosts
        else:
            yield from (chain for front in further for chain in outwards((front, *hosts)))

    for deployment in deployments:
        if len(deployment.hosts) > 1 or deployment.mounts or deployment.hosts[0] not in proxies:
            yield from (replace(deployment, hosts=hosts) for hosts in outwards(deployment.hosts))


def _servers(
    servers: Sequence[Host], targets: ProxyTargets, applications: Sequence[Host], packages: Packages
) -> Iterator[Deployment]:
    joined = grouped((front, back) for front, back in targets.pairs if back.role is Role.APPLICATION)
    # With nothing of the project known to be behind it, a proxy serves none of a joined package's pages.
    taken = {packages.of(back.folder) for _, back in targets.pairs} | {host.folder for host in applications}
    for server in servers:
        behind, own = joined.get(server, []), _package_served(server, packages)
        for application in behind:
            yield Deployment((server, application), application.folder)
        if traits_of(server.stack).only_proxies and not behind and own in taken:
            yield Deployment((server,), NO_PACKAGE)
        elif not server.upstreams and (exported := _static_export(server, own, applications, packages)):
            yield Deployment((server,), exported.folder, routers=(exported,))
        elif not behind and _serves_only_its_files(server, own, applications, packages):
            yield Deployment((server,), server.folder if server.folder != own else NO_PACKAGE)
        elif not behind:
            yield Deployment((server,), own)
        elif (server.mounts or own in packages.entry_pages) and all(host.folder != own for host in behind):
            yield Deployment((server, behind[0]), own)


def _serves_only_its_files(server: Host, package: str, applications: Sequence[Host], packages: Packages) -> bool:
    """Return whether a server passes nothing on, like one for a maintenance page, and so sends none of its package's
    other pages.
    """
    roots = [mount.folder for mount in server.mounts if mount.prefix == "/"]
    has_own_root = server.folder != package and roots and all(root.startswith(f"{server.folder}/") for root in roots)
    is_beside_application = package not in packages.entry_pages and any(
        host.folder == package and host.routes and not traits_of(host.stack).static_build for host in applications
    )
    return not server.upstreams and bool(has_own_root or is_beside_application)


def _static_export(server: Host, home: str, applications: Sequence[Host], packages: Packages) -> Host | None:
    """Return the framework whose built pages a file server sends, when the repository lacks the built folder."""
    if server.mounts or home in packages.entry_pages:
        return None
    exporters = [host for host in applications if traits_of(host.stack).static_build and is_within(host.folder, home)]
    return exporters[0] if len(exporters) == 1 else None


def _package_served(server: Host, packages: Packages) -> str:
    if server.mounts:
        return packages.of(min(server.mounts, key=lambda mount: len(mount.prefix)).folder)
    home = packages.of(server.folder)
    # Its content is built output or behind a proxy, so look for the only package that could be it.
    for candidates in (packages.entry_pages, packages.folders):
        below = [package for package in candidates if is_within(package, home)]
        if len(below) == 1 and not (server.upstreams and home in packages.folders):
            return below[0]
    return home
