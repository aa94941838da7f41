"""Looks for many words in one pass over a file, which is the test that decides whether it is parsed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick


class Words:
    def __init__(self, words: Iterable[bytes]) -> None:
        self._words = list(dict.fromkeys(words))
        self._automaton = BytesAhoCorasick(self._words)

    def places(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """Each word that occurs, with its offset."""
        found = self._automaton.find_matches_as_indexes(data, overlapping=True)
        return ((self._words[index], start) for index, start, _ in found)

    def among(self, data: bytes) -> set[bytes]:
        return {self._words[index] for index, _, _ in self._automaton.find_matches_as_indexes(data, overlapping=True)}


def folded(text: str) -> bytes:
    """In lower case, with one byte for each character, so that offsets hold."""
    return text.encode("ascii", "replace").lower()
