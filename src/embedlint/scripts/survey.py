"""This module reads the files that pass the prefilter, and then the files that call their open wrappers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from embedlint import markup
from embedlint.core.content import Frame, Tool
from embedlint.core.source import Span, decode
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code, uses_of
from embedlint.project.facts import fact
from embedlint.project.paths import folder_of, is_within
from embedlint.scripts.foreign_code import reads_own_address
from embedlint.scripts.neighbours import Neighbours, is_classic
from embedlint.scripts.occurrences import Sighting, settle
from embedlint.scripts.remembered import remembered
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.wrappers import is_exported, local_names, outermost_wrapper, stem_of, wrappers_in

MAX_ROUNDS = 8  # files between a call and the caller that settles it


class Survey:
    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours, self._surroundings = neighbours, neighbours.surroundings
        self._files, self._project = neighbours.files, neighbours.files.project
        self._pages = [
            path for path in self._project.paths if markup.is_markup(path) and not path.endswith(COMPONENT_SUFFIXES)
        ]
        self._mentioned: set[Span] = set()  # wrappers that another file names
        self.inline_wrappers: dict[str, Span] = {}  # those that an inline script calls

    def sightings(self, codes: Sequence[Code]) -> list[Sighting]:
        found: dict[Code, list[Sighting]] = {}
        for _ in range(MAX_ROUNDS + 1):
            wrappers: dict[Code, dict[str, Span]] = {}
            callers: dict[Code, None] = {}
            for code in codes:
                with self._project.contained(code.source.path):
                    found[code], leads, wrappers[code] = remembered(self._project, _evaluated, code, self._surroundings)
                    self._surroundings.leads(code.source).update(leads)
            for code in wrappers:
                with self._project.contained(code.source.path):
                    callers.update(dict.fromkeys(self._new_callers(code, wrappers[code])))
            codes = list(callers)
        owners = {code.source: code for code in found}
        settled = settle([sighting for own in found.values() for sighting in own])
        return [sighting for sighting in settled if not self._is_idle(owners[sighting.owner], sighting)]

    def _new_callers(self, code: Code, wrappers: Mapping[str, Span]) -> Iterator[Code]:
        for caller, names in self._callers(code, wrappers):
            leads = self._surroundings.leads(caller.source)
            if not names.keys() <= leads.keys():
                leads.update(names)
                yield caller

    def _is_idle(self, code: Code, sighting: Sighting) -> bool:
        """Return whether a sighting only shows a wrapper that nobody calls, or whose inline callers stand for it."""
        if sighting.label is not None:
            return False
        if isinstance(sighting.item, Frame) and reads_own_address(code.text):
            return False  # other sites call it too
        if not sighting.trail.guessed.isdisjoint(self.inline_wrappers.values()):
            return True
        if not isinstance(sighting.item, Tool) or not (names := outermost_wrapper(code, sighting)):
            return False
        is_named_again = any(len(list(uses_of(name, code.text))) > 1 for name in names)
        return not is_named_again and self._mentioned.isdisjoint(names.values()) and "export default" not in code.text

    def _callers(self, code: Code, wrappers: Mapping[str, Span]) -> Iterator[tuple[Code, dict[str, Span]]]:
        pending, seen = [(code, wrappers)] if wrappers else [], {code}
        for home, exported in pending:
            self._note_inline_callers(home, exported)
            for caller, names in self._users(home, exported):
                yield caller, names
                renamed = {
                    name: names[name] for name in names.keys() - exported.keys() if is_exported(name, caller.text)
                }
                if renamed and caller not in seen:
                    seen.add(caller)
                    pending.append((caller, renamed))

    def _users(self, code: Code, wrappers: Mapping[str, Span]) -> Iterator[tuple[Code, dict[str, Span]]]:
        home, project = code.source.path, self._project
        stem, package = stem_of(home), self._files.resolver.package_of(home)
        is_global = is_classic(code.text) or self._neighbours.is_auto_imported(home)
        for path in self._mentioning(self._neighbours.paths, wrappers, stem):
            given = project.learn(path, _names_for, tuple(wrappers), stem) if path != home else ()
            names = {local: wrappers[name] for local, name in given}
            self._mentioned.update(names.values())
            # An import of a type counts: the instance is then injected.
            sees_it = (is_global and is_within(path, package)) or project.mentions(path, f"/{stem}".encode())
            if names and (sees_it or self._reaches(path, home)) and (caller := self._neighbours.own_code(path)):
                yield caller, names

    def _note_inline_callers(self, code: Code, wrappers: Mapping[str, Span]) -> None:
        stem, is_global = stem_of(code.source.path), is_classic(code.text)
        for path in self._mentioning(self._pages, wrappers, stem):
            mentions = partial(self._project.mentions, path)
            if mentions(stem.encode()) or (is_global and not mentions(b"<html")):  # a layout may load the script
                for local, name in self._project.learn(path, _names_for, tuple(wrappers), stem):
                    if mentions(f"{local}(".encode()):
                        self.inline_wrappers[local] = wrappers[name]

    def _mentioning(self, paths: Sequence[str], wrappers: Mapping[str, Span], stem: str) -> list[str]:
        words = [(stem if name == "default" else name).encode() for name in wrappers]
        return [path for path in paths if self._project.mentions(path, *words)]

    def _reaches(self, path: str, home: str) -> bool:
        """Return whether a file imports a wrapper through a barrel, or through a module beside it that hands it on."""
        return any(other == home or folder_of(other) == folder_of(home) for other in self._files.graph.imports(path))


def _evaluated(code: Code, surroundings: Surroundings) -> tuple[list[Sighting], dict[str, Span], dict[str, Span]]:
    """Return the sightings in some code, the leads that it followed, and the wrappers that it leaves open."""
    from embedlint.scripts.run import sightings_in

    sightings = sightings_in(code, surroundings)
    return sightings, surroundings.leads(code.source), wrappers_in(code, sightings)


@fact
def _names_for(data: bytes, wrappers: tuple[str, ...], stem: str) -> tuple[tuple[str, str], ...]:
    return tuple(local_names(wrappers, decode(data), stem).items())
