"""This module finds the elements without which some code does nothing, as a theme's script has one for each widget."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.values import HOLE
from embedlint.interp.js.files import Files
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.places import Outside, Place, Thing
from embedlint.scripts.syntax.reach import barrier, guards

_BY_NAME = ("getElementById", "getElementsByClassName")
_BY_SELECTOR = ("querySelector", "querySelectorAll", "$", "jQuery", "find")
# These run their callback for no element if none was found. `addEventListener` would throw, so its element exists.
_ON_ANY_NUMBER = ("forEach", "each", "on", "one", "click", "change", "submit")
_COUNT_OF_NONE = {"> 0": False, "!== 0": False, "!= 0": False, "=== 0": True, "== 0": True}


class _EmptyPage(ConstantFolder):
    """This decides conditions as they turn out on a page that has none of the elements which the code looks up."""

    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self.looked_up: list[str] = []

    def presence(self, thing: Outside) -> bool | None:
        method, given = (thing.made_by.callee.key, thing.made_by.arguments) if thing.made_by else ("", [])
        if given and method in (*_BY_NAME, *_BY_SELECTOR):
            return self._finds(",".join(f"#{text}" if method in _BY_NAME else text for text in self.strings(given[0])))
        return super().presence(thing)

    def _truth_of(self, thing: Thing) -> bool | None:
        if isinstance(thing, Place):
            call = thing.receiving_call if thing.node.type == "string" else None
            if call and call.callee.key == "on":  # as in `$(document).on("click", ".mic", …)`
                return self._finds(thing.key)
            comparison = f"{thing.operator} {thing.part('right').span.text}"
            if comparison in _COUNT_OF_NONE and self.truth(thing.part("left")) is False:
                return _COUNT_OF_NONE[comparison]
        return super()._truth_of(thing)

    def _finds(self, selectors: str) -> bool | None:
        """Return false if each selector needs an id, a class or a data attribute. The longest stands for it."""
        names = [re.findall(r"(?:[#.]|\[(?=data-))([\w-]+)", selector) for selector in selectors.split(",")]
        if HOLE in selectors or not all(names):
            return None
        self.looked_up += (max(needed, key=len) for needed in names)
        return False


def needed_elements(call: Place, files: Files) -> tuple[str, ...]:
    """Return the ids and classes of which a page must have one for a call to be made. Most calls need none."""
    names: list[str] = []

    def needs_element(condition: Place, needed: bool) -> bool:
        page = _EmptyPage(files)
        is_ruled_out = page.truth(condition) is (not needed) and bool(page.looked_up)
        names.extend(page.looked_up if is_ruled_out else ())
        return is_ruled_out

    return tuple(dict.fromkeys(names)) if barrier(call, needs_element, _conditions) else ()


def _conditions(place: Place) -> Iterator[tuple[Place, bool]]:
    """Yield the guards of some code, and the lists and elements for which it is run as a callback or in a loop."""
    yield from guards(place)
    for outer in place.ancestors:
        if outer.node.type == "for_in_statement":
            yield outer.part("right"), True
        elif call := outer.receiving_call:
            if call.callee.key == "on" and len(call.arguments) == 3:
                yield call.arguments[1], True
            if call.callee.key in _ON_ANY_NUMBER or call.callee.node.child_by_field_name("optional_chain"):
                yield call.callee.part("object"), True
