"""This module evaluates ES and CommonJS modules. An import is loaded when it is first read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.declarations import declared_by, exported_by
from embedlint.interp.js.functions import decorate
from embedlint.interp.js.machine import Call, Machine, Native
from embedlint.interp.js.objects import ABSENT, Box, EffortExceeded, External, Jump, Lazy, Obj, Scope, Val
from embedlint.interp.js.statements import hoist
from embedlint.interp.js.variables import read
from embedlint.parsers.javascript import Code, has_keyword, parts


class Module(Obj):
    """`import * as` and `import()` give this. `span.path` is its file, which does not run until `start`."""

    def __init__(self, span: Span, run: Callable[[Module], None]) -> None:
        super().__init__(span)
        self._run: Callable[[Module], None] | None = run
        self.scope: Scope | None = None
        self.common = Obj(span, {"exports": Obj(span)})  # CommonJS's `module`
        self.passes_on: list[Box] = []  # `export * from`

    def start(self) -> Module:
        run, self._run = self._run, None
        try:
            if run:
                run(self)
        except EffortExceeded:
            self._run = run
            raise
        return self

    @property
    def required(self) -> Val:
        """Return what `require` gives."""
        return self if self.start().props or self.passes_on else self.common.props["exports"]

    def own(self) -> Mapping[str, Val]:
        if isinstance(whole := self.required, Obj) and whole is not self:
            return whole.props
        found: dict[str, Val] = {}
        modules: list[Box] = [self]
        for module in modules:
            if isinstance(module, Module):
                modules += [other for other in module.start().passes_on if other not in modules]
                found |= {
                    name: value
                    for name, value in module.props.items()
                    if name not in found and (module is self or name != "default")
                }
            else:
                found[HOLE] = Unknown(self.span)
        return found

    def export(self, machine: Machine, name: str, span: Span) -> Val:
        if (whole := self.required) is not self:
            is_compiled = isinstance(whole, Obj) and "default" in whole.props
            return whole if name == "default" and not is_compiled else machine.get(whole, name, span)
        found = self._find(machine, name, span, set())
        return found.force() if isinstance(found, Lazy) else found or Unknown(span)

    def _find(self, machine: Machine, name: str, span: Span, seen: set[Box]) -> Val | None:
        seen.add(self)
        if name in self.start().props or name == "default":
            return self.props.get(name)
        modules = [module for module in self.passes_on if isinstance(module, Module) and module not in seen]
        # Those that never say the name come last, so that a barrel does not load them all.
        for module in sorted(modules, key=lambda module: name not in module.span.source.text):
            if (name in module.span.source.text or "export *" in module.span.source.text) and (
                found := module._find(machine, name, span, seen)
            ):
                return found
        return next((machine.get(other, name, span) for other in self.passes_on if isinstance(other, External)), None)


def run_module(machine: Machine, module: Module, code: Code, outer: Scope | None = None) -> None:
    span = code.span(code.root) if code.held_by else Span(code.source, code.offset, code.offset + len(code.text))
    scope = module.scope = Scope(code, span, outer, machine.branch, None)
    scope.props.update({HOLE: module, "this": machine.globals})
    if "exports" in code.text:
        scope.props.update(module=module.common, exports=module.common.props["exports"])
    scope.props["require"] = Native(span, _require)
    statements, start = parts(code.root), machine.branch
    hoist(machine, statements, scope)
    for statement in statements:
        if statement.type in ("import_statement", "export_statement"):
            _link(machine, statement, scope, module)

    def run(statement: Node) -> Val:
        jump = machine.execute(statement, scope)
        return ABSENT if jump is None or statement.has_error else Scalar(None, span)

    for statement in statements:
        if isinstance(machine.guarded(code.span(statement), partial(run, statement)), Scalar):
            break
    machine.guarded(span, partial(machine.returned, None, start, span))


def _require(call: Call) -> Val:
    specifier = call.string(0)
    module = call.machine.load(specifier, call.span) if specifier else Unknown(call.span)
    return module.required if isinstance(module, Module) else module


def _link(machine: Machine, statement: Node, scope: Scope, module: Module) -> None:
    """Bind the names that a statement imports or exports."""
    code, span = scope.code, scope.code.span(statement)
    if has_keyword(statement, "type"):
        return
    # TypeScript's `import name = require("…")` has its source in the clause.
    source = next(filter(None, (node.child_by_field_name("source") for node in (statement, *parts(statement)))), None)
    specifier = machine.guarded(span, partial(machine.evaluate, source, scope)) if source else None
    if not isinstance(specifier, Text):
        for name, exported in exported_by(code, statement):
            local = exported.node.child_by_field_name("name") or exported.node
            # An expression is unknown until its statement has run.
            is_variable = "identifier" in local.type
            module.props[name] = Lazy(span, partial(read, machine, local, scope)) if is_variable else Unknown(span)
        return
    other = machine.load(specifier.value, span)

    def linked(path: Sequence[str] | None, place: Span) -> Val:
        return Lazy(place, partial(machine.get, other, path[0], place)) if path else other

    for imported in declared_by(code, statement):
        scope.props[code.written(imported.name)] = linked(imported.path, code.span(imported.name))
    for name, exported in exported_by(code, statement):
        if name == "*":
            module.passes_on.append(other)
        else:
            module.props[name] = linked(exported.path, span)
    machine.hooks.imported(specifier, span)


def _export(machine: Machine, node: Node, scope: Scope) -> Jump | None:
    module = scope.props.get(HOLE)
    for decorator in node.children_by_field_name("decorator"):
        decorate(machine, decorator, scope)
    if declaration := node.child_by_field_name("declaration"):
        return machine.execute(declaration, scope)
    value = node.child_by_field_name("value") or (parts(node)[0] if has_keyword(node, "=") and parts(node) else None)
    if value is not None and isinstance(module, Module):
        module.props["default"] = machine.evaluate(value, scope)
    return None


HANDLERS = {"export_statement": _export}
