"""Find a project's Python modules by name, and run each when one of its names is first used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from embedlint.core.memo import kept_on_owner
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    Invocation,
    LexicalScope,
    LibraryObject,
    UnknownValue,
    Value,
    either,
    map_options,
    string,
    strings,
)
from embedlint.parsers.shapes.python import Python
from embedlint.parsers.shapes.tree import ClassDefinition
from embedlint.parsers.shapes.unit import Unit
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

MAX_LOADING_STEPS = 600_000  # for all the modules of an application
# A project's `utils/flask.py` is not Flask.
_LIBRARIES = sys.stdlib_module_names | {"django", "flask", "fastapi", "starlette", "csp", "werkzeug"}


@record
class ImportedName:
    """A scope holds this until the name is used, and only then is its module run."""

    span: Span  # of the `import`
    module: str
    name: str = ""


@record
class PythonModule(LibraryObject):
    modules: PythonModules
    scope: LexicalScope

    def member(self, name: str) -> Value:
        return self.modules.exported(self.scope, name)

    def get(self, name: str, default: Value = None) -> Value:
        """Return the value of a name, which is the default wherever the module does not bind it."""
        value = map_options(self.modules.resolved, self.scope.entries.get(name, ABSENT))
        return map_options(lambda option: default if option is ABSENT else option, value)

    def receive(self, call: Invocation) -> Value:
        return self.modules.evaluator.apply(self.member(call.name), call)


class PythonClass(Type):
    @cached_property
    def lineage(self) -> list[Type]:
        """A class that several bases share comes after all of them."""
        ordered: list[Type] = []
        for kind in super().lineage:
            listed_bases = [ordered.index(base) for _, base in kind.bases if base in ordered]
            ordered.insert(min(listed_bases, default=len(ordered)), kind)
        return ordered


class PythonModules(Symbols):
    """A name is looked up in the modules as they ran, and not in an index of declarations."""

    evaluator: GenericEvaluator

    def __init__(self, project: Project, should_load: Callable[[str], bool], eager_words: tuple[bytes, ...]) -> None:
        """Importing a module that has one of `eager_words` runs it at once, as it may register something."""
        super().__init__(project, Python, ())
        self._should_load, self._eager_words = should_load, eager_words
        self.loaded: dict[str, LexicalScope] = {}
        self._steps_left, self._is_loading = MAX_LOADING_STEPS, False

    @kept_on_owner
    def exactly(self, full_name: str) -> Type | None:
        holder, _, name = full_name.rpartition(".")
        unit = self.unit(holder.partition(".")[0][1:].replace("\0", "."))  # The namespace spells the file's path.
        classes = [shape for at, shape in unit.declarations if shape.name == name and at == holder]
        last = classes[-1] if classes else None
        return PythonClass(self, full_name, [(last, unit)]) if isinstance(last, ClassDefinition) else None

    def type(self, name: str, unit: Unit, within: str = "") -> Type | None:
        found = self.named_in(unit, name)
        return found if isinstance(found, Type) else self.exactly(f"{within or unit.namespace}.{name}")

    def named_in(self, unit: Unit, dotted: str) -> Value:
        """Return what a dotted name means at the top level of a file."""
        value: Value = PythonModule(self, self.load(unit.path))
        for name in dotted.split("."):
            value = self.evaluator.member(value, name, unit.body.span)
        return value

    def load(self, path: str, guards: Guards = (), names: dict[Any, Value] | None = None) -> LexicalScope:
        """Run a module, unless it has run. With `names` it runs as a part of another, whose names it shares."""
        if path not in self.loaded:
            unit = self.unit(path)
            if unit.fault:
                self.project.note(unit.fault)
            # The module that is run first may or may not be the main one.
            name = Text(path, unit.body.span) if self.loaded else UnknownValue(unit.body.span)
            self.loaded[path] = LexicalScope(
                unit, guards=guards, entries={"__name__": name} if names is None else names
            )
            with self._own_budget():
                self._run(self.loaded[path])
        return self.loaded[path]

    def _run(self, scope: LexicalScope) -> None:
        """What a module must assume so as not to raise an error says nothing about a request, and is forgotten."""
        evaluator, impossible = self.evaluator, self.evaluator.impossible
        with evaluator.isolated():
            evaluator.branches, evaluator.facts, evaluator.impossible = scope.guards, {}, {}
            evaluator.call_steps_left = evaluator.steps_left
            try:
                evaluator.run_file(scope.unit, scope)
            finally:
                evaluator.impossible = impossible

    @contextmanager
    def _own_budget(self) -> Iterator[None]:
        """A request is not charged for the modules that it happens to use first."""
        if self._is_loading:
            yield
            return
        outer_steps, self.evaluator.steps_left, self._is_loading = self.evaluator.steps_left, self._steps_left, True
        try:
            yield
        finally:
            self._steps_left, self.evaluator.steps_left, self._is_loading = (
                self.evaluator.steps_left,
                outer_steps,
                False,
            )

    def import_name(self, call: Invocation) -> None:
        """Handle `<import>`."""
        assert call.scope
        origin, name, alias = map(string, call.arguments)
        if name == "*":
            module = self.resolved(ImportedName(call.span, origin))
            names = module.scope.entries if isinstance(module, PythonModule) else {}
            listed = strings(names["__all__"]) if getattr(names.get("__all__"), "complete", False) else [HOLE]
            for public in [key for key in names if key in listed or (HOLE in listed and not key.startswith("_"))]:
                self.evaluator.store(call.scope, public, names[public])
            return
        first = name if alias else name.partition(".")[0]
        imported = ImportedName(call.span, origin, first) if origin else ImportedName(call.span, first)
        self.evaluator.store(call.scope, alias or first, imported)
        submodule = f"{origin}.{name}" if origin.strip(".") else origin + name
        for module_name in filter(None, (origin, submodule) if self._eager_words else ()):
            if path := self._locate(module_name, call.span.path):
                self._run_registrations(path, call.span.path)

    def _run_registrations(self, path: str, importer: str) -> None:
        """Python runs each package on the way to a module, and a package often imports views to register them."""
        for folder in reversed(list(lineage(folder_of(path)))):
            package = join(folder, "__init__.py")
            # The importer's own packages were started before it.
            is_new = package in self.project.files and not is_within(importer, folder)
            if is_new and folder in self._registering_folders:
                self.load(package, self.evaluator.guards)
        if self.project.mentions(path, *self._eager_words):
            self.load(path, self.evaluator.guards)

    @cached_property
    def _registering_folders(self) -> set[str]:
        paths = (path for path in self.project.ending(".py") if self.project.mentions(path, *self._eager_words))
        return {folder for path in paths for folder in lineage(folder_of(path))}

    @kept_on_owner
    def _locate(self, name: str, importer: str) -> str | None:
        path = locate(self.project, name, importer)
        return path if path is None or path.endswith(".py") else join(path, "__init__.py")

    def resolved(self, value: Value) -> Value:
        """Return the value that a scope's entry stands for. A name that only some branches bind is taken as bound."""
        if isinstance(value, ChoiceValue):
            sides = [self.resolved(side) for side in (value.yes, value.no) if side is not ABSENT]
            return either(value.test, sides[0], sides[-1])
        if not isinstance(value, ImportedName):
            return value
        self.evaluator.step()
        module = self._module(self._locate(value.module, value.span.path), value.module, value.span)
        return self.evaluator.member(module, value.name, value.span) if value.name else module

    def _module(self, path: str | None, name: str, span: Span) -> Value:
        if path is None and not name.startswith("."):
            return self.evaluator.external(name, span)
        is_wanted = path is not None and (path in self.loaded or self._should_load(path))
        return PythonModule(self, self.load(path)) if path is not None and is_wanted else UnknownValue(span)

    def dotted(self, name: str, span: Span) -> Value:
        """Return what a string such as "shop.middleware.Policy" names."""
        module, _, last = name.rpartition(".")
        return self.resolved(ImportedName(span, module, last) if module else ImportedName(span, name))

    def exported(self, scope: LexicalScope, name: str) -> Value:
        value: Value = scope.entries.get(name, ABSENT)
        path = scope.unit.path
        # In a package, `from . import views` names a submodule.
        is_own_import = isinstance(value, ImportedName) and value.name == name
        if value is not ABSENT and not (is_own_import and self._locate(value.module, value.span.path) == path):
            return self.resolved(value)
        submodule = self._locate(f".{name}", path) if path.endswith("__init__.py") else None
        return self._module(submodule, f".{name}", scope.unit.body.span)


