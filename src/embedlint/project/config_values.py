"""This module reads the plain values of `.embedlint.yaml`, and says where and why one is wrong."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TypeVar

from embedlint.core.errors import UsageError
from embedlint.core.source import Span
from embedlint.core.values import Fields, Items, Scalar, Text, Value
from embedlint.core.wording import did_you_mean
from embedlint.parsers.structured import entries_in

_T = TypeVar("_T")
Reader = Callable[[Value], _T]


def read_switch(value: Value) -> bool:
    if not isinstance(value, Scalar) or not isinstance(value.value, bool):
        raise expected(value, "true or false")
    return value.value


def read_route(value: Value) -> str:
    if not read_word(value).startswith(("/", "*")):
        raise expected(value, "a route that starts with `/`")
    return read_word(value)


def known_entries(value: Value, keys: Collection[str]) -> dict[str, Value]:
    choices = f"the keys here are {', '.join(keys)}"
    return {one_of(keys, "key", key, choices): item for key, item in entries_of(value, "a mapping of settings")}


def one_of(known: Collection[str], kind: str, value: Value, otherwise: str) -> str:
    word = read_string(value)
    if word not in known:
        raise error_at(value.span, f"unknown {kind} `{word}`{did_you_mean(word, known) or f'; {otherwise}'}")
    return word


def read_mapping(read_key: Reader[str], read_value: Reader[_T], value: Value) -> dict[str, _T]:
    return {read_key(key): read_value(item) for key, item in entries_of(value, "a mapping")}


def entries_of(value: Value, wanted: str) -> list[tuple[Text, Value]]:
    if not (isinstance(value, Fields) or is_empty(value)):
        raise expected(value, wanted)
    return entries_in(value)


def read_list(read: Reader[_T], value: Value) -> tuple[_T, ...]:
    if isinstance(value, Items):
        return tuple(map(read, value.items))
    if not is_empty(value):
        raise expected(value, "a list")
    return ()


def read_word(value: Value) -> str:
    if not read_string(value).strip():
        raise expected(value, "a string that is not empty")
    return read_string(value).strip()


def read_string(value: Value) -> str:
    """Read a string. A number or a boolean counts as it is written."""
    if isinstance(value, Text):
        return value.value
    if not isinstance(value, Scalar) or is_empty(value):
        raise expected(value, "a string")
    return value.span.text


def is_empty(value: Value) -> bool:
    return isinstance(value, Scalar) and value.value is None


def expected(value: Value, wanted: str) -> UsageError:
    found = f"`{value.span.text}`" if value.span.text else "nothing"
    if isinstance(value, Items | Fields):
        found = "a list" if isinstance(value, Items) else "a mapping"
    return error_at(value.span, f"expected {wanted}, found {found}")


def error_at(span: Span, message: str) -> UsageError:
    return UsageError(f"{span.place}: {message}")
