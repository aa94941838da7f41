"""ASP.NET Core and Spring both inject services, and bind settings to them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from embedlint.core.headers import SENT_BY_DEFAULT
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.coverage import NAMES_A_HEADER
from embedlint.hosting.frameworks.base.settings import find_setting, read_settings
from embedlint.interp.generic import builtins
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    map_options,
    string,
    table_of,
)
from embedlint.parsers.shapes.braces import IS_A
from embedlint.parsers.shapes.tree import Variable

_WRITES_IN_A_VIEW = re.compile(r"(?:Headers(?:\.\w+\(|\[)|(?:set|add)Header\()\s*.$")


class ServiceContainer(FrameworkPart[Any]):
    """The container makes an application's services and gives them their settings."""

    def __init__(self, app: FrameworkApplication[Any], production_settings: list[str], all_settings: list[str]) -> None:
        super().__init__(app)
        self._production_settings, self._all_settings = production_settings, all_settings
        self.singletons = TableValue(app.span)  # by class
        self.on_create: Callable[[ObjectValue], None] = lambda service: None
        self.library.providers.append(self._provide)
        self.library.calls[IS_A] = _is_a

    @cached_property
    def settings(self) -> TableValue:
        return read_settings(self.project, self._production_settings, self.app.span)

    def setting(self, name: Value, span: Span, tree: Value = None, default: Value = ABSENT) -> Value:
        found = find_setting(tree or self.settings, string(name))
        if found is not ABSENT:
            return found
        if tree in (None, self.settings) and re.fullmatch(r"[A-Z][A-Z0-9_]+", string(name)):
            return self.evaluator.environment_variable(name, span, default)
        is_unset = self.settings.complete and HOLE not in string(name)
        return UnknownValue(span, is_unset=is_unset) if default is ABSENT or not is_unset else default

    def bind(self, target: Value, tree: Value) -> Value:
        """Fill an object's fields from settings."""
        if not isinstance(target, ObjectValue):
            return target
        for kind in target.type.lineage:
            for field in kind.fields():
                value = find_setting(tree, field.name)
                own_class = self.symbols.type(field.type, kind.unit, kind.full_name)
                if own_class and isinstance(value, TableValue):
                    nested = self.evaluator.instantiate(own_class, Invocation(field.span))
                    target.entries[field.name] = self.bind(nested, value)
                elif value is not ABSENT:
                    target.entries[field.name] = typed(value, field.type)
        return target

    def singleton(self, kind: Type) -> Value:
        def create() -> Value:
            service = self.evaluator.instantiate(kind, Invocation(kind.span))
            self.on_create(service)
            return service

        return self.evaluator.made_once(self.singletons, kind, kind.span, create)

    def call(self, kind: Type, method: Declared) -> Value:
        """Call a service's method as the framework does, supplying each parameter by its type."""
        return self.evaluator.call_handler(self.evaluator.value_of(method, self.singleton(kind), method.shape.span))

    def is_header_source(self, kind: Type) -> bool:
        """Return whether a class, or one that it inherits from, stands in a file that may set a policy header."""
        return any(unit.path in self.coverage.sources for ancestor in kind.lineage for _, unit in ancestor.parts)

    def _provide(self, variable: Variable, scope: LexicalScope) -> Value:
        """Supply a service to start-up code or to code that writes headers. No other code can change them."""
        name, span = variable.type.rpartition(".")[2], variable.span
        is_wanted = (
            not self.exchange.path
            or span.path in self.coverage.sources
            or any(call.span.path in self.coverage.sources for call, _ in self.evaluator.call_stack)
        )
        for candidate in (name.removeprefix("I"), f"{name}Impl", name) if name else ():
            if is_wanted or not self.coverage.sources.keys().isdisjoint(self.symbols.files_declaring(candidate)):
                found = self.evaluator.type_named(variable.type.removesuffix(name) + candidate, scope)
                if found and not found.modifiers & {"interface", "enum"} and (candidate == name or found.is_a(name)):
                    return self.singleton(found)
        return self.evaluator.external(name, span)

    def doubt_views(self, *endings: str) -> None:
        """Record a doubt for each header that a template writes, since its code is not followed."""
        paths = [path for path in self.app.files_ending(*endings) if self.project.mentions(path, b"Header")]
        for source in map(self.project.read, paths):
            for found in NAMES_A_HEADER.finditer(source.text):
                if _WRITES_IN_A_VIEW.search(source.text[max(0, found.start() - 30) : found.start()]):
                    self.app.doubt(source.span(*found.span()), "code in a template is not followed", found[0].lower())

    def claim_settings(self, host: Host) -> Host:
        """Count the settings files as modelled, if the application was seen to write a policy of its own."""
        is_explained = any(header.key not in SENT_BY_DEFAULT and header.value.value != HOLE for header in host.written)
        return replace(host, modelled=(*host.modelled, *self._all_settings)) if is_explained else host


def typed(value: Value, kind: str) -> Value:
    """Convert a setting to the type that it is bound to."""
    if isinstance(value, Text) and kind.lower() in ("bool", "boolean"):
        return value.value.strip().lower() == "true"
    if isinstance(value, Text) and kind.endswith(("List", "Set", "[]")):
        return table_of(value.span, (Text(piece.strip(), value.span) for piece in value.value.split(",") if piece))
    return value


def _is_a(call: Invocation) -> Value:
    def test(value: Value, name: str) -> Value:
        if isinstance(value, ObjectValue):
            return value.type.is_a(name) or name.startswith("{")
        if not isinstance(value, UnknownValue):
            return value is not None and (name.startswith(("{", "string", "String")) or UnknownValue(call.span))
        if value.name.endswith("Result") and name.endswith("Result"):
            return value.name == name
        is_sure = value.name in ("request", "response")
        return is_sure or (not value.is_unset and builtins.as_value(value.ask(("is a", name), call.span)))

    return map_options(partial(test, name=string(call.get(1))), call.get(0))
