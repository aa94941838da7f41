"""This module puts the evaluator together from its parts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from tree_sitter import Node

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown, Value
from embedlint.interp.environment import Environment
from embedlint.interp.js import expressions, jsx, loops, modules, operators, statements
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.files import Files
from embedlint.interp.js.formats import from_value, to_value
from embedlint.interp.js.functions import construct, invoke
from embedlint.interp.js.machine import Call, Hooks, Machine, Native
from embedlint.interp.js.members import MAX_PATH, get_member
from embedlint.interp.js.modules import Module, run_module
from embedlint.interp.js.objects import ABSENT, Arr, Box, Callee, Choice, Closure, EffortExceeded, External, Scope, Val
from embedlint.interp.js.standard import call_builtin, call_on_function, call_unknown
from embedlint.parsers.javascript import Code

_GLOBAL_OBJECT = ("globalThis", "window", "self", "global")
# Vite's build mode in production.
_BUILD_MODE: dict[str, str | bool] = {"MODE": "production", "DEV": False, "PROD": True}
_ENVIRONMENTS = (("process", "env"), ("import.meta", "env"), ("Bun", "env"))


class Evaluator(Machine):
    """This is one run of a program. Modules are shared within it, and nothing is shared with another."""

    expressions: ClassVar = {**expressions.HANDLERS, **operators.HANDLERS, **jsx.HANDLERS}
    statements: ClassVar = {**statements.HANDLERS, **loops.HANDLERS, **modules.HANDLERS}

    def __init__(self, files: Files, hooks: Hooks | None = None) -> None:
        super().__init__(hooks or Hooks(), Source("", "").span())
        self.files = files
        self.environment = Environment(files.variables)
        self.loading: list[Code] = []  # the modules whose top level is running
        self._modules: dict[Source, Module] = {}
        self._packages: dict[str, External] = {}

    def module(self, source: Source) -> Module:
        """Return a file as a module, which `start` runs."""
        if source not in self._modules:
            self._modules[source] = Module(source.span(0, 0), self._start)
        return self._modules[source]

    def export(self, source: Source, name: str = "default") -> Val:
        """Run a module and return one of its exports. CommonJS's `module.exports` is the default."""
        return self.guarded(source.span(0, 0), partial(self.get, self.module(source), name, source.span(0, 0)))

    def run(self, function: Val, args: Sequence[Val], span: Span, this: Val = ABSENT) -> Val:
        """Call a function from Python, within the limits."""
        return self.guarded(span, partial(self.call, function, args, span, this))

    def script(self, code: Code, outer: Scope | None = None) -> Module:
        """Run code that is no file's whole module: it sees the variables of `outer`."""
        module = Module(
            code.source.span(code.offset, code.offset), lambda module: run_module(self, module, code, outer)
        )
        if not code.offset and not code.held_by and code is self.files.code(code.source):
            self._modules.setdefault(code.source, module)
        return module.start()

    @kept_on_owner
    def neighbour(self, code: Code) -> Module:
        """Return another script of the same page. Like a module, it runs on `start`."""
        if not code.offset and code is self.files.code(code.source):
            return self.module(code.source)
        return Module(code.source.span(code.offset, code.offset), partial(self._load, code=code))

    def expression(self, node: Node, code: Code, outer: Scope) -> Val:
        """Return the value of an expression that sees the variables of `outer`."""
        span = code.span(node)
        return self.guarded(span, partial(self.evaluate, node, Scope(code, span, outer, self.branch, None)))

    def value(self, value: Val, span: Span) -> Value:
        """Return a snapshot, as one of `core.values`."""
        return self.guarded(span, partial(to_value, self, value, span))

    def _start(self, module: Module) -> None:
        source = module.span.source
        if source.path.endswith(".json"):
            data = self.files.json(source)
            module.common.props["exports"] = from_value(data) if data else Unknown(module.span)
            return
        self._load(module, self.files.code(source))

    def _load(self, module: Module, code: Code) -> None:
        if self.has_effort_limit:
            raise EffortExceeded
        # A module runs once, whatever the branch that happens to need it first.
        before = self.branch, self.isolated, self.stack, self.running
        self.branch, self.isolated, self.stack, self.running = self.trunk, None, [], []
        self.loading.append(code)
        try:
            run_module(self, module, self.loading[-1])
        finally:
            self.loading.pop()
            self.branch, self.isolated, self.stack, self.running = before

    def load(self, specifier: str, span: Span) -> Box:
        if source := self.files.resolve(specifier, span.source):
            return self.module(source)
        name = specifier.removeprefix("node:")
        return self._packages.setdefault(name, External(span, name))

    def get(self, target: Val, name: str, span: Span) -> Val:
        if isinstance(target, Module):
            return Unknown(span) if name == "then" else target.export(self, name, span)
        if isinstance(target, External) and name not in target.props:
            if target is self.globals and name in _GLOBAL_OBJECT:
                return target
            if setting := self._setting(target, name, span):
                return setting
        return get_member(self, target, name, span)

    def _setting(self, target: External, name: str, span: Span) -> Val | None:
        """Return an environment variable, or a build mode."""
        if target.package in ("$app/environment", "$app/env") and name in ("dev", "building"):
            return Scalar(False, span)
        if not target.package and target.path in ((), ("import.meta",), ("process",)):
            return Scalar(False, span) if name == "dev" and target.path else None
        depth = 1 if "dynamic" in target.package else 0  # SvelteKit's dynamic variables are members of `env`
        is_sveltekit = target.package.startswith("$env/") and len(target.path) == depth
        if not (is_sveltekit or target.path in _ENVIRONMENTS or (target.package, target.path) == ("process", ("env",))):
            return None
        value: str | bool = self.environment.variable(name, span)
        if value == HOLE and name not in _BUILD_MODE:
            return Unknown(span)
        value = _BUILD_MODE[name] if value == HOLE else value
        return Text(value, span) if isinstance(value, str) else Scalar(value, span)

    def call(
        self, callee: Val, args: Sequence[Val], span: Span, this: Val = ABSENT, name: str = "", new: bool = False
    ) -> Val:
        self.spend(1)
        if isinstance(callee, Choice):
            return self.choose([partial(self.call, option, args, span, this, name, new) for option in callee.options])
        if is_nullish(callee):
            return Scalar(None, span)
        call = Call(self, callee, this, args, span, name, new)
        self.stack.append(span)
        result = self.hooks.overrides(call) or self._answer(call)
        self.stack.pop()
        return result

    def _answer(self, call: Call) -> Val:
        callee, this = call.callee, call.this
        if isinstance(callee, Closure):
            return construct(callee, call) if call.new or callee.is_class else invoke(callee, this, call)
        if isinstance(callee, Native):
            return callee.run(call)
        if call.name in ("call", "apply", "bind") and (
            isinstance(this, (Callee, External)) or (isinstance(this, Unknown) and isinstance(call.arg(0), Arr))
        ):
            return call_on_function(call)
        if result := call_builtin(call) or self.hooks.call(call):
            return result
        result = call_unknown(call)
        if isinstance(callee, External) and isinstance(result, Unknown) and len(callee.path) < MAX_PATH:
            result = External(call.span, callee.package, (*callee.path, "()"), callee)
            result.args = call.args
        return result
