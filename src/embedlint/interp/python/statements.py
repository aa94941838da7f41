"""The evaluator's middle layer: statements. Under a condition that is not known, both branches are followed."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Sequence
from enum import Enum, auto

from embedlint.core.source import Span
from embedlint.interp.conditions import Open, Question, Test, all_of, any_of, negation
from embedlint.interp.python import methods
from embedlint.interp.python.expressions import Expressions
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    ExternalObject,
    ListValue,
    Maybe,
    ModelledObject,
    PythonClass,
    PythonFunction,
    PythonInstance,
    PythonScope,
    Value,
    certain_part,
    either,
    is_certain,
    items_of,
    options_of,
    truth,
)


class Exit(Enum):
    RETURN = auto()
    RAISE = auto()
    BREAK = auto()
    CONTINUE = auto()


_PLAIN_EXITS = {ast.Raise: Exit.RAISE, ast.Break: Exit.BREAK, ast.Continue: Exit.CONTINUE}


class Statements(Expressions):
    @abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom, scope: PythonScope) -> None: ...

    def decorate(self, decorator: Value, function: Value, span: Span) -> Value:
        return self.call(decorator, Arguments(span, [function]))

    def store_elsewhere(self, owner: Value, key: Value, value: Value, span: Span) -> None:
        """Handle `owner[key] = value`, where the owner is no container that is followed."""

    def run(self, body: Sequence[ast.stmt], scope: PythonScope) -> Exit | None:
        for node in body:
            self.step()
            handler = getattr(self, f"_run_{type(node).__name__.lower().removeprefix('async')}", None)
            if ending := handler(node, scope) if handler else _PLAIN_EXITS.get(type(node)):
                return ending
        return None

    def _run_expr(self, node: ast.Expr, scope: PythonScope) -> None:
        if not isinstance(node.value, ast.Constant):
            self.evaluate(node.value, scope)

    def _run_return(self, node: ast.Return, scope: PythonScope) -> Exit:
        scope.returns.append(self.evaluate(node.value, scope))
        for option in options_of(scope.returns[-1]):
            if isinstance(option, ModelledObject):
                option.returned_under.append(self.guards)
        return Exit.RETURN

    def _run_import(self, node: ast.Import | ast.ImportFrom, scope: PythonScope) -> None:
        self.import_names(node, scope)

    _run_importfrom = _run_import

    def _run_functiondef(self, node: ast.FunctionDef, scope: PythonScope) -> None:
        function: Value = PythonFunction(node, scope)
        for decorator in reversed(node.decorator_list):
            function = self.decorate(self.evaluate(decorator, scope), function, scope.module.span(decorator))
        scope.names[node.name] = function

    def bind(self, function: PythonFunction, call: Arguments) -> dict[str, Value]:
        signature = function.node.args
        given = Arguments(call.span, [*function.bound, *call.positional], call.named)
        ordered = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(ordered) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
        names, absent = dict[str, Value](), PythonInstance()
        for index, (parameter, default) in enumerate(zip([*ordered, *signature.kwonlyargs], defaults, strict=True)):
            value = given.get(index if index < len(ordered) else None, parameter.arg, absent)
            if value is absent:
                value = self.evaluate(default, function.scope) if default else UNKNOWN
            names[parameter.arg] = value
        if signature.vararg:
            names[signature.vararg.arg] = ListValue(given.positional[len(ordered) :])
        if signature.kwarg:
            rest = {name: value for name, value in call.named.items() if name not in names}
            names[signature.kwarg.arg] = methods.update(DictValue(call.span), Arguments(call.span, [], rest), ())
        return names

    def _run_classdef(self, node: ast.ClassDef, scope: PythonScope) -> None:
        scope.names[node.name] = PythonClass(node, scope)

    def _run_assign(self, node: ast.Assign, scope: PythonScope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope, node)

    def _run_annassign(self, node: ast.AnnAssign, scope: PythonScope) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value, scope), scope, node)

    def _run_augassign(self, node: ast.AugAssign, scope: PythonScope) -> None:
        value = self.operate(self.evaluate(node.target, scope), self.evaluate(node.value, scope), node, scope)
        self.assign(node.target, value, scope, node)

    def assign(self, target: ast.expr, value: Value, scope: PythonScope, statement: ast.stmt | ast.expr) -> None:
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, ListValue) and len(value) == len(target.elts)
            for index, part in enumerate(target.elts):
                self.assign(part, methods.indexed(value, index) if fits else UNKNOWN, scope, statement)
        elif isinstance(target, ast.Attribute):
            for owner in options_of(self.evaluate(target.value, scope)):
                self.set_attribute(owner, target.attr, value)
        elif isinstance(target, ast.Subscript):
            key, span = self.evaluate(target.slice, scope), scope.module.span(statement)
            for owner in options_of(self.evaluate(target.value, scope)):
                self._store(owner, key, value, span)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, PythonInstance | ExternalObject | ModelledObject):
            is_sure = is_certain(owner.guards, self.guards)
            owner.attributes[name] = value if is_sure else either([owner.attributes.get(name, UNKNOWN), value])

    def _store(self, owner: Value, key: Value, value: Value, span: Span) -> None:
        if isinstance(owner, ModelledObject):
            owner.call("__setitem__", Arguments(span, [key, value]), self.guards)
        elif isinstance(owner, DictValue):
            owner.put(key, value, self.guards)
        elif isinstance(owner, ListValue):
            owner[:] = [*map(Maybe, owner), *map(Maybe, items_of(value) if isinstance(value, ListValue) else [value])]
        else:
            self.store_elsewhere(owner, key, value, span)

    def _run_delete(self, node: ast.Delete, scope: PythonScope) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                call = Arguments(scope.module.span(node), [self.evaluate(target.slice, scope)])
                self.call_method(self.evaluate(target.value, scope), "pop", call)

    def _run_if(self, node: ast.If, scope: PythonScope) -> Exit | None:
        verdict = truth(self.evaluate(node.test, scope))
        if verdict is None and node.orelse and isinstance(node.orelse[-1], ast.Raise):
            verdict = True  # a branch that raises sends no page
        elif verdict is None and node.orelse and isinstance(node.body[-1], ast.Raise):
            verdict = False
        if verdict is not None:
            return self.run(node.body if verdict else node.orelse, scope)
        return self._fork([node.body, node.orelse], scope.module.span(node.test), scope)

    def _run_while(self, node: ast.While, scope: PythonScope) -> None:
        self._fork([node.body, []], scope.module.span(node.test), scope)

    def _run_match(self, node: ast.Match, scope: PythonScope) -> Exit | None:
        return self._fork([*(case.body for case in node.cases), []], scope.module.span(node.subject), scope)

    def _fork(self, branches: list[list[ast.stmt]], condition: Span, scope: PythonScope) -> Exit | None:
        before, guards = scope.names.copy(), self.guards
        self.step(len(before) // 20)
        outcomes = []
        staying: list[Test] = []  # the conditions under which each branch reaches the code after it
        may_have_left = False
        for branch, own_guards in zip(branches, _exclusive_guards(len(branches), condition), strict=True):
            scope.names, self.guards = before.copy(), (*guards, *own_guards)
            ending = self.run(branch, scope)
            outcomes.append((ending, scope.names))
            # A `raise` sends no page, so it does not count as leaving.
            may_have_left |= ending not in (None, Exit.RAISE) or len(self.guards) > len(guards) + len(own_guards)
            if ending is None:
                staying.append(all_of(self.guards[len(guards) :]))
        endings = [ending for ending, _ in outcomes]
        scope.escapes += [names for ending, names in outcomes if ending in (Exit.BREAK, Exit.CONTINUE)]
        scope.names = _merged([names for ending, names in outcomes if ending is None] or [before])
        stays = staying[0] if len(staying) == 1 else any_of(staying)
        self.guards = (*guards, stays) if may_have_left and not isinstance(stays, bool) else guards
        if None in endings:
            return None
        return next(ending for ending in (Exit.CONTINUE, Exit.BREAK, Exit.RETURN, Exit.RAISE) if ending in endings)

    def _run_for(self, node: ast.For, scope: PythonScope) -> Exit | None:
        guards, returns, outer_escapes = self.guards, len(scope.returns), scope.escapes
        scope.escapes, ending = [], None
        for item in items_of(self.evaluate(node.iter, scope)):
            self.assign(node.target, certain_part(item), scope, node)
            if isinstance(item, Maybe):
                self._fork([node.body, []], scope.module.span(node.iter), scope)
            elif (ending := self.run(node.body, scope)) not in (None, Exit.CONTINUE):
                break
        else:
            ending = self.run(node.orelse, scope)
        scope.names, scope.escapes = _merged([scope.names, *scope.escapes]), outer_escapes
        may_go_on = len(self.guards) > len(guards) and ending is Exit.RETURN
        if len(scope.returns) == returns:
            self.guards = guards
        return None if may_go_on or ending in (Exit.BREAK, Exit.CONTINUE) else ending

    def _run_with(self, node: ast.With, scope: PythonScope) -> Exit | None:
        for item in node.items:
            if item.optional_vars:
                self.assign(item.optional_vars, UNKNOWN, scope, node)
        return self.run(node.body, scope)

    def _run_try(self, node: ast.Try, scope: PythonScope) -> Exit | None:
        """Nothing is taken to fail."""
        ending = self.run([*node.body, *node.orelse], scope)
        return self.run(node.finalbody, scope) or ending


def _exclusive_guards(count: int, condition: Span) -> list[tuple[Open, ...]]:
    """Return the guards of each of several branches, of which exactly one runs."""
    questions = [Question(condition) for _ in range(count - 1)]
    passed_over = [negation(question) for question in questions]
    return [(*passed_over[:index], *questions[index : index + 1]) for index in range(count)]


def _merged(versions: list[dict[str, Value]]) -> dict[str, Value]:
    """A name that only some branches bind is a `Maybe`."""
    merged = versions[0]
    for other in versions[1:]:
        for name in [name for name in {**merged, **other} if merged.get(name, merged) is not other.get(name, other)]:
            values = [names[name] for names in (merged, other) if name in names]
            value = either(map(certain_part, values))
            merged[name] = Maybe(value) if len(values) == 1 or any(isinstance(v, Maybe) for v in values) else value
    return merged
