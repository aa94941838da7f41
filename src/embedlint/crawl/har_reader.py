"""Reads a HAR file, as browsers' developer tools and Playwright export it."""

from __future__ import annotations

import json
import os
from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from embedlint.core.errors import UsageError
from embedlint.core.source import Unchecked, decode
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.capture import (
    MAX_REDIRECTS,
    REDIRECTS,
    Capture,
    Exchange,
    Observation,
    header_value,
    is_html,
    is_script,
)
from embedlint.crawl.links import links_of
from embedlint.crawl.masking import masked_exchange
from embedlint.crawl.secrets import Secrets

NOT_MODIFIED = 304


@dataclass(frozen=True, eq=False)
class _Entry:
    exchange: Exchange
    page: str | None  # the HAR page that it belongs to
    top_level: bool | None  # None when the exporter does not say
    frame: str | None  # Playwright's name for the frame that asked


def read_har(path: str | os.PathLike[str]) -> Capture:
    log = _load(path)
    secrets = Secrets()
    entries: list[_Entry] = []
    number = 0
    try:
        # A token can show in a page before the request that gives it away.
        for number, entry in enumerate(log["entries"], 1):  # noqa: B007
            _learn_secrets(entry, secrets)
        for number, entry in enumerate(log["entries"], 1):  # noqa: B007
            entries += _read_entry(entry, secrets, os.path.dirname(path))
        unchecked = tuple(_unchecked(**note) for note in log.get("_unchecked", ()))
        observed = {
            url: tuple(Observation.of(each) for each in seen)
            for document, seen in log.get("_observed", {}).items()
            if (url := parse_url(document))
        }
        moves = ((parse_url(first), parse_url(last)) for first, last in log.get("_redirected", {}).items())
        redirected = {first: last for first, last in moves if first and last}
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        # The error's own text could quote a cookie.
        cause = f"has no {error}" if isinstance(error, KeyError) else "has a field of the wrong kind"
        raise UsageError(f"{path} is not a valid HAR file: entry {number} {cause}") from None
    exchanges: dict[Url, Exchange] = {}
    for exchange in sorted((entry.exchange for entry in entries), key=_worth):
        exchanges[exchange.url] = exchange
    pages = tuple(dict.fromkeys(url for url in _top_level(entries, exchanges) if exchanges[url].is_html))
    if not pages:
        raise UsageError(f"{path} holds no HTML page; open the network panel, reload the page, then export again")
    asked = (entry.exchange.url for entry in entries if entry.top_level and entry.exchange.redirect)
    redirected |= {url: last for url in asked if (last := [*_hops(url, exchanges)][-1]) != url}
    return Capture(pages, exchanges, unchecked, frozenset(secrets.found), observed, redirected)


