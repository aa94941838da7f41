"""This module finds the deployed paths that a config names among the project's files."""

from __future__ import annotations

import posixpath
from fnmatch import fnmatchcase
from functools import cached_property

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.hosting.servers.containers import Copy, copies_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

TEMPLATE_ENDINGS = (".template", ".tmpl", ".tpl", ".j2", ".jinja", ".jinja2", ".erb", ".example", ".sample", ".dist")

_MANIFESTS = ("package.json", "composer.json", "pyproject.toml", "Gemfile")
# Folders that are filled at start-up or by a link, and the folders that they are filled from.
_FILLED_FROM = {"sites-enabled": "sites-available", "conf-enabled": "conf-available", "conf.d": "templates"}


class DeployedPaths:
    """This class shows the project as the server that the file `config` configures sees it."""

    def __init__(self, project: Project, config: str, home: str | None = None) -> None:
        self.project = project
        self.config = config
        self.home = folder_of(config) if home is None else home  # where relative paths start
        self._folders: dict[str, str | None] = {}

    @cached_property
    def package(self) -> str:
        above = lineage(self.home)
        return next(
            (folder for folder in above if any(join(folder, name) in self.project.files for name in _MANIFESTS)), ""
        )

    @cached_property
    def _copies(self) -> list[Copy]:
        """Return the copy steps of the containers that this config is copied into, deepest target first."""
        copies = copies_of(self.project)
        ours = {copy.declared_in for copy in copies if is_within(self.config, copy.source)}
        kept = [copy for copy in copies if copy.declared_in in ours]
        return sorted(kept, key=lambda copy: (-len(copy.deployed), -self._nearness(copy.source)))

    def _copied(self, deployed: str) -> list[str]:
        return [
            join(copy.source, deployed[len(copy.deployed) :])
            for copy in self._copies
            if is_within(deployed, copy.deployed)
        ]

    def state(self, deployed: str, folder: str) -> None:
        self._folders[deployed] = folder

    def folder(self, deployed: str) -> str | None:
        if deployed not in self._folders:
            self._folders[deployed] = self._find(deployed, self.project.folders)
        return self._folders[deployed]

    def served_folder(self, root: str) -> str | None:
        """Return the project's folder for a document root.

        If a front end's build makes the root, that is the `public` folder that it copies there.
        """
        if (folder := self.folder(root)) is not None:
            return folder
        is_front_end = all(join(self.package, name) in self.project.files for name in ("package.json", "index.html"))
        public = join(self.package, "public")
        return public if is_front_end and public in self.project.folders else None

    def file(self, deployed: str) -> str | None:
        found = (self._find(deployed + ending, self.project.files) for ending in ("", *TEMPLATE_ENDINGS))
        return next((path for path in found if path), None)

    def glob(self, pattern: str) -> list[str] | None:
        """Return the matching files in the order of their names, or `None` when the folder is not in the project."""
        deployed, name = posixpath.split(posixpath.normpath(pattern))
        parent, last = posixpath.split(deployed)
        if is_glob(deployed):
            base = self.folder(parent)
            inside = [] if base is None else _by_folder(self.project, self.project.folders).get(base, [])
            folders = [folder for folder in inside if fnmatchcase(posixpath.basename(folder), last)]
            return [path for folder in folders for _, path in sorted(self._matching(folder, name).items())] or None
        places = [deployed, *([posixpath.join(parent, _FILLED_FROM[last])] if last in _FILLED_FROM else [])]
        found = {
            posixpath.basename(copy.deployed): copy.source
            for copy in reversed(self._copies)
            if posixpath.dirname(copy.deployed) in places
            and copy.source in self.project.files
            and fnmatchcase(posixpath.basename(copy.deployed).removesuffix(".template"), name)
        }
        folders = [
            folder for folder in map(self.folder, places) if folder is not None and self._may_hold_configs(folder)
        ]
        for folder in folders[:1]:
            found = self._matching(folder, name) | found
        return list(dict.fromkeys(found[key] for key in sorted(found))) if found or folders else None

    def _may_hold_configs(self, folder: str) -> bool:
        """Return whether a folder may hold configs. `templates` is also where applications keep their pages."""
        return posixpath.basename(folder) != "templates" or bool(self._matching(folder, "*.conf"))

    def _matching(self, folder: str, pattern: str) -> dict[str, str]:
        paths = _by_folder(self.project, self.project.files).get(folder, [])
        names = ((posixpath.basename(path), path) for path in paths)
        visible = ((name, path) for name, path in names if not name.startswith("."))
        return {name: path for name, path in visible if fnmatchcase(name.removesuffix(".template"), pattern)}

    def _find(self, deployed: str, among: frozenset[str]) -> str | None:
        deployed = posixpath.normpath(deployed)
        stated = self._copied(deployed) if deployed.startswith("/") else [join(self.home, deployed)]
        for path in stated:
            if path in among:
                return path
        parts = deployed.split("/")
        ranked = sorted(
            (rank, path)
            for path in _by_name(self.project, among).get(parts[-1], [])
            if (rank := self._rank(path, parts))
        )
        is_tied = len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]
        return ranked[-1][1] if ranked and not is_tied else None

    def _rank(self, path: str, deployed: list[str]) -> tuple[int, int, int] | None:
        """Rank a file for a deployed path.

        The longest matching tail is best, then the nearest to the config, then the least deep.
        """
        parts = path.split("/")
        tail = len(posixpath.commonprefix([parts[::-1], deployed[::-1]]))
        is_beside = is_within(self.home, "/".join(parts[:-tail]))
        # One name in common is weak evidence in another package, and `html` is every image's default.
        if tail == 1 and not is_beside and (parts[-1] == "html" or not is_within(path, self.package)):
            return None
        return tail, self._nearness(path), -len(parts)

    def _nearness(self, path: str) -> int:
        return len(posixpath.commonprefix([path.split("/"), self.home.split("/")]))


def is_glob(path: str) -> bool:
    return any(sign in path for sign in "*?[")


@kept_on_owner
def _by_name(project: Project, paths: frozenset[str]) -> dict[str, list[str]]:
    return grouped((path.rpartition("/")[2], path) for path in paths)


@kept_on_owner
def _by_folder(project: Project, paths: frozenset[str]) -> dict[str, list[str]]:
    return grouped((folder_of(path), path) for path in sorted(paths) if path)
