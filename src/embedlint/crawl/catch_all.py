"""This module finds sensitive pages that nothing links to, and sets them apart from a page that answers every path."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from embedlint.core.routes import sample_path
from embedlint.core.urls import Origin, Url
from embedlint.project.settings import Settings

if TYPE_CHECKING:
    from embedlint.crawl.client import FetchedResponse

USUAL_PATHS = (
    *("/login", "/signin", "/sign-in", "/signup", "/register", "/auth/login", "/account/login", "/accounts/login/"),
    *("/users/sign_in", "/wp-login.php", "/reset-password", "/checkout", "/payment", "/billing", "/admin"),
)
# Two, so that what changes from one request to the next stands out from what does not.
DECOY_PATHS = ("/embedlint-absent", "/embedlint-nowhere")
# Below the root, an application whose scripts have relative URLs fails to start.
NESTED_DECOY_PATH = "/embedlint-absent/embedlint-nowhere"


def configured_paths(settings: Settings) -> list[str]:
    """Return the configured routes as paths. `/admin/*` is tried as `/admin`, and other wildcards are left out."""
    routes = [*settings.sensitive_routes, *(route for site in settings.sites for route in site.routes)]
    paths = (route.removesuffix("*").removesuffix("/") or "/" if route.endswith("*") else route for route in routes)
    return [sample_path(path) for path in paths if path.startswith("/") and "*" not in path]


def words_of(html: str) -> frozenset[str]:
    """Return the words of a page, but for those with digits, which are mostly times and tokens."""
    return frozenset(filter(str.isalpha, re.findall(r"[^\W_]+", html.lower())))


def is_catch_all(html: str, path: str, decoys: Sequence[frozenset[str]]) -> bool:
    """Return whether a page says what the decoys said, but for the path that it may echo."""
    if not decoys:
        return False
    echoed = words_of(" ".join([path, *DECOY_PATHS]))
    steady = frozenset.intersection(*decoys) - echoed
    varying = frozenset.union(*decoys) - steady - echoed
    words = words_of(html) - echoed
    if "password" in words and not any("password" in decoy for decoy in decoys):
        return False
    # One in a hundred may differ anyway, such as the letters of a nonce.
    return len(words ^ steady) <= 2 * len(varying) + min(2, len(steady) // 100)


def is_blank(html: str) -> bool:
    """Return whether a page has neither a heading nor a link, as an application's has before its scripts run."""
    return not re.search(r"(?i)<(?:h[12]|a)[\s>]", html)


class Decoys:
    """Decoys show how an origin answers for paths that cannot exist. A usual path that answers alike is absent too."""

    def __init__(self) -> None:
        self.pages: dict[Origin, list[frozenset[str]]] = {}
        self._refusals: set[tuple[Origin, int]] = set()
        self._targets: set[tuple[Origin, str]] = set()

    def add(self, decoy: Url, reply: FetchedResponse) -> None:
        """Note one hop of the answer for a decoy."""
        if target := reply.redirect:
            self._targets.add(_destination(target, decoy))
        elif 400 <= reply.status < 429:
            self._refusals.add((reply.url.origin, reply.status))
        elif reply.status == 200 and reply.data is not None:
            pages = self.pages.setdefault(reply.url.origin, [])
            # A page to which unknown paths are redirected has an address of its own, and is real.
            if decoy.path in reply.url.path:
                pages.append(words_of(reply.text))

    def go_to(self, target: Url, guess: Url) -> bool:
        return _destination(target, guess) in self._targets

    def are_refused_like(self, reply: FetchedResponse) -> bool:
        return (reply.url.origin, reply.status) in self._refusals

    def look_like(self, reply: FetchedResponse, guess: Url) -> bool:
        return is_catch_all(reply.text, guess.path, self.pages.get(reply.url.origin, ()))


def _destination(target: Url, asked: Url) -> tuple[Origin, str]:
    return target.origin, target.path.replace(asked.path.rstrip("/"), "")
