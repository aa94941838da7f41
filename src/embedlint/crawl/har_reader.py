"""This module reads one or more HAR files as one capture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from embedlint.core.errors import UsageError
from embedlint.core.groups import grouped
from embedlint.core.source import Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.bodies import encoding_of, text_of
from embedlint.crawl.capture import (
    Capture,
    CapturedResponse,
    Observation,
    Subrequest,
    ViolationReport,
    policies_of,
)
from embedlint.crawl.har_file import NOT_MODIFIED, HarEntry, header_lines, load_log, read_entry
from embedlint.crawl.har_frames import redirect_chain, subrequests, top_level_entries
from embedlint.crawl.masking import masked_exchange
from embedlint.crawl.recording import Recording
from embedlint.crawl.secrets import Secrets


def read_har(*paths: str) -> Capture:
    recording = record_har_files(paths)
    if not recording.pages:
        subject = f"{paths[0]} holds no HTML page" if len(paths) == 1 else "none of the HAR files holds an HTML page"
        raise UsageError(f"{subject}; open the network panel, reload the page, then export again")
    return recording.capture()


def record_har_files(paths: Sequence[str]) -> Recording:
    recording = Recording(Secrets())
    files: list[list[HarEntry]] = []
    extensions: dict[str, dict[str, Any]] = {}
    bodies: dict[bytes | None, bytes | None] = {}  # The files of a test suite repeat the same bundles.
    # A token can show in a page before the request that gives it away, so nothing is masked until all are read.
    for path in paths:
        log = load_log(path)
        files.append([])
        for number, written in enumerate(log.pop("entries"), 1):
            with _validating(path, f"entry {number}"):
                _learn_secrets(written, recording.secrets)
                if entry := read_entry(written, path):
                    files[-1].append(replace(entry, data=bodies.setdefault(entry.data, entry.data)))
        extensions[path] = log
    _record_responses(files, recording)
    for path, log in extensions.items():
        with _validating(path, "its log"):
            _record_extensions(log, recording)
    return recording


@contextmanager
def _validating(path: str, part: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        # The error's own text could quote a cookie.
        cause = f"has no {error}" if isinstance(error, KeyError) else "has a field of the wrong kind"
        raise UsageError(f"{path} is not a valid HAR file: {part} {cause}") from None


def _learn_secrets(entry: Any, secrets: Secrets) -> None:
    request = entry["request"]
    for message in (request, entry.get("response") or {}):
        secrets.add_headers(header_lines(message))
        for cookie in message.get("cookies") or ():
            secrets.add_cookie(cookie.get("name") or "", cookie.get("value") or "")
    if not request["url"].startswith("data:"):
        secrets.mask(request["url"])
    secrets.mask("?" + ((request.get("postData") or {}).get("text") or ""))


def _record_responses(files: Sequence[Sequence[HarEntry]], recording: Recording) -> None:
    entries = [entry for file in files for entry in file]
    best = {entry.url: entry for entry in sorted(entries, key=_completeness)}
    top_level = [top_level_entries(file) for file in files]
    pages = grouped((entry.url, entry) for file in top_level for entry in file if best[entry.url].is_html)
    requests = [request for file in zip(files, top_level, strict=True) for request in subrequests(*file)]
    for url in (*(url for url in best if url not in pages), *pages):
        with _validating("a file", f"the entry for {url.origin}"):
            recording.keep(_exchange(best[url], recording.secrets), url if url in pages else None)
    for url, responses in pages.items():
        if len({policies_of(entry.headers) for entry in responses if entry.status == best[url].status == 200}) > 1:
            reason = "it was recorded with different policy headers, and only the last were checked"
            recording.note(url, reason, "check the captures one by one")
    for document, request in requests:
        recording.add_subrequests(document, [request])
    for entry in (entry for entry in entries if entry.destination == "document" and entry.redirect):
        if (last := redirect_chain(entry.url, best)[-1]) != entry.url:
            recording.add_redirect(entry.url, last)


def _completeness(entry: HarEntry) -> tuple[bool, ...]:
    """Rank the responses for one URL. The last that is a whole page wins, which is the one after signing in."""
    return entry.status < 300 or entry.status == NOT_MODIFIED, entry.data is not None, entry.status != NOT_MODIFIED


def _exchange(entry: HarEntry, secrets: Secrets) -> CapturedResponse:
    content, data = entry.content, entry.data
    # Exporters write text, so a byte-order mark or another encoding leaves only a different size behind.
    is_exact = data is not None and not content.get("_masked") and content.get("size", 0) in (len(data), 0, -1)
    text = None if data is None else _decoded(data, entry.header("content-type"))
    exact = data if is_exact else None
    exchange = masked_exchange(secrets, entry, text, exact, entry.sent)
    if entry.status == NOT_MODIFIED:
        exchange = replace(exchange, status=200, partial_headers=True)
    if not content.get("_reduced"):
        return exchange
    inline = {int(offset): tuple(digests.split()) for offset, digests in content.get("_inlineDigests", {}).items()}
    digests = tuple(content.get("_digests", "").split())
    return replace(exchange, digests=digests, inline_digests={**exchange.inline_digests, **inline}, is_reduced=True)


def _decoded(data: bytes, content_type: str) -> str:
    """Exporters mostly turn a body into UTF-8, whatever its header says. Otherwise the header counts."""
    try:
        if b"\0" not in data[:2]:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    return text_of(data, encoding_of(data, content_type))


def _record_extensions(log: dict[str, Any], recording: Recording) -> None:
    """Read the fields that `crawl --save` and `record` add to the format."""

    def by_document(key: str) -> Iterator[tuple[Url, Any]]:
        return ((url, value) for written, value in log.get(key, {}).items() if (url := parse_url(written)))

    for note in log.get("_unchecked", ()):
        line = None if note["line"] is None else int(note["line"])
        item = Unchecked(str(note["path"]), line, str(note["reason"]), str(note["remedy"]), bool(note["broken"]))
        recording.unchecked[item] = None
    recording.lookalikes += filter(None, map(parse_url, log.get("_lookalikes", ())))
    for url, target in by_document("_redirected"):
        recording.add_redirect(url, parse_url(target) or url)
    for url, records in by_document("_observed"):
        recording.add_observations(url, map(Observation.of, records))
    for url, records in by_document("_violations"):
        recording.add_violations(url, map(ViolationReport.of, records))
    for url, records in by_document("_subrequests"):
        recording.add_subrequests(url, map(Subrequest.of, records))
    for url, routes in by_document("_clientRoutes"):
        recording.add_client_routes(url, map(str, routes))
