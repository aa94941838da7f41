"""This module makes dataclasses that are quick to define. Type checking keeps them frozen."""

from __future__ import annotations

from dataclasses import dataclass, field
from reprlib import recursive_repr
from typing import TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: _Class) -> _Class:
    """Define an immutable record that is equal only to itself."""
    return _defined(cls, by_value=False)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value_record(cls: _Class) -> _Class:
    """Define an immutable record that is compared and hashed by its fields."""
    return _defined(cls, by_value=True)


def _defined(cls: _Class, by_value: bool) -> _Class:
    # `dataclass` compiles each method that it adds, and a docstring if there is none: a fifth of a small run.
    cls.__doc__ = cls.__doc__ or cls.__name__
    if "__repr__" not in vars(cls):
        cls.__repr__ = _shown  # type: ignore[method-assign, assignment]
    dataclass(eq=by_value, unsafe_hash=by_value and "__hash__" not in vars(cls), repr=False)(cls)
    return cls


@recursive_repr()
def _shown(self: object) -> str:
    return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
