"""From a response as it was sent to one that is safe to show, without changing any verdict."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from embedlint.core.urls import Url
from embedlint.crawl.bodies import encoding_of, text_of
from embedlint.crawl.capture import Body, Exchange, header_value, is_html, kept_headers
from embedlint.crawl.secrets import Secrets

_INLINE_SCRIPT = re.compile(r"(?is)<script\b[^<>]*>(.*?)(?:</script|\Z)")


def masked_url(url: Url, secrets: Secrets) -> Url:
    path, _, query = secrets.mask(f"{url.path}?{url.query}").partition("?")
    return Url(url.origin, path, query)


def masked_exchange(
    secrets: Secrets,
    url: Url,
    status: int,
    headers: Sequence[tuple[str, str]],
    data: bytes | None,
    *,
    sent: Iterable[tuple[str, str]] = (),
    text: str | None = None,
    exact: bool = True,
) -> Exchange:
    """`sent` are the request's headers, and `text` is `data` as it reads, if that is known.

    `exact` is false when `data` may differ from the bytes on the wire.
    """
    own = secrets.add_headers([*sent, *headers])
    url = masked_url(url, secrets)
    lines = [
        (name, secrets.mask(value, own) if name.lower() != "content-type" else value)
        for name, value in kept_headers(headers)
    ]
    if data is None:
        return Exchange(url, status, tuple(lines))
    content_type = header_value(lines, "content-type")
    text = text_of(data, encoding_of(data, content_type)) if text is None else text
    masked = secrets.mask(text, own)
    html = is_html(content_type)
    if html and masked != text and any("'sha" in policy for policy in (text, *(value for _, value in lines))):
        for old, new in _changed_hashes(text, masked):
            masked = masked.replace(old, new)
            lines = [(name, value.replace(old, new)) for name, value in lines]
    kept = masked.encode(errors="surrogateescape")
    body = Body(kept)
    original = None if html or not exact else body if kept == data else Body(data)
    return Exchange(url, status, tuple(lines), body, original)


def _changed_hashes(text: str, masked: str) -> Iterable[tuple[str, str]]:
    """A CSP that allows an inline script by its hash must still allow it once a token in it is masked."""
    from base64 import b64encode
    from hashlib import new

    def digest(algorithm: str, code: str) -> str:
        data = re.sub(r"\r\n?", "\n", code).encode(errors="replace")
        return f"{algorithm}-{b64encode(new(algorithm, data).digest()).decode()}"

    for script in _INLINE_SCRIPT.finditer(text):
        after = masked[script.start(1) : script.end(1)]
        if after != script[1]:
            yield from ((digest(name, script[1]), digest(name, after)) for name in ("sha256", "sha384", "sha512"))
