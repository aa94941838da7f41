"""The tree that each server's config is parsed into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from embedlint.source import Span, Unchecked
from embedlint.values import Text

MAX_NESTING = 40  # of blocks and includes together
MAX_DIRECTIVES = 200_000  # in one config, with its includes pasted in


class ConfigError(Exception):
    """The server would refuse the config."""

    def __init__(self, span: Span, fault: str) -> None:
        super().__init__(fault)
        self.span = span


class Guard(NamedTuple):
    """A condition that the repository does not settle, under which a directive is part of the config."""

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

    def named(self, *names: str) -> list[Directive]:
        return [child for child in self.children if child.name in names]

    def unreadable(self, reason: str, remedy: str = "") -> Directive:
        return gap_at(self.span, Unchecked.at(self.span, reason, remedy))._replace(guards=self.guards)

    def unmodelled(self) -> Directive:
        written = self.span.text.split(maxsplit=1)[0]
        return self.unreadable(f"`{written}` is not modelled, and could change the headers")


def gap_at(span: Span, cause: Unchecked) -> Directive:
    return Directive("", (), span, gap=cause)


def walk(directives: Iterable[Directive]) -> Iterator[Directive]:
    for directive in directives:
        yield directive
        yield from walk(directive.children)


def place(span: Span) -> str:
    return f"{span.path}:{span.line}"
