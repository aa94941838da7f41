"""This module determines where Dockerfiles and Compose files put the project's files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import decode
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_INSTRUCTION = re.compile(r"(?im)^[ \t]*(COPY|ADD|WORKDIR|FROM)[ \t]+(.+)")
_VOLUME = re.compile(r"""(?m)^[ \t]*-[ \t]*["']?(?:\$\{?PWD\}?|(?=\.))([^:\s]*):(/[^:\s"']*)""")
_COMPOSE_NAME = re.compile(r"(?i)(?:docker-)?compose.*\.ya?ml")
_STARTS_AN_IMAGE = rb"\A(?:\xef\xbb\xbf)?(?:\s|(?:#|ARG )[^\r\n]*+)*+FROM \S"


class Copy(NamedTuple):
    source: str  # a file or folder of the project
    deployed: str
    declared_in: str


@fact
def _has_text(data: bytes) -> bool:
    return bool(data)


@kept_on_owner
def dockerfiles_of(project: Project) -> list[str]:
    """Return the files that build an image. `docker build -f` takes any name, so one with no extension is looked at."""
    names = {path: path.rpartition("/")[2].lower() for path in project.paths}
    return [
        path
        for path, name in names.items()
        if (("dockerfile" in name or "containerfile" in name) and project.skim(path, _has_text))
        or ("." not in name and project.matches(path, _STARTS_AN_IMAGE))
    ]


@kept_on_owner
def copies_of(project: Project) -> list[Copy]:
    copies: list[Copy] = []
    compose_files = [
        path for path in project.ending(".yml", ".yaml") if _COMPOSE_NAME.fullmatch(path.rpartition("/")[2])
    ]
    for path in sorted({*dockerfiles_of(project), *compose_files}):
        read = _volumes if path.endswith((".yml", ".yaml")) else _copied
        copies += read(project, path, decode(project.data(path)))
    return copies


def _volumes(project: Project, path: str, text: str) -> Iterator[Copy]:
    for written, deployed in _VOLUME.findall(text):
        yield Copy(join(folder_of(path), written), posixpath.normpath(deployed), path)


def _copied(project: Project, path: str, text: str) -> Iterator[Copy]:
    working = "/"
    for instruction, rest in _INSTRUCTION.findall(re.sub(r"\\\r?\n", " ", text)):
        words = [word for word in re.findall(r"""[^\s"',\[\]]+""", rest) if not word.startswith("--")]
        if instruction.upper() == "FROM" or not words:
            working = "/"
        elif instruction.upper() == "WORKDIR":
            working = posixpath.join(working, words[0])
        elif "--from" not in rest:
            target = posixpath.normpath(posixpath.join(working, words[-1]))
            for written in words[:-1]:
                # The build context is not stated here: it is the Dockerfile's folder or one above.
                options = [join(context, written.removesuffix("*")) for context in lineage(folder_of(path))]
                source = next(
                    (option for option in options if option in project.files or option in project.folders), options[0]
                )
                into_folder = words[-1].endswith(("/", ".")) or target.endswith((".d", "/html", "-enabled"))
                keeps_name = source in project.files and into_folder
                yield Copy(source, posixpath.join(target, posixpath.basename(source)) if keeps_name else target, path)
