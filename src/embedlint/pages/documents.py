"""This module assembles a document's whole content: its files, with layouts, includes, scripts and imports in place."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from embedlint import markup
from embedlint.core.content import (
    BlockEdge,
    Content,
    Field,
    Frame,
    Handlers,
    Include,
    Item,
    Loader,
    PackageUse,
    Script,
    Tool,
)
from embedlint.core.groups import reachable
from embedlint.core.memo import kept_on_owner
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE
from embedlint.markup.expressions import ROUTE
from embedlint.pages.components import Components
from embedlint.pages.inheritance import extend
from embedlint.pages.lookup import FileIndex
from embedlint.pages.modules import ModuleGraph
from embedlint.pages.package_scripts import scripts_of
from embedlint.pages.templates import Templates, file_of, is_whole
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.files import Project
from embedlint.scripts.reader import Reader, reader_for

MAX_INCLUDE_DEPTH = 40
MAX_EARLIER_SCRIPTS = 40  # whose variables an inline script can see
# A password field counts for a page through this many includes or imports. Deeper ones are shared dialogs.
FIELD_REACH = 2
_FIND_IT = f"if a package supplies it, {ACCEPT_UNCHECKED}"


def missing_template(name: str) -> str:
    return f"the template `{name}` was not found, or is in a language that is not read"


def _may_be_markup(name: str, includer: str) -> bool:
    includes_code = includer.endswith(".php") and not includer.endswith(".blade.php")
    is_translation_key = re.fullmatch(r"[\w-]+(?:\.(?!html)[\w-]+){2,}", name) and not markup.is_markup(name)
    return (
        not (includes_code or is_translation_key)
        and not name.endswith((".svg", ".css", ".json", ".txt"))
        and not name.startswith("django/forms/")
    )


def _is_module(path: str) -> bool:
    return path.lower().endswith(MODULE_SUFFIXES)


class Documents:
    def __init__(
        self, project: Project, served_file: Callable[[str, str], str | None], routes: Mapping[str, str]
    ) -> None:
        """Prepare to assemble documents.

        `served_file` takes a script's address and the file that names it, and asks the project's servers. `routes` are
        those that have a name, by that name.
        """
        self._project = project
        self._served_file = served_file
        self._reader = reader_for(project)
        self._components = Components(project)
        self._package_scripts = cache(partial(scripts_of, project=project))
        self._with_file = cache(lambda script, file: replace(script, file=file))
        self._copies: dict[Hashable, Item] = {}
        self._inline: dict[Script, Content] = {}
        variables = {**{ROUTE + name: path for name, path in routes.items()}, **self._reader.settings.variables}
        self.templates = Templates(project, variables, self._reader.expression)
        scripts = project.ending(*MODULE_SUFFIXES)
        self._script_index = FileIndex(scripts)
        self._linted = frozenset(scripts)
        self._code = cache(self._code_in)
        self.active = frozenset([*filter(self._code, scripts), *filter(self.templates.content, self.templates.paths)])
        self.included = self.templates.included | frozenset(self._components.templates.values())
        self._graph = ModuleGraph(self.imports, self._is_active)
        self.reached: set[str] = set()  # files that some document has taken in

    def assemble(self, files: Sequence[str]) -> Content:
        """Return the content of a document.

        Each file counts once, as a module runs once however often it is imported.
        """
        taken: set[str] = set()
        content = tuple(item for path in self._entries(files) for item in self._expand(path, taken, 0))
        self.reached.update(map(file_of, filter(is_whole, taken)))
        return content

    def with_scripts(self, content: Content, path: str) -> Content:
        """Return items that were found in a file, with the scripts that they lead to."""
        return tuple(self._link(content, path, set(), 0))

    def files_of(self, files: Sequence[str]) -> list[str]:
        """Return every template and module of a document, also those that add nothing to it."""
        return list(dict.fromkeys(map(file_of, reachable(self._entries(files), self._parts))))

    def own_fields(self, key: str, reach: int = FIELD_REACH) -> Content:
        """Return the form fields that are a page's own business, as opposed to its layout's."""
        own = (*self.templates.content(key), *self._code(key))
        fields: list[Item] = [item for item in own if isinstance(item, Field | Tool)]
        if reach:
            parts = [self.templates.target(item) for item in own if isinstance(item, Include) and not item.layout]
            imported = self.imports(key) if self.active else ()
            fields += [item for part in (*parts, *imported) if part for item in self.own_fields(part, reach - 1)]
        return tuple(fields)

    @kept_on_owner
    def imports(self, path: str) -> tuple[str, ...]:
        return (*self._reader.imports(path), *self._components.used_by(path)) if _is_module(path) else ()

    def _entries(self, files: Sequence[str]) -> list[str]:
        if not files:
            return []
        return [*self._components.started_before(files[-1]), *files, *self._components.bundled_into(files[0])]

    @kept_on_owner
    def _parts(self, key: str) -> list[str]:
        parts: list[str | None] = [*self.imports(key)]
        for item in self.templates.content(key):
            if isinstance(item, Include):
                parts.append(self.templates.target(item))
            elif isinstance(item, Script) and item.url:
                parts.append(self._script_file(item.url.value, file_of(key)))
        return list(filter(None, parts))

    def _code_in(self, path: str) -> Content:
        """Return what a script adds to a page. A skipped script is read once a page turns out to load it."""
        if path in self._linted:
            return self._reader.file(path)
        return Reader(self._project, [path]).file(path) if path in self._skipped else ()

    def _is_active(self, path: str) -> bool:
        return path in self.active or (path in self._skipped and bool(self._code(path) or self.templates.content(path)))

    @cached_property
    def _skipped(self) -> frozenset[str]:
        return frozenset(filter(_is_module, self._project.skipped))

    @cached_property
    def _skipped_index(self) -> FileIndex:
        return FileIndex(self._skipped)

    @cached_property
    def _imports_matter(self) -> bool:
        """Return whether any module adds something to a page.

        If none does, none needs to be searched for its imports.
        """
        has_active = not self.active.isdisjoint((*self._linted, *self._components.templates.values()))
        return has_active or any(self._project.mentions(path, b"modelContext", b"iframe") for path in self._skipped)

    def _expand(self, key: str, taken: set[str], depth: int) -> Iterator[Item]:
        if depth > MAX_INCLUDE_DEPTH:
            yield Unchecked(file_of(key), None, f"includes and scripts nest more than {MAX_INCLUDE_DEPTH} deep")
            return
        for file in self._graph.reached(key) if _is_module(key) and self._imports_matter else [key]:
            if file not in taken:
                taken.add(file)
                content = (*self._extended(file, taken, depth), *self._code(file))
                yield from self._link(content, file_of(file), taken, depth)

    def _extended(self, key: str, taken: set[str], depth: int) -> Content:
        """Return a template with blocks, set into the layouts that it extends."""
        content = self.templates.content(key)
        extends = next((item for item in content if isinstance(item, Include) and item.layout), None)
        layout = self.templates.target(extends) if extends and not extends.conditional else None
        if not layout or layout in taken or depth > MAX_INCLUDE_DEPTH:
            return content
        if not any(isinstance(item, BlockEdge) for item in content):
            return content
        taken.add(layout)
        return extend(self._extended(layout, taken, depth + 1), tuple(item for item in content if item is not extends))

    def _link(self, content: Content, path: str, taken: set[str], depth: int) -> Iterator[Item]:
        earlier: list[Span] = []
        for item in content:
            if isinstance(item, Include):
                if target := self.templates.target(item):
                    included = self._expand(target, taken, depth + 1)
                    yield from map(self._conditional, included) if item.conditional else included
                elif self.templates.is_missing(item) and _may_be_markup(item.target.value, path):
                    yield Unchecked.at(item.target.span, missing_template(item.target.shown), _FIND_IT)
            elif isinstance(item, Script):
                yield self._script(item, path, earlier, taken, depth)
            elif isinstance(item, PackageUse):
                yield item
                yield from self._package_scripts(item)
            elif isinstance(item, Handlers):
                yield from (item, *self._reader.handlers(item))
            elif isinstance(item, Frame) and item.srcdoc:
                inner = tuple(self._link(item.srcdoc, path, set(), depth + 1))
                yield self._copies.setdefault((item, inner), replace(item, srcdoc=inner))
            elif not isinstance(item, BlockEdge):
                yield item

    def _script(self, script: Script, path: str, earlier: list[Span], taken: set[str], depth: int) -> Item:
        code: Span | None = script.code
        content: Content = ()
        if script.url is None and code:
            if script not in self._inline:
                self._inline[script] = ()
                with self._project.contained(path):
                    self._inline[script] = self._reader.inline(script, tuple(earlier[-MAX_EARLIER_SCRIPTS:]))
            content = tuple(self._link(self._inline[script], path, taken, depth + 1))
        elif script.url and (file := self._script_file(script.url.value, path)):
            code = self._project.read(file).span()
            content = tuple(self._expand(file, taken, depth + 1))
            if script.integrity and file.endswith((".js", ".mjs")):
                script = self._with_file(script, code.source)
        if code and script.loader is Loader.TAG and not script.module:
            earlier.append(code)
        # Pages that share a layout get the very same item, so that rules look at it once.
        return self._copies.setdefault((script, content), replace(script, content=content)) if content else script

    def _script_file(self, written: str, path: str) -> str | None:
        if (served := self._served_file(written, path)) in self._linted or served in self._skipped:
            return served
        if re.match(r"\s*([A-Za-z]+:)?//", written):
            return None
        if found := self._script_index.script(written.strip(), path):
            return found
        found = self._skipped_index.script(written.strip(), path)
        return found if found and self._project.is_reached_by(found, written.rpartition(HOLE)[2]) else None

    def _conditional(self, item: Item) -> Item:
        if isinstance(item, Frame | Script | Tool) and not item.conditional:
            return self._copies.setdefault(item, replace(item, conditional=True))
        return item
