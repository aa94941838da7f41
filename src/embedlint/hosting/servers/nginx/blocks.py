"""This module models the levels of an nginx config: what each inherits, and which location gets a path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from embedlint.core.groups import grouped
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, Level
from embedlint.hosting.common.shortlist import ANYTHING, Shortlist, regex_needles
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.nginx.vocabulary import MORE_HEADERS, PASSES, SCRIPT


class NginxBlock(Level):
    """This is an `http`, `server`, `location` or `if`."""

    def __init__(self, directive: Directive, parent: NginxBlock | None = None) -> None:
        super().__init__(directive)
        self.parent = parent
        self.modifier, self.pattern = _split_location(directive.words) if directive.name == "location" else ("", "")
        self.script = self.own(*SCRIPT)
        self.more_headers = self.own(*MORE_HEADERS)

    @cached_property
    def numbered_script(self) -> Shortlist[tuple[int, Directive]]:
        return Shortlist(list(enumerate(self.script)), lambda line: _script_needles(line[1]))

    def lineage(self) -> Iterator[NginxBlock]:
        block: NginxBlock | None = self
        while block:
            yield block
            block = block.parent

    def setting(self, trace: Trace, *names: str) -> tuple[NginxBlock, list[Directive]]:
        """Return the nearest level that has any of these directives, with its own: nginx inherits all or none."""
        for block in self.lineage():
            if found := trace.present(block.own(*names)):
                return block, found
        return self, []

    def word(self, trace: Trace, name: str, default: str = "") -> str:
        found = self.setting(trace, name)[1]
        return found[-1].first if found else default

    @property
    def is_regex(self) -> bool:
        return self.modifier.startswith("~")

    @cached_property
    def passes(self) -> list[Directive]:
        return self.own(*PASSES)

    @cached_property
    def locations(self) -> list[NginxBlock]:
        return [NginxBlock(directive, self) for directive in self.own("location")]

    @cached_property
    def regex_locations(self) -> Shortlist[NginxBlock]:
        locations = [location for location in self.locations if location.is_regex]
        return Shortlist(locations, lambda location: regex_needles(location.pattern))

    @cached_property
    def templated_locations(self) -> list[NginxBlock]:
        return [location for location in self.locations if HOLE in location.pattern or "${" in location.pattern]

    @cached_property
    def _static(self) -> dict[tuple[bool, str], list[NginxBlock]]:
        return grouped(
            ((block.modifier == "=", block.pattern), block) for block in self.locations if not block.is_regex
        )

    def location(self, pattern: str, trace: Trace, exact: bool = False) -> NginxBlock | None:
        return next((block for block in self._static.get((exact, pattern), ()) if trace.holds(block.directive)), None)

    def longest_prefix(self, path: str, trace: Trace) -> NginxBlock | None:
        found = (self.location(path[:length], trace) for length in range(len(path), -1, -1))
        return next(filter(None, found), None) if self._static else None

    def descendants(self) -> Iterator[NginxBlock]:
        for location in self.locations:
            yield location
            yield from location.descendants()


def _script_needles(directive: Directive) -> Sequence[str]:
    """Return the words that a path must hold for a line to act.

    Only a line that does nothing unless a regular expression matches the path has any.
    """
    words = directive.words
    tests_the_path = directive.name == "if" and directive.first in ("($uri", "($request_uri")
    if tests_the_path and len(words) == 3 and words[1] in ("~", "~*"):
        return regex_needles(words[2].removesuffix(")"))
    return regex_needles(words[0]) if directive.name == "rewrite" else ANYTHING


def _split_location(words: list[str]) -> tuple[str, str]:
    if len(words) == 2:
        return words[0], words[1]
    modifier = next((sign for sign in ("=", "~*", "~", "^~") if words[0].startswith(sign)), "")
    return modifier, words[0][len(modifier) :]
