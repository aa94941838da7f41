"""This module turns a response as it was sent into one that is safe to show, without changing any verdict."""

from __future__ import annotations

import re

from embedlint.core.digests import digests_of, inline_digests_of
from embedlint.crawl.capture import (
    Body,
    CapturedResponse,
    HeaderLines,
    ResponseHead,
    header_value,
    is_html,
    kept_headers,
)
from embedlint.crawl.secrets import Secrets

_INLINE_CODE = re.compile(
    r"""(?isx) <script\b (?:[^"'>]|"[^"]*+"|'[^']*+')*+ > (.*?) (?:</script|\Z)
    | \son[a-z]+ \s*=\s* (?: "([^"]*)" | '([^']*)' )"""
)


def masked_exchange(
    secrets: Secrets, head: ResponseHead, text: str | None, data: bytes | None, sent: HeaderLines = ()
) -> CapturedResponse:
    """Mask a response. `data` are the bytes behind `text`, if they are known, and `sent` the request's headers."""
    own = secrets.add_headers([*sent, *head.headers])
    url, status = secrets.mask_url(head.url), head.status
    lines = tuple(
        (name, secrets.mask(value, own) if name.lower() != "content-type" else value)
        for name, value in kept_headers(head.headers)
    )
    if text is None:
        return CapturedResponse(url, status, lines)
    masked = secrets.mask(text, own)
    body = Body(masked.encode(errors="surrogateescape"))
    if not is_html(header_value(lines, "content-type")):
        return CapturedResponse(url, status, lines, body, () if data is None else digests_of(data))
    # A CSP that allows an inline script by its hash must still allow it once a token in it is masked.
    codes = (match.span(match.lastindex or 0) for match in _INLINE_CODE.finditer(text)) if masked != text else ()
    digests = {
        start: inline_digests_of(text[start:end]) for start, end in codes if masked[start:end] != text[start:end]
    }
    return CapturedResponse(url, status, lines, body, (), digests)
