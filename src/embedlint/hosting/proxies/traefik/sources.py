"""This module finds Traefik's configuration in a project, and the definition that a name in it refers to."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.records import record
from embedlint.core.source import Unchecked, decode
from embedlint.core.values import field_of
from embedlint.hosting.proxies.traefik.options import Option, flags_of, labels_of
from embedlint.hosting.scan.purposes import is_named_for_development
from embedlint.hosting.servers.compose import Service, is_compose_file, services_in
from embedlint.hosting.servers.templates import Masked
from embedlint.parsers.structured import ParseError, read_toml, read_yaml
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

FILE, DOCKER = "file", "docker"

_IS_TRAEFIKS = re.compile(r"""(?i)(?:^|[\r\n])[ \t]*\[*["']?(?:http|entrypoints)["']?[ \t]*[:.\]]""")
_BASE = re.compile(r"(?:^|/)(?:docker-)?compose\.ya?ml$")


@record
class Provider:
    """A provider is a dynamic file, or the labels of one container."""

    kind: str
    path: str
    options: Option
    group: str  # shared by those that are in force together
    container: str = ""


@dataclass(eq=False)
class Sources:
    providers: list[Provider] = field(default_factory=list)
    statics: list[Option] = field(default_factory=list)
    written: list[Option] = field(default_factory=list)  # every middleware, deployed or not
    unread: set[str] = field(default_factory=set)  # the middlewares of containers that are not enabled
    broken: list[Unchecked] = field(default_factory=list)

    @kept_on_owner
    def _named(self, table: str) -> dict[tuple[str, str], list[tuple[Provider, Option]]]:
        return grouped(
            ((provider.kind, name), (provider, option))
            for provider in self.providers
            for name, option in provider.options[table].children.items()
        )

    def find(self, table: str, reference: str, user: Provider) -> list[tuple[Provider, Option]]:
        """Return the definitions nearest to the provider that refers to one. Several are alternatives."""
        name, _, kind = reference.lower().partition("@")
        found = self._named(table).get((kind.replace("swarm", DOCKER) or user.kind, name), [])
        ranks = [(owner is user, owner.group == user.group, _nearness(owner.path, user.path)) for owner, _ in found]
        return [entry for entry, rank in zip(found, ranks, strict=True) if rank == max(ranks)]

    @kept_on_owner
    def static_for(self, path: str) -> Option | None:
        return max(self.statics, key=lambda static: _nearness(static.span.path, path), default=None)


def _nearness(path: str, to: str) -> tuple[bool, int, bool]:
    return path == to, len(posixpath.commonprefix([path.split("/"), to.split("/")])), not is_named_for_development(path)


def read_sources(project: Project, paths: list[str]) -> Sources:
    sources, composed = Sources(), {}
    for path in paths:
        try:
            if is_compose_file(project, path):
                composed[path] = services_in(project, path)
                for service in composed[path]:
                    labels_of(service, project.settings.variables, labels := Option("traefik", service.fields.span))
                    sources.written += labels["http.middlewares"].children.values()
            elif _IS_TRAEFIKS.search(decode(project.data(path))):
                _read_file(project, path, sources)
        except ParseError as error:
            if not project.mentions(path, b"{{"):  # a template is presumed, as a file of any other kind is
                project.note(error.unchecked)
                sources.broken.append(error.unchecked)
    static_files = list(sources.statics)
    for path, services in _deployed(composed):
        static = Option("traefik", project.read(path).span(0, 0))
        for service in services:
            flags_of(service, project.settings.variables, static)
        is_opt_in = any(option["providers.docker.exposedByDefault"].is_false for option in (static, *static_files))
        for name, parts in grouped((service.name, service) for service in services).items():
            labels = Option("traefik", parts[0].fields.span)
            for part in parts:
                labels_of(part, project.settings.variables, labels)
            if not labels["enable"].is_false and (labels["enable"].word or not is_opt_in):
                sources.providers.append(Provider(DOCKER, path, labels, path, name))
            else:
                sources.unread.update(labels["http.middlewares"].children)
        sources.statics += [static] if static["entryPoints"] else []
    return sources


def _read_file(project: Project, path: str, sources: Sources) -> None:
    source = project.read(path)
    text = Masked(source, project.settings.variables).text
    options = Option("traefik", source.span(0, 0)).fill(
        read_toml(source) if path.lower().endswith(".toml") else read_yaml(source, text)
    )
    if options["entryPoints"]:
        sources.statics.append(options)
    if options["http"]:
        sources.written += options["http.middlewares"].children.values()
        is_variant = re.search(r"[/._-](?:dev|development|local|test|staging|prod|production)[._-][^/]*$", f"/{path}")
        sources.providers.append(Provider(FILE, path, options, path if is_variant else folder_of(path)))


def _deployed(composed: dict[str, list[Service]]) -> Iterator[tuple[str, list[Service]]]:
    """Yield each way to start the services. A file with services that lack an image is laid over the one beside it."""
    for neighbours in grouped((folder_of(path), path) for path in composed).values():
        paths = [path for path in neighbours if not is_named_for_development(path)] or neighbours
        base = next(filter(_BASE.search, paths), "")
        overlays = [path for path in paths if base and path != base and not all(map(_is_whole, composed[path]))]
        for path in paths:
            if path != base or not overlays:
                yield path, composed[base] + composed[path] if path in overlays else composed[path]


def _is_whole(service: Service) -> bool:
    return bool(service.context is not None or service.image or field_of(service.fields, "extends"))
