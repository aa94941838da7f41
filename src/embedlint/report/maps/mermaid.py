"""Who embeds whom and who can call what, as a Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.window import Cause, FeatureVerdict
from embedlint.core.escapes import printable
from embedlint.inventory.outline import Document, Outline, PageEntry
from embedlint.report.model import affected, counted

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
    alike: dict[tuple[str, ...], list[PageEntry]] = {}
    for page in outline.pages:
        for drawing in filter(None, dict.fromkeys(tuple(_drawing(view)) for view in page.views)):
            alike.setdefault(drawing, []).append(page)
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


def _title(pages: list[PageEntry]) -> list[str]:
    """Name a group of pages. Where a route has no origin, the file sets one site's `/` apart from another's."""
    names, first = [page.name for page in pages], pages[0]
    is_vague = not first.has_origin and not f"/{first.path}".startswith(names[0].rstrip("/") or "//")
    return [affected(names, "page"), *([first.path] if is_vague and first.route else [])]


def _drawing(top: Document) -> Iterator[str]:
    for document in top.walk():
        node = _node(document.number)
        for child in document.frames:
            style = ":::shut" if child.loads.holds is False else ""
            yield f"{_node(child.number)}[{_label(child.name)}]{style}"
            yield f"{node} ---|{_label(_embedding(child))}| {_node(child.number)}"
        for number, ((heading, refused, calls), titles) in enumerate(_tool_groups(document).items()):
            names = list(dict.fromkeys(titles))
            if len(names) > MAX_LISTED_TOOLS + 1:
                names[MAX_LISTED_TOOLS:] = [f"and {len(names) - MAX_LISTED_TOOLS} more"]
            yield f"{node}t{number}({_label(*names)}):::{'shut' if refused else 'tool'}"
            yield f"{node} ---|{_label(heading)}| {node}t{number}"
            yield from (f"{_node(caller)} {arrow} {node}t{number}" for caller, arrow in calls)


def _node(number: int) -> str:
    return f"{_PAGE}w{number}"


def _embedding(child: Document) -> str:
    if child.loads.holds is False:
        return "frame is blocked"
    return {True: "frame with tools", False: "frame without tools", None: "frame"}[child.granted["tools"].holds]


_ToolOutcome = tuple[str, bool, tuple[tuple[int, str], ...]]


def _tool_groups(provider: Document) -> dict[_ToolOutcome, list[str]]:
    """Group the tools that have the same outcome, so that they share a node."""
    groups: dict[_ToolOutcome, list[str]] = {}
    for tool, registers, callers in provider.offers:
        refused, origins = registers.holds is False, tool.exposure
        heading = "cannot register" if refused else f"exposes to {' '.join(origins)}" if origins else "registers"
        calls = () if refused else tuple((caller.number, _arrow(caller.gets_it)) for caller in callers)
        groups.setdefault((heading, refused, calls), []).append(tool.title)
    return groups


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
