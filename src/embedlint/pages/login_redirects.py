"""This module finds the captured pages that were not seen, because the site gave its sign-in page for them."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from urllib.parse import unquote

from embedlint.core.source import Source, Unchecked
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
    """Return whether a URL is named like a sign-in page. Its host counts only if the visitor was sent to another."""
    host = url.origin.host if asked and asked.origin != url.origin else ""
    return bool(_SIGN_IN_ADDRESS.search(host + url.path))


def pages_behind_sign_in(
    pages: Mapping[Url, Page], redirected: Mapping[Url, Url], lookalikes: Container[Url]
) -> dict[Url, Unchecked]:
    forms = [url for url, page in pages.items() if page.sensitive == "sign-in" and page.sensitive_field]
    targets = set(redirected.values())
    in_place = (url for url in forms if url in lookalikes and not (url in targets or is_sign_in_address(url)))
    found = dict.fromkeys(in_place, f"it shows {SIGN_IN} in place of its own content")
    # A sign-in box in the layout says nothing about a page.
    sign_in_pages = set(forms) if len(forms) - 1 <= (len(pages) - 1) / 2 else set()
    for asked, target in redirected.items():
        target = target if is_sign_in_address(target, asked) else redirected.get(target, target)
        if asked.path.rstrip("/") == target.path.rstrip("/") and asked.origin.host == target.origin.host:
            continue
        leads_back = asked.path != "/" and asked.path in unquote(target.query) and target in pages
        has_form = target in sign_in_pages or (leads_back and target in forms)
        is_sign_in = is_sign_in_address(target, asked) or (has_form and not _SIGN_UP_ADDRESS.search(target.path))
        is_alias = is_sign_in_address(asked) and not _SIGN_IN_ADDRESS.search(asked.path.rstrip("/").rpartition("/")[0])
        if is_sign_in and not is_alias:
            place = target.path if target.origin == asked.origin else f"{target.origin}{target.path}"
            found[asked] = f"it redirects to {SIGN_IN}, {place}"
    return {url: Unchecked(str(url), None, reason, GIVE_CREDENTIALS) for url, reason in found.items()}


def pages_that_read_alike(pages: Mapping[Url, Source]) -> list[Url]:
    """Return the pages that say just what another does, but for their own paths."""
    echoed = words_of(" ".join(url.path for url in pages))
    alike: dict[frozenset[str], dict[str, Url]] = {}
    for url, source in pages.items():
        alike.setdefault(words_of(source.text) - echoed, {})[url.path.rstrip("/")] = url
    return [url for group in alike.values() if len(group) > 1 for url in group.values()]
