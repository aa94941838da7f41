"""This module looks below a document root, which may be build output that the repository lacks."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE
from embedlint.hosting.common.request import extension_of, normalised
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.deployed_paths import DeployedPaths
from embedlint.project.paths import folder_of, join

_COPIED_BY_BUILDS = ("public", "static")


class FileLookup(NamedTuple):
    is_file: bool = False
    is_folder: bool = False
    file: str | None = None  # in the project

    @property
    def exists(self) -> bool:
        return self.is_file or self.is_folder


class ServedFiles:
    """This class looks below document roots. A file that the config's words `named` name is taken to be there."""

    def __init__(self, deployment: DeployedPaths, named: Iterable[str]) -> None:
        self.deployment = deployment
        self._named = {"/index.html", *("/" + word.partition("?")[0].lstrip("/") for word in named)}

    def look(self, root: str, path: str, trace: Trace, span: Span, to_send: bool = False) -> FileLookup:
        """Return what is at `path` below `root`. With `to_send`, nothing else is tried if it is not there."""
        project, path = self.deployment.project, normalised(path)
        folder = self.deployment.folder(root)
        is_complete = folder is not None and not self._is_build_input(folder)
        for source in [folder] if folder is not None and is_complete else self._sources(root, folder):
            found = join(source, path)
            if found in project.files:
                return FileLookup() if path.endswith("/") else FileLookup(is_file=True, file=found)
            if found in project.folders and (is_complete or join(found, "index.html") in project.files):
                return FileLookup(is_folder=True)
        if is_complete and HOLE not in path:
            return FileLookup()
        return self._assume(root, path, trace, span, to_send)

    def committed(self, root: str, path: str) -> str | None:
        folder = self.deployment.folder(root)
        file = None if folder is None else join(folder, normalised(path))
        return file if file in self.deployment.project.files else None

    def beside(self, root: str, deployed: str) -> str | None:
        """Return the project's file for a deployed path, in the root or in a folder above it."""
        folder = self.deployment.folder(root)
        relative = posixpath.relpath(f"/{deployed}", f"/{root}")
        if relative.startswith(".."):
            above = root.split("/")[-relative.count("../") :]
            sources = [folder] if folder is not None and folder.split("/")[-len(above) :] == above else []
        else:
            sources = self._sources(root, None) if folder is None else [folder]
        paths = (join(source, relative) for source in sources)
        return next((path for path in paths if path in self.deployment.project.files), None)

    def _assume(self, root: str, path: str, trace: Trace, span: Span, to_send: bool) -> FileLookup:
        if path == "/":
            return FileLookup(is_folder=True)
        cause = Unchecked.at(
            span,
            f"the headers depend on which files are in {root.replace(HOLE, '…')}, which is not in the project",
            "run embedlint on a folder that holds the built site",
        )
        if path.endswith(("/", "/index.html")) and path not in self._named:
            is_there = trace.either((root, posixpath.dirname(path)), cause, to_send)
            return FileLookup(is_there and not path.endswith("/"), is_there and path.endswith("/"))
        if extension_of(path):
            return FileLookup(is_file=path in self._named or trace.either((root, path), cause))
        # Builds write no files without an extension, so such a path is a route that falls back.
        return FileLookup(is_file=to_send and trace.either((root, path), cause))

    def _is_build_input(self, folder: str) -> bool:
        """Return whether this is a front end's `public` folder, which holds only a part of what is deployed."""
        files = self.deployment.project.files
        return (
            posixpath.basename(folder) in _COPIED_BY_BUILDS
            and join(folder_of(folder), "package.json") in files
            and not any(join(folder, name) in files for name in ("index.html", "index.php"))
        )

    def _sources(self, root: str, folder: str | None) -> list[str]:
        """Return the folders whose files a build or a copy puts into the root as they are."""
        above = self.deployment.folder(posixpath.dirname(root.rstrip("/"))) if folder is None else folder_of(folder)
        package = self.deployment.package if above is None else above
        return [*(join(package, name) for name in _COPIED_BY_BUILDS), package]
