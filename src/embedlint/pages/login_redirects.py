"""Finds the captured pages that were not seen, because the site gave its sign-in page for them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from embedlint.core.source import Unchecked
from embedlint.core.urls import Url
from embedlint.crawl.catch_all import words_of
from embedlint.pages.model import Page

GIVE_CREDENTIALS = (
    "give credentials with --storage-state, --cookie, --header or --auth, or lint a HAR file from a signed-in browser"
)
SIGN_IN = "a sign-in page"

_SIGN_IN_WORDS = r"(?:log|sign)[_-]?[io]n|sso|saml2?|oauth2?|oidc|auth[0n]?|authenticate|authorize|sessions?/new|okta"
_SIGN_IN_ADDRESS = re.compile(rf"(?i)(?<![a-z])(?:{_SIGN_IN_WORDS})(?![a-z])|(?-i:Log[Ii]n|Sign[Ii]n)")
_SIGN_UP_ADDRESS = re.compile(r"(?i)sign[_-]?up|regist|join|reset|forgot")


def is_sign_in_address(url: Url, asked: Url | None = None) -> bool:
    """The host counts only where the visitor has been sent on to another."""
    host = url.origin.host if asked and asked.origin != url.origin else ""
    return bool(_SIGN_IN_ADDRESS.search(host + url.path))


def walled(pages: Mapping[Url, Page], redirected: Mapping[Url, Url]) -> dict[Url, Unchecked]:
    forms = [url for url, page in pages.items() if page.sensitive == "sign-in" and page.sensitive_field]
    targets = set(redirected.values())
    in_place = (url for url in _alike(forms, pages) if not (url in targets or is_sign_in_address(url)))
    found = dict.fromkeys(in_place, f"it shows {SIGN_IN} in place of its own content")
    # A sign-in box in the layout says nothing about a page.
    telling = set(forms) if len(forms) - 1 <= (len(pages) - 1) / 2 else set()
    for asked, target in redirected.items():
        target = target if is_sign_in_address(target, asked) else redirected.get(target, target)
        if asked.path.rstrip("/") == target.path.rstrip("/") and asked.origin.host == target.origin.host:
            continue
        leads_back = asked.path != "/" and asked.path in unquote(target.query) and target in pages
        has_form = (target in telling or (leads_back and target in forms)) and not _SIGN_UP_ADDRESS.search(target.path)
        is_alias = is_sign_in_address(asked) and not _SIGN_IN_ADDRESS.search(asked.path.rstrip("/").rpartition("/")[0])
        if (has_form or is_sign_in_address(target, asked)) and not is_alias:
            place = target.path if target.origin == asked.origin else f"{target.origin}{target.path}"
            found[asked] = f"it redirects to {SIGN_IN}, {place}"
    return {url: Unchecked(str(url), None, reason, GIVE_CREDENTIALS) for url, reason in found.items()}


def _alike(forms: Sequence[Url], pages: Mapping[Url, Page]) -> Iterator[Url]:
    """Pages with a password field that say just what another does, but for their own paths."""
    echoed = words_of(" ".join(url.path for url in forms))
    alike: dict[frozenset[str], dict[str, Url]] = {}
    for url in forms:
        alike.setdefault(words_of(pages[url].span.source.text) - echoed, {})[url.path.rstrip("/")] = url
    return (url for group in alike.values() if len(group) > 1 for url in group.values())
