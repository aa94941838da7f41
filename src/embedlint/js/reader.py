"""The scripts of a checkout."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.content import Content, Item, Script
from embedlint.js.clues import has_clue
from embedlint.js.components import browser_code_of
from embedlint.js.files import files_of
from embedlint.js.imports import ImportGraph
from embedlint.js.inline import in_running_order, local_imports, read_script
from embedlint.js.polyfills import supplies_old_api, with_polyfill
from embedlint.js.syntax import COMPONENT_SUFFIXES, SUFFIXES, Code
from embedlint.project import Project, is_within
from embedlint.source import Source, Span, decode
from embedlint.values import Value

if TYPE_CHECKING:
    from embedlint.js.reading import Template
    from embedlint.js.sightings import Sighting

MAX_WRAPPER_DEPTH = 8  # files between a call of the API and the caller that settles it


class Reader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._files = files_of(project)
        self._paths = project.ending(*SUFFIXES, *COMPONENT_SUFFIXES)
        self._wrappers: dict[str, Span] = {}  # those that a template calls
        self._templates: dict[Source, Template] = {}
        self._inline_code = cache(self._code_at)
        self._has_polyfill = cache(self._polyfill_in)
        self.imports = ImportGraph(self._files.resolver).imports

    def file(self, path: str) -> Content:
        """What loading a module adds to a page, less what its imports add."""
        return self._content.get(path, ())

    def inline(self, script: Script, earlier: Sequence[Span]) -> Content:
        assert script.code
        self._content  # noqa: B018  (it finds the wrappers)
        code, before = self._inline_code(script.code), list(map(self._inline_code, earlier))
        inline = [other for other in before if other.offset]
        found = read_script(code, before, inline, self._files, self._project.settings, self._wrappers)
        theirs = (
            {
                (item.span, getattr(item, "name", None))
                for items in self._content.values()
                for item in items
                if hasattr(item, "span") and getattr(item, "name", None)
            }
            if found
            else set()
        )
        found = [item for item in found if (getattr(item, "span", None), getattr(item, "name", None)) not in theirs]
        return in_running_order([*local_imports(code), *self._polyfilled(found, script.span.path)])

    def expression(self, span: Span) -> Value:
        """The value of an expression in the markup of a Vue, Svelte or Astro file."""
        from embedlint.js.exploring import Surroundings
        from embedlint.js.reading import Template

        if span.source not in self._templates:
            surroundings = Surroundings(self._files, self._project.settings)
            self._templates[span.source] = Template(self._files.code(span.source), surroundings)
        return self._templates[span.source].value(span)

    def _code_at(self, span: Span) -> Code:
        source = self._project.read(span.path)
        if span.source is source and span.start == 0:
            return self._files.code(source)
        is_masked_copy = len(source.text) == len(span.source.text)
        return Code(source if is_masked_copy else span.source, span.text, span.start, "javascript")

    @cached_property
    def _content(self) -> dict[str, Content]:
        wrappers = self._project.settings.tool_wrappers
        paths = [path for path in self._paths if has_clue(decode(self._project.data(path)), wrappers)]
        codes = [code for path in paths if (code := self._code_of(path)) and has_clue(code.text, wrappers)]
        items: dict[str, list[Item]] = {}
        shared: dict[Hashable, Item] = {}
        for sighting in self._sightings(codes) if codes else ():
            assert isinstance(sighting.owner, Code)
            item = shared.setdefault(sighting.details, sighting.item) if sighting.trail.conditional else sighting.item
            items.setdefault(sighting.owner.source.path, []).append(item)
        return {path: in_running_order(self._polyfilled(found, path)) for path, found in items.items()}

    @cache  # noqa: B019
    def _code_of(self, path: str) -> Code | None:
        source = self._project.read(path)
        code = browser_code_of(source) if path.lower().endswith(".astro") else self._files.code(source)
        return None if code.is_minified else code

    def _sightings(self, codes: list[Code]) -> list[Sighting]:
        from embedlint.js.exploring import Surroundings
        from embedlint.js.reading import sightings_in
        from embedlint.js.sightings import settle
        from embedlint.js.wrappers import wrappers_in

        leads: dict[Source, dict[str, Span]] = {}
        surroundings = Surroundings(self._files, self._project.settings, leads)
        found: dict[Code, list[Sighting]] = {}
        for _ in range(MAX_WRAPPER_DEPTH):
            found.update((code, sightings_in(code, surroundings)) for code in codes)
            callers: dict[Code, None] = {}
            for code in codes:
                for caller, names in self._callers(code, wrappers_in(code, found[code])):
                    if not names.keys() <= leads.setdefault(caller.source, {}).keys():
                        leads[caller.source].update(names)
                        callers[caller] = None
            codes = list(callers)
        settled = settle([sighting for sightings in found.values() for sighting in sightings])
        inline = set(self._wrappers.values())
        return [one for one in settled if one.label is not None or not one.trail.guessed & inline]

    def _callers(self, code: Code, wrappers: dict[str, Span]) -> Iterator[tuple[Code, dict[str, Span]]]:
        from embedlint.js.wrappers import local_names

        if not wrappers:
            return
        home = code.source.path
        stem = re.sub(r"(?:/index)?\.\w+$", "", home).rpartition("/")[2]
        words = [(stem if name == "default" else name).encode() for name in wrappers]
        package = self._files.resolver.package_of(home)
        is_classic = not re.search(r"\bexport\b", code.text)
        is_global = is_classic or bool(re.search(r"(?:^|/)(?:composables|utils)/", home))
        for path in self._paths:
            if path != home and self._project.mentions(path, *words):
                text = self._project.read(path).text
                if home in self.imports(path) or f"/{stem}" in text or (is_global and is_within(path, package)):
                    if (names := local_names(wrappers, text)) and (caller := self._code_of(path)):
                        yield caller, names
        for path in filter(markup.is_markup, self._project.paths):
            if (
                self._project.mentions(path, *words)
                and not path.endswith(COMPONENT_SUFFIXES)
                and stem in (text := self._project.read(path).text)
            ):
                self._wrappers.update(
                    {name: span for name, span in local_names(wrappers, text).items() if f"{name}(" in text}
                )

    def _polyfilled(self, items: list[Item], path: str) -> list[Item]:
        return list(with_polyfill(items, lambda: self._has_polyfill(self._files.resolver.package_of(path))))

    def _polyfill_in(self, package: str) -> bool:
        paths = (*self._paths, *filter(markup.is_markup, self._project.paths), *self._project.named("package.json"))
        nearby = (
            path
            for path in paths
            if is_within(path, package) and self._project.mentions(path, b"mcp-b", b"modelContext")
        )
        return any(supplies_old_api(self._project.read(path).text) for path in nearby)


@lru_cache(maxsize=1)
def reader_for(project: Project) -> Reader:
    return Reader(project)
