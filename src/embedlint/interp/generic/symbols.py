"""Find the project's classes, functions and constants by name, and parse only the files that hold them."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import commonpath
from typing import Any, NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.parsers.shapes.tree import Annotation, ClassDefinition, Definition, FunctionDefinition, Variable
from embedlint.parsers.shapes.unit import Unit
from embedlint.project.facts import fact, found_in
from embedlint.project.files import Project

MAX_NAMESAKES = 40  # files that are parsed to find one name


class Declared(NamedTuple):
    shape: Definition
    unit: Unit
    owner: Type | None = None


@fact
def _declared_names(data: bytes, pattern: bytes) -> tuple[str, ...]:
    return found_in(data.removeprefix(codecs.BOM_UTF8), pattern)


@kept_on_owner
def unit_of(project: Project, language: type[Unit], path: str) -> Unit:
    return language(project.read(path))


class Type:
    """A type is a class of the project, joined from its parts."""

    def __init__(self, symbols: Symbols, full_name: str, parts: Sequence[tuple[ClassDefinition, Unit]]) -> None:
        self.symbols, self.full_name, self.parts = symbols, full_name, parts
        self.name = full_name.rpartition(".")[2]
        self.span, self.unit = parts[0][0].span, parts[0][1]
        self.modifiers = frozenset(word for part, _ in parts for word in part.modifiers)
        self.entries: dict[Any, Any] = {}  # its static fields
        self.guards = ()
        self.members: dict[str, list[Declared]] = {}
        for part, unit in parts:
            for member in part.members:
                if isinstance(member, Definition):
                    self.members.setdefault(member.name, []).append(Declared(member, unit, self))

    @cached_property
    def outer(self) -> Type | None:
        holder = self.full_name.rpartition(".")[0]
        return None if holder == self.unit.namespace else self.symbols.exactly(holder)

    @cached_property
    def lineage(self) -> list[Type]:
        """Return this class and the project's classes that it inherits from, nearest first."""
        found: dict[Type, None] = {}
        pending = [self]
        while pending:
            if (current := pending.pop()) not in found:
                found[current] = None
                pending += reversed([base for _, base in current.bases if base])
        return list(found)

    @cached_property
    def bases(self) -> list[tuple[str, Type | None]]:
        holder = self.full_name.rpartition(".")[0]
        found = [(name, self.symbols.type(name, unit, holder)) for part, unit in self.parts for name in part.bases]
        return [(name.rpartition(".")[2], None if base is self else base) for name, base in found]

    @cached_property
    def external_bases(self) -> list[str]:
        """Return the short names of the libraries' classes that it inherits from."""
        return [name for ancestor in self.lineage for name, base in ancestor.bases if base is None]

    def is_a(self, *names: str) -> bool:
        return any(name in names for name in (*(ancestor.name for ancestor in self.lineage), *self.external_bases))

    @cached_property
    def _all_members(self) -> dict[str, list[Declared]]:
        return grouped(
            (name, member) for ancestor in self.lineage for name, own in ancestor.members.items() for member in own
        )

    def find(self, name: str) -> Sequence[Declared]:
        """Return a member and its overloads, nearest first."""
        return self._all_members.get(name, ())

    def methods(self) -> Iterator[tuple[FunctionDefinition, Declared]]:
        """Yield the methods, including inherited ones that are not overridden."""
        for found in self._all_members.values():
            for member in found:
                if isinstance(member.shape, FunctionDefinition) and member.owner is found[0].owner:
                    yield member.shape, member

    def fields(self) -> list[Variable]:
        """Return the fields that this class declares itself."""
        return [found[0].shape for found in self.members.values() if isinstance(found[0].shape, Variable)]

    def annotations(self) -> list[Annotation]:
        return [
            annotation for ancestor in self.lineage for part, _ in ancestor.parts for annotation in part.annotations
        ]

    def annotated(self, *names: str) -> Annotation | None:
        return next((annotation for annotation in self.annotations() if annotation.name in names), None)


class Symbols:
    def __init__(self, project: Project, language: type[Unit], paths: Sequence[str]) -> None:
        self.project, self.language, self.paths = project, language, paths

    def unit(self, path: str) -> Unit:
        return unit_of(self.project, self.language, path)

    @cached_property
    def _files(self) -> dict[str, dict[str, None]]:
        files: dict[str, dict[str, None]] = {}
        for path in self.paths:
            for name in self.project.learn(path, _declared_names, self.language.DECLARES):
                files.setdefault(name, {})[path] = None
        return files

    def files_declaring(self, name: str) -> list[str]:
        """Return the files that may declare a name."""
        return list(self._files.get(name, ()))

    @kept_on_owner
    def declared(self, name: str) -> list[tuple[str, Definition, Unit]]:
        """Return the declarations that have a short name, each with the full name of what holds it."""
        units = map(self.unit, self.files_declaring(name)[:MAX_NAMESAKES])
        return [(at, shape, unit) for unit in units for at, shape in unit.declarations if _short(shape.name) == name]

    def with_owner(self, holder: str, shape: Definition, unit: Unit) -> Declared:
        """Join a declaration to the class that holds it, if one does."""
        return Declared(shape, unit, None if holder == unit.namespace else self.exactly(holder))

    @kept_on_owner
    def exactly(self, full_name: str) -> Type | None:
        namesakes = self.declared(_short(full_name))
        parts = [
            (shape, unit)
            for at, shape, unit in namesakes
            if isinstance(shape, ClassDefinition) and _joined(at, shape.name) == full_name
        ]
        return Type(self, full_name, parts) if parts else None

    @kept_on_owner
    def type(self, name: str, unit: Unit, within: str = "") -> Type | None:
        """Return the class that a name means in a file, inside the class or namespace `within`."""
        first, dot, rest = name.partition(".")
        if first in unit.imports:
            return self.exactly(unit.imports[first] + dot + rest)
        around = (within or unit.namespace).split(".")
        for holder in (*(".".join(around[:count]) for count in range(len(around), -1, -1)), *unit.opened):
            if found := self.exactly(_joined(holder, name)):
                return found
        # Global imports and autoloaders are not read, so the nearest namesake is taken.
        namesakes = [
            (len(commonpath([other.path, unit.path])), full_name)
            for holder, shape, other in self.declared(_short(name))
            if isinstance(shape, ClassDefinition) and (full_name := _joined(holder, shape.name)).endswith(f".{name}")
        ]
        return self.exactly(max(namesakes)[1]) if namesakes else None

    def loose(self, name: str, unit: Unit | None = None) -> Declared | None:
        """Find a function or a constant outside any class, preferring the one in `unit`."""
        found = [Declared(shape, own) for at, shape, own in self.declared(name) if at == own.namespace]
        found = [declared for declared in found if not isinstance(declared.shape, ClassDefinition)]
        return next((declared for declared in found if declared.unit is unit), next(iter(found), None))

    def paths_mentioning(self, *words: bytes) -> list[str]:
        return [path for path in self.paths if self.project.mentions(path, *words)]

    def types_in(self, paths: Iterable[str]) -> list[Type]:
        units = map(self.unit, paths)
        names = (
            _joined(at, shape.name)
            for unit in units
            for at, shape in unit.declarations
            if isinstance(shape, ClassDefinition)
        )
        return [found for name in dict.fromkeys(names) if (found := self.exactly(name))]


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _joined(holder: str, name: str) -> str:
    return f"{holder}.{name}" if holder else name
