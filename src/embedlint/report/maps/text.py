"""The map for people: one tree per page."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.window import FeatureVerdict
from embedlint.core.candidates import CandidateKind, CandidateOutcome, CandidateState
from embedlint.core.escapes import printable
from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.inventory.entries import ScriptEntry, ToolEntry
from embedlint.inventory.outline import Document, Offer, Outline, PageEntry
from embedlint.report.model import affected, counted

_ONLY_CANDIDATES = (CandidateKind.FRAME, CandidateKind.FEATURE)  # the map has no other entry for these


def render(outline: Outline) -> str:
    pages, tools, scripts, unchecked, candidates, lists_exclusions = outline
    # Pages that differ only in name, as those of one layout do, are shown once.
    alike: dict[tuple[str, ...], list[PageEntry]] = {}
    for page in pages:
        for tree in dict.fromkeys((*_document(view), *_entrances(page)) for view in page.views):
            alike.setdefault(tree, []).append(page)
    blocks = [[_heading(group), *_indented(*tree)] for tree, group in alike.items()]

    documents = [document for page in pages for document in page.views[0].walk()]
    placed = {offer.tool.span for document in documents for offer in document.offers}
    placed |= {script.span for document in documents for script in document.scripts}
    loose = [_tool(tool) for tool in tools if tool.span not in placed]
    loose += [_script(script) for script in scripts if script.span not in placed]
    unplaced = (candidate for candidate in candidates if candidate.state is CandidateState.UNPLACED)
    shown = {document.element.path for document in documents if document.element} | {page.path for page in pages}
    loose += [
        _candidate(candidate_outcome)
        for candidate_outcome in unplaced
        if candidate_outcome.kind in _ONLY_CANDIDATES and candidate_outcome.path not in shown
    ]
    if loose:
        blocks.append(["on no known page", *_indented(*loose)])

    totals = [counted(len(pages), "page"), counted(len(tools), "tool"), counted(len(scripts), "third-party script")]
    summary = [", ".join(totals)]
    excluded = [candidate for candidate in candidates if candidate.state is CandidateState.EXCLUDED]
    if lists_exclusions:
        for reason, group in grouped(
            (candidate_outcome.reason, candidate_outcome) for candidate_outcome in excluded
        ).items():
            blocks.append([f"excluded, because {reason}", *_indented(*dict.fromkeys(map(_candidate, group)))])
    elif excluded:
        summary.append(f"{len(excluded)} excluded (--verbose)")
    if unchecked:
        summary.append(f"{len(unchecked)} unchecked (`embedlint check --verbose`)")
    blocks.append(["; ".join(summary) + "."])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def _candidate(candidate: CandidateOutcome) -> str:
    return f"{candidate.kind.value}  ({candidate.path}:{candidate.line})"


def _heading(pages: list[PageEntry]) -> str:
    page = pages[0]
    if len(pages) > 1:
        return affected([page.name for page in pages], "page")
    facts = [
        "route unknown" if page.route is None else "" if page.captured else page.path,
        page.stack,
        f"{page.sensitive} page" if page.sensitive else "",
        "client-side route" if page.client_side else "",
    ]
    return f"page {page.name}" + (f"  ({', '.join(filter(None, facts))})" if any(facts) else "")


def _entrances(page: PageEntry) -> Iterator[str]:
    for entrance in page.entrances:
        yield f"after {entrance.router} leads here from {entrance.start}, that page's header holds{_at(entrance.link)}"
        for feature, verdict in entrance.allows.items():
            yield f"  `{feature}` is {_verdict(verdict, 'on', 'off', 'unknown')}"


def _document(document: Document) -> Iterator[str]:
    if document.loads.holds is False:
        yield f"does not load{_because(document.loads)}"
        return
    yield from _policy(document)
    for feature, allows in document.allows.items():
        if document.is_seen:
            yield f"`{feature}` is {_verdict(allows, 'on', 'off', 'unknown')}"
        else:
            yield f"`{feature}` is {_verdict(document.granted[feature], 'delegated', 'withheld', 'perhaps delegated')}"
    for offer in document.offers:
        yield _tool(offer.tool) + _unseen(offer.tool.span in document.only_in_code)
        yield from _indented(*_reach(offer))
    for script in document.third_party_scripts:
        yield _script(script) + _unseen(script.span in document.only_in_code)
    for frame in document.frames:
        yield f"frame {frame.name}{_at(frame.element)}{_unseen(frame.is_only_in_code)}"
        yield from _indented(*_document(frame))


def _unseen(is_only_in_code: bool) -> str:
    return "  (in the code, not seen at run time)" if is_only_in_code else ""


def _policy(document: Document) -> Iterator[str]:
    yield from (f"{line.name}: {' '.join(line.value.shown.split())}{_at(line.span)}" for line in document.headers)
    if not document.is_seen:
        yield "its response is not known"
    elif document.doubt:
        yield f"headers unknown: {document.doubt.reason}"
    elif not document.headers and document.url is not None:
        yield "no policy headers"


def _reach(offer: Offer) -> Iterator[str]:
    if offer.registers.holds is False:
        yield f"does not register{_because(offer.registers)}"
        return
    for caller in offer.callers:
        name = caller.name if caller.number else "the page"
        yield f"{name} {_verdict(caller.gets_it, 'can call it', 'cannot call it', 'may be able to call it')}"


def _tool(tool: ToolEntry) -> str:
    facts = [*tool.hints, f"exposed to {' '.join(tool.exposure)}"] if tool.exposure else tool.hints
    return f"tool {tool.title}" + (f": {', '.join(facts)}" if facts else "") + _at(tool.span)


def _script(script: ScriptEntry) -> str:
    because = f", because {script.blocked_because}" if script.status == "blocked" else ""
    return f"script {script.url}: {script.status or 'perhaps pinned'}{because}{_at(script.span)}"


def _verdict(verdict: FeatureVerdict, yes: str, no: str, unknown: str) -> str:
    return yes if verdict.holds else unknown if verdict.holds is None else no + _because(verdict)


def _because(verdict: FeatureVerdict) -> str:
    return f": {verdict.reason}{_at(verdict.span)}" if verdict.reason else ""


def _at(span: Span | None) -> str:
    """A line of a response is nothing that a reader could open, and would keep like pages apart."""
    return f"  ({span.path}:{span.line})" if span and "://" not in span.path else ""


def _indented(*lines: str) -> list[str]:
    return [f"  {line}" for line in lines]
