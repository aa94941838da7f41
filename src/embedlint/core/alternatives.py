"""This module merges the alternative values of a string into one partly known string."""

from __future__ import annotations

import re
from collections.abc import Sequence
from posixpath import commonprefix
from typing import NamedTuple

from embedlint.core.values import HOLE


class _PolicySyntax(NamedTuple):
    separator: str
    entry: str  # a pattern whose groups are a directive's name and its values
    template: str


_SYNTAXES = (
    _PolicySyntax(
        ";",
        r"""(?xis) \s* ( [a-z-]+-src(?:-elem|-attr)? | frame-ancestors | base-uri | form-action | report-(?:uri|to)
        | upgrade-insecure-requests | block-all-mixed-content | (?:require-)?trusted-types(?:-for)? ) (?:\s+|$) (.*)""",
        "{} {}",
    ),
    _PolicySyntax(",", r"\s*([a-z][a-z-]*)=(?:\(|(?=\*|self\b))([^)]*)\)?\s*", "{}=({})"),
)


def covering(alternatives: Sequence[str]) -> str:
    """Return a string with holes that stands for every alternative. A policy keeps all that they agree on."""
    if len(set(alternatives)) == 1:
        return alternatives[0]
    return covering_policy(alternatives) or commonprefix(list(alternatives)).rstrip(HOLE) + HOLE


def covering_policy(alternatives: Sequence[str]) -> str | None:
    """Merge policies, or pieces of them, directive by directive. Return `None` for any other text."""
    for syntax in _SYNTAXES:
        policies = [_directives(text, syntax) for text in alternatives]
        names = dict.fromkeys(name for policy in policies for name in policy)
        if not names.keys() - {HOLE}:
            continue
        entries = [_merged(name, [policy.get(name) for policy in policies], syntax) for name in names]
        # A piece keeps the separators that join it to the rest of its policy.
        if any(text.lstrip().startswith(syntax.separator) for text in alternatives):
            entries.insert(0, "")
        if any(text.rstrip().endswith(syntax.separator) for text in alternatives):
            entries.append("")
        return f"{syntax.separator} ".join(entries)
    return None


def _directives(text: str, syntax: _PolicySyntax) -> dict[str, list[str]]:
    """Return the values of each directive. Text that is not recognised as one is kept under `HOLE`."""
    directives: dict[str, list[str]] = {}
    for piece in filter(str.strip, text.split(syntax.separator)):
        entry = re.fullmatch(syntax.entry, piece)
        directives.setdefault(entry[1].lower() if entry else HOLE, entry[2].split() if entry else [])
    return directives


def _merged(name: str, alternatives: list[list[str] | None], syntax: _PolicySyntax) -> str:
    if name == HOLE:
        return HOLE
    shared = [value for value in alternatives[0] or () if all(value in (other or ()) for other in alternatives)]
    differs = any(other is None or set(other) != set(shared) for other in alternatives)
    return syntax.template.format(name, " ".join([*shared, HOLE] if differs else shared)).rstrip()
