"""Every language is read into these shapes. Statements and expressions are not distinguished.

Qualified names are joined with dots, whatever the language writes, and types lose their arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Literal, NamedTuple

from embedlint.core.records import record
from embedlint.core.source import Span

THIS, SUPER, CONSTRUCTOR = "this", "super", "<init>"


@record
class Shape:
    span: Span


class ShapeEntry(NamedTuple):
    """An entry is an argument, or a member of a collection. A named argument's key is a `Const`."""

    value: Shape
    key: Shape | None = None
    spread: bool = False


@record
class Const(Shape):
    """The span of a string is what stands between its quotes."""

    value: str | int | bool | None


@record
class Name(Shape):
    name: str


@record
class MemberAccess(Shape):
    of: Shape
    name: str


@record
class Index(Shape):
    of: Shape
    key: Shape | None  # none for PHP's `$list[] = …`


@record
class CallExpression(Shape):
    callee: Shape
    arguments: tuple[ShapeEntry, ...] = ()
    types: tuple[str, ...] = ()  # type arguments


@record
class New(Shape):
    type: str
    arguments: tuple[ShapeEntry, ...] = ()
    fields: tuple[ShapeEntry, ...] = ()  # an initialiser
    body: ClassDefinition | None = None  # of an anonymous class


@record
class Collection(Shape):
    """A collection is a list, a map or a tuple. As the target of an assignment, it takes the value apart."""

    entries: tuple[ShapeEntry, ...] = ()


@record
class OperatorExpression(Shape):
    """The operator is `concat`, `!`, or one of `+ - == != < <= > >= && || ??`.

    Any other has an unknown result, unless the language's evaluator knows it, as Go's does `&` and `*`.
    """

    operator: str
    operands: tuple[Shape, ...]


@record
class Assign(Shape):
    target: Shape
    value: Shape
    declares: bool = False


@record
class StatementBlock(Shape):
    """A block has the value of its last item."""

    items: tuple[Shape, ...] = ()
    scoped: bool = False  # what it declares ends with it
    breakable: bool = False  # a `switch`

    @cached_property
    def functions(self) -> list[FunctionDefinition]:
        return [item for item in self.items if isinstance(item, FunctionDefinition)]


@record
class If(Shape):
    test: Shape
    then: Shape
    otherwise: Shape | None = None


@record
class Each(Shape):
    over: Shape
    key: Shape | None
    item: Shape | None
    body: Shape


@record
class While(Shape):
    test: Shape
    body: Shape
    step: Shape | None = None


JumpKind = Literal["return", "break", "continue", "throw", "exit"]


@record
class JumpStatement(Shape):
    """A branch that ends in `throw` is taken not to run. `exit` ends the request."""

    kind: JumpKind
    value: Shape | None = None


@record
class Opaque(Shape):
    """This stands for any other syntax. Its value is unknown, and its parts may or may not run."""

    parts: tuple[Shape, ...] = ()


@record
class Unread(Shape):
    """This stands for code that is nested too deeply to be read, or that a syntax error has broken."""


@record
class Annotation(Shape):
    name: str  # without its package
    arguments: tuple[ShapeEntry, ...] = ()


@record
class Definition(Shape):
    _: KW_ONLY
    name: str = ""
    annotations: tuple[Annotation, ...] = ()
    modifiers: frozenset[str] = frozenset()

    def marks(self, *names: str) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.name in names]

    def annotated(self, *names: str) -> Annotation | None:
        return next(iter(self.marks(*names)), None)


@record
class Variable(Definition):
    """A variable is a field, a constant or a parameter.

    Modifiers with a meaning: `static`; `embedded` (its members are its owner's); for a parameter, `rest`,
    `ref` or `out` (it is passed by reference) and `promoted` (it becomes a field).
    """

    _: KW_ONLY
    type: str = ""
    value: Shape | None = None


@record
class FunctionDefinition(Definition):
    """This defines a function, a method or a lambda.

    The modifiers with a meaning are `static`, `getter` (naming it calls it), `expression` (it returns its body) and
    `loop` (it is the body of a loop, so `return` leaves the function around it).
    """

    _: KW_ONLY
    parameters: tuple[Variable, ...] = ()
    read_body: Callable[[], Shape] | None = None  # none when it is abstract
    receiver: str = ""  # Go's name for `this`
    returns: str = ""

    @cached_property
    def body(self) -> Shape:
        """Most functions are never run, so they are read late."""
        return self.read_body() if self.read_body else Opaque(self.span)

    @cached_property
    def references(self) -> list[tuple[int, str]]:
        """Return the position and the name of each parameter through which it can assign to its caller's variable."""
        by_position = enumerate(self.parameters)
        return [(at, parameter.name) for at, parameter in by_position if parameter.modifiers & {"ref", "out"}]

    def takes(self, count: int) -> bool:
        """Return whether the function can be called with a number of arguments."""
        single = [parameter for parameter in self.parameters if "rest" not in parameter.modifiers]
        needed = [parameter for parameter in single if not parameter.value]
        return len(needed) <= count and (count <= len(single) or len(single) < len(self.parameters))


@record
class ClassDefinition(Definition):
    """This defines a class, or one part of a class. Parts with the same full name are joined."""

    _: KW_ONLY
    bases: tuple[str, ...] = ()  # in the order in which a member is looked for
    members: tuple[Shape, ...] = ()


def call_of(span: Span, name: str, *arguments: Shape) -> CallExpression:
    """Make the call of a function that stands for a piece of syntax."""
    return CallExpression(span, Name(span, name), tuple(map(ShapeEntry, arguments)))


def method_call(span: Span, receiver: Shape, name: str, *arguments: Shape) -> CallExpression:
    return CallExpression(span, MemberAccess(span, receiver, name), tuple(map(ShapeEntry, arguments)))
