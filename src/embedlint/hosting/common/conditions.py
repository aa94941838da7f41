"""This module defines the `has` and `missing` conditions on a rule, which Next.js and Vercel share."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import parse_qsl

from embedlint.core.records import value_record
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.interp.environment import NAVIGATION_HEADERS, Environment
from embedlint.interp.regex import PatternError, compile_pattern


@value_record
class Condition:
    """This is an entry of `has` or `missing`."""

    wanted: bool
    kind: str | None
    key: str | None
    pattern: str | None  # `None` when any value will do
    takes_empty: bool = False  # whether `?key` with no value counts as present

    def holds(self, url: Url, environment: Environment | None) -> bool | None:
        if environment and self.key and self.kind in ("query", "cookie"):
            actual = environment.cookie(self.key) if self.kind == "cookie" else environment.query_parameter(self.key)
            if actual == HOLE:
                return None
        elif self.kind == "query" and self.key and HOLE not in url.query:
            actual = dict(parse_qsl(url.query, keep_blank_values=True)).get(self.key)
        elif self.kind == "header" and (self.key or "").lower() in NAVIGATION_HEADERS:
            actual = NAVIGATION_HEADERS[(self.key or "").lower()]
        elif self.kind == "host" and not url.origin.is_placeholder:
            actual = url.origin.host
        else:
            return None
        if actual is None or not (actual or self.takes_empty):
            return not self.wanted
        if self.pattern is None:
            return self.wanted
        if HOLE in self.pattern:
            return None
        try:
            return bool(compile_pattern(self.pattern).fullmatch(actual)) is self.wanted
        except PatternError:
            return None


def all_hold(conditions: Iterable[Condition], url: Url, environment: Environment | None = None) -> bool | None:
    """Return whether the conditions all hold, or `None` when the request does not settle them."""
    verdicts = [condition.holds(url, environment) for condition in conditions]
    return None if None in verdicts and False not in verdicts else all(verdicts)
