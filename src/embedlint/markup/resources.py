"""The images, stylesheets, fonts, media and form targets that markup and CSS ask for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from embedlint.core.content import Content, ResourceKind, ResourceUse
from embedlint.core.source import Source, Span
from embedlint.core.values import Value
from embedlint.markup.attributes import MarkupElement, TemplateContext
from embedlint.markup.elements import MarkupDocument
from embedlint.markup.expressions import assigned_in
from embedlint.markup.translated import read_translated
from embedlint.parsers.templates import tokens_of
from embedlint.parsers.templates.languages import COMPONENTS, INDENTED, language_of
from embedlint.parsers.templates.masks import Template

_ATTRIBUTES: Mapping[str, Mapping[str, ResourceKind]] = {
    "img": {"src": ResourceKind.IMAGE},
    "video": {"src": ResourceKind.MEDIA, "poster": ResourceKind.IMAGE},
    **{tag: {"src": ResourceKind.MEDIA} for tag in ("audio", "source", "track")},
    "form": {"action": ResourceKind.FORM_TARGET},
}
TAGS = (*_ATTRIBUTES, "link")
_PRELOADED = {"style": ResourceKind.STYLESHEET, "font": ResourceKind.FONT, "image": ResourceKind.IMAGE}
_ABSOLUTE = r"(?i)\s*(?:(?:https?:|wss?:)?//|blob:|data:\w)"
_CSS_COMMENT = r"(?s)/\*.*?(?:\*/|\Z)|(?m:^[ \t]*//[^\r\n]*)"
_CSS_IMPORT = r"""@import\s*(?:url\(\s*)?["']?((?:https?:)?//[^\s"')]+)"""
_FONT_FACE = r"@font-face\s*\{[^{}]*"
_CSS_URL = r"""url\(\s*["']?([^\s"')]+)"""


def is_absolute(address: str) -> bool:
    return bool(re.match(_ABSOLUTE, address))


def address_attributes(tag: str, relation: str, preloaded_as: str = "") -> Mapping[str, ResourceKind]:
    """Return the attributes of an element that hold an address, given its `rel` and `as` in lower case."""
    if tag != "link":
        return _ATTRIBUTES.get(tag, {})
    relations = relation.split()
    if "stylesheet" in relations:
        return {"href": ResourceKind.STYLESHEET}
    if "icon" in relations:
        return {"href": ResourceKind.IMAGE}
    return {"href": _PRELOADED[preloaded_as]} if "preload" in relations and preloaded_as in _PRELOADED else {}


def resources_in_markup(source: Source, variables: Mapping[str, str], evaluate: Callable[[Span], Value]) -> Content:
    language = language_of(source.path)
    if language and language in INDENTED:
        return read_translated(source, language, lambda html: resources_in_markup(html, variables, evaluate))
    template = Template(source, tokens_of(source, None))
    context = TemplateContext(template, {**variables, **assigned_in(template)}, evaluate, True, language in COMPONENTS)
    elements = MarkupDocument(context, ", ".join((*TAGS, "style", "template"))).elements
    return tuple(use for element in elements for use in _resources_of(element))


def _resources_of(element: MarkupElement) -> Iterator[ResourceUse]:
    # A nonce lets a stylesheet through, and a submit handler usually sends the form in another way.
    is_exempt = any("nonce" in name or "submit" in name for name in element.names) or element.may_add("nonce")
    if element.tag == "style":
        css = element.span.source.span(element.span.end, element.extent[1])
        yield from resources_in_css(css)
        if not (is_exempt or element.context.component):  # a build moves a component's styles to a file
            yield ResourceUse(element.span, ResourceKind.STYLESHEET, ())
    for name, kind in address_attributes(element.tag, element.lower("rel"), element.lower("as")).items():
        address = element.written(name)
        if address and is_absolute(address.value) and not is_exempt:
            is_here = address.span.source is element.span.source
            yield ResourceUse(address.span if is_here else element.span, kind, (address.value.strip(),))


def resources_in_css(css: Span) -> Iterator[ResourceUse]:
    """Yield imports and fonts. A background image is left out, since it is fetched only where its selector matches."""
    text = re.sub(_CSS_COMMENT, lambda comment: " " * len(comment[0]), css.text)

    def place(match: re.Match[str]) -> Span:
        return css.source.span(css.start + match.start(1), css.start + match.end(1))

    for imported in re.finditer(_CSS_IMPORT, text):
        yield ResourceUse(place(imported), ResourceKind.STYLESHEET, (imported[1],))
    for face in re.finditer(_FONT_FACE, text):
        sources = list(re.compile(_CSS_URL).finditer(text, face.start(), face.end()))
        if sources and all(is_absolute(source[1]) for source in sources):
            yield ResourceUse(place(sources[0]), ResourceKind.FONT, tuple(source[1] for source in sources))
