"""The inventory for a spreadsheet: one row for each thing that an origin gets."""

from __future__ import annotations

import csv
import io

from embedlint.core.escapes import printable
from embedlint.inventory.register import Register

COLUMNS = ("origin", "feature", "means", "tool", "routes", "path", "line", "approval", "reason", "approved_at")


def render(register: Register) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for each in register.entitlements:
        consent = each.consent
        why = (consent.reason, f"{consent.span.path}:{consent.span.line}") if consent else ("", "")
        cells = (*each[:4], " ".join(each.routes), each.span.path, each.span.line, each.approval, *why)
        writer.writerow(_as_text(str(cell)) for cell in cells)
    return out.getvalue()


def _as_text(cell: str) -> str:
    """Keep a cell from being run.

    A spreadsheet takes a cell that starts with one of these for a formula, and one after `'` for text.
    """
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text
