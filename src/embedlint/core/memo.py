"""This module keeps a result on the object that it is about, so that no project's data outlives the project."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Compute = TypeVar("_Compute", bound=Callable[..., Any])


def kept_on_owner(compute: _Compute) -> _Compute:
    """Compute a result once for each set of positional arguments, and keep it on the first of them."""

    name = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def kept(owner: object, *arguments: object) -> object:
        try:
            return owner.__dict__[name][arguments]
        except KeyError:
            pass
        result = owner.__dict__.setdefault(name, {})[arguments] = compute(owner, *arguments)
        return result

    return cast(_Compute, kept)
