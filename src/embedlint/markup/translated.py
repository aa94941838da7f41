"""This module reads Haml, Slim and Pug as the HTML that they stand for, and places each item where it was written."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from embedlint.core.content import Content
from embedlint.core.source import Source, Span, Unchecked
from embedlint.parsers.templates.indented import translated


def read_translated(source: Source, language: str, read: Callable[[Source], Content]) -> Content:
    translation = translated(source, language)
    return relocated(read(translation.result), translation.result, translation.original)


def relocated(content: Content, read_from: Source, original: Callable[[Span], Span]) -> Content:
    """Return a copy of what was read from a made-up source, with every span, at any depth, in the original."""

    def moved(value: Any) -> Any:
        if isinstance(value, Span):
            return original(value)
        if isinstance(value, Unchecked):
            span = original(read_from.line_span(value.line or 1))
            return replace(value, path=span.path, line=span.line)
        if isinstance(value, tuple):
            return tuple(map(moved, value))
        if isinstance(value, Mapping):
            return {key: moved(member) for key, member in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{field.name: moved(getattr(value, field.name)) for field in fields(value)})
        return value

    return tuple(map(moved, content))
