"""Model Java's static imports and method references, Lombok's accessors, and the calls that build values."""

from __future__ import annotations

import re
from dataclasses import replace

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.formats import percent_formatted
from embedlint.interp.generic.languages.braces import BracesEvaluator
from embedlint.interp.generic.library import as_method, expand_names
from embedlint.interp.generic.patterns import compiled, with_pattern_at
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.tables import TableLayer
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    LibraryFunction,
    ObjectValue,
    TableValue,
    UnknownValue,
    UnknownVariable,
    Value,
    concatenated,
    either,
    items,
    key_of,
    name_of,
    string,
)
from embedlint.parsers.shapes.java import REFERENCE
from embedlint.parsers.shapes.tree import Variable


def _joined(span: Span, pieces: Value, separator: Value = None, prefix: Value = None, suffix: Value = None) -> Value:
    return concatenated(span, (prefix, builtins.joined(span, pieces, separator), suffix))


def _collect(evaluator: TableLayer, stream: TableValue, call: Invocation) -> Value:
    collector = call.get(0)
    if "joining" in name_of(collector) and collector.call:
        return _joined(call.span, stream, *collector.call.arguments[:3])
    return stream if name_of(collector).endswith("toList()") else UnknownValue(call.span)


def _change_entry(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Handle a method of a map that may give one key a new value, which is not followed."""
    evaluator.put(table, call.get(0) or UnknownValue(call.span), UnknownValue(call.span))
    return UnknownValue(call.span)


def _optional(evaluator: JavaEvaluator, call: Invocation) -> Value:
    """Handle a method of `Optional`, which is taken for the value that it holds, or `None` if it is empty."""
    held, span, argument = call.receiver, call.span, call.get(0)
    if call.name in ("map", "filter") and not isinstance(held, Text | UnknownVariable | None):
        return ABSENT  # It may be a stream.

    def if_empty() -> Value:
        if call.name == "orElseGet":
            return evaluator.invoke(argument, span)
        return argument if call.name == "orElse" else None

    def if_held() -> Value:
        if call.name.startswith("orElse"):
            return held
        result = evaluator.invoke(argument, span, held)
        return either(evaluator.truth(result, span), held, None) if call.name == "filter" else result

    return evaluator.when(builtins.is_null(held), span, if_empty, if_held)


def _string_joiner(evaluator: JavaEvaluator, made: Invocation) -> Value:
    pieces = TableValue(made.span, guards=evaluator.guards)

    def receive(call: Invocation) -> Value:
        if call.name == "toString":
            return _joined(call.span, pieces, *made.arguments[:3])
        is_default = call.name == "setEmptyValue" and key_of(call.get(0)) == ""
        result = pieces if is_default else evaluator.send(pieces, call)
        return joiner if result is pieces else result

    joiner = LibraryFunction(receive)
    return joiner


class JavaEvaluator(BracesEvaluator):
    TABLE_METHODS = {
        **BracesEvaluator.TABLE_METHODS,
        "collect": _collect,
        **expand_names({"merge replace compute computeifpresent": _change_entry}),
    }

    def send(self, receiver: Value, call: Invocation) -> Value:
        """Call a method. Records and Lombok give a field its accessors."""
        if isinstance(receiver, ObjectValue):
            accessor = re.fullmatch(r"(get|is|set)([A-Z])(\w*)", call.name)
            name = accessor[2].lower() + accessor[3] if accessor and not receiver.type.find(call.name) else call.name
            found = receiver.type.find(name)
            if found and all(isinstance(member.shape, Variable) for member in found):
                if not call.arguments:
                    return self.member(receiver, name, call.span)
                self.set_member(receiver, name, call.get(0), call.span)
                return None
        if isinstance(receiver, Text) and call.name in ("matches", "replaceAll", "replaceFirst"):
            return with_pattern_at(1)(self, replace(call, arguments=[receiver, *call.arguments]))
        if isinstance(receiver, Text) and call.name == "split" and re.search(r"[\\\[|]", string(call.get(0))):
            return UnknownValue(call.span)  # The separator is a regular expression.
        return super().send(receiver, call)

    def global_name(self, name: str, scope: LexicalScope, span: Span) -> Value:
        """Resolve a global name, including those that `import static` brings."""
        holder = scope.unit.imports.get(name, "").rpartition(".")[0]
        for opened in [holder] if holder else scope.unit.opened:
            if (kind := self.symbols.exactly(opened)) and kind.find(name):
                return self.member(kind, name, span)
        class_name = holder.rpartition(".")[2]
        if class_name[:1].isupper() and not self.type_named(name, scope):
            return self.external(f"{class_name}.{name}", span)
        return super().global_name(name, scope, span)

    def _reference(self, reference: Invocation) -> Value:
        """Make a method reference. `Type::method` calls the method on its first argument, unless it is static."""
        owner, name = reference.get(0), string(reference.get(1))
        is_static = isinstance(owner, Type) and any("static" in member.shape.modifiers for member in owner.find(name))
        is_type = isinstance(owner, Type) or (isinstance(owner, UnknownValue) and reference.span.text[:1].isupper())
        if is_static or not is_type:
            return LibraryFunction(lambda call: self.invoke_method(owner, name, reference.span, *call.arguments))
        return LibraryFunction(lambda call: self.invoke_method(call.get(0), name, reference.span, *call.arguments[1:]))

    CALLS = {
        REFERENCE: _reference,
        "new:StringJoiner": _string_joiner,
        "Collections.sort Arrays.sort": as_method("sort"),
        "Collections.addAll": as_method("append"),
        "Optional.of Optional.ofNullable String.valueOf": pure(builtins.same),
        "Collections.unmodifiableMap Collections.unmodifiableList": pure(builtins.same),
        "*.orElse *.orElseGet *.ifPresent *.map *.filter": _optional,
        "Objects.requireNonNullElse": pure(builtins.first_set),
        "List.of Set.of Arrays.asList Stream.of Arrays.stream Map.entry": pure(builtins.list_of),
        "Collections.singletonList Collections.singleton List.copyOf": pure(builtins.list_of),
        "StringUtils.hasText StringUtils.isNotBlank": pure(builtins.is_not_blank),
        "StringUtils.hasLength StringUtils.isNotEmpty": pure(builtins.is_filled),
        "StringUtils.isBlank": pure(builtins.is_blank),
        "StringUtils.isEmpty": pure(builtins.is_empty),
        "Boolean.parseBoolean Boolean.valueOf": pure(builtins.boolean_parser()),
        "Integer.parseInt Integer.valueOf": pure(text_functions.to_number),
        "Pattern.compile": pure(compiled),
        "Pattern.matches": with_pattern_at(0),
        "System.getenv System.getProperty System.getenv().get System.getenv().getOrDefault": builtins.read_variable,
        "Map.of": pure(builtins.map_of),
        "Map.ofEntries": pure(lambda span, *pairs: builtins.map_of(span, *items(*pairs))),
        "String.join": pure(builtins.joined_by),
        "String.format": pure(percent_formatted),
        "Objects.equals": pure(builtins.equal),
    }
