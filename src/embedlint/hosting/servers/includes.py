"""This module pastes one config file into another."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from embedlint.core.memo import kept_on_owner
from embedlint.core.values import shown
from embedlint.hosting.common.directives import MAX_DIRECTIVES, MAX_NESTING, ConfigError, Directive, gap_at
from embedlint.hosting.servers.deployed_paths import DeployedPaths, is_glob
from embedlint.hosting.servers.templates import Masked
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

MAX_INCLUDES = 10_000  # in one config, counting each time that a file or snippet is pasted in

_Config = TypeVar("_Config", bound="Includer")
Parse = Callable[[Masked], tuple[Directive, ...]]

_ALWAYS_RUNS = re.compile(r"(?:^|/)(?:conf\.d/[^/]*\.conf|sites-enabled/[^/]*)$")
_VARIANT = re.compile(r"(?:^|[._-])(?:dev|development|local|prod|production|staging|test|ssl)(?:[._-]|$)")
_OTHER_LANGUAGE = re.compile(
    r"(?i)(?:\.(?:md|mdx|rst|txt|html?|sh|bash|ya?ml|json|toml|py|rb|go|php|[cm]?[jt]sx?|tf|lua|pp|nix|service|patch)"
    r"|dockerfile|makefile|readme)(?:\.(?:j2|erb|tpl|tmpl|template|example))?$"
)


def is_config_name(path: str) -> bool:
    """Return whether a path may be a config's, and not that of a document or a script that quotes one."""
    return not _OTHER_LANGUAGE.search(path)


class Includer:
    """This class reads one config. A subclass says in `expand` what each directive stands for."""

    def __init__(self, project: Project, path: str, parse: Parse, drop_in_folders: tuple[str, ...] = ()) -> None:
        """Prepare to read the config at `path`.

        The files of `drop_in_folders` are included by a stock main config in the folder above.
        """
        folder = folder_of(path)
        self.is_drop_in = folder.rpartition("/")[2] in drop_in_folders
        self.project = project
        self.deployment = DeployedPaths(project, path, folder_of(folder) if self.is_drop_in else folder)
        self.blocks: list[str] = []  # the names of those around the directive that is being expanded
        self.paths: dict[str, tuple[Directive, ...]] = {}  # every file that was read, parsed
        self._parse = parse
        self._open: list[str] = []
        self._depth = 0
        self._count = self._pastes = 0

    def expand(self, directive: Directive) -> Iterable[Directive]:
        raise NotImplementedError

    def with_block_expanded(self, directive: Directive) -> list[Directive]:
        if directive.block is None:
            return [directive]
        self.blocks.append(directive.name)
        block = self.expanded(directive.block)
        self.blocks.pop()
        return [directive._replace(block=block)]

    def read(self, path: str) -> tuple[Directive, ...]:
        return self.within(path, self.parsed(path))

    def parsed(self, path: str) -> tuple[Directive, ...]:
        if path not in self.paths:
            masked = Masked(self.project.read(path), self.project.settings.variables)
            try:
                self.paths[path] = self._parse(masked)
            except ConfigError as error:
                self.paths[path] = (self.refused(error, masked.is_template),)
        return self.paths[path]

    def refused(self, error: ConfigError, is_template: bool = False) -> Directive:
        """Note a syntax error, and return the gap that stands for it."""
        cause = error.unchecked(is_template)
        self.project.note(cause)
        return gap_at(error.span, cause)

    def within(self, name: str, directives: Iterable[Directive]) -> tuple[Directive, ...]:
        self._open.append(name)
        expanded = self.expanded(directives)
        self._open.pop()
        return expanded

    def expanded(self, directives: Iterable[Directive]) -> tuple[Directive, ...]:
        result: list[Directive] = []
        self._depth += 1
        for directive in directives:
            self._count += 1
            if self._depth > MAX_NESTING or self._count > MAX_DIRECTIVES:
                limits = f"{MAX_NESTING} levels or {MAX_DIRECTIVES} directives"
                result.append(directive.unreadable(f"with its includes, the config has more than {limits}"))
                break
            try:
                result += [directive] if directive.gap else self.expand(directive)
            except ConfigError as error:
                result.append(self.refused(error))
        self._depth -= 1
        return tuple(result)

    def paste(self, include: Directive, name: str, directives: Iterable[Directive]) -> list[Directive]:
        self._pastes += 1
        if self._pastes > MAX_INCLUDES:
            return [include.unreadable(f"the config includes files and snippets more than {MAX_INCLUDES} times")]
        if name in self._open:
            return [include.unreadable(f"the includes form a cycle through {name}")]
        return [line._replace(guards=include.guards + line.guards) for line in self.within(name, directives)]

    @kept_on_owner
    def find(self, written: str) -> list[str] | None:
        if is_glob(written):
            return self.deployment.glob(written)
        path = self.deployment.file(written)
        return [path] if path else None

    def paste_files(self, include: Directive, paths: Iterable[str]) -> list[Directive]:
        return [directive for path in paths for directive in self.paste(include, path, self.parsed(path))]


def missing(include: Directive) -> Directive:
    return include.unreadable(f"the included {shown(include.first)} is not in the project", "commit that file")


def outermost(paths: Iterable[str], load: Callable[[str], _Config]) -> list[_Config]:
    """Return the configs that no other includes."""
    configs: list[_Config] = []
    included: set[str] = set()
    for path in paths:
        if path not in included:
            config = load(path)
            if len(config.paths) > 1:
                configs = [earlier for earlier in configs if earlier.deployment.config not in config.paths]
            configs.append(config)
            included.update(config.paths)
    return configs


def separate(files: Iterable[_Config], names_of: Callable[[_Config], set[str]]) -> list[list[_Config]]:
    """Split neighbouring files into those that run together. Two that claim one name are alternatives."""
    groups: list[tuple[set[str], list[_Config]]] = []
    for file in files:
        names = names_of(file)
        for claimed, members in groups:
            if claimed.isdisjoint(names) or (_always_runs(file) and _always_runs(members[0])):
                claimed |= names
                members.append(file)
                break
        else:
            groups.append((names, [file]))
    return [members for _, members in groups]


def _always_runs(file: Includer) -> bool:
    path = file.deployment.config
    return bool(_ALWAYS_RUNS.search(path)) and not _VARIANT.search(path.rpartition("/")[2])
