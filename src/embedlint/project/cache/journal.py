"""This module records what one run learns of files. A result holds while the files give the same answers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, TypedDict

from embedlint.project.cache.codec import decoded, encoded, full_name, own_object
from embedlint.project.cache.store import digest_of
from embedlint.project.facts import FACTS
from embedlint.project.tree import Tree, Unreadable, load_text

Question = tuple[Callable[..., Hashable], tuple[Hashable, ...]]  # a fact, and its arguments after the bytes
_FEW_STAMPS = 50
_UNREADABLE = "!"  # before the cause, in the place of a digest


class Record(TypedDict):
    """A record is a stored journal. Most files give the same answers, so these are listed once and counted."""

    files: dict[str, tuple[str, str, bool, int]]  # stamp, digest, whether all of it was used, and its profile
    profiles: list[list[int]]  # of answers
    answers: list[tuple[int, str]]  # each with its question
    questions: list[tuple[str, str]]
    notes: dict[str, list[str]]


class Journal:
    def __init__(self, tree: Tree, earlier: Sequence[Record]) -> None:
        self._tree = tree
        self._seen: dict[str, tuple[str, str]] = {}  # each file's stamp and digest
        self._questions: dict[Question, int] = {}  # numbered, since hashing one is slow
        self._answers: dict[str, dict[int, Hashable]] = {}
        self.used_whole: set[str] = set()
        self._notes: dict[str, list[str]] = {}  # results that hold their own proof of being current
        self.is_spoiled = False  # a file changed while the run was reading it
        self._earlier: list[Record] = []
        self._digests: dict[str, str] = {}
        self._profiles: dict[str, tuple[_Profiles, int]] = {}
        for record in earlier:
            self.draw_on(record)

    def draw_on(self, record: Record) -> None:
        self._earlier.append(record)
        profiles = _Profiles(record, self._number)
        for stamp, digest, _, profile in record["files"].values():
            if not digest.startswith(_UNREADABLE):  # each run must try such a file, to report it
                self._digests[stamp] = self._digests[digest] = digest
                self._profiles[digest] = profiles, profile
        self._digests.pop("", None)

    def load(self, path: str) -> bytes:
        stamp = self._tree.stamp(path)
        try:
            data = load_text(self._tree, path)
        except Unreadable as cause:
            self._see(path, "", f"{_UNREADABLE}{cause}")
            raise
        self._see(path, stamp, digest_of(data))
        return data

    def digest(self, path: str) -> str:
        if path not in self._seen:
            if (stamp := self._tree.stamp(path)) in self._digests:
                self._seen[path] = stamp, self._digests[stamp]
            else:
                self._loaded(path)
        return self._seen[path][1]

    def answer(self, path: str, question: Question, data: Callable[[str], bytes]) -> Hashable:
        answers, number = self._answers.setdefault(path, {}), self._number(question)
        if number not in answers:
            profiles, profile = self._profiles.get(self.digest(path), (None, 0)) if self._profiles else (None, 0)
            known = profiles.answers(profile) if profiles else {}
            answers[number] = known[number] if number in known else question[0](data(path), *question[1])
        return answers[number]

    def earlier_notes(self, key: str) -> list[str]:
        digest = digest_of(key.encode())
        return list(dict.fromkeys(note for record in self._earlier for note in record["notes"].get(digest, ())))

    def keep_note(self, key: str, note: str) -> None:
        self._notes.setdefault(digest_of(key.encode()), []).append(note)

    def is_still_valid(self, record: Record) -> bool:
        """Return whether the run that wrote `record` would learn the same of this tree."""
        profiles, files = _Profiles(record, self._number), record["files"]
        for path, (_, digest, is_whole, profile) in files.items():
            if self.digest(path) != digest:
                data = None if is_whole else self._loaded(path)
                if data is None or digest.startswith(_UNREADABLE):
                    return False
                answers, questions = profiles.answers(profile), list(self._questions)
                if any(questions[at][0](data, *questions[at][1]) != answer for at, answer in answers.items()):
                    return False
        return not self.is_spoiled

    def renewed(self, record: Record) -> Record | None:
        """Return a record that is still valid with today's stamps, if enough have changed to be worth the writing."""
        if sum(self._seen[path][0] != file[0] for path, file in record["files"].items()) < _FEW_STAMPS:
            return None
        return record | {"files": {path: (*self._seen[path], *file[2:]) for path, file in record["files"].items()}}

    def record(self) -> Record:
        answers: dict[tuple[int, Hashable], int] = {}
        profiles: dict[tuple[int, ...], int] = {}
        files = {}
        for path in dict.fromkeys([*self._answers, *sorted(self.used_whole)]):
            profile = tuple(answers.setdefault(pair, len(answers)) for pair in self._answers.get(path, {}).items())
            self.digest(path)
            files[path] = (*self._seen[path], path in self.used_whole, profiles.setdefault(profile, len(profiles)))
        return Record(
            files=files,
            profiles=list(map(list, profiles)),
            answers=[(question, encoded(answer)) for question, answer in answers],
            questions=[(full_name(ask), encoded(given)) for ask, given in self._questions],
            notes=self._notes,
        )

    def _number(self, question: Question) -> int:
        return self._questions.setdefault(question, len(self._questions))

    def _see(self, path: str, stamp: str, digest: str) -> None:
        self.is_spoiled |= self._seen.setdefault(path, (stamp, digest))[1] != digest

    def _loaded(self, path: str) -> bytes | None:
        try:
            return self.load(path)
        except Unreadable:
            return None


class _Profiles:
    """This decodes a record's answers when they are needed."""

    def __init__(self, record: Record, number: Callable[[Question], int]) -> None:
        self._record = record
        self._number = cache(lambda stored: number(self._question_at(stored)))
        self.answers, self._decoded = cache(self._answers_in), cache(decoded)

    def _answers_in(self, profile: int) -> dict[int, Any]:
        pairs = (self._record["answers"][number] for number in self._record["profiles"][profile])
        return {self._number(question): self._decoded(answer) for question, answer in pairs}

    def _question_at(self, number: int) -> Question:
        name, given = self._record["questions"][number]
        if (ask := own_object(name)) not in FACTS:
            raise TypeError(f"{name} is no fact")
        return ask, decoded(given)
