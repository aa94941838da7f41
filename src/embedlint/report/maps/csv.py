"""This module renders the inventory for a spreadsheet: one row for each thing that an origin gets."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator

from embedlint.core.escapes import printable
from embedlint.inventory.register import COMPUTED, INLINE, OWN, Entitlement, Register
from embedlint.inventory.sensitive_pages import sensitive_pages
from embedlint.pages.grants import ALLOW, FRAME
from embedlint.rules.approvals import Approval

COLUMNS = (
    *("origin", "feature", "means", "tool", "routes", "path", "line", "approval", "reason", "approved_at"),
    *("url", "digest", "owner", "expires"),
)
# The `expires` column distinguishes these, so the `approval` column says only whether it holds today.
_PLAIN_APPROVALS = {Approval.EXPIRING: Approval.APPROVED, Approval.EXPIRED: Approval.REFUSED}
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def render(register: Register) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, COLUMNS, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for entitlement in _listed(register):
        writer.writerow({column: _as_text(str(value)) for column, value in _row(entitlement).items()})
    return output.getvalue()


def _listed(register: Register) -> Iterator[Entitlement]:
    """A frame that hands on a feature already has that row, and gets another only if frames are reviewed."""
    delegating = {(entry.origin, entry.span.path) for entry in register.entitlements if entry.means == ALLOW}
    for entry in register.entitlements:
        is_unreviewed_frame = entry.feature == FRAME and entry.approval is Approval.NOT_REVIEWED
        if not (is_unreviewed_frame and (entry.origin, entry.span.path) in delegating):
            yield entry
    for pages in sensitive_pages(register):
        yield from (script for script in pages.scripts if script.means in (OWN, INLINE, COMPUTED))


def _row(entry: Entitlement) -> dict[str, object]:
    row: dict[str, object] = {
        "origin": entry.origin,
        "feature": entry.feature,
        "means": entry.means,
        "tool": entry.tool,
        "routes": " ".join(sorted(entry.routes)),
        "path": entry.span.path,
        "line": entry.span.line,
        "approval": _PLAIN_APPROVALS.get(entry.approval, entry.approval),
        "url": entry.url,
        "digest": entry.digest,
    }
    if consent := entry.consent:
        row |= {
            "reason": consent.reason,
            "approved_at": consent.span.place,
            "owner": consent.owner,
            "expires": consent.expires,
        }
    return row


def _as_text(cell: str) -> str:
    """A spreadsheet takes a cell that starts with some signs for a formula, and one that starts with `'` for text."""
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
