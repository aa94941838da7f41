"""The quick searches give the answers of the plain ones."""

import pytest

from embedlint.core.source import Source
from embedlint.interp.js.files import KEPT_MODULES, Files
from embedlint.interp.js.imports import written_imports
from embedlint.pages import resources
from embedlint.project.facts import matches, mentions

REQUESTS = (
    *("fetch(url)", "$fetch(url)", "useFetch<T>(url)", "axios.get(url)", "ky(url)", "ky.post(url)", "ky<T>(url)"),
    *("new WebSocket(url)", "new EventSource(url)", "navigator.sendBeacon(url)", "new Worker(url)", "new Audio(url)"),
    *("io(url)", "useSWR(url)", "L.tileLayer(url)", "$.ajax(url)", "jQuery.get(url)", "this.httpClient.get(url)"),
    *("Http.post(url)", "new XMLHttpRequest", "client.channel(name)", "new Image()", "createElement('img')"),
    *("<img src={url}", "<link href={url}", "<form action={url}", "<video poster={url}", "<TileLayer"),
)


@pytest.mark.parametrize("code", REQUESTS)
def test_every_request_starts_with_a_listed_word(code):
    assert matches(f"run(); {code}".encode(), resources._IN_CODE.replace(b"%s", b""), *resources._CODE_WORDS)


@pytest.mark.parametrize("markup", [b"<STYLE>", b'<img Src="//a.example/b">', b'<img :src="url">', b"<a href={url}>"])
def test_a_pattern_that_ignores_case_is_tried_at_words_in_any_case(markup):
    assert matches(markup, resources._IN_MARKUP, *resources._MARKUP_WORDS)


def test_a_pattern_sees_what_stands_before_its_word():
    assert not matches(b"radio(url)", rb"\bio\(", b"io(")
    assert matches(b"radio(url); io(url)", rb"\bio\(", b"io(")


def test_no_words_are_never_mentioned_and_an_empty_word_always_is():
    assert not mentions(b"text")
    assert mentions(b"text", b"other", b"")


@pytest.mark.parametrize("statement", ["export * from'./b'", "import( /* chunk */ './b')", "require (`./b`)"])
def test_an_import_is_found_far_below_the_others(statement):
    text = "import './a'\n" + "Array.from(list) // from here\n" * 200 + statement
    assert [match["specifier"] for match in written_imports(text)] == ["./a", "./b"]


def test_a_module_that_is_still_in_use_is_never_parsed_again():
    files, source = Files(lambda specifier, importer: None, {}), Source("first.js", "")
    held = files.code(source)
    for number in range(2 * KEPT_MODULES):
        files.code(Source(f"{number}.js", ""))
    assert files.code(source) is held
