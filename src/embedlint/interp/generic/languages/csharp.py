"""Model C#'s extension methods, and the part of .NET that builds strings."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.languages.braces import BracesEvaluator
from embedlint.interp.generic.objects import best_overload
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.table_changes import in_place, set_default
from embedlint.interp.generic.table_queries import making, rejected
from embedlint.interp.generic.tables import TableLayer
from embedlint.interp.generic.values import Invocation, ObjectValue, TableValue, Value, either, table_of
from embedlint.parsers.shapes.tree import FunctionDefinition

# A project's extension of one of these names is for some type of its own.
_NOT_EXTENDED = ("Add", "Append", "TryAdd", "Remove", "Use", "Map", "Run", "Contains", "Get", "Configure", "ToString")


def _join(evaluator: CSharpEvaluator, call: Invocation) -> Value:
    """Handle `string.Join`, whose arguments may be given by name."""
    named = [call.named[name] for name in ("separator", "value", "values") if name in call.named]
    return pure(builtins.joined_by)(evaluator, replace(call, arguments=[*call.arguments, *named]))


def _try_get(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    evaluator.assign_argument(call, 1, evaluator.invoke_method(table, "get", call.span, call.get(0)))
    return evaluator.invoke_method(table, "ContainsKey", call.span, call.get(0))


def _try_add(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    had_key = evaluator.invoke_method(table, "ContainsKey", call.span, call.get(0))
    set_default(evaluator, table, call)
    return either(evaluator.truth(had_key, call.span), False, True)


class CSharpEvaluator(BracesEvaluator):
    TABLE_METHODS = {
        **BracesEvaluator.TABLE_METHODS,
        "append": making(lambda span, table, *added: builtins.merged(span, table, table_of(span, added))),
        "prepend": making(lambda span, table, *added: builtins.merged(span, table_of(span, added), table)),
        "concat": making(builtins.merged),
        "reverse": in_place(making(builtins.reversal)),
        "removeall": in_place(rejected),
        "trygetvalue": _try_get,
        "tryadd": _try_add,
    }
    CALLS = {
        "string.IsNullOrEmpty string.IsNullOrWhiteSpace": pure(builtins.is_empty),
        "new:StringValues new:PathString new:Lazy": pure(builtins.same),
        "string.Join": _join,
        "string.Format": pure(builtins.formatted),
        "string.Equals": pure(builtins.equal),
        "string.Concat": pure(builtins.concatenation),
        "Array.Empty": pure(builtins.list_of),
        "Environment.GetEnvironmentVariable": lambda self, call: self.environment_variable(call.get(0), call.span),
    }

    def type_given(self, call: Invocation) -> Type | None:
        """Return the class that a call names as `<T>` or as `typeof(T)`."""
        if isinstance(first := call.get(0), Type):
            return first
        return self.type_named(call.types[-1], call.scope) if call.types and call.scope else None

    def member(self, value: Value, name: str, span: Span) -> Value:
        """Read a member. An options object also stands for the `IOptions` that wraps it."""
        is_options = name in ("Value", "CurrentValue") and isinstance(value, ObjectValue) and not value.type.find(name)
        return value if is_options else super().member(value, name, span)

    def send(self, receiver: Value, call: Invocation) -> Value:
        if isinstance(receiver, Text) and call.name == "Substring" and len(call.arguments) == 2:  # It takes a length.
            call.arguments = [call.get(0), self.operate("+", call.span, *call.arguments)]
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
                return self.call_declared(method, None, extended)
        return super().send(receiver, call)


def _extends(function: FunctionDefinition, call: Invocation) -> bool:
    is_extension = any("this" in parameter.modifiers for parameter in function.parameters[:1])
    return is_extension and function.takes(len(call.arguments) + len(call.named))