def locate(project: Project, name: str, importer: str) -> str | None:
    """Return the file of a module, or the folder of a package that has no `__init__.py`. A leading dot is relative."""
    bare = name.lstrip(".")
    above = list(lineage(folder_of(importer)))
    if dots := len(name) - len(bare):
        roots = above[dots - 1 : dots]
    elif bare.partition(".")[0] in _LIBRARIES:
        return None
    else:
        # The search path is not written down. Folders that are no packages are the likelier ones.
        roots = sorted(above, key=lambda folder: join(folder, "__init__.py") in project.files)
        roots += [join(folder, inner) for folder in above for inner in ("src", "apps")]
    stems = [join(root, bare.replace(".", "/")) for root in roots]
    for stem in stems:
        for path in (join(stem, "__init__.py"), f"{stem}.py"):
            if path in project.files and (path != importer or dots or stem != stems[0] or path.endswith("__.py")):
                return path
    return next((stem for stem in stems if stem in project.folders and _holds_python(project, stem)), None)


def _holds_python(project: Project, folder: str) -> bool:
    return any(path.endswith(".py") and path.startswith(folder) for path in project.paths)


def import_root(project: Project, path: str) -> str:
    """Return the folder above the packages that a file is in."""
    above = lineage(folder_of(path))
    return next((folder for folder in above if join(folder, "__init__.py") not in project.files), "")
