"""This module finds code that runs only on a developer's machine, and so reaches no visitor."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.interp.js.declarations import CALLS, declared_by, mentions_of
from embedlint.interp.js.files import Files, ProjectFiles
from embedlint.interp.js.imports import written_imports
from embedlint.parsers.javascript import Code
from embedlint.project.words import Words, folded
from embedlint.scripts.syntax.folding import EQUALITIES, ConstantFolder
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing, place_at
from embedlint.scripts.syntax.reach import barrier
from embedlint.scripts.wrappers import stem_of

if TYPE_CHECKING:
    from tree_sitter import Node

_REACH = 200  # characters from a declared name to a test in its value
_TEST_LENGTH = 12  # characters, which is more than any match of `_MAY_TEST` has

_MAY_TEST = r"localhost|127\\?\.0|\.local\b|NODE_ENV|env\.(?:DEV|PROD|MODE)|\bdev\b|(?i:is_?(?:dev|local|prod))|__DEV__"
_TEST_WORDS = Words.of(
    b"localhost 127. 127\\. .local node_env env.prod env.mode dev islocal is_local isprod is_prod".split()
)  # each match of that pattern holds one of these, in some case
_DECLARED = r"\b(?:const|let|var|function)\s+(\w+)"
_LOCAL_NAME = re.compile(r"localhost|127\\?\.|0\\?\.0\\?\.0\\?\.0|::1|\.(?:local|test)\b|^file:|^$|^192\.168\.")
_SEARCHES = ("includes", "startsWith", "endsWith", "test", "match", "has")
# How each comparison of `indexOf` turns out when nothing is found.
_AFTER_NO_MATCH = dict.fromkeys(("!==-1", "!=-1", ">-1", ">=0", "===0", "==0"), False) | dict.fromkeys(
    ("===-1", "==-1", "<0"), True
)
_LOCATION_PARTS = ("hostname", "host", "origin", "href", "protocol")
_PRODUCTION_FLAGS = {"DEV": False, "PROD": True, "dev": False, "__DEV__": False}
PRODUCTION_MODES = ("NODE_ENV", "MODE")


class VisitorsBrowser(ConstantFolder):
    """This decides conditions as they turn out in the production build, on a page whose host is not a local one."""

    def presence(self, thing: Outside) -> bool | None:
        flag = _PRODUCTION_FLAGS.get(thing.path[-1]) if thing.path else None
        return super().presence(thing) if flag is None else flag

    def _strings_of(self, thing: Thing) -> list[str]:
        return ["production"] if environment_variable(thing) in PRODUCTION_MODES else super()._strings_of(thing)

    def _truth_of(self, thing: Thing) -> bool | None:
        if (flag := _PRODUCTION_FLAGS.get(environment_variable(thing))) is not None:
            return flag
        test = thing.made_by if isinstance(thing, Outside) and thing.path[-1:] == (CALLED,) else thing
        if isinstance(test, Place):
            if test.operator in EQUALITIES and self._compares_host(test.part("left"), test.part("right")):
                return not EQUALITIES[test.operator]
            if self._searches_host(test, _SEARCHES):
                return False
            if test.operator and self._searches_host(test.part("left"), ("indexOf",)):
                return _AFTER_NO_MATCH.get(test.operator + test.part("right").span.text)
        return super()._truth_of(thing)

    def _searches_host(self, call: Place, methods: tuple[str, ...]) -> bool:
        is_search = call.node.type in CALLS and call.callee.key in methods and bool(call.arguments)
        return is_search and self._compares_host(call.callee.part("object"), call.arguments[0])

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


def environment_variable(thing: Thing) -> str:
    if isinstance(thing, Outside):
        return thing.path[-1] if thing.path[-2:-1] == ("env",) else ""
    written = thing.code.written(thing.node) if isinstance(thing, Place) else ""
    return written.rpartition(".")[2] if re.fullmatch(r"import\.meta\.(?:env\??\.)?\w+", written) else ""


def runs_only_in_development(code: Code, span: Span, files: Files) -> bool:
    """Return whether a test for a local host or a development build guards every way to a place in some code."""
    if not code.holds(span) or not _tests_in(code):
        return False
    return bool(barrier(place_at(code, span.start - code.offset), partial(_excludes_visitors, files)))


@kept_on_owner
def is_development_module(files: ProjectFiles, path: str) -> bool:
    """Return whether other files import a module, and each of them uses it only in development."""
    project, importers = files.project, files.graph.importers(path)
    if not importers or not all(
        _imports_for_development(files.code(project.read(user)), path, files) for user in importers
    ):
        return False
    templates = (other for other in project.ending(*markup.SUFFIXES) if other != path)
    return not any(project.mentions(other, stem_of(path).encode()) for other in templates)


def _imports_for_development(code: Code, module: str, files: ProjectFiles) -> bool:
    if not _tests_in(code):
        return False
    uses: list[Node] = []
    for match in written_imports(code.text):
        if files.resolver.resolve(match["specifier"], code.source.path) == module:
            nodes = list(code.around(match.start()))
            names = [code.written(declaration.name) for declaration in declared_by(code, nodes[-2]) if match["clause"]]
            mentions = (mention for name in names for mention in mentions_of(code, name))
            uses += [mention for mention in mentions if mention.start_byte > match.end()] if names else nodes[:1]
    return bool(uses) and all(runs_only_in_development(code, code.span(use), files) for use in uses)


def _excludes_visitors(files: Files, condition: Place, outcome: bool) -> bool:
    tests = _tests_in(condition.code)
    if not tests or not tests.search(condition.code.written(condition.node)):
        return False
    return VisitorsBrowser(files).truth(condition) is (not outcome) and ConstantFolder(files).truth(condition) is None


@kept_on_owner
def _tests_in(code: Code) -> re.Pattern[str] | None:
    """Return a quick pattern for the conditions that are worth deciding: the tests, and the names that hold one."""
    if code.is_bulky:
        return None
    test, words = re.compile(_MAY_TEST), _TEST_WORDS.places(folded(code.text))
    nearby = ((at, test.finditer(code.text, max(0, at - _TEST_LENGTH), at + _TEST_LENGTH)) for _, at in words)
    places = {match.start() for at, matches in nearby for match in matches if match.start() <= at < match.end()}
    names = {name for at in places for name in re.findall(_DECLARED, code.text[max(0, at - _REACH) : at])[-3:]}
    return re.compile("|".join([_MAY_TEST, *(rf"\b{name}\b" for name in sorted(names))])) if places else None
