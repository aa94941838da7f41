"""Model Go's packages, zero values, structs and embedded fields."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.languages.go_functions import FUNCTIONS, HEADER_METHODS
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.text_builder import TextBuilder
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    options,
)
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.go import IS_NIL, Go, package_name
from embedlint.parsers.shapes.tree import ClassDefinition, Variable
from embedlint.parsers.shapes.unit import Unit, namespace_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

UNDERLYING = "<value>"  # of a named function type with methods
_ZERO = {"bool": False, "int": 0, "error": None}
_BUILDERS = ("strings.Builder", "bytes.Buffer")
_LOGGING_PACKAGE = re.compile(r"(?:^|\W)log(?:ger|ging)?$")
_LOGGING_FUNCTION = re.compile(r"(?:Trace|Debug|Info|Warn|Warning|Error)(?:f|ln|w|WithFields)?|Is[A-Z]\w*|\w+Context")


class GoSymbols(Symbols):
    """A name is looked for in one folder only."""

    def __init__(self, project: Project, paths: Sequence[str], folder: str) -> None:
        super().__init__(project, Go, paths)
        found = re.search(r"(?m)^module\s+\"?([^\s\"]+)", project.read(join(folder, "go.mod")).text)
        self.module, self.folder = found[1] if found else "", folder

    @cached_property
    def _namespaces(self) -> dict[str, str]:
        return {path: namespace_of(folder_of(path)) for path in self.paths}

    @kept_on_owner
    def imported(self, path: str) -> str | None:
        """Return the namespace of an import, if it is the project's."""
        is_own = self.module and f"{path}/".startswith(f"{self.module}/")
        return namespace_of(join(self.folder, path[len(self.module) + 1 :])) if is_own else None

    @kept_on_owner
    def within(self, namespace: str, name: str) -> list[Declared]:
        units = (self.unit(path) for path in self.files_declaring(name) if self._namespaces[path] == namespace)
        found = ((holder, Declared(shape, unit)) for unit in units for holder, shape in unit.declarations)
        return [declared for holder, declared in found if (holder, declared.shape.name) == (namespace, name)]

    @kept_on_owner
    def exactly(self, full_name: str) -> Type | None:
        namespace, _, name = full_name.rpartition(".")
        parts = [(shape, unit) for shape, unit, _ in self.within(namespace, name) if isinstance(shape, ClassDefinition)]
        return Type(self, full_name, parts) if parts else None

    def type(self, name: str, unit: Unit, within: str = "") -> Type | None:
        package, _, short = name.rpartition(".")
        namespace = self.imported(unit.imports.get(package, "")) if package else unit.namespace
        return self.exactly(f"{namespace}.{short}") if namespace else None

    def loose(self, name: str, unit: Unit | None = None) -> Declared | None:
        found = self.within(unit.namespace, name) if unit else []
        return next((declared for declared in found if not isinstance(declared.shape, ClassDefinition)), None)


@dataclass(eq=False)
class GoPackage(LibraryObject):
    evaluator: GoEvaluator
    namespace: str
    span: Span

    def member(self, name: str) -> Value:
        return self.evaluator.in_package(self.namespace, name, self.span)

    def receive(self, call: Invocation) -> Value:
        # A project's own logger sets no header, and following it can take half of a request's steps.
        if _LOGGING_FUNCTION.fullmatch(call.name) and _LOGGING_PACKAGE.search(self.namespace):
            return UnknownValue(call.span)
        return self.evaluator.apply(self.member(call.name), call)


class _NilTable(TableValue):
    """This is the zero value of a slice or a map. Once other code may have filled it, it is not nil."""


