"""This module turns the bytes that were sent into the text that a browser reads: it unpacks and then decodes them."""

from __future__ import annotations

import re
import zlib
from contextlib import suppress

from turbohtml import parse
from turbohtml.detect import detect

from embedlint.core.source import decode
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.capture import is_html

UTF_8 = "utf-8"
GZIP_MARK = b"\x1f\x8b"

_UNREADABLE = ("br", "zstd", "dcb", "dcz")  # a bucket sends a file as it was uploaded; other names browsers ignore
_ZLIB_OR_GZIP, _RAW_DEFLATE = zlib.MAX_WBITS | 32, -zlib.MAX_WBITS
_CHARSET = re.compile(r"""(?i);\s*charset\s*=\s*["']?([\w.:-]+)""")


def unpacked(data: bytes, content_encoding: str, max_bytes: int) -> bytes:
    """Decompress a body. HTTP clients accept a stream that stops short, and a hash or a verdict needs all of it."""
    for name in reversed(content_encoding.lower().replace(",", " ").split() if data else ()):
        if name in _UNREADABLE:
            raise FetchError(f"it is encoded as {name}, which was not asked for and cannot be unpacked")
        if name in ("gzip", "x-gzip", "deflate"):
            is_raw = name == "deflate" and int.from_bytes(data[:2]) % 31 != 0  # no zlib header
            data = _inflated(data, _RAW_DEFLATE if is_raw else _ZLIB_OR_GZIP, max_bytes)
    return data


def _inflated(data: bytes, kind: int, max_bytes: int) -> bytes:
    """Read one stream and ignore what follows, as browsers do."""
    stream = zlib.decompressobj(kind)
    try:
        whole = stream.decompress(data, min(max_bytes + 1, 2**31 - 1))
    except zlib.error:
        raise FetchError("its compressed body is damaged") from None
    if len(whole) > max_bytes:
        raise FetchError(f"its body unpacks to more than {max_bytes:,} bytes (--max-bytes)")
    if not stream.eof:
        raise FetchError("its compressed body is cut short")
    return whole


def encoding_of(data: bytes, content_type: str) -> str:
    """Return the label of the encoding that a browser reads a body in."""
    stated = _CHARSET.search(content_type)
    if stated or not is_html(content_type):
        with suppress(LookupError):  # browsers ignore a label that they do not know
            # Only a byte-order mark outranks the label, so the parser needs no more than that.
            return str(parse(data[:3], encoding=stated[1] if stated else UTF_8).encoding).lower()
    return (detect(data).encoding or UTF_8).lower().removesuffix("-sig")


def text_of(data: bytes, encoding: str) -> str:
    """Decode a body, less its byte-order mark. Importing `detect` registers the browsers' encodings."""
    return decode(data) if encoding == UTF_8 else data.decode(f"whatwg-{encoding}").removeprefix("\ufeff")
