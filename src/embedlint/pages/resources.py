"""The addresses that a document asks for, other than scripts and frames. They are read only where a CSP may apply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.core.content import Content, Item, PackageUse, ResourceUse, Script, flatten
from embedlint.core.source import Span
from embedlint.interp.js.files import files_of
from embedlint.markup.resources import TAGS, resources_in_css, resources_in_markup
from embedlint.pages.browser_code import SERVER_EXPORTS, BrowserCode, is_bundle
from embedlint.pages.documents import Documents
from embedlint.pages.sensitivity import holds_mail
from embedlint.pages.vendor_resources import vendor_resources
from embedlint.parsers import javascript
from embedlint.parsers.components import browser_code_of
from embedlint.project.facts import matches
from embedlint.project.files import Project
from embedlint.project.packages import Packages, npm_package_of
from embedlint.project.paths import folder_of, join
from embedlint.project.versions import Ecosystem, dependency_version
from embedlint.scripts.foreign_code import is_library
from embedlint.scripts.reader import reader_for
from embedlint.scripts.remembered import remembered
from embedlint.scripts.surroundings import Surroundings

if TYPE_CHECKING:
    from embedlint.scripts.resources import CodeResource

_MODULES = (*javascript.SUFFIXES, *javascript.COMPONENT_SUFFIXES)
_NO_LOCAL_PATH = rb"""(?!\s*["'`]\.?/[^/])"""
_IN_CODE = (
    rb"(?:[fF]etch|axios(?:\.\w+)?|\bky(?:\.\w+)?|WebSocket|EventSource|sendBeacon|Worker|Audio|\bio|useSWR|tileLayer"
    rb"|(?:\$|jQuery|[hH]ttp\w*)\.(?:ajax|get|getJSON|post|put|patch|delete))(?:<[^()\n]*>)?\(%s|XMLHttpRequest"
    rb"|\.channel\(|new Image\(|createElement\(.(?:img|link|audio|video)\b"
    rb"|<(?:img|link|form|video|audio|source)\b[^<]{0,600}?\b(?:src|href|action|poster)=%s|<TileLayer"
) % (_NO_LOCAL_PATH, _NO_LOCAL_PATH)
_TAG_WORDS = tuple(f"<{tag}".encode() for tag in (*TAGS, "TileLayer"))
# Each match of the pattern above starts with one of these.
_CODE_WORDS = (
    *(b"fetch", b"Fetch", b"axios", b"ky.", b"ky(", b"ky<", b"WebSocket", b"EventSource", b"sendBeacon", b"Worker"),
    *(b"Audio", b"io(", b"io<", b"useSWR", b"tileLayer", b"$.", b"jQuery.", b"http", b"Http", b"XMLHttpRequest"),
    *(b".channel(", b"new Image(", b"createElement(", *_TAG_WORDS),
)
_IN_MARKUP = rb"(?i)<style|\b(?:src|href|action|poster)\b[^<>\n]{0,12}(?://|data:)|:(?:src|href)=|(?:src|href)=\{"
_MARKUP_WORDS = (b"<style", b"src", b"href", b"action", b"poster", b":src=", b":href=")
_IN_CSS = rb"""(?:@import|url\()[\s"']*(?:https?:)?//|url\(["']?data:(?:font|application)"""
_INLINED_BY_BUILDS = r"//(?:fonts\.googleapis\.com|use\.typekit\.net)/"
_NO_PAGE = r"(?i)mail|pdf|print|newsletter|feed|\bamp\b"  # in the path of a template that no route is seen to render


class _UserSearch:
    """Looks for a file that mentions one of a module's names. Only the files that are asked about are searched."""

    def __init__(self, project: Project, names: frozenset[str], home: str, sources: frozenset[str]) -> None:
        self._project, self._sources, self._searched = project, sources, {home}
        self._words = [name.encode() for name in sorted(names)]
        self._pattern = rb"(?<![\w$/-])(?:%s)(?![\w$-])" % b"|".join(map(re.escape, self._words))
        self._users: set[str] = set()

    def finds_user_among(self, paths: set[str]) -> bool:
        if not self._users.isdisjoint(paths):
            return True
        for path in sorted((paths - self._searched) & self._sources):
            self._searched.add(path)
            if self._project.matches(path, self._pattern, *self._words):
                self._users.add(path)
                return True
        return False


class Resources:
    def __init__(self, project: Project, packages: Packages, documents: Documents) -> None:
        self._project, self._packages, self._documents = project, packages, documents
        self._files = files_of(project)
        self._surroundings = Surroundings(self._files, project.settings, lambda name, code: (), lambda source: {})
        self._browser = BrowserCode(project, documents.imports)
        self._in_file = cache(self._read_markup)
        self._in_module = cache(self._read_module)
        self._has_elements = cache(lambda path: project.mentions(path, *_TAG_WORDS))
        self._in_script = cache(self._read_inline_script)
        self._stylesheets = cache(self._stylesheets_named_in)
        sources = frozenset((*project.ending(*_MODULES), *documents.templates.paths))
        self._search_for = cache(lambda names, home: _UserSearch(project, names, home, sources))
        self._of_vendor = cache(lambda item: tuple(vendor_resources(item, project)))
        self._met: set[str] = set()
        self._met_in_browser: set[str] = set()

    def of_page(self, entries: Sequence[str | None], content: Content, is_page: bool = True) -> Content:
        """Return what a document asks for, given its outermost files and the content that they make."""
        files = self._documents.files_of([*self._bundled_with(entries), *entries])
        in_browser = self._browser.among(files, is_page)
        self._met.update(files)
        self._met_in_browser |= in_browser
        found: list[Item] = []
        for path in files:
            found += (*self._in_file(path), *self._stylesheets(path))
            if path in in_browser or self._has_elements(path):  # of a server's code, only the elements count
                uses = self._in_module(path)
                found += (each.use for each in uses if self._is_reached(each, path, files, in_browser))
        return self._with_fonts([*found, *self._of_content(content, in_browser)])

    def of_stray(self, path: str, content: Content) -> Content:
        """Return what a template or a module that no known route reaches asks for, unless it is likely to be unused."""
        if not path.lower().endswith(_MODULES):
            is_sent_elsewhere = re.search(_NO_PAGE, path) or any(map(holds_mail, path.split("/")[:-1]))
            return () if is_sent_elsewhere else self.of_page([path], content)
        package = npm_package_of(self._project, path)
        # In these packages every module in use is reached from a page, or from code that runs before each page.
        if self._browser.renders_on_server(package) or package in self._packages.entry_pages:
            is_start_up = re.search(r"(?:\.client(?:\.config)?|-client)\.[jt]sx?$", path)
            if path in self._met_in_browser:  # a bundler's entry leads to it, but its vendors are in no page's content
                return self._with_fonts(self._of_content(content, self._met_in_browser))
            if path in self._met or not is_start_up:
                return ()
        return self.of_page([path], content, is_page=False)

    def unmet_files(self) -> Iterator[str]:
        """Yield the outermost templates, and then the modules, that no document has taken in so far."""
        templates = (path for path in self._documents.templates.paths if path not in self._documents.included)
        modules = (path for path in self._project.ending(*_MODULES) if self._may_ask(path))
        return (path for paths in (templates, modules) for path in paths if path not in self._met)

    def _may_ask(self, module: str) -> bool:
        return not self._project.learn(module, is_bundle) and self._project.matches(module, _IN_CODE, *_CODE_WORDS)

    def _bundled_with(self, entries: Sequence[str | None]) -> Iterator[str | None]:
        """Yield the module that a build such as Angular's or webpack's adds to an entry page, which names none."""
        for package, page in self._packages.entry_pages.items():
            if page in entries and page != join(package, "index.html"):
                mains = (
                    join(package, f"src/{stem}{suffix}") for stem in ("main", "index") for suffix in javascript.SUFFIXES
                )
                yield next((path for path in mains if path in self._project.files), None)

    def _of_content(self, content: Content, in_browser: set[str]) -> Iterator[Item]:
        """Yield what inline scripts and vendors' code ask for."""
        for item in flatten(content):
            if isinstance(item, Script) and item.code and not item.url:
                yield from self._in_script(item.code)
            elif isinstance(item, Script) or (isinstance(item, PackageUse) and self._is_used(item, in_browser)):
                yield from self._of_vendor(item)

    def _with_fonts(self, found: Iterable[Item]) -> Content:
        """Return each use once, with the fonts of known stylesheets, and without what the build inlines."""
        uses = (each for use in found for each in (use, *self._of_vendor(use)))
        return tuple(use for use in dict.fromkeys(uses) if not self._is_inlined(use))

    def _is_used(self, item: PackageUse, in_browser: set[str]) -> bool:
        """Return whether an item reaches the browser.

        A package's component reaches the browser wherever it is rendered.
        """
        return item.span.path in in_browser or item.span.source.text.endswith("<", 0, item.span.start)

    def _is_reached(self, found: CodeResource, path: str, files: Sequence[str], in_browser: set[str]) -> bool:
        if not found.is_element and path not in in_browser:
            return False
        names = found.reached_through
        if names is None:
            return True
        if not names.isdisjoint(SERVER_EXPORTS):
            return False
        if "default" in names or path.lower().endswith(javascript.COMPONENT_SUFFIXES):
            return True
        # A server component can render a client component, but it runs a helper itself.
        is_rendered = found.is_element or self._browser.is_entry(path, False)
        return self._search_for(names, path).finds_user_among(set(files) if is_rendered else in_browser)

    def _read_markup(self, path: str) -> Content:
        project = self._project
        if markup.is_markup(path) and project.matches(path, _IN_MARKUP, *_MARKUP_WORDS):
            with project.contained(path):
                evaluate = reader_for(project).expression
                return resources_in_markup(project.read(path), project.settings.variables, evaluate)
        return ()

    def _read_module(self, path: str) -> list[CodeResource]:
        if path.lower().endswith(_MODULES) and self._may_ask(path):
            from embedlint.scripts.resources import resources_in_code

            with self._project.contained(path):
                source = self._project.read(path)
                code = browser_code_of(source) if path.lower().endswith(".astro") else self._files.code(source)
                if not is_library(code):
                    return remembered(self._project, resources_in_code, code, self._surroundings)
        return []

    def _read_inline_script(self, script: Span) -> Content:
        if matches(script.text.encode("ascii", "replace"), _IN_CODE, *_CODE_WORDS):
            from embedlint.scripts.resources import resources_in_code

            with self._project.contained(script.path):
                source = self._project.read(script.path)
                is_masked_copy = len(source.text) == len(script.source.text)
                code = javascript.Code(
                    source if is_masked_copy else script.source, script.text, script.start, "javascript"
                )
                return tuple(each.use for each in resources_in_code(code, self._surroundings))
        return ()

    @cached_property
    def _css(self) -> dict[str, Content]:
        project = self._project
        paths = (
            path
            for path in project.ending(".css", ".scss", ".sass", ".less")
            if project.matches(path, _IN_CSS, b"@import", b"url(")
        )
        return {path: tuple(resources_in_css(project.read(path).span())) for path in paths}

    def _stylesheets_named_in(self, path: str) -> Content:
        """Return what the stylesheets ask for that a file of the same package imports or links by name."""
        found: list[Item] = []
        for stylesheet, uses in self._css.items():
            if not self._project.mentions(path, stylesheet.rpartition("/")[2].encode()):
                continue
            name = re.escape(stylesheet.rpartition("/")[2]).encode()
            is_near = self._packages.of(folder_of(stylesheet)) == self._packages.of(folder_of(path))
            if is_near and self._project.matches(path, rb"""(?m)^(?![ \t]*(?://|<!--|/?\*)).*["'/]%s["'?]""" % name):
                found += uses
        return tuple(found)

    def _is_inlined(self, use: Item) -> bool:
        """Return whether the build inlines a stylesheet.

        Angular's build, and Next.js before version 15, copy a font service's stylesheet into the page.
        """
        if not isinstance(use, ResourceUse) or not any(re.search(_INLINED_BY_BUILDS, url) for url in use.urls):
            return False
        folder = folder_of(use.span.path)
        next_version = dependency_version(self._project, folder, Ecosystem.NPM, "next")
        is_angular = dependency_version(self._project, folder, Ecosystem.NPM, "@angular/core") is not None
        return is_angular or bool(next_version and next_version < (15,) and "/_document." in use.span.path)
