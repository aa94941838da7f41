"""Code that runs only on a developer's machine, and so reaches no visitor."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from embedlint.core.source import Span
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code
from embedlint.scripts.prefilter import functions_around, names_of
from embedlint.scripts.syntax.declarations import mentions_of
from embedlint.scripts.syntax.folding import EQUALITIES, Folder, guards
from embedlint.scripts.syntax.invocations import is_reference
from embedlint.scripts.syntax.places import CALLED, CALLS, Outside, Place, Thing

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CALLERS = 5  # functions between the code and the test that guards it

_MAY_TEST = re.compile(r"(?i)localhost|127\\?\.0|NODE_ENV|env\.(?:dev|prod|mode)|\bdev\b|is_?(?:dev|local|prod)|__dev")
_LOCAL_NAME = re.compile(r"localhost|127\\?\.|0\\?\.0\\?\.0\\?\.0|::1|\.(?:local|test)\b|^file:|^$|^192\.168\.")
_SEARCHES = ("includes", "startsWith", "endsWith", "test", "match", "has")
_LOCATION_PARTS = ("hostname", "host", "origin", "href", "protocol")
_PRODUCTION_FLAGS = {"DEV": False, "PROD": True, "dev": False, "__DEV__": False}
_PRODUCTION_MODES = ("NODE_ENV", "MODE")


class _VisitorsBrowser(Folder):
    """Decides conditions as they turn out in the production build, on a page whose host is not a local one."""

    def presence(self, thing: Outside) -> bool | None:
        flag = _PRODUCTION_FLAGS.get(thing.path[-1]) if thing.path else None
        return super().presence(thing) if flag is None else flag

    def _strings_of(self, thing: Thing) -> list[str]:
        return ["production"] if _environment_variable(thing) in _PRODUCTION_MODES else super()._strings_of(thing)

    def _truth_of(self, thing: Thing) -> bool | None:
        if (flag := _PRODUCTION_FLAGS.get(_environment_variable(thing))) is not None:
            return flag
        test = thing.made_by if isinstance(thing, Outside) and thing.path[-1:] == (CALLED,) else thing
        if isinstance(test, Place):
            if test.operator in EQUALITIES and self._compares_host(test.part("left"), test.part("right")):
                return not EQUALITIES[test.operator]
            is_search = test.node.type in CALLS and test.callee.key in _SEARCHES and test.arguments
            if is_search and self._compares_host(test.callee.part("object"), test.arguments[0]):
                return False
        return super()._truth_of(thing)

    def _compares_host(self, one: Place, other: Place) -> bool:
        """Return whether one side is the page's host and the other holds only local names."""
        return any(self._is_host(host) and self._is_local(names) for host, names in ((one, other), (other, one)))

    def _is_host(self, place: Place) -> bool:
        paths = [thing.path for thing in self.outside(place)]
        return bool(paths) and all("location" in path and path[-1] in _LOCATION_PARTS for path in paths)

    def _is_local(self, place: Place) -> bool:
        names: list[str] = []
        for thing in self.things(place):
            if isinstance(thing, Place) and thing.node.type == "regex":
                names += thing.code.written(thing.part("pattern").node).split("|")
            elif isinstance(thing, Place) and thing.node.type == "array":
                names += (name for child in thing.children for name in self.strings(child))
            else:
                names += self._strings_of(thing)
        return any(names) and all(map(_LOCAL_NAME.search, names))


def _environment_variable(thing: Thing) -> str:
    if isinstance(thing, Outside):
        return thing.path[-1] if thing.path[-2:-1] == ("env",) else ""
    written = thing.code.written(thing.node) if isinstance(thing, Place) else ""
    return written.rpartition(".")[2] if re.fullmatch(r"import\.meta\.(?:env\??\.)?\w+", written) else ""


def runs_only_in_development(code: Code, span: Span, files: Files) -> bool:
    """Return whether a test for a local host or a development build guards every way to a place in some code."""
    if not code.holds(span) or code.is_bulky or not _MAY_TEST.search(code.text):
        return False
    visitor, anyone = _VisitorsBrowser(files), Folder(files)

    def is_guarded(node: Node, depth: int) -> bool:
        for condition, outcome in guards(Place(code, node)):
            if visitor.truth(condition) is (not outcome) and anyone.truth(condition) is None:
                return True
        callers = _private_callers(code, node) if depth < _MAX_CALLERS else []
        return bool(callers) and all(is_guarded(caller, depth + 1) for caller in callers)

    return is_guarded(next(code.around(span.start - code.offset)), 0)


def _private_callers(code: Code, node: Node) -> list[Node]:
    """Return the references to the nearest named function around a node, unless other code can call it too."""
    for function in functions_around(code, node.start_byte):
        if names := list(names_of(code, function)):
            if code.text.startswith("export", list(code.around(function.start_byte))[-2].start_byte):
                is_top_level = len(functions_around(code, function.start_byte)) == 1
                if is_top_level:
                    return []
            mentions = (mention for name in names for mention in mentions_of(code, name))
            return [mention for mention in mentions if is_reference(mention) or mention.type != "identifier"]
    return []
