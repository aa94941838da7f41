"""This module reads the services of Compose files, and finds which of the project's hosts runs in each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.records import record
from embedlint.core.source import decode
from embedlint.core.values import HOLE, Fields, Text, field_of, known_string
from embedlint.data.stacks import traits_of
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.servers.containers import copies_of
from embedlint.parsers.structured import ParseError, entries_in, read_yaml, strings_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

_VARIABLE = re.compile(r"\$(?:\$|\{(\w+)(?:(:?[-?+])((?:[^{}]|\{[^{}]*\})*))?\}|(\w+))")


@record
class Service:
    name: str
    fields: Fields
    context: str | None  # the folder that it is built from
    dockerfile: str | None

    @property
    def image(self) -> str:
        return known_string(field_of(self.fields, "image")) or ""


def is_compose_file(project: Project, path: str) -> bool:
    return bool(re.search(r"(?:^|[\r\n])services:", decode(project.data(path))))


@kept_on_owner
def services_in(project: Project, path: str) -> list[Service]:
    """Return the services of a Compose file, or raise `ParseError`."""
    document = read_yaml(project.read(path)) if is_compose_file(project, path) else None
    entries = entries_in(field_of(document, "services"))
    return [_service(name.value, fields, folder_of(path)) for name, fields in entries if isinstance(fields, Fields)]


def _service(name: str, fields: Fields, home: str) -> Service:
    if (build := field_of(fields, "build")) is None:
        return Service(name, fields, None, None)
    context = join(home, known_string(build) or known_string(field_of(build, "context")) or ".")
    return Service(name, fields, context, join(context, known_string(field_of(build, "dockerfile")) or "Dockerfile"))


def interpolated(text: Text, variables: Mapping[str, str], keeps_names: bool = False) -> Text:
    """Fill in Compose's variables.

    One that is not stated takes its default, or else is unknown. `keeps_names` keeps unknown ones apart.
    """

    def fill(found: re.Match[str]) -> str:
        unknown = f"{HOLE}{found[1] or found[4]}{HOLE}" if keeps_names else HOLE
        default = _VARIABLE.sub(fill, found[3]) if (found[2] or "").endswith("-") else unknown
        return "$" if found[0] == "$$" else variables.get(found[1] or found[4], default)

    return Text(_VARIABLE.sub(fill, text.value), text.span)


def runs_in(project: Project, host: Host, targets: Iterable[str]) -> bool:
    """Return whether a proxy target such as `web:3000` names a service in which the host runs."""
    services = (service for target in targets for service in _by_name(project).get(target.partition(":")[0], ()))
    return any(_holds(project, service, host) for service in services)


@kept_on_owner
def _by_name(project: Project) -> dict[str, list[Service]]:
    services: list[Service] = []
    for path in (path for path in project.ending(".yml", ".yaml") if "compose" in path.rpartition("/")[2]):
        try:
            services += services_in(project, path)
        except ParseError:
            continue  # it is only evidence here, and a file that sets headers is reported by its own stack
    return grouped(
        (name, service)
        for service in services
        for name in {service.name, *strings_in(service.fields, "container_name")}
    )


def _holds(project: Project, service: Service, host: Host) -> bool:
    bases = re.findall(rb"(?im)^FROM\s+(\S+)", project.data(service.dockerfile)) if service.dockerfile else []
    image = bases[-1].decode("latin-1") if bases else service.image
    if host.role is Role.APPLICATION:
        is_its_own = service.dockerfile is not None and folder_of(service.dockerfile) == host.folder
        is_proxy = re.search("nginx|caddy|haproxy|traefik", image)
        return not is_proxy and (service.context == host.folder or is_its_own)
    home = folder_of(service.fields.span.path)
    mounted = [join(home, volume.partition(":")[0]) for volume in strings_in(service.fields, "volumes")]
    copied = [copy.source for copy in copies_of(project) if copy.declared_in == service.dockerfile]
    sources = [source for source in (*mounted, *copied) if is_within(host.span.path, source)]
    pattern = traits_of(host.stack).image
    return host.span.path in sources or bool(sources and pattern and re.search(pattern, image))
