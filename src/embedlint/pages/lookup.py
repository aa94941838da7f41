"""This module finds the file that a template's name or a script's URL stands for, and the page at a path."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from posixpath import commonprefix
from typing import Generic, TypeVar

from embedlint.core.groups import grouped
from embedlint.core.routes import route_answers
from embedlint.core.values import HOLE
from embedlint.project.paths import folder_of, is_within, join

TEMPLATE_FOLDERS = frozenset(
    {"templates", "template", "tpl", "tmpl", "views", "partials", "shared", "snippets"}
    | {"includes", "_includes", "layouts", "_layouts"}
)
PUBLIC_FOLDERS = frozenset({"public", "public_html", "static", "assets", "www", "wwwroot", "htdocs"})
_Page = TypeVar("_Page")


class RouteIndex(Generic[_Page]):
    """The index finds the page whose route is the most specific for a path."""

    def __init__(self, routes: Iterable[tuple[str, _Page]]) -> None:
        self._pages = {_bare(route): page for route, page in routes}
        with_parameters = (route for route in self._pages if ":" in route)
        self._patterns = sorted(with_parameters, key=lambda route: (route.endswith("*"), route.count(":")))

    def page_at(self, path: str) -> _Page | None:
        matching = (self._pages[route] for route in self._patterns if route_answers(route, path))
        return self._pages.get(_bare(path)) or next(matching, None)


def _bare(path: str) -> str:
    return path.removesuffix("index.html").rstrip("/")


class FileIndex:
    """The index finds a file by the end of its path. Search paths are rarely written down, so the nearest one wins."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = frozenset(paths)
        self._by_stem = grouped((stem_of(path), path) for path in sorted(self._paths))

    def template(self, name: str, origin: str) -> str | None:
        """Return the template that a name stands for.

        `name` may lack its extension and a partial's `_`. `origin` is the file that names it.
        """
        if HOLE in name:
            return None
        beside = join(folder_of(origin), name)
        tail = "/" + "/".join(part for part in name.split("/") if part not in ("", ".", "..", "~"))
        found = [path for path in self._by_stem.get(stem_of(name), ()) if path != origin and _ends_as(path, tail)]
        # `_form.html` and `form.html` may stand side by side.
        found = [path for path in found if f"/{path}".endswith(tail)] or found
        exact = [path for path in found if _ends_as(path, f"/{beside}") and path.count("/") == beside.count("/")]
        if exact and (name.startswith(".") or not origin.endswith((".py", ".html"))):
            return exact[0]
        # "base.html" is the one at the top of a template folder, not "admin/base.html".
        rooted = [path for path in found if _is_template_root(path.split("/")[: -tail.count("/")])]
        inside = [path for path in found if not TEMPLATE_FOLDERS.isdisjoint(path.split("/"))]
        return _nearest(rooted or exact or inside or found or self._namespaced(name, origin), origin)

    def _namespaced(self, name: str, origin: str) -> list[str]:
        """Return the templates that a prefixed name may stand for.

        With Jinja's prefixes or Twig's namespaces, "admin/base.html" may be `admin/templates/base.html`.
        """
        prefix, _, rest = name.removeprefix("@").partition("/")
        tails = [f"/{prefix}/{folder}/{rest}" for folder in TEMPLATE_FOLDERS] if rest else []
        namesakes = (path for path in self._by_stem.get(stem_of(name), ()) if path != origin)
        return [path for path in namesakes if any(_ends_as(path, tail) for tail in tails)]

    def script(self, url: str, origin: str) -> str | None:
        """Return the file that a script's address stands for.

        `url` is a script's address on the page's own origin. What follows its last hole may still name the file.
        """
        path = url.partition("?")[0].partition("#")[0]
        if HOLE not in path and not path.startswith("/") and (beside := join(folder_of(origin), path)) in self._paths:
            return beside
        parts = [part for part in path.rpartition(HOLE)[2].split("/") if part not in ("", ".", "..", "~")]
        namesakes = self._by_stem.get(stem_of(parts[-1]), ()) if parts else ()
        # The first segment may be a prefix under which a folder of another name is served.
        for tail in (parts, parts[1:]) if len(parts) > 1 and parts[0] in PUBLIC_FOLDERS else (parts,):
            ending = "/" + "/".join(tail)
            found = [file for file in namesakes if f"/{file}".endswith(ending)]
            if found := [file for file in found if _could_be_served(file, file[: -len(ending)], origin)]:
                return _nearest(found, origin)
        return None


def _could_be_served(file: str, root: str, page: str) -> bool:
    """Return whether a page could load a file, so that `/app.js` does not find the server's own `app.js`."""
    return is_within(page, root) or not PUBLIC_FOLDERS.isdisjoint(file.split("/"))


def _is_template_root(folders: Sequence[str]) -> bool:
    return not folders or folders[-1].lower() in TEMPLATE_FOLDERS


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].lstrip("_").partition(".")[0]


def _ends_as(path: str, tail: str) -> bool:
    folder, _, name = f"/{path}".rpartition("/")
    tail_folder, _, tail_name = tail.rpartition("/")
    return folder.endswith(tail_folder) and f"{name.lstrip('_')}.".startswith(f"{tail_name.lstrip('_')}.")


def _nearest(paths: Sequence[str], origin: str) -> str | None:
    """Return the path that is nearest to `origin`, or `None` when two are equally near."""
    parts = origin.split("/")
    shared = {path: len(commonprefix([parts, path.split("/")])) for path in paths}
    ranked = sorted((-shared[path], path.count("/"), path) for path in paths)
    if not ranked or (len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]):
        return None
    return ranked[0][2]
