"""What Ruby does in any program: names that are calls, constants, and methods of strings and hashes."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable, expand_names, returning
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
    SETTING,
    FunctionValue,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    either,
    items,
    map_options,
    string,
    table_of,
)
from embedlint.parsers.shapes import tree

SELF = "self"  # the name of a receiver that is not written, when the project has no such method


def _unless_nil(value: Value) -> Value:
    return ABSENT if value is None else value


class RubyEvaluator(GenericEvaluator):
    HAS_IMPLICIT_THIS = False

    def __init__(self, symbols: Symbols, span: Span) -> None:
        super().__init__(symbols, span)
        self.library.add_calls(_STANDARD_LIBRARY, self)

    def external(self, name: str, span: Span, call: Invocation | None = None, of: Value = None) -> Value:
        """Reading an attribute is a call too, so names do without `()`."""
        return super().external(name.removesuffix("()"), span, call, of)

    def global_name(self, name: str, scope: LexicalScope, span: Span) -> Value:
        if not name[:1].isupper():
            return self.own_call(scope.this or scope.owner, Invocation(span, name=name, scope=scope))
        holder, _, last = name.rpartition(".")
        owner = self.type_named(holder, scope) if holder else scope.owner
        while owner and not holder and not owner.find(last):
            owner = owner.outer
        if owner and (found := owner.find(last)) and isinstance(found[0].shape, tree.Variable):
            return self.value_of(found[0], None, span)
        return super().global_name(name, scope, span)

    def evaluate_call(self, shape: tree.CallExpression, scope: LexicalScope) -> Value:
        callee = shape.callee
        if not (isinstance(callee, tree.MemberAccess) and getattr(callee.of, "name", "") == tree.THIS):
            return super().evaluate_call(shape, scope)
        it = replace(self.invocation(shape.span, shape.arguments, scope), name=callee.name)
        return self.own_call(scope.this or scope.owner, it)

    def own_call(self, this: Value, it: Invocation) -> Value:
        if isinstance(this, ObjectValue | Type) and (this if isinstance(this, Type) else this.type).find(it.name):
            return self.send(this, it)
        found = self.symbols.loose(it.name, it.scope.unit if it.scope else None)
        if found and isinstance(found.shape, tree.FunctionDefinition):
            return self.apply(self.value_of(found, this, it.span), it)
        return self.call_external(f"{SELF}.{it.name}", replace(it, receiver=this))

    def send(self, receiver: Value, it: Invocation) -> Value:
        if isinstance(receiver, Type) and it.name == "new":
            return self.instantiate(receiver, it)
        if it.name == "nil?" and not isinstance(receiver, UnknownValue):
            return receiver is None
        if receiver is None and it.name in ("present?", "blank?"):
            return it.name == "blank?"
        return super().send(receiver, it)

    def call_builtin(self, it: Invocation) -> Value:
        subject = it.receiver
        if isinstance(subject, TableValue) and it.name in ("merge", "reverse_merge"):
            given = [*it.arguments, TableValue(it.span, dict(it.named))]
            return builtins.merged(it.span, *([subject, *given] if it.name == "merge" else [*given, subject]))
        if isinstance(subject, TableValue) and it.name == "clear":
            for key in subject.entries:
                self.store(subject, key, ABSENT)
            return subject
        if isinstance(subject, TableValue) and it.name == "compact":
            kept = {key: map_options(_unless_nil, value) for key, value in subject.entries.items()}
            return replace(subject, entries=kept, guards=self.guards)
        if (
            isinstance(subject, TableValue)
            and it.name == "sort"
            and all(isinstance(each, Text) for each in items(subject))
        ):
            return table_of(it.span, sorted(subject.entries.values(), key=string), subject.complete)
        if it.name in ("presence", "sort", "stringify_keys", "to_str"):
            return subject
        if it.name == "flatten":
            return table_of(it.span, items(subject), getattr(subject, "complete", False))
        if isinstance(subject, Text) and it.name in ("dasherize", "tr"):
            old, new = it.arguments or (self.text("_"), self.text("-"))
            return builtins.replaced(it.span, subject, old, new)
        return super().call_builtin(it)

    def run(self, closure: FunctionValue, it: Invocation) -> Value:
        """A block with several parameters spreads a list over them."""
        function, given = closure.function, it.get(0)
        if not function.name and len(function.parameters) > len(it.arguments) == 1 and isinstance(given, TableValue):
            it = replace(it, arguments=[value for _, value in given.pairs()])
        return super().run(closure, it)

    def block_of(self, it: Invocation) -> FunctionValue | None:
        return it.get(-1) if isinstance(it.get(-1), FunctionValue) else None

    def run_block(self, it: Invocation, *arguments: Value) -> Value:
        return self.invoke(block, it.span, *arguments) if (block := self.block_of(it)) else None

    def _matches(self, it: Invocation) -> Value:
        """`=~`, `match?` and `===`, with the pattern on either side."""
        pattern, subject = sorted((it.receiver, it.get(0)), key=lambda each: getattr(each, "name", "") != "Regexp.new")
        if not (isinstance(pattern, UnknownValue) and pattern.call and pattern.name == "Regexp.new"):
            return map_options(lambda other: builtins.equal(it.span, it.receiver, other), it.get(0))
        source = string(pattern.call.get(0)).replace(r"\A", "^").replace(r"\z", "$").replace(r"\Z", "$")
        found = map_options(lambda text: builtins.searches(it.span, text, self.text(source)), subject)
        return either(self.truth(found, it.span), True, None)

    def evaluate_class(self, shape: tree.ClassDefinition, scope: LexicalScope) -> Value:
        """Run the statements in the body of a class."""
        name = f"{scope.owner.full_name}.{shape.name}" if scope.owner else shape.name
        inner = LexicalScope(scope.unit, owner=self.symbols.exactly(name))
        self.ran.add(shape.span)
        for member in shape.members:
            if isinstance(member, tree.ClassDefinition) or not isinstance(member, tree.Definition):
                self.evaluate(member, inner)
        return None


_STANDARD_LIBRARY: CallTable[RubyEvaluator] = expand_names(
    {
        "*.=~ *.match? *.match *.===": RubyEvaluator._matches,
        "*.in?": lambda evaluator, it: builtins.contains(it.span, it.get(0), it.receiver),
        "*.tap": lambda evaluator, it: (evaluator.run_block(it, it.receiver), it.receiver)[1],
        f"{SELF}.lambda {SELF}.proc Proc.new": lambda evaluator, it: it.get(-1),
        f"{SELF}.format {SELF}.sprintf": builtins.pure(builtins.formatted),
        "ENV.fetch": lambda evaluator, it: evaluator.run_block(it) or (it.get(1) if it.arguments[1:] else ABSENT),
        "ENV.[]": lambda evaluator, it: UnknownValue(it.span, SETTING),
        ".production?": returning(True),
        ".development? .test? .local? .staging?": returning(False),
    }
)