def _load(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read()
        text = data.decode(json.detect_encoding(data), "replace")
        document = json.loads(text)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise UsageError(f"{path} is not a HAR file: it is nested too deeply") from None
    except json.JSONDecodeError as error:
        if not text.lstrip().startswith("{"):
            cause = "it is a zip archive; unpack it first" if text.startswith("PK") else "it is not a JSON object"
            raise UsageError(f"{path} is not a HAR file: {cause if text.strip() else 'it is empty'}") from None
        cut_short = error.msg.startswith("Unterminated") or len(text.rstrip()) - error.pos < len("false")
        cause = "is truncated: its JSON ends" if cut_short else f"is not valid JSON: {error.msg.lower()}"
        raise UsageError(f"{path} {cause} at line {error.lineno}, column {error.colno}") from None
    log = document.get("log") if isinstance(document, dict) else None
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        raise UsageError(f"{path} is not a HAR file: it has no `log.entries` list")
    return log


def _unchecked(path: Any, line: Any, reason: Any, remedy: Any, broken: Any) -> Unchecked:
    return Unchecked(str(path), None if line is None else int(line), str(reason), str(remedy), bool(broken))


def _headers(message: Any) -> list[tuple[str, str]]:
    """Some exporters join the lines of a repeated header with newlines."""
    pairs = message.get("headers") or ()
    return [(str(pair["name"]), line) for pair in pairs for line in (pair["value"] or "").split("\n")]


def _learn_secrets(entry: Any, secrets: Secrets) -> None:
    request = entry["request"]
    for message in (request, entry.get("response") or {}):
        secrets.add_headers(_headers(message))
        for cookie in message.get("cookies") or ():
            secrets.add_cookie(cookie.get("name") or "", cookie.get("value") or "")
    if not request["url"].startswith("data:"):
        secrets.mask(request["url"])
    secrets.mask("?" + ((request.get("postData") or {}).get("text") or ""))


def _read_entry(entry: Any, secrets: Secrets, folder: str) -> Iterator[_Entry]:
    request, response = entry["request"], entry.get("response") or {}
    url, status = parse_url(request["url"]), int(response.get("status") or 0)
    if url is None or status < 200 or request.get("method", "GET").upper() in ("OPTIONS", "HEAD"):
        return
    sent, headers, content = _headers(request), _headers(response), response.get("content") or {}
    for name, recorded in (("Content-Type", content.get("mimeType")), ("Location", response.get("redirectURL"))):
        if recorded and not header_value(headers, name.lower()):
            headers.append((name, recorded))
    destination = header_value(sent, "sec-fetch-dest")
    kind, content_type = entry.get("_resourceType"), header_value(headers, "content-type")
    is_code = is_script(content_type) or "script" in (kind, destination) or url.path.endswith((".js", ".mjs"))
    data = _body(content, folder) if status not in REDIRECTS and (is_code or is_html(content_type)) else None
    if data == b"" and status == NOT_MODIFIED:
        data = None
    # Exporters write text, so a byte-order mark or another encoding leaves only a different size behind.
    exact = data is not None and not content.get("_masked") and content.get("size", 0) in (len(data), 0, -1)
    text = _as_decoded(data)
    exchange = masked_exchange(secrets, url, status, headers, data, sent=sent, text=text, exact=exact)
    if status == NOT_MODIFIED:
        exchange = replace(exchange, status=200, partial_headers=True)
    top_level = destination == "document" if destination else None if kind in (None, "document") else False
    page, frame = (str(entry[key]) if entry.get(key) else None for key in ("pageref", "_frameref"))
    yield _Entry(exchange, page, top_level, frame)


def _body(content: Any, folder: str) -> bytes | None:
    text = content.get("text")
    try:
        if attached := content.get("_file"):  # Playwright's "attach" mode puts each body beside the HAR
            with open(os.path.join(folder, os.path.basename(attached)), "rb") as file:
                return file.read()
        if text is None or (not text and (content.get("size") or 0) > 0):
            return None
        return b64decode(text) if content.get("encoding") == "base64" else bytes(text, "utf-8", "replace")
    except (OSError, ValueError):
        return None


def _as_decoded(data: bytes | None) -> str | None:
    """Exporters mostly turn a body into UTF-8, whatever its header says. Otherwise the header counts."""
    try:
        return data.decode() if data and b"\0" not in data[:2] else None
    except UnicodeDecodeError:
        return None


def _worth(exchange: Exchange) -> tuple[bool, ...]:
    """Of several responses for one URL, the last that is a whole page wins: the one after signing in."""
    return exchange.status < 300, exchange.body is not None, not exchange.partial_headers


def _top_level(entries: Sequence[_Entry], exchanges: dict[Url, Exchange]) -> Iterator[Url]:
    documents = [entry for entry in entries if entry.exchange.is_html and entry.top_level is not False]
    firsts = {entry.page: entry for entry in reversed(documents)}
    loose = [entry for entry in documents if entry.page is None and entry.top_level is None]
    framed = set(_framed([entry.exchange for entry in documents], exchanges)) if len(loose) > 1 else set()
    for entry in documents:
        first = firsts[entry.page]
        same_frame = entry.frame is not None and entry.frame == first.frame
        unframed = entry.page is None and entry.frame is None and entry.exchange.url not in framed
        if entry.top_level or entry is first or same_frame or unframed:
            yield entry.exchange.url


def _framed(documents: Sequence[Exchange], exchanges: dict[Url, Exchange]) -> Iterator[Url]:
    for document in documents:
        for frame in links_of(decode(document.body.data), document.url).frames if document.body else ():
            yield from _hops(frame, exchanges)


def _hops(first: Url, exchanges: dict[Url, Exchange]) -> Iterator[Url]:
    url: Url | None = first
    for _ in range(MAX_REDIRECTS):
        if url is not None:
            yield url
            url = exchanges[url].redirect if url in exchanges else None
