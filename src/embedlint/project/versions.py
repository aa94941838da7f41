"""This module reads the version of a dependency from the project's lock files and manifests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from enum import Enum
from fnmatch import fnmatchcase

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, lineage
from embedlint.project.skip_rules import LOCK_FILES

Version = tuple[int, int, int]  # compares with shorter tuples too: `version >= (5,)`, `version < (1, 2)`


class Ecosystem(Enum):
    NPM = "npm"
    PYTHON = "Python"
    RUBY = "Ruby"
    COMPOSER = "Composer"
    NUGET = "NuGet"
    MAVEN = "Maven"  # also Gradle. The name is an artifact's or a plugin's id, without the group
    GO = "Go"


_REQUIREMENT = r"""(?im)(?:^|["'])[ \t]*NAME(?:\[[^\]\n]*\])?[ \t(]*((?:[=~<>!]=?[ \t]*[\w.*]+[ \t,]*)+)"""
_TOML_DEPENDENCY = r"""(?im)^["']?NAME["']?\s*=\s*(?:\{[^}\n]*?version\s*=\s*)?["']([^"']*)"""
_PYTHON_LOCK = r'(?im)^name = "NAME"\s+version = "([^"]+)'
_JSON_DEPENDENCY = r'"NAME"\s*:\s*"([^"]*)'
_JSON_LOCK = r'(?i)"(?:node_modules/)?NAME":\s*\{[^{}]*?"(?:version|resolved)":\s*"=*(\d[^"]*)'
_MSBUILD = r'(?i)(?:Include|Update|id)="NAME"[^<>]*?(?:Version="|>\s*<Version>)([^"<]+)'

# For each file name, patterns whose one group takes a version or a range. NAME stands for the dependency.
_PATTERNS: Mapping[Ecosystem, Mapping[str, tuple[str, ...]]] = {
    Ecosystem.NPM: {
        "package.json": (_JSON_DEPENDENCY,),
        "pnpm-workspace.yaml": (r"""(?m)^\s+["']?NAME["']?:[ \t]*["']?([~^\d][^"'\s]*)""",),
        "package-lock.json": (_JSON_LOCK,),
        "yarn.lock": (r'(?m)^"?NAME@.*\n\s+version:? "?(\d[^"\s]*)',),
        "pnpm-lock.yaml": (r"(?m)^  '?/?NAME[@/](\d[\d.]*)",),
        "bun.lock": (r'\["NAME@(\d[^"]*)',),
    },
    Ecosystem.PYTHON: {
        "pyproject.toml": (_REQUIREMENT, _TOML_DEPENDENCY),
        "Pipfile": (_TOML_DEPENDENCY,),
        "*requirements*.txt": (_REQUIREMENT,),
        "requirements/*.txt": (_REQUIREMENT,),
        "setup.py": (_REQUIREMENT,),
        "poetry.lock": (_PYTHON_LOCK,),
        "uv.lock": (_PYTHON_LOCK,),
        "pdm.lock": (_PYTHON_LOCK,),
        "Pipfile.lock": (_JSON_LOCK,),
    },
    Ecosystem.RUBY: {
        "Gemfile": (r"""(?m)^\s*gem[ (]+["']NAME["']((?:,\s*["'][^"']*["'])+)""",),
        "Gemfile.lock": (r"(?m)^    NAME \((\d[^)]*)",),
    },
    Ecosystem.COMPOSER: {
        "composer.json": (_JSON_DEPENDENCY,),
        "composer.lock": (r'"name":\s*"NAME",\s*"version":\s*"([^"]+)',),
    },
    Ecosystem.NUGET: {
        "*.csproj": (_MSBUILD,),
        "Directory.*.props": (_MSBUILD,),
        "packages.config": (_MSBUILD,),
        "packages.lock.json": (_JSON_LOCK,),
    },
    Ecosystem.MAVEN: {
        "pom.xml": (r"<artifactId>NAME</artifactId>\s*<version>([^<$]+)",),
        "build.gradle*": (r""":NAME:(\d[^"']*)""", r"""["']NAME["']\)?,?\s+version:?[\s(]*["'](\d[^"']*)"""),
        "gradle.lockfile": (r":NAME:(\d[^=]*)",),
    },
    Ecosystem.GO: {"go.mod": (r"(?m)^(?:require)?[ \t]*NAME(?:/v\d+)?[ \t]+(v\d\S*)",)},
}


def dependency_version(project: Project, folder: str, ecosystem: Ecosystem, name: str) -> Version | None:
    """Return the version of a dependency that the code in `folder` gets.

    A lock file decides. Without one, the result is the lowest version that the nearest manifest allows. It is `None`
    if the dependency is not listed, or if its range has no upper limit, so that an installer takes the newest release.
    """
    declared = next(filter(None, _written_versions(project, folder, ecosystem, name, in_locks=False)), [])
    written_locks = next(filter(None, _written_versions(project, folder, ecosystem, name, in_locks=True)), [])
    lowest = next(filter(None, map(_lowest_allowed, declared)), None)
    locked = sorted(filter(None, map(_first_version, written_locks)))
    if lowest is None:
        return locked[-1] if locked else None
    # A workspace can lock several versions, and a lock file can be older than the manifest.
    return next((version for version in locked if version >= lowest), lowest)


def _written_versions(
    project: Project, folder: str, ecosystem: Ecosystem, name: str, in_locks: bool
) -> Iterator[list[str]]:
    """Yield what the files of each folder say about the dependency, from `folder` up to the root."""
    escaped = "[-_.]".join(re.split("[-_.]", name)) if ecosystem is Ecosystem.PYTHON else re.escape(name)
    files = _files_by_folder(project, ecosystem)
    for above in lineage(folder):
        yield [
            written
            for path, patterns in files.get(above, ())
            if (path.rpartition("/")[2] in LOCK_FILES) == in_locks
            for pattern in patterns
            for written in _found_in_file(project, path, pattern.replace("NAME", escaped))
        ]


@kept_on_owner
def _found_in_file(project: Project, path: str, pattern: str) -> tuple[str, ...]:
    return project.learn(path, found_in, pattern.encode())


@kept_on_owner
def _files_by_folder(project: Project, ecosystem: Ecosystem) -> Mapping[str, list[tuple[str, tuple[str, ...]]]]:
    found = []
    for name, patterns in _PATTERNS[ecosystem].items():
        depth, ending = name.count("/") + 1, name.rpartition("*")[2]
        for path in (path for path in project.paths if path.endswith(ending)):
            if fnmatchcase("/".join(path.split("/")[-depth:]), name):
                found.append((folder_of(path) if depth == 1 else folder_of(folder_of(path)), (path, patterns)))
    return grouped(found)


def _lowest_allowed(written: str) -> Version | None:
    written = written.strip(" \t,\"'").rpartition("||")[2].strip()  # an installer takes the last alternative
    if written.startswith(">") and "<" not in written:
        return None
    bounds = [bound for bound in written.split(",") if not bound.strip(" \"'").startswith(("<", "!"))]
    return _first_version(bounds[0]) if bounds else None


def _first_version(written: str) -> Version | None:
    found = re.match(r"""[\s"'~^=>\[v]*(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?""", written)
    return (int(found[1]), int(found[2] or 0), int(found[3] or 0)) if found else None
