"""This module finds the addresses that a document asks for besides scripts and frames, where a CSP may apply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.core.content import Content, Item, PackageUse, ResourceKind, ResourceUse, Script, flatten
from embedlint.core.source import Span
from embedlint.data import clients
from embedlint.data.frameworks import NEXT, REACT_ROUTER, REMIX, SVELTEKIT
from embedlint.interp.js.files import files_of
from embedlint.markup.resources import TAGS, images_in_markdown, resources_in_markup
from embedlint.pages.browser_code import SERVER_EXPORTS, BrowserCode, is_bundle
from embedlint.pages.documents import Documents
from embedlint.pages.generators import articles_in
from embedlint.pages.sensitivity import holds_mail
from embedlint.pages.stylesheets import Stylesheets
from embedlint.pages.vendor_resources import VendorResourceUse, vendor_resources
from embedlint.parsers import javascript
from embedlint.parsers.components import browser_code_of
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.facts import matches
from embedlint.project.files import Project
from embedlint.project.packages import Packages, first_script, npm_package_of, uses
from embedlint.project.paths import folder_of, join
from embedlint.project.versions import Ecosystem, dependency_version
from embedlint.scripts.foreign_code import is_library
from embedlint.scripts.reader import reader_for
from embedlint.scripts.remembered import remembered

if TYPE_CHECKING:
    from embedlint.scripts.resources import CodeResource, Reach


# What makes a script worth parsing: the words that a match may start with, and its pattern. `%s` tests the address.
_SIGNS_OF_CALLS = {
    "fetch Fetch axios ky. ky( ky<": r"(?:[fF]etch|axios(?:\.\w+)?|\bky(?:\.\w+)?)(?:<[^()\n]*>)?\(%s|axios\.defaults",
    "$. jQuery. http Http": r"(?:\$|jQuery|[hH]ttp\w*)\.(?:ajax|get\w*|post|put|patch|delete)(?:<[^()\n]*>)?\(%s",
    "WebSocket EventSource sendBeacon io( io<": r"(?:WebSocket|EventSource|sendBeacon|\bio)(?:<[^()\n]*>)?\(%s",
    "Audio useSWR tileLayer": r"(?:Audio|useSWR|tileLayer)(?:<[^()\n]*>)?\(%s",
    "Worker": r"Worker\(",  # a `child-src` that was written for frames refuses the site's own workers too
    "XMLHttpRequest .channel( createObjectURL": r"XMLHttpRequest|\.channel\(|createObjectURL",
    "eval( Function( WebAssembly.": r"\beval\(|(?<=new )Function\(|WebAssembly\.",
    "Image( createElement(": r"(?<=new )Image\(|createElement\(.(?:img|link|audio|video)\b",
    ".src \"src\" 'src' shadowUrl workerSrc": r"""\.src ?=[^=]|["']src["'],|shadowUrl|workerSrc""",
    "from https://": rf"""from ["'](?:{clients.ADDRESS_PACKAGES})|{clients.IMAGE_ADDRESS}""",
}
_SIGNS_OF_ELEMENTS = {
    " ".join(f"<{tag}" for tag in TAGS): r"<[a-z-]+\b[^<]{0,600}?\b(?:src|href|action|poster|srcSet)=%s",
    "Avatar Image Img TileLayer styled.img": r"(?:Avatar|Image|Img)\b[^<]{0,600}?\bsrc=%s|TileLayer\b|styled\.img",
    "<script rel:": r"<script\b[^<]{0,200}dangerously|\brel: ?.(?:stylesheet|icon|manifest)",
    "url(": r"""url\(\\?["']?(?:https:|data:|\$\{)""",
}
_IN_ELEMENTS = "|".join(_SIGNS_OF_ELEMENTS.values()).encode()
_IN_CODE = b"|".join((*map(str.encode, _SIGNS_OF_CALLS.values()), _IN_ELEMENTS))
_TAG_WORDS = " ".join(_SIGNS_OF_ELEMENTS).encode().split()
_CODE_WORDS = (*" ".join(_SIGNS_OF_CALLS).encode().split(), *_TAG_WORDS)
_NO_LOCAL_PATH = rb"""(?!\s*["'`]\.?/[^/])"""
_IN_MARKUP = (
    rb"(?i)<style|url\(|\b(?:src|srcset|href|action|poster)\b[^<>\n]{0,12}(?://|data:)|:(?:src|href)=|href=\{|src\]="
    rb"""|_tag[ (]+["'][htps:]*//|\bsrc(?:=["']?[{<@$]|: ?[^"'\s])"""
)
_ANY_IN_MARKUP = rb"(?i)style|src|href|action|_tag"
_MARKUP_WORDS = (b"<style", b"style", b"_tag", b"url(", b"src", b"href", b"action", b"poster", b":src=", b":href=")
_REMOTE_IN_MARKDOWN = rb"""!\[[^\]\n]*\]\(\s*https?:|<img\s[^<>]*?src=["']https?:"""
_BUILD_CONFIGS = ("angular.json", "nuxt.config.ts", "nuxt.config.js")  # which list stylesheets for every page
_STARTED_INLINE = (
    (NEXT, r"(?:^|/)app/(?:[(\[][^/]*/)*layout\.\w+$"),
    (SVELTEKIT, r"(?:^|/)src/app\.html$"),
    (REMIX, r"(?:^|/)app/root\.\w+$"),
    (REACT_ROUTER, r"(?:^|/)app/root\.\w+$"),
)
_INLINED_BY_BUILDS = r"//(?:fonts\.googleapis\.com|use\.typekit\.net)/"
# In the path of a template that no route is seen to render.
_NO_PAGE = r"(?i)mail|pdf|newsletter|(?<![a-z])(?:print(?:able)?|feeds?|amp|error.pages)(?![a-z])"


