"""This module tracks the values that an embedder or a link can choose, and which of those the code has checked."""

from __future__ import annotations

from embedlint.core.source import Span
from embedlint.core.values import Text, Unknown
from embedlint.interp.js.objects import Val, options_of

_URL_PARTS = frozenset({"origin", "host", "hostname", "href", "protocol", "port"})
_CHOSEN_PARTS = frozenset({"search", "searchParams", "hash", "?", "#"})


class Taint:
    """A mark is the span at which a value was first taken, so that reading it twice gives the same mark."""

    def __init__(self) -> None:
        self._marks: dict[object, Span] = {}
        self._wholes: dict[Span, Span] = {}
        self._checked: set[Span] = set()
        self._own_urls: set[Span] = set()

    def source(self, name: str, span: Span, own_url: bool = False) -> Unknown:
        """Return a marked value. Of the page's own URL, only the query and the fragment are the caller's choice."""
        mark = self._marks.setdefault((span.source, name), span)
        if own_url:
            self._own_urls.add(mark)
        return Unknown(span, mark)

    def part(self, whole: Span | None, name: str, span: Span) -> Unknown:
        """Return a property or parameter, which is checked apart from its neighbours."""
        if whole is None or name in _URL_PARTS or name.isdigit():
            return Unknown(span, whole)
        if whole in self._own_urls and name not in _CHOSEN_PARTS:
            return Unknown(span)
        mark = self._marks.setdefault((whole, name), span)
        if mark != whole and whole not in self._own_urls:
            self._wholes.setdefault(mark, whole)
        return Unknown(span, mark)

    def check(self, value: Val) -> None:
        for option in options_of(value):
            if isinstance(option, (Text, Unknown)) and option.tainted_by:
                self._checked.add(option.tainted_by)

    def live(self, mark: Span | None) -> Span | None:
        """Return the mark, unless its value or the whole that it came from was checked."""
        seen = {mark}
        whole = mark
        while whole is not None and (whole := self._wholes.get(whole)) not in seen:
            seen.add(whole)
        return None if mark in self._own_urls or seen & self._checked else mark
