"""This module finds the files that a module imports, without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import decode
from embedlint.interp.js.specifiers import Resolver
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.facts import fact

MAX_BARREL_DEPTH = 20

# Comments and strings are matched too, so that an import written inside one is passed over.
_STATEMENT = r"""(?xs)(?=[/"'`ier])(?: //[^\n\r]*+ | /\*.*?(?:\*/|\Z) | "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+'
    | `(?:[^`\\]++|\\.)*+`
    | (?<![\w$.])(?: (?P<verb>import|export)\b
        (?P<clause>(?:[\s,*]|(?!from\b|import\b|export\b)[\w$]++|\{[^{}]{0,20000}+\}){1,40}+) from
        | import | (?:import|require)\s*\((?:\s*/\*[^*]*+\*/)* ) \s*["'`](?P<specifier>[^"'`\n]++)["'`] )"""
_SPECIFIER_START = re.compile(r"""\s*(?:\(\s*)?(?:["'`]|/\*)""")

_EXPORT = r"export\s+(?:\{[^{}]*+\}|(?:[\w$*]++[ \t]*+){1,4})"


class WrittenImport(NamedTuple):
    specifier: str
    clause: str  # what stands before `from`; `*` for a call, which takes the whole module
    passed_on: bool  # `export … from`


class _Import(NamedTuple):
    path: str
    names: dict[str, str] | None  # its name here to its name there; None for the whole module
    passed_on: bool


class ImportGraph:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._project = resolver.project
        self._homes: dict[str, dict[str, str]] = {}

    @kept_on_owner
    def written(self, path: str) -> tuple[WrittenImport, ...]:
        return self._project.learn(path, _imports_in)

    @kept_on_owner
    def imports(self, path: str) -> tuple[str, ...]:
        found = []
        for target, names, _ in self._statements(path):
            homes = [self._home(target, name) for name in (names or {}).values()]
            found += [home or target for home in homes] or [target]
        return tuple(dict.fromkeys(target for target in found if target != path))

    def importers(self, path: str) -> Sequence[str]:
        return self._importers.get(path, ())

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        modules = self._project.ending(*MODULE_SUFFIXES)
        return grouped((imported, path) for path in modules for imported in self.imports(path))

    @kept_on_owner
    def _statements(self, path: str) -> list[_Import]:
        found = []
        for specifier, clause, passed_on in self.written(path):
            if (names := _names(clause)) != {}:
                target = self._resolver.resolve(specifier, path)
                if target and not target.endswith((".json", ".d.ts")):
                    found.append(_Import(target, names, passed_on))
        return found

    def _home(self, path: str, name: str) -> str | None:
        """Return the file that declares what `path` exports as `name`."""
        is_barrel = any(statement.passed_on for statement in self._statements(path))
        return self._homes_in(path).get(name) if is_barrel else path

    def _homes_in(self, path: str, depth: int = 0) -> dict[str, str]:
        if path not in self._homes:
            self._homes[path] = homes = {}  # what a cycle sees
            passed_on = [one for one in self._statements(path) if one.passed_on and depth < MAX_BARREL_DEPTH]
            for target in reversed([one.path for one in passed_on if one.names is None]):
                homes.update(self._homes_in(target, depth + 1))
            declarations = self._project.learn(path, _exports_in)
            homes.update(dict.fromkeys(re.findall(r"[\w$]+", declarations), path))
            for target, names, _ in passed_on:
                for here, there in (names or {}).items():
                    homes[here] = self._homes_in(target, depth + 1).get(there, target)
        return self._homes[path]


def written_imports(text: str) -> Iterator[re.Match[str]]:
    last = max(_last_before_specifier(keyword, text) for keyword in ("import", "require", "from"))
    matches = re.finditer(_STATEMENT, text[: last + 2_000]) if last >= 0 else ()
    return (match for match in matches if match["specifier"])


def _last_before_specifier(keyword: str, text: str) -> int:
    """Return the last offset at which a keyword may introduce a specifier, or -1. Most files need no scan past it."""
    at = len(text)
    while (at := text.rfind(keyword, 0, at)) >= 0 and not _SPECIFIER_START.match(text, at + len(keyword)):
        pass
    return at


@fact
def _imports_in(data: bytes) -> tuple[WrittenImport, ...]:
    return tuple(
        WrittenImport(
            match["specifier"], match["clause"] or ("*" if "(" in match[0] else ""), match["verb"] == "export"
        )
        for match in written_imports(decode(data))
    )


@fact
def _exports_in(data: bytes) -> str:
    return " ".join(re.findall(_EXPORT, decode(data)))


def _names(clause: str) -> dict[str, str] | None:
    """Return the imported names, of which there are none when only types are imported."""
    if re.match(r"\s*type\s*[\w${*]", clause):
        return {}
    default, _, listed = re.sub(r"(?s)//[^\r\n]*|/\*.*?\*/", "", clause).partition("{")
    entries = [words for entry in listed.partition("}")[0].split(",") if (words := entry.split())]
    if "*" in default or not (entries or default.strip()):
        return None
    names = {words[-1]: words[0] for words in entries if words[0] != "type" or len(words) % 2}
    return {**names, default.strip(" \t\r\n,"): "default"} if default.strip() else names
