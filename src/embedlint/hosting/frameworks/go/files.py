"""Find which of the project's files a Go handler sends, through templates, embedded files and file servers."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from embedlint.core.memo import kept_on_owner
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.interp.generic.languages.go import GoEvaluator
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    LibraryObject,
    Value,
    items,
    name_of,
    string,
    table_of,
)
from embedlint.parsers.shapes.tree import Variable
from embedlint.parsers.shapes.unit import namespace_of
from embedlint.project.paths import folder_of, join, lineage

_TEMPLATES = (".html", ".htm", ".tmpl", ".gohtml", ".gotmpl", ".tpl", ".jet", ".hbs")
_RENDERS = re.compile(r"(?i)render|template|view|html|page|show|serve|execute")
_STARTS_A_PAGE = re.compile(r"(?i)\s*(?:text/html|<!doctype html|<html)")
_EMBEDS = re.compile(r"//go:embed +(?:all:)?(\S+)\s*(?:var\s+)?$")


@dataclass(eq=False)
class GoFolder(LibraryObject):
    """This stands for a file system, or for a server of it."""

    path: str


@dataclass(eq=False)
class GoTemplates(LibraryObject):
    """This stands for parsed templates, or for anything else that is sent as a page."""

    pages: GoPages
    files: list[str] = field(default_factory=list)
    is_one_page: bool = True  # and not every page of the site

    def receive(self, call: Invocation) -> Value:
        if call.name in ("ParseFiles", "ParseGlob", "ParseFS"):
            root = next((argument.path for argument in call.arguments if isinstance(argument, GoFolder)), None)
            for pattern in (string(value) for value in items(*call.arguments) if isinstance(value, Text)):
                found = self.pages.matching(pattern, root)
                self.is_one_page &= len(found) < 2 or bool(re.search("partial|layout|component|include", pattern))
                self.files += found
        elif call.name == "Lookup":
            return GoTemplates(self.pages, self.showing(call.get(0)))
        elif call.name == "Clone":
            return GoTemplates(self.pages, [*self.files], self.is_one_page)
        elif call.name in ("Execute", "ExecuteTemplate", "Render"):
            self.pages.send_page(call, self.showing(call.get(1) if call.name == "ExecuteTemplate" else None))
        return self

    def showing(self, name: Value) -> list[str]:
        named = self.pages.templates_named(string(name), tuple(self.files))
        return list(dict.fromkeys([*named, *self.files])) if self.is_one_page and len(self.files) < 30 else named


class GoPages(FrameworkPart[GoEvaluator]):
    """This part finds which template or file a handler sends."""

    def __init__(self, app: FrameworkApplication[GoEvaluator]) -> None:
        super().__init__(app)
        self.library.providers.append(self._embedded_files)
        self.library.interceptors.append(self._watch_external_call)
        self.library.around_function = self._watch_function
        self._templates = app.files_ending(*_TEMPLATES)
        for path in self.project.ending(".templ"):  # `templ` generates a function for each component.
            component = LibraryFunction(partial(self._component, path))
            for name in re.findall(r"(?m)^templ (\w+)", self.project.read(path).text):
                self.evaluator.generated[namespace_of(folder_of(path)), name] = component

    def _component(self, path: str, call: Invocation) -> Value:
        return GoTemplates(self, [path, *_files_among(call)])

    def _embedded_files(self, variable: Variable, scope: LexicalScope) -> Value:
        span, folder = variable.span, folder_of(variable.span.path)
        if not (found := _EMBEDS.search(span.source.text, max(0, span.start - 300), span.start)):
            return ABSENT
        return GoFolder(folder) if variable.type == "embed.FS" else GoTemplates(self, self.matching(found[1], folder))

    def folder_at(self, value: Value) -> GoFolder | None:
        """Return the folder that a value names.

        A relative path is taken from the module, or else from wherever it exists.
        """
        if not isinstance(value, Text):
            return value if isinstance(value, GoFolder) else None
        path = value.value.rpartition(HOLE)[2].strip("/")
        places = [join(above, path) for above in (self.app.folder, *lineage(folder_of(value.span.path)))]
        found = next((place for place in places if place in self.project.folders), places[0])
        return GoFolder(found) if path or value.known else None

    @kept_on_owner
    def matching(self, pattern: str, root: str | None = None) -> list[str]:
        if root is not None and HOLE not in pattern:
            return [path for path in self._templates if _fits(path, join(root, pattern))]
        tail = re.sub(r"^(?:\.*/)+", "", pattern.rpartition(HOLE)[2])
        found = [path for path in self._templates if _fits("/".join(path.split("/")[-1 - tail.count("/") :]), tail)]
        is_vague = HOLE in pattern and ("/" not in pattern.rpartition(HOLE)[2] or tail.startswith("*"))
        if is_vague:
            return []
        return found if "*" in tail else found[:1]

    @kept_on_owner
    def templates_named(self, name: str, among: tuple[str, ...] = ()) -> list[str]:
        """Return the one file that has a name, with or without its extension, or that defines it."""
        if not re.fullmatch(r"[\w./:-]{2,100}", name):
            return []
        tail, files = "/" + re.sub(r"^(?:\.*/)+", "", name), among or self._templates
        found = (
            [file for file in files if f"/{file}".endswith(tail)]
            or [file for file in files if self.project.mentions(file, f'define "{name}"'.encode())]
            or [file for file in files if re.sub(r"\.[^/]*$", "", f"/{file}").endswith(tail)]
        )
        depth = min((file.count("/") for file in found), default=0)
        found = [file for file in found if file.count("/") == depth]
        return found if len(found) == 1 else []

    def send_page(self, call: Invocation, files: list[str]) -> None:
        """End the request with a page. A page that is rendered into a buffer leaves the headers open."""
        ending = self.exchange.end("page", call.span, files=files)
        is_direct = any(name_of(argument) == "response" for argument in call.arguments)
        if not (is_direct and call.name.startswith("Execute")) and ending.span == call.span:
            ending.writes = sys.maxsize

    def _notice_page(self, call: Invocation, name: str) -> None:
        """Helpers that render differ too much to follow them all, but they are given the template's name."""
        if not (self.exchange.path and self.exchange.continuation):
            return
        texts = [argument.value for argument in call.arguments[:4] if isinstance(argument, Text)]
        files = _files_among(call)
        for text in texts:
            if _RENDERS.search(name) or ("File" in name and text.endswith(_TEMPLATES)):
                files += self.templates_named(text)
        if files or any(map(_STARTS_A_PAGE.match, texts)):
            self.send_page(call, files[::-1])

    def _watch_function(self, closure: FunctionValue, call: Invocation, run: Callable[[], Value]) -> Value:
        count = len(self.exchange.endings)
        result = run()
        if not any(ending.files for ending in self.exchange.endings[count:]):
            self._notice_page(call, closure.function.name)
        return result

    def _watch_external_call(self, name: str, call: Invocation) -> Value:
        if name not in self.library.calls or name.startswith(("http.", "context.")):
            self._notice_page(call, call.name)
        return ABSENT

    def _subfolder(self, call: Invocation) -> Value:
        folder = call.get(0)
        return GoFolder(join(folder.path, string(call.get(1)))) if isinstance(folder, GoFolder) else ABSENT

    def _read(self, call: Invocation) -> Value:
        root = next((value.path for value in (call.receiver, call.get(0)) if isinstance(value, GoFolder)), None)
        found = self.matching(string(call.get(-1)), root)
        return GoTemplates(self, [*found]) if found else ABSENT

    def _fiber_file_server(self, call: Invocation) -> Value:
        """Handle `static.New(root, Config{FS: …})` of Fiber 3, and `filesystem.New(Config{Root: …})` of Fiber 2."""
        options = getattr(call.get(-1), "entries", {})
        root = options.get("FS") or options.get("Root")
        below = options.get("PathPrefix") or (call.get(0) if isinstance(call.get(0), Text) else None)
        if isinstance(root, GoFolder):
            return GoFolder(join(root.path, string(below)))
        return self.folder_at(below) or ABSENT

    def _open_folder(self, call: Invocation) -> Value:
        return self.folder_at(call.get(0)) or ABSENT

    def _glob(self, call: Invocation) -> Value:
        root = call.get(0).path if isinstance(call.get(0), GoFolder) else None
        paths = self.matching(string(call.get(-1)), root)
        found = [Text(path.removeprefix(f"{self.app.folder if root is None else root}/"), call.span) for path in paths]
        return table_of(call.span, (table_of(call.span, found), None)) if found else ABSENT

    def _parse(self, call: Invocation) -> Value:
        return GoTemplates(self).receive(call)

    CALLS = {
        "template.New template.ParseFiles template.ParseGlob template.ParseFS": _parse,
        "template.Must templ.Handler": lambda _, call: next(iter(items(call.get(0))), ABSENT),
        "http.Dir http.FS os.DirFS http.FileServer http.FileServerFS gin.Dir": _open_folder,
        "static.New filesystem.New": _fiber_file_server,
        "fs.Sub echo.MustSubFS": _subfolder,
        "fs.Glob filepath.Glob": _glob,
        "*.ReadFile *.Open": _read,
    }


def _fits(path: str, pattern: str) -> bool:
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)


def _files_among(call: Invocation) -> list[str]:
    given = (argument for argument in call.arguments if isinstance(argument, GoTemplates))
    return [file for templates in given if templates.is_one_page for file in templates.files]
