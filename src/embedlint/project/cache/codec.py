"""This module turns records into JSON and back. It builds only embedlint's own records and enumerations."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from typing import Any

from embedlint.core.source import Source

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, frozenset)}


def encoded(value: object, name_of: Callable[[Source], Hashable] = lambda source: None) -> str:
    """Encode a value as JSON.

    A source is written by its name if it has one. What two places share, they share again when decoded.
    """
    numbers: dict[int, int] = {}

    def plain(member: Any) -> object:
        kind = type(member)
        if member is None or kind in (str, int, bool, float):
            return member
        if id(member) in numbers:
            return ["same", numbers[id(member)]]
        if kind is bytes:
            return ["bytes", member.decode("latin-1")]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, *map(plain, member)]
        if kind is dict:
            return ["dict", *([plain(key), plain(item)] for key, item in member.items())]
        if isinstance(member, Source) and (name := name_of(member)):
            return ["source", name]
        if isinstance(member, Enum):
            return [full_name(kind), member.name]
        parts = member if isinstance(member, tuple) else [getattr(member, field.name) for field in fields(member)]
        written = [full_name(kind), *map(plain, parts)]
        numbers[id(member)] = len(numbers)
        return written

    return json.dumps(plain(value), separators=(",", ":"))


def decoded(text: str, source_named: Callable[[Any], Source] | None = None) -> Any:
    made: list[object] = []

    def built(member: Any) -> Any:
        if type(member) is not list:
            return member
        tag, *parts = member
        if tag == "same":
            return made[parts[0]]
        if tag == "bytes":
            return parts[0].encode("latin-1")
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(built, parts))
        if tag == "dict":
            return {built(key): built(item) for key, item in parts}
        if tag == "source" and source_named:
            return source_named(parts[0])
        kind = own_object(tag)
        if issubclass(kind, Enum):
            return kind[parts[0]]
        if not (is_dataclass(kind) or issubclass(kind, tuple)):
            raise TypeError(f"{tag} is no record")
        made.append(kind(*list(map(built, parts))))
        return made[-1]

    return built(json.loads(text))


def full_name(member: Any) -> str:
    return f"{member.__module__.removeprefix('embedlint.')}:{member.__name__}"


def own_object(name: str) -> Any:
    """Return an object that a module of embedlint defines, and refuse one that it only imports."""
    module, _, attribute = name.partition(":")
    found = getattr(import_module(f"embedlint.{module}"), attribute)
    if full_name(found) != name:
        raise TypeError(f"{name} is not embedlint's")
    return found
