"""This module works out which entries of a HAR file are pages, and which document asked for each frame and script."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from embedlint.core.source import decode
from embedlint.core.urls import MAX_REDIRECTS, Url, parse_url
from embedlint.crawl.capture import Subrequest, header_value
from embedlint.crawl.har_file import HarEntry


def top_level_entries(entries: Sequence[HarEntry]) -> list[HarEntry]:
    """Return the HTML responses that a tab showed. Not every exporter says which those are."""
    documents = [entry for entry in entries if entry.is_html and entry.destination in ("document", "")]
    firsts = {entry.page: entry for entry in reversed(documents)}
    loose = [entry for entry in documents if entry.page is None and not entry.destination]
    framed = set(_framed(documents, {entry.url: entry for entry in entries})) if len(loose) > 1 else set()

    def is_top_level(entry: HarEntry) -> bool:
        first = firsts[entry.page]
        is_in_same_frame = entry.frame is not None and entry.frame == first.frame
        is_unframed = entry.page is None and entry.frame is None and entry.url not in framed
        return entry.destination == "document" or entry is first or is_in_same_frame or is_unframed

    return list(filter(is_top_level, documents))


def subrequests(entries: Sequence[HarEntry], top_level: Sequence[HarEntry]) -> Iterator[tuple[Url, Subrequest]]:
    """Yield each request for a frame or a script, with the URL of the document that made it."""
    pages = set(top_level)
    redirect_targets = {entry.redirect for entry in entries}
    open_documents: dict[object, list[HarEntry]] = {}  # for each tab: its page, and then its frames
    for entry in entries:
        documents = open_documents.setdefault(entry.page, [])
        if entry in pages:
            documents[:] = [entry]
            continue
        is_other_frame = bool(documents) and entry.frame not in (None, documents[0].frame)
        may_be_frame = not entry.destination and (is_other_frame or (entry.is_navigation and entry.frame is None))
        is_frame = entry.destination in ("iframe", "frame") or (may_be_frame and bool(entry.is_html or entry.redirect))
        if documents and (is_frame or entry.destination == "script") and entry.url not in redirect_targets:
            asker = _asker(entry, documents, is_frame).url
            lacks_cors = header_value(entry.sent, "sec-fetch-mode") == "no-cors" and entry.url.origin != asker.origin
            yield asker, Subrequest(str(entry.url), is_frame, may_have_hash=not lacks_cors)
        if is_frame and entry.is_html:
            documents.append(entry)


def _asker(entry: HarEntry, documents: Sequence[HarEntry], is_frame: bool) -> HarEntry:
    """Choose by Playwright's name for the frame, or else by the referrer, which may be only an origin."""
    latest_first, referrer = documents[::-1], parse_url(header_value(entry.sent, "referer"))
    candidates = (
        *(document for document in latest_first if entry.frame and document.frame == entry.frame and not is_frame),
        *(document for document in documents if document.url == referrer),
        *(document for document in documents if referrer and document.url.origin == referrer.origin),
        documents[0],
    )
    return candidates[0]


def redirect_chain(first: Url, entries: Mapping[Url, HarEntry]) -> list[Url]:
    chain = [first]
    while len(chain) < MAX_REDIRECTS and (entry := entries.get(chain[-1])) and entry.redirect:
        chain.append(entry.redirect)
    return chain


def _framed(documents: Sequence[HarEntry], entries: Mapping[Url, HarEntry]) -> Iterator[Url]:
    from embedlint.crawl.links import links_of

    for document in documents:
        for frame in links_of(decode(document.data or b""), document.url).frames:
            yield from redirect_chain(frame, entries)
