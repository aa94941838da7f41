"""This module reads one file: it finds its syntax, masks it, and gathers what its code and its elements add."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from embedlint.core.content import BlockEdge, Content, Include, Item
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.values import HOLE, Text, Value
from embedlint.markup import calls, includes
from embedlint.markup.attributes import TemplateContext
from embedlint.markup.elements import HANDLERS
from embedlint.markup.expressions import assigned_in
from embedlint.parsers.templates import tokens_of
from embedlint.parsers.templates.languages import COMPONENTS, INDENTED, language_of
from embedlint.parsers.templates.masks import Template
from embedlint.project.words import Words, folded

if TYPE_CHECKING:
    from embedlint.data.site_generators import Dialect

_STRUCTURE = Include | BlockEdge
MAX_SRCDOC_DEPTH = 8
MAX_ITEMS = 1_000  # frames, scripts, fields and the like in one file

# Without one of these, in lower case, no element is of interest and the HTML parser is not even imported.
_ELEMENT_WORDS = (
    *(b"<script", b"iframe", b"<base", b"<component", b"http-equiv", b"canonical", b"og:url", b"toolname"),
    *(b"password", b"cc-", b"cc_", b"ccnum", b"cvv", b"cvc", b"cardn", b"card_n", b"card-n"),
    *(b"<embed", b"<object", b'"referrer"', b"'referrer'", b"=referrer", *(f"{name}=".encode() for name in HANDLERS)),
)
_CODE_WORDS = (*includes.PREFILTER_WORDS, *calls.PREFILTER_WORDS, b"{{<", b"{{%")
_WORDS = Words.of((*_CODE_WORDS, *_ELEMENT_WORDS))
_INDENTED_WORDS = Words.of(word.strip(b"<=") for word in (*_CODE_WORDS, *_ELEMENT_WORDS, b"block"))


def read_source(
    source: Source,
    variables: Mapping[str, str],
    evaluate: Callable[[Span], Value] | None,
    templated: bool,
    dialect: Dialect | None = None,
    depth: int = 0,
) -> Content:
    language = language_of(source.path) if templated else None
    if language and language in INDENTED:
        from embedlint.markup.translated import read_translated

        has_word = _INDENTED_WORDS.among(folded(source.text))
        return (
            read_translated(source, language, lambda html: read_source(html, variables, None, True)) if has_word else ()
        )
    # One word is enough for served HTML, and nearly every page has this one near its top.
    words = {b"<script"} if not templated and "<script" in source.text else _WORDS.among(folded(source.text))
    has_calls = templated and not words.isdisjoint(_CODE_WORDS)
    if not has_calls and words.isdisjoint(_ELEMENT_WORDS):
        return ()
    template = Template(source, tokens_of(source, dialect) if templated else ())
    found: list[tuple[int, Item]] = (
        [*includes.included_items(template, bool(dialect)), *calls.called_items(template)] if has_calls else []
    )
    if not (_WORDS.among(folded(template.html)) if template.tokens else words).isdisjoint(_ELEMENT_WORDS):
        from embedlint.markup.items import element_items

        component = language in COMPONENTS or bool(dialect and dialect.jsx)
        context = TemplateContext(template, {**variables, **assigned_in(template)}, evaluate, templated, component)
        elements = list(islice(element_items(context, lambda srcdoc: _read_srcdoc(srcdoc, depth + 1)), MAX_ITEMS + 1))
        for offset, _ in elements[MAX_ITEMS:]:
            reason = f"it has more than {MAX_ITEMS:,} frames, scripts and forms, and the rest are not read"
            elements[-1] = offset, Unchecked.at(source.span(offset, offset), reason, broken=True)
        found += elements
    found.sort(key=lambda pair: pair[0])
    return tuple(item for at, item in found if at not in template.development_only or isinstance(item, _STRUCTURE))


def _read_srcdoc(srcdoc: Text, depth: int) -> Content:
    """Read the unescaped value, set at the line and column where the attribute's value starts."""
    span = srcdoc.span
    if depth > MAX_SRCDOC_DEPTH:
        return (Unchecked.at(span, f"srcdoc frames are nested more than {MAX_SRCDOC_DEPTH} deep"),)
    unknown = (Unchecked.at(span, "a part of this srcdoc is computed"),) if HOLE in srcdoc.value else ()
    padding = "\n" * (span.line - 1) + " " * (span.column - 1)
    return (*unknown, *read_source(Source(span.path, padding + srcdoc.value), {}, None, False, None, depth))
