"""Evaluate shapes. A condition that cannot be decided runs both its branches, each under a guard."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, ClassVar

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import Question, negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.objects import best_overload
from embedlint.interp.generic.state import CHARACTERS_PER_STEP, ENTRIES_PER_STEP, CodeThrew
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.table_changes import CHANGES
from embedlint.interp.generic.table_queries import QUERIES
from embedlint.interp.generic.tables import TableLayer, TableMethod
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    FunctionValue,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    concatenated,
    copied,
    key_of,
    map_options,
    narrowed,
)
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.tree import SUPER, THIS, Shape, ShapeEntry
from embedlint.parsers.shapes.unit import Unit

MAX_TURNS = 100  # of a `while`
_ARITHMETIC = {"-": operator.sub, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class GenericEvaluator(TableLayer):
    """The top layer has a method for each shape. A language overrides only what it does differently."""

    TABLE_METHODS: ClassVar[Mapping[str, TableMethod]] = {**QUERIES, **CHANGES}

    def __init__(self, symbols: Symbols, span: Span) -> None:
        super().__init__(symbols, span)
        self.branches_taken: dict[Span, bool] = {}  # for each branch that was met, whether it ever ran
        self.texts: set[Span] = set()  # the strings that were evaluated and may name a header
        self.closures: set[Span] = set()
        self.created_closures: list[FunctionValue] | None = None  # collects closures, for code that is run alone
        self._evaluators: dict[type, Callable[[Any, LexicalScope], Value]] = {
            tree.Const: self.evaluate_const,
            tree.FunctionDefinition: self.evaluate_function,
            tree.ClassDefinition: self.evaluate_class,
            tree.Variable: self.evaluate_variable,
            tree.Opaque: self.evaluate_opaque,
            tree.Unread: self.evaluate_unread,
            tree.Name: self.evaluate_name,
            tree.MemberAccess: self.evaluate_member,
            tree.Index: self.evaluate_index,
            tree.Collection: self.evaluate_collection,
            tree.CallExpression: self.evaluate_call,
            tree.New: self.evaluate_new,
            tree.OperatorExpression: self.evaluate_operation,
            tree.Assign: self.evaluate_assign,
            tree.StatementBlock: self.evaluate_block,
            tree.If: self.evaluate_if,
            tree.Each: self.evaluate_each,
            tree.While: self.evaluate_while,
            tree.JumpStatement: self.evaluate_jump,
        }

    def evaluate(self, shape: Shape, scope: LexicalScope) -> Value:
        self.step()
        value = self._evaluators[type(shape)](shape, scope)
        if type(value) is ChoiceValue:
            value = narrowed(value, self.facts)
        if type(value) is TableValue:
            self.steps_left -= len(value.entries) // ENTRIES_PER_STEP
        elif type(value) is Text:
            self.steps_left -= len(value.value) // CHARACTERS_PER_STEP
        return None if value is ABSENT else value

    def run_file(self, unit: Unit, scope: LexicalScope | None = None) -> Value:
        """Run a file's top-level code."""
        self.ran.add(unit.body.span)
        return self.catching(("return",), lambda: self.evaluate(unit.body, scope or LexicalScope(unit)))

    def evaluate_const(self, shape: tree.Const, scope: LexicalScope) -> Value:
        if not isinstance(shape.value, str):
            return shape.value
        if "-" in shape.value:
            self.texts.add(shape.span)
        return Text(shape.value, shape.span)

    def evaluate_function(self, shape: tree.FunctionDefinition, scope: LexicalScope) -> Value:
        closure = FunctionValue(shape, scope)
        self.closures.add(shape.span)
        if self.created_closures is not None:
            self.created_closures.append(closure)
        return closure

    def evaluate_class(self, shape: tree.ClassDefinition, scope: LexicalScope) -> Value:
        return None

    def evaluate_variable(self, shape: tree.Variable, scope: LexicalScope) -> Value:
        scope.entries[shape.name] = self.initial_value(shape, scope, None)

    def evaluate_opaque(self, shape: tree.Opaque, scope: LexicalScope) -> Value:
        for part in shape.parts:
            if not isinstance(part, tree.Name | tree.Const):
                run_part = partial(self.evaluate, part, scope)
                self.branch(Question(shape.span), partial(self.catching, ("break",), run_part))
        return UnknownValue(shape.span)

    def evaluate_unread(self, shape: tree.Unread, scope: LexicalScope) -> Value:
        self.cut_short.add(shape.span)
        return UnknownValue(shape.span)

    def evaluate_name(self, shape: tree.Name, scope: LexicalScope) -> Value:
        if shape.name in (THIS, SUPER):
            return scope.this or scope.owner or UnknownValue(shape.span)
        if holder := self.holder_of(shape.name, scope):
            is_local = isinstance(holder, LexicalScope)
            return holder.entries[shape.name] if is_local else self.member(holder, shape.name, shape.span)
        return self.global_name(shape.name, scope, shape.span)

    def holder_of(self, name: str, scope: LexicalScope) -> Value:
        """Return the nearest scope, object or class around some code that declares a name."""
        current: LexicalScope | None = scope
        while current:
            if name in current.entries:
                return current
            if self.HAS_IMPLICIT_THIS and current.owner and getattr(current.parent, "this", ABSENT) is not current.this:
                this = current.this or current.owner
                if name in this.entries or (this if isinstance(this, ObjectValue) else current.owner).find(name):
                    return this
            current = current.parent
        outer = scope.owner if self.HAS_IMPLICIT_THIS else None
        while outer and not outer.find(name):
            outer = outer.outer
        return outer

    def evaluate_member(self, shape: tree.MemberAccess, scope: LexicalScope) -> Value:
        holder = self.evaluate(shape.of, scope)
        if not isinstance(holder, ChoiceValue):
            return self.member(holder, shape.name, shape.span)
        return self.for_each_option(holder, lambda option: self.member(option, shape.name, shape.span))

    def evaluate_index(self, shape: tree.Index, scope: LexicalScope) -> Value:
        holder, key = self.evaluate(shape.of, scope), shape.key and self.evaluate(shape.key, scope)
        return map_options(lambda option, at: self.index(option, at, shape.span), holder, key)

    def evaluate_collection(self, shape: tree.Collection, scope: LexicalScope) -> Value:
        table = TableValue(shape.span, guards=self.guards)
        for entry in shape.entries:
            key, value = entry.key and self.evaluate(entry.key, scope), self.evaluate(entry.value, scope)
            if entry.spread:
                table = replace(builtins.merged(shape.span, table, value), guards=table.guards)
            else:
                self.put(table, key if entry.key else table.next_key(), value)
        return table

    def invocation(self, span: Span, entries: Sequence[ShapeEntry], scope: LexicalScope) -> Invocation:
        call = Invocation(span, scope=scope, written=entries)
        for entry in entries:
            value = self.evaluate(entry.value, scope)
            if entry.key:
                call.named[key_of(self.evaluate(entry.key, scope))] = value
            elif entry.spread and isinstance(value, TableValue):
                call.arguments += [item for _, item in value.pairs()]
                if not value.complete:
                    call.arguments.append(UnknownValue(span))
            else:
                call.arguments.append(value)
        if self.library.before_call:
            self.library.before_call(call)
        return call

    def arguments_of(self, annotation: tree.Annotation, owner: Type | None) -> Invocation:
        """Evaluate the arguments of an annotation in a class."""
        scope = LexicalScope(self.symbols.unit(annotation.span.path), owner=owner)
        return self.invocation(annotation.span, annotation.arguments, scope)

    def evaluate_call(self, shape: tree.CallExpression, scope: LexicalScope) -> Value:
        callee, receiver = shape.callee, ABSENT
        if isinstance(callee, tree.MemberAccess):
            receiver = self.evaluate(callee.of, scope)
        elif isinstance(callee, tree.Name):
            holder = self.holder_of(callee.name, scope)
            receiver = holder if isinstance(holder, ObjectValue | Type) else ABSENT
        function = self.evaluate(callee, scope) if receiver is ABSENT else None
        call = self.invocation(shape.span, shape.arguments, scope)
        call.name, call.types = getattr(callee, "name", ""), shape.types
        if receiver is ABSENT:
            return self.apply(function, call)
        if isinstance(callee, tree.MemberAccess) and getattr(callee.of, "name", "") == SUPER and scope.owner:
            inherited = [member for member in scope.owner.find(call.name) if member.owner is not scope.owner]
            if found := best_overload(inherited, call):
                return self.call_declared(found, receiver, call)
            return self.call_external(f"{SUPER}.{call.name}", replace(call, receiver=receiver))
        if not isinstance(receiver, ChoiceValue):
            return self.send(receiver, call)
        return self.for_each_option(receiver, lambda option: self.send(option, call.sent_to(option, call.name)))

    def evaluate_new(self, shape: tree.New, scope: LexicalScope) -> Value:
        call = self.invocation(shape.span, shape.arguments, scope)
        kind, around = self.type_named(shape.type, scope), None
        if shape.body:  # An anonymous class sees the variables around it.
            holder = scope.owner.full_name if scope.owner else ""
            kind, around = Type(self.symbols, f"{holder}.", [(shape.body, scope.unit)]), scope
        made = self.instantiate(kind, call, around) if kind else self.new_external(shape.type, call)
        names = (field.name for field in (kind.fields() if kind else ()))
        for entry in shape.fields:
            value = self.evaluate(entry.value, scope)
            key = self.evaluate(entry.key, scope) if entry.key else next(names, None)
            self.set_index(made, key, value, entry.value.span)
        return made

    def new_external(self, name: str, call: Invocation) -> Value:
        """Construct a library's object, whose handler is listed as "new:Name"."""
        name = name.rpartition(".")[2]
        if (handler := self.library.calls.get(f"new:{name}")) and (made := handler(call)) is not ABSENT:
            return made
        return UnknownValue(call.span, self.library.aliases.get(name, name), call, exists=True, guards=self.guards)

    def evaluate_operation(self, shape: tree.OperatorExpression, scope: LexicalScope) -> Value:
        sign, span = shape.operator, shape.span
        if sign in ("&&", "||", "??"):
            return self._short_circuit(sign, shape.operands[0], shape.operands[1], scope)
        values = [self.evaluate(operand, scope) for operand in shape.operands]
        if sign == "concat":
            return concatenated(span, (self.as_text(value, span) for value in values))
        if sign in ("!", "!="):
            denied = values[0] if sign == "!" else map_options(partial(self.operate, "==", span), *values)
            return builtins.as_value(negated(self.truth(denied, span)))
        if len(values) == 1:
            return UnknownValue(span)
        return reduce(partial(map_options, partial(self.operate, sign, span)), values)

    def operate(self, sign: str, span: Span, left: Value, right: Value) -> Value:
        if sign == "==":
            return builtins.equal(span, left, right)
        if isinstance(left, int) and isinstance(right, int) and (sign == "+" or sign in _ARITHMETIC):
            return _ARITHMETIC.get(sign, operator.add)(left, right)
        if sign == "-" and isinstance(left, TableValue):
            return copied(builtins.difference(span, left, right), self.guards)
        if sign == "+" and (isinstance(left, TableValue) or isinstance(right, TableValue)):
            return replace(builtins.merged(span, left, right), guards=self.guards)
        if sign == "+" and (isinstance(left, Text) or isinstance(right, Text)):
            return concatenated(span, (self.as_text(left, span), self.as_text(right, span)))
        return UnknownValue(span)

    def _short_circuit(self, sign: str, left: Shape, right: Shape, scope: LexicalScope) -> Value:
        first, second = self.evaluate(left, scope), partial(self.evaluate, right, scope)
        if sign == "??":
            return self.when(map_options(builtins.is_null, first), left.span, second, lambda: first)
        test = self.truth(first, left.span)
        if isinstance(first, UnknownValue) and "" not in self.FALSY:  # In such a language the operands are booleans.
            first = sign == "||"
        return self.branch(negated(test) if sign == "||" else test, second, lambda: first)

    def evaluate_assign(self, shape: tree.Assign, scope: LexicalScope) -> Value:
        value = self.evaluate(shape.value, scope)
        self.assign(shape.target, value, scope, shape.declares, shape.span)
        return value

    def assign(self, target: Shape, value: Value, scope: LexicalScope, declares: bool, span: Span) -> None:
        if isinstance(target, tree.Name):
            holder = None if declares else self.holder_of(target.name, scope)
            if declares:
                scope.entries[target.name] = value
            elif holder is None:
                self.set_global(target.name, value, scope)
            elif isinstance(holder, LexicalScope):
                self.store(holder, target.name, value)
            else:
                self.set_member(holder, target.name, value, span)
        elif isinstance(target, tree.MemberAccess):
            holder = self.evaluate(target.of, scope)
            self.for_each_option(holder, lambda option: self.set_member(option, target.name, value, span))
        elif isinstance(target, tree.Index):
            holder, key = self.evaluate(target.of, scope), target.key and self.evaluate(target.key, scope)
            if holder is None:
                self.assign(target.of, holder := TableValue(span, guards=self.guards), scope, False, span)
            self.for_each_option(holder, lambda option: self.set_index(option, key, value, span))
        elif isinstance(target, tree.Collection):
            for position, entry in enumerate(target.entries):
                key = self.evaluate(entry.key, scope) if entry.key else position
                self.assign(entry.value, map_options(partial(self._part, key, span), value), scope, declares, span)

    def _part(self, key: Value, span: Span, whole: Value) -> Value:
        """Return one part of a value that is destructured. Of a library's results, the first stands for the call."""
        if isinstance(whole, TableValue):
            return self.index(whole, key, span)
        return whole if key == 0 else UnknownValue(span)

    def set_global(self, name: str, value: Value, scope: LexicalScope) -> None:
        """Assign to a name that no scope has."""
        found = self.symbols.loose(name, scope.unit)
        if found and isinstance(found.shape, tree.Variable):
            self.store(self.statics, found.shape, value, self.value_of(found, None, found.shape.span))
        else:
            self.store(scope, name, value)

    def evaluate_block(self, shape: tree.StatementBlock, scope: LexicalScope) -> Value:
        inner = self.inside(scope) if shape.scoped else scope
        if shape.breakable:
            return self.catching(("break",), lambda: self.evaluate(replace(shape, breakable=False), inner))
        value = None
        for function in shape.functions:
            inner.entries[function.name] = FunctionValue(function, inner)
        for item in shape.items:
            value = self.evaluate(item, inner)
        return value

    def inside(self, scope: LexicalScope) -> LexicalScope:
        return LexicalScope(scope.unit, scope, scope.this, scope.owner, self.guards)

    def evaluate_if(self, shape: tree.If, scope: LexicalScope) -> Value:
        def run(side: Shape | None) -> Value:
            if side is None:
                return None
            self.branches_taken[side.span] = True
            return self.evaluate(side, scope)

        test = self.truth(self.evaluate(shape.test, scope), shape.test.span)
        for side in filter(None, (shape.then, shape.otherwise)):
            self.branches_taken.setdefault(side.span, False)
        return self.branch(test, partial(run, shape.then), partial(run, shape.otherwise))

    def evaluate_each(self, shape: tree.Each, scope: LexicalScope) -> Value:
        def turn(key: Value, item: Value) -> Value:
            inner = self.inside(scope) if scope.unit.HAS_BLOCK_SCOPE else scope
            item = self.pair(key, item, shape.span) if scope.unit.LOOPS_GIVE_PAIRS else item
            for target, value in ((shape.key, key), (shape.item, item)):
                if target:
                    self.assign(target, value, inner, True, shape.span)
            return self.catching(("continue",), lambda: self.evaluate(shape.body, inner))

        over = self.evaluate(shape.over, scope)
        self.catching(("break",), lambda: self.each(over, turn, shape.over.span))

    def evaluate_while(self, shape: tree.While, scope: LexicalScope) -> Value:
        def turn() -> None:
            self.catching(("continue",), lambda: self.evaluate(shape.body, scope))
            if shape.step:
                self.evaluate(shape.step, scope)

        def turns() -> None:
            for _ in range(1 if isinstance(shape.test, tree.Const) else MAX_TURNS):
                test = self.decided(self.truth(self.evaluate(shape.test, scope), shape.test.span))
                self.branch(test, turn)
                if test is not True:
                    return

        self.catching(("break",), turns)

    def evaluate_jump(self, shape: tree.JumpStatement, scope: LexicalScope) -> Value:
        value = self.evaluate(shape.value, scope) if shape.value else None
        if shape.kind == "throw":
            raise CodeThrew
        return self.jump(shape.kind, value)
