"""Model PHP's names, arrays, callables, constants and included files."""

from __future__ import annotations

import fnmatch
from dataclasses import replace
from functools import cached_property, partial
from posixpath import commonpath

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.languages.php_functions import FUNCTIONS
from embedlint.interp.generic.state import CallBudgetExceeded
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.table_queries import making, mapped
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    deep_copied,
    either,
    map_options,
    string,
    table_of,
)
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.php import CAPTURE, LOOSELY_EQUAL, Php
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

MAX_INCLUDE_DEPTH = 20

_CAPTURED = "<captured>"  # the entry of a closure's scope that holds the variables which it uses
_CONSTANTS = {"DIRECTORY_SEPARATOR": "/", "PHP_EOL": "\n", "PHP_SAPI": "fpm-fcgi"}


class PhpEvaluator(GenericEvaluator):
    FALSY = (None, False, "", "0", 0, ())
    HAS_IMPLICIT_THIS = False
    # An array has no methods, so a table that is sent one is a collection, or the argument of a function.
    TABLE_METHODS = {
        **GenericEvaluator.TABLE_METHODS,
        "map": mapped,
        "all": making(builtins.same),
        "sort": making(builtins.in_order),
        "<sort>": GenericEvaluator.TABLE_METHODS["sort"],
    }

    def __init__(self, project: Project, paths: list[str], folder: str, declared_in: str = "") -> None:
        super().__init__(Symbols(project, Php, paths), project.refer_to(declared_in or paths[0]).span(0, 0))
        self.globals = TableValue(self.span, complete=False)  # the variables of the top level, with their `$`
        self.memory = TableValue(self.span)  # constants, the files that were included, and what a framework keeps
        self.working_folder = folder
        self.including: list[str] = []

    def recall(self, *key: object) -> Value:
        return map_options(lambda option: None if option is ABSENT else option, self.memory.entries.get(key))

    def remember(self, *key: object, value: Value = True) -> None:
        self.store(self.memory, key, value, None)

    def global_name(self, name: str, scope: LexicalScope, span: Span) -> Value:
        if name.startswith("$"):
            return self.external(name, span)
        if name in ("self", "static"):
            own = scope.this.type if isinstance(scope.this, ObjectValue) else scope.this
            return (own if name == "static" and isinstance(own, Type) else scope.owner) or UnknownValue(span)
        if name in _CONSTANTS or ("constant", name) in self.memory.entries:
            return Text(_CONSTANTS[name], span) if name in _CONSTANTS else self.recall("constant", name)
        short = scope.unit.imports.get(name, name).rpartition(".")[2]
        is_function = short[:1].islower() or span.source.text[span.end : span.end + 1] == "("
        if kind := None if is_function else self.type_named(name, scope):
            return kind
        found = None if short in FUNCTIONS else self.symbols.loose(short, scope.unit)
        if found:
            return self.value_of(found, None, span)
        return self.external(short.lower() if is_function else short, span)

    def assign(self, target: tree.Shape, value: Value, scope: LexicalScope, declares: bool, span: Span) -> None:
        """Assign a value. An array is a value, so it is copied, and storing into a new variable makes one."""
        value = deep_copied(value, self.guards)
        if isinstance(target, tree.Index) and isinstance(target.of, tree.Name):
            if target.key and target.of.name == "$GLOBALS":
                self.store(self.globals, f"${string(self.evaluate(target.key, scope))}", value)
                return
            if target.of.name[1:2] != "_" and not self.holder_of(target.of.name, scope):
                super().assign(target.of, TableValue(span, guards=self.guards), scope, False, span)
        super().assign(target, value, scope, declares and isinstance(target, tree.Name), span)

    def _bind(self, function: tree.FunctionDefinition, call: Invocation, scope: LexicalScope) -> None:
        """An array is copied unless it is passed by reference. Each call of a closure starts from what it captured."""
        captured = scope.parent.entries.get(_CAPTURED, {}) if scope.parent else {}
        scope.entries |= {name: deep_copied(value, self.guards) for name, value in captured.items()}
        super()._bind(function, call, scope)
        for parameter in function.parameters:
            if "ref" not in parameter.modifiers:
                scope.entries[parameter.name] = deep_copied(scope.entries[parameter.name], self.guards)

    def evaluate_call(self, shape: tree.CallExpression, scope: LexicalScope) -> Value:
        if getattr(shape.callee, "name", "") != "unset":
            return super().evaluate_call(shape, scope)
        for target in (argument.value for argument in shape.arguments):
            key = self.evaluate(target.key, scope) if isinstance(target, tree.Index) and target.key else None
            self.call_external("unset", Invocation(shape.span, [key], name="unset"))
            if isinstance(target, tree.Index) and isinstance(key, UnknownValue):
                self.invoke_method(self.evaluate(target.of, scope), "pop", shape.span, key)
            elif isinstance(target, tree.Name) and target.name not in scope.entries:  # A global itself stays.
                scope.entries[target.name] = None
            elif isinstance(target, tree.Index | tree.Name):
                super().assign(target, ABSENT, scope, False, shape.span)
        return None

    def class_of(self, value: Value) -> Type | None:
        """Return the project's class that an object, `Name::class` or a string stands for."""
        if isinstance(value, Text):
            name = value.value.strip("\\").replace("\\", ".")
            return self.symbols.type(name, self.symbols.unit(self.symbols.paths[0]), ".")
        if isinstance(value, ObjectValue):
            return value.type
        return value if isinstance(value, Type) else None

    def make(self, value: Value, span: Span) -> Value:
        """Construct the class that a value names, as a service container does."""
        kind = None if isinstance(value, ObjectValue) else self.class_of(value)
        return self.instantiate(kind, Invocation(span)) if kind else value

    def apply(self, callee: Value, call: Invocation) -> Value:
        """Call a callable, which may also be a function's name or a pair of an object and a method's name."""
        if isinstance(callee, TableValue) and list(callee.entries) == [0, 1]:
            owner, method = callee.entries.values()
            receiver = self.class_of(owner) if isinstance(owner, Text) else owner
            return self.send(receiver, replace(call, name=string(method)))
        if isinstance(callee, Text):
            owner, _, name = callee.value.rpartition("::")
            if owner:
                return self.send(self.class_of(Text(owner, call.span)), replace(call, name=name))
            found = self.symbols.loose(name.rpartition("\\")[2])
            callee = self.value_of(found, None, call.span) if found else self.external(name, call.span)
        if isinstance(callee, ObjectValue):
            return self.invoke_method(callee, "__invoke", call.span, *call.arguments)
        return super().apply(callee, call)

    def new(self, call: Invocation) -> Value:
        named, given = call.get(0), call.without_first()
        if kind := self.class_of(named):
            return self.instantiate(kind, given)
        return self.new_external(named.name, given) if isinstance(named, UnknownValue) else UnknownValue(call.span)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return grouped((path.rpartition("/")[2], path) for path in self.symbols.paths)

    def locate(self, written: str, holder: str) -> str | None:
        """Find an included file. If the start of its path is unknown or a server's, take the nearest with that end."""
        for folder in ("",) if written.startswith("/") else (self.working_folder, folder_of(holder)):
            if (path := join(folder, written)) in self.project.files:
                return path
        tail = [segment for segment in written.rpartition(HOLE)[2].split("/") if segment not in ("", ".", "..")]
        namesakes, ending = self._by_name.get("".join(tail[-1:]), []), "/".join(["", *tail])
        fitting = [path for path in namesakes if f"/{path}".endswith(ending) or f"/{written}".endswith(f"/{path}")]
        return max(fitting, key=lambda path: len(commonpath([path, holder])), default=None)

    def load(self, path: str, around: LexicalScope | None = None, once: bool = False) -> Value:
        """Run a file with the variables of the code that includes it, and with its own budget of steps."""

        def run() -> Value:
            unit, share = self.symbols.unit(path), self.call_steps_left
            is_followed_whole = self.library.is_relevant(unit, None) or not self.call_stack
            self.call_steps_left = self.steps_left if is_followed_whole else self.call_budget
            scope = replace(around, unit=unit) if around else LexicalScope(unit, entries=self.globals.entries)
            self.remember("included", path)
            self.including.append(path)
            try:
                return self.run_file(unit, scope)
            except CallBudgetExceeded:
                self.cut_short.add(unit.body.span)
                return UnknownValue(unit.body.span)
            finally:
                self.including.pop()
                self.call_steps_left = share

        if path in self.including or len(self.including) > MAX_INCLUDE_DEPTH or path not in self.project.files:
            return UnknownValue(self.span)
        result = self.when(once and self.recall("included", path), self.span, lambda: None, run)
        return None if result is ABSENT else result

    def _define(self, call: Invocation) -> None:
        name = string(call.get(0))
        define = partial(self.remember, "constant", name, value=call.get(1))
        self.when(self._is_defined(call), call.span, lambda: None, define)
        self.remember("defined", name)

    def _is_defined(self, call: Invocation) -> Value:
        return self.recall("defined", string(call.get(0))) or (self.symbols.loose(string(call.get(0))) is not None)

    def _exists(self, call: Invocation) -> Value:
        """A file that the repository lacks may still be deployed."""
        unknown = UnknownValue(call.span)
        return map_options(lambda name: bool(self.locate(string(name), call.span.path)) or unknown, call.get(0))

    def _glob(self, call: Invocation) -> Value:
        pattern = join("", string(call.get(0)))
        found = [path for path in fnmatch.filter(self.symbols.paths, pattern) if path.count("/") == pattern.count("/")]
        paths = [Text(f"/{path}", call.span) for path in found]
        return table_of(call.span, paths) if paths else UnknownValue(call.span)

    def _is_folder(self, call: Invocation) -> Value:
        return join("", string(call.get(0))) in self.project.folders or UnknownValue(call.span)

    def _is_declared(self, call: Invocation) -> Value:
        name = string(call.get(0)).rpartition("\\")[2]
        is_own = isinstance(call.get(0), Type) or self.symbols.declared(name)
        return True if is_own or name in self.library.calls else UnknownValue(call.span)

    def _clone(self, call: Invocation) -> Value:
        """A library's object is shared with its clone."""
        original = call.get(0)
        if not isinstance(original, ObjectValue):
            return original
        entries = {name: deep_copied(value, self.guards) for name, value in original.entries.items()}
        return replace(original, entries=entries, guards=self.guards)

    def _capture(self, call: Invocation) -> Value:
        closure, *values = call.arguments
        names = (entry.value.span.text for entry in call.written[1:])
        used = {name: deep_copied(value, self.guards) for name, value in zip(names, values, strict=True)}
        return replace(closure, scope=replace(closure.scope, parent=None, entries={_CAPTURED: used}))

    def _global(self, call: Invocation) -> Value:
        return self.index(self.globals, Text(f"${string(call.get(0))}", call.span), call.span)

    def visit(self, function: Value, key: Value, item: Value, span: Span) -> Value:
        """A callback gets the item first. A built-in function such as `trim` gets nothing else."""
        is_built_in = isinstance(function, Text | UnknownValue)
        return self.invoke(function, span, item) if is_built_in else self.invoke(function, span, item, key)

    def operate(self, sign: str, span: Span, left: Value, right: Value) -> Value:
        """The union of two arrays keeps the entries of the first."""
        if sign == LOOSELY_EQUAL:
            return self._loosely_equal(span, left, right)
        if sign == "+" and TableValue in (type(left), type(right)):
            return builtins.overlaid(span, left, right, left)
        return super().operate(sign, span, left, right)

    def _loosely_equal(self, span: Span, left: Value, right: Value) -> Value:
        """A boolean is compared with the truth of the other side, and a string with its text."""
        kinds = {type(left), type(right)}
        if ABSENT in (left, right):  # an item that a list may lack
            return False
        if bool in kinds or kinds == {int, type(None)}:
            is_true = self.truth(right, span)
            return either(self.truth(left, span), builtins.as_value(is_true), builtins.as_value(negated(is_true)))
        if len(kinds) == 2 and Text in kinds and kinds <= {Text, int, type(None)}:
            left, right = Text(string(left), span), Text(string(right), span)
        return builtins.equal(span, left, right)

    def _in_array(self, call: Invocation) -> Value:
        is_equal = builtins.equal if call.get(2, "$strict") else self._loosely_equal
        return map_options(partial(builtins.contains, call.span, is_equal=is_equal), call.get(1), call.get(0))

    def as_text(self, value: Value, span: Span) -> Value:
        def spelled(option: Value) -> Value:
            return Text("1" if option else "", span) if isinstance(option, bool) else option

        return super().as_text(map_options(spelled, value), span)

    CALLS = {
        **FUNCTIONS,
        CAPTURE: _capture,
        "new": new,
        "clone": _clone,
        "in_array": _in_array,
        "define": _define,
        "defined": _is_defined,
        "file_exists is_file is_readable": _exists,
        "is_dir": _is_folder,
        "glob": _glob,
        "function_exists class_exists": _is_declared,
        "$GLOBALS.[]": _global,
    }
