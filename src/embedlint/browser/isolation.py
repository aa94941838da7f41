"""This module models the embedder, resource and opener policies. https://html.spec.whatwg.org/#coep"""

from __future__ import annotations

import re
from typing import NamedTuple

from embedlint.browser.allowlists import joined
from embedlint.browser.origins import Principal, same_origin
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, Resource, decide
from embedlint.core.content import Frame
from embedlint.core.headers import COEP, COOP, CORP
from embedlint.core.source import Span
from embedlint.core.values import HOLE

_ISOLATING = ("require-corp", "credentialless")


class Setting(NamedTuple):
    """A setting is a header that holds one word."""

    word: str | None = ""  # empty when it is absent or malformed, `None` when it is not known
    span: Span | None = None


def setting(response: Resource, key: str) -> Setting:
    """Read an opener or embedder policy.

    Two lines make a list, which the browser cannot parse. An insecure page's headers do not count.
    """
    lines = response.headers.get(key)
    if lines == () or not response.url.origin.is_secure:
        return Setting()
    if lines is None or HOLE in (value := joined(lines)):
        return Setting(None)
    item = re.fullmatch(r'([a-z-]+)(?:; *[a-z][a-z-]*(?:=(?:"[^"]*"|[\w-]+))?)*', value)
    return Setting(item[1], lines[0].value.span) if item else Setting()


def popups_keep_opener(top: Resource) -> FeatureVerdict:
    """Decide whether a pop-up of another origin keeps its opener. The top page's policy holds for all its frames."""
    word, span = setting(top, COOP)
    reason = "the page is sent with `Cross-Origin-Opener-Policy: same-origin`"
    return decide(None if word is None else word != "same-origin", Cause.OPENER_POLICY, reason, span)


def takes_plain_frame(embedder: Setting, element: Frame) -> FeatureVerdict:
    """Decide whether the frame loads if it has no embedder policy of its own."""
    exempt = element.credentialless and (None if element.credentialless.value == HOLE else True)
    if exempt or embedder.word not in (None, *_ISOLATING):
        return YES
    if element.credentialless or embedder.word is None:
        return UNKNOWN
    reason = f"the page is sent with `Cross-Origin-Embedder-Policy: {embedder.word}`, and the frame with no such policy"
    return FeatureVerdict(False, Cause.EMBEDDER_POLICY, reason, embedder.span)


def joins_embedder(plain: FeatureVerdict, response: Resource | None, embedder: Principal) -> FeatureVerdict:
    """Decide whether the embedder policy lets a frame load. `plain` is the answer of `takes_plain_frame`."""
    if plain.holds:
        return YES
    if response is None or (own := setting(response, COEP).word) is None:
        return UNKNOWN
    if own not in _ISOLATING:
        return plain
    shared = is_shared_with(response, embedder, demanded_by=plain.span)
    return shared if plain.holds is False or shared.holds else UNKNOWN


def is_shared_with(response: Resource, asker: Principal, demanded_by: Span | None) -> FeatureVerdict:
    """Decide whether a response may be read by another origin.

    `demanded_by` is an embedder policy under which no `Cross-Origin-Resource-Policy` means `same-origin`.
    """
    lines = response.headers.get(CORP)
    value = HOLE if lines is None else joined(lines)
    if same_origin(asker, response.url.origin) or value == "cross-origin":
        return YES
    if HOLE in value or value == "same-site":  # sites are told apart by the public suffix list
        return UNKNOWN if demanded_by else YES
    span = lines[0].value.span if lines and value == "same-origin" else demanded_by
    reason = "it is not sent with `Cross-Origin-Resource-Policy: cross-origin`"
    return decide(span is None or same_origin(asker, response.url.origin), Cause.RESOURCE_POLICY, reason, span)
