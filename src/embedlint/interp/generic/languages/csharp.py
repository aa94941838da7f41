"""C#'s extension methods, and the part of .NET that builds strings."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.source import Span
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.languages.braces import BracesEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.objects import best_overload
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.values import Invocation, ObjectValue, Value, concatenated
from embedlint.parsers.shapes.tree import FunctionDefinition

# A project's extension of one of these names is for some type of its own.
_NOT_EXTENDED = ("Add", "Append", "TryAdd", "Remove", "Use", "Map", "Run", "Contains", "Get", "Configure", "ToString")


class CSharpEvaluator(BracesEvaluator):
    def __init__(self, symbols: Symbols, span: Span) -> None:
        super().__init__(symbols, span)
        self.library.add_calls(_STANDARD_LIBRARY, self)

    def type_given(self, call: Invocation) -> Type | None:
        """Return the class that a call names as `<T>` or as `typeof(T)`."""
        if isinstance(call.get(0), Type):
            return next(argument for argument in call.arguments if isinstance(argument, Type))
        return self.type_named(call.types[-1], call.scope) if call.types and call.scope else None

    def member(self, value: Value, name: str, span: Span) -> Value:
        """Read a member. An options object also stands for the `IOptions` that wraps it."""
        is_options = name in ("Value", "CurrentValue") and isinstance(value, ObjectValue) and not value.type.find(name)
        return value if is_options else super().member(value, name, span)

    def send(self, receiver: Value, call: Invocation) -> Value:
        is_own = isinstance(receiver, Type) or (isinstance(receiver, ObjectValue) and receiver.type.find(call.name))
        if not is_own and call.name not in _NOT_EXTENDED and self.symbols.files_declaring(call.name):
            extended = replace(call, arguments=[receiver, *call.arguments])
            found = [
                Declared(shape, unit, self.symbols.exactly(holder))
                for holder, shape, unit in self.symbols.declared(call.name)
                if isinstance(shape, FunctionDefinition) and _extends(shape, extended)
                if all(shape is not active for active, _ in self.call_stack)
            ]
            if method := best_overload(found, extended):
                return self.apply(self.value_of(method, None, call.span), extended)
        return super().send(receiver, call)


def _extends(function: FunctionDefinition, call: Invocation) -> bool:
    first, *others = function.parameters or [None]
    needed = sum(not parameter.value and "rest" not in parameter.modifiers for parameter in others if parameter)
    takes_all = len(call.arguments) <= len(function.parameters) or "rest" in function.parameters[-1].modifiers
    return bool(first and "this" in first.modifiers and takes_all and len(call.arguments) + len(call.named) > needed)


_STANDARD_LIBRARY: CallTable[CSharpEvaluator] = {
    **dict.fromkeys(("string.IsNullOrEmpty", "string.IsNullOrWhiteSpace"), pure(builtins.is_empty)),
    **dict.fromkeys(("new StringValues", "new PathString", "new Lazy"), pure(builtins.same)),
    "string.Join": pure(builtins.joined_by),
    "string.Format": pure(builtins.formatted),
    "string.Equals": pure(builtins.equal),
    "string.Concat": lambda _, call: concatenated(call.span, call.arguments),
    "Array.Empty": pure(builtins.list_of),
    "Environment.GetEnvironmentVariable": lambda evaluator, call: evaluator.environment_variable(
        call.get(0), call.span
    ),
}
