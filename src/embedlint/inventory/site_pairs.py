"""This module matches the sites and pages of one state of a project with those of another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import field
from functools import cache, cached_property

from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.pages.model import Model, Page, Site

_RENAME_SIMILARITY = 0.5  # the share of lines that a renamed page keeps, which is git's threshold too
_MAX_RENAME_PAIRS = 250_000  # past this many, only pages that kept their file's name are tried


@record
class SitePages:
    site: Site
    pages: list[Page] = field(default_factory=list)

    @cached_property
    def routed(self) -> dict[str, Page]:
        """Return the pages by route. In a capture, a query is a part of the route."""
        return {page.target: page for page in self.pages if page.target}

    @cached_property
    def files(self) -> set[str]:
        return {page.span.path for page in self.pages}

    @cached_property
    def file_names(self) -> set[str]:
        return {_file_name(page) for page in self.pages}


def site_pairs(old: Model, new: Model) -> Iterator[tuple[SitePages | None, SitePages | None]]:
    """A further deployment of the same pages is compared with the most similar one, so a site may be in two pairs."""
    old_sites, new_sites = _sites_with_pages(old), _sites_with_pages(new)
    by_key = grouped((site.site.key, site) for site in old_sites)
    chosen = {site: _most_similar(site, by_key.get(site.site.key, old_sites)) for site in new_sites}
    unmatched = [site for site in old_sites if site not in chosen.values()]
    for site, match in chosen.items():
        if match is None and unmatched:
            chosen[site] = _moved_site(site, unmatched, is_only=len(old_sites) == len(new_sites) == 1)
    yield from ((before, after) for after, before in chosen.items())
    yield from ((site, _most_similar(site, new_sites)) for site in unmatched if site not in chosen.values())


def former_pages(old: SitePages, new: SitePages) -> dict[Page, Page]:
    """Return what each page was before: the page of its route, or of its file, or the one that it was renamed from."""
    by_file = {page.span.path: page for page in old.pages if page.target not in new.routed}
    found = {
        page: former
        for page in new.pages
        if (former := old.routed.get(page.target or "") or by_file.get(page.span.path))
    }
    added = [page for page in new.pages if page not in found and page.is_document]
    removed = [page for path, page in by_file.items() if path not in new.files and page.is_document]
    by_name = grouped((_file_name(page), page) for page in removed)
    lines_of = cache(lambda source: {line.strip() for line in source.text.splitlines()} - {""})

    def similarity(page: Page, former: Page) -> tuple[float, float]:
        routes = (set((side.route or "").split("/")) for side in (page, former))
        return _overlap(lines_of(page.span.source), lines_of(former.span.source)), _overlap(*routes)

    for page in added:
        candidates = removed if len(added) * len(removed) <= _MAX_RENAME_PAIRS else by_name.get(_file_name(page), [])
        best = max(candidates, key=lambda former: similarity(page, former), default=None)
        if best and similarity(page, best)[0] >= _RENAME_SIMILARITY:
            found[page] = best
        elif page.sensitive and (alike := [former for former in candidates if former.sensitive == page.sensitive]):
            found[page] = alike[0]
    return found


def _sites_with_pages(model: Model) -> list[SitePages]:
    sites = {site: SitePages(site) for site in model.sites}
    for page in model.pages:
        sites.setdefault(page.site, SitePages(page.site)).pages.append(page)
    # The other sites stand for headers that are written and never sent.
    return [entry for site, entry in sites.items() if site.samples or entry.pages]


def _most_similar(site: SitePages, others: Sequence[SitePages]) -> SitePages | None:
    best = max(others, key=lambda other: _similarity(site, other), default=None)
    return best if best and any(_similarity(site, best)[:-1]) else None


def _moved_site(site: SitePages, vanished: Sequence[SitePages], is_only: bool) -> SitePages | None:
    """A site whose folder was renamed shares no path with its former self, but keeps its routes or file names."""

    def similarity(other: SitePages) -> float:
        return _overlap(set(site.routed), set(other.routed)) + _overlap(site.file_names, other.file_names)

    best = max(vanished, key=lambda other: (similarity(other), _similarity(site, other)))
    return best if is_only or similarity(best) else None


def _similarity(first: SitePages, second: SitePages) -> tuple[bool, bool, float, float, float, float]:
    """Return measures of similarity, strongest first. Each but the last is reason enough to pair two sites."""
    one, other = first.site, second.site
    involves_capture = one.respond is None or other.respond is None  # a capture's host and files say nothing
    values = [{(line.key, line.value.value) for line in site.written} for site in (one, other)]
    return (
        bool(one.key) and one.key == other.key,
        one.origin == other.origin and not one.origin.is_placeholder,
        _overlap(first.files, second.files),
        _overlap(set(first.routed), set(second.routed)) if involves_capture or one.key[:1] == other.key[:1] else 0,
        _overlap(set(one.key), set(other.key)) if not (first.pages and second.pages) else 0,
        _overlap(*values),
    )


def _file_name(page: Page) -> str:
    return page.span.path.rpartition("/")[2]


def _overlap(one: Set[object], other: Set[object]) -> float:
    return len(one & other) / len(one | other) if one or other else 0
