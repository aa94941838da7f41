"""The evaluator's top layer: attributes, classes and calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from typing import TypeVar

from embedlint.core.values import HOLE, Text
from embedlint.interp.environment import Environment
from embedlint.interp.python import methods
from embedlint.interp.python.expressions import MAX_STEPS
from embedlint.interp.python.imports import Importing
from embedlint.interp.python.library import library
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    Either,
    ExternalObject,
    LimitError,
    ListValue,
    Maybe,
    ModelledObject,
    PythonClass,
    PythonFunction,
    PythonInstance,
    PythonScope,
    Super,
    Value,
    certain_part,
    class_of,
    either,
    options_of,
    string_of,
    unwrap,
)
from embedlint.project.files import Project

MAX_CALL_DEPTH = 24

_Result = TypeVar("_Result")


class Interpreter(Importing):
    def __init__(self, project: Project, eager_words: tuple[bytes, ...] = ()) -> None:
        super().__init__(project, eager_words)
        self.environment = Environment(project.settings.variables)
        self.known: dict[str, Value] = library(self.environment, lambda: self.guards)  # by dotted name
        self.made: list[ExternalObject] = []  # the results of calling libraries' classes and functions
        self.called: set[ast.AST] = set()
        self._stack: list[PythonFunction] = []
        self._has_overrun = False

    def attempt(self, work: Callable[[], _Result]) -> _Result | LimitError:
        """Run a piece of work within the limits. A `LimitError` is the result when it passes them."""
        # Otherwise one costly middleware would use up all the steps again for every route.
        self.steps_left = MAX_STEPS // 100 if self._has_overrun else MAX_STEPS
        try:
            return work()
        except (LimitError, RecursionError):
            self._has_overrun |= self.steps_left < 0
            return LimitError()
        finally:
            self.guards, self._stack = (), []

    def lookup(self, name: str, scope: PythonScope) -> Value:
        holder: PythonScope | None = scope
        while holder and name not in holder.names:
            holder = holder.parent
        if holder:
            return self.resolve(certain_part(holder.names[name]))
        if name in ("getattr", "hasattr", "setattr", "super"):
            return lambda call: self._reflect(name, call)
        return self.known.get(name, ExternalObject(name))

    def _reflect(self, function: str, call: Arguments) -> Value:
        if function == "super":
            method = next((method for method in reversed(self._stack) if method.owner and method.bound), None)
            return Either([]) if method is None else Super(method)
        owner, name = call.get(0), string_of(call.get(1))
        if function == "setattr":
            self.set_attribute(owner, name, call.get(2))
            return None
        if isinstance(owner, ModelledObject) and name != HOLE and (owner.lacks(name) or name in owner.attributes):
            return not owner.lacks(name) if function == "hasattr" else owner.attributes.get(name, call.get(2))
        if isinstance(owner, PythonScope) and name != HOLE and not isinstance(owner.names.get(name), Maybe):
            is_there = name in owner.names
            return is_there if function == "hasattr" else self.attribute(owner, name) if is_there else call.get(2)
        is_open = function == "hasattr" or HOLE in name or isinstance(owner, PythonScope)
        return UNKNOWN if is_open else self.attribute(owner, name)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, ExternalObject):
            dotted = f"{owner.name}.{name}"
            if dotted in self.known and name not in owner.attributes:
                return self.known[dotted]
            return owner.attributes.setdefault(name, ExternalObject(dotted[-200:], owner, guards=owner.guards))
        if isinstance(owner, PythonScope):
            return self.exported(owner, name)
        if isinstance(owner, PythonInstance) and name in owner.attributes:
            return owner.attributes[name]
        if isinstance(owner, PythonInstance | PythonClass):
            return self._member(owner, name, self.lineage(class_of(owner)))
        if isinstance(owner, Super):
            instance = owner.method.bound[0]
            lineage = self.lineage(class_of(instance))
            at = lineage.index(owner.method.owner) if owner.method.owner in lineage else len(lineage)
            return self._member(instance, name, lineage[at + 1 :])
        if isinstance(owner, Either):
            return either(self.attribute(option, name) for option in owner.options)
        return owner.attribute(name) if isinstance(owner, ModelledObject) else UNKNOWN

    def lineage(self, of: Value) -> list[PythonClass | ExternalObject]:
        """Return a class and its bases. A library's base is an `ExternalObject`."""
        if not isinstance(of, PythonClass):
            return [of] if isinstance(of, ExternalObject) else []
        if of.members is None:
            of.members, body = {}, PythonScope(of.scope.module, of.scope)
            bases = [base for node in of.node.bases for base in self.lineage(self.evaluate(node, of.scope))]
            of.lineage = [of, *reversed(dict.fromkeys(reversed(bases)))]
            outer, self.guards = self.guards, ()
            self.run(of.node.body, body)
            of.members, self.guards = body.names, outer
        return of.lineage

    def own_methods(self, of: Value, but: Container[str]) -> list[Value]:
        members = (
            pair for base in self.lineage(of) if isinstance(base, PythonClass) for pair in (base.members or {}).items()
        )
        return [unwrap(value)[0] for name, value in members if name not in but]

    def member_source(self, of: Value, name: str) -> str:
        """Return what a class body assigns to a name, as it is written, for a value that is not worth evaluating."""
        nodes = (node for base in self.lineage(of) if isinstance(base, PythonClass) for node in base.node.body)
        assigned = (node for node in nodes if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name)
        return next((ast.unparse(node.value) for node in assigned), "")

    def inherited(self, owner: Value, name: str) -> Value:
        """Return a member that none of the project's classes defines."""
        return self.attribute(owner.outside, name) if isinstance(owner, PythonInstance) and owner.outside else UNKNOWN

    def _member(self, owner: Value, name: str, lineage: list[PythonClass | ExternalObject]) -> Value:
        holder = definer(lineage, name)
        if holder is None:
            return self.inherited(owner, name)
        value = self.resolve(certain_part((holder.members or {})[name]))
        function, decorators = unwrap(value)
        kinds = {decorator.last_name for decorator in decorators}
        if not isinstance(function, PythonFunction) or "staticmethod" in kinds:
            return value
        is_bound = isinstance(owner, PythonInstance) or "classmethod" in kinds
        method = PythonFunction(function.node, function.scope, *([owner] if is_bound else []))
        method.owner = holder
        is_property = not kinds.isdisjoint(("property", "cached_property"))
        return self.call(method, Arguments(function.span)) if is_property else method

    def call_method(self, owner: Value, name: str, call: Arguments) -> Value:
        if isinstance(owner, Text):
            return methods.string_method(owner, name, call)
        if isinstance(owner, ListValue | DictValue):
            self.step(len(owner) // 20)
        if isinstance(owner, ListValue):
            return methods.list_method(owner, name, call, self.guards)
        if isinstance(owner, DictValue):
            return methods.dict_method(owner, name, call, self.guards)
        if isinstance(owner, ModelledObject):
            return owner.call(name, call, self.guards)
        if isinstance(owner, Either):
            return either([self.call_method(option, name, call) for option in owner.options])
        return self.call(self.attribute(owner, name), call)

    def call(self, callee: Value, call: Arguments) -> Value:
        if isinstance(callee, PythonFunction):
            return self._call_function(callee, call)
        if isinstance(callee, ExternalObject):
            return self._call_symbol(callee, call)
        if isinstance(callee, PythonClass):
            instance = PythonInstance(callee, self.guards)
            if bases := [base for base in self.lineage(callee) if isinstance(base, ExternalObject)]:
                if isinstance(made := self._call_symbol(bases[-1], call), ModelledObject):
                    return made
                instance.outside = made if isinstance(made, ExternalObject) else None
            self.call(self.attribute(instance, "__init__"), call)
            return instance
        if isinstance(callee, PythonInstance):
            return self.call(self.attribute(callee, "__call__"), call) if callee.of else UNKNOWN
        if isinstance(callee, Either):
            return either([self.call(option, call) for option in callee.options])
        return callee(call) if callable(callee) else UNKNOWN

    def _call_symbol(self, callee: ExternalObject, call: Arguments) -> Value:
        if callee.wrapped and callee.last_name not in ("wraps()", "method_decorator()"):
            view, decorators = unwrap(callee)
            result = self.call(view, call)
            for returned in options_of(result):
                if isinstance(returned, ModelledObject):
                    returned.decorators += decorators
            return result
        if callable(native := self.known.get(callee.name)):
            return native(call)
        result = ExternalObject(f"{callee.name}()", callee, call, self.guards)
        holder = callee.parent
        while holder and not (holder.call and holder.last_name[:1].isupper()):
            holder = holder.parent
        (holder.uses if holder else self.made).append(result)
        return result

    def _call_function(self, function: PythonFunction, call: Arguments) -> Value:
        if len(self._stack) >= MAX_CALL_DEPTH:
            raise LimitError
        is_recursive = sum(outer.node is function.node for outer in self._stack) > 2
        if is_recursive or (self._stack and not self.should_follow_call(function, call, self._stack[-1])):
            return UNKNOWN
        self.called.add(function.node)
        scope = PythonScope(function.scope.module, function.scope, self.bind(function, call))
        body, guards = function.node.body, self.guards
        self._stack.append(function)
        if isinstance(body, ast.expr):
            scope.returns.append(self.evaluate(body, scope))
        elif self.run(body, scope) is None:
            scope.returns.append(None)
        self._stack.pop()
        self.guards = guards
        return either(scope.returns)

    def should_follow_call(self, function: PythonFunction, call: Arguments, caller: PythonFunction) -> bool:
        return True


def definer(lineage: list[PythonClass | ExternalObject], name: str) -> PythonClass | None:
    return next((base for base in lineage if isinstance(base, PythonClass) and name in (base.members or ())), None)
