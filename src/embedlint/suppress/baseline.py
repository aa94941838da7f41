"""This module keeps a record of the findings that a project already has, so that only new ones fail."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from embedlint.core.atomic_file import replace_file
from embedlint.core.errors import UsageError
from embedlint.core.findings import Finding
from embedlint.core.source import Unchecked, is_url
from embedlint.project.paths import is_within
from embedlint.suppress.fingerprints import fingerprint, portable, released_wordings, unchecked_fingerprint
from embedlint.suppress.hidden import UNCHECKED

VERSION = 1
SERVED = "(served)"  # the path of a finding from a crawl or a HAR file

_SENSITIVE_ROUTE = "sensitive-route"
# The subject of these is a route, so one more route is one more fault, although the same line is to blame.
_PER_ROUTE = frozenset({_SENSITIVE_ROUTE, "missing-restriction"})


class BaselineEntry(NamedTuple):
    path: str
    rule: str
    fingerprint: str
    route: str = ""


def entries_of(finding: Finding | Unchecked, own_origins: Container[str]) -> list[BaselineEntry]:
    if isinstance(finding, Unchecked):
        path = SERVED if is_url(finding.path) else finding.path
        return [BaselineEntry(path, UNCHECKED, unchecked_fingerprint(finding, own_origins))]
    path = finding.primary.span.path
    entry = BaselineEntry(SERVED if is_url(path) else path, finding.rule, fingerprint(finding, own_origins))
    routes = finding.routes if finding.rule in _PER_ROUTE else ()
    # A served page's query is left out, since `/login?next=/cart` is the same page as `/login`.
    paths = dict.fromkeys(re.sub(r"\?[^#]*", "", route) if is_url(route) else route for route in routes)
    return [entry._replace(route=portable(route, own_origins)) for route in paths] or [entry]


def baseline_of(items: Iterable[Finding | Unchecked], own_origins: Container[str] = ()) -> Counter[BaselineEntry]:
    return Counter(entry for item in items for entry in entries_of(item, own_origins))


def recorded_among(
    items: Iterable[Finding | Unchecked], baseline: Counter[BaselineEntry], own_origins: Container[str] = ()
) -> Iterator[Finding | Unchecked]:
    """Yield the items that a baseline records. An entry excuses only as many as it counts."""
    left = baseline.copy()

    def claim(entries: list[BaselineEntry]) -> bool:
        is_recorded = all(left[entry] > 0 for entry in entries)
        if is_recorded:
            left.subtract(entries)
        return is_recorded

    unmatched = []
    for item in items:
        wordings = released_wordings(item) if isinstance(item, Unchecked) else []
        if any(claim(entries_of(wording, own_origins)) for wording in (item, *wordings)):
            yield item
        elif isinstance(item, Finding) and item.rule == _SENSITIVE_ROUTE and item.routes:
            unmatched.append(item)

    # A finding stands at the first of its pages, so it moves when that one is fixed. Its other pages are not new.
    unclaimed = [entry for entry in +left if entry.rule == _SENSITIVE_ROUTE]
    for finding in unmatched:
        pages = {entry.route: entry for entry in unclaimed if left[entry] > 0 and _is_of_site(entry, finding)}
        if claim([pages.get(entry.route, entry) for entry in entries_of(finding, own_origins)]):
            yield finding


def _is_of_site(entry: BaselineEntry, finding: Finding) -> bool:
    """Return whether an entry may be from the same site as a finding. Other sites can have the same routes."""
    is_served = is_url(finding.primary.span.path)
    if is_served or entry.path == SERVED:
        return is_served and entry.path == SERVED
    return any(is_within(entry.path, folder) for folder in finding.site_folders)


def read_baseline(path: str) -> Counter[BaselineEntry]:
    try:
        with open(path, "rb") as file:
            return parse_baseline(file.read(), path)
    except FileNotFoundError as error:
        raise UsageError(f"there is no baseline at {path}; --write-baseline makes one") from error


def parse_baseline(data: bytes, path: str) -> Counter[BaselineEntry]:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise _damaged(path, f"line {error.lineno}: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, "it is not JSON") from error
    if not isinstance(document, dict) or "version" not in document:
        raise _damaged(path, "it has no `version`")
    if document["version"] != VERSION:
        raise UsageError(f"the baseline {path} has version {document['version']}, and this embedlint reads {VERSION}")
    if not isinstance(document.get("findings"), list):
        raise _damaged(path, "it has no list of `findings`")
    baseline: Counter[BaselineEntry] = Counter()
    for number, item in enumerate(document["findings"], 1):
        fields = {"route": "", **item} if isinstance(item, dict) else {}
        count = fields.get("count")
        if (
            not all(isinstance(fields.get(name), str) for name in BaselineEntry._fields)
            or type(count) is not int
            or count < 1
        ):
            raise _damaged(path, f"entry {number} needs a `path`, a `rule`, a `fingerprint` and a `count`")
        baseline[BaselineEntry(*(fields[name] for name in BaselineEntry._fields))] += count
    return baseline


def write_baseline(path: str, baseline: Counter[BaselineEntry]) -> None:
    findings = [
        {**{name: value for name, value in entry._asdict().items() if value}, "count": count}
        for entry, count in sorted(baseline.items())
    ]
    replace_file(path, (json.dumps({"version": VERSION, "findings": findings}, indent=2) + "\n").encode())


def _damaged(path: str, cause: str) -> UsageError:
    return UsageError(f"the baseline {path} is damaged: {cause}. Restore it, or delete it and run --write-baseline")
