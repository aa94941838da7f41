"""C# and Java share static blocks, collection classes, annotations and parameters with types."""

from __future__ import annotations

import re
from dataclasses import replace

from embedlint.core.source import Span
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.text_builder import TextBuilder
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    strings,
)
from embedlint.parsers.shapes.braces import STATIC_BLOCK
from embedlint.parsers.shapes.tree import Annotation, FunctionDefinition, Variable

_COLLECTION = re.compile(r"(?:Array|Linked|Hash|LinkedHash|Tree|Enum)(?:List|Map|Set)")


class BracesEvaluator(GenericEvaluator):
    def value_of(self, found: Declared, this: Value, span: Span) -> Value:
        """Run a class's static block before one of its static fields is read."""
        if found.owner and isinstance(found.shape, Variable) and not found.shape.value:
            for block in found.owner.members.get(STATIC_BLOCK, ()):
                if block.shape.span not in self.ran:
                    with self.isolated():
                        self.invoke(super().value_of(block, None, span), span)
        return super().value_of(found, this, span)

    def new_external(self, name: str, call: Invocation) -> Value:
        if name.endswith(("StringBuilder", "StringBuffer")):
            return TextBuilder(self, None if isinstance(call.get(0), int) else call.get(0), call.span)
        if not _COLLECTION.fullmatch(name.rpartition(".")[2]):
            return super().new_external(name, call)
        sources = (argument for argument in call.arguments if isinstance(argument, TableValue | UnknownValue))
        return replace(builtins.merged(call.span, *sources), guards=self.guards)

    def as_text(self, value: Value, span: Span) -> Value:
        return (
            self.invoke_method(value, "toString", span)
            if isinstance(value, TextBuilder)
            else super().as_text(value, span)
        )

    def argument(self, annotation: Annotation | None, owner: Type, *names: str) -> Value:
        """Return an annotation's first argument without a name, or else the one with any of these names."""
        for entry in annotation.arguments if annotation else ():
            key = getattr(entry.key, "value", "")
            if key in names or (not key and (not names or "value" in names)):
                return self.evaluate(entry.value, LexicalScope(self.symbols.unit(entry.value.span.path), owner=owner))
        return None

    def texts_of(self, annotation: Annotation | None, owner: Type, *names: str) -> list[str]:
        return strings(self.argument(annotation, owner, *names))

    def call_handler(self, function: Value) -> Value:
        """Call a function as a framework does, supplying each parameter by its type."""
        if not isinstance(function, FunctionValue):
            return UnknownValue(self.span)
        without_defaults = (replace(parameter, value=None) for parameter in function.function.parameters)
        arguments = [self.initial_value(parameter, function.scope, None) for parameter in without_defaults]
        return self.invoke(function, function.function.span, *arguments)

    def call_hook(self, target: Value, names: tuple[str, ...], *arguments: Value) -> Value:
        """Call the first of some methods that the project's class has. Return `ABSENT` if it has none."""
        for name in names if isinstance(target, ObjectValue) else ():
            if any(isinstance(member.shape, FunctionDefinition) for member in target.type.find(name)):
                return self.invoke_method(target, name, target.span, *arguments)
        return ABSENT
