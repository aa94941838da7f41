"""This module parses origin-trial tokens: a version byte, a signature, a length and JSON. It checks no signature."""

from __future__ import annotations

from typing import NamedTuple

from embedlint.core.urls import Origin, parse_url

_PAYLOAD_START = 1 + 64 + 4


class TrialToken(NamedTuple):
    origin: Origin
    feature: str
    expiry: int  # in seconds since 1970
    subdomains: bool
    third_party: bool  # for a script from `origin` to add to other people's pages

    def covers(self, origin: Origin) -> bool:
        own = self.origin
        below = self.subdomains and origin.host.endswith(f".{own.host}")
        return (origin.scheme, origin.port) == (own.scheme, own.port) and (below or origin.host == own.host)


def parse_token(written: str) -> TrialToken | None:
    import base64
    import json

    try:
        data = base64.b64decode(written + "==")
        payload = json.loads(data[_PAYLOAD_START:])
        url, feature, expiry = parse_url(payload["origin"]), str(payload["feature"]), int(payload["expiry"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, AttributeError):
        return None
    subdomains, third_party = payload.get("isSubdomain") is True, payload.get("isThirdParty") is True
    return TrialToken(url.origin, feature, expiry, subdomains, third_party) if url else None
