"""This module describes a deployment as the rules see it: its origin, and the responses that it can send."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from embedlint.core.content import Content, OwnUrl
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.routes import ANY_OTHER_PATH, is_page_path, sample_path
from embedlint.core.urls import Origin, parse_url, placeholder_origin
from embedlint.hosting.common.interface import Response, policy_values
from embedlint.hosting.deployment import Ask, Deployment
from embedlint.pages.model import Site
from embedlint.pages.placement import Placement
from embedlint.project.files import Project

if TYPE_CHECKING:
    from embedlint.hosting.site_wide.addition import Addition, SitePolicy

# A server's stock error page holds nothing of the site, and often has no headers.
_ERROR_PAGE = re.compile(r"/[45][0x][\dx]\.html?$")


def site_of(
    project: Project, deployment: Deployment, placed: Mapping[Placement, Content], number: int, ask: Ask
) -> Site:
    """Describe a deployment as a site. `number` keeps apart the sites whose origins nobody stated."""
    canonical = set(_canonical_origins(placed.values()))
    origin = deployment.public_origin or (canonical.pop() if len(canonical) == 1 else None)
    probes = (path for host in deployment.hosts for path in host.probes)
    paths = dict.fromkeys([*(placement.path for placement in placed), "/", *probes, ANY_OTHER_PATH])
    return Site(
        origin=origin or placeholder_origin(f"site-{number}"),
        stack=deployment.stack,
        headers_known=deployment.has_header_source,
        is_followed=deployment.is_followed,
        unrelated_source=deployment.unrelated_source,
        written=deployment.written,
        samples=tuple((path, ask(deployment, path)) for path in paths),
        advise=deployment.advise,
        key=(deployment.folder, *map(str, deployment.origins[:1]), *(host.span.path for host in deployment.hosts[:1])),
        folders=deployment.folders,
        additions_for=partial(_additions_for, project, deployment),
        respond=partial(ask, deployment),
    )


def _additions_for(
    project: Project, deployment: Deployment, policy: SitePolicy, lacking: Mapping[str, Response]
) -> list[Addition]:
    from embedlint.hosting.site_wide.stacks import additions_for

    return additions_for(project, deployment, policy, lacking)


def named_routes(deployments: Iterable[Deployment]) -> dict[str, str]:
    """Return a path for each name that only one route has."""
    paths: dict[str, set[str]] = {}
    for route in (route for deployment in deployments for route in deployment.routes if route.name):
        paths.setdefault(route.name, set()).add(sample_path(route.path))
    return {name: found.pop() for name, found in paths.items() if len(found) == 1}


def distinct_policies(site: Site, only_rendered: bool = False) -> list[Response]:
    """Return one response for each policy that a page of the site can get.

    `only_rendered` leaves out the files that are sent as they are, where the site has other pages.
    """
    pages = [response for path, response in site.samples if is_page_path(path) and not _ERROR_PAGE.search(path)]
    if only_rendered and any(page.status == 200 and not page.file for page in pages):
        pages = [page for page in pages if not page.file]
    # A repository lacks the built files, so a missing one stands in for a page when nothing else does.
    sent = [page for page in pages if page.status in (200, None)] or [page for page in pages if not page.location]
    distinct: dict[object, Response] = {}
    for response in sent or pages:
        distinct.setdefault(policy_values(response), response)
    return list(distinct.values())


def usually_has_policy(site: Site) -> bool:
    """Return whether the home page has a Permissions-Policy, or most of the pages that are no plain HTML files do."""
    sent = [(path, response) for path, response in site.samples if response.status == 200 and is_page_path(path)]
    rendered = [response for _, response in sent if not (response.file or "").endswith(".html")]
    is_on_home_page = any(path == "/" and has_policy(response) for path, response in site.samples)
    return is_on_home_page or 2 * sum(map(has_policy, rendered)) > len(rendered)


def has_policy(response: Response) -> bool:
    return bool(response.headers.get(PERMISSIONS_POLICY))


def own_origins(project: Project, deployments: Iterable[Deployment], contents: Iterable[Content]) -> Iterator[Origin]:
    for deployment in deployments:
        yield from deployment.origins
    yield from _canonical_origins(contents)
    for path in project.named("CNAME"):  # GitHub Pages keeps its domain there
        if url := parse_url(f"https://{project.read(path).text.strip()}"):
            yield url.origin
    for path in project.named("package.json"):
        homepage = re.search(r'"homepage"\s*:\s*"([^"]+)"', project.data(path).decode("latin-1"))
        if homepage and (url := parse_url(homepage[1])) and url.path == "/":  # with a path, it is a code host
            yield url.origin


def _canonical_origins(contents: Iterable[Content]) -> Iterator[Origin]:
    urls = (parse_url(item.url.value) for content in contents for item in content if isinstance(item, OwnUrl))
    return (Origin("https", url.origin.host, 443) for url in urls if url and not url.origin.is_loopback)
