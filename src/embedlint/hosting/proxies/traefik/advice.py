"""This module writes the router and middleware that give one route its own policy."""

from __future__ import annotations

import json

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.samples import route_name, route_pattern
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.proxies.traefik.middlewares import through
from embedlint.hosting.proxies.traefik.options import Option
from embedlint.hosting.proxies.traefik.routers import TraefikRouter
from embedlint.hosting.proxies.traefik.sources import DOCKER, Sources

_Settings = dict[str, str | int | list[str] | dict[str, str]]


def advice_for(router: TraefikRouter, entry: Option, url: Url, policy: str, sources: Sources) -> str:
    """Return the lines that give the route in `url` this policy."""
    name, is_label = f"policy-{route_name(url.path).replace('_', '-')}", router.provider.kind == DOCKER
    rule = router.rule.span.text if is_label and "\n" not in router.rule.span.text else router.rule.value
    pattern = route_pattern(url.path) + ("$$" if is_label else "$")
    own: _Settings = {"rule": f"({rule}) && PathRegexp(`^{pattern}`)", "priority": router.priority + 1}
    own["middlewares"] = [name, *(used.value for used in router.options["middlewares"].listed)]
    if service := router.options["service"]:
        own["service"] = service.word
    if entry_points := router.options["entryPoints"]:
        own["entryPoints"] = [listed.value for listed in entry_points.listed]
    if router.options["tls"]:
        own["tls"] = "true" if is_label else {}
    tables: dict[str, _Settings] = {
        f"routers.{name}": own,
        f"middlewares.{name}.headers": {"permissionsPolicy": policy},
    }
    lines = [f"# Beside the router at {router.options.span.place}:"]
    uses = [(used, router.provider) for used in entry["http.middlewares"].listed]
    if through(uses, url, lambda passed: Response(), sources, Trace()).headers.get(PERMISSIONS_POLICY):
        lines.insert(0, f"# First move the middlewares at {uses[0][0].span.place} to the routers: they would win.")
    for table, settings in tables.items():
        if is_label:
            pairs = ((key, ",".join(value) if isinstance(value, list) else value) for key, value in settings.items())
            lines += [f"- {json.dumps(f'traefik.http.{table}.{key}={value}')}" for key, value in pairs]
        elif router.provider.path.lower().endswith(".toml"):
            lines += [f"[http.{table}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
        else:
            lines += [f"{'  ' * depth}{key}:" for depth, key in enumerate(table.split("."))]
            margin = "  " * len(table.split("."))
            lines += [f"{margin}{key}: {json.dumps(value)}" for key, value in settings.items()]
    return "\n".join(lines)