class GoEvaluator(GenericEvaluator):
    HAS_IMPLICIT_THIS = False
    TABLE_METHODS = {**GenericEvaluator.TABLE_METHODS, **HEADER_METHODS}
    CALLS = FUNCTIONS
    symbols: GoSymbols

    def __init__(self, symbols: GoSymbols, span: Span) -> None:
        super().__init__(symbols, span)
        self.generated: dict[tuple[str, str], Value] = {}  # what a code generator declares, by namespace and name
        self._pointed_to: set[ObjectValue] = set()

    def in_package(self, namespace: str, name: str, span: Span) -> Value:
        if (namespace, name) in self.generated:
            return self.generated[namespace, name]
        found = self.symbols.within(namespace, name)
        return self.value_of(found[0], None, span) if found else UnknownValue(span, name)

    def global_name(self, name: str, scope: LexicalScope, span: Span) -> Value:
        if path := scope.unit.imports.get(name):
            namespace = self.symbols.imported(path)
            return GoPackage(self, namespace, span) if namespace else UnknownValue(span, package_name(path))
        return self.in_package(scope.unit.namespace, name, span)

    def default_value(self, variable: Variable, scope: LexicalScope, holder: ObjectValue | None) -> Value:
        """Return the type's zero value, unless this is a parameter or unfollowed code may have filled it."""
        is_zero = not holder.is_open if holder else scope.parent and "parameter" not in variable.modifiers
        kind, span = variable.type, variable.span
        if kind in _BUILDERS:
            return TextBuilder(self, None if is_zero else UnknownValue(span), span)
        if kind.startswith(("[]", "map[")):
            return _NilTable(span, guards=self.guards, complete=bool(is_zero))
        if is_zero and (kind in _ZERO or kind == "string"):
            return _ZERO.get(kind, Text("", span))
        value = super().default_value(variable, scope, holder)
        if isinstance(value, ObjectValue):
            value.is_open, value.guards = not is_zero, self.guards
            return value if "struct_type" in value.type.modifiers else UnknownValue(span)
        return value

    def new_external(self, name: str, call: Invocation) -> Value:
        if name == "http.Header":
            return TableValue(call.span, guards=self.guards)
        return TextBuilder(self, None, call.span) if name in _BUILDERS else super().new_external(name, call)

    def _copied(self, value: Value) -> Value:
        """Copy a struct. One that a pointer was taken to stands for that pointer from then on, and is shared."""
        is_struct = isinstance(value, ObjectValue) and not value.is_open and value not in self._pointed_to
        return self._copy_of(value) if is_struct else value

    def _copy_of(self, struct: ObjectValue) -> ObjectValue:
        self.step()
        fields = {name: self._copied(value) for name, value in struct.entries.items()}
        return replace(struct, entries=fields, guards=self.guards)

    def evaluate_operation(self, shape: tree.OperatorExpression, scope: LexicalScope) -> Value:
        if shape.operator not in ("&", "*") or len(shape.operands) > 1:
            return super().evaluate_operation(shape, scope)
        value = self.evaluate(shape.operands[0], scope)
        if shape.operator == "*":
            return self._copy_of(value) if isinstance(value, ObjectValue) else value
        self._pointed_to.update(option for option in options(value) if isinstance(option, ObjectValue))
        return value

    def assign(self, target: tree.Shape, value: Value, scope: LexicalScope, declares: bool, span: Span) -> None:
        if not isinstance(target, tree.OperatorExpression):
            super().assign(target, self._copied(value), scope, declares, span)
        elif isinstance(struct := self.evaluate(target.operands[0], scope), ObjectValue):
            for field in struct.type.fields():
                self.set_member(struct, field.name, self.member(value, field.name, span), span)
        else:
            self.assign(target.operands[0], value, scope, declares, span)

    def _bind(self, function: tree.FunctionDefinition, call: Invocation, scope: LexicalScope) -> None:
        if "pointer" in function.modifiers and isinstance(scope.this, ObjectValue):
            self._pointed_to.add(scope.this)
        elif function.receiver and isinstance(scope.this, ObjectValue) and not scope.this.is_open:
            scope.this = self._copy_of(scope.this)
        super()._bind(function, replace(call, arguments=list(map(self._copied, call.arguments))), scope)

    def _embedding(self, value: Value, name: str, depth: int = 0) -> Value:
        """Return the object that has a member: this one, one that it embeds, or else an embedded library object."""

        def has_member(holder: Value) -> bool:
            return isinstance(holder, ObjectValue) and bool(name in holder.entries or holder.find(name))

        if not isinstance(value, ObjectValue) or has_member(value) or depth > 4:
            return value
        fields = _embedded_fields(value.type)
        inner = [self._embedding(self.value_of(member, value, value.span), name, depth + 1) for member in fields]
        modelled = (embedded for embedded in inner if isinstance(embedded, LibraryObject))
        return [*filter(has_member, inner), *modelled, *inner, value][0]

    def member(self, value: Value, name: str, span: Span) -> Value:
        return super().member(self._embedding(value, name), name, span)

    def index(self, holder: Value, key: Value, span: Span) -> Value:
        """Read an entry. After a function, the brackets hold a type argument instead."""
        return holder if isinstance(holder, FunctionValue) else super().index(holder, key, span)

    def operate(self, sign: str, span: Span, left: Value, right: Value) -> Value:
        """An entry that a map lacks is read as `None`, and is the zero value of the other side's type."""
        if sign == IS_NIL:
            return left.complete if isinstance(left, _NilTable) else builtins.equal(span, left, None)
        zero_values = {Text: Text("", span), bool: False, int: 0}
        left = zero_values.get(type(right)) if left is None else left
        right = zero_values.get(type(left)) if right is None else right
        return super().operate(sign, span, left, right)

    def set_member(self, holder: Value, name: str, value: Value, span: Span) -> None:
        if not isinstance(holder, GoPackage):
            super().set_member(self._embedding(holder, name), name, value, span)
        elif found := self.symbols.within(holder.namespace, name):
            self.store(self.statics, found[0].shape, value, UnknownValue(span))

    def send(self, receiver: Value, call: Invocation) -> Value:
        return super().send(self._embedding(receiver, call.name), call)

    def apply(self, callee: Value, call: Invocation) -> Value:
        if isinstance(callee, Type):  # a conversion
            has_methods = isinstance(call.get(0), FunctionValue) and callee.members
            return ObjectValue(callee, call.span, {UNDERLYING: call.get(0)}) if has_methods else call.get(0)
        return super().apply(callee.entries.get(UNDERLYING) if isinstance(callee, ObjectValue) else callee, call)


@kept_on_owner
def _embedded_fields(kind: Type) -> list[Declared]:
    return [found[0] for found in kind.members.values() if "embedded" in found[0].shape.modifiers]
