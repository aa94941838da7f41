"""What is known of each stack when hosts are put together into deployments."""

from __future__ import annotations

from typing import NamedTuple


class Traits(NamedTuple):
    target_words: tuple[str, ...] = ()  # ports and programs by which a proxy's target gives the stack away
    image: str = ""  # a pattern for the names of the container images that run it
    only_proxies: bool = False  # it serves no files of its own
    runs_php: bool = False  # it runs the PHP scripts below its document root, with no target named
    is_php: bool = False
    # Of a framework that builds and serves only its own package's pages: a pattern that one of the package's
    # manifest and config files matches when every page is built to a file.
    static_build: bytes = b""


_WEB_PORTS = ("80", "443")
_NODE = Traits(("3000", "node"))
_PHP = Traits(("9000", "php", "fpm"), is_php=True)
_WITHOUT_SERVER = rb"\bssr\s*:\s*false"

_TRAITS = {
    "nginx": Traits(_WEB_PORTS, "nginx|openresty"),
    "Apache": Traits(_WEB_PORTS, "httpd|apache", runs_php=True),
    "Caddy": Traits(_WEB_PORTS, "caddy|frankenphp"),
    "Traefik": Traits(image="traefik", only_proxies=True),
    "HAProxy": Traits(image="haproxy", only_proxies=True),
    "ingress-nginx": Traits(only_proxies=True),
    "Gateway API": Traits(only_proxies=True),
    "Next.js": _NODE._replace(static_build=rb"""\boutput\s*[:=][^\n]*["']export|\bnext export"""),
    "Nuxt": _NODE._replace(static_build=_WITHOUT_SERVER + rb'|"build":[^\n]*nux[ti] generate'),
    "SvelteKit": _NODE._replace(static_build=rb"adapter-static"),
    "Astro": Traits(("4321",), static_build=rb"""(?s)\A(?!.*\badapter\b).*["']astro/config"""),
    "React Router": Traits(static_build=_WITHOUT_SERVER),
    "Remix": Traits(static_build=_WITHOUT_SERVER),
    "Express": _NODE,
    "Fastify": _NODE,
    "Hono": _NODE,
    "PHP": _PHP,
    "Laravel": _PHP,
    "Symfony": _PHP,
    "WordPress": _PHP,
    "Django": Traits(("8000", "gunicorn", "uwsgi")),
    "FastAPI": Traits(("8000", "uvicorn")),
    "Flask": Traits(("5000", "gunicorn", "uwsgi")),
    "Rails": Traits(("3000", "puma")),
    "Go": Traits(("8080",)),
    "Spring": Traits(("8080", "tomcat")),
    "ASP.NET Core": Traits(("5000", "8080")),
}


def traits_of(stack: str) -> Traits:
    """Return the traits of a stack, by the name that its hosts carry. A stack need not have any."""
    return _TRAITS.get(stack, Traits())
