"""Model what Ruby does in any program: names that are calls, constants, and methods of strings and hashes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.formats import percent_formatted
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.objects import best_overload
from embedlint.interp.generic.patterns import CompiledPattern, compiled
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.table_changes import in_place
from embedlint.interp.generic.table_queries import filtered, get, making, mapped
from embedlint.interp.generic.tables import TableLayer
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    concatenated,
    either,
    is_dict,
    item_of,
    items,
    key_of,
    map_options,
    options,
    pairs_of,
    string,
    table_of,
)
from embedlint.parsers.shapes import tree

# A symbol is its string here, so these methods return what they are sent to.
_CHANGE_NOTHING = ("to_str", "stringify_keys", "symbolize_keys", "deep_symbolize_keys", "with_indifferent_access")
_CHANGES_A_STRING = ("<<", "concat", "prepend", "insert")


def _unless_nil(value: Value) -> Value:
    return ABSENT if value is None else value


def _changed_by(call: tree.Shape) -> tree.Shape | None:
    """Return the variable or entry that a chain such as `text << first << second` changes."""
    changed = call
    while isinstance(changed, tree.CallExpression) and isinstance(callee := changed.callee, tree.MemberAccess):
        if not (callee.name in _CHANGES_A_STRING or callee.name.endswith("!")):
            return None
        changed = callee.of
    return changed if isinstance(changed, tree.Name | tree.MemberAccess | tree.Index) else None


def _merge(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """A block or a deep merge decides on the keys that both sides have, which leaves the result unknown."""
    others = (*call.arguments, call.named_table())
    overlaps = any(key_of(key) in table.entries for other in others for key, _ in pairs_of(other))
    if isinstance(call.get(-1), FunctionValue) or (call.name == "deep_merge" and overlaps):
        return UnknownValue(call.span)
    merged = builtins.merged(call.span, *((*others, table) if call.name == "reverse_merge" else (table, *others)))
    return replace(merged, guards=evaluator.guards)


def _compact(span: Span, table: TableValue, *_: Value) -> Value:
    return replace(table, entries={key: map_options(_unless_nil, value) for key, value in table.entries.items()})


def _each_with(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Handle `each_with_index` and `each_with_object`."""
    has_object = call.name == "each_with_object"

    def turn(key: Value, item: Value) -> Value:
        index = key if isinstance(key, int) else UnknownValue(call.span)
        entry = evaluator.pair(key, item, call.span)
        return evaluator.invoke(call.get(-1), call.span, entry, call.get(0) if has_object else index)

    evaluator.each(table, turn, call.span)
    return call.get(0) if has_object else table