class _UserSearch:
    """This looks for a file that mentions one of a module's names, among only the files that it is asked about."""

    def __init__(self, project: Project, names: frozenset[str], home: str, sources: frozenset[str]) -> None:
        self._project, self._sources, self._searched = project, sources, {home}
        self._words = [name.encode() for name in sorted(names)]
        self._pattern = rb"(?<![\w$/-])(?:%s)(?![\w$-])" % b"|".join(map(re.escape, self._words))
        self._users: set[str] = set()

    def finds_user_among(self, paths: Set[str]) -> bool:
        if not self._users.isdisjoint(paths):
            return True
        for path in sorted((paths - self._searched) & self._sources):
            self._searched.add(path)
            if self._project.matches(path, self._pattern, *self._words):
                self._users.add(path)
                return True
        return False


class Resources:
    def __init__(self, project: Project, packages: Packages, documents: Documents, is_strict: bool) -> None:
        """A policy `is_strict` if it may refuse the site's own files or a `style` attribute, which most files hold."""
        self._project, self._packages, self._documents = project, packages, documents
        address = b"" if is_strict else _NO_LOCAL_PATH
        self._in_code, in_elements = _IN_CODE.replace(b"%s", address), _IN_ELEMENTS.replace(b"%s", address)
        self._in_markup = _ANY_IN_MARKUP if is_strict else _IN_MARKUP
        self._files, modules = files_of(project), project.ending(*MODULE_SUFFIXES)
        self._surroundings = reader_for(project).neighbours.surroundings
        self._browser = BrowserCode(project, documents.imports)
        self._in_file = cache(self._read_markup)
        self._in_module = cache(self._read_module)
        self._asked_by = lru_cache(1)(self._uses_by_file)  # a single-page application's routes share their files
        self._may_add = cache(self._may_add_anything)
        self._has_elements = cache(lambda path: project.matches(path, in_elements, *_TAG_WORDS))
        self._start_up = cache(self._start_up_script)
        self._in_script = cache(self._read_inline_script)
        self._stylesheets = Stylesheets(project, packages, (*documents.templates.paths, *modules))
        sources = frozenset((*modules, *documents.templates.paths))
        self._search_for = cache(lambda names, home: _UserSearch(project, names, home, sources))
        self._of_vendor = cache(lambda item: tuple(vendor_resources(item, project)))
        self._met: set[str] = set()

    def of_page(self, entries: Sequence[str], content: Content, is_page: bool = True) -> Content:
        """Return what a document asks for, given its outermost files and the content that they make."""
        files = [*self._documents.files_of(entries), *self._build_configs(entries)]
        in_browser, by_file = self._asked_by(frozenset(files), is_page)
        self._met.update(files)
        found: list[Item] = [use for entry in entries if (use := self._start_up(entry))]
        found += (use for path in files if path in by_file for use in by_file[path])
        return self._with_fonts([*found, *self._of_content(content, in_browser)])

    def of_stray(self, path: str, content: Content) -> Content:
        """Return what a template or a module that no known route reaches asks for, unless it is likely to be unused."""
        if not path.lower().endswith(MODULE_SUFFIXES):
            is_sent_elsewhere = re.search(_NO_PAGE, path) or any(map(holds_mail, path.split("/")[:-1]))
            return () if is_sent_elsewhere else self.of_page([path], content)
        package = npm_package_of(self._project, path)
        # In these packages every module in use is reached from a page, or from code that runs before each page.
        if self._browser.renders_on_server(package) or package in self._packages.entry_pages:
            is_start_up = re.search(r"(?:\.client(?:\.config)?|-client)\.[jt]sx?$", path)
            if path in self._met or not is_start_up:
                return ()
        return self.of_page([path], content, is_page=False)

    def unmet_files(self) -> Iterator[str]:
        """Yield the outermost templates, and then the modules, that no document has taken in so far."""
        templates = (path for path in self._documents.templates.paths if path not in self._documents.included)
        modules = (path for path in self._project.ending(*MODULE_SUFFIXES) if self._may_ask(path))
        return (path for paths in (templates, modules) for path in paths if path not in self._met)

    def of_articles(self) -> Iterator[tuple[str, Content]]:
        """Yield the remote images of each Markdown file that a site generator publishes."""
        for path, article in articles_in(self._project, set(), _REMOTE_IN_MARKDOWN).items():
            if article.home is not None:
                yield path, tuple(images_in_markdown(self._project.read(path)))

    def _uses_by_file(self, files: frozenset[str], is_page: bool) -> tuple[set[str], dict[str, list[Item]]]:
        """Return those of a document's files that run in the browser, and what each file asks for there."""
        in_order = sorted(files)
        in_browser = self._browser.among(in_order, is_page)
        by_file: dict[str, list[Item]] = {}
        for path in filter(self._may_add, in_order):
            by_file[path] = [*self._in_file(path), *self._stylesheets.named_in(path)]
            if path in in_browser or self._has_elements(path):  # of a server's code, only the elements count
                for use, reaches in self._in_module(path):
                    if all(self._is_reached(reach, files, in_browser) for reach in reaches):
                        by_file[path].append(use)
        return in_browser, by_file

    def _may_add_anything(self, path: str) -> bool:
        """Return false for a file that no page need look at again, as is true of most modules."""
        return not path.lower().endswith(MODULE_SUFFIXES) or bool(
            self._in_file(path) or self._stylesheets.named_in(path) or self._may_ask(path)
        )

    def _may_ask(self, module: str) -> bool:
        return not self._project.learn(module, is_bundle) and self._project.matches(module, self._in_code, *_CODE_WORDS)

    def _start_up_script(self, path: str) -> ResourceUse | None:
        """Return the inline script with which a framework starts its page, given the page's outermost file."""
        for framework, outermost in _STARTED_INLINE:
            if re.search(outermost, path) and uses(self._project, npm_package_of(self._project, path), framework):
                start = self._project.refer_to(path).span(0, 0)
                return VendorResourceUse(start, ResourceKind.SCRIPT, ("'unsafe-inline'",), framework.name)
        return None

    def _build_configs(self, entries: Sequence[str]) -> Iterator[str]:
        for package in dict.fromkeys(npm_package_of(self._project, entry) for entry in entries):
            yield from (path for name in _BUILD_CONFIGS if (path := join(package, name)) in self._project.files)

    def _of_content(self, content: Content, in_browser: set[str]) -> Iterator[Item]:
        """Yield what inline scripts and vendors' code ask for."""
        for item in flatten(content):
            if isinstance(item, Script) and item.code and not item.url:
                yield from self._in_script(item.code)
            elif isinstance(item, Script) or (isinstance(item, PackageUse) and self._is_used(item, in_browser)):
                yield from self._of_vendor(item)

    def _with_fonts(self, found: Iterable[Item]) -> Content:
        """Return each use once, with the fonts of known stylesheets, and without what the build inlines."""
        every_use = (asked for use in found for asked in (use, *self._of_vendor(use)))
        return tuple(use for use in dict.fromkeys(every_use) if not (self._is_inlined(use) or self._is_optimised(use)))

    def _is_used(self, item: PackageUse, in_browser: set[str]) -> bool:
        """Return whether an item reaches the browser.

        A package's component reaches the browser wherever it is rendered.
        """
        return item.span.path in in_browser or item.span.source.text.endswith("<", 0, item.span.start)

    def _is_reached(self, reach: Reach, files: frozenset[str], in_browser: set[str]) -> bool:
        path, names = reach.path, reach.names
        if path not in (files if reach.is_element else in_browser):
            return False
        if names is None:
            return True
        if not names.isdisjoint(SERVER_EXPORTS):
            return False
        if "default" in names or path.lower().endswith(javascript.COMPONENT_SUFFIXES):
            return True
        # A server component can render a client component, but it runs a helper itself.
        is_rendered = reach.is_element or self._browser.is_entry(path, False)
        return self._search_for(names, path).finds_user_among(files if is_rendered else in_browser)

    def _read_markup(self, path: str) -> Content:
        project = self._project
        if markup.is_markup(path) and project.matches(path, self._in_markup, *_MARKUP_WORDS):
            with project.contained(path):
                evaluate = reader_for(project).expression
                return resources_in_markup(project.read(path), reader_for(project).settings.variables, evaluate)
        return ()

    def _read_module(self, path: str) -> list[CodeResource]:
        if path.lower().endswith(MODULE_SUFFIXES) and self._may_ask(path):
            from embedlint.scripts.resources import resources_in_code

            with self._project.contained(path):
                source = self._project.read(path)
                code = browser_code_of(source) if path.lower().endswith(".astro") else self._files.code(source)
                if not is_library(code):
                    return remembered(self._project, resources_in_code, code, self._surroundings)
        return []

    def _read_inline_script(self, script: Span) -> Content:
        if matches(script.text.encode("ascii", "replace"), self._in_code, *_CODE_WORDS):
            from embedlint.scripts.resources import resources_in_code

            with self._project.contained(script.path):
                code = reader_for(self._project).script_code(script)
                return tuple(found.use for found in resources_in_code(code, self._surroundings))
        return ()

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

    def _is_optimised(self, use: Item) -> bool:
        """Return whether an image is one that no `<img>` was seen to show, from a host that Next.js fetches itself."""
        if not isinstance(use, ResourceUse) or not (written := re.match(f".({clients.IMAGE_ADDRESS})", use.span.text)):
            return False
        config = first_script(self._project, npm_package_of(self._project, use.span.path), NEXT.config)
        return bool(config and self._project.mentions(config, written[1].split("/")[2].encode()))
