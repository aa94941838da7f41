"""This module renders the map for people: one tree per page."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.window import FeatureVerdict, Registration, ScriptLoad, Window
from embedlint.core.candidates import CandidateKind, CandidateOutcome, CandidateState
from embedlint.core.escapes import printable
from embedlint.core.groups import grouped
from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.source import Span, is_url
from embedlint.core.wording import counted
from embedlint.inventory.entries import ToolEntry, frame_name, page_name, script_status, tool_entry
from embedlint.inventory.outline import Outline, callers_of
from embedlint.pages.model import Page
from embedlint.report.model import affected

_ONLY_CANDIDATES = (CandidateKind.FRAME, CandidateKind.FEATURE)  # the map has no other entry for these


def render(outline: Outline) -> str:
    pages, tools, scripts = outline.pages, outline.tools, outline.scripts
    # Pages that differ only in name, as those of one layout do, are shown once.
    alike = grouped((tree, page) for page in pages for tree in dict.fromkeys(_trees(page, outline)))
    blocks = [[_heading(group), *_indented(*tree)] for tree, group in alike.items()]
    if unplaced := list(_on_no_page(outline)):
        blocks.append(["on no known page", *_indented(*unplaced)])

    totals = [counted(len(pages), "page"), counted(len(tools), "tool"), counted(len(scripts), "third-party script")]
    summary = [", ".join(totals)]
    excluded = [candidate for candidate in outline.candidates if candidate.state is CandidateState.EXCLUDED]
    if outline.lists_exclusions:
        for reason, lines in grouped((candidate.reason, _candidate(candidate)) for candidate in excluded).items():
            blocks.append([f"excluded, because {reason}", *_indented(*dict.fromkeys(lines))])
    elif excluded:
        summary.append(f"{len(excluded)} excluded (--verbose)")
    if outline.model.unchecked:
        summary.append(f"{len(outline.model.unchecked)} unchecked (`embedlint check --verbose`)")
    blocks.append(["; ".join(summary) + "."])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def _on_no_page(outline: Outline) -> Iterator[str]:
    windows = [window for page in outline.pages for window in page.views[0].window.walk()]
    placed = {registration.tool.name_span for window in windows for registration in window.registrations}
    placed |= {load.script.span for window in windows for load in window.scripts if load.url}
    yield from (_tool(tool) for tool in outline.tools if tool.span not in placed)
    yield from (_script(load) for load in outline.scripts if load.script.span not in placed)
    shown = {window.element.span.path for window in windows if window.element}
    shown |= {page.span.path for page in outline.pages}
    for candidate in outline.candidates:
        if (
            candidate.state is CandidateState.UNPLACED
            and candidate.kind in _ONLY_CANDIDATES
            and candidate.path not in shown
        ):
            yield _candidate(candidate)


def _candidate(candidate: CandidateOutcome) -> str:
    return f"{candidate.kind.value}  ({candidate.path}:{candidate.line})"


def _heading(pages: list[Page]) -> str:
    page = pages[0]
    if len(pages) > 1:
        return affected(list(map(page_name, pages)), "page")
    facts = [
        "route unknown" if page.route is None else "",
        "" if page.route is None or page.captured else page.span.path,
        page.site.stack,
        f"{page.sensitive} page" if page.sensitive else "",
        "client-side route" if page.client_side else "",
    ]
    return f"page {page_name(page)}" + (f"  ({', '.join(filter(None, facts))})" if any(facts) else "")


def _trees(page: Page, outline: Outline) -> Iterator[tuple[str, ...]]:
    """Yield the lines that describe a page, once for each policy that it may get."""
    arrivals = []
    for arrival in page.arrivals:
        arrivals.append(
            f"after {arrival.router} leads here from {arrival.start}, that page's header holds{_at(arrival.link)}"
        )
        arrivals += _indented(*(_feature(arrival.view.window, feature) for feature in outline.features))
    for view in page.views:
        yield (*_document(view.window, view.window, page, outline), *arrivals)


def _document(window: Window, top: Window, page: Page, outline: Outline) -> Iterator[str]:
    if window.loads.holds is False:
        yield f"does not load{_because(window.loads)}"
        return
    yield from _policy(window)
    yield from (_feature(window, feature) for feature in outline.features)
    for registration in window.registrations:
        yield _tool(tool_entry(registration.tool)) + _unseen(registration.tool in page.unseen)
        yield from _indented(*_reach(registration, window, top))
    for load in window.scripts:
        if load.url and outline.model.is_third_party(load.url.origin):
            yield _script(load) + _unseen(load.script in page.unseen)
    for frame in window.children:
        place = _at(frame.element.span if frame.element else None)
        yield f"frame {frame_name(frame)}{place}{_unseen(frame.element in page.unseen)}"
        yield from _indented(*_document(frame, top, page, outline))


def _feature(window: Window, feature: str) -> str:
    if window.resource:
        return f"`{feature}` is {_verdict(window.allows(feature), 'on', 'off', 'unknown')}"
    return f"`{feature}` is {_verdict(window.granted(feature), 'delegated', 'withheld', 'perhaps delegated')}"


def _unseen(is_unseen: bool) -> str:
    return "  (in the code, not seen at run time)" if is_unseen else ""


def _policy(window: Window) -> Iterator[str]:
    if window.resource is None:
        yield "its response is not known"
        return
    headers = window.resource.headers
    lines = [line for key in POLICY_HEADERS for line in headers.get(key) or ()]
    yield from (f"{line.name}: {' '.join(line.value.shown.split())}{_at(line.span)}" for line in lines)
    if doubt := next(filter(None, map(headers.doubt, POLICY_HEADERS)), None):
        yield f"headers unknown: {doubt.reason}"
    elif not lines and window.url:
        yield "no policy headers"


def _reach(registration: Registration, provider: Window, top: Window) -> Iterator[str]:
    if registration.succeeds.holds is False:
        yield f"does not register{_because(registration.succeeds)}"
        return
    for caller, verdict in callers_of(registration, provider, top):
        name = "the page" if caller is top else frame_name(caller)
        yield f"{name} {_verdict(verdict, 'can call it', 'cannot call it', 'may be able to call it')}"


def _tool(tool: ToolEntry) -> str:
    facts = [*tool.hints, f"exposed to {' '.join(tool.exposure)}"] if tool.exposure else tool.hints
    return f"tool {tool.title}" + (f": {', '.join(facts)}" if facts else "") + _at(tool.span)


def _script(load: ScriptLoad) -> str:
    because = f", because {load.runs.reason}" if load.runs.holds is False else ""
    return f"script {load.url}: {script_status(load) or 'perhaps pinned'}{because}{_at(load.script.span)}"


def _verdict(verdict: FeatureVerdict, yes: str, no: str, unknown: str) -> str:
    return {True: yes, False: no + _because(verdict), None: unknown}[verdict.holds]


def _because(verdict: FeatureVerdict) -> str:
    return f": {verdict.reason}{_at(verdict.span)}" if verdict.reason else ""


def _at(span: Span | None) -> str:
    """A line of a response is nothing that a reader could open, and would keep like pages apart."""
    return f"  ({span.place})" if span and not is_url(span.path) else ""


def _indented(*lines: str) -> list[str]:
    return [f"  {line}" for line in lines]
