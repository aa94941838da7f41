"""This module judges which of a tool's requests change something, by their methods and the words of their URLs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.content import Request, Tool
from embedlint.core.values import HOLE, shown
from embedlint.data import tool_words as lists
from embedlint.rules.tools.effect_words import ToolEffect, effect_in_name, reads, words_of

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_NAMED_ACTION = r"(?:^|&)(?:action|op|do|cmd|_method)=([\w-]+)"


class SideEffect(NamedTuple):
    request: Request
    is_consequential: bool = False
    pays: bool = False

    @property
    def description(self) -> str:
        return described(self.request)


def described(request: Request) -> str:
    """Return the request as a clause that can follow "its code"."""
    if request.operation.startswith("mutation"):
        return f"sends the GraphQL {request.operation}"
    if request.operation:
        return f"calls {request.operation} on {shown(request.url)}"
    target = f" to {shown(request.url)}" if request.url.strip(HOLE) else ""
    return f"sends {' or '.join(request.methods)}{target}"


def side_effects(tool: Tool) -> Iterator[SideEffect]:
    return filter(None, (_side_effect(request, tool) for request in tool.behaviour.requests))


def may_write(request: Request) -> bool:
    is_unsafe = bool(request.methods) and _SAFE_METHODS.isdisjoint(request.methods)
    subject = request.operation if request.operation.startswith("mutation") else "/".join(_segments(request.url)[-1:])
    return is_unsafe and lists.BOOKKEEPING.isdisjoint(words_of(subject))


def _side_effect(request: Request, tool: Tool) -> SideEffect | None:
    if not may_write(request):
        return None
    is_mutation = request.operation.startswith("mutation")
    segments = [request.operation.removeprefix("mutation")] if is_mutation else _segments(request.url)
    last = words_of("".join(segments[-1:]))
    is_passing = not lists.PASSING_THINGS.isdisjoint(
        word.removesuffix("s") for word in words_of(" ".join(segments[-2:]))
    )
    if request.methods == ("DELETE",) or not lists.DELETING.isdisjoint(last):
        return SideEffect(request, is_consequential=not is_passing)
    if "POST" not in request.methods:
        return SideEffect(request)
    if effect := _effect_of_post(request, segments, tool):
        return SideEffect(request, True, effect.pays)
    verb = next((word for word in last if word in lists.WRITING or word in lists.READING), "")
    return SideEffect(request) if request.operation or (verb in lists.WRITING and verb == last[0]) else None


def _effect_of_post(request: Request, segments: list[str], tool: Tool) -> ToolEffect | None:
    """A POST alone proves nothing: searches use it too."""
    last = words_of("".join(segments[-1:]))
    if not last or not lists.READ_NOUNS.isdisjoint(last):
        return None
    if last[-1] in lists.COLLECTIONS and (len(last) == 1 or last[0] not in lists.HARMLESS):
        is_listing = (
            reads(tool.name or "")
            and not {last[-1], last[-1][:-1]}.isdisjoint(words_of(tool.name or ""))
            and not request.fields
        )
        is_query = not lists.QUERY_FIELDS.isdisjoint(word for field in request.fields for word in words_of(field)[:1])
        return None if is_listing or is_query else ToolEffect(last[-1], pays=True)
    if last[0] in lists.NOUNS_TOO and last[1:] and last[-1] not in lists.DEALS:
        return None  # `order-tax`, `book-cover`
    # `/place-order`, `/checkout/pay`, `/orders/1/confirm`
    return effect_in_name(" ".join([*last, *words_of(" ".join(segments[-2:-1]))]))


def _segments(url: str) -> list[str]:
    """Return the known segments of the path, and an action that the query names."""
    path, _, query = re.sub(r"^(?:\w+:)?//[^/]*", "", url).partition("?")
    known = [re.sub(r"\.\w+$", "", segment) for segment in path.split("/") if segment.strip(HOLE)]
    return known + re.findall(_NAMED_ACTION, query)
