"""ASP.NET Core's configuration, options and registered services."""

from __future__ import annotations

from dataclasses import dataclass

from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.container import ServiceContainer, typed
from embedlint.hosting.frameworks.base.settings import find_setting
from embedlint.interp.generic.languages.braces import unset
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    string,
    table_of,
)
from embedlint.project.paths import folder_of


@dataclass(eq=False)
class ConfigurationSection(LibraryObject):
    """Of the configuration."""

    container: ServiceContainer
    tree: Value
    key: Value = None

    def member(self, name: str) -> Value:
        return {"Value": None if self.tree is ABSENT else self.tree, "Key": self.key}.get(name, ABSENT)

    def receive(self, it: Invocation) -> Value:
        container, tree = self.container, TableValue(it.span) if self.tree is ABSENT else self.tree
        if it.name in ("[]", "GetValue"):
            value = container.setting(it.get(0), it.span, tree, it.get(1) if len(it.arguments) > 1 else ABSENT)
            return typed(value, "".join(it.types))
        if it.name in ("GetSection", "GetRequiredSection"):
            return ConfigurationSection(container, find_setting(tree, string(it.get(0))), it.get(0))
        if it.name == "GetChildren" and isinstance(tree, TableValue):
            return table_of(it.span, (ConfigurationSection(container, value, key) for key, value in tree.pairs()))
        if it.name == "Bind":
            return container.bind(it.get(-1), find_setting(tree, string(it.get(0))) if len(it.arguments) > 1 else tree)
        if it.name == "Get" and self.tree is ABSENT:
            return unset(container, it)
        if it.name == "Get":
            kind = container.evaluator.type_given(it)
            return container.bind(container.evaluator.instantiate(kind, Invocation(it.span)), tree) if kind else tree
        return (
            self.tree is not ABSENT
            if it.name == "Exists"
            else self
            if it.name.startswith(("Add", "Set", "Build"))
            else ABSENT
        )


def container_of(app: FrameworkApplication[CSharpEvaluator]) -> ServiceContainer:
    """Make the application's container, which reads its `appsettings` files."""
    production = [app.file(name) for name in ("appsettings.json", "appsettings.Production.json")]
    every = [path for path in app.project.ending(".json") if folder_of(path) == app.folder and "appsettings" in path]
    container = ServiceContainer(app, production, every)
    app.library.add_calls(_SERVICE_CALLS, container)
    return container


def _configure(container: ServiceContainer, it: Invocation) -> Value:
    """`Configure<T>(…)`, and `AddOptions<T>().Bind(…)`."""
    origin = it
    while not origin.types and isinstance(origin.receiver, UnknownValue) and origin.receiver.call:
        origin = origin.receiver.call
    kind, given = container.evaluator.type_given(origin), it.get(-1)
    options = container.singleton(kind) if kind else UnknownValue(it.span, "options", exists=True)
    if isinstance(given, FunctionValue):
        container.evaluator.call_handler(given) if not it.types else container.evaluator.invoke(given, it.span, options)
    elif isinstance(given, ConfigurationSection | Text):
        container.bind(
            options,
            given.tree if isinstance(given, ConfigurationSection) else find_setting(container.settings, given.value),
        )
    return ABSENT


def _register(container: ServiceContainer, it: Invocation) -> Value:
    if isinstance(it.get(0), ObjectValue):
        container.singletons[it.get(0).type] = it.get(0)
    return ABSENT


def _resolve(container: ServiceContainer, it: Invocation) -> Value:
    kind = container.evaluator.type_given(it)
    if kind and "interface" not in kind.modifiers:
        return container.singleton(kind)
    return container.evaluator.external(it.types[0], it.span) if it.types else ABSENT


_SERVICE_CALLS: CallTable[ServiceContainer] = {
    **dict.fromkeys(("*.Configure", "*.Bind", "*.BindConfiguration"), _configure),
    **dict.fromkeys(("*.GetService", "*.GetRequiredService"), _resolve),
    "*.AddSingleton": _register,
    # The site runs in production.
    **dict.fromkeys(("*.IsDevelopment", "*.IsStaging"), lambda _, it: False),
    "*.IsProduction": lambda _, it: True,
    "*.IsEnvironment": lambda _, it: string(it.get(0)).lower() == "production",
}
