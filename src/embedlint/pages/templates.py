"""This module reads a project's templates and articles, and finds the one that each include stands for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from embedlint import markup
from embedlint.core.content import BlockEdge, Content, Frame, Include, Item, Script
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, Value
from embedlint.markup.includes import RAILS_IMPORT_MAP
from embedlint.pages.generators import Article, articles_in
from embedlint.pages.inheritance import fragment_of
from embedlint.pages.lookup import FileIndex, stem_of
from embedlint.parsers.templates.languages import language_of
from embedlint.project.files import Project
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, join, lineage

# A template's key is its path. After this mark comes what tells a part of it, or a copy with arguments, from the whole.
_VARIANT = "\0"
_AUTOMATIC_NONCES = rb"(?m)^[^#\n]*content_security_policy_nonce_auto\s*=\s*(?!\s|false|nil)"


def file_of(key: str) -> str:
    return key.partition(_VARIANT)[0]


def is_whole(key: str) -> bool:
    """Return whether it stands for all of its file."""
    return f"{_VARIANT}#" not in key


class Templates:
    def __init__(self, project: Project, variables: Mapping[str, str], evaluate: Callable[[Span], Value]) -> None:
        self._project, self._variables, self._evaluate = project, variables, evaluate
        self.articles: dict[str, Article] = {}
        self.paths = [path for path in project.paths if markup.is_markup(path) or path.endswith(RAILS_IMPORT_MAP)]
        self._index = FileIndex(self.paths)
        self._content = {path: self._read(path) for path in self.paths}
        self.articles = articles_in(project, {"youtube", "vimeo", *map(stem_of, filter(self.content, self.paths))})
        self.paths += self.articles
        self._definers: dict[str, list[str]] = {}
        for path in self.paths:
            for name in {item.name for item in self.content(path) if isinstance(item, BlockEdge) and item.is_fragment}:
                self._definers.setdefault(name, []).append(path)
        self._targets: dict[Include, str | None] = {}
        includes = [item for path in self.paths for item in self.content(path) if isinstance(item, Include)]
        self.included = frozenset(file_of(key) for key in map(self.target, includes) if key)

    def content(self, key: str) -> Content:
        """Return what a template holds. A skipped file is read when something asks for it."""
        if key not in self._content:
            self._content[key] = self._read(key) if markup.is_markup(key) or key in self.articles else ()
        return self._content[key]

    def find(self, name: str, origin: str) -> str | None:
        """Return the template that a name stands for.

        A skipped file is found only by a name that spells out the folder for which it was skipped.
        """
        if found := self._index.template(name, origin):
            return found
        found = self._skipped.template(name, origin) if "/" in name else None
        return found if found and self._project.is_reached_by(found, name) else None

    def is_missing(self, include: Include) -> bool:
        """Return whether an include without a target is a gap.

        A template may include itself, or a part that one defines.
        """
        name, origin = include.target.value, include.target.span.path
        return not (include.optional or name in self._definers or FileIndex([origin]).template(name, ""))

    def target(self, include: Include) -> str | None:
        if include not in self._targets:
            self._targets[include] = self._resolve(include)
        return self._targets[include]

    @cached_property
    def _skipped(self) -> FileIndex:
        return FileIndex(filter(markup.is_markup, self._project.skipped))

    def _resolve(self, include: Include) -> str | None:
        name, origin = include.target.value, include.target.span.path
        definers = self._definers.get(name, ()) if include.fragment == name else ()
        # What several files define is a slot that each page fills for itself.
        is_slot = len(definers) > 1 or origin in definers
        if is_slot or not (path := definers[0] if definers else self.find(name, origin)):
            return None
        key, whole = path, self.content(path)
        if include.arguments and any(isinstance(item, Frame | Script) and _is_open(item) for item in whole):
            key = f"{path}{_VARIANT}{include.arguments}"
            if key not in self._content:
                self._content[key] = self._read(path, dict(include.arguments))
        if include.fragment and (part := fragment_of(self._content[key], include.fragment)) is not None:
            key = f"{key}{_VARIANT}#{include.fragment}"
            self._content[key] = part
        return key

    def _read(self, path: str, arguments: Mapping[str, str] | None = None) -> Content:
        with self._project.contained(path):
            if language_of(path) == "php" and self._project.learn(path, markup.is_inert_php):
                self._project.refer_to(path)  # it counts as checked
                return ()
            source = self._project.read(path)
            if path.endswith(RAILS_IMPORT_MAP):
                from embedlint.markup.rails_import_map import read_import_map

                return read_import_map(source)
            article = self.articles.get(path)
            variables = {**self._variables, **arguments} if arguments else self._variables
            if article:
                return tuple(self._with_own_frames(markup.read(source, variables, dialect=article.dialect), article))
            content = markup.read(source, variables, self._evaluate)
            if self._gets_nonces(path):
                content = tuple(map(_with_a_nonce, content))
            elif any(map(_is_from_rails_helper, content)) and self._helpers_add_nonces(path):
                content = tuple(_with_a_nonce(item) if _is_from_rails_helper(item) else item for item in content)
            return (*self._view_start(source.span(0, 0)), *content)
        return ()

    def _with_own_frames(self, content: Content, article: Article) -> Iterator[Item]:
        """Yield an article's items with its videos as frames.

        Hugo has shortcodes of its own for videos, which a site's template of the same name replaces.
        """
        frames = {f"shortcodes/{name}": (url, allow) for name, url, allow in article.dialect.frames}
        for item in content:
            name, span = (item.target.value, item.target.span) if isinstance(item, Include) else ("", None)
            if span and name in frames and not self.find(name, span.path):
                url, allow = frames[name]
                item = Frame(span, Text(url + HOLE, span), Text(allow, span), referrerpolicy=Text(HOLE, span))
            yield item

    def _gets_nonces(self, path: str) -> bool:
        """Return whether Vite puts a nonce on every script of a document that it builds."""
        config = first_script(self._project, folder_of(path), "vite.config") if path.endswith(".html") else None
        return config is not None and self._project.mentions(config, b"cspNonce")

    def _helpers_add_nonces(self, path: str) -> bool:
        """Return whether Rails is set to give its nonce to each script that a helper writes, as it can be since 8.1."""
        folder, views, _ = path.rpartition("app/views/")
        configs = (config for config in self._project.ending(".rb") if config.startswith(f"{folder}config/"))
        return bool(views) and any(self._project.matches(config, _AUTOMATIC_NONCES) for config in configs)

    def _view_start(self, start: Span) -> Content:
        """Return the include that a Razor page starts with.

        Razor runs the nearest `_ViewStart` before a page, and that names the layout.
        """
        path = start.path
        if not path.endswith(".cshtml") or path.rpartition("/")[2].startswith("_"):
            return ()
        if self._project.mentions(path, b"Layout =", b"Layout=") or "/Components/" in path:
            return ()
        for folder in lineage(folder_of(path)):
            if (file := join(folder, "_ViewStart.cshtml")) in self._project.files:
                return (Include(Text(file, start), layout=True),)
        return ()


def _is_from_rails_helper(item: Item) -> bool:
    return (
        isinstance(item, Script)
        and "javascript_include_tag" in item.span.text
        and not item.span.text.startswith("<script")
    )


def _with_a_nonce(item: Item) -> Item:
    return replace(item, nonce=Text(HOLE, item.span)) if isinstance(item, Script) and not item.nonce else item


def _is_open(element: Frame | Script) -> bool:
    values = (element.src, element.allow) if isinstance(element, Frame) else (element.url, element.integrity)
    return any(value and not value.known for value in values)
