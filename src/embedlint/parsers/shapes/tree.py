"""The shapes that every language is read into. Statements and expressions are not distinguished.

Qualified names are joined with dots, whatever the language writes, and types lose their arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from embedlint.core.source import Span

THIS, SUPER, CONSTRUCTOR = "this", "super", "<init>"


@dataclass(frozen=True, eq=False)
class Shape:
    span: Span


class ShapeEntry(NamedTuple):
    """An argument, or a member of a collection. A named argument's key is a `Const`."""

    value: Shape
    key: Shape | None = None
    spread: bool = False


@dataclass(frozen=True, eq=False)
class Const(Shape):
    """The span of a string is what stands between its quotes."""

    value: str | int | bool | None


@dataclass(frozen=True, eq=False)
class Name(Shape):
    name: str


@dataclass(frozen=True, eq=False)
class MemberAccess(Shape):
    of: Shape
    name: str


@dataclass(frozen=True, eq=False)
class Index(Shape):
    of: Shape
    key: Shape | None  # none for PHP's `$list[] = …`


@dataclass(frozen=True, eq=False)
class CallExpression(Shape):
    callee: Shape
    arguments: tuple[ShapeEntry, ...] = ()
    types: tuple[str, ...] = ()  # type arguments


@dataclass(frozen=True, eq=False)
class New(Shape):
    type: str
    arguments: tuple[ShapeEntry, ...] = ()
    fields: tuple[ShapeEntry, ...] = ()  # an initialiser
    body: ClassDefinition | None = None  # of an anonymous class


@dataclass(frozen=True, eq=False)
class Collection(Shape):
    """A list, a map or a tuple. As the target of an assignment, it takes the value apart."""

    entries: tuple[ShapeEntry, ...] = ()


@dataclass(frozen=True, eq=False)
class OperatorExpression(Shape):
    """The operator is `concat`, `!`, or one of `+ - == != < <= > >= && || ??`. Any other has an unknown result."""

    operator: str
    operands: tuple[Shape, ...]


@dataclass(frozen=True, eq=False)
class Assign(Shape):
    target: Shape
    value: Shape
    declares: bool = False


@dataclass(frozen=True, eq=False)
class StatementBlock(Shape):
    """A sequence, whose value is that of its last item."""

    items: tuple[Shape, ...] = ()
    scoped: bool = False  # what it declares ends with it
    breakable: bool = False  # a `switch`


@dataclass(frozen=True, eq=False)
class If(Shape):
    test: Shape
    then: Shape
    otherwise: Shape | None = None


@dataclass(frozen=True, eq=False)
class Each(Shape):
    over: Shape
    key: Shape | None
    item: Shape | None
    body: Shape


@dataclass(frozen=True, eq=False)
class While(Shape):
    test: Shape
    body: Shape
    step: Shape | None = None


JumpKind = Literal["return", "break", "continue", "throw", "exit"]


@dataclass(frozen=True, eq=False)
class JumpStatement(Shape):
    """A branch that ends in `throw` is taken not to run. `exit` ends the request."""

    kind: JumpKind
    value: Shape | None = None


@dataclass(frozen=True, eq=False)
class Opaque(Shape):
    """Any other syntax. Its value is unknown, and its parts may or may not run."""

    parts: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class Unread(Shape):
    """Code that is nested too deeply to be read, or that a syntax error has broken."""


@dataclass(frozen=True, eq=False)
class Annotation(Shape):
    name: str  # without its package
    arguments: tuple[ShapeEntry, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition(Shape):
    name: str = ""
    annotations: tuple[Annotation, ...] = ()
    modifiers: frozenset[str] = frozenset()

    def annotated(self, *names: str) -> Annotation | None:
        return next((annotation for annotation in self.annotations if annotation.name in names), None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Variable(Definition):
    """A field, a constant or a parameter.

    Modifiers with a meaning: `static`; `embedded` (its members are its owner's); for a parameter, `rest` and
    `promoted` (it becomes a field).
    """

    type: str = ""
    value: Shape | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionDefinition(Definition):
    """A function, a method or a lambda.

    The modifiers with a meaning are `static`, `getter` (naming it calls it) and `expression` (it returns its body).
    """

    parameters: tuple[Variable, ...] = ()
    read_body: Callable[[], Shape] | None = None  # none when it is abstract
    receiver: str = ""  # Go's name for `this`
    returns: str = ""

    @cached_property
    def body(self) -> Shape:
        """Most functions are never run, so they are read late."""
        return self.read_body() if self.read_body else Opaque(self.span)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassDefinition(Definition):
    """A class, or one part of a class. Parts with the same full name are joined."""

    bases: tuple[str, ...] = ()  # in the order in which a member is looked for
    members: tuple[Shape, ...] = ()
