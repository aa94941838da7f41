"""This module gives the evaluator its modules, from a checkout or from a site's responses."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from weakref import WeakValueDictionary

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source
from embedlint.core.values import Value
from embedlint.interp.js.imports import ImportGraph
from embedlint.interp.js.specifiers import Resolver
from embedlint.parsers.components import code_of
from embedlint.parsers.javascript import Code
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, path_matcher

KEPT_MODULES = 32  # a syntax tree takes some thirty times the memory of its text


class Files:
    """This class gives all users of a module the same `Code`, and forgets one that has not been used for a while."""

    def __init__(
        self, resolve: Callable[[str, Source], Source | None], variables: Mapping[str, str], parsed: Iterable[Code] = ()
    ) -> None:
        self.resolve = resolve  # from a specifier and its importer
        self.variables = variables
        self._given = {code.source: code for code in parsed if not code.offset}
        self._in_use = WeakValueDictionary(self._given)
        self._recent = lru_cache(KEPT_MODULES)(self._shared_code)

    def code(self, source: Source) -> Code:
        return self._recent(source)

    def _shared_code(self, source: Source) -> Code:
        code = self._in_use[source] = self._in_use.get(source) or code_of(source)
        return code

    def matching(self, pattern: str, importer: Source) -> list[str] | None:
        """Return the specifiers that a relative glob stands for."""
        return None

    def json(self, source: Source) -> Value | None:
        return None


class ProjectFiles(Files):
    def __init__(self, project: Project) -> None:
        super().__init__(self._resolve, project.settings.variables)
        self.project = project
        self.resolver = Resolver(project)
        self.graph = ImportGraph(self.resolver)

    def _resolve(self, specifier: str, importer: Source) -> Source | None:
        path = self.resolver.resolve(specifier, importer.path)
        return self.project.refer_to(path) if path else None

    def matching(self, pattern: str, importer: Source) -> list[str] | None:
        if not pattern.startswith(".") or "{" in pattern:
            return None
        folder = folder_of(importer.path)
        paths = filter(path_matcher(["/" + join(folder, pattern)]), self.project.paths)
        relative = (posixpath.relpath(path, folder or ".") for path in paths if path != importer.path)
        return [path if path.startswith("../") else f"./{path}" for path in relative]

    def json(self, source: Source) -> Value | None:
        return self.resolver.json(source.path)


@kept_on_owner
def files_of(project: Project) -> ProjectFiles:
    return ProjectFiles(project)
