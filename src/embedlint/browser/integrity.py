"""This module models Subresource Integrity and `Integrity-Policy`. https://www.w3.org/TR/sri-2/"""

from __future__ import annotations

import re
from typing import NamedTuple

from embedlint.browser.allowlists import WORD, joined
from embedlint.browser.dictionary import parse_dictionary
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict
from embedlint.core.digests import Digests, digests_of
from embedlint.core.headers import Headers
from embedlint.core.values import HOLE, Text


class Hash(NamedTuple):
    algorithm: str  # "sha256", "sha384" or "sha512", which also sort by strength
    digest: str  # base64 in the standard alphabet, without padding


def parse_hash(written: str) -> Hash | None:
    """Parse a hash, or return `None` for a value that the browser passes over as if it were not there."""
    match = re.fullmatch(r"sha-?(256|384|512)-([A-Za-z0-9+/_=-]+)(?:\?.*)?", written)
    return match and Hash(f"sha{match[1]}", match[2].replace("-", "+").replace("_", "/").rstrip("="))


def parse_hashes(integrity: str) -> list[Hash]:
    return [parsed for word in re.findall(WORD, integrity) if (parsed := parse_hash(word))]


def is_pinned(integrity: Text | None) -> bool | None:
    if integrity is None:
        return False
    return bool(parse_hashes(integrity.value)) or (False if integrity.known else None)


def matches_bytes(integrity: Text, body: bytes) -> bool | None:
    return matches_digests(integrity, digests_of(body))


def strongest_hashes(integrity: str) -> list[Hash]:
    """Return the hashes that count, which are those of the strongest algorithm."""
    hashes = parse_hashes(integrity)
    return [candidate for candidate in hashes if candidate.algorithm == max(hashes).algorithm]


def matches_digests(integrity: Text, digests: Digests) -> bool | None:
    if not integrity.known:
        return None
    hashes = strongest_hashes(integrity.value)
    return not hashes or any(parse_hash(digest) in hashes for digest in digests)


def unpinned_scripts_run(headers: Headers) -> FeatureVerdict:
    lines = headers.get("integrity-policy")
    if lines is None or HOLE in (value := joined(lines)):
        return UNKNOWN
    if not lines:
        return YES
    lists = {member.key: member.items for member in parse_dictionary(value).members if member.is_list}
    if "script" in lists.get("blocked-destinations", ()) and "inline" in lists.get("sources", ("inline",)):
        reason = "`Integrity-Policy` demands a hash and CORS for every script"
        return FeatureVerdict(False, Cause.INTEGRITY_POLICY, reason, lines[0].value.span)
    return YES
