"""Model C#'s extension methods, and the part of .NET that builds strings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.formats import brace_formatted
from embedlint.interp.generic.languages.braces import BracesEvaluator
from embedlint.interp.generic.library import Handler
from embedlint.interp.generic.objects import best_overload
from embedlint.interp.generic.patterns import compiled, with_pattern_at
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.table_changes import in_place, set_default
from embedlint.interp.generic.table_queries import has_any, making, rejected
from embedlint.interp.generic.tables import TableLayer
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    either,
    key_of,
    pairs_of,
    table_of,
)
from embedlint.parsers.shapes.tree import FunctionDefinition, ShapeEntry

# A project's extension of one of these names is for some type of its own.
_NOT_EXTENDED = ("Add", "Append", "TryAdd", "Remove", "Use", "Map", "Run", "Contains", "Get", "Configure", "ToString")


def _join(evaluator: CSharpEvaluator, call: Invocation) -> Value:
    """Handle `string.Join`, whose arguments may be given by name."""
    named = [call.named[name] for name in ("separator", "value", "values") if name in call.named]
    return pure(builtins.joined_by)(evaluator, replace(call, arguments=[*call.arguments, *named]))


def _add(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Two arguments are a key and a value, also if the key is a number."""
    return evaluator.send(table, call.sent_to(table, "put" if len(call.arguments) == 2 else "push"))


def _has_any(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return has_any(evaluator, table, call) if call.arguments else builtins.is_filled(call.span, table)


def _try_get(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    evaluator.assign_argument(call, 1, evaluator.invoke_method(table, "get", call.span, call.get(0)))
    return evaluator.invoke_method(table, "ContainsKey", call.span, call.get(0))


def _try_add(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    had_key = evaluator.invoke_method(table, "ContainsKey", call.span, call.get(0))
    set_default(evaluator, table, call)
    return either(evaluator.truth(had_key, call.span), False, True)


def _differ_only_in_case(left: Value, right: Value) -> bool:
    """Such strings are equal to a `PathString` and to a collection with a comparer, neither of which is followed."""
    are_texts = isinstance(left, Text) and isinstance(right, Text)
    return are_texts and left.value != right.value and left.value.lower() == right.value.lower()


def _has_in_other_case(table: Value, wanted: Value) -> bool:
    held = [key if isinstance(key, Text) else item for key, item in pairs_of(table)]
    return key_of(wanted) not in map(key_of, held) and any(_differ_only_in_case(wanted, one) for one in held)


def _split(text: Text, call: Invocation) -> Value:
    """Handle `Split` with `StringSplitOptions`, which are flags and so are read as they are written."""
    flags = call.written[-1].value.span.text if call.written else ""

    def pieces(whole: str, separator: str) -> list[str]:
        found = [piece.strip() if "TrimEntries" in flags else piece for piece in whole.split(separator)]
        return [piece for piece in found if piece or "RemoveEmptyEntries" not in flags]

    return text_functions.textual(pieces)(call.span, text, call.get(0)) if "StringSplitOptions" in flags else ABSENT


def _try_parse(parse: text_functions.Pure) -> Handler[CSharpEvaluator]:
    def handle(evaluator: CSharpEvaluator, call: Invocation) -> Value:
        value = pure(parse, 0)(evaluator, call)
        evaluator.assign_argument(call, 1, value)
        return True if isinstance(value, int) else UnknownValue(call.span)

    return handle


class CSharpEvaluator(BracesEvaluator):
    TABLE_METHODS = {
        **BracesEvaluator.TABLE_METHODS,
        "append": making(lambda span, table, *added: builtins.merged(span, table, table_of(span, added))),
        "prepend": making(lambda span, table, *added: builtins.merged(span, table_of(span, added), table)),
        "concat": making(builtins.merged),
        "add": _add,
        "any": _has_any,
        "removeall": in_place(rejected),
        "trygetvalue": _try_get,
        "tryadd": _try_add,
    }
    CALLS = {
        "string.IsNullOrEmpty StringValues.IsNullOrEmpty": pure(builtins.is_empty),
        "string.IsNullOrWhiteSpace": pure(builtins.is_blank),
        "new:StringValues new:PathString": pure(builtins.same),
        "new:Lazy": lambda self, call: self.invoke(call.get(0), call.span),
        "new:KeyValuePair KeyValuePair.Create": lambda self, call: self.pair(call.get(0), call.get(1), call.span),
        "bool.Parse Boolean.Parse Convert.ToBoolean": pure(builtins.boolean_parser()),
        "bool.TryParse Boolean.TryParse": _try_parse(builtins.boolean_parser()),
        "int.Parse Convert.ToInt32": pure(text_functions.to_number),
        "int.TryParse": _try_parse(text_functions.to_number),
        "Path.GetExtension": pure(text_functions.extension),
        "new:Regex": pure(compiled),
        "Regex.IsMatch Regex.Replace": with_pattern_at(1),
        "string.Join": _join,
        "string.Format": pure(brace_formatted),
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

    def invocation(self, span: Span, entries: Sequence[ShapeEntry], scope: LexicalScope) -> Invocation:
        """A culture only says how to write numbers and dates, so that argument is left out."""
        needed = [entry for entry in entries if getattr(entry.value, "name", "") != "InvariantCulture"]
        return super().invocation(span, needed, scope)

    def member(self, value: Value, name: str, span: Span) -> Value:
        """Read a member. An options object also stands for the `IOptions` that wraps it."""
        is_options = name in ("Value", "CurrentValue") and isinstance(value, ObjectValue) and not value.type.find(name)
        return value if is_options else super().member(value, name, span)

    def operate(self, sign: str, span: Span, left: Value, right: Value) -> Value:
        if sign == "==" and _differ_only_in_case(left, right):
            return UnknownValue(span)
        return super().operate(sign, span, left, right)

    def index(self, holder: Value, key: Value, span: Span) -> Value:
        return UnknownValue(span) if _has_in_other_case(holder, key) else super().index(holder, key, span)

    def call_builtin(self, call: Invocation) -> Value:
        subject, given = call.receiver, call.arguments
        is_look_up = call.name.lower().startswith("get") or (call.name.startswith("Contains") and len(given) == 1)
        if is_look_up and _has_in_other_case(subject, call.get(0)):
            return UnknownValue(call.span)
        if isinstance(subject, Text) and call.name == "Substring" and len(given) == 2:  # It takes a length.
            call.arguments = [given[0], self.operate("+", call.span, *given)]
        if isinstance(subject, Text) and call.name == "Split" and len(given) == 2:
            return _split(subject, call)
        return super().call_builtin(call)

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
                return self.call_declared(method, None, extended)
        return super().send(receiver, call)


def _extends(function: FunctionDefinition, call: Invocation) -> bool:
    is_extension = any("this" in parameter.modifiers for parameter in function.parameters[:1])
    return is_extension and function.takes(len(call.arguments) + len(call.named))
