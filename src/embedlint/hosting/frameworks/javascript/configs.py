"""This module evaluates a framework's config file as it is for production."""

from __future__ import annotations

import re
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.hosting.frameworks.header_writes import HeaderWrites
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.interp.js.choices import either, is_nullish, span_of
from embedlint.interp.js.coercion import known, truth
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import Arr, Box, Closure, External, Obj, Val, options_of

MAX_WRAPPERS = 40  # plugins and functions around one config
_LITERAL = r"(?s)[{\[].*[}\]]$"
_BUILD_PHASE = "phase-production-build"  # Next.js passes it to a config that is a function, when it fixes the rules


class FrameworkConfig:
    def __init__(self, runtime: Runtime, path: str | None, span: Span) -> None:
        """Evaluate the config file, if the project has one."""
        self.runtime, self.path, self.span = runtime, path, span
        self.fault_writes: HeaderWrites = ()  # what keeps its headers from being known
        self.value: Val = Obj(span)
        if path:
            self.value = self._unwrapped(runtime.export(runtime.project.read(path)), MAX_WRAPPERS)
            self.fault_writes += runtime.fault_writes(path)

    def _unwrapped(self, value: Val, depth: int) -> Val:
        """Return the config itself. A plugin, as in `withPlugin(config)`, is taken to keep what it is given."""
        found: list[Val] = []
        for option in options_of(value):
            inner: Val | None = None
            if isinstance(option, Closure):
                defaults = self.runtime.object(self.span, {"defaultConfig": Obj(self.span)})
                inner = self.runtime.run(option, [Text(_BUILD_PHASE, self.span), defaults], option.span)
            elif isinstance(option, External) and "headers" not in option.props:
                self.fault_writes += self.runtime.unevaluated(option, option.span)
                inner = self._given_to(option)
            if inner is None:
                found.append(option)
            else:
                found.append(self._unwrapped(inner, depth - 1) if depth else Unknown(self.span))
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

    def result(self, name: str) -> Val:
        """Return what an option that is a function, such as `headers()`, returns."""
        function = self.get(name)
        return self.runtime.run(function, [], span_of(function, self.span), self.value)

    def has(self, name: str) -> bool:
        """Return whether the config file writes this option."""
        return any(isinstance(option, Box) and name in option.props for option in options_of(self.value))

    def opening_of(self, name: str = "") -> Span | None:
        """Return the bracket that opens an option's literal, or else the whole config's, if this file writes it."""
        value = self.get(name) if name else self.value
        value = self.result(name) if isinstance(value, Closure) else value
        if isinstance(value, (Obj, Arr)) and value.span.path == self.path and re.match(_LITERAL, value.span.text):
            return value.span._replace(end=value.span.start + 1)
        return None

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
