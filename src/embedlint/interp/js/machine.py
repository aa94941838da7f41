"""This module is the core of the evaluator, with the calls, natives and hooks by which its users take part."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.coercion import integer_of, known
from embedlint.interp.js.control import Control
from embedlint.interp.js.objects import (
    ABSENT,
    Arr,
    Box,
    Callee,
    Closure,
    Element,
    External,
    Jump,
    More,
    Obj,
    Scope,
    Val,
)
from embedlint.interp.js.taint import Taint
from embedlint.parsers.javascript import Code


class Call:
    def __init__(self, machine: Machine, callee: Val, this: Val, args: Sequence[Val], span: Span, name: str, new: bool):
        self.machine = machine
        self.callee = callee
        self.this = this  # ABSENT in a plain call
        self.args = args
        self.span = span
        self.name = name  # of the function or method, as the call writes it
        self.new = new

    def arg(self, index: int) -> Val:
        if any(isinstance(value, More) for value in self.args[: index + 1]):
            return Unknown(self.span)
        return self.args[index] if index < len(self.args) else Scalar(None, self.span)

    def string(self, index: int) -> str | None:
        return known(self.arg(index)) if index < len(self.args) else None

    def integers(self, most: int) -> list[int] | None:
        """Return the first arguments as whole numbers, or `None` if one of them is not known to be one."""
        numbers = [number for given in self.args[:most] if (number := integer_of(given)) is not None]
        return numbers if len(numbers) == len(self.args[:most]) else None

    def options(self, index: int, *names: str) -> list[Val]:
        """Return properties of an argument that is an object of options, and that may be left out."""
        given = self.arg(index)
        return [given if is_nullish(given) else self.machine.get(given, name, self.span) for name in names]


class Native(Callee):
    """This is a function written in Python."""

    def __init__(self, span: Span, run: Callable[[Call], Val], props: Mapping[str, Val] | None = None) -> None:
        super().__init__(span, props)
        self.run = run


class Hooks:
    """Hooks let a user of the evaluator watch a run and answer in it. `None` leaves the answer to the evaluator."""

    def call(self, call: Call) -> Val | None:
        """Answer a call, or `new`, of an `External` or of something unknown."""
        return None

    def overrides(self, call: Call) -> Val | None:
        """Answer any call, before the evaluator looks at what is called."""
        return None

    def member(self, target: External | Unknown, name: str, span: Span) -> Val | None:
        """Answer a read of a property that the code has not set. A global is a property of `Machine.globals`."""
        return None

    def assigned(self, target: Box, name: str, value: Val, span: Span) -> None:
        """The code has set a property."""

    def imported(self, specifier: Text, span: Span) -> None:
        """The code has an import statement, or has called `import()`."""

    def created(self, made: Closure | Element) -> None:
        """A function, class or JSX element was made."""

    def entered(self, function: Closure) -> None:
        """A function of the project is about to run."""

    def wants(self, code: Code, node: Node) -> bool:
        """Return whether a node matters for more than its value. Others are put off or skipped where that is safe."""
        return True

    def recovers(self, code: Code, handler: Node) -> bool:
        """Return whether a `catch` should be tried although nothing is seen to throw."""
        return False

    def doubts(self, code: Code, statement: Node) -> bool:
        """Return whether both ways of an `if` should run, even though its test can be decided."""
        return False

    def built(self, literal: Obj | Arr, code: Code, node: Node) -> None:
        """An object or array literal was evaluated."""

    def defers(self, code: Code, node: Node) -> bool:
        """Return whether the value of a variable or field can wait until it is read."""
        return False

    def skips(self, code: Code, call: Node) -> bool:
        """Return whether an unwanted call into another module, which is handed nothing to keep, can be left out."""
        return True

    def effort(self, code: Code, node: Node) -> int | None:
        """Return the steps to spend on a statement, a test or a loop before giving up, or `None` for no limit."""
        return None


class Machine(Control, ABC):
    expressions: ClassVar[Mapping[str, Callable[[Machine, Node, Scope], Val]]]
    statements: ClassVar[Mapping[str, Callable[[Machine, Node, Scope], Jump | None]]]

    def __init__(self, hooks: Hooks, span: Span) -> None:
        super().__init__()
        self.hooks = hooks
        self.globals = External(span, "")
        self.taint = Taint()
        self.given_up: set[tuple[Code, int]] = set()  # nodes that are not worth another try

    @abstractmethod
    def call(
        self, callee: Val, args: Sequence[Val], span: Span, this: Val = ABSENT, name: str = "", new: bool = False
    ) -> Val: ...

    @abstractmethod
    def get(self, target: Val, name: str, span: Span) -> Val: ...

    @abstractmethod
    def load(self, specifier: str, span: Span) -> Box:
        """Return the exports of the module that the file of `span` means by a specifier."""

    def evaluate(self, node: Node, scope: Scope) -> Val:
        handler = self.expressions.get(node.type)
        if handler is None:
            return Unknown(scope.code.span(node))
        self._enter()
        value = handler(self, node, scope)
        self._nesting -= 1
        return value

    def execute(self, node: Node, scope: Scope) -> Jump | None:
        handler = self.statements.get(node.type)
        if handler is None:
            self.evaluate(node, scope)
            return None
        self._enter()
        jump = handler(self, node, scope)
        self._nesting -= 1
        return jump
