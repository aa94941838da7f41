"""This module finds pages that a router shows under the policy of another page, because no new document is loaded."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.data.routers import ROUTERS, ClientRouterLibrary
from embedlint.markup.links import Link, constant_paths, links_in, listed_paths, uncommented
from embedlint.pages.lookup import RouteIndex
from embedlint.pages.model import Arrival, Page
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of, version_of

_LOCALE = r"^/[a-z]{2}(?:-[A-Za-z]{2,4})?(?=/|$)"
_Files = Callable[[Page], Sequence[str]]
_Step = tuple[Page, Span, ClientRouterLibrary]


def with_arrivals(
    policies: Mapping[Page, object], files_of: _Files, named: Mapping[str, str], project: Project
) -> dict[Page, Page]:
    """Return one site's pages with the links that reach them under another policy. `named` gives routes by name."""
    steps = _Steps(list(policies), files_of, named, project)
    arrivals: dict[Page, list[Arrival]] = {}
    for policy, starts in grouped((policy, page) for page, policy in policies.items()).items():
        began = {page: page for page in starts}
        for page in starts:  # it grows
            for target, link, router in steps.leaving(page):
                if target not in began:
                    start = began[target] = began[page]
                    starts.append(target)
                    if policies[target] != policy:
                        arrival = Arrival(start.route or "", start.views[0], link, router.name, router.remedy)
                        arrivals.setdefault(target, []).append(arrival)
    return {page: replace(page, arrivals=tuple(found)) for page, found in arrivals.items()}


class _Steps:
    def __init__(self, pages: Sequence[Page], files_of: _Files, named: Mapping[str, str], project: Project) -> None:
        self._project, self._named, self._files_of = project, named, cache(files_of)
        routes = [(page.route or "", page) for page in pages]
        without_locale = [(re.sub(_LOCALE, "", route), page) for route, page in routes if ":" not in route]
        self._page_at = cache(RouteIndex(without_locale + routes).page_at)
        self._holds, self._says = cache(self._has_match), cache(self._has_file_with)
        self._read = cache(project.read)
        self._router_of, self.leaving = cache(self._router), cache(self._leaving)
        self._installed = cache(lambda package, name: version_of(project, package, name) is not None)

    def _has_match(self, path: str, pattern: str) -> bool:
        may_match = pattern and self._project.matches(path, pattern.encode())
        return bool(may_match and re.search(pattern, uncommented(self._read(path))))

    def _leaving(self, page: Page) -> list[_Step]:
        router = self._router_of(page)
        return list(self._followed(page, router)) if router else []

    def _followed(self, page: Page, router: ClientRouterLibrary) -> Iterator[_Step]:
        files = self._files_of(page)
        if any(self._holds(path, rf"<(?:body|html)\s[^<>]*(?:{router.opt_out})") for path in files):
            return
        links: list[Link] = [link for path in files for link in links_in(self._read(path), router)]
        if any(not (link.path or link.name) for link in links):
            links += (link for path in files for link in listed_paths(self._read(path)))
        for link in links:
            homes = (link.span.path, *files) if link.variable else ()
            held = (constant_paths(self._read(path)).get(link.variable) for path in homes)
            path = link.path or next(filter(None, held), None) or self._named.get(link.name, "")
            target = self._page_at(path) if path.startswith("/") else None
            # Astro's router needs to be on both pages.
            if target and self._router_of(target) and not self._says(target, router.refusal):
                yield target, link.span, router

    def _has_file_with(self, page: Page, pattern: str) -> bool:
        return any(self._holds(path, pattern) for path in self._files_of(page))

    def _router(self, page: Page) -> ClientRouterLibrary | None:
        package = npm_package_of(self._project, page.span.path)
        for router in ROUTERS:
            if any(self._installed(package, name) for name in router.packages) or self._says(page, router.mark):
                return router
        return None
