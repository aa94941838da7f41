"""This module defines the tree that each server's config is parsed into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.remedies import remedy_for

MAX_NESTING = 40  # of blocks and includes together
MAX_DIRECTIVES = 200_000  # in one config, with its includes pasted in
MAX_VALUE_LENGTH = 65_536  # a longer value, such as one that doubles at each step, becomes unknown


class ConfigError(Exception):
    """The server would refuse the config."""

    def __init__(self, span: Span, fault: str) -> None:
        super().__init__(fault)
        self.span = span

    def unchecked(self, is_template: bool = False) -> Unchecked:
        """Return the note for it. A template may be valid once it is rendered, so it does not count as broken."""
        return Unchecked.at(self.span, f"cannot be parsed: {self}", broken=not is_template)


class Guard(NamedTuple):
    """A guard is a condition that the repository does not settle, under which a directive is part of the config."""

    question: object  # guards with equal questions get the same answer
    answer: bool
    cause: Unchecked


class Directive(NamedTuple):
    name: str  # in lower case, where the server ignores case
    arguments: tuple[Text, ...]
    span: Span  # without its block
    block: tuple[Directive, ...] | None = None
    guards: tuple[Guard, ...] = ()
    gap: Unchecked | None = None  # it stands for something that could not be read, and may do anything

    @property
    def words(self) -> list[str]:
        return [argument.value for argument in self.arguments]

    @property
    def first(self) -> str:
        return self.arguments[0].value if self.arguments else ""

    @property
    def children(self) -> tuple[Directive, ...]:
        return self.block or ()

    @property
    def inline(self) -> Directive:
        """Return the directive that the arguments make up, as `path /a` does in `not path /a`."""
        return self._replace(name=self.first, arguments=self.arguments[1:])

    def named(self, *names: str) -> list[Directive]:
        return [child for child in self.children if child.name in names]

    def unreadable(self, reason: str, remedy: str = "") -> Directive:
        return gap_at(self.span, Unchecked.at(self.span, reason, remedy))._replace(guards=self.guards)

    def unmodelled(self) -> Directive:
        written = self.span.text.split(maxsplit=1)[0]
        remedy = remedy_for(self.span) if "$" in written or HOLE in self.name else ""
        return self.unreadable(f"`{written}` is not modelled, and could change the headers", remedy)


def gap_at(span: Span, cause: Unchecked) -> Directive:
    return Directive("", (), span, gap=cause)


class Level:
    """A level indexes a block's directives by name."""

    def __init__(self, directive: Directive) -> None:
        self.directive = directive
        self.gaps = [child for child in directive.children if child.gap]
        self._positions = grouped((child.name, position) for position, child in enumerate(directive.children))

    def own(self, *names: str) -> list[Directive]:
        if self._positions.keys().isdisjoint(names):
            return []
        children = self.directive.children
        return [children[at] for at in sorted(at for name in names for at in self._positions.get(name, ()))]

    def has(self, *names: str) -> bool:
        return any(name in self._positions for name in names)


def walk(directives: Iterable[Directive]) -> Iterator[Directive]:
    for directive in directives:
        yield directive
        yield from walk(directive.children)


def words_of(directives: Iterable[Directive], *names: str) -> list[str]:
    """Return the arguments of the directives with these names, at any depth."""
    return [word for directive in walk(directives) if directive.name in names for word in directive.words]


def with_words_changed(directive: Directive, change: Callable[[str], str], with_block: bool = False) -> Directive:
    """Return the directive with variables or a macro's parameters filled in."""
    arguments = tuple(Text(bounded(change(word.value)), word.span) for word in directive.arguments)
    if with_block and directive.block:
        return directive._replace(
            arguments=arguments, block=tuple(with_words_changed(inner, change, True) for inner in directive.block)
        )
    return directive._replace(arguments=arguments)


def bounded(value: str) -> str:
    return value if len(value) <= MAX_VALUE_LENGTH else HOLE
