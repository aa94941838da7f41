"""This module reads the scripts of a checkout."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.core.content import Content, Handlers, Item, OldApi, Script
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.core.values import Value
from embedlint.interp.js.files import files_of
from embedlint.parsers.javascript import MODULE_SUFFIXES, Code
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within
from embedlint.project.versions import Ecosystem, dependency_version
from embedlint.scripts.inline import in_running_order, local_imports, may_call, read_script, uses_of_script
from embedlint.scripts.library_releases import as_passed_on
from embedlint.scripts.neighbours import Neighbours
from embedlint.scripts.occurrences import Sighting
from embedlint.scripts.polyfills import VersionOf, supplied_parts, with_polyfill
from embedlint.scripts.prefilter import file_passes_prefilter, passes_prefilter
from embedlint.scripts.users import Users

if TYPE_CHECKING:
    from embedlint.scripts.bindings import Bindings
    from embedlint.scripts.survey import Survey


class Reader:
    """Nothing is parsed, and the parser is not imported, until a file passes the prefilter."""

    def __init__(self, project: Project, paths: Sequence[str]) -> None:
        self._project = project
        self._files = files_of(project)
        self._paths = paths
        self.neighbours = Neighbours(self._files, paths)
        self.settings = self.neighbours.surroundings.settings
        self._code_at = cache(self.script_code)

    def file(self, path: str) -> Content:
        """Return what loading a module adds to a page, less what its imports add."""
        return self._content.get(path, ())

    def imports(self, path: str) -> tuple[str, ...]:
        return self._files.graph.imports(path)

    def inline(self, script: Script, earlier: Sequence[Span]) -> Content:
        """Return what an inline script adds to its page. `earlier` is the code of the classic scripts before it."""
        assert script.code
        code, before = self._code_at(script.code), list(map(self._code_at, earlier))
        helpers = [other for other in before if other.offset and may_call(code, other)]
        wrappers = self._survey.inline_wrappers if self._sightings is not None else {}
        found = read_script(code, before, helpers, self._files, self.settings, wrappers)
        items = [sighting.item for sighting in found if sighting.details not in self._guessed_in_files]
        return in_running_order(
            [*local_imports(code), *self._with_libraries(items, script.span.path), *uses_of_script(code, self._files)]
        )

    @kept_on_owner
    def handlers(self, handlers: Handlers) -> Content:
        codes = (self.script_code(script.code) for script in handlers.scripts if script.code)
        return tuple(item for code in codes for item in uses_of_script(code, self._files))

    def expression(self, span: Span) -> Value:
        """Return the value of an expression in the markup of a Vue, Svelte or Astro file."""
        return self._bindings(span.source).value(span)

    @kept_on_owner
    def _bindings(self, source: Source) -> Bindings:
        from embedlint.scripts.bindings import Bindings

        return Bindings(self._files.code(source), self.neighbours.surroundings)

    @cached_property
    def _survey(self) -> Survey:
        from embedlint.scripts.survey import Survey

        return Survey(self.neighbours)

    @cached_property
    def _sightings(self) -> list[Sighting] | None:
        """Return the sightings in all files, or `None` when no file passes the prefilter."""
        wrappers = self._project.settings.tool_wrappers
        paths = [path for path in self._paths if self._project.learn(path, file_passes_prefilter, wrappers)]
        codes = [
            code for code in map(self.neighbours.own_code, paths) if code and passes_prefilter(code.text, wrappers)
        ]
        return self._survey.sightings(codes) if codes else None

    @cached_property
    def _guessed_in_files(self) -> set[Hashable]:
        return {sighting.details for sighting in self._sightings or () if sighting.is_named_guess}

    @cached_property
    def _content(self) -> dict[str, Content]:
        items: dict[str, list[Item]] = {}
        shared: dict[Hashable, Item] = {}  # two modules that may register one tool hold the very same item
        for sighting in self._sightings or ():
            path = sighting.owner.path
            (item,) = self._with_libraries([sighting.item], path)
            items.setdefault(path, []).append(
                shared.setdefault(sighting.identity, item) if sighting.trail.conditional else item
            )
        for path, uses in Users(self.neighbours).by_file().items():
            items.setdefault(path, []).extend(uses)
        return {
            path: in_running_order(found) for path, found in items.items() if not self._is_for_developers(path, found)
        }

    def _is_for_developers(self, path: str, items: Sequence[Item]) -> bool:
        """Return whether a module is used only in development. Its importers are searched only if it loads a script."""
        from embedlint.scripts.development import is_development_module

        return any(isinstance(item, Script) for item in items) and is_development_module(self._files, path)

    def script_code(self, span: Span) -> Code:
        source = self._project.read(span.path)
        if span.source is source and span.start == 0:
            return self._files.code(source)
        is_masked_copy = len(source.text) == len(span.source.text)
        return Code(source if is_masked_copy else span.source, span.text, span.start, "javascript")

    def _with_libraries(self, items: list[Item], path: str) -> list[Item]:
        """Return the items as the project's WebMCP libraries and polyfills leave them."""
        passed_on = as_passed_on(items, self._versions_in(folder_of(path)))
        return list(with_polyfill(passed_on, lambda: self._parts_supplied_in(self._files.resolver.package_of(path))))

    def _versions_in(self, folder: str) -> VersionOf:
        return partial(dependency_version, self._project, folder, Ecosystem.NPM)

    @kept_on_owner
    def _parts_supplied_in(self, package: str) -> frozenset[OldApi]:
        project = self._project
        paths = (*self._paths, *filter(markup.is_markup, project.paths), *project.named("package.json"))
        nearby = [
            path for path in paths if is_within(path, package) and project.mentions(path, b"mcp-b", b"modelContext")
        ]
        return supplied_parts((project.read(path).text for path in nearby), self._versions_in(package))


@kept_on_owner
def reader_for(project: Project) -> Reader:
    return Reader(project, project.ending(*MODULE_SUFFIXES))
