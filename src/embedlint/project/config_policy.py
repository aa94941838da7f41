"""This module reads the keys of `.embedlint.yaml` that state a policy: `approved`, `accepted-vendors`, `required`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date

from embedlint.core.headers import Header
from embedlint.core.origin_patterns import origin_pattern
from embedlint.core.urls import parse_url
from embedlint.core.values import Fields, Text, Value
from embedlint.data.features import ELSEWHERE, ENFORCED
from embedlint.project.config_values import (
    entries_of,
    error_at,
    expected,
    known_entries,
    one_of,
    read_list,
    read_mapping,
    read_route,
    read_word,
)
from embedlint.project.settings import FRAMES, SCRIPTS, Consent

CONSENT_KEYS = ("reason", "routes", "owner", "expires")
_FEATURES = ENFORCED | ELSEWHERE
_FEATURE_HINT = "use a name from Permissions-Policy, such as `camera`"
_POLICY_ENTRY = r'([\w-]+)=(?:\*|self|\( *(?:(?:self|\*|"https?://[^"\s]+")(?: +|(?=\))))*\))'


def read_vendors(value: Value) -> dict[str, Consent]:
    return _consents(value, read_word, "host or URL prefix", "accepting")


def read_approved(value: Value) -> dict[str, dict[str, Consent]]:
    approved = {}
    for key, entries in entries_of(value, "a mapping"):
        subject = one_of(_FEATURES | {SCRIPTS, FRAMES}, "feature", key, f"{_FEATURE_HINT}, or `scripts` or `frames`")
        read_party = _origin_or_url if subject in (SCRIPTS, FRAMES) else _origin
        approved[subject] = _consents(entries, read_party, "origin", "approving")
    return approved


def read_required(value: Value) -> dict[str, Header]:
    return read_mapping(read_route, _policy, value)


def _consents(value: Value, read_party: Callable[[Value], str], noun: str, action: str) -> dict[str, Consent]:
    consents = {}
    for party, stated in entries_of(value, f"a mapping of each {noun} to the reason for {action} it"):
        name = read_party(party)
        terms = known_entries(stated, CONSENT_KEYS) if isinstance(stated, Fields) else {"reason": stated}
        reason = terms.get("reason")
        if not isinstance(reason, Text) or not reason.value.strip():
            raise error_at(party.span, f"give a reason for {action} {party.value}")
        routes = read_list(read_route, terms["routes"]) if "routes" in terms else ()
        if "routes" in terms and not routes:
            raise expected(terms["routes"], "at least one route")
        owner = read_word(terms["owner"]) if "owner" in terms else ""
        expires = _date(terms["expires"]) if "expires" in terms else ""
        consents[name] = Consent(reason.value.strip(), party.span, routes, owner, expires)
    return consents


def _origin(value: Value) -> str:
    written = read_word(value).removesuffix("/")
    pattern = origin_pattern(written)
    if pattern is None or re.search("[/?#@]", written.partition("://")[2]):
        raise expected(value, "an origin such as https://help.example, or a pattern such as https://*.example.com")
    return pattern


def _origin_or_url(value: Value) -> str:
    """Read an origin or the start of a URL.

    A shared host, such as a public CDN or a tag manager, is approved by the start of the URL.
    """
    url = parse_url(read_word(value))
    if url is None or (url.path == "/" and not url.query):
        return _origin(value)
    if "*" in str(url):
        raise expected(value, "the start of a URL, with no wildcard")
    return str(url)


def _date(value: Value) -> str:
    try:
        return date.fromisoformat(read_word(value)).isoformat()
    except ValueError:
        raise expected(value, "a date such as 2027-06-30") from None


def _policy(value: Value) -> Header:
    """Read a required policy.

    An entry that a browser would skip would require nothing, so only the plain forms are taken.
    """
    entries = [entry.strip() for entry in read_word(value).split(",")]
    for entry in entries:
        if not (found := re.fullmatch(_POLICY_ENTRY, entry)):
            raise expected(value, 'a policy such as `camera=(), payment=(self "https://pay.example")`')
        one_of(_FEATURES, "feature", Text(found[1], value.span), _FEATURE_HINT)
    return Header("Permissions-Policy", Text(", ".join(entries), value.span), value.span)
