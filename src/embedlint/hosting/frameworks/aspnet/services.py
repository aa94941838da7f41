"""Model ASP.NET Core's configuration, options and registered services."""

from __future__ import annotations

from dataclasses import dataclass

from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.container import ServiceContainer, typed
from embedlint.hosting.frameworks.base.settings import find_setting
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.library import CallTable, returning
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    stand_in,
    string,
    table_of,
)
from embedlint.project.paths import folder_of


@dataclass(eq=False)
class ConfigurationSection(LibraryObject):
    """This stands for the whole configuration, or for one section of it."""

    container: ServiceContainer
    tree: Value
    key: Value = None

    def member(self, name: str) -> Value:
        return {"Value": None if self.tree is ABSENT else self.tree, "Key": self.key}.get(name, ABSENT)

    def receive(self, call: Invocation) -> Value:
        container, tree = self.container, TableValue(call.span) if self.tree is ABSENT else self.tree
        if call.name in ("[]", "GetValue"):
            value = container.setting(call.get(0), call.span, tree, call.get_or_absent(1))
            return typed(value, "".join(call.types))
        if call.name in ("GetSection", "GetRequiredSection"):
            return ConfigurationSection(container, find_setting(tree, string(call.get(0))), call.get(0))
        if call.name == "GetChildren" and isinstance(tree, TableValue):
            return table_of(call.span, (ConfigurationSection(container, value, key) for key, value in tree.pairs()))
        if call.name == "Bind":
            section = string(call.get(0)) if len(call.arguments) > 1 else ""
            return container.bind(call.get(-1), find_setting(tree, section))
        if call.name == "Get" and self.tree is ABSENT:
            return UnknownValue(call.span, is_unset=True)
        if call.name == "Get":
            kind = container.evaluator.type_given(call)
            return container.bind(container.evaluator.instantiate(kind, Invocation(call.span)), tree) if kind else tree
        if call.name == "Exists":
            return self.tree is not ABSENT
        return self if call.name.startswith(("Add", "Set", "Build")) else ABSENT


def container_of(app: FrameworkApplication[CSharpEvaluator]) -> ServiceContainer:
    """Make the application's container, which reads its `appsettings` files."""
    production = [app.file(name) for name in ("appsettings.json", "appsettings.Production.json")]
    every = [path for path in app.project.ending(".json") if folder_of(path) == app.folder and "appsettings" in path]
    container = ServiceContainer(app, production, every)
    app.library.add_calls(_SERVICE_CALLS, container)
    return container


def _configure(container: ServiceContainer, call: Invocation) -> Value:
    """Handle `Configure<T>(…)` and `AddOptions<T>().Bind(…)`."""
    origin = call
    while not origin.types and isinstance(origin.receiver, UnknownValue) and origin.receiver.call:
        origin = origin.receiver.call
    kind, given = container.evaluator.type_given(origin), call.get(-1)
    options = container.singleton(kind) if kind else stand_in("options", call.span)
    if isinstance(given, FunctionValue) and call.types:
        container.evaluator.invoke(given, call.span, options)
    elif isinstance(given, FunctionValue):
        container.evaluator.call_handler(given)
    elif isinstance(given, ConfigurationSection):
        container.bind(options, given.tree)
    elif isinstance(given, Text):
        container.bind(options, find_setting(container.settings, given.value))
    return ABSENT


def _register(container: ServiceContainer, call: Invocation) -> Value:
    if isinstance(call.get(0), ObjectValue):
        container.singletons.entries[call.get(0).type] = call.get(0)
    return ABSENT


def _resolve(container: ServiceContainer, call: Invocation) -> Value:
    kind = container.evaluator.type_given(call)
    if kind and "interface" not in kind.modifiers:
        return container.singleton(kind)
    return container.evaluator.external(call.types[0], call.span) if call.types else ABSENT


_SERVICE_CALLS: CallTable[ServiceContainer] = {
    "*.Configure *.Bind *.BindConfiguration": _configure,
    "*.GetService *.GetRequiredService": _resolve,
    "*.AddSingleton": _register,
    # The site runs in production.
    "*.IsDevelopment *.IsStaging": returning(False),
    "*.IsProduction": returning(True),
    "*.IsEnvironment": lambda _, call: string(call.get(0)).lower() == "production",
}
