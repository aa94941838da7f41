"""This module reads Haml, Slim and Pug as the HTML that they stand for, and places each item where it was written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import TypeVar, cast

from embedlint.core.content import Content
from embedlint.core.source import Source, Span, Unchecked
from embedlint.parsers.templates.indented import translated
from embedlint.parsers.templates.translation import Translation

_T = TypeVar("_T")


def read_translated(source: Source, language: str, read: Callable[[Source], Content]) -> Content:
    translation = translated(source, language)
    return _placed(read(translation.result), translation)


def _placed(value: _T, translation: Translation) -> _T:
    """Return a copy in which every span, at any depth, points into the original."""
    placed: object = value
    if isinstance(value, Span):
        placed = translation.original(value)
    elif isinstance(value, Unchecked):
        line = translation.original(translation.result.line_span(value.line or 1)).line
        placed = replace(value, path=translation.source.path, line=line)
    elif isinstance(value, tuple):
        placed = tuple(_placed(member, translation) for member in value)
    elif isinstance(value, dict):
        placed = {key: _placed(member, translation) for key, member in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        placed = replace(
            value, **{field.name: _placed(getattr(value, field.name), translation) for field in fields(value)}
        )
    return cast(_T, placed)
