"""This module defines a platform's rule: a path pattern with headers or a destination."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from embedlint.core.headers import ANY_HEADER, Header
from embedlint.core.records import record
from embedlint.core.values import Text, Value
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import PathPattern
from embedlint.hosting.common.shortlist import ANYTHING, Shortlist, regex_needles
from embedlint.interp.regex import PatternError


@record
class PlatformRule:
    source: Text  # the pattern as written
    compile: Callable[[str], PathPattern]  # called late, so that a bad pattern spoils only its own rule
    headers: tuple[Header, ...] = ()
    destination: str | None = None
    status: int | None = None
    forced: bool = False  # it applies although a file has the path
    removes: tuple[Text, ...] = ()  # header names
    entry: Value | None = None  # the whole rule, for the keys that only one platform has

    @cached_property
    def pattern(self) -> PathPattern:
        return self.compile(self.source.value)

    def match(self, path: str, ledger: Ledger) -> dict[str, str] | None:
        try:
            return self.pattern.match(path)
        except PatternError as error:
            for key in [header.key for header in self.headers] or [ANY_HEADER]:
                ledger.doubt(key, self.source.span, str(error))
            return None

    @property
    def redirects(self) -> bool:
        return self.destination is not None and 300 <= (self.status or 200) < 400

    @property
    def proxies(self) -> bool:
        return "://" in (self.destination or "")


def indexed(rules: Iterable[PlatformRule]) -> Shortlist[PlatformRule]:
    return Shortlist(list(rules), _needles)


def _needles(rule: PlatformRule) -> Sequence[str]:
    try:
        source = rule.pattern.regex.source
    except PatternError:
        return ANYTHING
    written = rule.source.value
    if "://" in written:
        return ANYTHING
    return regex_needles(written if source == f"^(?:{written})$" else source)


def written_by(rules: Iterable[PlatformRule]) -> tuple[Header, ...]:
    return tuple(header for rule in rules for header in rule.headers)


def probes_of(rules: Iterable[PlatformRule]) -> tuple[str, ...]:
    samples = []
    for rule in rules:
        try:
            samples.append(rule.pattern.sample)
        except PatternError:
            continue  # every response carries the doubt
    return tuple(sample for sample in dict.fromkeys(samples) if sample.startswith("/"))
