"""A framework's config file, evaluated as it is for production."""

from __future__ import annotations

from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrites,
)
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.interp.js.choices import either, is_nullish
from embedlint.interp.js.coercion import known, truth
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import Closure, External, Obj, Val, options_of

MAX_WRAPPERS = 40  # plugins and functions around one config


class FrameworkConfig:
    def __init__(self, runtime: Runtime, path: str | None, span: Span, phase: str = "") -> None:
        """A project may have no config file. One that exports a function gets `phase` as its argument."""
        self.runtime, self.path, self.span = runtime, path, span
        self._phase = phase
        self.fault_writes: HeaderWrites = ()  # what keeps its headers from being known
        self.value: Val = Obj(span)
        if path:
            self.value = self._unwrapped(runtime.export(runtime.project.read(path)), MAX_WRAPPERS)
            self.fault_writes += runtime.fault_writes(path)

    def _unwrapped(self, value: Val, depth: int) -> Val:
        """A plugin, as in `withPlugin(config)`, is taken to keep the config that it is given."""
        found: list[Val] = []
        for option in options_of(value):
            inner: Val | None = None
            if isinstance(option, Closure):
                arguments: list[Val] = [
                    Text(self._phase, self.span),
                    self.runtime.object(self.span, {"defaultConfig": Obj(self.span)}),
                ]
                inner = self.runtime.run(option, arguments, option.span)
            elif isinstance(option, External) and "headers" not in option.props:
                self.fault_writes += self.runtime.unevaluated(option, option.span)
                inner = self._given_to(option)
            found.append(
                option if inner is None else self._unwrapped(inner, depth - 1) if depth else Unknown(self.span)
            )
        return either(*found)

    def _given_to(self, call: External) -> Val | None:
        given = (
            argument
            for argument in call.args
            if any(isinstance(one, (Obj, Closure, External)) for one in options_of(argument))
        )
        # `withPlugin(config)(phase)` has the config one call further in.
        return next(given, self._given_to(call.parent) if call.parent and call.args else None)

    def get(self, *names: str) -> Val:
        return self.at(self.value, *names)

    def at(self, value: Val, *names: str) -> Val:
        for name in names:
            if not is_nullish(value):
                value = self.runtime.guarded(self.span, partial(self.runtime.get, value, name, self.span))
        return value

    def string(self, *names: str) -> str | None:
        return None if is_nullish(value := self.get(*names)) else known(value)

    def strings(self, *names: str) -> list[str]:
        return [item.value for item in self.items(self.get(*names)) if isinstance(item, Text) and item.known]

    def flag(self, *names: str) -> bool | None:
        return truth(self.get(*names))

    def items(self, value: Val) -> list[Val]:
        span = value.span if isinstance(value, Unknown) else self.span
        items = [] if is_nullish(value) else self.runtime.guarded(span, partial(iterate, self.runtime, value, span))
        return [] if isinstance(items, Unknown) else items

    def foreign(self, value: Val) -> HeaderWrites:
        """Return the writes for a list of headers that a package computes."""
        made = (option for option in options_of(value) if isinstance(option, External))
        return tuple(write for option in made for write in self.runtime.unevaluated(option, option.span))

    @staticmethod
    def is_off(value: Val) -> bool:
        return isinstance(value, Scalar) and value.value is False
