"""The request object of Django, Flask and Starlette."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.environment import Environment
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    Guards,
    ModelledObject,
    PythonInstance,
    Value,
    string_of,
)


class RequestObject(PythonInstance):
    """Its query, cookies and headers go by the names of all three frameworks, and are asked for when they are read."""

    def __init__(self, environment: Environment, span: Span, /, **attributes: Value) -> None:
        super().__init__(**attributes)
        self._environment, self._span = environment, span

    def input(self, name: str) -> Value | None:
        """Return the attribute if it holds something that the visitor sent."""
        if name in ("args", "values", "GET", "query_params"):
            return self._table(self._environment.query())
        if name in ("cookies", "COOKIES"):
            return self._table(self._environment.cookies())
        if name == "query_string":
            return Text(self._environment.query_string(), self._span)
        if name == "headers":
            return _RequestHeaders(self._environment.header)
        return _RequestHeaders(self._environment.cgi_variable) if name in ("META", "environ") else None

    def _table(self, entries: Mapping[str, str]) -> DictValue:
        table = DictValue(self._span)
        for name, value in entries.items():
            table.put(Text(name, self._span), Text(value, self._span))
        return table


class _RequestHeaders(ModelledObject):
    def __init__(self, read: Callable[[str], str | None]) -> None:
        super().__init__(())
        self._read = read

    def attribute(self, name: str) -> Value:
        return UNKNOWN

    def lacks(self, name: str) -> bool:
        return False

    def has(self, key: Value) -> bool | None:
        value = self._read(string_of(key))
        return None if value == HOLE else value is not None

    def call(self, method: str, call: Arguments, guards: Guards) -> Value:
        value = self._read(string_of(call.get(0))) if method in ("get", "__getitem__") else HOLE
        if value is None:
            return call.get(1, "default")
        return UNKNOWN if value == HOLE else Text(value, call.span)
