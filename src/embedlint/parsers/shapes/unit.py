"""A unit is one file, read into shapes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import ClassVar

from embedlint.core.source import Source, Unchecked
from embedlint.parsers.shapes.tree import ClassDefinition, Definition, Opaque, Shape, StatementBlock


class Unit(ABC):
    DECLARES: ClassVar[bytes]  # a pattern for the names that a file may declare, without parsing it
    HAS_BLOCK_SCOPE: ClassVar[bool] = True
    LOOPS_GIVE_PAIRS: ClassVar[bool] = False  # a loop over a map gets entries, and not values

    def __init__(self, source: Source) -> None:
        self.source, self.path = source, source.path
        self.namespace = ""
        self.imports: dict[str, str] = {}  # full names, by the name that the file uses
        self.opened: list[str] = []  # namespaces and classes whose members need no prefix
        self.fault: Unchecked | None = None  # a syntax error
        self.body = StatementBlock(source.span(), tuple(_flattened(self.read())))

    @abstractmethod
    def read(self) -> Iterable[Shape]:
        """Parse the file, and return its top-level shapes."""

    @abstractmethod
    def is_in_comment(self, offset: int) -> bool: ...

    @cached_property
    def declarations(self) -> list[tuple[str, Definition]]:
        """Return every declaration, outer ones first, each with the full name of its holder."""
        return list(_declared(self.body.items, self.namespace))


def _flattened(shapes: Iterable[Shape]) -> Iterator[Shape]:
    """Unwrap the blocks that only group declarations, and whatever a syntax error swallowed."""
    for shape in shapes:
        if isinstance(shape, StatementBlock) and not (shape.scoped or shape.breakable):
            yield from _flattened(shape.items)
        elif isinstance(shape, Opaque) and any(isinstance(part, Definition) for part in shape.parts):
            yield from _flattened(shape.parts)
        else:
            yield shape


def _declared(shapes: Iterable[Shape], holder: str) -> Iterator[tuple[str, Definition]]:
    for shape in _flattened(shapes):
        if isinstance(shape, Definition) and shape.name:
            yield holder, shape
            if isinstance(shape, ClassDefinition):
                yield from _declared(shape.members, f"{holder}.{shape.name}".lstrip("."))


def namespace_of(path: str) -> str:
    """Return the namespace of a folder or a file, in a language where its place gives it one."""
    return "/" + path.replace(".", "\0")
