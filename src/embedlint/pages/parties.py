"""This module determines whose code a script is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from embedlint.core.urls import Origin
from embedlint.project.settings import Settings


def third_party_test(origins: Iterable[Origin], settings: Settings) -> Callable[[Origin], bool]:
    """Build the test of whether an origin is a third party.

    A site's own host and its subdomains are first-party. On loopback, each port is a party of its own.
    """
    own = frozenset(origins)
    domains = tuple({"." + origin.host.removeprefix("www.") for origin in own if not origin.is_loopback})
    patterns = [pattern.lower().rstrip("/") for pattern in settings.first_party]

    def is_third_party(origin: Origin) -> bool:
        if origin in own or origin.is_placeholder or f".{origin.host}".endswith(domains):
            return False
        spellings = (str(origin), origin.host, f"{origin.host}:{origin.port}")
        return not any(fnmatchcase(spelling, pattern) for pattern in patterns for spelling in spellings)

    return is_third_party
