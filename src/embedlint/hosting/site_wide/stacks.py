"""This module chooses the layer of a site that is to send a header with every page."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.hosting.common.interface import Host, Response, Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.site_wide import frameworks, javascript, platforms, python, servers
from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    SitePolicy,
    anywhere,
)
from embedlint.project.files import Project

EVERY_ROUTE = "/:path*"
_MAX_PAGES = 20  # that are looked at to choose a layer

_STACKS: dict[str, Callable[[Goal], Iterator[Addition]]] = {
    "nginx": servers.nginx,
    "Apache": servers.apache,
    "Caddy": servers.caddy,
    "HAProxy": servers.haproxy,
    "Netlify": platforms.netlify,
    "Cloudflare": platforms.headers_file,
    "Netlify or Cloudflare": platforms.headers_file,
    "Vercel": platforms.vercel,
    "Firebase": platforms.firebase,
    "Azure Static Web Apps": platforms.azure,
    "Next.js": javascript.nextjs,
    "Nuxt": javascript.nuxt,
    "SvelteKit": javascript.sveltekit,
    "Astro": javascript.astro,
    "React Router": javascript.react_router,
    "Express": javascript.express,
    "Fastify": javascript.fastify,
    "Hono": javascript.hono,
    "Flask": python.flask,
    "FastAPI": python.fastapi,
    "Django": python.django,
    "Rails": frameworks.rails,
    "Laravel": frameworks.laravel,
    "Symfony": frameworks.symfony,
    "WordPress": frameworks.wordpress,
    "PHP": frameworks.php,
    "ASP.NET Core": frameworks.aspnet,
    "Spring": frameworks.spring,
    "Go": frameworks.go,
}
# The config of a platform or an .htaccess often comes with these, and production may not use it.
_PORTABLE = ("Next.js", "Nuxt", "Laravel", "Symfony")
_EXAMPLE = re.compile(r"(?:^|[/.])(?:contrib|examples?|samples?|docs?)(?:[/.]|$)")


def additions_for(
    project: Project, deployment: Deployment, policy: SitePolicy, responses: Mapping[str, Response]
) -> list[Addition]:
    """Return what makes a site send the policy. `responses` are those of the paths that lack it."""
    sample = dict(islice(responses.items(), _MAX_PAGES))
    options = [
        _additions_by(Goal(project, host, policy, list(responses.values()))) for host in _layers(deployment, sample)
    ]
    automatic = (additions for additions in options if all(addition.edit for addition in additions))
    return next(automatic, options[0] if options else [anywhere(policy.value)])


def _additions_by(goal: Goal) -> list[Addition]:
    host, first = goal.host, goal.responses[0]
    # Only a stack's own advice knows how to overrule a library that sets the header.
    if host.advise and (host.stack not in _STACKS or first.headers.presuming().get(PERMISSIONS_POLICY)):
        return [Addition("for every route", host.advise(EVERY_ROUTE, first, goal.policy.value))]
    return list({addition.where: addition for addition in _STACKS[host.stack](goal)}.values())


def _layers(deployment: Deployment, pages: Mapping[str, Response]) -> list[Host]:
    """Return the layers that send most of the pages, best first.

    An application that sends them all is best, as its code goes wherever it is deployed, and a server's config may be
    only an example.
    """
    counts = {host: sum(_sends(host, deployment, *page) for page in pages.items()) for host in deployment.hosts}
    has_platform = any(host.role is Role.PLATFORM for host in counts)
    has_server = any(host.role is Role.SERVER and not host.span.path.endswith(".htaccess") for host in counts)

    def is_best(host: Host) -> bool:
        is_whole_site = host.role is Role.APPLICATION and counts[host] == len(pages) and not has_platform
        return is_whole_site or (host.stack in _PORTABLE and not has_server)

    most = max(counts.values(), default=0)
    layers = [host for host in counts if 2 * counts[host] > most]
    deployed = [host for host in layers if host.role is Role.APPLICATION or not _EXAMPLE.search(host.span.path)]
    return sorted(deployed or layers, key=lambda host: not is_best(host))


def _sends(host: Host, deployment: Deployment, path: str, response: Response) -> bool:
    """Return whether a layer sends a page. For one that it does not, it advises only the bare header."""
    if host.advise is None or host.role is Role.SERVER:
        return host.advise is not None
    if response.file and response.file.endswith("/index.php"):
        response = replace(response, file=None)  # a front controller, and not a page that is sent as it is
    return deployment.passes_on(path) and not host.advise(path, response, "").endswith(f"\n{HEADER}: ")
