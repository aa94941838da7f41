"""A body is read in the encoding that a browser would choose."""

import pytest

from embedlint.crawl.bodies import encoding_of, text_of


@pytest.mark.parametrize(
    ("text", "written_in", "content_type"),
    [
        ("café", "utf-8", "text/html"),
        ("café", "utf-8", "text/javascript"),
        ("café", "utf-8-sig", "text/html"),
        ("café", "utf-8-sig", "text/html; charset=iso-8859-1"),
        ("café", "utf-16", "text/html; charset=utf-8"),
        ("café", "utf-16", ""),
        ("café €", "cp1252", 'text/html; Charset="ISO-8859-1"'),
        ("<meta charset=shift_jis>茶", "shift_jis", "text/html"),
        ("<meta charset=shift_jis>茶", "shift_jis", "text/html; charset=nonsense"),
        ("<meta charset=shift_jis>茶", "utf-8", "text/html; charset=UTF8"),
        ("<meta charset=iso-2022-jp>茶", "iso-2022-jp", "text/html"),
        ("", "utf-8", "text/html"),
    ],
)
def test_the_mark_outranks_the_header_and_that_the_page(text, written_in, content_type):
    data = text.encode(written_in)
    assert text_of(data, encoding_of(data, content_type)) == text
