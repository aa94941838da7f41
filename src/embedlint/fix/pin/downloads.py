"""This module gets a script's bytes as a browser would for an element with `integrity`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing

from embedlint.core.urls import MAX_REDIRECTS, Origin, Url
from embedlint.crawl.addresses import AddressScope, FetchError, widest_scope
from embedlint.crawl.capture import is_html
from embedlint.crawl.client import Client, FetchedResponse
from embedlint.crawl.transport import ConnectionOptions

LASTING_SECONDS = 86_400  # a file that may be cached for less is expected to change


def download(url: Url, page: Origin, connection: ConnectionOptions, with_credentials: bool) -> list[FetchedResponse]:
    """Return every hop, with the script last. Raise `FetchError` where the browser would refuse it."""
    # The project names this URL, so it may be a private one. Where it redirects is the host's word.
    with closing(Client(connection, min(widest_scope([url.origin]), AddressScope.PRIVATE))) as client:
        hops: list[FetchedResponse] = []
        asker = str(page)
        while len(hops) <= MAX_REDIRECTS:
            reply = client.get(url, {"Accept": "*/*", "Origin": asker})
            hops.append(reply)
            if reply.status != 200 and reply.redirect is None:
                raise FetchError(f"it answers {reply.status}")
            _require_cors(reply, asker, page, with_credentials)
            if reply.redirect is None:
                if is_html(reply.header("content-type")):
                    raise FetchError("it answers with an HTML page")
                return hops
            asker = asker if reply.redirect.origin == url.origin else "null"
            url = reply.redirect
    raise FetchError("it is a redirect loop")


def _require_cors(reply: FetchedResponse, asker: str, page: Origin, with_credentials: bool) -> None:
    allowed = ", ".join(map(str.strip, reply.lines("access-control-allow-origin")))
    if with_credentials:
        shared = allowed == asker and reply.header("access-control-allow-credentials") == "true"
    else:
        shared = allowed in ("*", asker)
    if shared:
        return
    if not allowed:
        cause = "sends no `Access-Control-Allow-Origin`"
    elif page.is_placeholder and not with_credentials:
        cause = f"allows only {allowed} by CORS, and .embedlint.yaml states no `origin` for this site"
    else:
        cause = f"does not allow {'credentials from ' if with_credentials else ''}this site by CORS"
    raise FetchError(f"{reply.url.origin} {cause}, so the browser would refuse the script once it has a hash")


def sign_of_change(hops: Sequence[FetchedResponse]) -> str | None:
    """Return what in the response says that its bytes will not last, for a URL that names no version."""
    if any(hop.status not in (301, 308) or hop.url.path != hops[-1].url.path for hop in hops[:-1]):
        return f"it redirects to {hops[-1].url.origin}{hops[-1].url.path}"
    caching = hops[-1].header("cache-control").lower()
    age = re.search(r"max-age=(\d{1,12})", caching)
    if "no-cache" in caching or "no-store" in caching or (age and int(age[1]) < LASTING_SECONDS):
        return "its server lets it be cached for less than a day"
    if "user-agent" in hops[-1].header("vary").lower():
        return "its server sends each browser its own bytes"
    return None
