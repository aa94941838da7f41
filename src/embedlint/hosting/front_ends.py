"""This module finds the deployment that serves the build of a separate front-end package."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.hosting.common.interface import Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.servers.containers import dockerfiles_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

_CONFIGS = (*(f"{tool}.config.{end}" for tool in ("vite", "vue") for end in ("js", "ts", "mjs", "mts")), "angular.json")
_OUTPUT = re.compile(rb"""\b(?:outDir|outputDir|outputPath)["']?\s*:[^"'\n]*["'](\.\./[^"']+)""")
_COPIES_A_BUILD = re.compile(rb"(?im)^COPY\s+--from\S+.*/(?:dist|build|out)\b")
_FILE_SERVER = re.compile(rb"(?is)\bFROM\s+\S*(?:nginx|caddy|httpd)(?!.*\nFROM\s)")


def servers_of(package: str, deployments: Sequence[Deployment], project: Project) -> list[Deployment]:
    """Return those of other packages that the strongest evidence points at, if it points at one package."""
    others = [deployment for deployment in deployments if deployment.hosts and deployment.folder != package]
    found = next(filter(None, _by_evidence(package, others, project)), [])
    return found if len({deployment.folder for deployment in found}) == 1 else []


def names_the_build(project: Project, path: str, package: str) -> bool:
    """Return whether a file names a package's build output, as a path or as the arguments that make one."""
    name = package.rpartition("/")[2].encode()
    build = rb"""\b%b["']?\s*[/\\,]\s*["']?(?:dist|build|out)\b""" % re.escape(name)
    return project.mentions(path, name) and project.matches(path, build)


def _by_evidence(package: str, deployments: list[Deployment], project: Project) -> Iterator[list[Deployment]]:
    """Yield the deployments that each piece of evidence points at, strongest first."""
    for config in _CONFIGS:
        for output in _OUTPUT.findall(project.data(join(package, config))):
            yield _applications_around(join(package, output.decode("latin-1")), deployments)
    yield [
        deployment
        for deployment in deployments
        if any(names_the_build(project, path, package) for host in deployment.hosts for path in host.claimed)
    ]
    if any(project.mentions(path, b"//go:embed") for path in project.ending(".go") if folder_of(path) == package):
        yield _applications_around(package, deployments)
    for path in (*dockerfiles_of(project), *project.ending(".csproj", "pom.xml")):
        if not is_within(path, package) and _bundles(project, path, package):
            yield _built_by(project, path, deployments)


def _applications_around(path: str, deployments: list[Deployment]) -> list[Deployment]:
    above = [
        deployment
        for deployment in deployments
        if deployment.hosts[-1].role is Role.APPLICATION and is_within(path, deployment.folder)
    ]
    return [deployment for deployment in above if len(deployment.folder) == max(len(other.folder) for other in above)]


def _bundles(project: Project, build_file: str, package: str) -> bool:
    text, name = project.data(build_file), re.escape(package.rpartition("/")[2].encode())
    return bool(
        re.search(rb"(?:SpaRoot|workingDirectory)>[^<]*\b%b\b" % name, text)
        or (_copies(text, package) and _COPIES_A_BUILD.search(text))
        or (build_file in dockerfiles_of(project) and names_the_build(project, build_file, package))
    )


def _copies(dockerfile: bytes, package: str) -> bool:
    return bool(re.search(rb"(?m)^COPY\s+(?:--ch\S+\s+)*(?:\./)?%b\b" % re.escape(package.encode()), dockerfile))


def _built_by(project: Project, build_file: str, deployments: list[Deployment]) -> list[Deployment]:
    text = project.data(build_file)
    role = Role.SERVER if _FILE_SERVER.search(text) else Role.APPLICATION
    fitting = [deployment for deployment in deployments if any(host.role is role for host in deployment.hosts)]
    near = [
        deployment
        for deployment in fitting
        if is_within(deployment.folder, folder_of(build_file)) or is_within(build_file, deployment.folder)
    ]
    return [deployment for deployment in fitting if deployment.folder and _copies(text, deployment.folder)] or near
