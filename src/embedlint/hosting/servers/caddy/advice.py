"""This module writes the lines that give one route another Permissions-Policy and keep its other headers."""

from __future__ import annotations

from embedlint.hosting.common.samples import has_parameters, route_name, route_pattern
from embedlint.hosting.servers.caddy.config import CaddySite


def advice_for(site: CaddySite, route: str, value: str) -> str:
    """Return the lines that give a route this policy.

    The first deferred header wins, and a matcher that is not a single path is never sorted behind another.
    """
    bare, name = route.rstrip("/"), f"@page_{route_name(route)}"
    matcher = f"path {bare} {bare}/" if bare else "path / /index.html"
    if has_parameters(route) or any(sign in route for sign in ' "*?[{'):
        matcher = f"path_regexp `^{route_pattern(route)}$`"
    if site.config.order["header"] > site.config.order["rewrite"]:
        matcher = f"vars_regexp {{http.request.orig_uri.path}} `^{route_pattern(route)}$`"
    quote = "`" if '"' in value else '"'
    return (
        f"# At the top of the site at {site.block.directive.span.place}:\n"
        f"{name} {matcher}\n"
        f"header {name} {{\n    Permissions-Policy {quote}{value}{quote}\n    defer\n}}"
    )
