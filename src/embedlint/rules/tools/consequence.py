"""This module determines whether a tool has an effect that its user would want to confirm, and how that is known."""

from __future__ import annotations

from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from embedlint.core.content import Tool
from embedlint.core.source import Span
from embedlint.core.values import Scalar, Text, Unknown, Value, field_of
from embedlint.project.settings import Settings
from embedlint.rules.tools.effect_words import effect_in_description, effect_in_name
from embedlint.rules.tools.side_effects import side_effects


class Basis(Enum):
    DECLARED = auto()  # by `consequentialHint`
    CONFIGURED = auto()  # in .embedlint.yaml
    INFERRED = auto()  # from its name or description
    CODE = auto()  # inferred from a request that `execute` sends


class Consequence(NamedTuple):
    basis: Basis
    span: Span  # the hint, the name, the description or the request
    reason: str  # a clause that can follow "because"
    word: str = ""  # what it was inferred from
    pays: bool = False


def consequence(tool: Tool, settings: Settings) -> Consequence | None:
    """An explicit `consequentialHint: false` is the author's answer, so nothing is inferred against it."""
    hint = tool.hint("consequentialHint")
    if hint and is_true(hint):
        return Consequence(Basis.DECLARED, hint.span, "it sets `consequentialHint`")
    if tool.name and any(fnmatchcase(tool.name, pattern) for pattern in settings.consequential_tools):
        return Consequence(Basis.CONFIGURED, tool.name_span, "the configuration lists it as consequential")
    if isinstance(hint, Scalar) and hint.value is False:
        return None
    for part, find in (("name", effect_in_name), ("description", effect_in_description)):
        text = field_of(tool.definition, part)
        if isinstance(text, Text) and (effect := find(text.value)):
            reason = f'its {part} says "{effect.phrase}"'
            return Consequence(Basis.INFERRED, text.span, reason, effect.phrase, effect.pays)
    if side_effect := next((effect for effect in side_effects(tool) if effect.is_consequential), None):
        return Consequence(
            Basis.CODE, side_effect.request.span, f"its code {side_effect.description}", pays=side_effect.pays
        )
    return None


def is_true(hint: Value | None) -> bool | None:
    """Convert a hint as JavaScript does, so that the string "false" is true."""
    if isinstance(hint, Unknown):
        return None
    return bool(hint.value) if isinstance(hint, Text | Scalar) else hint is not None
