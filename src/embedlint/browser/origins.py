"""This module models the origin of a document, also where it has none that could be written down."""

from __future__ import annotations

from embedlint.core.urls import Origin


class Nameless:
    """This stands for an opaque origin, or one that is not known. Each is the same origin as itself."""

    def __init__(self, opaque: bool = False) -> None:
        self.opaque = opaque


Principal = Origin | Nameless


def is_opaque(principal: Principal) -> bool:
    return isinstance(principal, Nameless) and principal.opaque


def same_origin(one: Principal, other: Principal) -> bool | None:
    if one == other:
        return True
    if is_opaque(one) or is_opaque(other):
        return False
    return None if isinstance(one, Nameless) or isinstance(other, Nameless) else False


def is_named(principal: Principal, written: Origin) -> bool | None:
    """Return whether an origin that someone wrote out is this one. A site that states no origin could have any."""
    if isinstance(principal, Origin) and principal.is_placeholder:
        return None
    return same_origin(principal, written)


def describe(principal: Principal) -> str:
    if isinstance(principal, Nameless):
        return "an opaque origin" if principal.opaque else "the frame's origin"
    return "the site's own origin" if principal.is_placeholder else str(principal)
