"""This module determines whether a document's CSP lets it have an image, a stylesheet, a connection and the like."""

from __future__ import annotations

import re
from functools import lru_cache

from embedlint.browser.csp import Csp, CspDirective
from embedlint.browser.window import UNKNOWN, FeatureVerdict, some
from embedlint.core.content import OWN_SOURCE, ResourceKind
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE

# An unknown first part of a host, as in `https://${region}.api.example` or a map's `https://{s}.tiles.example`.
_OPEN_SUBDOMAIN = rf"(?<=//)[^/]*(?:{HOLE}|\{{[\w-]+\}})[\w-]*(?=(?:\.[\w-]+){{2,}}(?:[/:?]|$))"
# What code appends to a whole host name, as in `BASE + path`, is a path.
_BASE_AND_PATH = rf"^((?:https?:)?//[\w*.-]+\.[A-Za-z]{{2,}})(?={HOLE})"
_SOCKET = r"(?i)^ws(?=s?:)"


@lru_cache(maxsize=4096)  # every page that shares a stylesheet asks about the same addresses
def url_of_address(address: str) -> Url | None:
    """Return the URL of an absolute address, with `http` for `ws`, and `*` for a subdomain that is not known."""
    written = re.sub(_OPEN_SUBDOMAIN, "*", re.sub(_SOCKET, "http", address), count=1)
    written = re.sub(_BASE_AND_PATH, r"\1/", written, count=1)
    return parse_url(f"https:{written}" if written.startswith("//") else written)


def source_for(address: str) -> str | None:
    """Return the source expression that lets an address through, or `None` if its origin is not known."""
    if scheme_or_keyword := re.match(r"(?i)(?:blob|data):|'[a-z-]+'$", address):
        return scheme_or_keyword[0].lower()
    if (url := url_of_address(address)) is None:
        return None
    return str(url.origin).replace("http", "ws", 1) if re.match(_SOCKET, address) else str(url.origin)


def allows_resource(csp: Csp, kind: ResourceKind, address: str) -> FeatureVerdict:
    source = source_for(address)
    if source is None:
        return UNKNOWN
    return csp.check(kind.value, lambda directive: _admits(directive, kind, address, source), source)


def allows_inline(csp: Csp, kind: ResourceKind) -> FeatureVerdict:
    def admits(directive: CspDirective) -> bool | None:
        return directive.allows_inline(HOLE, None, is_handler=kind is ResourceKind.STYLE_ATTRIBUTE)

    return csp.check(kind.value, admits, "it" if kind is ResourceKind.SCRIPT else "inline styles")


def without_computed_sources(csp: Csp) -> Csp:
    def closed(directive: CspDirective) -> CspDirective:
        kept = (source for source in directive.sources if HOLE not in source or source.startswith("'"))
        return directive._replace(sources=tuple(kept))

    policies = (
        policy._replace(directives={name: closed(directive) for name, directive in policy.directives.items()})
        for policy in csp.policies
    )
    return Csp(tuple(policies))


def _admits(directive: CspDirective, kind: ResourceKind, address: str, source: str) -> bool | None:
    if kind in (ResourceKind.WORKER, ResourceKind.SCRIPT) and directive.has("'strict-dynamic'"):
        return True
    if source == "'unsafe-inline'" and (directive.nonces or directive.hashes):
        return None  # a library may be given the nonce
    if (url := url_of_address(address)) is None:
        return directive.has(source) or (source == OWN_SOURCE and directive.has("*"))
    if source.startswith("ws"):
        # Only `*`, `'self'` and the socket schemes match a socket.
        sources = (source for source in directive.sources if source in ("*", "'self'") or re.match(_SOCKET, source))
        directive = directive._replace(sources=tuple(re.sub(_SOCKET, "http", source) for source in sources))
    if url.origin.host.startswith("*."):
        may_be_listed = any(_may_be_subdomain(source.lower(), url.origin.host[2:]) for source in directive.sources)
        return directive.lists(url) or (None if may_be_listed else False)
    # The browser may upgrade an insecure request before it asks the policy.
    upgraded = parse_url(str(url).replace("http:", "https:", 1)) if url.origin.scheme == "http" else url
    return some(map(directive.lists, (url, upgraded)))


def _may_be_subdomain(source: str, domain: str) -> bool:
    """Return whether a source names a host below a domain, or a namesake such as a self-hosted `sentry.example`."""
    return f".{domain}" in source or (domain.partition(".")[0] in source and domain not in source)
