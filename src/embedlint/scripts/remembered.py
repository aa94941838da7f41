"""This module takes the work on one script from the cache while all that it asked of its surroundings is unchanged."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from embedlint.core.source import Source, Span
from embedlint.core.values import Value
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code
from embedlint.project.cache.codec import decoded, encoded, full_name
from embedlint.project.files import Project
from embedlint.scripts.surroundings import Surroundings

if TYPE_CHECKING:
    from embedlint.project.cache.journal import Journal

_Result = TypeVar("_Result")
_Question = tuple[str, str, str]  # what is asked, about which word, from which file


def remembered(
    project: Project, work: Callable[..., _Result], code: Code, surroundings: Surroundings, *terms: object
) -> _Result:
    """Return `work(code, surroundings, *terms)`, which must depend on nothing else and must give records."""
    if (journal := project.journal) is None:
        return work(code, surroundings, *terms)
    path = code.source.path
    key = encoded([full_name(work), path, journal.digest(path), surroundings.settings, terms])
    watch = _RecordedSurroundings(surroundings, project, journal)
    for note in journal.earlier_notes(key):
        asked, _, found = note.partition("\n")
        # In the order of asking, so that nothing is read that the work would not read.
        if all(watch.answer(question) == answer for question, answer in decoded(asked).items()):
            journal.keep_note(key, note)
            return cast(_Result, decoded(found, project.read))
    result = work(code, Surroundings(watch, surroundings.settings, watch.declaring, watch.leads, watch.users), *terms)
    found = encoded(result, lambda source: project.sources.get(source.path) is source and source.path)
    journal.keep_note(key, f"{encoded(dict(watch.answers()))}\n{found}")
    return result


class _RecordedSurroundings(Files):
    """This stands between some work and all that it can see, and keeps each first answer."""

    def __init__(self, real: Surroundings, project: Project, journal: Journal) -> None:
        super().__init__(self._resolve, real.files.variables)
        self._real, self._project, self._journal = real, project, journal
        self._asked: dict[_Question, str] = {}

    def answers(self) -> Iterator[tuple[_Question, str]]:
        """Yield each question with its answer.

        Most imports are never opened. For those that were, the content counts too.
        """
        for (kind, word, path), answer in self._asked.items():
            yield (kind, word, path), answer
            target = self._real.files.resolve(word, self._project.read(path)) if kind == "resolve" else None
            if target and self._project.has_read(target):
                yield ("read", "", target.path), self.answer(("read", "", target.path))

    def answer(self, question: _Question) -> str:
        kind, word, path = question
        real, source = self._real, self._project.read(path)
        askers: dict[str, Callable[[], object]] = {
            "read": lambda: source,
            "resolve": lambda: (target := real.files.resolve(word, source)) and target.path,
            "matching": lambda: real.files.matching(word, source),
            "declaring": lambda: [home.source for home in real.declaring(word, real.files.code(source))],
            "users": lambda: [user.source for user in real.users(word, real.files.code(source))],
            "json": lambda: real.files.json(source) is None,  # asking reports a broken file
            "leads": lambda: real.leads(source),
        }
        return encoded(askers[kind](), self._by_content)

    def _by_content(self, source: Source) -> Hashable:
        return source.path, self._journal.digest(source.path)

    def _note(self, kind: str, word: str, source: Source) -> None:
        if (question := (kind, word, source.path)) not in self._asked:
            self._asked[question] = self.answer(question)

    def _resolve(self, specifier: str, importer: Source) -> Source | None:
        self._note("resolve", specifier, importer)
        return self._real.files.resolve(specifier, importer)

    def matching(self, pattern: str, importer: Source) -> list[str] | None:
        self._note("matching", pattern, importer)
        return self._real.files.matching(pattern, importer)

    def declaring(self, name: str, code: Code) -> Sequence[Code]:
        self._note("declaring", name, code.source)
        return self._real.declaring(name, code)

    def users(self, name: str, code: Code) -> Sequence[Code]:
        self._note("users", name, code.source)
        return self._real.users(name, code)

    def leads(self, source: Source) -> dict[str, Span]:
        self._note("leads", "", source)
        return self._real.leads(source)

    def code(self, source: Source) -> Code:
        return self._real.files.code(source)

    def json(self, source: Source) -> Value | None:
        self._note("json", "", source)
        return self._real.files.json(source)
