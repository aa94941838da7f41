"""Guard every edit of a literal.

Text is written only where the quoting is known at every level, as for an attribute in markup in a PHP string. The draft
is then parsed, and the value read back from it.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.findings import Edit, Repair
from embedlint.core.source import Source
from embedlint.core.values import HOLE
from embedlint.parsers.literals import languages
from embedlint.parsers.literals.languages import Language, Literal, UnknownQuoting
from embedlint.parsers.literals.markup import HTML, markup_with
from embedlint.parsers.literals.quoting import Quoting
from embedlint.parsers.templates.languages import COMMON, INDENTED, LANGUAGES, MARKDOWN_SUFFIXES

# The first ending that fits decides.
_BY_ENDING = {
    (".js", ".jsx", ".mjs", ".cjs", ".tsx"): languages.JAVASCRIPT,
    (".ts", ".mts", ".cts"): languages.TYPESCRIPT,
    (".py",): languages.PYTHON,
    (".go",): languages.GO,
    (".java",): languages.JAVA,
    (".cs",): languages.CSHARP,
    (".rb", ".ru"): languages.RUBY,
    (".php", ".phtml"): languages.php_around(HTML),
    (".json", ".jsonc"): languages.JSON,
    (".toml",): languages.TOML,
    (".yaml", ".yml"): languages.YAML,
    (".xml", ".config"): languages.XML,
    (".properties",): languages.PROPERTIES,
    ("_headers",): languages.HEADERS_FILE,
    (".erb",): markup_with(languages.RUBY),
    (".astro",): markup_with(languages.TYPESCRIPT),
    tuple(ending for name in INDENTED for ending in LANGUAGES[name]): languages.TEMPLATE_CODE,
    (*LANGUAGES[COMMON], *(ending for endings in LANGUAGES.values() for ending in endings), *MARKDOWN_SUFFIXES): HTML,
}
_CONFIG_NAME = re.compile(r"\.(?:conf|cfg|htaccess|inc)\b|caddy|(?:nginx|apache|httpd|sites-|snippets)[^.]*$|sites-")
_SERVER_DIRECTIVES = {
    r"(?:^|[;{}])\s*(?:add_header|more_set_headers)\s": languages.NGINX,
    r"^\s*http-(?:after-)?response\s": languages.HAPROXY,
    r"^\s*(?i:header\s+(?:always\s+|onsuccess\s+)?(?:set|add|append|merge|setifempty))\s": languages.APACHE,
    r"^\s*header(?:_down)?\s": languages.CADDY,
}
# A string that is joined to one that ends in a quote, as in `"<a title='" + "value"`, is within that quote too.
_AFTER_OPEN_QUOTE = re.compile(r"""=\s*\\?["']["'`]\s*[+.]\s*["'`]\Z""")


class _Splice(NamedTuple):
    start: int
    end: int
    text: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


def guarded_edit(repair: Repair, file: Source) -> Edit | None:
    """Return the edit that makes a repair, or `None` if there is any doubt. `file` is as it is on disk."""
    span, language = repair.span, language_of(file)
    # The span may lie in a template's masked copy, where it could cover template syntax.
    is_as_written = len(file.text) == len(span.source.text) and file.text[span.start : span.end] == span.text
    if language is None or not is_as_written or HOLE in repair.new + (repair.old or ""):
        return None
    try:
        splice = _splice_in(language, file.text, _Splice(span.start, span.end, repair.new), repair.old)
    except UnknownQuoting:
        return None
    return Edit(file.span(splice.start, splice.end), splice.text)


def still_parses(file: Source, draft: str) -> bool:
    """Return whether a draft of a file has sound syntax, as far as its language is known."""
    language = language_of(file)
    return language is None or language.accepts(file.text, draft)


def language_of(file: Source) -> Language | None:
    path = file.path.lower()
    by_ending = next((language for endings, language in _BY_ENDING.items() if path.endswith(endings)), None)
    is_template = path.endswith((".j2", ".jinja", ".erb", ".tmpl", ".tpl"))
    if _CONFIG_NAME.search(path) and (by_ending is None or is_template):
        return _server_language(file.text) or by_ending
    return by_ending


def _server_language(text: str) -> Language | None:
    return next((server for pattern, server in _SERVER_DIRECTIVES.items() if re.search(pattern, text, re.M)), None)


def _splice_in(language: Language, text: str, wanted: _Splice, old: str | None) -> _Splice:
    """Turn what a reader of `text` should get into what must be written. `old` is `None` for code."""
    literal = language.literal_at(text, wanted.start, wanted.end)
    if literal is None and old is not None:
        raise UnknownQuoting
    candidates = _splices_in_literal(language, text, literal, wanted, old) if literal else [wanted]
    for splice in candidates:
        if language.accepts(text, splice.applied_to(text)):
            return splice
    raise UnknownQuoting


def _splices_in_literal(
    language: Language, text: str, literal: Literal, wanted: _Splice, old: str | None
) -> Iterator[_Splice]:
    """Yield the ways to write it that read back as meant, the plainest first."""
    value, offsets = literal.quoting.decode(text[literal.start : literal.end])
    start, end = (bisect_left(offsets, offset - literal.start) for offset in (wanted.start, wanted.end))
    inner = _Splice(start, end, wanted.text)
    content = literal.content or _language_of_value(value, inner)
    if content:
        inner = _splice_in(content, value, inner, old)
    elif old is not None and not _AFTER_OPEN_QUOTE.search(text, max(0, literal.start - 80), literal.start):
        inner = _as_new_value(value, inner, old)
    else:
        raise UnknownQuoting
    meant = inner.applied_to(value)

    def reads_back(splice: _Splice, first: int) -> bool:
        draft = splice.applied_to(text)
        try:
            found = language.literal_at(draft, first, first)
        except UnknownQuoting:
            return False
        if found is None or found.quoting.decode(draft[found.start : found.end])[0] != meant:
            return False
        return found.parsed_value is None or found.parsed_value.split() == meant.split()

    # An edit keeps the literal's quotes, unless other quotes spare it escapes that it did not have before.
    is_whole = inner.start == 0 and inner.end == len(value) == literal.end - literal.start
    quotings = [literal.quoting, *(literal.alternatives if is_whole else ())]
    for quoting in sorted(quotings, key=lambda quoting: quoting.encode(inner.text) != inner.text):
        written = quoting.encode(inner.text)
        if written is None:
            continue
        if quoting is literal.quoting:
            splice = _Splice(literal.start + offsets[inner.start], literal.start + offsets[inner.end], written)
            first = splice.start
        else:
            splice = _requoted(literal, quoting, written)
            first = splice.start + len(quoting.opening)
        if reads_back(splice, first):
            yield splice


def _requoted(literal: Literal, quoting: Quoting, written: str) -> _Splice:
    """Rewrite a literal in another quoting.

    The delimiters of a replaceable quoting are plain text, although they are given as patterns.
    """
    old = literal.quoting
    text = quoting.opening + written + quoting.closing
    return _Splice(literal.start - len(old.opening), literal.end + len(old.closing), text)


def _language_of_value(value: str, place: _Splice) -> Language | None:
    """Return the language in which a string's value is written, or `None` for plain text."""
    before = value[: place.start]
    if re.search("<[A-Za-z]", before):
        return HTML
    if server := _server_language(before):
        return server
    if re.search("[\"'`\n]", before.lstrip()):
        raise UnknownQuoting
    return None


def _as_new_value(value: str, place: _Splice, old: str) -> _Splice:
    """Keep the white space around the old value, which a block string needs, and the file's line ends."""
    written = value[place.start : place.end]
    if written.split() != old.split():
        raise UnknownQuoting
    if not written.strip() or written == old:
        start, end, new = place
    else:
        start = place.start + len(written) - len(written.lstrip())
        end, new = start + len(written.strip()), place.text.strip()
    line_end = re.search(r"\r\n?|\n", written)
    has_plain_lines = line_end and written.replace(line_end[0], "\n").strip() == old.replace("\r", "").strip()
    if "\n" in new and not has_plain_lines:
        raise UnknownQuoting  # the lines were indented or escaped, and the new ones would not be
    return _Splice(start, end, re.sub(r"\r\n?|\n", line_end[0], new) if line_end else new)
