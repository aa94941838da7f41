"""This module determines how the policy headers of a site's routes differ between two states of it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from embedlint.browser.allowlists import line_declarations
from embedlint.browser.comparison import Direction
from embedlint.core.content import Meta
from embedlint.core.groups import grouped
from embedlint.core.headers import CSP, PERMISSIONS_POLICY, POLICY_HEADERS, REFERRER_POLICY, Header, Headers
from embedlint.core.routes import ANY_OTHER_PATH, is_page_path, sample_path
from embedlint.core.source import blanked
from embedlint.data.csp_words import HEADER_ONLY
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.header_differences import all_differences, describe_difference
from embedlint.inventory.site_pairs import SitePages, former_pages
from embedlint.pages.model import Model, Page
from embedlint.pages.varying_headers import varying_lines

_IGNORED_IN_META = re.compile(rf"(?i)(?:^|(?<=;))\s*(?:{'|'.join(HEADER_ONLY)})\b[^;]*")


def header_changes(old: SitePages | None, new: SitePages) -> Iterator[Change]:
    own = (new.site.origin, *([old.site.origin] if old else []))
    compare = cache(lambda before, after, is_audited: all_differences(before, after, own, is_audited))
    for path, page, before, after in _response_pairs(old, new):
        is_audited = bool(page and page.captured and page.sensitive and old and old.site.respond is None)
        for difference in compare(before.headers, after.headers, is_audited):
            change = describe_difference(difference, after)
            rule_path = "/*" if path == ANY_OTHER_PATH else path
            yield replace(change, pages=(page,)) if page else replace(change, paths=(rule_path,))


def varying_line_changes(old: SitePages, new: SitePages) -> Iterator[Change]:
    """Yield a widening for each header that every request used to get, and that some query or cookie now loses."""
    if not (varying := list(varying_lines(new.site))):
        return
    samples = dict(old.site.samples)
    known = {(line.key, path) for line, _, paths in varying_lines(old.site) for path in paths}
    for line, test, paths in varying:
        had_it = (path for path in paths if path in samples and samples[path].headers.get(line.key))
        lost = tuple("/*" if path == ANY_OTHER_PATH else path for path in had_it if (line.key, path) not in known)
        if lost:
            message = f"`{line.name}` is no longer sent for requests with some query or cookie"
            before, span = line.value.shown, test or line.span
            yield Change(ChangeKind.HEADER, Direction.WIDER, line.key, before, None, message, span, paths=lost)


def _response_pairs(old: SitePages | None, new: SitePages) -> Iterator[tuple[str, Page | None, Response, Response]]:
    """Yield the old and new response of each present page, and of a path for each rule of either side's config."""
    formers = former_pages(old, new) if old else {}
    old_samples, new_samples = _samples(old), _samples(new)
    paths: dict[str, Page | None] = dict.fromkeys(filter(is_page_path, [*new_samples, *old_samples]))
    paths |= {_path_of(page): page for page in new.routed.values()}
    for path, page in paths.items():
        after = new.site.respond(path) if new.site.respond else new_samples.get(path)
        if after is None or after.location:
            continue
        former = formers.get(page) if page else None
        old_path = _path_of(former) if former and former.route else path
        before = _old_response(old, old_path, after, old_samples) if old else _granting_nothing(after)
        if before and page and former:
            yield path, page, _with_meta_policies(before, former), _with_meta_policies(after, page)
        elif before and not _was_deleted(before, after, new):
            yield path, page, before, after


def _path_of(page: Page) -> str:
    return str(page.target) if page.captured else sample_path(str(page.route))


def _samples(site: SitePages | None) -> dict[str, Response]:
    if site is None:
        return {}
    return dict(site.site.samples) | {_path_of(page): page.views[0].response for page in site.pages if page.captured}


def _old_response(old: SitePages, path: str, after: Response, samples: dict[str, Response]) -> Response | None:
    """Return what `after` is compared with, or `None` where it shows no page. A new page meets the usual policy."""
    before = old.site.respond(path) if old.site.respond else samples.get(path)
    if before and not before.location and _is_found(before) == _is_found(after):
        return before
    if not _is_found(after):
        return None
    for usual in (before, samples.get(ANY_OTHER_PATH), samples.get("/"), *samples.values()):
        if usual and not usual.location and (_is_found(usual) or usual.headers.lines):
            return usual
    return before


def _was_deleted(before: Response, after: Response, new: SitePages) -> bool:
    """Return whether the path led to a page that the site no longer has, so that its headers protect nothing."""
    return before.file is not None and after.file is None and bool(new.routed) and before.file not in new.files


def _is_found(response: Response) -> bool:
    return response.status is None or response.status < 300


