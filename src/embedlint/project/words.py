"""This module looks for many words in one pass over a file, which is the test that decides whether it is parsed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from embedlint.core.records import value_record


@value_record
class Words:
    listed: tuple[bytes, ...]

    @staticmethod
    def of(words: Iterable[bytes]) -> Words:
        return Words(tuple(dict.fromkeys(words)))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Return the hash, which is kept since the cache looks up a question about these words for every file."""
        return hash(self.listed)

    @cached_property
    def _exact(self) -> BytesAhoCorasick:
        return BytesAhoCorasick(self.listed)

    @cached_property
    def _quick(self) -> BytesAhoCorasick:
        """Build a matcher that is ten times as fast, but finds only one of two words that overlap."""
        return BytesAhoCorasick(self.listed, MatchKind.LeftmostFirst, Implementation.DFA)

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.listed))

    def places(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """Yield each word that occurs, with its offset."""
        for _, start, end in self._quick.find_matches_as_indexes(data):
            nearby = data[start : end + self._longest]
            for index, at, _ in self._exact.find_matches_as_indexes(nearby, overlapping=True):
                if start + at < end:
                    yield self.listed[index], start + at

    def among(self, data: bytes) -> set[bytes]:
        return {word for word, _ in self.places(data)}

    def any_in(self, data: bytes) -> bool:
        return bool(self._quick.find_matches_as_indexes(data))


@lru_cache(maxsize=256)
def words_of(words: tuple[bytes, ...]) -> Words:
    """Return one shared `Words` for a list that many files are searched for, so that its matchers are built once."""
    return Words.of(words)


def folded(text: str) -> bytes:
    """Return the text in lower case, with one byte for each character, so that offsets hold."""
    return text.encode("ascii", "replace").lower()
