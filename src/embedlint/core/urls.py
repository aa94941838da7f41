"""This module parses URLs and origins as browsers do."""

from __future__ import annotations

import re
from functools import lru_cache

from embedlint.core.records import value_record
from embedlint.core.values import HOLE

DEFAULT_PORTS = {"http": 80, "https": 443}
REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 20  # as in browsers

# A site whose origin nobody stated gets a made-up one under this reserved name.
PLACEHOLDER_DOMAIN = ".embedlint.invalid"

_ENCODED_HOLE = "%EF%B7%90"
# A path in which a parser would change nothing: no empty or dot segment, and nothing to encode.
_PLAIN_PATH = re.compile(r"/?(?:[\w~-][\w.~-]*+/?)++|/", re.ASCII)
# What must stand before the first hole for the origin to be settled: a whole authority, or the start of a path.
_SETTLES_ORIGIN = re.compile(r"(?is)\s*(?:(?:https?:)?[/\\]{2,}[^/\\?#]+[/\\?#]|/(?![/\\])|[?#]|[^:/\\?#\s]+[/?#])")


@value_record
class Origin:
    scheme: str
    host: str
    port: int

    @property
    def is_placeholder(self) -> bool:
        return self.host.endswith(PLACEHOLDER_DOMAIN)

    @property
    def is_loopback(self) -> bool:
        host = self.host.removesuffix(".")
        return host in ("localhost", "[::1]") or host.endswith(".localhost") or bool(re.fullmatch(r"127[.\d]+", host))

    @property
    def is_secure(self) -> bool:
        return self.scheme == "https" or self.is_loopback

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}" + ("" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}")


def placeholder_origin(name: str) -> Origin:
    """Return an origin that stands for a site whose own is not known."""
    return Origin("https", f"{name}{PLACEHOLDER_DOMAIN}", 443)


def is_remote(written: str) -> bool:
    """Return whether an address names a host on the web, with or without its scheme."""
    return bool(re.match(r"(?i)(?:https?:)?//", written))


@value_record
class Url:
    """This is an http or https URL, without its credentials and fragment. The path and query may have holes."""

    origin: Origin
    path: str  # percent-encoded, as it is sent
    query: str = ""  # without the `?`

    @property
    def known(self) -> bool:
        return HOLE not in self.path and HOLE not in self.query

    @property
    def target(self) -> str:
        """Return the path and the query, as a request sends them."""
        return f"{self.path}?{self.query}" if self.query else self.path

    def __str__(self) -> str:
        return f"{self.origin}{self.target}"


def parse_url(written: str, base: Url | None = None) -> Url | None:
    """Parse a URL. Return `None` when it is no http(s) URL, or when a hole leaves its origin open."""
    if HOLE in written and not _SETTLES_ORIGIN.match(written.partition(HOLE)[0]):
        return None
    if base and _PLAIN_PATH.fullmatch(written):  # most links of a crawl, at a tenth of the parser's cost
        return Url(base.origin, written if written[0] == "/" else base.path[: base.path.rfind("/") + 1] + written)
    return _parse(written, str(base) if base else None)


@lru_cache(maxsize=4096)
def _parse(written: str, base: str | None) -> Url | None:
    from ada_url import URL

    try:
        parsed = URL(written.encode(errors="replace").decode(), base)
    except ValueError:
        return None
    scheme = parsed.protocol[:-1]
    if scheme not in DEFAULT_PORTS:
        return None
    origin = Origin(scheme, parsed.hostname, int(parsed.port or DEFAULT_PORTS[scheme]))
    return Url(origin, parsed.pathname.replace(_ENCODED_HOLE, HOLE), parsed.search[1:].replace(_ENCODED_HOLE, HOLE))
