"""Read Symfony's YAML files as they apply in production."""

from __future__ import annotations

import re

from embedlint.core import values as data
from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.interp.generic.values import (
    ABSENT,
    TableValue,
    UnknownValue,
    Value,
    pairs_of,
    string,
    substituted,
    table_of,
)
from embedlint.parsers.structured import ParseError, read_yaml
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

_FILE = re.compile(r"config/(?:services(?:_prod)?|parameters|routes(?:/.*)?|packages/(?:prod/)?nelmio_sec\w*)\.ya?ml$")

_PLACEHOLDER = re.compile(r"%([^%\s]*)%")


class SymfonyConfiguration:
    def __init__(self, project: Project, folder: str) -> None:
        paths = (path for path in project.ending(".yaml", ".yml") if is_within(path, folder))
        self.files = [path for path in paths if _FILE.match(path[len(folder) :].lstrip("/"))]
        self.routes: dict[str, TableValue] = {}
        self.prefixes: list[tuple[str, str]] = []  # of the controllers in a folder
        self._roots: list[Value] = []
        for path in sorted(self.files, key=lambda path: "prod" in path):
            try:
                root = _table(read_yaml(project.read(path)))
            except ParseError as error:
                project.note(error.unchecked)
                root = UnknownValue(project.read(path).span(0, 0)) if "nelmio" in path else None
            if "/routes" in path:
                self._read_routes(root, path)
            else:
                self._roots += [root, setting(root, "when@prod")]

    def _read_routes(self, root: Value, path: str) -> None:
        for name, route in pairs_of(root):
            resource = setting(route, "resource")
            if isinstance(route, TableValue) and resource is None:
                self.routes[string(name)] = route
            elif isinstance(prefix := setting(route, "prefix"), Text):
                written = setting(resource, "path") if isinstance(resource, TableValue) else resource
                self.prefixes.append((join(folder_of(path), string(written)), prefix.value))

    def section(self, *keys: str) -> Value:
        merged = None
        for root in self._roots:
            merged = _overlaid(merged, setting(root, *keys))
        return self.resolved(merged)

    def service(self, class_name: str) -> Value:
        written = class_name.replace(".", "\\")
        for root in reversed(self._roots):
            for name, service in pairs_of(setting(root, "services")):
                if written in (string(name), string(setting(service, "class"))):
                    return service
        return None

    def argument(self, class_name: str, name: str, position: int) -> Value:
        """Return a service's configured argument, or `ABSENT` where autowiring supplies it."""
        service = self.service(class_name)
        defaults = self.section("services", "_defaults", "bind")
        for given in (setting(service, "arguments"), setting(service, "bind"), defaults):
            for key, value in given.entries.items() if isinstance(given, TableValue) else ():
                if key == position or str(key).split()[-1:] == [name]:
                    return ABSENT if string(value).startswith("@") else self.resolved(value)
        return ABSENT

    def resolved(self, value: Value, depth: int = 0) -> Value:
        """Return a value with each `%parameter%` filled in."""
        if isinstance(value, TableValue):
            entries = {key: self.resolved(inner, depth) for key, inner in value.entries.items()}
            return TableValue(value.span, entries, complete=value.complete)
        if not isinstance(value, Text):
            return value
        if (whole := _PLACEHOLDER.fullmatch(value.value)) and whole[1]:
            return self.parameter(whole[1], value.span, depth)

        def fill(found: re.Match[str]) -> str:
            return string(self.parameter(found[1], value.span, depth)) if found[1] else "%"

        return substituted(_PLACEHOLDER, fill, value)

    def parameter(self, name: str, span: Span, depth: int = 0) -> Value:
        if name in ("kernel.environment", "env(APP_ENV)", "kernel.debug"):
            return name != "kernel.debug" and Text("prod", span)
        given = (setting(root, "parameters", name) for root in reversed(self._roots))
        found = next((value for value in given if value is not None), None)
        return UnknownValue(span) if found is None or depth > 5 else self.resolved(found, depth + 1)


def _table(value: data.Value) -> Value:
    if isinstance(value, data.Fields):
        entries = {key: _table(inner) for key, inner in value.fields.items()}
        return TableValue(value.span, entries, complete=value.complete)
    if isinstance(value, data.Items):
        return table_of(value.span, map(_table, value.items))
    if isinstance(value, data.Scalar):
        return int(value.value) if isinstance(value.value, float) and value.value.is_integer() else value.value
    return value if isinstance(value, Text) else UnknownValue(value.span)


def _overlaid(under: Value, over: Value) -> Value:
    if not (isinstance(under, TableValue) and isinstance(over, TableValue)) or 0 in over.entries:
        return under if over is None else over
    keys = dict.fromkeys([*under.entries, *over.entries])
    return TableValue(over.span, {key: _overlaid(under.entries.get(key), over.entries.get(key)) for key in keys})
