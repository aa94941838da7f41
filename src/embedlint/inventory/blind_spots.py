"""This module finds changes in what is not read. A grant there would go unseen, so each counts as wider."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from embedlint.browser.comparison import Direction
from embedlint.core.candidates import CandidateKind, CandidateState
from embedlint.core.groups import grouped, unmatched
from embedlint.core.source import Span, Unchecked
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.state import ProjectState
from embedlint.pages.model import Model
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.git import NOT_FETCHED
from embedlint.project.revision import content_id

# Text that can put a frame or a script into a page, or offer a tool. It is searched for in files that are not read.
_EMBEDDING_TEXT = rb"""(?ix) (
    <iframe\b[^<>]{0,600} | <script\b[^<>]{0,300}?\bsrc\b[^<>]{0,600}
    | createElement\(\s*["'`](?:script|iframe)
    | \b(?:src|import|from)\b["'`\s=:,(]{1,6}(?:https?:)?//[^\s"'`<>]{1,300}
    | \ballow\b["'`]?\s*[=:,]\s*["'`][^"'`]{1,300}
    | \b(?:exposedTo|fromOrigins)\b[^\]\n]{0,300} | \bregisterTool\b
)"""
_SERVED_DOCUMENTS = (".html", ".htm", ".xhtml", ".shtml", ".svg", ".php")
_EMBEDDING_CANDIDATES = (CandidateKind.FRAME, CandidateKind.SCRIPT, CandidateKind.SDK, CandidateKind.TOOL)
_LONGEST_WRITTEN_LINE = 1000
_PAGE_CONTENT = (*_SERVED_DOCUMENTS, *MODULE_SUFFIXES)


class BlindSpots:
    """This compares what two checkouts leave unread."""

    def __init__(self, old: ProjectState, new: ProjectState) -> None:
        assert old.project and new.project
        self._old, self._new = old, new
        self._old_project, self._new_project = old.project, new.project
        self._old_files, self._new_files = _files_with_content(old.model), _files_with_content(new.model)

    @cached_property
    def lost_files(self) -> dict[str, tuple[str, str]]:
        """Return the files that were read and now are not: by old path, the present path and the reason."""
        project = self._new_project
        unread = _unread_files(self._new.model, project)
        added = grouped((_file_name(path), path) for path in sorted(project.files - self._old_project.files))
        linted, lost = set(project.paths), {}
        for path in sorted(self._old_files - self._new_files):
            present = [path] if path in project.files else added.get(_file_name(path), [])
            if not present or not self._new_files.isdisjoint(present):
                continue
            if present[0] in unread:
                lost[path] = present[0], unread[present[0]]
            elif present[0] not in linted and (present[0] != path or path in self._old_project.paths):
                skipped = "its name is that of a test, a library or build output"
                lost[path] = present[0], skipped if present[0] in project.skipped else "it is excluded"
        return lost

    def changes(self) -> Iterator[Change]:
        """Yield at most one change for a file."""
        by_path: dict[str, Change] = {}
        finders = self._lost, self._new_gaps, self._edited_unread_files, self._edited_unreadable, self._moved_submodules
        for change in (change for find in finders for change in find()):
            by_path.setdefault(change.subject, change)
        yield from by_path.values()

    def _lost(self) -> Iterator[Change]:
        for old_path, (path, reason) in self.lost_files.items():
            name = f"`{path}`" if path == old_path else f"`{old_path}`, now `{path}`,"
            yield _wider(path, f"{name} is no longer read: {reason}", self._span(path, None), before="read")

    def _new_gaps(self) -> Iterator[Change]:
        """A gap that only moved, to another line or a renamed file, is not new."""
        old, new = _gaps(self._old.model, self._old_project), _gaps(self._new.model, self._new_project)
        old_paths = {item.path for item in old}
        gaps = ((new[item], item) for item in sorted(new, key=lambda item: item.path not in old_paths))
        for item in unmatched(gaps, old.values()):
            message = f"something in `{item.path}` is now unchecked: {item.reason}"
            yield _wider(item.path, message, self._span(item.path, item.line))

    def _edited_unread_files(self) -> Iterator[Change]:
        old_unread = _unread_files(self._old.model, self._old_project).keys() - self._old_files
        known = (_spaced(text) for path in old_unread for text in _embedding_text(self._old_project, path))
        unread = _unread_files(self._new.model, self._new_project)
        paths = sorted(unread.keys() - self._new_files, key=lambda path: (path not in old_unread, path))
        texts = ((_spaced(text), (path, text)) for path in paths for text in _embedding_text(self._new_project, path))
        for path, text in unmatched(texts, known):
            message = f"`{path}` gains `{_spaced(text)[:100]}`, and is not read: {unread[path]}"
            yield _wider(path, message, self._new_project.read(path).span().narrow(text))

    def _edited_unreadable(self) -> Iterator[Change]:
        """Of a file that cannot even be searched, all that can be seen is whether it changed."""
        old, new = self._old_project, self._new_project
        for project in (old, new):
            for item in list(project.unchecked):
                path = item.path
                # A new file is a new gap, and deleting a page opens nothing. Deleting a config may.
                is_page = path.lower().endswith(_PAGE_CONTENT) and path in old.files and project is new
                is_unreadable = item.broken and path in project.files and not project.data(path)
                matters = is_unreadable and (is_page or item.reason.endswith(NOT_FETCHED))
                if matters and content_id(old.tree, path) != content_id(new.tree, path):
                    yield _wider(path, f"`{path}` has changed, and {item.reason}", None)

    def _moved_submodules(self) -> Iterator[Change]:
        unchecked = {item.path for item in self._new.model.unchecked}
        for folder, commit in self._new.submodule_commits.items():
            if folder in unchecked and self._old.submodule_commits.get(folder) != commit:
                advice = "name it under `include` to compare its files, or under `exclude`"
                yield _wider(folder, f"the submodule `{folder}` is at another commit, and is not read; {advice}", None)

    def _span(self, path: str, line: int | None) -> Span | None:
        return self._new_project.read(path).line_span(line or 1) if path in self._new_project.files else None


def uncaptured_responses(old: Model, new: Model) -> Iterator[Change]:
    """Yield a change for each sensitive page, script or frame that the old capture holds and the new one lacks."""
    routes = {page.route for page in new.pages if page.sensitive}
    for page in old.pages:
        if page.sensitive and page.route not in routes:
            message = f"the {page.sensitive} page `{page.route}` is not in the new capture, so it is not compared"
            yield _wider(str(page.route), message, None, before="read")
    lost = {source.path for source in old.sources} - {source.path for source in new.sources}
    for item in new.unchecked:
        if item.path in lost:
            yield _wider(item.path, f"{item.path} is no longer read: {item.reason}", None, before="read")


def _wider(subject: str, message: str, span: Span | None, before: str | None = None) -> Change:
    return Change(ChangeKind.UNCHECKED, Direction.WIDER, subject, before, "unchecked", message, span)


def _files_with_content(model: Model) -> set[str]:
    """Return the files that add a frame, a script, a tool or a policy to some page."""
    paths: set[str] = set()
    for _, window in model.windows():
        paths.update(load.script.span.path for load in window.scripts if load.script.url)
        paths.update(child.element.span.path for child in window.children if child.element)
        paths.update(registration.tool.name_span.path for registration in window.registrations)
        paths.update(query.span.path for query in window.queries)
    return paths | {line.span.path for line in model.written_lines}


def _gaps(model: Model, project: Project) -> dict[Unchecked, str]:
    """Return the items that say that code was not read, and not that a value in it is computed.

    Each comes with the text by which it is recognised on the other side.
    """
    in_pages = {item for item in model.items if isinstance(item, Unchecked)}
    gaps = {
        item: item.reason for item in model.unchecked if item.broken or item in project.unchecked or item in in_pages
    }
    for candidate in model.candidates:
        if candidate.state is CandidateState.UNCHECKED and candidate.kind in _EMBEDDING_CANDIDATES:
            line = project.read(candidate.path).line_span(candidate.line).text
            # A bundle's one long line differs after every build.
            identity = _spaced(line) if len(line) <= _LONGEST_WRITTEN_LINE else candidate.reason
            gaps[Unchecked(candidate.path, candidate.line, candidate.reason)] = identity
    return gaps


def _unread_files(model: Model, project: Project) -> Mapping[str, str]:
    """Return the files that may hold more than was read, each with the reason."""
    doubts = {doubt.cause for doubt in model.doubts}
    listed = (item for item in reversed(model.unchecked) if item.broken or item not in doubts)
    # A remark about a page's site or route has no line, and does not mean that the page was not read.
    pages = {page.span.path for page in model.pages}
    unread = {item.path: item.reason for item in listed if item.broken or item.line or item.path not in pages}
    documents = (path for path in project.skipped if path.lower().endswith(_SERVED_DOCUMENTS) and path not in pages)
    reason = "it is served, and its name is that of a test, a library or build output; name it under `include`"
    served = (path for path in documents if _embedding_text(project, path) and _is_served(path, model))
    return dict.fromkeys(served, reason) | unread


def _is_served(path: str, model: Model) -> bool:
    tails = [f"/{path}"[slash.start() :] for slash in re.finditer("/", f"/{path}")]
    return any(site.respond(tail).file == path for site in model.sites if site.respond for tail in tails)


def _embedding_text(project: Project, path: str) -> tuple[str, ...]:
    return project.learn(path, found_in, _EMBEDDING_TEXT) if path in project.files else ()


def _spaced(text: str) -> str:
    return " ".join(text.replace("`", "'").split())


def _file_name(path: str) -> str:
    """Return the name without its folder and endings, so that `a.js` is found again as `vendor/a.min.js`."""
    return path.rpartition("/")[2].lstrip(".").partition(".")[0]