def _granting_nothing(response: Response) -> Response:
    """Return the response without the other origins of its `Permissions-Policy`, to compare a new site with."""

    def closed(line: Header) -> Header:
        if line.key != PERMISSIONS_POLICY or not line.value.known:
            return line
        entries = (f"{entry.feature}=({'self' if entry.targets else ''})" for entry in line_declarations(line))
        return line.with_value(", ".join(entries))

    return replace(response, headers=Headers(tuple(map(closed, response.headers.presuming().lines))))


def _meta_lines(page: Page) -> Iterator[Header]:
    """Yield the page's `<meta>` policies as the headers that would have the same effect."""
    for item in page.content:
        if isinstance(item, Meta) and item.name == CSP and item.in_head:
            enforced = blanked(_IGNORED_IN_META, item.value.value)
            yield Header(CSP, replace(item.value, value=enforced), item.span)
        elif isinstance(item, Meta) and item.name == "referrer":
            yield Header(REFERRER_POLICY, item.value, item.span)


def _with_meta_policies(response: Response, page: Page) -> Response:
    lines = (*response.headers.lines, *_meta_lines(page))
    return replace(response, headers=replace(response.headers, lines=lines))


def unrouted_meta_changes(old: Model, new: Model, new_files: Container[str]) -> Iterator[Change]:
    """Compare, file by file, the `<meta>` policies that no page with a known route holds."""
    old_lines, new_lines = (_meta_lines_by_file(model.pages) for model in (old, new))
    routed = _meta_lines_by_file(page for model in (old, new) for page in model.pages if page.route)
    for path in sorted({*old_lines, *new_lines} - routed.keys()):
        if path in new_files:
            before, after = (Headers(tuple(lines.get(path, ()))) for lines in (old_lines, new_lines))
            for difference in all_differences(before, after, [SOME_ORIGIN]):
                yield describe_difference(difference, Response(after))


def _meta_lines_by_file(pages: Iterable[Page]) -> dict[str, list[Header]]:
    lines = dict.fromkeys(line for page in pages for line in _meta_lines(page))
    return grouped((line.span.path, line) for line in lines)


def unsent_line_changes(old: Model, new: Model) -> Iterator[Change]:
    """Compare the header lines that no known page gets, since some request that was not followed may get them."""
    own = (SOME_ORIGIN, *old.own_origins, *new.own_origins)
    for key in POLICY_HEADERS:
        for before, after in _unsent_line_pairs(_WrittenLines(old, key), _WrittenLines(new, key)):
            for difference in all_differences(before.headers, after.headers, own):
                change = describe_difference(difference, after)
                yield replace(change, message=f"{change.message}, on routes that are not known")


class _WrittenLines:
    """This holds every line that sets one header anywhere in a project."""

    def __init__(self, model: Model, key: str) -> None:
        presumed = [doubt.presumed for doubt in model.doubts if doubt.presumed]
        lines = sorted({line for line in (*model.written_lines, *presumed) if line.key == key}, key=_position)
        sent = {_position(line) for headers in model.sent_headers for line in headers.presuming().lines}
        self.lines = {(line.span.path, line.value.value): line for line in lines}
        self.unsent = {line for line in lines if _position(line) not in sent}
        self.is_in_doubt = any(headers.doubt(key) for headers in model.sent_headers)


def _position(line: Header) -> tuple[str, int, str]:
    return line.span.path, line.span.start, line.value.value


def _unsent_line_pairs(old: _WrittenLines, new: _WrittenLines) -> Iterator[tuple[Response, Response]]:
    removed = [line for key, line in old.lines.items() if key not in new.lines]
    added = [line for key, line in new.lines.items() if key not in old.lines]
    replaced = set()
    for line in added:
        path, value = line.span.path, line.value.value
        same_value = [other for other in (*removed, *old.lines.values()) if other.value.value == value]
        # In order: the line that it replaces, the line that was moved or copied here, or any that it may stem from.
        candidates = (
            [other for other in removed if other.span.path == path]
            or same_value[:1]
            or removed
            or [other for other in old.lines.values() if other.span.path == path]
        )
        former = max(candidates, key=lambda other: _text_similarity(other, line), default=None)
        replaced.add(former)
        if line in new.unsent:
            after = Response(Headers((line,)))
            yield Response(Headers((former,))) if former else Response(), after
            if former is None:
                yield _granting_nothing(after), after
    # Where every request was followed, a line that none of them got was dead, and its removal changes nothing.
    if old.is_in_doubt:
        gone = (line for line in removed if line not in replaced and line in old.unsent)
        yield from ((Response(Headers((line,))), Response()) for line in gone)


def _text_similarity(one: Header, other: Header) -> float:
    return SequenceMatcher(None, one.value.value.split(), other.value.value.split()).quick_ratio()
