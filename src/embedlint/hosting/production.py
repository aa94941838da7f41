"""This module separates the configs that run in production from those for development or never started."""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint.core.headers import CSP, PERMISSIONS_POLICY
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Unchecked
from embedlint.core.urls import Origin
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.scan.purposes import is_named_for_development, is_published_apart
from embedlint.hosting.scan.sources import sets_a_policy
from embedlint.hosting.servers.containers import copies_of, dockerfiles_of
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within

_DEPLOY_SCRIPTS = (".sh", ".yml", ".yaml", ".toml", ".service", "makefile", "procfile", "justfile")
_PRIVATE_DOMAINS = (".local", ".test", ".internal")
_UNSTARTED = "nothing was found that starts this config, and another one that is started serves the same pages"
_NAME_THE_CONFIG = "if it is in use, list it under `sites: headers-from` in .embedlint.yaml"


def development_servers(hosts: Sequence[Host], project: Project, packages: Packages) -> set[Host]:
    """Return the servers that only run on a developer's machine or in tests, or that are samples."""
    servers = [host for host in hosts if host.role is Role.SERVER]
    suspects = {host for host in servers if _is_for_development(host, project)}
    if any(sets_a_policy(host) and not is_published_apart(host.folder) for host in hosts):
        suspects.update(host for host in servers if _is_sample(host, packages))
    if any(host.role < Role.APPLICATION and host not in suspects for host in hosts):
        return suspects
    # The name of a project's only config proves little: `.dev` is also a domain.
    return {host for host in suspects if not (_is_in_an_image(host, project) or any(map(_is_public, host.origins)))}


def _is_for_development(server: Host, project: Project) -> bool:
    config = server.span.path
    containers = _containers_of(project, config)
    has_only_development_containers = containers and all(map(is_named_for_development, containers))
    is_domain = any(origin.host in config and _is_public(origin) for origin in server.origins)
    return (is_named_for_development(config) and not is_domain) or bool(
        has_only_development_containers and not any(map(_is_public, server.origins))
    )


def _is_sample(server: Host, packages: Packages) -> bool:
    """Return whether a config is a sample: one among the examples or the documentation that serves no site kept
    there.
    """
    served = (packages.of(server.folder), *(mount.folder for mount in server.mounts))
    return is_published_apart(server.folder) and not any(map(is_published_apart, served))


def _is_public(origin: Origin) -> bool:
    return not origin.is_loopback and "." in origin.host and not origin.host.endswith(_PRIVATE_DOMAINS)


@kept_on_owner
def _containers_of(project: Project, config: str) -> list[str]:
    """Return the Dockerfiles and Compose files that put a config where a server reads it."""
    return [
        copy.declared_in
        for copy in copies_of(project)
        if copy.source == config or (is_within(config, copy.source) and re.search("/etc/|/conf", copy.deployed))
    ]


def _is_in_an_image(server: Host, project: Project) -> bool:
    containers = _containers_of(project, server.span.path)
    return any(not is_named_for_development(path) and not path.endswith((".yml", ".yaml")) for path in containers)


def without_idle(deployments: Sequence[Deployment], project: Project, packages: Packages) -> list[Deployment]:
    """Drop each deployment whose pages another one serves with better evidence."""
    kept = []
    for deployment in deployments:
        rivals = [other for other in deployments if other is not deployment and deployment.folder in other.folders]
        if _is_unstarted(deployment, rivals, project):
            _note_lost_policy(deployment, rivals, project)
        elif not (_is_left_over(deployment, rivals) or _is_scaffold(deployment, rivals, packages)):
            kept.append(deployment)
    return kept


def _is_unstarted(deployment: Deployment, rivals: Sequence[Deployment], project: Project) -> bool:
    """Return whether nothing starts a server.

    A proxy, or a server with a domain of its own, is usually installed by hand, so it is never judged idle.
    """
    server = deployment.hosts[0]
    if server.role is not Role.SERVER or server.span.path.endswith(".htaccess"):
        return False
    started = [
        rival
        for rival in rivals
        if rival.hosts[0].config_group != server.config_group and _is_started(rival, deployment.folder, project)
    ]
    if not started or _containers_of(project, server.span.path) or _is_named_by_a_script(server, project):
        return False
    has_own_domain = deployment.public_origin not in (None, *(rival.public_origin for rival in started))
    return not has_own_domain and not deployment.reaches_upstream("/")


def _is_started(deployment: Deployment, package: str, project: Project) -> bool:
    first = deployment.hosts[0]
    if first.role is Role.SERVER:
        return not all(map(is_named_for_development, _containers_of(project, first.span.path)))
    name = re.escape(first.span.path.rpartition("/")[2].partition(".")[0]).encode()
    command = rb"(?m)^(?:CMD|ENTRYPOINT)\b.*\b%b\b" % name
    serves_files = deployment.mounts or package in deployment.front_ends
    return bool(serves_files) and any(project.matches(path, command) for path in dockerfiles_of(project))


def _is_named_by_a_script(server: Host, project: Project) -> bool:
    """Return whether a script names a server's config.

    Compose files are left out, since they name the usual targets, such as `nginx.conf`, for any source.
    """
    workflows = (path for path in project.skipped if path.startswith(".github/workflows/"))
    scripts = (path for path in (*project.ending(*_DEPLOY_SCRIPTS), *workflows) if "compose" not in path)
    name = server.span.path.rpartition("/")[2].encode()
    return any(
        project.mentions(path, name if folder_of(path) == server.folder else server.span.path.encode())
        for path in scripts
    )


def _note_lost_policy(idle: Deployment, rivals: Sequence[Deployment], project: Project) -> None:
    sent = {header.key for rival in rivals for header in rival.written}
    if any(header.key in {PERMISSIONS_POLICY, CSP} - sent for header in idle.hosts[0].written):
        project.note(Unchecked(idle.hosts[0].span.path, None, _UNSTARTED, _NAME_THE_CONFIG))


def _is_left_over(deployment: Deployment, rivals: Sequence[Deployment]) -> bool:
    """Return whether a site is only the `.htaccess` that a framework ships, which sets no header, while another
    server is configured.
    """

    def is_bare(host: Host) -> bool:
        return host.span.path.endswith(".htaccess") and not host.written

    first, *behind = deployment.hosts
    servers = (rival.hosts[0] for rival in rivals if rival.hosts[1:] == tuple(behind))
    return is_bare(first) and bool(behind) and any(host.role is Role.SERVER and not is_bare(host) for host in servers)


def _is_scaffold(deployment: Deployment, rivals: Sequence[Deployment], packages: Packages) -> bool:
    """Return whether a front end's own server adds nothing, while another one sends its build."""
    is_application = [host.role for host in deployment.hosts] == [Role.APPLICATION]
    has_own_pages = any(route.path != "/" and not route.path.endswith("*") for route in deployment.routes)
    is_served = any(deployment.folder in rival.front_ends or rival.hosts[0].role is Role.SERVER for rival in rivals)
    is_front_end = deployment.folder in packages.entry_pages
    return is_application and is_front_end and is_served and not (deployment.written or has_own_pages)
