"""This module reads the syntax of a HAR file, as browsers' developer tools and Playwright export it."""

from __future__ import annotations

import json
import os
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

from embedlint.core.errors import UsageError
from embedlint.core.urls import REDIRECTS, parse_url
from embedlint.crawl.capture import HeaderLines, ResponseHead, header_value, is_html, is_script

NOT_MODIFIED = 304


@dataclass(frozen=True, eq=False, repr=False)
class HarEntry(ResponseHead):
    """An entry is one response as it was recorded, secrets and all."""

    sent: HeaderLines
    content: Any  # the entry's own `content` object
    data: bytes | None  # None when the body is missing, or is neither a page nor a script
    page: tuple[str, str] | None  # the file, and the HAR page in it
    frame: str | None  # Playwright's name for the frame that asked
    destination: str  # as in `Sec-Fetch-Dest`; empty when it is not known, or may be a page or a frame
    is_navigation: bool  # the exporter says that it is a page or a frame


def load_log(path: str) -> dict[str, Any]:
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


def header_lines(message: Any) -> list[tuple[str, str]]:
    """Return one pair for each line. Some exporters join the lines of a repeated header with newlines."""
    pairs = message.get("headers") or ()
    return [(str(pair["name"]), line) for pair in pairs for line in (pair["value"] or "").split("\n")]


def read_entry(entry: Any, path: str) -> HarEntry | None:
    """Return `None` for an entry that holds no response to judge."""
    request, response = entry["request"], entry.get("response") or {}
    url, status = parse_url(request["url"]), int(response.get("status") or 0)
    if url is None or status < 200 or request.get("method", "GET").upper() in ("OPTIONS", "HEAD"):
        return None
    sent, headers, content = header_lines(request), header_lines(response), response.get("content") or {}
    for name, recorded in (("Content-Type", content.get("mimeType")), ("Location", response.get("redirectURL"))):
        if recorded and not header_value(headers, name.lower()):
            headers.append((name, str(recorded)))
    kind, content_type = str(entry.get("_resourceType") or ""), header_value(headers, "content-type")
    destination = header_value(sent, "sec-fetch-dest") or kind.removeprefix("document")
    is_code = is_script(content_type) or destination == "script" or url.path.endswith((".js", ".mjs"))
    has_text = status not in REDIRECTS and (is_code or is_html(content_type))
    data = _body(content, os.path.dirname(path)) if has_text else None
    if data == b"" and status == NOT_MODIFIED:
        data = None
    page = (path, str(entry["pageref"])) if entry.get("pageref") else None
    frame = str(entry["_frameref"]) if entry.get("_frameref") else None
    kept = {key: value for key, value in content.items() if key != "text"}
    return HarEntry(url, status, tuple(headers), tuple(sent), kept, data, page, frame, destination, kind == "document")


def _body(content: Any, folder: str) -> bytes | None:
    text = content.get("text")
    try:
        if attached := content.get("_file"):  # Playwright's "attach" mode puts each body beside the HAR.
            with open(os.path.join(folder, os.path.basename(attached)), "rb") as file:
                return file.read()
        if text is None or (not text and (content.get("size") or 0) > 0):
            return None
        return b64decode(text) if content.get("encoding") == "base64" else bytes(text, "utf-8", "replace")
    except (OSError, ValueError):
        return None
