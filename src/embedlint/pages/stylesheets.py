"""This module determines what a project's stylesheets ask for, and which files bring them into a page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from embedlint.core.content import Content, ResourceUse
from embedlint.core.groups import grouped, reachable
from embedlint.markup.resources import resources_in_css
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of

MAX_RULES = 20  # with an image of one origin, among which one that some element matches is looked for

_SUFFIXES = (".css", ".scss", ".sass", ".less")
_REMOTE = rb"""(?:@import|url\()[\s"']*(?:(?:https?:)?//|data:)"""
_NOT_COMMENTED = rb"(?<![^\r\n])(?![ \t]*(?://|<!--|/?\*))[^\r\n]*?"  # a line, up to what follows
# The stem of each stylesheet that a file names. A build turns `main.scss` into `main.css`.
_NAMED = _NOT_COMMENTED + rb"""(?:["'/](?=[\w.-]+\.(?:s?css|sass|less)["'?])|stylesheet_\w*tag\W+)([\w.-]+)"""
_IMPORTED = (
    rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:@import|@use|@forward|\*= require)\s+"
    rb"""(?:url\()?["']?(?:[\w.~@-]*/)*_?([\w.-]+)"""
)


def _stem(name: str) -> str:
    return re.sub(r"\.(?:s?css|sass|less)$", "", name.rpartition("/")[2]).removeprefix("_")


class Stylesheets:
    def __init__(self, project: Project, packages: Packages, markup_and_code: Sequence[str]) -> None:
        self._project, self._packages, self._markup_and_code = project, packages, markup_and_code
        self._by_stem = grouped((self._key(_stem(path), path), path) for path in project.ending(*_SUFFIXES))
        self.named_in = cache(self._uses_named_in)
        self._uses_in = cache(self._read)
        self._is_class_used = cache(self._mentions_class)

    def _key(self, stem: str, neighbour: str) -> tuple[str, str]:
        return self._packages.of(folder_of(neighbour)), stem

    @cached_property
    def _asking(self) -> frozenset[str]:
        paths = self._project.ending(*_SUFFIXES)
        return frozenset(path for path in paths if self._project.matches(path, _REMOTE, b"@import", b"url("))

    def _uses_named_in(self, path: str) -> Content:
        """Return what the stylesheets ask for that a file of the same package names, and those that they import."""
        if not self._asking or not self._project.mentions(path, b"css", b".sass", b".less", b"stylesheet_"):
            return ()
        reached = reachable(self._named(path, _NAMED), lambda stylesheet: self._named(stylesheet, _IMPORTED))
        return tuple(use for stylesheet in reached if stylesheet in self._asking for use in self._uses_in(stylesheet))

    def _named(self, path: str, pattern: bytes) -> Iterator[str]:
        """Yield the stylesheets that a file names. Of several namesakes, those in the nearest folders count."""
        for name in self._project.learn(path, found_in, pattern):
            namesakes = self._by_stem.get(self._key(_stem(name), path), ())
            nearness = {other: self._nearness(path, other) for other in namesakes if other != path}
            yield from (other for other in nearness if nearness[other] == max(nearness.values()))

    def _nearness(self, path: str, stylesheet: str) -> tuple[bool, int]:
        parent = folder_of(stylesheet).rpartition("/")[2]
        is_spelled_out = self._project.mentions(path, f"{parent}/{_stem(stylesheet)}".encode())
        return is_spelled_out, len(set(path.split("/")[:-1]) & set(stylesheet.split("/")))

    def _read(self, path: str) -> list[ResourceUse]:
        """Return one use for each kind and origin. A rule counts if the project mentions its selector's classes."""
        found = resources_in_css(self._project.read(path).span())
        by_origin = grouped(((rule.use.kind, re.sub(r"(?<=\w)/.*", "", rule.use.urls[0])), rule) for rule in found)
        used = (
            next((use for use, classes in rules[:MAX_RULES] if all(map(self._is_class_used, classes))), None)
            for rules in by_origin.values()
        )
        return list(filter(None, used))

    def _mentions_class(self, name: str) -> bool:
        pattern = rb"""(?:class\w*=[^<>=]{0,200}?["' ]|styles\.)%s(?![\w-])""" % name.encode()
        project = self._project
        return any(
            project.mentions(path, name.encode()) and project.matches(path, pattern) for path in self._markup_and_code
        )
