"""This module finds the few rules that could match a path, which spares each request a pass over all of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from embedlint.core.groups import grouped
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive

_Rule = TypeVar("_Rule")

ANYTHING = ("",)  # every subject holds the empty string
_WORTH_AN_INDEX = 12
_MAX_NEEDLES = 16

_PIECE = re.compile(r"(?s)(\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?:)?[\w/|-]+\)|.)([?*+]|\{[\d,]*\})?")
_NOT_READ_HERE = re.compile(rf"\(\?[a-z]*[x#]|\\[QxX0-9cpPkgoNu]|\[:|\$\{{|{HOLE}")


class Shortlist(Generic[_Rule]):
    """A rule can only match a subject that holds one of its needles, in either case."""

    def __init__(self, rules: Sequence[_Rule], needles_of: Callable[[_Rule], Iterable[str]]) -> None:
        self.rules = rules
        indexed = enumerate(rules if len(rules) > _WORTH_AN_INDEX else ())
        self._positions = grouped((needle.lower(), at) for at, rule in indexed for needle in needles_of(rule))
        self._lengths = {len(needle) for needle in self._positions}

    def among(self, subject: str) -> list[_Rule]:
        return [self.rules[position] for position in self._find(subject)]

    def scan(self, subject: Callable[[], str]) -> Iterator[_Rule]:
        """Yield the rules that may apply in order, where each may change the subject of those after it."""
        position, seen, pending = -1, None, iter(range(0))
        while True:
            if (now := subject()) != seen:
                seen, pending = now, iter([at for at in self._find(now) if at > position])
            if (position := next(pending, -1)) < 0:
                return
            yield self.rules[position]

    def _find(self, subject: str) -> Sequence[int]:
        if not self._positions or HOLE in subject:
            return range(len(self.rules))
        subject = subject.lower()
        parts = {subject[at : at + length] for length in self._lengths for at in range(len(subject) - length + 1)}
        return sorted({position for part in parts for position in self._positions.get(part, ())})


def regex_needles(pattern: str) -> Sequence[str]:
    """Return the longest literal run outside any group, once for each choice of plain words in it."""
    if _NOT_READ_HERE.search(pattern):
        return ANYTHING
    runs, depth = [[""]], 0
    for piece, repeat in _PIECE.findall(pattern):
        if piece == "|" and not depth:
            return ANYTHING
        depth += {"(": 1, ")": -1}.get(piece, 0)
        choices = [] if depth or repeat else _literals(piece)
        if 0 < len(choices) * len(runs[-1]) <= _MAX_NEEDLES:
            runs[-1] = [run + choice for run in runs[-1] for choice in choices]
        else:
            runs.append([""])
    return max(runs, key=lambda run: min(map(len, run)))


def map_entries(table: Directive) -> Shortlist[Directive]:
    """Index the entries of a `map` in nginx or Caddy.

    Its options, and the entries that match by other means, are always listed.
    """

    def needles(entry: Directive) -> Sequence[str]:
        if entry.name.startswith("~"):
            return regex_needles(entry.name.removeprefix("~").removeprefix("*"))
        is_plain = entry.arguments and entry.name != "default" and not entry.name.startswith(".")
        return glob_needles(entry.name) if is_plain else ANYTHING

    return Shortlist(table.children, needles)


def glob_needles(pattern: str) -> Sequence[str]:
    return ANYTHING if re.search(rf"[\[{{%\\{HOLE}]", pattern) else [max(re.split(r"[*?]", pattern), key=len)]


def _literals(piece: str) -> list[str]:
    if piece[0] == "(":
        return piece[1:-1].removeprefix("?:").split("|")
    if piece[0] == "\\":
        return [] if piece[-1].isalnum() else [piece[-1]]
    return [] if piece[0] in ".^$[)?*+{" else [piece]
