"""This module gives every candidate of the baseline scan exactly one outcome, so that nothing is missed in silence."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from embedlint.core.candidates import Candidate, CandidateKind, CandidateOutcome, CandidateState
from embedlint.core.content import (
    Content,
    FeatureUse,
    Field,
    Frame,
    ImportMap,
    Item,
    MisplacedTool,
    PackageUse,
    Script,
    Tool,
    flatten,
)
from embedlint.core.groups import grouped
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.data.feature_calls import CALLS
from embedlint.pages.model import Page
from embedlint.project.files import Project
from embedlint.scan.decisions import Decision, Exclusion, Recovery
from embedlint.scan.patterns import MAX_MATCHES, candidates_in, is_scanned

_ON_NO_PAGE = Exclusion("every page that uses its template replaces this part")


class CandidateLedger:
    """The ledger holds the candidates of a checkout, and a decision on each one that no document holds."""

    def __init__(
        self,
        project: Project,
        documents: Iterable[Content],
        read: Callable[[str], Content],
        articles: Collection[str],
        is_loaded: Callable[[str], bool],
    ) -> None:
        """Decide the outcome of each candidate.

        `read` gives what a template holds by itself, and `is_loaded` says whether a page loads a file.
        """
        self._project = project
        reached = (path for path in project.skipped if path in project.sources and is_loaded(path))
        paths = filter(is_scanned, (*project.paths, *reached))
        scans = {path: project.learn(path, candidates_in) for path in paths}
        self._candidates = {path: scan.candidates for path, scan in scans.items() if scan.candidates}
        for path in (path for path, scan in scans.items() if not scan.is_complete):
            reason = f"it names more than {MAX_MATCHES:,} frames, scripts and calls, and the rest are not accounted for"
            project.note(Unchecked(path, None, reason, "list it under `exclude` if no page shows it"))
        self._decisions: dict[tuple[str, Candidate], Decision] = {}
        index = _CandidateItems(item for content in documents for item in flatten(content))
        for path, candidates in self._candidates.items():
            if leftovers := [candidate for candidate in candidates if not index.holds(path, candidate)]:
                from embedlint.scan.fallback import FileFallback

                with project.contained(path):
                    replaced = _CandidateItems(read(path))
                    fallback = FileFallback(project, path, path in articles, is_loaded, index.items)
                    for candidate in leftovers:
                        is_replaced = replaced.holds(path, candidate)
                        self._decisions[path, candidate] = _ON_NO_PAGE if is_replaced else fallback.decide(candidate)

    def recoveries(self) -> dict[str, list[Recovery]]:
        """Return, by file, the items that were read from their spelling alone."""
        return grouped(
            (path, recovery) for (path, _), recovery in self._decisions.items() if isinstance(recovery, Recovery)
        )

    def close(
        self, pages: Sequence[Page], is_refused: Callable[[str], bool]
    ) -> tuple[tuple[CandidateOutcome, ...], list[Unchecked]]:
        """Check every candidate against the finished pages. `is_refused` says whether a page lacks a feature."""
        placed = _CandidateItems(item for page in pages if page.route for item in flatten(page.content))
        unplaced = _CandidateItems(item for page in pages if not page.route for item in flatten(page.content))
        outcomes, unchecked = [], []
        for path, candidates in self._candidates.items():
            for candidate in candidates:
                span = self._project.read(path).span(candidate.start, candidate.end)
                decision, reason = self._decisions.get((path, candidate)), ""
                if placed.holds(path, candidate):
                    state = CandidateState.PLACED
                elif unplaced.holds(path, candidate):
                    state = CandidateState.UNPLACED
                elif isinstance(decision, Exclusion):
                    state, reason = CandidateState.EXCLUDED, decision.reason
                elif candidate.kind is CandidateKind.FEATURE and not any(map(is_refused, _features_of(candidate))):
                    state, reason = CandidateState.EXCLUDED, "no page's policy refuses what it may need"
                else:
                    lost = Unchecked.at(span, f"no site was found for this {candidate.kind.value}", ACCEPT_UNCHECKED)
                    unchecked.append(decision if isinstance(decision, Unchecked) else lost)
                    state, reason = CandidateState.UNCHECKED, unchecked[-1].reason
                outcomes.append(CandidateOutcome(candidate.kind, path, span.line, state, reason))
        return tuple(outcomes), unchecked


def skipped_candidates(project: Project, known: Iterable[CandidateOutcome]) -> Iterator[CandidateOutcome]:
    """Yield the candidates of files that are skipped for their path. Only a user's request is worth the reading."""
    reason = "its path is that of a test, of build output or of other people's code"
    for path in sorted(set(filter(is_scanned, project.skipped)) - {outcome.path for outcome in known}):
        for candidate in project.learn(path, candidates_in).candidates:
            line = project.read(path).position(candidate.start)[0]
            yield CandidateOutcome(candidate.kind, path, line, CandidateState.EXCLUDED, reason)


def _features_of(call: Candidate) -> list[str]:
    features = CALLS[call.subject]
    return features.split() if isinstance(features, str) else list(features.values())


class _CandidateItems:
    """This index finds the item that stands for a candidate."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = dict.fromkeys(items)
        self._spans = grouped(((span.path, kind), span) for item in self.items for kind, span in _places_of(item))
        self._sdks = {(item.span.path, item.package) for item in self.items if isinstance(item, PackageUse)}
        urls = [item.url for item in self.items if isinstance(item, Script) and item.url]
        self._addresses = {url.prefix.partition("?")[0] for url in urls}

    def holds(self, path: str, candidate: Candidate) -> bool:
        if candidate.kind is CandidateKind.SDK:
            return (path, candidate.subject) in self._sdks
        if any(
            span.start < candidate.end and candidate.start < span.end
            for span in self._spans.get((path, candidate.kind), ())
        ):
            return True
        # An address may be written in one place and loaded in another.
        is_bare_address = (
            candidate.kind is CandidateKind.SCRIPT and len(candidate.subject) == candidate.end - candidate.start
        )
        return is_bare_address and re.split(r"[$#]?\{|%s", candidate.subject)[0] in self._addresses


def _places_of(item: Item) -> Iterator[tuple[CandidateKind, Span]]:
    """Yield each place at which the scan may have seen an item."""
    if isinstance(item, Frame):
        yield from ((CandidateKind.FRAME, part.span) for part in (item, item.allow) if part)
        yield from ((kind, item.span) for kind in CandidateKind if item.srcdoc)
    elif isinstance(item, Script):
        yield from ((CandidateKind.SCRIPT, part.span) for part in (item, item.url) if part)
    elif isinstance(item, ImportMap):
        yield CandidateKind.SCRIPT, item.code or item.span
    elif isinstance(item, Tool):
        yield CandidateKind.TOOL, item.span
        yield from ((CandidateKind.FIELD, field.span) for field in item.fields)
    elif isinstance(item, MisplacedTool):
        yield CandidateKind.TOOL, item.span
    elif isinstance(item, Field):
        yield CandidateKind.FIELD, item.span
    elif isinstance(item, FeatureUse):
        yield CandidateKind.FEATURE, item.span
