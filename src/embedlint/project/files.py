"""This module defines a project: its files, read once each, and what could not be read."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from embedlint.core.errors import Containment
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Unchecked, decode
from embedlint.project.drafts import FolderWithDrafts
from embedlint.project.facts import matches, mentions
from embedlint.project.folder import Folder
from embedlint.project.gaps import list_files
from embedlint.project.paths import folder_of, is_within, lineage, path_matcher
from embedlint.project.settings import Settings
from embedlint.project.skip_rules import LOCK_FILES, is_skipped_file, skipped_folders
from embedlint.project.tree import NotText, Tree, Unreadable, load_text

if TYPE_CHECKING:
    from embedlint.project.cache.journal import Journal

_Answer = TypeVar("_Answer", bound=Hashable)


class _File(Source):
    _project: Project

    def __init__(self, path: str, project: Project) -> None:
        self.__dict__.update(path=path, _project=project)

    @cached_property
    def text(self) -> str:
        return decode(self._project.data(self.path))


class Project:
    def __init__(self, tree: Tree, settings: Settings | None = None, named_paths: Sequence[str] = ()) -> None:
        """List a project. The paths that the user named are read, even if ignored, skipped or excluded."""
        self.tree, self.root, self.named_paths = tree, tree.root, named_paths
        self._tracked_only = isinstance(tree, Folder) and tree.tracked_only
        self.settings = settings or Settings()
        self.unchecked: dict[Unchecked, None] = {}  # an ordered set
        self.sources: dict[str, Source] = {}  # every file that was read as text, or referred to
        self._bytes: dict[str, bytes] = {}
        self.journal: Journal | None = None  # set before anything is read, where the run is to be cached
        listed = list_files(tree, self.settings, self.note)
        self.files = frozenset(listed)  # skipped ones too: a server would still find them
        self.folders = frozenset(parent for folder in set(map(folder_of, listed)) for parent in lineage(folder))
        self._skipped_folders = skipped_folders(self.folders, self.files)
        excluded, self.includes = path_matcher(self.settings.exclude), path_matcher(self.settings.include)
        is_linted = {
            path: not self._has_skipped_name(path) or self.includes(path) for path in listed if not excluded(path)
        }
        self.paths = tuple(path for path in is_linted if is_linted[path])
        self.skipped = tuple(path for path in is_linted if not is_linted[path])  # unless a page reaches them
        for path in named_paths:
            if path and not any(is_within(linted, path) for linted in self.paths):
                self._admit(path)

    def _admit(self, path: str) -> None:
        full = os.path.join(self.root, path)
        if os.path.isdir(full):
            inner = Project(Folder(full, self._tracked_only))
            files, linted = ([f"{path}/{name}" for name in names] for names in (inner.files, inner.paths))
        else:
            files = linted = [path] if path in self.files or not self._tracked_only else []
        self.files = self.files.union(files)
        self.folders = self.folders.union(*map(lineage, set(map(folder_of, files))))
        self.paths = tuple(sorted({*self.paths, *linted}))
        self.unchecked = {item: None for item in self.unchecked if not (linted and item.path == path)}

    def covers(self, path: str) -> bool:
        """Return whether the user asked about this file."""
        return not self.named_paths or any(is_within(path, named) for named in self.named_paths)

    def with_drafts(self, drafts: Mapping[Source, str]) -> Project:
        """Return the project as it would be if these files were rewritten."""
        texts = {file.path: text for file, text in drafts.items()}
        return Project(FolderWithDrafts(self.root, self._tracked_only, texts), self.settings, self.named_paths)

    def with_settings(self, settings: Settings) -> Project:
        return Project(self.tree, settings, self.named_paths)

    def _has_skipped_name(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return folder in self._skipped_folders or is_skipped_file(name)

    def is_reached_by(self, path: str, name: str) -> bool:
        """Return whether `name`, the end of a skipped file's path, holds all for which the file was skipped."""
        depth = sum(part not in ("", ".", "..") for part in name.split("/"))
        return "/".join(path.split("/")[:-depth]) not in self._skipped_folders

    def named(self, *names: str) -> list[str]:
        """Return the linted files with one of these base names."""
        return [path for path in self.paths if path.endswith(names) and path.rpartition("/")[2] in names]

    @kept_on_owner
    def ending(self, *suffixes: str) -> tuple[str, ...]:
        """Return the linted files with one of these lower-case endings, in any case."""
        return tuple(path for path in self.paths if path.lower().endswith(suffixes))

    def note(self, unchecked: Unchecked) -> None:
        self.unchecked[unchecked] = None

    def contained(self, path: str) -> Containment:
        """Guard the work on one file: if that fails, the file is named and the others are still checked."""
        return Containment(lambda cause: self.note(Unchecked(path, None, cause, broken=True)))

    def data(self, path: str) -> bytes:
        """Return a file's bytes, or note that they cannot be read and return none.

        Any edit of the file then ends a cached result: see `learn`.
        """
        if self.journal and path in self.files:
            self.journal.used_whole.add(path)
        return self._data(path)

    def learn(self, path: str, fact: Callable[..., _Answer], *arguments: Hashable) -> _Answer:
        """Ask a question that many files are asked.

        A cached result outlasts an edit that leaves the answer as it was.
        """
        if self.journal and path in self.files:
            return cast(_Answer, self.journal.answer(path, (fact, arguments), self._data))
        return fact(self._data(path), *arguments)

    def skim(self, path: str, fact: Callable[[bytes], _Answer]) -> _Answer:
        """Ask as `learn` does, of a file of unknown kind: one that is not text, or is too large, counts as empty."""

        def data(path: str) -> bytes:
            try:
                return self._load_or_raise(path)
            except Unreadable:
                return b""

        return cast(_Answer, self.journal.answer(path, (fact, ()), data)) if self.journal else fact(data(path))

    def mentions(self, path: str, *words: bytes) -> bool:
        return self.learn(path, mentions, *words)

    @kept_on_owner
    def matches(self, path: str, pattern: bytes, *first_words: bytes) -> bool:
        return self.learn(path, matches, pattern, *first_words)

    def read(self, path: str) -> Source:
        """Return the one `Source` of a path. Its text is empty when the file is missing or cannot be read."""
        source = self.refer_to(path)
        _ = source.text
        return source

    def refer_to(self, path: str) -> Source:
        """Return a source as `read` does. A cached result depends on its text only if something goes on to use it."""
        if path not in self.sources:
            self.mentions(path)  # a file that cannot be read is noted either way
            self.sources[path] = _File(path, self)
        return self.sources[path]

    def has_read(self, source: Source) -> bool:
        return "text" in vars(source)

    def _data(self, path: str) -> bytes:
        if path not in self._bytes:
            self._bytes[path] = self._load(path) if path in self.files else b""
        return self._bytes[path]

    def _load(self, path: str) -> bytes:
        try:
            return self._load_or_raise(path)
        except NotText as cause:
            self.note(Unchecked(path, None, str(cause)))
        except Unreadable as cause:
            if path.rpartition("/")[2] not in LOCK_FILES:
                self.note(Unchecked(path, None, f"cannot be read: {cause}", broken=True))
        return b""

    def _load_or_raise(self, path: str) -> bytes:
        return self.journal.load(path) if self.journal else load_text(self.tree, path)
