"""The evaluator's layer for modules, which are read only when one of their names is used."""

from __future__ import annotations

import ast
from functools import cached_property

from embedlint.core.values import Text
from embedlint.interp.python.modules import PythonModule, locate
from embedlint.interp.python.objects import UNKNOWN, ExternalObject, Import, PythonScope, Value, certain_part
from embedlint.interp.python.statements import Statements
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage


class Importing(Statements):
    def __init__(self, project: Project, eager_words: tuple[bytes, ...]) -> None:
        """Importing a module that has one of `eager_words` runs it at once, as it may register something."""
        super().__init__()
        self.project, self.eager_words = project, eager_words
        self._scopes: dict[str, PythonScope] = {}
        self._skipped: set[str] = set()
        self._located: dict[tuple[str, str], str | None] = {}

    @property
    def modules(self) -> list[PythonModule]:
        return [scope.module for scope in self._scopes.values()]

    def module_at(self, path: str) -> PythonModule:
        if path in self._scopes:
            return self._scopes[path].module
        return PythonModule(self.project, path if path.endswith(".py") else join(path, "__init__.py"))

    def module_named(self, name: str, importer: str) -> Value:
        return self.resolve(Import(self.module_at(importer), name, None))

    def load(self, path: str, keep_guards: bool = False) -> PythonScope:
        if path not in self._scopes:
            module = self.module_at(path)
            scope = self._scopes[path] = PythonScope(module, names={"__name__": Text(path, module.source.span(0, 0))})
            outer, self.guards = self.guards, self.guards if keep_guards else ()
            self.run(module.body, scope)
            self.guards = outer
        return self._scopes[path]

    def run_inside(self, path: str, scope: PythonScope) -> None:
        """Run a file as a part of another module, whose names it reads and changes."""
        if path not in self._scopes:
            inner = self._scopes[path] = PythonScope(self.module_at(path), names=scope.names)
            self.run(inner.module.body, inner)
            scope.names = inner.names

    def _locate(self, name: str, importer: PythonModule) -> str | None:
        key = (name, folder_of(importer.path))
        if key not in self._located:
            self._located[key] = locate(self.project, name, importer.path)
        return self._located[key]

    def import_names(self, node: ast.Import | ast.ImportFrom, scope: PythonScope) -> None:
        origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if alias.name == "*":
                module = self.resolve(Import(scope.module, origin, None))
                names = module.names if isinstance(module, PythonScope) else {}
                scope.names.update({name: value for name, value in names.items() if not name.startswith("_")})
                continue
            first = alias.name if alias.asname else alias.name.partition(".")[0]
            imported = Import(scope.module, origin, first) if origin else Import(scope.module, first, None)
            scope.names[alias.asname or first] = imported
            submodule = f"{origin}.{alias.name}" if origin.strip(".") else origin + alias.name
            for name in filter(None, (origin, submodule) if self.eager_words else ()):
                if path := self._locate(name, scope.module):
                    self._run_registrations(path, scope.module)

    def _run_registrations(self, path: str, importer: PythonModule) -> None:
        """Python runs each package on the way to a module, and a package often imports views to register them."""
        for folder in reversed(list(lineage(folder_of(path)))):
            package = join(folder, "__init__.py")
            # The importer's own packages were started before it.
            is_new = package in self.project.files and not is_within(importer.path, folder)
            if is_new and folder in self._registering_folders:
                self.load(package, keep_guards=True)
        if self.project.mentions(path, *self.eager_words):
            self.load(path, keep_guards=True)

    @cached_property
    def _registering_folders(self) -> set[str]:
        paths = (path for path in self.project.ending(".py") if self.project.mentions(path, *self.eager_words))
        return {folder for path in paths for folder in lineage(folder_of(path))}

    def resolve(self, value: Value) -> Value:
        if not isinstance(value, Import):
            return value
        self.step()
        if (path := self._locate(value.module, value.importer)) is not None:
            module = self._module(path)
        else:
            module = UNKNOWN if value.module.startswith(".") else ExternalObject(value.module)
        return self.attribute(module, value.name) if value.name else module

    def _module(self, path: str) -> Value:
        if path in self._scopes or (path not in self._skipped and self.should_load(path)):
            return self.load(path)
        self._skipped.add(path)
        return UNKNOWN

    def should_load(self, path: str) -> bool:
        return True

    def dotted(self, name: str, importer: PythonModule) -> Value:
        """Return what a string such as "shop.middleware.Policy" names."""
        module, _, last = name.rpartition(".")
        return self.resolve(Import(importer, module, last) if module else Import(importer, name, None))

    def _names_itself(self, imported: Import, package: PythonScope, name: str) -> bool:
        return imported.name == name and self._locate(imported.module, imported.importer) == package.module.path

    def exported(self, owner: PythonScope, name: str) -> Value:
        value = owner.names.get(name)
        # In a package, `from . import views` names a submodule.
        is_own = name in owner.names and not (isinstance(value, Import) and self._names_itself(value, owner, name))
        if is_own:
            return self.resolve(certain_part(value))
        path = self._locate(f".{name}", owner.module) if owner.module.path.endswith("__init__.py") else None
        return UNKNOWN if path is None else self._module(path)
