"""This module works out what the author of a faulty `Permissions-Policy` meant, and writes it correctly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from embedlint.browser.allowlists import Declaration
from embedlint.browser.dictionary import parse_dictionary
from embedlint.browser.sources import parse_expression
from embedlint.core.values import HOLE

QUOTES = "\"'`\\\u2018\u2019\u201c\u201d"

# A name, then a list in brackets, or one bare value, or the words of the older syntax.
_ENTRY = r"""(?x)
    (?P<name>[A-Za-z][\w-]*)
    (?: \s*[=:]?\s*[(\[](?P<list>[^()\[\]]*)[)\]] | \s*=\s*(?P<single>[^\s,;()]+) | \s+(?P<words>[^,;=()]+)(?![^,;]) )
    (?P<report>;\s*report-to=[\w"-]+)?
    [\s,;]*
"""


def corrected_policy(value: str) -> str | None:
    """Return the policy as it was meant, or `None` when that cannot be determined."""
    rest = re.sub(r"(?i)^\s*(permissions-policy)?\s*:", "", value).strip().lstrip(",;").strip()
    if len(rest) > 1 and rest[0] in QUOTES and rest[-1] in QUOTES:
        rest = rest.strip(QUOTES)
    entries, at = [], 0
    while at < len(rest):
        if (entry := re.compile(_ENTRY).match(rest, at)) is None:
            return None
        words = re.findall(r"[^\s,;]+", entry["list"] or entry["single"] or entry["words"] or "")
        targets = [corrected_target(word) for word in words]
        if None in targets:
            return None
        entries.append(write_entry(entry["name"].lower(), filter(None, targets)) + (entry["report"] or ""))
        at = entry.end()
    corrected = ", ".join(entries)
    return corrected if parse_dictionary(corrected).members else None


def corrected_target(word: str) -> str | None:
    """Return a word as `Declaration.targets` has it: empty for `none`, and `None` for a word that names nobody."""
    bare = word.strip(QUOTES)
    if bare.lower() in ("none", "", "?0"):
        return ""
    if bare.lower() in ("self", "src"):
        return f"'{bare.lower()}'"
    if bare == "*" or HOLE in bare:
        return bare
    expression = parse_expression(bare.removeprefix("//"))
    if expression is None or expression.scheme:
        return bare if expression else None
    if expression.host in ("localhost", "127.0.0.1"):
        return f"http://{bare.removeprefix('//')}"
    return f"https://{bare.removeprefix('//')}" if "." in expression.host else None


def write_entry(feature: str, targets: Iterable[str]) -> str:
    """Write an entry in the syntax of `Permissions-Policy`."""
    items = list(dict.fromkeys(_items(targets)))
    return f"{feature}=*" if "*" in items else f"{feature}=({' '.join(items)})"


def _items(targets: Iterable[str]) -> Iterator[str]:
    for target in targets:
        if target.lower() == "'self'":
            yield "self"
        elif not target.startswith("'"):
            yield target if target == "*" else f'"{target}"'


def rewritten_entry(declaration: Declaration, targets: Iterable[str]) -> str:
    """Write the same feature with other targets, in the syntax that the declaration is written in."""
    if declaration.structured:
        return write_entry(declaration.feature, targets)
    return " ".join([declaration.feature, *(dict.fromkeys(targets) or ["'none'"])])
