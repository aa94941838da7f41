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
        call = replace(self.invocation(shape.span, shape.arguments, scope), name=callee.name)
        return self.own_call(scope.this or scope.owner, call)

    def own_call(self, this: Value, call: Invocation) -> Value:
        if isinstance(this, ObjectValue | Type) and (this if isinstance(this, Type) else this.type).find(call.name):
            return self.send(this, call)
        found = self.symbols.loose(call.name, call.scope.unit if call.scope else None)
        if found and isinstance(found.shape, tree.FunctionDefinition):
            return self.apply(self.value_of(found, this, call.span), call)
        return self.call_external(f"{SELF}.{call.name}", replace(call, receiver=this))

    def send(self, receiver: Value, call: Invocation) -> Value:
        if isinstance(receiver, Type) and call.name == "new":
            return self.instantiate(receiver, call)
        if call.name == "nil?" and not isinstance(receiver, UnknownValue):
            return receiver is None
        if receiver is None and call.name in ("present?", "blank?"):
            return call.name == "blank?"
        return super().send(receiver, call)

    def call_builtin(self, call: Invocation) -> Value:
        subject = call.receiver
        if isinstance(subject, TableValue) and call.name in ("merge", "reverse_merge"):
            given = [*call.arguments, TableValue(call.span, dict(call.named))]
            return builtins.merged(call.span, *([subject, *given] if call.name == "merge" else [*given, subject]))
        if isinstance(subject, TableValue) and call.name == "clear":
            for key in subject.entries:
                self.store(subject, key, ABSENT)
            return subject
        if isinstance(subject, TableValue) and call.name == "compact":
            kept = {key: map_options(_unless_nil, value) for key, value in subject.entries.items()}
            return replace(subject, entries=kept, guards=self.guards)
        if (
            isinstance(subject, TableValue)
            and call.name == "sort"
            and all(isinstance(item, Text) for item in items(subject))
        ):
            return table_of(call.span, sorted(subject.entries.values(), key=string), subject.complete)
        if call.name in ("presence", "sort", "stringify_keys", "to_str"):
            return subject
        if call.name == "flatten":
            return table_of(call.span, items(subject), getattr(subject, "complete", False))
        if isinstance(subject, Text) and call.name in ("dasherize", "tr"):
            old, new = call.arguments or (self.text("_"), self.text("-"))
            return builtins.replaced(call.span, subject, old, new)
        return super().call_builtin(call)

    def run(self, closure: FunctionValue, call: Invocation) -> Value:
        """A block with several parameters spreads a list over them."""
        function, given = closure.function, call.get(0)
        if not function.name and len(function.parameters) > len(call.arguments) == 1 and isinstance(given, TableValue):
            call = replace(call, arguments=[value for _, value in given.pairs()])
        return super().run(closure, call)

    def block_of(self, call: Invocation) -> FunctionValue | None:
        return call.get(-1) if isinstance(call.get(-1), FunctionValue) else None

    def run_block(self, call: Invocation, *arguments: Value) -> Value:
        return self.invoke(block, call.span, *arguments) if (block := self.block_of(call)) else None

    def _tap(self, call: Invocation) -> Value:
        self.run_block(call, call.receiver)
        return call.receiver

    def _matches(self, call: Invocation) -> Value:
        """Evaluate `=~`, `match?` or `===`, with the pattern on either side."""
        pattern, subject = sorted(
            (call.receiver, call.get(0)), key=lambda side: getattr(side, "name", "") != "Regexp.new"
        )
        if not (isinstance(pattern, UnknownValue) and pattern.call and pattern.name == "Regexp.new"):
            return map_options(lambda other: builtins.equal(call.span, call.receiver, other), call.get(0))
        source = string(pattern.call.get(0)).replace(r"\A", "^").replace(r"\z", "$").replace(r"\Z", "$")
        found = map_options(lambda text: builtins.searches(call.span, text, self.text(source)), subject)
        return either(self.truth(found, call.span), True, None)

    def evaluate_class(self, shape: tree.ClassDefinition, scope: LexicalScope) -> Value:
        """Run the statements in the body of a class."""
        name = f"{scope.owner.full_name}.{shape.name}" if scope.owner else shape.name
        inner = LexicalScope(scope.unit, owner=self.symbols.exactly(name))
        self.ran.add(shape.span)
        for member in shape.members:
            if isinstance(member, tree.ClassDefinition) or not isinstance(member, tree.Definition):
                self.evaluate(member, inner)
        return None


def _environment_variable(evaluator: RubyEvaluator, call: Invocation) -> Value:
    default = evaluator.run_block(call) or (call.get(1) if call.arguments[1:] else ABSENT)
    return evaluator.environment_variable(call.get(0), call.span, default)


_STANDARD_LIBRARY: CallTable[RubyEvaluator] = expand_names(
    {
        "*.=~ *.match? *.match *.===": RubyEvaluator._matches,
        "*.in?": lambda evaluator, call: builtins.contains(call.span, call.get(0), call.receiver),
        "*.tap": RubyEvaluator._tap,
        f"{SELF}.lambda {SELF}.proc Proc.new": lambda evaluator, call: call.get(-1),
        f"{SELF}.format {SELF}.sprintf": builtins.pure(builtins.formatted),
        "ENV.[] ENV.fetch": _environment_variable,
        "ENV.key? ENV.has_key? ENV.include?": lambda evaluator, call: (
            isinstance(_environment_variable(evaluator, call), Text) or ABSENT
        ),
        ".production?": returning(True),
        ".development? .test? .local? .staging?": returning(False),
    }
)
