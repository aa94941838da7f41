"""This module follows an address that a function is given back to the calls that give it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.core.memo import kept_on_owner
from embedlint.core.values import HOLE
from embedlint.interp.js.declarations import exports_of, functions_around, names_of
from embedlint.scripts.addresses import AddressFolder
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.syntax.invocations import Invocations, callee_of
from embedlint.scripts.syntax.places import TAGS, Place
from embedlint.scripts.wrappers import local_names, stem_of

MAX_DEPTH = 3  # functions between an address and its use
MAX_CALLS = 150  # that are tried for one use

_OPEN_ORIGIN = rf"(?:\w+:)?(?://)?{HOLE}"
_FOR_EACH_ITEM = ("map", "flatMap", "forEach")


class FunctionCall(NamedTuple):
    function: Place
    arguments: Sequence[Place]
    site: Place | None  # the call or the tag; `None` for an item of a list


class TracedAddresses(NamedTuple):
    addresses: dict[str, Place]  # each with the value or the call at which it first shows
    callers: list[Place]  # the calls and tags that lead to the use, innermost first
    variable: str  # the first of the environment that was needed, and has no known value


class CallerSearch:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings

    def folder(self) -> AddressFolder:
        surroundings = self._surroundings
        return AddressFolder(surroundings.files, surroundings.settings.variables, surroundings.declaring)

    def trace(self, value: Place) -> Iterator[TracedAddresses]:
        """Yield the addresses of a value, separately for each chain of calls that decides their origin."""
        pending: list[tuple[list[FunctionCall], dict[str, Place]]] = [([], {})]
        for chain, earlier in pending:
            folder, callers = self.folder(), [call.site for call in chain if call.site]
            folder.given = {call.function.node: call.arguments for call in reversed(chain)}
            here = callee_of(callers[-1]) if callers else value
            addresses = {address: earlier.get(address, here) for address in folder.addresses(value)}
            is_open = not folder.open_variable and any(re.match(_OPEN_ORIGIN, address) for address in addresses)
            functions = folder.open_functions if is_open and len(chain) < MAX_DEPTH else ()
            calls = next(filter(None, map(self._calls_of, functions)), [])
            followed = calls[: max(0, MAX_CALLS - len(pending))]
            pending += (([*chain, call], addresses) for call in followed)
            if not calls or len(followed) < len(calls):
                yield TracedAddresses(addresses, callers, folder.open_variable)

    @kept_on_owner
    def _calls_of(self, function: Place) -> list[FunctionCall]:
        return [*self._items_given_to(function), *self._calls_by_name(function)]

    def _items_given_to(self, function: Place) -> Iterator[FunctionCall]:
        call = function.receiving_call
        if call and call.callee.key in _FOR_EACH_ITEM:
            for item in self.folder().items_of(call.callee.part("object")):
                if isinstance(item, Place):
                    yield FunctionCall(function, [item], None)

    def _calls_by_name(self, function: Place) -> Iterator[FunctionCall]:
        home, folder = function.code, self.folder()
        around = functions_around(home, function.node.start_byte)
        if function.part("name").key == "constructor":  # it is called by the name of its class
            around = around[1:]
        called = around[0] if around else function.node
        names, is_outermost = list(names_of(home, called)), len(around) == 1
        exported = [*names, "default"] if is_outermost and "default" in exports_of(home) else names
        users = dict.fromkeys(code for name in exported for code in self._surroundings.users(name, home))
        for code in (home, *users):
            spelled = names if code is home else local_names(exported, code.text, stem_of(home.source.path))
            for site in Invocations(code, spelled).places:
                if any(isinstance(thing, Place) and thing.node == called for thing in folder.things(callee_of(site))):
                    yield FunctionCall(function, [site] if site.node.type in TAGS else site.arguments, site)
