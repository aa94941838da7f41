"""This module renders what the inventory page says of other origins: what needs a decision, and each partner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from embedlint.core.findings import Severity
from embedlint.core.groups import grouped
from embedlint.core.origin_patterns import ANY
from embedlint.core.wording import counted
from embedlint.inventory.register import Entitlement, Register, Stakes
from embedlint.pages.grants import ALLOW, EXPOSED_TO, FRAME, FROM_ORIGINS, HEADER, SCRIPT
from embedlint.report.maps.html_parts import SourceLines, bullets, fold, names, prose, small, table, tag, text
from embedlint.rules.approvals import Approval

_ACTIONS = {
    HEADER: "the header lets it have {}",
    ALLOW: "its frame gets {}",
    EXPOSED_TO: "can call {}",
    FROM_ORIGINS: "offers its {} to the page",
}
_URGENT = (Approval.REFUSED, Approval.EXPIRED, Approval.EXPIRING)
_MAX_NAMED = 6  # partners in one row of the decisions


def decisions(register: Register) -> str:
    rows = list(_decision_rows(register))
    return table({"What": "fifth", "Concerning": ""}, rows) or "<p>Nothing needs a decision.</p>"


def _decision_rows(register: Register) -> Iterator[tuple[str, str]]:
    for approval in (*_URGENT, Approval.NOT_REVIEWED):
        entries = [entry for entry in register.entitlements if entry.approval is approval]
        partners = _partners([entry for entry in entries if approval in _URGENT or entry.stakes <= Stakes.SCRIPT])
        named = [f"<b>{_origin(partner[0].origin)}</b> {_concern(partner)}" for partner in partners]
        if named:
            rest = named[_MAX_NAMED:]
            yield (
                tag(approval),
                bullets(named[:_MAX_NAMED]) + (fold(f"and {len(rest)} more", bullets(rest)) if rest else ""),
            )
    errors = Counter(finding.rule for finding in register.findings if finding.severity is Severity.ERROR)
    if errors:
        rules = ", ".join(f"{count:,} <code>{rule}</code>" for rule, count in errors.most_common())
        yield tag(counted(errors.total(), "error"), "error"), f'<a href="#findings">Findings</a>: {rules}'
    if register.unchecked:
        explanation = 'This inventory may lack what is in <a href="#unchecked">these places</a>.'
        yield tag(f"{len(register.unchecked):,} unchecked", "unknown"), explanation


def _concern(partner: Sequence[Entitlement]) -> str:
    """Return what the partner gets and, for an approval that is running out, whom to ask."""
    terms = {entry.terms for entry in partner if entry.consent}
    return f"{_capability_tags(partner)} {text('; '.join(sorted(terms)))}"


def partner_table(register: Register, lines: SourceLines) -> str:
    rows = (
        (
            _origin(partner[0].origin),
            _capability_tags(partner) + _grant_list(partner, lines),
            _where(partner),
            _approvals(partner, lines),
        )
        for partner in _partners(register.entitlements)
    )
    columns = {"Partner": "quarter", "What it gets": "", "Where": "quarter", "Approval": "fifth"}
    return table(columns, rows) or "<p>No other origin gets anything.</p>"


def _partners(entitlements: Sequence[Entitlement]) -> list[list[Entitlement]]:
    """Group by origin, with the most at stake first."""
    by_stakes = sorted(entitlements, key=lambda entry: (entry.stakes, entry.approval.rank))
    return list(grouped((entry.origin, entry) for entry in by_stakes).values())


def _origin(origin: str) -> str:
    return "any origin" if origin == ANY else text(origin.removeprefix("https://")).replace(".", "<wbr>.")


def _capability_tags(partner: Sequence[Entitlement]) -> str:
    styles: dict[str, str] = {}
    for entry in partner:
        label = entry.feature
        if entry.feature == SCRIPT and entry.sensitive:
            label = f"script on {' and '.join(sorted(entry.sensitive))} pages"
        styles.setdefault(label, entry.stakes.name.lower())
    return " ".join(tag(label, style) for label, style in styles.items())


def _grant_list(partner: Sequence[Entitlement], lines: SourceLines) -> str:
    """List what the partner gets, line by line. The features of one line share an item."""
    by_line = grouped(
        ((entry.span.path, entry.span.line, entry.means, entry.url, entry.approval), entry) for entry in partner
    )
    items = []
    for entries in by_line.values():
        first = entries[0]
        if first.feature in (SCRIPT, FRAME):
            action = f"runs `{first.url}` ({first.means})" if first.feature == SCRIPT else f"is framed at `{first.url}`"
        else:
            action = _ACTIONS[first.means].format(", ".join(f"`{entry.tool or entry.feature}`" for entry in entries))
        flag = f" {tag(first.approval)}" if first.approval in _URGENT else ""
        reach = f"{counted(len(first.routes), 'page')}, from " if first.routes else ""
        items.append(prose(action) + flag + small(reach + lines.link(first.span)))
    return fold("Details", bullets(items))


def _where(partner: Sequence[Entitlement]) -> str:
    routes = list(dict.fromkeys(route for entry in partner for route in entry.routes))
    return names(routes) or small("no known route")


def _approvals(partner: Sequence[Entitlement], lines: SourceLines) -> str:
    # Beside a decision, it is noise that the policy does not ask about a frame or its minor features.
    notable = (
        entry for entry in partner if entry.approval is not Approval.NOT_REVIEWED or entry.stakes <= Stakes.SCRIPT
    )
    approvals = {entry.approval for entry in notable} or {Approval.NOT_REVIEWED}
    consents = {(entry.consent.reason, entry.terms): entry.consent for entry in partner if entry.consent}
    reasons = (
        f"{lines.link(consent.span, text(reason))} {text(terms)}" for (reason, terms), consent in consents.items()
    )
    return " ".join(tag(approval) for approval in Approval if approval in approvals) + "".join(map(small, reasons))
