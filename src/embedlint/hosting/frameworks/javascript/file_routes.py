"""This module models routers that take their routes from file names. No page is parsed for it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from urllib.parse import quote, unquote

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.routes import LOCALE_FOLDER, route_answers
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Mount, Route
from embedlint.project.files import Project


@kept_on_owner
def _sorted_paths(project: Project) -> list[str]:
    return sorted(project.paths)


def paths_below(project: Project, folder: str, endings: tuple[str, ...]) -> list[str]:
    paths = _sorted_paths(project)
    below = paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths
    return [path for path in below if path.endswith(endings)]


def route_path(segments: Iterable[str], base: str = "", locale: str = "en") -> str:
    """Return the route of folders such as `[id]` and `(group)`. A locale is spelt out, as middleware tests for one."""
    parts = []
    for segment in segments:
        if LOCALE_FOLDER.fullmatch(segment):
            parts += [] if segment.startswith("[[") else [locale]
        elif rest := re.search(r"\[\.\.\.([\w-]*)", segment):
            parts.append(f":{rest[1].replace('-', '_') or 'rest'}*")
        elif name := re.search(r"\[+([\w-]+)", segment):
            parts += [] if segment.startswith("[[") else [f":{name[1].replace('-', '_')}"]
        elif segment and not re.fullmatch(r"\(.*\)", segment):
            parts.append(quote(unquote(segment), safe="@!$&'()+,;=", errors="surrogateescape"))
    return "/".join([base.rstrip("/"), *parts]) or "/"


def page_segments(path: str, root: str) -> list[str]:
    """Return a page's segments, for routers in which the file's own name is the last one."""
    segments = path[len(root) + 1 :].rpartition(".")[0].split("/")
    return segments[:-1] if segments[-1] == "index" else segments


def without_base(path: str, base: str) -> str | None:
    base = base.rstrip("/")
    return (path[len(base) :] or "/") if path == base or path.startswith(base + "/") else None


class FileRoutes:
    """This holds an application's routes and its folder of public files."""

    def __init__(self, project: Project, routes: Iterable[Route], public: str, base: str = "") -> None:
        self.project, self.public, self.base = project, public, base
        self.routes = tuple(routes)
        self.mounts = (Mount(public, base or "/"),) if public in project.folders else ()
        self._fixed = {route.path.rstrip("/"): route for route in self.routes if ":" not in route.path}
        dynamic = sorted((route for route in self.routes if ":" in route.path), key=_generality)
        self._by_start = grouped((route.path.partition("/:")[0], route) for route in dynamic)

    def route_at(self, url: Url) -> Route | None:
        path = url.path.rstrip("/")
        starts = (path[:end] for end in range(len(path), -1, -1) if path[end : end + 1] in ("", "/"))
        dynamic = (route for start in starts for route in self._by_start.get(start, ()))
        return self._fixed.get(path) or next((route for route in dynamic if route_answers(route.path, path)), None)

    def file_at(self, url: Url) -> str | None:
        path = without_base(url.path, self.base)
        return file if path and (file := self.public + unquote(path)) in self.project.files else None


def _generality(route: Route) -> list[tuple[bool, bool]]:
    return [(segment.startswith(":"), segment.endswith("*")) for segment in route.path.split("/")]
