"""Resolve names, read members and make calls, in the project's own code and in libraries."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.environment import Environment
from embedlint.interp.generic.library import CallTable, Library, first_answer
from embedlint.interp.generic.state import CallBudgetExceeded, ExecutionState
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    UnknownVariable,
    Value,
    narrowed,
    options,
    overridable,
    string,
    table_of,
)
from embedlint.parsers.shapes.tree import (
    CONSTRUCTOR,
    Assign,
    FunctionDefinition,
    Index,
    MemberAccess,
    Name,
    OperatorExpression,
    Shape,
    Variable,
)

MAX_DEPTH = 80  # of calls
MAX_REENTRIES = 6  # of one function
MAX_NAME_LENGTH = 200  # a long chain of external calls is known by its end


class ObjectLayer(ExecutionState, ABC):
    """This layer of the evaluator resolves names, reads members and makes calls."""

    HAS_IMPLICIT_THIS: ClassVar[bool] = True  # a bare name may be a member of the class
    CALLS: ClassVar[CallTable[Any]] = {}  # the language's standard library

    def __init__(self, symbols: Symbols, span: Span) -> None:
        super().__init__()
        self.symbols, self.project = symbols, symbols.project
        self.span = span  # where the program is declared, which is the place of values that have no other
        self.library = Library()
        self.library.add_calls(self.CALLS, self)
        self.environment = Environment(self.project.settings.variables)
        self._unknown_variables: dict[str, UnknownVariable] = {}
        self.call_stack: list[tuple[FunctionDefinition, Invocation]] = []  # those in progress
        self.ran: set[Span] = set()  # functions
        self.instances: dict[Type, ObjectValue] = {}  # the first of each class
        self.cut_short: set[Span] = set()
        self.statics = SimpleNamespace(entries={}, guards=())  # constants and static fields, by declaration

    @abstractmethod
    def evaluate(self, shape: Shape, scope: LexicalScope) -> Value: ...

    @abstractmethod
    def assign(self, target: Shape, value: Value, scope: LexicalScope, declares: bool, span: Span) -> None: ...

    @abstractmethod
    def call_builtin(self, call: Invocation) -> Value:
        """Call a method of a text or a table."""

    def text(self, value: str, span: Span | None = None) -> Text:
        return Text(value, span or self.span)

    def environment_variable(self, name: Value, span: Span, default: Value = ABSENT) -> Value:
        """Return an environment variable. One that is not given may have any value, or else the default."""
        value = self.environment.variable(string(name), span)
        if value != HOLE:
            return Text(value, span)
        unknown = self._unknown_variables.setdefault(string(name), UnknownVariable(span))
        return unknown if default is ABSENT else overridable(default, unknown)

    def external(self, name: str, span: Span, call: Invocation | None = None, of: Value = None) -> Value:
        """Return the value of a name that the project does not declare."""
        library = self.library
        if (resolved := first_answer(library.resolvers, name, span)) is not ABSENT:
            return resolved
        name = library.aliases.get(name, name)
        if name in library.values:
            return library.values[name]
        return UnknownValue(span, name[-MAX_NAME_LENGTH:], call, of, guards=self.guards)

    def call_external(self, name: str, call: Invocation) -> Value:
        """Call a function that the project does not declare. Without a handler, its result is unknown."""
        library = self.library
        if (result := first_answer(library.interceptors, name, call)) is not ABSENT:
            return result
        for key in (name if name in library.calls else f"{name.partition('.')[0]}.*", f"*.{call.name}"):
            if key in library.calls and (result := library.calls[key](call)) is not ABSENT:
                return result
        self.lose_track(call)
        return self.external(f"{name}()", call.span, call, call.receiver)

    def lose_track(self, call: Invocation) -> None:
        """Take note that code which is not followed was given some objects, and may have filled them."""
        for value in (option for argument in call.arguments for option in options(argument)):
            if isinstance(value, ObjectValue):
                value.is_open = True
            elif isinstance(value, LibraryObject):
                value.lose_track(call.span)

    def assign_argument(self, call: Invocation, position: int, value: Value) -> None:
        """Assign to a variable that a call passes by reference."""
        is_as_written = position < len(call.written) == len(call.arguments)
        target = call.written[position].value if is_as_written else None
        target = target.target if isinstance(target, Assign) else target  # as in C#'s `out var name`
        target = target.operands[0] if isinstance(target, OperatorExpression) and target.operator == "&" else target
        if call.scope and isinstance(target, Name | MemberAccess | Index) and value is not call.get(position):
            self.assign(target, value, call.scope, False, call.span)

    def global_name(self, name: str, scope: LexicalScope, span: Span) -> Value:
        """Resolve a name that no function or class around it declares."""
        if found := self.symbols.loose(name, scope.unit):
            return self.value_of(found, None, span)
        return self.type_named(name, scope) or self.external(name, span)

    def type_named(self, name: str, scope: LexicalScope) -> Type | None:
        return self.symbols.type(name, scope.unit, scope.owner.full_name if scope.owner else "") if name else None

    def value_by_type(self, variable: Variable, scope: LexicalScope, holder: ObjectValue | None = None) -> Value:
        """Return the value of a parameter or field that nothing was seen to give."""
        provided = first_answer(self.library.providers, variable, scope)
        return self.default_value(variable, scope, holder) if provided is ABSENT else provided

    def default_value(self, variable: Variable, scope: LexicalScope, holder: ObjectValue | None) -> Value:
        found = self.type_named(variable.type, scope)
        if found and not found.modifiers & {"interface", "enum"}:
            return ObjectValue(found, variable.span, is_open=True)
        return self.external(variable.type.rpartition(".")[2], variable.span)

    def value_of(self, found: Declared, this: Value, span: Span) -> Value:
        shape, unit, owner = found
        instance = this if isinstance(this, ObjectValue) else None
        scope = LexicalScope(unit, instance.entries.get(LexicalScope) if instance else None, this, owner)
        if isinstance(shape, FunctionDefinition):
            closure = FunctionValue(shape, scope)
            return self.run(closure, Invocation(span)) if "getter" in shape.modifiers else closure
        if not isinstance(shape, Variable):
            return self.type_named(shape.name, scope)
        return self.made_once(*self.home_of(found, this), span, lambda: self.initial_value(shape, scope, instance))

    def initial_value(self, variable: Variable, scope: LexicalScope, holder: ObjectValue | None) -> Value:
        if (injected := first_answer(self.library.injectors, variable, scope)) is not ABSENT:
            return injected
        return self.evaluate(variable.value, scope) if variable.value else self.value_by_type(variable, scope, holder)

    def home_of(self, found: Declared, this: Value) -> tuple[Any, Any]:
        """Return what holds a variable's value, and under which key."""
        if isinstance(this, ObjectValue) and "static" not in found.shape.modifiers:
            return this, found.shape.name
        return self.statics, found.shape

    def member(self, value: Value, name: str, span: Span) -> Value:
        if isinstance(value, ObjectValue | Type):
            found = self.own_member(value, name, span)
            return self.external(f"{_external_name(value)}.{name}", span, of=value) if found is ABSENT else found
        if isinstance(value, UnknownValue):
            if name not in value.entries:
                found = self.external(f"{value.name}.{name}", span, of=value)
                if not isinstance(found, UnknownValue):
                    return found
                value.entries[name] = found
            return value.entries[name]
        if isinstance(value, LibraryObject) and (found := value.member(name)) is not ABSENT:
            return found
        if isinstance(value, TableValue) and name in value.entries:
            return value.entries[name]
        if isinstance(value, LibraryObject):
            return LibraryFunction(lambda call: self.send(value, replace(call, name=name)))
        found = self.call_builtin(Invocation(span, name=name, receiver=value))
        return UnknownValue(span) if found is ABSENT else found

    def own_member(self, value: ObjectValue | Type, name: str, span: Span) -> Value:
        if name in value.entries:
            return value.entries[name]
        found = value.find(name)
        return self.value_of(found[0], value, span) if found else ABSENT

    def send(self, receiver: Value, call: Invocation) -> Value:
        """Call the method `call.name`."""
        call.receiver, result = receiver, ABSENT
        if isinstance(receiver, ObjectValue | Type):
            found = receiver.find(call.name)
            if method := best_overload(found, call):
                return self.call_declared(method, receiver, call)
            if found or call.name in receiver.entries:
                return self.apply(self.member(receiver, call.name, call.span), call)
            return self.call_external(f"{_external_name(receiver)}.{call.name}", call)
        if isinstance(receiver, FunctionValue):
            return self.run(receiver, call)
        if isinstance(receiver, LibraryObject):
            result = receiver.receive(call)
        elif isinstance(receiver, Text | TableValue | UnknownVariable):
            result = self.call_builtin(call)
        elif isinstance(receiver, UnknownValue):
            return self.call_external(f"{receiver.name}.{call.name}", call)
        return self.call_external(f".{call.name}", call) if result is ABSENT else result

    def apply(self, callee: Value, call: Invocation) -> Value:
        """Call a value."""

        def apply_one(option: Value) -> Value:
            if isinstance(option, FunctionValue):
                return self.run(option, call)
            if isinstance(option, LibraryObject):
                return self.send(option, call.sent_to(option, ""))
            if isinstance(option, UnknownValue):
                return self.call_external(option.name, call.sent_to(option, option.name.rpartition(".")[2]))
            return UnknownValue(call.span, call=call)

        return self.for_each_option(callee, apply_one)

    def call_declared(self, found: Declared, this: Value, call: Invocation) -> Value:
        return self.apply(self.value_of(found, this, call.span), call)

    def invoke(self, callee: Value, span: Span, *arguments: Value) -> Value:
        return self.apply(callee, Invocation(span, list(arguments)))

    def invoke_method(self, receiver: Value, name: str, span: Span, *arguments: Value) -> Value:
        return self.for_each_option(
            receiver, lambda option: self.send(option, Invocation(span, list(arguments), name=name))
        )

    def as_text(self, value: Value, span: Span) -> Value:
        """Convert an object to a string, where its language does that implicitly."""
        for method in ("__toString", "to_s", "__str__", "toString", "ToString"):
            if isinstance(value, ObjectValue) and value.find(method):
                return self.invoke_method(value, method, span)
        return value

    def instantiate(self, kind: Type, call: Invocation, around: LexicalScope | None = None) -> Value:
        """Construct an object. Missing arguments are supplied by type. `around` is what an anonymous class can see."""
        made = ObjectValue(kind, call.span, {LexicalScope: around} if around else {}, self.guards)
        self.instances.setdefault(kind, made)
        if constructor := best_overload(kind.find(CONSTRUCTOR), call):
            self.call_declared(constructor, made, call)
        else:
            empty = (field.name for field in kind.fields() if not field.value)
            made.entries.update(zip(empty, call.arguments, strict=False))
        return made

    def run(self, closure: FunctionValue, call: Invocation) -> Value:
        """Call one of the project's own functions."""
        if around := self.library.around_function:
            return around(closure, call, partial(self._run_within_budget, closure, call))
        return self._run_within_budget(closure, call)

    def _run_within_budget(self, closure: FunctionValue, call: Invocation) -> Value:
        """Run a function's body. A call that is not relevant gets half of the steps that its caller has left."""
        function, outer, share = closure.function, closure.scope, self.call_steps_left
        reentries = [active for active, _ in self.call_stack].count(function)
        if len(self.call_stack) > MAX_DEPTH or reentries >= MAX_REENTRIES or not function.read_body:
            return UnknownValue(call.span, call=call)
        scope = LexicalScope(outer.unit, outer, outer.this, outer.owner, self.guards)
        is_relevant = self.library.is_relevant(outer.unit, function)
        self.call_steps_left = granted = self.steps_left if is_relevant else min(share, self.call_budget) // 2
        self.call_stack.append((function, call))
        self.ran.add(function.span)

        def body() -> Value:
            self._bind(function, call, scope)
            value = self.evaluate(function.body, scope)
            return value if "expression" in function.modifiers else None

        try:
            result = self.catching(("continue",) if "loop" in function.modifiers else ("return", "continue"), body)
            for position, name in function.references:
                self.assign_argument(call, position, scope.entries[name])
        except CallBudgetExceeded:
            self.cut_short.add(function.span)
            self.lose_track(call)
            result = ABSENT
        finally:
            self.call_stack.pop()
            self.call_steps_left = share if is_relevant else share - granted + max(self.call_steps_left, 0)
        return UnknownValue(call.span, call=call) if result is ABSENT else result

    def _bind(self, function: FunctionDefinition, call: Invocation, scope: LexicalScope) -> None:
        if function.receiver:
            scope.entries[function.receiver] = scope.this
        for position, parameter in enumerate(function.parameters):
            rest = call.arguments[position:]
            value = call.named.get(parameter.name, rest[0] if rest else ABSENT)
            if "rest" in parameter.modifiers and not (len(rest) == 1 and isinstance(value, TableValue)):
                value = replace(table_of(call.span, rest), guards=self.guards)
            elif value is ABSENT:
                value = self.initial_value(parameter, scope, None)
            elif isinstance(value, UnknownValue) and parameter.type and (not value.name or value.name.endswith("()")):
                typed = self.value_by_type(parameter, scope)
                value = typed if isinstance(typed, ObjectValue) or not (value.name or value.call) else value
            scope.entries[parameter.name] = narrowed(value, self.facts)
            if "promoted" in parameter.modifiers and isinstance(scope.this, ObjectValue):
                scope.this.entries[parameter.name] = value


def best_overload(found: Sequence[Declared], call: Invocation) -> Declared | None:
    """Return the overload that takes the arguments best, and of equal ones the first."""
    if len(found) == 1:
        return found[0] if isinstance(found[0].shape, FunctionDefinition) else None

    def misfit(candidate: Declared) -> tuple[int, int]:
        function = candidate.shape
        assert isinstance(function, FunctionDefinition)
        faults = [not function.read_body, not function.takes(len(call.arguments) + len(call.named))]
        pairs = zip(function.parameters, call.arguments, strict=False)
        clashes = [(parameter.type.lower() == "string") != isinstance(value, Text) for parameter, value in pairs]
        return faults.count(True), clashes.count(True)

    return min((member for member in found if isinstance(member.shape, FunctionDefinition)), key=misfit, default=None)


def _external_name(value: ObjectValue | Type) -> str:
    """Return the name of the library's base class, to which a member that the project lacks belongs."""
    kind = value if isinstance(value, Type) else value.type
    return next(iter(kind.external_bases), kind.name)
