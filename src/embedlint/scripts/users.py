"""This module gives each use of a feature or package to the files whose loading can lead to it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint import markup
from embedlint.core.content import Item
from embedlint.core.groups import reachable
from embedlint.core.source import decode
from embedlint.interp.js.imports import WrittenImport, written_imports
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code, is_used
from embedlint.project.facts import fact
from embedlint.project.words import Words
from embedlint.scripts.foreign_code import is_library
from embedlint.scripts.neighbours import Neighbours, is_classic
from embedlint.scripts.remembered import remembered
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.uses import Hints, hints_in, used_in_document, uses_in


class _Found(NamedTuple):
    own: list[Item]  # the uses that count for the file itself
    offered: list[tuple[Item, frozenset[str]]]  # the others, each with the names by which other files can reach it
    aliases: frozenset[str]  # its exports that stand for a feature or a package


class Users:
    """A module of helpers is loaded by many pages, and each helper is used by few of them, or by none."""

    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours, self._paths = neighbours, neighbours.paths
        self._files, self._project, self._graph = neighbours.files, neighbours.files.project, neighbours.files.graph

    def by_file(self) -> dict[str, list[Item]]:
        hints = {path: found for path in self._paths if (found := self._project.learn(path, hints_in))}
        read = dict(self._read(hints, {}))
        if not read:
            return {}
        aliases = self._imported_aliases(read)
        read.update(self._read({path: hints.get(path, Hints()) for path in aliases}, aliases))
        return self._owned(read)

    def _read(self, hints: dict[str, Hints], aliases: dict[str, list[str]]) -> Iterator[tuple[str, _Found]]:
        for path in hints:
            with self._project.contained(path):
                if (code := self._neighbours.own_code(path)) and not is_library(code):
                    terms = hints[path], aliases.get(path, [])
                    yield path, remembered(self._project, _found_in, code, self._neighbours.surroundings, *terms)

    def _imported_aliases(self, read: dict[str, _Found]) -> dict[str, list[str]]:
        """Return the aliases that each file imports, such as `export const Engine = window.SpeechRecognition`."""
        exported = [(home, name) for home in read for name in sorted(read[home].aliases)]
        mentioning = self._mentioning({name for _, name in exported} - {"default"})
        found: dict[str, list[str]] = {}
        for home, name in exported:
            for path in self._importers(home, frozenset([name]), mentioning.get(name, ())):
                found.setdefault(path, []).append(name)
        return found

    def _owned(self, read: dict[str, _Found]) -> dict[str, list[Item]]:
        owned = {path: list(found.own) for path, found in read.items() if found.own}
        offered = [(path, item, shared) for path, found in read.items() for item, shared in found.offered]
        mentioning = self._mentioning({name for _, _, shared in offered for name in shared})
        for path, item, shared in offered:
            for owner in self._owners(
                path, shared, sorted({other for name in shared for other in mentioning[name]} - {path})
            ):
                owned.setdefault(owner, []).append(item)
        return owned

    def _owners(self, home: str, names: frozenset[str], mentioning: Sequence[str]) -> list[str]:
        """Return the files that a use counts for.

        What markup or another classic script calls stays with its own file, which each of their pages loads.
        """
        if self._neighbours.is_auto_imported(home):
            package = self._files.resolver.package_of
            return [path for path in mentioning if package(path) == package(home)]
        stem, is_global = home.rpartition("/")[2].encode(), is_classic(self._project.read(home).text)
        loads_it = (markup.is_markup(path) and self._project.mentions(path, stem) for path in mentioning)
        if (is_global and mentioning) or any(loads_it) or any(path.endswith(".mdx") for path in mentioning):
            return [home]
        importers = self._importers(home, names, mentioning) or self._unresolved_importers(names, mentioning)
        # A barrel stands for callers outside the project, so it counts only where none is seen inside.
        callers = [path for path in importers if not self._is_bypassed_barrel(path)]
        return callers or importers or ([home] if names and self._is_imported_whole(home) else [])

    def _is_bypassed_barrel(self, path: str) -> bool:
        """Return whether a file only re-exports, as do all that load it. An import by name goes past such a file."""
        # The file itself is tested first, since finding its loaders reads the imports of the whole project.
        return self._only_re_exports(path) and all(map(self._only_re_exports, reachable([path], self._graph.importers)))

    def _only_re_exports(self, path: str) -> bool:
        return all(written.passed_on for written in self._graph.written(path))

    def _is_imported_whole(self, home: str) -> bool:
        """Return whether a file takes a module as one object, which a library can then call any export of."""
        return any(
            self._files.resolver.resolve(specifier, path) == home
            for path in self._graph.importers(home)
            for specifier in self._project.learn(path, _whole_imports)
        )

    def _unresolved_importers(self, names: frozenset[str], candidates: Sequence[str]) -> list[str]:
        """Return the files that import one of the names from a module that was not found, as through an alias."""
        resolve = self._files.resolver.resolve
        return [
            path
            for path in candidates
            if any(
                _lists(written, names) and not resolve(written.specifier, path) for written in self._graph.written(path)
            )
        ]

    def _importers(self, home: str, names: frozenset[str], candidates: Sequence[str]) -> list[str]:
        """Return the files that import a module, and that list one of the names or take a whole module."""
        return [
            path
            for path in candidates
            if home in self._graph.imports(path)
            and any("*" in written.clause or _lists(written, names) for written in self._graph.written(path))
        ]

    def _mentioning(self, names: set[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in names}
        if names:
            words = Words.of(name.encode() for name in sorted(names))
            for path in dict.fromkeys(
                (*self._paths, *filter(markup.is_markup, self._project.paths), *self._project.ending(".mdx"))
            ):
                for name in self._project.learn(path, _names_used, words):
                    found[name].append(path)
        return found


def _found_in(code: Code, surroundings: Surroundings, hints: Hints, aliases: Sequence[str]) -> _Found:
    from embedlint.scripts.syntax.reach import exported_as

    uses = uses_in(code, hints, surroundings.files, aliases)
    found = _Found([], [], frozenset(exported_as(code, set(uses.aliases))))
    is_global = is_classic(code.text) and not code.source.path.lower().endswith(COMPONENT_SUFFIXES)
    sure = set(used_in_document(code, uses.found))
    for item, names in uses.found:
        shared = (names or set()) if is_global else exported_as(code, names or set())
        if item in sure or "default" in shared:
            found.own.append(item)
        else:
            found.offered.append((item, frozenset(shared)))
    return found


@fact
def _names_used(data: bytes, names: Words) -> frozenset[str]:
    return frozenset(name for name in map(bytes.decode, names.among(data)) if is_used(name, decode(data)))


def _lists(written: WrittenImport, names: frozenset[str]) -> bool:
    return any(is_used(name, written.clause) for name in names)


@fact
def _whole_imports(data: bytes) -> tuple[str, ...]:
    """Return the specifiers of `import()` calls and namespace imports whose members the file never names."""
    text = decode(data)
    found = []
    for match in written_imports(text):
        namespace = re.search(r"\*\s*as\s+([\w$]+)", match["clause"] or "")
        is_dynamic = match[0].startswith("import") and "(" in match[0] and not text.startswith(").then", match.end())
        if is_dynamic or (namespace and f"{namespace[1]}." not in text):
            found.append(match["specifier"])
    return tuple(found)
