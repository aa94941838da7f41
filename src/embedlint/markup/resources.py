"""This module reads the images, stylesheets, fonts, media and form targets that markup and CSS ask for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from embedlint.core.content import OWN_SOURCE, Content, ResourceKind, ResourceUse
from embedlint.core.source import Source, Span, blanked
from embedlint.core.values import HOLE, Value
from embedlint.markup.attributes import MarkupElement, TemplateContext
from embedlint.markup.elements import MarkupDocument
from embedlint.markup.expressions import assigned_in, interpolated
from embedlint.markup.translated import read_translated
from embedlint.parsers.templates import tokens_of
from embedlint.parsers.templates.languages import COMPONENTS, INDENTED, language_of
from embedlint.parsers.templates.masks import Template

_IMAGE = dict.fromkeys(("src", "srcset", "data-src"), ResourceKind.IMAGE)  # the last is for a lazy loader
_ATTRIBUTES: Mapping[str, Mapping[str, ResourceKind]] = {
    **dict.fromkeys(("img", "v-img", "q-img", "el-image", "el-avatar"), _IMAGE),
    "video": {"src": ResourceKind.MEDIA, "poster": ResourceKind.IMAGE},
    "source": {"src": ResourceKind.MEDIA, "srcset": ResourceKind.IMAGE},
    **{tag: {"src": ResourceKind.MEDIA} for tag in ("audio", "track")},
    "form": {"action": ResourceKind.FORM_TARGET},
}
TAGS = (*_ATTRIBUTES, "link")
_PRELOADED = {"style": ResourceKind.STYLESHEET, "font": ResourceKind.FONT, "image": ResourceKind.IMAGE}
_ABSOLUTE = r"(?i)\s*(?:(?:https?:|wss?:)?//|blob:|data:)"
_CSS_COMMENT = r"(?s)/\*.*?(?:\*/|\Z)|(?m:^[ \t]*//[^\r\n]*)"
_CSS_IMPORT = r"""@import\s*(?:url\(\s*)?["']?((?:https?:)?//[^\s"')]+)"""
_FONT_FACE = r"@font-face\s*\{[^{}]*"
_CSS_URL = r"""url\(\s*\\?["']?([^\s"')\\]+)"""
_SELECTOR_LENGTH = 300
_FONT_FILE = r"(?i)\.(?:woff2?|[ot]tf|eot)\b|^data:(?:font|application)"
_MARKDOWN_CODE = r"(?s)```.*?```|`[^`\n]*`|<!--.*?-->"
_MARKDOWN_IMAGE = r"""(?:!\[[^\]\n]*\]\(\s*|<img\s[^<>]*?\bsrc=["'])(https?://[^\s"')]+)"""
_LOCAL_SERVER = r"\w+://(?:127\.0\.0\.1|[\w-]+)(?:[:/]|$)"  # also `localhost`, or a name in a container's network
_SPELLED_OUT = r"""(?:(?:default|\bor|else|[?:|])[\s:(]*["']|[%}]\}|[%?]>)(https://[\w.-]+/[^\s"'<{]*)"""
_HELPERS = {
    "stylesheet_link_tag": ResourceKind.STYLESHEET,
    **dict.fromkeys(("image_tag", "favicon_link_tag"), ResourceKind.IMAGE),
    **dict.fromkeys(("video_tag", "audio_tag"), ResourceKind.MEDIA),
}
_HELPER_CALL = rf"""\b({"|".join(_HELPERS)})[\s(]+["']((?:https?:)?//[^"'\s]+)"""
# A template's expression that spells out a file's name is an asset helper, whatever it is called.
_NAMES_A_FILE = r"\.(?:png|jpe?g|gif|svg|webp|ico|s?css|mp[34]|json|webmanifest)\b"


class CssResource(NamedTuple):
    use: ResourceUse
    classes: tuple[str, ...] = ()  # a background image is fetched only where an element has these


def is_absolute(address: str) -> bool:
    return bool(re.match(_ABSOLUTE, address))


def address_attributes(tag: str, relation: str, preloaded_as: str = "") -> Mapping[str, ResourceKind]:
    """Return the attributes of an element that hold an address, given its `rel` and `as` in lower case."""
    if tag != "link":
        return _ATTRIBUTES.get(tag, {})
    relations = relation.split()
    if "stylesheet" in relations:
        return {"href": ResourceKind.STYLESHEET}
    if "icon" in relations or "apple-touch-icon" in relations:
        return {"href": ResourceKind.IMAGE}
    if "manifest" in relations:
        return {"href": ResourceKind.MANIFEST}
    return {"href": _PRELOADED[preloaded_as]} if "preload" in relations and preloaded_as in _PRELOADED else {}


def resources_in_markup(source: Source, variables: Mapping[str, str], evaluate: Callable[[Span], Value]) -> Content:
    language = language_of(source.path)
    if language and language in INDENTED:
        return read_translated(source, language, lambda html: resources_in_markup(html, variables, evaluate))
    template = Template(source, tokens_of(source, None))
    context = TemplateContext(template, {**variables, **assigned_in(template)}, evaluate, True, language in COMPONENTS)
    elements = MarkupDocument(context, ", ".join((*TAGS, "style", "template", "[style]"))).elements
    shipped = (element for element in elements if element.span.start not in template.development_only)
    found = [use for element in shipped for use in _resources_of(element)]
    for token in (token for token in template.tokens if token.start not in template.development_only):
        for helper, address in re.findall(_HELPER_CALL, token.code) if "nonce" not in token.code else ():
            span = source.span(token.start, token.end).narrow(address)
            found.append(ResourceUse(span, _HELPERS[helper], (interpolated(address),)))
    attributes = [use for use in found if use.kind is ResourceKind.STYLE_ATTRIBUTE]
    return (*(use for use in found if use.kind is not ResourceKind.STYLE_ATTRIBUTE), *attributes[:1])


def _resources_of(element: MarkupElement) -> Iterator[ResourceUse]:
    # A nonce lets a stylesheet through, and a submit handler usually sends the form in another way.
    is_exempt = any("nonce" in name or "submit" in name for name in element.names) or element.may_add("nonce")
    is_compiled = element.context.component  # a build moves a component's styles to a file, or sets them by script
    if element.tag == "style":
        css = element.span.source.span(element.span.end, element.extent[1])
        yield from (found.use for found in resources_in_css(css))
        if not (is_exempt or is_compiled):
            yield ResourceUse(element.span, ResourceKind.STYLESHEET, ())
    if "style" in element.names and (style := element.written("style")) and ":" in style.value:
        yield from (found.use for found in resources_in_css(style.span))
        if not is_compiled:
            yield ResourceUse(style.span, ResourceKind.STYLE_ATTRIBUTE, ())
    for name, kind in address_attributes(element.tag, element.lower("rel"), element.lower("as")).items():
        if not is_exempt and (address := element.written(name)):
            span = address.span if address.span.source is element.span.source else element.span
            values = [text.value.strip() for text in element.alternatives(name) or [address]]
            # Where a template chooses the address, those that it spells out are among the choices.
            values += map(interpolated, re.findall(_SPELLED_OUT, span.text)) if values == [HOLE] else ()
            is_own = kind is ResourceKind.FORM_TARGET or re.search(_NAMES_A_FILE, span.text)
            yield from uses_of_addresses(span, kind, [text for text in values if not (is_own and text[:1] == HOLE)])


def uses_of_addresses(span: Span, kind: ResourceKind, addresses: Sequence[str]) -> Iterator[ResourceUse]:
    """Yield the uses of one expression, given each address that it may be.

    A literal beside an unknown value is its default, and stands for it. The alternatives for a connection are usually
    those of several environments, and so make one use. Those for anything else are all shown at some time.
    """
    shipped = [address for address in addresses if address and not re.match(_LOCAL_SERVER, address)]
    remote = tuple(filter(is_absolute, shipped))
    own = [address for address in shipped if address[0] != HOLE and not re.match(r"\w+:|//|#", address)]
    unknown = (HOLE,) if any(address[0] == HOLE for address in shipped) else ()
    if remote and kind is not ResourceKind.CONNECTION:
        yield from (ResourceUse(span, kind, (address, *unknown)) for address in remote)
    elif remote and not own:
        yield ResourceUse(span, kind, (*remote, *unknown))
    elif unknown:
        yield ResourceUse(span, kind, unknown)
    elif own and not remote:
        yield ResourceUse(span, kind, (OWN_SOURCE,))


def resources_in_css(css: Span) -> Iterator[CssResource]:
    """Yield the imports, fonts and images of other origins, and those in `data:` URLs."""
    text = blanked(_CSS_COMMENT, css.text)

    def place(match: re.Match[str]) -> Span:
        return css.source.span(css.start + match.start(1), css.start + match.end(1))

    for imported in re.finditer(_CSS_IMPORT, text):
        yield CssResource(ResourceUse(place(imported), ResourceKind.STYLESHEET, (imported[1],)))
    for face in re.finditer(_FONT_FACE, text):
        sources = list(re.compile(_CSS_URL).finditer(text, face.start(), face.end()))
        if sources and all(is_absolute(source[1]) for source in sources):
            yield CssResource(ResourceUse(place(sources[0]), ResourceKind.FONT, tuple(source[1] for source in sources)))
    text = blanked(f"{_CSS_IMPORT}|{_FONT_FACE}", text)
    for image in re.finditer(_CSS_URL, text):
        if is_absolute(image[1]) and not re.search(_FONT_FILE, image[1]):
            opening = text.rfind("{", 0, image.start())
            selector = re.split("[,;{}]", text[max(0, opening - _SELECTOR_LENGTH) : max(0, opening)])[-1]
            classes = tuple(re.findall(r"(?<!\()\.([A-Za-z][\w-]*)", selector))
            yield CssResource(ResourceUse(place(image), ResourceKind.IMAGE, (image[1],)), classes)


def images_in_markdown(source: Source) -> Iterator[ResourceUse]:
    for image in re.finditer(_MARKDOWN_IMAGE, blanked(_MARKDOWN_CODE, source.text)):
        yield ResourceUse(source.span(*image.span(1)), ResourceKind.IMAGE, (image[1],))
