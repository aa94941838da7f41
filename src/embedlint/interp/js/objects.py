"""This module defines a running program's values. Strings, scalars and unknowns are those of `core.values`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown

if TYPE_CHECKING:
    from tree_sitter import Node

    from embedlint.parsers.javascript import Code

Val: TypeAlias = "Text | Scalar | Unknown | Box | Choice | Absent"
SETTER = f"{HOLE}set "  # with a property's name after it, the key of that property's setter
_serial = count()


class EffortExceeded(Exception):
    """The effort that `Machine.with_effort_limit` allows is used up."""


class Absent:
    """This stands for no value at all: a property that is not set, or an item that is not in its array."""


ABSENT = Absent()


class Null(Scalar):
    """This is `null`. A plain `Scalar` of `None` is `undefined`."""


class More(Unknown):
    """In an array, this stands for any number of unknown items."""


class Thrown(Unknown):
    """This is the result of a call that is sure to throw, and of whatever is read from that result."""


class Choice:
    """This is one of several values, by a condition that cannot be decided. Make one with `either`."""

    __slots__ = ("options",)

    def __init__(self, options: tuple[Val, ...]) -> None:
        self.options = options


class Box:
    """A box is anything with state. Change `props` only through `Machine.write`, so that a branch can be undone."""

    proto: Box | None = None

    def __init__(self, span: Span, props: Mapping[str, Val] | None = None, born: Branch | None = None) -> None:
        self.span = span
        self.props: dict[str, Val] = dict(props) if props else {}
        self.born = born

    def own(self) -> Mapping[str, Val]:
        """Return the properties that a loop or a spread goes through."""
        return self.props


Writes = dict[tuple[Box, str], Val]


class Jump(NamedTuple):
    kind: str  # "return", "break", "continue" or "throw"
    value: Val = ABSENT
    label: str = ""


class Branch:
    """This is one way out of a condition that cannot be decided. `heap` opens and merges them."""

    __slots__ = ("closed", "condition", "left", "overwritten", "parent")

    def __init__(self, parent: Branch | None, condition: Span | None = None) -> None:
        self.parent = parent
        # The nearest test in the code that it depends on.
        self.condition: Span | None = condition or (parent.condition if parent else None)
        self.closed = False
        self.overwritten: Writes = {}
        # For the code after `if (unknown) return`: how the other way left, and with what changes.
        self.left: tuple[Jump, Writes] | None = None

    def holds(self, box: Box) -> bool:
        """Return whether a box was made in this branch or in one inside it."""
        branch = box.born
        while branch is not None and branch is not self:
            branch = branch.parent
        return branch is self


class Scope(Box):
    def __init__(self, code: Code, span: Span, parent: Scope | None, born: Branch, function: Node | None) -> None:
        super().__init__(span, None, born)
        self.code = code
        self.parent = parent
        self.function = function  # the one that this scope lies in


class Lazy(Box):
    """This is a variable whose value is worked out when it is first read."""

    def __init__(self, span: Span, compute: Callable[[], Val]) -> None:
        super().__init__(span)
        self._compute = compute
        self.forced: Val | None = None

    def force(self) -> Val:
        if self.forced is None:
            self.forced = Unknown(self.span)  # what a cycle sees
            try:
                self.forced = self._compute()
            except EffortExceeded:
                self.forced = None
                raise
        return self.forced


class Obj(Box):
    """This is an object. With the key `HOLE` it may have more properties than are known."""

    key_spans: Mapping[str, Span] = {}


class Table(Obj):
    """This is a `Map`, whose `props` are its entries."""


class Element(Obj):
    """This is a JSX element. Its props include `children`, and its span is the opening tag."""

    name = ""  # as written
    tag: Val = ABSENT  # the component; ABSENT for an HTML element


class Arr(Box):
    """This is an array or a set. Each item has its own key, so one added in a branch merges as a `Choice` of absent."""

    unique = False

    def __init__(self, span: Span, items: Iterable[Val] = (), born: Branch | None = None) -> None:
        super().__init__(span, {new_key(): item for item in items}, born)
        self.named: dict[str, Val] = {}  # vendors' snippets hang methods on an array

    @property
    def items(self) -> list[Val]:
        return [item for item in self.props.values() if item is not ABSENT]

    @property
    def exact(self) -> bool:
        """Return whether the array's length, and so the place of each item, is known."""
        return all(map(is_certain, self.items))


class Regex(Box):
    def __init__(self, span: Span, source: str, flags: str) -> None:
        super().__init__(span, {"source": Text(source, span)})
        self.source = source
        self.flags = flags


class Callee(Box):
    """This is a function that the evaluator can run: a `Closure` or a `Native`."""


class Closure(Callee):
    """This is a function or class of the project. `span.path` is its file."""

    home: Box | None = None  # the object or class whose method it is
    parent: Val | None = None  # the class that it extends
    is_getter = False

    def __init__(self, node: Node, scope: Scope, born: Branch) -> None:
        super().__init__(scope.code.span(node), None, born)
        self.node = node
        self.scope = scope

    @property
    def is_class(self) -> bool:
        return "class" in self.node.type


class External(Box):
    """This is something from outside the project, known only by how it was reached.

    `express().use` has the package "express" and the path `("()", "use")`. A default import has an empty path,
    like the module itself. Globals have the package "".
    """

    def __init__(self, span: Span, package: str, path: tuple[str, ...] = (), parent: External | None = None) -> None:
        super().__init__(span)
        self.package = package
        self.path = path
        self.parent = parent
        self.args: Sequence[Val] = ()  # when the path ends in "()"
        self.members: dict[str, External] = {}  # those read so far, which keep what the code sets on them


def new_key() -> str:
    return str(next(_serial))


def options_of(value: Val) -> tuple[Val, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def is_certain(item: Val) -> bool:
    """Return whether an array's item is there exactly once."""
    return not any(option is ABSENT or isinstance(option, More) for option in options_of(item))


def open_object(span: Span, props: Mapping[str, Val] | None = None) -> Obj:
    """Return an object whose other properties are unknown."""
    return Obj(span, {**(props or {}), HOLE: Unknown(span)})
