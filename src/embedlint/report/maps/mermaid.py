"""This module draws who embeds whom and who can call what, as a Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.window import Cause, FeatureVerdict, Registration, Window
from embedlint.core.escapes import printable
from embedlint.core.groups import grouped
from embedlint.core.wording import counted
from embedlint.data.features import TOOLS
from embedlint.inventory.entries import frame_name, page_name, tool_entry
from embedlint.inventory.outline import Outline, callers_of
from embedlint.pages.model import Page
from embedlint.report.model import affected

# Mermaid refuses more than 500 edges or 50,000 characters, and readers give up sooner.
MAX_LINES = 250
MAX_LABEL = 70
MAX_LISTED_TOOLS = 6

_GATES: dict[Cause | None, str] = {Cause.NOT_EXPOSED: "not in exposedTo", Cause.NOT_REQUESTED: "not in fromOrigins"}
_STYLES = (
    "classDef tool fill:#ddf4ff,stroke:#0969da,color:#1f2328",
    "classDef shut fill:#ffebe9,stroke:#cf222e,color:#1f2328",
)
_PAGE = "@"  # stands for a page's number in the ids of its nodes; `_label` lets no other through


def render(outline: Outline) -> str:
    return diagram(outline) or 'flowchart LR\n  none["No page has a frame or a tool"]\n'


def diagram(outline: Outline) -> str:
    """Draw the outline, or return nothing when there is nothing to draw.

    Pages whose drawings are the same share one.
    """
    drawings = {page: dict.fromkeys(tuple(_drawing(view.window)) for view in page.views) for page in outline.pages}
    alike = grouped((drawing, page) for page in drawings for drawing in drawings[page] if drawing)
    lines: list[str] = []
    left_out = 0
    for number, (drawing, pages) in enumerate(alike.items()):
        if len(lines) + len(drawing) > MAX_LINES:
            left_out += len(pages)
        else:
            top = f"{_PAGE}w0[{_label(*_title(pages))}]"
            lines += [line.replace(_PAGE, f"p{number}") for line in (top, *drawing)]
    if left_out:
        lines.append(f'more["{counted(left_out, "page")} left out for size"]')
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in (*lines, *_STYLES)) if lines else ""


def _title(pages: list[Page]) -> list[str]:
    """Name a group of pages. Where a route has no origin, the file sets one site's `/` apart from another's."""
    names, first, file = list(map(page_name, pages)), pages[0], pages[0].span.path
    is_vague = first.site.origin.is_placeholder and not f"/{file}".startswith(names[0].rstrip("/") or "//")
    return [affected(names, "page"), *([file] if is_vague and first.route else [])]


def _drawing(top: Window) -> Iterator[str]:
    nodes = {window: f"{_PAGE}w{number}" for number, window in enumerate(top.walk())}
    for window, node in nodes.items():
        for child in window.children:
            style = ":::shut" if child.loads.holds is False else ""
            yield f"{nodes[child]}[{_label(frame_name(child))}]{style}"
            yield f"{node} ---|{_label(_embedding(child))}| {nodes[child]}"
        # Tools that have the same outcome share a node.
        groups = grouped((_outcome(offer, window, top), tool_entry(offer.tool).title) for offer in window.registrations)
        for number, ((heading, refused, calls), titles) in enumerate(groups.items()):
            names = list(dict.fromkeys(titles))
            if len(names) > MAX_LISTED_TOOLS + 1:
                names[MAX_LISTED_TOOLS:] = [f"and {len(names) - MAX_LISTED_TOOLS} more"]
            yield f"{node}t{number}({_label(*names)}):::{'shut' if refused else 'tool'}"
            yield f"{node} ---|{_label(heading)}| {node}t{number}"
            yield from (f"{nodes[caller]} {arrow} {node}t{number}" for caller, arrow in calls)


def _embedding(child: Window) -> str:
    if child.loads.holds is False:
        return "frame is blocked"
    return {True: "frame with tools", False: "frame without tools", None: "frame"}[child.granted(TOOLS).holds]


def _outcome(offer: Registration, provider: Window, top: Window) -> tuple[str, bool, tuple[tuple[Window, str], ...]]:
    """Return the label of a tool's edge, whether the browser refuses the tool, and the arrow from each caller."""
    if offer.succeeds.holds is False:
        return "cannot register", True, ()
    origins = tool_entry(offer.tool).exposure
    calls = tuple((caller, _arrow(verdict)) for caller, verdict in callers_of(offer, provider, top))
    return f"exposes to {' '.join(origins)}" if origins else "registers", False, calls


def _arrow(verdict: FeatureVerdict) -> str:
    if verdict.holds is not False:
        return '==>|"can call"|' if verdict.holds else '-.->|"may call"|'
    gate = _GATES.get(verdict.cause, "its tools API is off")
    return f'-.-x|"cannot call: {gate}"|'


def _label(*lines: str) -> str:
    """Escape a label.

    All but the plainest characters become entity codes, so that no text is read as Mermaid, Markdown or HTML.
    """
    clipped = (line if len(line) <= MAX_LABEL else line[: MAX_LABEL - 1] + "…" for line in map(printable, lines))
    # Mermaid looks for formulas and icons after it has decoded the entities.
    clipped = (re.sub(r"\$(?=\$)|:(?=fa-)", r"\g<0> ", line) for line in clipped)
    unsafe = r"[^\w ,./:-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=^\d)\.|:(?=\S*[^\w ,./:-])"
    return '"' + "<br>".join(re.sub(unsafe, lambda match: f"#{ord(match[0])};", line) or " " for line in clipped) + '"'
