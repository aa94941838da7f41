"""This module defines what opens a site: headers, cookies and the browser's storage, all for one origin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from embedlint.core.urls import Origin


@dataclass(frozen=True, repr=False)
class GivenCookie:
    name: str
    value: str  # each character is sent as one byte
    path: str = "/"
    shown_to_scripts: bool = False


@dataclass(frozen=True, repr=False)
class Credentials:
    origin: Origin | None = None  # the only one that gets them
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Sequence[GivenCookie] = ()
    storage: Mapping[str, Any] = field(default_factory=dict)  # the origin's entry in a Playwright storage state
    readable: frozenset[str] = frozenset()  # the tokens in a storage state, which a script could send elsewhere
    signs_in: bool = False  # false when nothing was given, or only such headers as Accept-Language