def _to_hash(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Make a hash of a list of pairs, or of those that a block gives."""
    if is_dict(table) and not call.arguments:
        return table
    result = TableValue(table.span, guards=evaluator.guards)

    def put(_: Value, pair: Value) -> None:
        key, value = (evaluator.index(pair, position, call.span) for position in (0, 1))
        evaluator.put(result, key if isinstance(key, Text) else UnknownValue(call.span), value)

    evaluator.each(mapped(evaluator, table, call) if call.arguments else table, put, call.span)
    return result


def _fetch(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """A block gives the default."""
    if isinstance(block := call.get(1), FunctionValue):
        call = replace(call, arguments=[call.get(0), evaluator.invoke(block, call.span, call.get(0))])
    return get(evaluator, table, call)


def _compact_blank(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return evaluator.invoke_method(table, "select", call.span, Text("present?", call.span))


def _presence(_: object, call: Invocation) -> Value:
    return either(builtins.as_test(builtins.is_blank(call.span, call.receiver), call.span), None, call.receiver)


def _format(_: object, call: Invocation) -> Value:
    return map_options(partial(percent_formatted, call.span), *call.arguments, call.named_table())


def _cast_to_boolean(text: str) -> bool | None:
    return text not in ("0", "f", "F", "false", "FALSE", "off", "OFF") if text else None


class RubyEvaluator(GenericEvaluator):
    HAS_IMPLICIT_THIS = False
    TABLE_METHODS = {
        **GenericEvaluator.TABLE_METHODS,
        "select": filtered,
        "sort": making(builtins.in_order),
        "compact": making(_compact),
        "flatten": making(lambda span, table, *_: table_of(span, items(table), table.complete)),
        "compactblank": _compact_blank,
        "fetch": _fetch,
        "toh": _to_hash,
        "merge": _merge,
        "deepmerge": _merge,
        "reversemerge": _merge,
        "eachwithindex": _each_with,
        "eachwithobject": _each_with,
    }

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
        if isinstance(callee, tree.MemberAccess) and getattr(callee.of, "name", "") == tree.THIS:
            call = replace(self.invocation(shape.span, shape.arguments, scope), name=callee.name)
            return self.own_call(scope.this or scope.owner, call)
        result = super().evaluate_call(shape, scope)
        # A string is a value here, so one that a method changes is stored again where it came from.
        if (holder := _changed_by(shape)) and all(isinstance(option, Text) for option in options(result)):
            is_held = not isinstance(holder, tree.Name) or self.holder_of(holder.name, scope)
            if is_held and all(isinstance(option, Text) for option in options(self.evaluate(holder, scope))):
                self.assign(holder, result, scope, False, shape.span)
        return result

    def own_call(self, this: Value, call: Invocation) -> Value:
        """Call a method without a receiver. If the project lacks it, the library's tables list it under `self`."""
        if isinstance(this, ObjectValue | Type) and this.find(call.name):
            return self.send(this, call)
        found = self.symbols.loose(call.name, call.scope.unit if call.scope else None)
        if found and isinstance(found.shape, tree.FunctionDefinition):
            return self.call_declared(found, this, call)
        return self.call_external(f"self.{call.name}", replace(call, receiver=this))

    def send(self, receiver: Value, call: Invocation) -> Value:
        if isinstance(receiver, Type) and call.name == "new":
            return self.instantiate(receiver, call)
        if isinstance(receiver, ObjectValue | Type) and len(namesakes := receiver.find(call.name)) > 1:
            # A class often has a method with the name of its instances', as in `def self.call = new.call`.
            fitting = (
                found for found in namesakes if ("static" in found.shape.modifiers) == isinstance(receiver, Type)
            )
            if method := best_overload(list(fitting), call):
                return self.call_declared(method, receiver, call.sent_to(receiver, call.name))
        if call.name == "nil?" and not isinstance(receiver, UnknownValue):
            return receiver is None
        if receiver is None and call.name in ("present?", "blank?"):
            return call.name == "blank?"
        return super().send(receiver, call)

    def set_member(self, holder: Value, name: str, value: Value, span: Span) -> None:
        """An assignment to an attribute calls its writer. That of `attr_accessor` sets the instance variable."""
        if isinstance(holder, ObjectValue | Type) and holder.find(f"{name}="):
            self.invoke_method(holder, f"{name}=", span, value)
        elif isinstance(holder, ObjectValue | Type) and holder.find(name) and name[:1].islower():
            super().set_member(holder, f"@{name}", value, span)
        else:
            super().set_member(holder, name, value, span)

    def call_builtin(self, call: Invocation) -> Value:
        subject, span = call.receiver, call.span
        if call.name == "extract_options!" and isinstance(subject, TableValue):
            has_options = is_dict(item_of(subject, -1, None))
            return self.invoke_method(subject, "pop", span) if has_options else TableValue(span, guards=self.guards)
        if call.name.endswith("!"):  # It does what the method without the sign does, in place.
            plain = replace(call, name=call.name[:-1])
            if isinstance(subject, TableValue):
                return in_place(lambda *_: self.call_builtin(plain))(self, subject, call)
            return concatenated(span, [self.send(subject, plain)])
        if call.name in _CHANGE_NOTHING:
            return subject
        if not isinstance(subject, Text):
            return super().call_builtin(call)
        takes_pattern = call.name in ("match", "match?") and isinstance(call.get(0), Text)
        if isinstance(pattern := compiled(span, call.get(0)) if takes_pattern else call.get(0), CompiledPattern):
            name = {"sub": "replaceFirst", "[]": "search"}.get(call.name, call.name)
            return self.invoke_method(pattern, name, span, subject, *call.arguments[1:])
        if call.name in ("prepend", "insert"):
            return concatenated(span, (*call.arguments, subject)) if call.name == "prepend" else Text(HOLE, span)
        if call.name in ("dasherize", "tr"):
            old, new = call.arguments or (self.text("_"), self.text("-"))
            return text_functions.replaced(span, subject, old, new) if len(string(old)) == 1 else UnknownValue(span)
        if call.name == "split" and string(call.get(0)) == " ":
            return text_functions.split(span, subject, None, *call.arguments[1:])
        return super().call_builtin(call)

    def visit(self, function: Value, key: Value, item: Value, span: Span) -> Value:
        """A symbol stands for a block that calls the method of that name."""
        if isinstance(function, Text):
            return self.invoke_method(item, function.value, span)
        return self.invoke(function, span, self.pair(key, item, span))

    def run(self, closure: FunctionValue, call: Invocation) -> Value:
        """A block with several parameters spreads a list over them. Keywords that no parameter names are one hash."""
        function, given = closure.function, call.get(0)
        if not function.name and len(function.parameters) > len(call.arguments) == 1 and isinstance(given, TableValue):
            call = replace(call, arguments=[value for _, value in given.pairs()])
        names = {kind: parameter.name for parameter in function.parameters for kind in parameter.modifiers}
        if "hash_splat_parameter" in names:
            others = replace(call.named_table(), guards=self.guards)
            for parameter in function.parameters:
                if "keyword_parameter" in parameter.modifiers:
                    others.entries.pop(parameter.name, None)
            call = replace(call, named={**call.named, names["hash_splat_parameter"]: others})
        elif call.named and "keyword_parameter" not in names:
            position = len(call.arguments) - 1 if self.block_of(call) else len(call.arguments)
            keywords = replace(call.named_table(), guards=self.guards)
            call = replace(call, arguments=[*call.arguments[:position], keywords, *call.arguments[position:]], named={})
        return super().run(closure, call)

    def block_of(self, call: Invocation) -> FunctionValue | None:
        return call.get(-1) if isinstance(call.get(-1), FunctionValue) else None

    def run_block(self, call: Invocation, *arguments: Value) -> Value:
        return self.invoke(block, call.span, *arguments) if (block := self.block_of(call)) else None

    def _tap(self, call: Invocation) -> Value:
        self.run_block(call, call.receiver)
        return call.receiver

    def evaluate_class(self, shape: tree.ClassDefinition, scope: LexicalScope) -> Value:
        """Run the statements in the body of a class."""
        name = f"{scope.owner.full_name}.{shape.name}" if scope.owner else shape.name
        inner = LexicalScope(scope.unit, owner=self.symbols.exactly(name))
        self.ran.add(shape.span)
        for member in shape.members:
            if isinstance(member, tree.ClassDefinition) or not isinstance(member, tree.Definition):
                self.evaluate(member, inner)
        return None

    def _read_variable(self, call: Invocation) -> Value:
        return self.environment_variable(call.get(0), call.span, self.run_block(call) or call.get_or_absent(1))

    CALLS = {
        "Regexp.new": builtins.pure(compiled),
        "*.===": lambda self, call: map_options(partial(self.operate, "==", call.span, call.receiver), call.get(0)),
        "*.presence": _presence,
        "self.Array Array.wrap": builtins.pure(builtins.wrapped_in_list),
        "File.extname": builtins.pure(text_functions.extension),
        "ActiveModel.Type.Boolean.new.cast": builtins.pure(text_functions.textual(_cast_to_boolean)),
        "*.in?": lambda _, call: builtins.contains(call.span, call.get(0), call.receiver),
        "*.tap": _tap,
        "self.lambda self.proc Proc.new": lambda _, call: call.get(-1),
        "self.format self.sprintf": _format,
        "ENV.[] ENV.fetch": _read_variable,
        "ENV.key? ENV.has_key? ENV.include?": lambda self, call: isinstance(self._read_variable(call), Text) or ABSENT,
        ".production?": returning(True),
        ".development? .test? .local? .staging?": returning(False),
    }
