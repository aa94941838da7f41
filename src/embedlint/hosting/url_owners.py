"""This module finds the deployments that answer a URL."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from embedlint.core.routes import route_answers
from embedlint.core.urls import Url, parse_url
from embedlint.hosting.common.interface import CLOSES_THE_CONNECTION, Match, Response, Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.scan.purposes import is_published_apart
from embedlint.project.files import Project
from embedlint.project.paths import is_within, join

_ADDRESS_FILES = ("package.json", "CNAME", "public/CNAME", ".env", ".env.production")
# A setting that gives a site's own address, or a line that holds nothing else.
_OWN_ADDRESS = rb"""(?imx) (?: ^ | \b (?:homepage|site|allowed_hosts|pattern|(?:\w*(?:site|app|base)_?)url) \W+ )
    (?:https?://)? %b (?![\w.-])"""


def answering(deployments: Sequence[Deployment], url: Url) -> list[Deployment]:
    """Return the deployments that name the URL's host, or else those that would take any."""
    matches = {deployment: _match(deployment, url) for deployment in deployments if deployment.hosts}
    best = max(matches.values(), default=Match.NO)
    return [deployment for deployment, match in matches.items() if match is best and best is not Match.NO]


def of_likeliest_site(
    responses: Mapping[Deployment, Response], path: str, host: str | None, project: Project
) -> dict[Deployment, Response]:
    """Keep the responses of the package with the best claim to an address, or of all whose claims are equal."""

    def is_only_a_folder(deployment: Deployment) -> bool:
        """Return whether a package with no server and no routes lies inside a site. It would answer any path."""
        is_inside = any(site.hosts and is_within(deployment.folder, site.folder) for site in responses)
        return is_inside and not (deployment.hosts or deployment.routes)

    def claim(deployment: Deployment) -> tuple[bool, ...]:
        response = responses[deployment]
        routes = [route.path for route in deployment.routes if route_answers(route.path, path)]
        return (
            host is not None and _calls_itself(deployment, host, project),
            response.status != 404,
            host is not None and host.partition(".")[0] == deployment.folder.rpartition("/")[2],
            path == "/" and not is_published_apart(deployment.folder),  # every site has a home page
            any(not route.endswith("*") for route in routes) or response.file is not None,
            bool(routes),
            not is_published_apart(deployment.folder),
            bool(deployment.hosts),
            bool(deployment.routes or deployment.mounts),
        )

    claims = {deployment: claim(deployment) for deployment in responses if not is_only_a_folder(deployment)}
    folders = {deployment.folder for deployment in claims if claims[deployment] == max(claims.values())}
    own = {deployment: response for deployment, response in responses.items() if deployment.folder in folders}
    found = {deployment: response for deployment, response in own.items() if host or response.status != 404}
    return found or own


def _calls_itself(deployment: Deployment, host: str, project: Project) -> bool:
    files = (*(join(deployment.folder, name) for name in _ADDRESS_FILES), *(own.span.path for own in deployment.hosts))
    return any(project.matches(path, _OWN_ADDRESS % re.escape(host.encode())) for path in files)


def _match(deployment: Deployment, url: Url) -> Match:
    if deployment.stated_origin:
        return Match.NAMED if deployment.stated_origin == url.origin else Match.NO
    return deployment.hosts[0].serves(url)


def serves_pages(deployment: Deployment) -> bool:
    """Return false for a virtual server that only sends visitors elsewhere, or turns them away."""
    if not deployment.hosts or deployment.hosts[0].role is not Role.SERVER:
        return True
    for path in ("/", "/unlisted"):
        url = deployment.url_of(path)
        response = deployment.respond(url)
        target = parse_url(response.location, url) if response.location else None
        leaves = response.location is not None and (target is None or target.origin != url.origin)
        if not leaves and response.status != CLOSES_THE_CONNECTION:
            return True
    return False
