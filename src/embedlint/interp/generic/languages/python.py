"""Model Python's names, classes, decorators and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Question, Test, any_of
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.languages.python_functions import FUNCTIONS, argument, call_method, entry_of, is_dict
from embedlint.interp.generic.languages.python_modules import PythonClass, PythonModule, PythonModules
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    either,
    map_options,
    name_of,
    pairs_of,
    string,
    table_of,
)
from embedlint.parsers.shapes import tree

MAX_MERGED_ITEMS = 200  # of two versions of a list, since comparing them takes quadratic time
BASE = "<base>"  # the entry of an object that holds the part which a library's base class makes


class FinalObject(LibraryObject):
    """Such an object also stands for an instance of the project's subclass, whose own code is not run."""


class PythonEvaluator(GenericEvaluator):
    FALSY = (None, False, "", 0)
    HAS_IMPLICIT_THIS = False
    symbols: PythonModules

    def __init__(self, symbols: PythonModules, span: Span) -> None:
        super().__init__(symbols, span)
        symbols.evaluator = self
        # A framework may replace this, to pass over the decorators that are not worth following.
        self.decorate: Callable[[Value, Span, Value], Value] = self.invoke

    def truth(self, value: Value, span: Span) -> Test:
        if not isinstance(value, TableValue):
            return super().truth(value, span)
        presence = (map_options(lambda item: item is not ABSENT, entry) for entry in value.entries.values())
        tests = [builtins.as_test(is_present, span) for is_present in presence]
        return any_of([*tests, not value.complete and Question(span)])

    def pair(self, key: Value, item: Value, span: Span) -> Value:
        """A loop over a dict gets its keys."""
        return key if isinstance(key, Text) else item

    def evaluate_name(self, shape: tree.Name, scope: LexicalScope) -> Value:
        # A method sees the names around its class.
        holder = self.holder_of(shape.name, scope) or self.holder_of(shape.name, self._around(scope))
        if holder:
            return self.symbols.resolved(holder.entries[shape.name])
        if scope.owner and any(field.name == shape.name for field in scope.owner.fields()):
            return self.member(scope.owner, shape.name, shape.span)
        return self.external(shape.name, shape.span)

    def _around(self, scope: LexicalScope) -> LexicalScope:
        around: LexicalScope | None = scope.owner.entries.get(LexicalScope) if scope.owner else None
        return around or self.symbols.load(scope.unit.path)

    def assign(self, target: tree.Shape, value: Value, scope: LexicalScope, declares: bool, span: Span) -> None:
        """A name is always bound in the innermost scope."""
        if not isinstance(target, tree.Name):
            super().assign(target, value, scope, declares, span)
            return
        self.store(scope, target.name, value)
        if isinstance(stored := scope.entries[target.name], ChoiceValue):
            scope.entries[target.name] = _as_one_list(stored)

    def _part(self, key: Value, span: Span, whole: Value) -> Value:
        return self.index(whole, key, span) if isinstance(whole, TableValue) else UnknownValue(span)

    def evaluate_operation(self, shape: tree.OperatorExpression, scope: LexicalScope) -> Value:
        """A string is placed at the expression that builds it, since its pieces may be written far apart."""
        value = super().evaluate_operation(shape, scope)
        if shape.operator not in ("+", "concat"):
            return value
        return map_options(lambda text: Text(text.value, shape.span) if isinstance(text, Text) else text, value)

    def evaluate_function(self, shape: tree.FunctionDefinition, scope: LexicalScope) -> Value:
        function = self.decorated(super().evaluate_function(shape, scope), shape.annotations, scope)
        if shape.name:
            scope.entries[shape.name] = function
        return function

    def decorated(self, function: Value, decorators: Sequence[tree.Annotation], scope: LexicalScope) -> Value:
        for decorator in reversed(decorators):
            function = self.decorate(self.evaluate(decorator.arguments[0].value, scope), decorator.span, function)
        return function

    def evaluate_class(self, shape: tree.ClassDefinition, scope: LexicalScope) -> None:
        full_name = f"{scope.unit.namespace}.{shape.name}"
        kind = self.symbols.exactly(full_name)
        if kind is None or kind.span != shape.span:  # It is not defined at the top level.
            kind = PythonClass(self.symbols, full_name, [(shape, scope.unit)])
        kind.entries[LexicalScope] = scope
        self.store(scope, shape.name, kind)

    def library_bases(self, kind: Value) -> list[UnknownValue]:
        """Return the libraries' classes that a class is or inherits from, nearest first."""
        parts = [part for ancestor in kind.lineage for part in ancestor.parts] if isinstance(kind, Type) else []
        bases = [self.symbols.named_in(unit, name) for shape, unit in parts for name in shape.bases]
        return [base for base in (kind, *bases) if name_of(base)[:1].isidentifier()]

    def default_value(self, variable: tree.Variable, scope: LexicalScope, holder: ObjectValue | None) -> Value:
        return UnknownValue(variable.span)

    def value_of(self, found: Declared, this: Value, span: Span) -> Value:
        shape = found.shape
        if not isinstance(shape, tree.FunctionDefinition) or "getter" in shape.modifiers:
            return super().value_of(found, this, span)
        if isinstance(this, Type) and shape.receiver and "class" not in shape.modifiers:  # `Base.method(self, …)`
            return LibraryFunction(lambda call: self.apply(self._bound(found, call.get(0)), call.without_first()))
        return self._bound(found, this)

    def _bound(self, found: Declared, this: Value) -> Value:
        method = super().value_of(found, this, found.shape.span)
        return self.decorated(method, found.shape.annotations, method.scope)

    def member(self, value: Value, name: str, span: Span) -> Value:
        if isinstance(value, ObjectValue) and not (name in value.entries or value.find(name)):
            return self.member(value.entries[BASE], name, span) if BASE in value.entries else UnknownValue(span)
        return UnknownValue(span) if isinstance(value, Text | TableValue) else super().member(value, name, span)

    def send(self, receiver: Value, call: Invocation) -> Value:
        if isinstance(receiver, ObjectValue | Type) and (call.name in receiver.entries or receiver.find(call.name)):
            return self.apply(self.member(receiver, call.name, call.span), call)
        if isinstance(receiver, ObjectValue):
            return self.send(receiver.entries.get(BASE), call)
        if isinstance(receiver, UnknownValue) and isinstance(receiver.entries.get(call.name), LibraryFunction):
            return self.apply(receiver.entries[call.name], call)
        return super().send(None if isinstance(receiver, FunctionValue) else receiver, call)

    def evaluate_call(self, shape: tree.CallExpression, scope: LexicalScope) -> Value:
        """`super()` goes on along the lineage of the object, so that a mixin reaches the class beside it."""
        callee, this = shape.callee, scope.this
        is_super = isinstance(callee, tree.MemberAccess) and callee.of.span.text.startswith("super(")
        if not (is_super and isinstance(this, ObjectValue) and scope.owner in this.type.lineage):
            return super().evaluate_call(shape, scope)
        call = replace(self.invocation(shape.span, shape.arguments, scope), name=getattr(callee, "name", ""))
        later = this.type.lineage[this.type.lineage.index(scope.owner) + 1 :]
        inherited = [member for ancestor in later for member in ancestor.members.get(call.name, ())]
        return self.call_declared(inherited[0], this, call) if inherited else self.send(this.entries.get(BASE), call)

    def apply(self, callee: Value, call: Invocation) -> Value:
        if isinstance(callee, ChoiceValue):
            return self.for_each_option(callee, lambda option: self.apply(option, call))
        if isinstance(callee, Type):
            return self.instantiate(callee, call)
        if isinstance(callee, ObjectValue):
            return self.send(callee, call.sent_to(callee, "__call__"))
        return super().apply(callee, call)

    def instantiate(self, kind: Type, call: Invocation, around: LexicalScope | None = None) -> Value:
        made = ObjectValue(kind, call.span, guards=self.guards)
        if bases := self.library_bases(kind):
            made.entries[BASE] = self.apply(bases[-1], call)
        if isinstance(made.entries.get(BASE), FinalObject):
            return made.entries[BASE]
        if constructor := kind.find(tree.CONSTRUCTOR):
            self.call_declared(constructor[0], made, call)
        else:  # a dataclass or the like
            made.entries |= call.named
        return made

    def invocation(self, span: Span, entries: Iterable[tree.ShapeEntry], scope: LexicalScope) -> Invocation:
        """The named argument `HOLE` stands for any number of others."""
        call = super().invocation(span, entries, scope)
        for mapping in [call.named.pop(key) for key in list(call.named) if key.startswith("**")]:
            call.named |= {string(key): value for key, value in pairs_of(mapping)}
            if not (isinstance(mapping, TableValue) and mapping.complete):
                call.named[HOLE] = UnknownValue(span)
        return call

    def _bind(self, function: tree.FunctionDefinition, call: Invocation, scope: LexicalScope) -> None:
        if function.receiver:
            scope.entries[function.receiver] = scope.this
        for position, parameter in enumerate(function.parameters):
            if "rest" in parameter.modifiers:
                value = table_of(call.span, call.arguments[position:])
            elif "keywords" in parameter.modifiers:
                rest = {name: given for name, given in call.named.items() if name not in (*scope.entries, HOLE)}
                value = TableValue(call.span, rest, self.guards, HOLE not in call.named)
            else:
                value = argument(call, None if "named" in parameter.modifiers else position, parameter.name, ABSENT)
            scope.entries[parameter.name] = self.initial_value(parameter, scope, None) if value is ABSENT else value

    def index(self, holder: Value, key: Value, span: Span) -> Value:
        """An entry that is missing would raise an error, so it must have come from code that was not followed."""
        if not isinstance(holder, TableValue):
            return super().index(holder, key, span)
        return entry_of(holder, key, UnknownValue(span))

    def call_builtin(self, call: Invocation) -> Value:
        return call_method(self, call)

    def _get_attribute(self, call: Invocation) -> Value:
        """Handle `getattr` and `hasattr`. Only a module and a modelled object are known to lack a name."""
        owner, name = call.get(0), string(call.get(1))
        if isinstance(owner, PythonModule) and HOLE not in name:
            value = owner.get(name, ABSENT)
        elif isinstance(owner, FinalObject) and HOLE not in name:
            value = owner.member(name)
        elif call.name == "getattr" and HOLE not in name:
            value = self.member(owner, name, call.span)
        else:
            return UnknownValue(call.span)
        if call.name == "hasattr":
            return map_options(lambda option: option is not ABSENT, value)
        return map_options(lambda option: call.get(2) if option is ABSENT else option, value)

    def _wraps(self, call: Invocation) -> Value:
        """`functools.wraps` gives a wrapper the name of what it wraps."""

        def rename(given: Invocation) -> Value:
            wrapper = given.get(0)
            if not isinstance(wrapper, FunctionValue):
                return wrapper
            return replace(wrapper, function=replace(wrapper.function, name=function_name(call.get(0))))

        return LibraryFunction(rename)

    CALLS = {
        **FUNCTIONS,
        "<import>": lambda self, call: self.symbols.import_name(call),
        "getattr hasattr": _get_attribute,
        "setattr": lambda self, call: self.set_member(call.get(0), string(call.get(1)), call.get(2), call.span),
        "functools.wraps": _wraps,
    }


