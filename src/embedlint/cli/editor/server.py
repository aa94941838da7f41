"""This module keeps an editor's diagnostics current, and answers for code actions and hovers."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from embedlint import __version__
from embedlint.cli.configuration import CONFIG_NAME
from embedlint.cli.editor.analysis import Mark, analyse
from embedlint.cli.editor.messages import SOURCE, Translator, explanation, unchecked_diagnostic
from embedlint.cli.project_options import find_root
from embedlint.core.errors import UsageError
from embedlint.core.groups import grouped
from embedlint.core.source import Unchecked

PAUSE_SECONDS = 0.25  # in typing, after which the project is checked


class Session:
    def __init__(self, server: LanguageServer, options: argparse.Namespace) -> None:
        self.server, self.options = server, options
        self.stale: set[Path] = set()  # the roots of the projects that changed since they were checked
        self.timer: asyncio.TimerHandle | None = None
        self.marks: dict[Path, list[tuple[Translator, Mark]]] = {}  # by root
        self.published: dict[Path, set[str]] = {}  # by root, the documents that have diagnostics

    def note_change(self, uri: str) -> None:
        if file := _file_of(uri):
            self.stale.add(self._root_of(file))
            if self.timer:
                self.timer.cancel()
            self.timer = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self.refresh)

    def refresh(self) -> None:
        while self.stale:
            self._check(self.stale.pop())

    def marks_in(self, uri: str, place: types.Range) -> Iterator[tuple[Translator, Mark]]:
        """An edit that was worked out for an older text would damage the present one, so this checks first."""
        self.refresh()
        for translator, mark in (pair for pairs in self.marks.values() for pair in pairs):
            own = translator.range_of(mark.label.span)
            if translator.uri_of(mark.label.span.path) == uri and own.start <= place.end and place.start <= own.end:
                yield translator, mark

    def _root_of(self, file: Path) -> Path:
        """Without a repository or a configuration above the file, the project is the folder that the editor opened."""
        root, workspace = find_root(self.options, [file]), self.server.workspace
        if self.options.root or (root / ".git").exists() or (root / CONFIG_NAME).exists():
            return root
        opened = (_file_of(uri) for uri in (*workspace.folders, workspace.root_uri or ""))
        return next((folder.resolve() for folder in opened if folder and file.is_relative_to(folder.resolve())), root)

    def _check(self, root: Path) -> None:
        documents = {
            file.relative_to(root).as_posix(): document
            for document in self.server.workspace.text_documents.values()
            if (file := _file_of(document.uri)) and file.is_relative_to(root)
        }
        translator = Translator(
            lambda path: documents[path].uri if path in documents else (root / path).as_uri(),
            self.server.workspace.position_codec.client_num_units,
        )
        try:
            marks, unreadable = analyse(
                root, {path: document.source for path, document in documents.items()}, self.options
            )
        except UsageError as error:
            marks, unreadable = [], [Unchecked(CONFIG_NAME, None, str(error))]
        self.marks[root] = [(translator, mark) for mark in marks]
        diagnostics = grouped(
            [
                *((translator.uri_of(mark.label.span.path), translator.diagnostic(mark)) for mark in marks),
                *((translator.uri_of(item.path), unchecked_diagnostic(item)) for item in unreadable),
            ]
        )
        for uri in {*self.published.get(root, ()), *diagnostics, *(document.uri for document in documents.values())}:
            self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics.get(uri, [])))
        self.published[root] = set(diagnostics)


def _file_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).parent.resolve() / Path(path).name if path else None


def make_server(options: argparse.Namespace) -> LanguageServer:
    server = LanguageServer(SOURCE, __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
    session = Session(server, options)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def changed(params: types.DidCloseTextDocumentParams) -> None:
        session.note_change(params.text_document.uri)

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
        for change in params.changes:
            session.note_change(change.uri)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        marks = session.marks_in(params.text_document.uri, params.range)
        return [action for translator, mark in marks if (action := translator.code_action(mark))]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        marks = session.marks_in(params.text_document.uri, types.Range(params.position, params.position))
        text = "\n\n---\n\n".join(dict.fromkeys(explanation(mark) for _, mark in marks))
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None

    return server
