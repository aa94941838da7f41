"""This module finds the globals that another file provides: a classic script beside this one, or an auto-import."""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, decode
from embedlint.interp.js.files import ProjectFiles
from embedlint.parsers.javascript import Code
from embedlint.project.facts import fact
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, is_within

MAX_NEIGHBOUR_BYTES = 200_000

_BUILT_IN = ("document", "navigator", "window", "console", "Object", "Array", "JSON", "Promise", "Math")
_AUTO_IMPORTED = r"(?:^|/)(?:composables|utils)/[^/]+\.[jt]s$"
_LINE_START = r"(?<![^\r\n])"
_EXPORTED = _LINE_START + r"export (?:async )?(?:const|function|class) ([\w$]+)"
_GLOBAL = _LINE_START + r"(?:(?:async )?(?:var|let|const|function|class) ([\w$]+)|[ \t]*window\.([\w$]+) ?=[^=])"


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
        self._files = files
        self._paths = paths

    def is_auto_imported(self, path: str) -> bool:
        return bool(re.search(_AUTO_IMPORTED, path)) and self._is_nuxt(path)

    def declaring(self, name: str, code: Code) -> list[Code]:
        """Return the script that declares a global. If several do, it is not known which a page loads, so none is."""
        if name in _BUILT_IN or (scope := self._scope_of(code.source)) is None:
            return []
        paths = self._index(*scope).get(name, [])
        is_sole = len(paths) == 1 and paths[0] != code.source.path
        return [self._files.code(self._files.project.read(paths[0]))] if is_sole else []

    def _is_nuxt(self, path: str) -> bool:
        return first_script(self._files.project, self._files.resolver.package_of(path), "nuxt.config") is not None

    @kept_on_owner
    def _scope_of(self, source: Source) -> tuple[str, bool] | None:
        path = source.path
        if self._is_nuxt(path):
            return self._files.resolver.package_of(path), True
        return (folder_of(path), False) if path.endswith(".js") and is_classic(source.text) else None

    @kept_on_owner
    def _index(self, folder: str, is_nuxt: bool) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._paths:
            if is_nuxt:
                is_near = is_within(path, folder) and bool(re.search(_AUTO_IMPORTED, path))
            else:
                is_near = folder_of(path) == folder and path.endswith(".js")
            for name in self._files.project.learn(path, _globals_in, is_nuxt) if is_near else ():
                index.setdefault(name, []).append(path)
        return index


@fact
def _globals_in(data: bytes, is_nuxt: bool) -> frozenset[str]:
    text = decode(data)
    if len(text) >= MAX_NEIGHBOUR_BYTES or not (is_nuxt or is_classic(text)):
        return frozenset()
    return frozenset("".join(groups) for groups in re.findall(_EXPORTED if is_nuxt else _GLOBAL, text))
