"""Describe to an evaluator the code that lies outside the project."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic.values import ABSENT, FunctionValue, Invocation, LexicalScope, Value
from embedlint.parsers.shapes.tree import FunctionDefinition, Variable
from embedlint.parsers.shapes.unit import Unit

_Owner = TypeVar("_Owner")
_Entry = TypeVar("_Entry")
# A handler models a library's function. It takes the object that owns its table, and the call.
Handler = Callable[[_Owner, Invocation], Value]
# Each key of a table lists one or more names, separated by spaces.
CallTable = dict[str, Callable[[_Owner, Invocation], Value]]


class Library:
    """A language and a framework describe their libraries through these tables and hooks.

    A handler or a hook returns `ABSENT` to decline, and the next one is then asked.
    """

    def __init__(self) -> None:
        # Calls are listed by name: "http.Handle", "response.send", "new:Server" for a constructor, "response.*" for
        # each method that has no entry of its own, or "*.send" for any receiver.
        self.calls: dict[str, Callable[[Invocation], Value]] = {}
        # An alias is another name for the same thing, as "context.Response" is for "response".
        self.aliases: dict[str, str] = {}
        self.values: dict[str, Value] = {}  # by external name, such as "request.Method"
        # A resolver computes the value of an external name, where `values` cannot list it.
        self.resolvers: list[Callable[[str, Span], Value]] = []
        # An interceptor sees each external call before `calls` is consulted.
        self.interceptors: list[Callable[[str, Invocation], Value]] = []
        # An injector gives a field or a parameter its configured value, in place of any default.
        self.injectors: list[Callable[[Variable, LexicalScope], Value]] = []
        # A provider supplies a field or a parameter that has no value, by its type.
        self.providers: list[Callable[[Variable, LexicalScope], Value]] = []
        # A relevant file or function is followed to its end. Any other call has a small budget of steps.
        self.is_relevant: Callable[[Unit, FunctionDefinition | None], bool] = lambda unit, function: True
        # This hook sees a call's arguments before the callee runs.
        self.before_call: Callable[[Invocation], None] | None = None
        # This hook is given each call of the project's own functions, and the work that runs it.
        self.around_function: Callable[[FunctionValue, Invocation, Callable[[], Value]], Value] | None = None

    def add_calls(self, table: Mapping[str, Handler[_Owner]], owner: _Owner) -> None:
        """Bind each handler to its owner. A later table replaces the entries of an earlier one."""
        self.calls.update((name, partial(handler, owner)) for name, handler in expand_names(table).items())


def first_answer(hooks: Iterable[Callable[..., Value]], *arguments: object) -> Value:
    """Return the answer of the first hook that does not decline, or else `ABSENT`."""
    for hook in hooks:
        if (answer := hook(*arguments)) is not ABSENT:
            return answer
    return ABSENT


def returning(value: Value) -> Handler[object]:
    """Make a handler for a call that always has the same result."""
    return lambda _, call: Text(value, call.span) if isinstance(value, str) else value


def expand_names(table: Mapping[str, _Entry]) -> dict[str, _Entry]:
    """Return a table with one entry for each of the names that a key lists."""
    return {name: entry for names, entry in table.items() for name in names.split()}


def chaining(_: object, call: Invocation) -> Value:
    """Handle a method that returns its own receiver."""
    return call.receiver


def as_method(name: str) -> Handler[Any]:
    """Make a handler for a function that does what a method of its first argument does."""
    return lambda evaluator, call: evaluator.invoke_method(call.get(0), name, call.span, *call.arguments[1:])
