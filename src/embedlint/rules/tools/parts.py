"""This module reads the parts of a tool's definition, as far as they are known."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.content import Tool
from embedlint.core.source import Span
from embedlint.core.values import Fields, Text, Value, field_of
from embedlint.rules.tools.consequence import is_true
from embedlint.rules.tools.effect_words import reads


class Parameter(NamedTuple):
    name: str
    schema: Value

    @property
    def span(self) -> Span:
        """Return the place of the name, where that stands just before the schema."""
        span = self.schema.span
        at = span.source.text.rfind(self.name, max(0, span.start - len(self.name) - 4), span.start)
        return span if at < 0 else span.source.span(at, at + len(self.name))


def title(tool: Tool) -> str:
    """Return the tool's name as a message gives it."""
    name = text_of(tool.definition, "name")
    return f"`{name.shown}`" if name else "this tool"


def text_of(value: Value | None, name: str) -> Text | None:
    field = field_of(value, name)
    return field if isinstance(field, Text) else None


def only_reads(tool: Tool) -> bool:
    return bool(is_true(tool.hint("readOnlyHint"))) or reads(tool.name or "")


def parameters(tool: Tool, schema_name: str = "inputSchema") -> Iterator[Parameter]:
    """Yield a schema's properties, nested ones included. A schema that is used twice is entered once."""
    pending, seen = [field_of(tool.definition, schema_name)], set()
    while pending:
        schema = pending.pop()
        if not isinstance(schema, Fields) or schema in seen:
            continue
        seen.add(schema)
        pending.append(schema.fields.get("items"))
        if isinstance(properties := schema.fields.get("properties"), Fields):
            yield from (Parameter(name, value) for name, value in properties.fields.items())
            pending += properties.fields.values()