def library_part(value: Value) -> Value:
    """Return the part of an object that a library's base class makes. Any other value is returned as it is."""
    return value.entries.get(BASE) if isinstance(value, ObjectValue) else value


def _as_one_list(choice: ChoiceValue) -> Value:
    """Merge two versions of a list. Otherwise each `if` that extends `MIDDLEWARE` would double its options."""
    if not all(isinstance(side, TableValue) and not is_dict(side) for side in (choice.yes, choice.no)):
        return choice
    new, old = (list(side.entries.values()) for side in (choice.yes, choice.no))
    if len(new) + len(old) > MAX_MERGED_ITEMS:
        return choice
    changes = SequenceMatcher(None, list(map(id, old)), list(map(id, new)), autojunk=False).get_opcodes()
    listed: list[Value] = []
    for change, old_start, old_end, start, end in changes:
        if change == "equal":
            listed += new[start:end]
        else:
            listed += [either(choice.test, ABSENT, item) for item in old[old_start:old_end]]
            listed += [either(choice.test, item, ABSENT) for item in new[start:end]]
    if not any(change == "equal" for change, *_ in changes):
        return choice
    is_complete = choice.yes.complete and choice.no.complete
    return TableValue(choice.no.span, dict(enumerate(listed)), choice.no.guards, is_complete)


def unwrap(value: Value) -> tuple[Value, list[UnknownValue]]:
    """Return what is inside libraries' decorators, and the results of those decorators, innermost first."""
    if isinstance(value, UnknownValue) and value.call and len(value.call.arguments) == 1:
        inner, decorators = unwrap(value.call.get(0))
        if isinstance(inner, FunctionValue | LibraryFunction):
            return inner, [*decorators, value]
    return value, []


def function_name(value: Value) -> str:
    function = unwrap(value)[0]
    return function.function.name or HOLE if isinstance(function, FunctionValue) else HOLE
