"""This module determines what a frame gets when it asks one of the project's own sites for a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from embedlint.browser.window import Resource
from embedlint.core.content import Content
from embedlint.core.groups import grouped
from embedlint.core.headers import COEP, CORP, Doubt, Header, Headers
from embedlint.core.routes import is_page_path, sample_path
from embedlint.core.source import Unchecked
from embedlint.core.urls import Origin, Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.deployment import Ask, Deployment
from embedlint.pages.lookup import RouteIndex
from embedlint.pages.model import Site
from embedlint.pages.placement import Placement


def file_at(deployments: Sequence[Deployment], url: Url) -> str | None:
    """Return the project's file behind an absolute URL."""
    serving = (
        deployment for deployment in deployments if url.origin in (deployment.public_origin, *deployment.origins)
    )
    return next(filter(None, (deployment.get(url.path).file for deployment in serving)), None) if url.known else None


class Network:
    def __init__(self, sites: Mapping[Deployment, Site], placed: Mapping[Placement, Content], ask: Ask) -> None:
        self._ask, self._placed = ask, placed
        self._at = grouped(
            (origin, deployment) for deployment, site in sites.items() for origin in {site.origin, *deployment.origins}
        )
        self._by_file = {
            placement.files[0]: content for placement, content in placed.items() if not placement.declared_at
        }
        self._routes = cache(lambda site: RouteIndex((page.route, page) for page in placed if page.deployment is site))

    def fetch(self, embedder: Deployment, url: Url) -> Resource | None:
        """Return a frame's document. Give `None` for other people's sites, and for anything but a page or a PDF."""
        deployment = self._deployment(embedder, url.origin)
        if deployment and url.path.startswith(f"/{HOLE}/"):
            url = _among_static_files(deployment, url)
        elif HOLE in url.path and not url.path.startswith(f"/{HOLE}") and is_page_path(url.path):
            # `/chart/{{ id }}` stands for `/chart/:id`.
            placement = self._routes(deployment).page_at(url.path)
            url = Url(url.origin, sample_path(placement.route)) if placement else url
        is_pdf = url.path.lower().endswith(".pdf")
        if deployment is None or not (is_pdf or is_page_path(url.path)) or not Url(url.origin, url.path).known:
            return None
        response = self._ask(deployment, f"{url.path}?{url.query}" if url.known and url.query else url.path)
        if response.location and response.status:
            span = deployment.hosts[0].span
            # The server names itself by the origin that it listens on, which may not be the public one.
            target = response.location.replace(f"{deployment.url_of('/').origin}/", f"{url.origin}/", 1)
            lines = (*response.headers.lines, Header("Location", Text(target, span), span))
            return Resource(url, replace(response.headers, lines=lines), status=response.status)
        # A PDF that the repository lacks may come from a part of the site that is not known.
        if is_pdf and not (response.status == 200 and (response.file or "").lower().endswith(".pdf")):
            return None
        content = () if is_pdf else self._content(deployment, url.path, response.file)
        return None if content is None else Resource(url, _doubting_corp(response.headers), content)

    def _deployment(self, embedder: Deployment, origin: Origin) -> Deployment | None:
        """Return the deployment that serves an origin. Among alternatives, a page meets the frames of its own."""
        found = self._at.get(origin, [])
        if embedder in found:
            return embedder
        groups = {host.config_group for host in embedder.hosts if host.config_group}
        found = [other for other in found if any(host.config_group in groups for host in other.hosts)] or found
        return found[0] if len(found) == 1 else None

    def _content(self, deployment: Deployment, path: str, file: str | None) -> Content | None:
        placement = self._routes(deployment).page_at(path)
        return self._placed[placement] if placement else self._by_file.get(file or "")


def _among_static_files(deployment: Deployment, url: Url) -> Url:
    """Resolve what a helper such as `static` or `asset` makes of a file's name."""
    name = url.path.removeprefix(f"/{HOLE}/")
    paths = (f"{mount.prefix.rstrip('/')}/{name}" for mount in deployment.mounts if HOLE not in name)
    found = (path for path in paths if f"/{deployment.get(path).file}".endswith(f"/{name}"))
    return Url(url.origin, next(found, url.path))


def _doubting_corp(headers: Headers) -> Headers:
    """Doubt `Cross-Origin-Resource-Policy` beside COEP.

    Hosts are not modelled for that header, so its absence proves nothing.
    """
    if not (lines := headers.get(COEP)) or headers.get(CORP):
        return headers
    return replace(headers, doubts=(*headers.doubts, Doubt(CORP, Unchecked.at(lines[0].span, "it is not modelled"))))
