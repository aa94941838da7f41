"""This module renders the inventory as one page that needs no network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from embedlint import __version__
from embedlint.core.digests import written_hash
from embedlint.core.groups import grouped
from embedlint.core.wording import counted
from embedlint.inventory.feature_grid import Availability, RouteGroup, route_groups
from embedlint.inventory.provenance import provenance_of
from embedlint.inventory.register import INLINE, Entitlement, Register
from embedlint.inventory.sensitive_pages import SensitivePages, sensitive_pages
from embedlint.report.maps.html_partners import decisions, partner_table
from embedlint.report.maps.html_parts import (
    SourceLines,
    breakable,
    bullets,
    fold,
    names,
    prose,
    small,
    table,
    tag,
    text,
)

_LONG_TABLE = 8  # rows; a longer table of secondary matter starts folded
_SOURCE_ONLY = (
    "This list is read from source. A build or a vendor's script may add more scripts; "
    "the inventory of a capture by <code>embedlint crawl --browser --save</code> shows those."
)
_AVAILABILITIES = {
    Availability.SHARED: "Shared",
    Availability.ON: "On",
    Availability.OFF: "Off",
    Availability.UNKNOWN: "Not known",
}


class _Section(NamedTuple):
    anchor: str
    title: str
    html: str


def render(register: Register) -> str:
    assets, provenance = files(__package__), provenance_of(register.outline.model, register.project)
    groups = route_groups(register)
    style, script = ((assets / name).read_text("utf-8") for name in ("inventory.css", "inventory.js"))
    sections = list(_sections(register, groups, SourceLines()))
    links = "".join(f'<a href="#{section.anchor}">{section.title}</a>' for section in sections[1:])
    body = "".join(f'<section id="{anchor}"><h2>{title}</h2>{html}</section>\n' for anchor, title, html in sections)
    style_hash, script_hash = (written_hash(code.encode(), "sha256") for code in (style, script))
    policy = f"default-src 'none'; style-src '{style_hash}'; script-src '{script_hash}'"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{text(provenance.name)}: who gets what</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>{text(provenance.name)} <span>Who gets what</span></h1>
<p>From {text(provenance.source)}. Written on <time>{provenance.day}</time> by embedlint {__version__}:
{_totals(register, groups)}</p>
<div class="controls"><nav aria-label="Sections">{links}</nav>
<label>Filter <input type="search" id="filter" placeholder="origin, route or feature"></label></div>
<output id="matches" for="filter"></output>
</header>
<main>
{body}</main>
<script>{script}</script>
</body>
</html>
""".encode("ascii", "xmlcharrefreplace").decode()


def _totals(register: Register, groups: Sequence[RouteGroup]) -> str:
    partners = counted(len({entry.origin for entry in register.entitlements}), "partner")
    pages = counted(sum(len(group.routes) for group in groups), "page")
    return f"{partners}, {pages} and {counted(len(register.outline.tools), 'tool')}."


def _sections(register: Register, groups: Sequence[RouteGroup], lines: SourceLines) -> Iterator[_Section]:
    yield _Section("decisions", "Needs a decision", decisions(register))
    yield _Section("partners", "Partners", partner_table(register, lines))

    articles = "".join(_sensitive_pages(group, lines) for group in sensitive_pages(register))
    caveat = f"<p>{_SOURCE_ONLY}</p>" if register.project else ""
    empty = "<p>No payment, sign-in or admin page was found.</p>"
    yield _Section("sensitive", "Scripts on sensitive pages", caveat + articles if articles else empty)

    routes = [_route_row(group, lines) for group in groups]
    yield _listing("routes", "Features by route", {"Routes": "third", "Features": ""}, routes, "No page was found.")

    tools = [
        (prose(f"`{tool.title}`"), text(", ".join(tool.hints)), text(" ".join(tool.exposure)), lines.link(tool.span))
        for tool in sorted(register.outline.tools, key=lambda tool: not tool.exposure)
    ]
    columns = {"Name": "quarter", "Marked as": "fifth", "Exposed to": "fifth", "Place": ""}
    yield _listing("tools", "Tools", columns, tools, "No page offers a tool.")

    findings = [
        (tag(finding.severity.word) + small(finding.rule), prose(finding.message), lines.link(finding.primary.span))
        for finding in sorted(register.findings, key=lambda finding: -finding.severity)
    ]
    columns = {"Finding": "fifth", "Message": "", "Place": "quarter"}
    yield _listing("findings", "Findings", columns, findings, "There are none.")

    unchecked = [(breakable(item.place), prose(item.reason), prose(item.remedy)) for item in register.unchecked]
    columns = {"Place": "third", "Why": "", "What would help": "quarter"}
    yield _listing("unchecked", "Unchecked", columns, unchecked, "Nothing went unchecked.")

    quoted = fold(f"Show {counted(len(lines), 'line')}", lines.table()) if lines else "<p>No line sets anything.</p>"
    yield _Section("lines", "Source lines", quoted)


def _listing(anchor: str, title: str, columns: dict[str, str], rows: Sequence[Sequence[str]], empty: str) -> _Section:
    html = table(columns, rows) or f"<p>{empty}</p>"
    return _Section(anchor, title, fold(f"Show all {len(rows):,}", html) if len(rows) > _LONG_TABLE else html)


def _sensitive_pages(group: SensitivePages, lines: SourceLines) -> str:
    columns = {"Script": "", "Digest": "quarter", "Approval": "fifth", "Owner": "tenth", "Expires": "tenth"}
    scripts = table(columns, (_script_row(script, lines) for script in group.scripts))
    values = [f"<b>{key.title()}</b> {prose(f'`{value}`')}" for key, value in group.headers if value]
    if unknown := [key.title() for key, value in group.headers if value is None]:
        values.append(small(f"Not known: {', '.join(unknown)}"))
    headers = fold("Policy headers", bullets(values)) if values else small("No policy header is sent.")
    title = f"{tag(group.kind, 'powerful')}<div>{names(group.names)}</div>{small(text(group.stack))}"
    heading = f'<div class="pages">{title}</div>'
    return f"<article>{heading}{scripts or small('No script was found.')}{headers}</article>\n"


def _script_row(script: Entitlement, lines: SourceLines) -> tuple[str, ...]:
    name = "inline script" if script.means == INLINE else f"{breakable(script.url)} {tag(script.means)}"
    digest = f"<code>{text(script.digest)}</code>" if script.digest else small("not known")
    consent = script.consent
    approval = tag(script.approval) + (small(lines.link(consent.span, text(consent.reason))) if consent else "")
    terms = (text(consent.owner), consent.expires) if consent else ("", "")
    return name + small(lines.link(script.span)), digest, approval, *terms


def _route_row(group: RouteGroup, lines: SourceLines) -> tuple[str, str]:
    """Name the features by state, since a column for each of them would not fit."""
    entries = []
    for availability, title in _AVAILABILITIES.items():
        states = (item for item in group.states.items() if item[1].availability is availability)
        by_detail = grouped((state.detail, (feature, state.span)) for feature, state in states)
        parts = []
        for detail, features in by_detail.items():
            tags = ((tag(feature, availability), span) for feature, span in features)
            linked = " ".join(lines.link(span, html) if span else html for html, span in tags)
            parts.append(f"<div>{linked} {small(prose(detail))}</div>")
        if parts:
            entries.append(f"<dt>{title}</dt><dd>{''.join(parts)}</dd>")
    flag = f"<div>{tag('sensitive', 'powerful')}</div>" if group.sensitive else ""
    return flag + names(group.routes), f"<dl>{''.join(entries)}</dl>"
