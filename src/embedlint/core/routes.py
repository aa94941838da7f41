"""This module treats routes as patterns and as paths."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

ANY_OTHER_PATH = "/unlisted"  # stands for the paths that no config or route names
PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml", ".php", ".asp", ".aspx", ".jsp")
# Below these, responses are not pages.
_NOT_PAGES = frozenset(
    {
        *("api", "apis", "graphql", "trpc", "rpc", "rest", "webhook", "webhooks", "ws", "socket.io", "endpoints"),
        *("static", "assets", "_next", "_nuxt", "_astro", "media", "uploads", "img", "images", "fonts", "css", "js"),
        *("ajax", "health", "healthz", "metrics", ".well-known"),
    }
)
LOCALE_FOLDER = re.compile(r"\[+(locale|lang|language|lng)(=\w+)?\]+")


def matches_pattern(route: str, patterns: Iterable[str]) -> bool:
    """Match a route against configured patterns: `*` matches anything, and `/admin/*` also matches `/admin`."""
    bare = route.rstrip("/")
    return any(
        fnmatchcase(spelling, pattern.replace("[", "[[]")) for pattern in patterns for spelling in (bare, f"{bare}/")
    )


def sample_path(route: str) -> str:
    """Return a path that a route with parameters answers."""
    return re.sub(r":\w+[*+?]?|\*", "1", route)


def in_every_locale(route: str, file: str) -> str:
    """Put `:locale` in the route of a page in a `[locale]` folder, which is checked in one locale but has them all."""
    if not any(LOCALE_FOLDER.fullmatch(folder) and folder[1] != "[" for folder in file.split("/")):
        return route
    return re.sub(r"/[a-z]{2}(?:[-_][A-Za-z]{2,4})?(?=/|$)", "/:locale", route, count=1)


def route_answers(route: str, path: str) -> bool:
    wanted, given = route.strip("/").split("/"), path.strip("/").split("/")
    for index, segment in enumerate(wanted):
        if segment.startswith(":") and segment.endswith("*"):
            return True
        if index >= len(given) or not (segment == given[index] or (segment.startswith(":") and given[index])):
            return False
    return len(wanted) == len(given)


def is_page_path(path: str) -> bool:
    """Return whether a path may be a page's, and does not look like an asset's or an API's."""
    *folders, name = path.lower().split("/")
    is_asset = re.search(r"\.[a-z][a-z0-9]{0,10}$", name) and not name.endswith(PAGE_SUFFIXES)
    return not is_asset and _NOT_PAGES.isdisjoint([*folders, name][:3])
