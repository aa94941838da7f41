"""`embedlint server`, driven over its standard streams by the client of pygls."""

import asyncio
import sys
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from support import run, write

from embedlint.cli.commands.check import default_options
from embedlint.cli.editor.analysis import analyse

PAGE = '<p>🍵</p><iframe src="https://call.example/" allow="camera"></iframe>\r\n'
OPEN = '/*\n  Permissions-Policy: camera=(self "https://call.example")\n'
CLOSED = "/*\n  Permissions-Policy: camera=()\n"


class Editor:
    def __init__(self, folder):
        self.folder, self.client = folder, LanguageClient("editor", "1")
        self.diagnostics, self.news = {}, asyncio.Event()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.diagnostics[params.uri] = list(params.diagnostics)
            self.news.set()

    def uri(self, name):
        return (self.folder / name).as_uri()

    def open(self, name, text):
        item = types.TextDocumentItem(self.uri(name), "plaintext", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, text):
        document = types.VersionedTextDocumentIdentifier(version=2, uri=self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def shows(self, name, *rules):
        """Wait until the file has the diagnostics of these rules."""
        async with asyncio.timeout(120):
            while (found := self.diagnostics.get(self.uri(name))) is None or tuple(d.code for d in found) != rules:
                self.news.clear()
                await self.news.wait()
        return found


@asynccontextmanager
async def editing(folder):
    editor = Editor(folder)
    await editor.client.start_io(sys.executable, "-m", "embedlint", "server")
    await editor.client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri()))
    editor.client.initialized(types.InitializedParams())
    try:
        yield editor
    finally:
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        await editor.client.stop()


def test_an_unsaved_header_shows_in_both_files_until_it_is_closed(tmp_path):
    async def session():
        async with editing(write(tmp_path, {"my page.html": PAGE.encode(), "_headers": OPEN})) as editor:
            editor.open("_headers", OPEN)
            await editor.shows("_headers")
            editor.type("_headers", CLOSED)
            (in_page,) = await editor.shows("my page.html", "blocked-delegation")
            (in_header,) = await editor.shows("_headers", "blocked-delegation")
            assert in_page.range.start == types.Position(0, PAGE.index("camera") + 1)  # the emoji takes two units
            assert in_page.related_information[0].location.uri == editor.uri("_headers")
            assert in_header.range.start.line == 1
            assert "my page.html:1" in in_header.message

            document = types.TextDocumentIdentifier(editor.uri("_headers"))
            hover = await editor.client.text_document_hover_async(types.HoverParams(document, in_header.range.start))
            assert 'camera=(self "https://call.example")' in hover.contents.value
            assert "A frame's `allow` asks for a feature" in hover.contents.value
            assert (
                await editor.client.text_document_hover_async(types.HoverParams(document, types.Position(0, 0))) is None
            )

            editor.client.text_document_did_close(types.DidCloseTextDocumentParams(document))
            await editor.shows("my page.html")

    asyncio.run(session())
    assert (tmp_path / "_headers").read_text() == OPEN


def test_a_code_action_fixes_the_latest_text_of_a_new_file(tmp_path):
    async def session():
        async with editing(write(tmp_path, {"_headers": OPEN, ".embedlint.yaml": ""})) as editor:
            text = '<iframe src="https://call.example/" allow="camera, usb"></iframe>'
            editor.open("new.html", text)
            await editor.shows("new.html", "invalid-allow")
            editor.type("new.html", f"\n{text}")
            line = types.Range(types.Position(1, 0), types.Position(2, 0))
            params = types.CodeActionParams(
                types.TextDocumentIdentifier(editor.uri("new.html")), line, types.CodeActionContext([])
            )
            (action,) = await editor.client.text_document_code_action_async(params)
            (edit,) = action.edit.changes[editor.uri("new.html")]
            fixed = text[: edit.range.start.character] + edit.new_text + text[edit.range.end.character :]
            assert (edit.range.start.line, fixed) == (1, text.replace(",", ";"))

            editor.open(".embedlint.yaml", "version: 1\nrulez: {}")
            (error,) = await editor.shows(".embedlint.yaml", "unchecked")
            assert "rulez" in error.message
            await editor.shows("new.html")
            editor.type(".embedlint.yaml", "rules: {invalid-allow: warning}")
            (diagnostic,) = await editor.shows("new.html", "invalid-allow")
            assert diagnostic.severity == types.DiagnosticSeverity.Warning

    asyncio.run(session())


def test_an_edit_that_changes_no_answer_is_served_from_the_cache(tmp_path, monkeypatch):
    run(write(tmp_path, {"index.html": PAGE.encode(), "_headers": CLOSED, "other.js": "let a;"}))
    monkeypatch.setattr("embedlint.pages.checkout.model_of", None)
    marks = analyse(tmp_path, {"other.js": "let b;"}, default_options()).marks
    assert {mark.finding.rule for mark in marks} == {"blocked-delegation"}


def test_the_opened_folder_is_the_project_of_a_file_deep_inside_it(tmp_path):
    config = "server { root /srv/public; add_header Permissions-Policy camera=(); }"

    async def session():
        async with editing(write(tmp_path, {"nginx.conf": config, "public/a/index.html": ""})) as editor:
            editor.open("public/a/index.html", PAGE)
            (diagnostic,) = await editor.shows("nginx.conf", "blocked-delegation")
            assert "public/a/index.html:1" in diagnostic.message

    asyncio.run(session())
