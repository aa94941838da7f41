"""This module writes a capture as a HAR file that `check` and `map` read back."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from embedlint import __version__
from embedlint.core.atomic_file import replacing
from embedlint.core.urls import Url
from embedlint.crawl.capture import Capture, CapturedResponse
from embedlint.crawl.har_file import NOT_MODIFIED
from embedlint.crawl.secrets import redact

_NOT_RECORDED = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1, "bodySize": -1}


def write_har(capture: Capture, path: str) -> None:
    """Write a reduced capture, with no request header, and only the response headers that decide a verdict."""

    def clean(value: Any) -> Any:
        return redact(str(value), capture.secrets) if isinstance(value, str | Url) else value

    def fields(record: Any) -> Any:
        return (
            clean(record) if isinstance(record, str) else {key: clean(value) for key, value in asdict(record).items()}
        )

    def by_document(table: Mapping[Url, Iterable[object]]) -> dict[str, list[Any]]:
        return {clean(url): list(map(fields, records)) for url, records in table.items() if url in capture.exchanges}

    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    ids = {url: f"page_{number}" for number, url in enumerate(capture.pages, 1)}
    log = {
        "version": "1.2",
        "creator": {"name": "embedlint", "version": __version__},
        "pages": [{"id": ids[url], "title": clean(url), "startedDateTime": now, "pageTimings": {}} for url in ids],
        "_unchecked": list(map(fields, capture.unchecked)),
        "_redirected": {clean(first): clean(last) for first, last in capture.redirected.items()},
        "_lookalikes": list(map(clean, capture.lookalikes)),
        "_observed": by_document(capture.observed),
        "_violations": by_document(capture.violations),
        "_subrequests": by_document(capture.subrequests),
        "_clientRoutes": by_document(capture.client_routes),
    }
    with replacing(path) as file:
        file.write(f'{{"log": {json.dumps(log)[:-1]}, "entries": ['.encode())
        for index, url in enumerate(dict.fromkeys([*capture.pages, *capture.exchanges])):
            entry = _entry(capture.exchanges[url], clean) | {"startedDateTime": now}
            entry |= {"pageref": ids[url]} if url in ids else {"_resourceType": "other"}
            file.write(f"{',' if index else ''}\n{json.dumps(entry)}".encode())
        file.write(b"\n]}}\n")


def _entry(exchange: CapturedResponse, clean: Callable[[str], str]) -> dict[str, Any]:
    request = {"method": "GET", "url": clean(str(exchange.url)), "headers": [], "queryString": []}
    response = {
        "status": NOT_MODIFIED if exchange.partial_headers else exchange.status,
        "statusText": "",
        "headers": [{"name": name, "value": clean(value)} for name, value in exchange.headers],
        "redirectURL": clean(exchange.header("location")),
        "content": {"size": 0, "mimeType": exchange.header("content-type"), **_content(exchange, clean)},
    }
    timing = {"time": 0, "cache": {}, "timings": {"send": 0, "wait": 0, "receive": 0}}
    return {"request": request | _NOT_RECORDED, "response": response | _NOT_RECORDED, **timing}


def _content(exchange: CapturedResponse, clean: Callable[[str], str]) -> dict[str, Any]:
    if exchange.body is None:
        return {}
    data = clean(exchange.body.data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    facts = {
        "size": len(data),
        "_masked": True,  # A hash must be checked against the digests, and never against this text.
        "_reduced": True,
        "_digests": " ".join(exchange.digests),
        "_inlineDigests": {offset: " ".join(digests) for offset, digests in exchange.inline_digests.items()},
    }
    try:
        return {**facts, "text": data.decode()}
    except UnicodeDecodeError:
        return {**facts, "text": b64encode(data).decode(), "encoding": "base64"}
