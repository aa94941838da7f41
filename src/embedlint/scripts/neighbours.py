"""This module finds the other scripts of a checkout that matter to one: those that give it globals, and its users."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, decode
from embedlint.interp.js.files import ProjectFiles
from embedlint.parsers.components import browser_code_of
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code
from embedlint.project.committed_addresses import committed_addresses
from embedlint.project.facts import fact
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, is_within
from embedlint.scripts.foreign_code import is_built, runs_on_server
from embedlint.scripts.surroundings import Surroundings

MAX_NEIGHBOUR_BYTES = 200_000
MAX_USERS = 30  # of one function, whose calls are read

_BUILT_IN = ("document", "navigator", "window", "console", "Object", "Array", "JSON", "Promise", "Math")
_AUTO_IMPORTED = r"(?:^|/)(?:composables|utils)/[^/]+\.[jt]s$"
_LINE_START = r"(?<![^\r\n])"
_EXPORTED = _LINE_START + r"export (?:async )?(?:const|function|class) ([\w$]+)"
_GLOBAL = _LINE_START + r"(?:(?:async )?(?:var|let|const|function|class) ([\w$]+)|[ \t]*window\.([\w$]+) ?=[^=])"


_astro_code = kept_on_owner(browser_code_of)


def is_classic(text: str) -> bool:
    # Each starts with a literal, which makes its search many times faster than that of their union.
    signs = (
        r"\n[ \t]*(?:import|export)\b(?!\s*\()",
        r"; ?export[ {]",
        r"module\.exports\b",
        r"require\((?<!\wrequire\()",
    )
    lines = "\n" + text.replace("\r", "\n")
    return not any(re.search(sign, lines) for sign in signs)


class Neighbours:
    def __init__(self, files: ProjectFiles, paths: Sequence[str]) -> None:
        self.files = files
        self.paths = paths
        settings = files.project.settings
        settings = replace(settings, variables={**committed_addresses(files.project), **settings.variables})
        self.surroundings = Surroundings(files, settings, self._declaring, users=self._users)

    def own_code(self, path: str) -> Code | None:
        """Return the part of a file that is the site's own browser code."""
        project = self.files.project
        if path.lower().endswith(".astro"):
            return _astro_code(project.read(path))
        code = self.files.code(project.read(path))
        is_foreign = not path.lower().endswith(COMPONENT_SUFFIXES) and (is_built(code) or runs_on_server(code))
        return None if is_foreign and not project.includes(path) else code

    def is_auto_imported(self, path: str) -> bool:
        return bool(re.search(_AUTO_IMPORTED, path)) and self._is_nuxt(path)

    def _declaring(self, name: str, code: Code) -> list[Code]:
        """Return the classic script beside this one, or the auto-import, that declares a global.

        If several do, it is not known which a page loads, so none is returned.
        """
        if name in _BUILT_IN or (scope := self._scope_of(code.source)) is None:
            return []
        paths = self._index(*scope).get(name, [])
        is_sole = len(paths) == 1 and paths[0] != code.source.path
        return [self.files.code(self.files.project.read(paths[0]))] if is_sole else []

    def _users(self, name: str, code: Code) -> list[Code]:
        """Return the modules that may call a function. Of very many, those that spell out an address come first."""
        project, importers = self.files.project, self.files.graph.importers(code.source.path)
        users = [path for path in importers if name == "default" or project.mentions(path, name.encode())]
        users.sort(key=lambda path: not project.mentions(path, b"://", b"createObjectURL"))
        return [self.files.code(project.read(path)) for path in users[:MAX_USERS]]

    def _is_nuxt(self, path: str) -> bool:
        return first_script(self.files.project, self.files.resolver.package_of(path), "nuxt.config") is not None

    @kept_on_owner
    def _scope_of(self, source: Source) -> tuple[str, bool] | None:
        path = source.path
        if self._is_nuxt(path):
            return self.files.resolver.package_of(path), True
        return (folder_of(path), False) if path.endswith(".js") and is_classic(source.text) else None

    @kept_on_owner
    def _index(self, folder: str, is_nuxt: bool) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.paths:
            if is_nuxt:
                is_near = is_within(path, folder) and bool(re.search(_AUTO_IMPORTED, path))
            else:
                is_near = folder_of(path) == folder and path.endswith(".js")
            for name in self.files.project.learn(path, _globals_in, is_nuxt) if is_near else ():
                index.setdefault(name, []).append(path)
        return index


@fact
def _globals_in(data: bytes, is_nuxt: bool) -> frozenset[str]:
    text = decode(data)
    if len(text) >= MAX_NEIGHBOUR_BYTES or not (is_nuxt or is_classic(text)):
        return frozenset()
    return frozenset("".join(groups) for groups in re.findall(_EXPORTED if is_nuxt else _GLOBAL, text))
