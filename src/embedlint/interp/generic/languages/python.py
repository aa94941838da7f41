"""Model Python's names, classes, decorators and calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Question, Test
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.languages.python_functions import FUNCTIONS, argument, call_text_method, printed
from embedlint.interp.generic.languages.python_modules import PythonClass, PythonModule, PythonModules
from embedlint.interp.generic.languages.python_tables import PYTHON_METHODS, TABLE_FUNCTIONS, as_key
from embedlint.interp.generic.patterns import CompiledPattern
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.table_changes import set_item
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
    as_list,
    bounded_text,
    concatenated,
    copied,
    either,
    is_dict,
    item_of,
    map_options,
    may_be_absent,
    name_of,
    pairs_of,
    string,
    table_of,
)
from embedlint.parsers.shapes import tree

MAX_MERGED_ITEMS = 200  # of two versions of a list, since comparing them takes quadratic time
_HOLES = re.compile(f"{HOLE}{{2,}}")
OUTER = "<outer>"  # with a name, the key of the scope in which a function binds that name
BASE = "<base>"  # the entry of an object that holds the part which a library's base class makes


class FinalObject(LibraryObject):
    """Such an object also stands for an instance of the project's subclass, whose own code is not run."""


class PythonEvaluator(GenericEvaluator):
    FALSY = (None, False, "", 0, ())
    HAS_IMPLICIT_THIS = False
    TABLE_METHODS = {**GenericEvaluator.TABLE_METHODS, **PYTHON_METHODS}
    symbols: PythonModules

    def __init__(self, symbols: PythonModules, span: Span) -> None:
        super().__init__(symbols, span)
        symbols.evaluator = self
        # A framework may replace this, to pass over the decorators that are not worth following.
        self.decorate: Callable[[Value, Span, Value], Value] = self.invoke

    def truth(self, value: Value, span: Span) -> Test:
        if isinstance(value, ObjectValue) and (value.find("__bool__") or value.find("__len__")):
            return Question(span)
        return super().truth(value, span)

    def pair(self, key: Value, item: Value, span: Span) -> Value:
        """A loop over a dict gets its keys."""
        return item if isinstance(key, int) else key

    def as_text(self, value: Value, span: Span) -> Value:
        return printed(span, super().as_text(value, span))

    def operate(self, sign: str, span: Span, left: Value, right: Value) -> Value:
        """A boolean is a number."""
        if sign == "==" and isinstance(left, int) and isinstance(right, int):
            return left == right
        return super().operate(sign, span, left, right)

    def evaluate_block(self, shape: tree.StatementBlock, scope: LexicalScope) -> Value:
        """A function does not exist before its `def` has run."""
        inner, value = self.inside(scope) if shape.scoped else scope, None
        for item in shape.items:
            value = self.evaluate(item, inner)
        return value

    def evaluate_name(self, shape: tree.Name, scope: LexicalScope) -> Value:
        if scope.owner and not scope.parent and shape.name not in scope.entries:  # in the body of a class
            for earlier in scope.owner.members.get(shape.name, ()):
                if earlier.shape.span.end <= shape.span.start:
                    return self.value_of(earlier, scope.owner, shape.span)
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
        """A name is bound in the innermost scope, unless it is declared `global` or `nonlocal`."""
        if isinstance(target, tree.Name):
            holder = scope.entries.get((OUTER, target.name), scope)
            if holder is not scope and self.guards != holder.guards:
                # It is usually a cache, whose conditions would grow with each call, so it is unknown elsewhere.
                self.store(replace(holder, guards=self.guards), target.name, UnknownValue(span))
                holder = scope
            self.store(holder, target.name, value)
            if isinstance(stored := holder.entries[target.name], ChoiceValue):
                holder.entries[target.name] = _as_one_list(stored)
        elif isinstance(target, tree.Collection):
            for position, entry in enumerate(target.entries):
                part = map_options(partial(_unpacked, target, position), value)
                self.assign(entry.value, copied(part, self.guards) if entry.spread else part, scope, declares, span)
        else:
            super().assign(target, value, scope, declares, span)

    def _declare_outer(self, call: Invocation) -> None:
        scope = call.scope
        if scope and scope.parent:
            for name in map(string, call.arguments):
                module = self.symbols.load(scope.unit.path)
                holder = module if call.name == "<global>" else self.holder_of(name, scope.parent)
                scope.entries[OUTER, name] = holder or scope

    def _set_globals(self, call: Invocation) -> None:
        module = self.symbols.load(call.span.path)

        def bind(name: Value, value: Value) -> None:
            if isinstance(name, Text) and name.known:
                self.store(module, name.value, value)

        if call.name == "[]=":
            bind(call.get(0), call.get(1))
        else:
            self.each(self.call_external("dict", call), bind, call.span)

    def set_index(self, holder: Value, key: Value, value: Value, span: Span) -> None:
        if isinstance(holder, TableValue) and key is not None:
            keys = as_key(holder, key, span)
            self.for_each_option(keys, lambda option: set_item(self, holder, Invocation(span, [option, value])))
        else:
            super().set_index(holder, key, value, span)

    def set_member(self, holder: Value, name: str, value: Value, span: Span) -> None:
        if isinstance(holder, PythonModule):
            self.store(holder.scope, name, value)
        elif isinstance(holder, ObjectValue) or (isinstance(holder, Type) and name not in holder.members):
            is_sure = self.guards == holder.guards or name in holder.entries
            self.store(holder, name, value, ABSENT if is_sure else self.member(holder, name, span))
        else:
            super().set_member(holder, name, value, span)

    def home_of(self, found: Declared, this: Value) -> tuple[Value, Value]:
        """The instances of a class share its variables."""
        return self.statics, found.shape

    def evaluate_operation(self, shape: tree.OperatorExpression, scope: LexicalScope) -> Value:
        """A string is placed at the expression that builds it, since its pieces may be written far apart."""
        if shape.operator == "concat":
            pieces = [self.as_text(self.evaluate(operand, scope), shape.span) for operand in shape.operands]
            value = concatenated(shape.span, _runs_joined(pieces, shape.span))
        elif shape.operator == "+":
            value = super().evaluate_operation(shape, scope)
        else:
            return super().evaluate_operation(shape, scope)
        return map_options(lambda text: Text(text.value, shape.span) if isinstance(text, Text) else text, value)

    def evaluate_function(self, shape: tree.FunctionDefinition, scope: LexicalScope) -> Value:
        function = self.decorated(super().evaluate_function(shape, scope), shape.annotations, scope)
        if shape.name:
            self.store(scope, shape.name, function)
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
        if isinstance(value, Text) and name == "value":  # An enum's member is taken for its value.
            return value
        return UnknownValue(span) if isinstance(value, Text | TableValue) else super().member(value, name, span)

    def send(self, receiver: Value, call: Invocation) -> Value:
        if isinstance(receiver, ObjectValue | Type) and (call.name in receiver.entries or receiver.find(call.name)):
            return self.apply(self.member(receiver, call.name, call.span), call)
        if isinstance(receiver, ObjectValue):
            return self.send(receiver.entries.get(BASE), call)
        if isinstance(receiver, CompiledPattern) and call.name == "match":  # It looks only at the start.
            call.name = "lookingAt"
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
            if call.arguments and (not bases or name_of(bases[-1]) == "typing.NamedTuple"):
                made.entries |= {field.name: UnknownValue(call.span) for field in kind.fields()}
            made.entries |= call.named
            if hook := kind.find("__post_init__"):
                self.call_declared(hook[0], made, Invocation(call.span))
        return made

    def invocation(self, span: Span, entries: Sequence[tree.ShapeEntry], scope: LexicalScope) -> Invocation:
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
        return item_of(holder, key, UnknownValue(span))

    def call_builtin(self, call: Invocation) -> Value:
        """A method that changes a table returns `None`."""
        if isinstance(call.receiver, Text):
            return call_text_method(self, call.receiver, call)
        result = super().call_builtin(call)
        return None if result is call.receiver and isinstance(result, TableValue) else result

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
        **TABLE_FUNCTIONS,
        "<global> <nonlocal>": _declare_outer,
        "globals().update globals().[]=": _set_globals,
        "<import>": lambda self, call: self.symbols.import_name(call),
        "getattr hasattr": _get_attribute,
        "setattr": lambda self, call: self.set_member(call.get(0), string(call.get(1)), call.get(2), call.span),
        "functools.wraps": _wraps,
    }


def library_part(value: Value) -> Value:
    """Return the part of an object that a library's base class makes. Any other value is returned as it is."""
    return value.entries.get(BASE) if isinstance(value, ObjectValue) else value


def _runs_joined(pieces: list[Value], span: Span) -> Iterator[Value]:
    """Join the pieces between choices first, or each would be appended to every option of the string so far."""
    for is_choice, run in groupby(pieces, lambda piece: isinstance(piece, ChoiceValue)):
        joined = list(run)
        if not is_choice:
            joined = [Text(_HOLES.sub(HOLE, bounded_text(map(string, joined), span).value), span)]
        yield from joined


def _unpacked(target: tree.Collection, position: int, whole: Value) -> Value:
    """Return what one of the names in `a, *b, c = whole` gets."""
    listed, from_end = as_list(whole, target.span), position - len(target.entries)
    if not target.entries[position].spread:
        is_after_star = any(entry.spread for entry in target.entries[:position])
        return item_of(listed, from_end if is_after_star else position, UnknownValue(target.span))
    if not listed.complete or any(map(may_be_absent, listed.entries.values())):
        return UnknownValue(target.span)
    return builtins.between(target.span, listed, position, from_end + 1 or None)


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
