"""This module turns elements into the items of a document."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

from embedlint.core.content import Base, Content, Frame, Handlers, Item, Meta, OwnUrl
from embedlint.core.values import HOLE, Text
from embedlint.markup.attributes import MarkupElement, TemplateContext
from embedlint.markup.elements import MarkupDocument
from embedlint.markup.forms import CONTROLS, AnyElement, field_of_control, form_tool, misplaced_tool
from embedlint.markup.handlers import handlers_in
from embedlint.markup.scripts import script_items
from embedlint.parsers.templates.languages import TAG_PROPERTIES

ReadSrcdoc = Callable[[Text], Content]

_NO_FIELDS = ("label", "div", "span", "form", "script", "iframe", "embed", "object", "meta", "base", "link")


def element_items(context: TemplateContext, read_srcdoc: ReadSrcdoc) -> Iterator[tuple[int, Item]]:
    """Yield the items that a document's elements make, each with its offset."""
    document = MarkupDocument(context)
    controls = [element for element in document.elements if element.tag.lower() in CONTROLS]
    for element in document.elements:
        conditional = document.is_conditional(element)
        for item in _items(element, conditional, controls, read_srcdoc):
            yield element.span.start, item
    if handlers := tuple(handlers_in(document)):
        yield handlers[0].span.start, Handlers(handlers)


def _items(
    element: MarkupElement, conditional: bool, controls: list[MarkupElement], read_srcdoc: ReadSrcdoc
) -> Iterator[Item]:
    tag = _rendered_tag(element)
    if tag in ("script", "Script"):
        yield from script_items(element, conditional)
    elif tag == "iframe":
        srcdoc = element.written("srcdoc")
        frame = frame_of(element, conditional, read_srcdoc(srcdoc) if srcdoc else None)
        yield from [replace(frame, src=src, conditional=True) for src in element.alternatives("src")] or [frame]
    elif tag in ("embed", "object"):
        if plugin := plugin_frame(element, tag, conditional):
            yield plugin
    elif tag == "meta":
        yield from _meta(element)
    elif tag == "base":
        if href := element.written("href"):
            yield Base(href)
    elif tag == "link":
        if "canonical" in element.lower("rel").split() and (href := element.written("href")):
            yield OwnUrl(href)
    elif tag.lower() == "form":
        if name := element.written("toolname"):
            yield form_tool(element, name, _controls_of(element, controls), conditional)
    elif misplaced := misplaced_tool(element):
        yield misplaced
    if element.names and tag.lower() not in _NO_FIELDS and (field := field_of_control(element)).secret:
        yield field


def _rendered_tag(element: MarkupElement) -> str:
    """Return the element that a tag becomes, also for `<motion.iframe>` and `<Box as="iframe">`."""
    if element.tag == "component":
        return element.lower("is")
    given = TAG_PROPERTIES if element.context.component and "iframe" in element.span.text else ()
    if element.tag.endswith(".iframe") or any(element.lower(name) == "iframe" for name in given):
        return "iframe"
    return element.tag


def frame_of(element: AnyElement, conditional: bool, srcdoc: Content | None) -> Frame:
    src = element.get("src")
    if srcdoc is None and not (src and src.value) and (lazy := element.written("data-src")):
        return frame_at(element, lazy, True, srcdoc)  # a lazy loader or consent manager moves it to `src`
    return frame_at(element, src, conditional, srcdoc)


def frame_at(element: AnyElement, src: Text | None, conditional: bool, srcdoc: Content | None) -> Frame:
    return Frame(
        element.span,
        src,
        element.get("allow"),
        element.get("sandbox"),
        allowfullscreen=element.written("allowfullscreen") is not None,
        srcdoc=srcdoc,
        conditional=conditional,
        referrerpolicy=element.get("referrerpolicy"),
        credentialless=element.get("credentialless"),
    )


def plugin_frame(element: AnyElement, tag: str, conditional: bool) -> Frame | None:
    """Return the frame that an `<embed>` or `<object>` gets if it shows a PDF, a page or an SVG file."""
    if (src := element.written("src" if tag == "embed" else "data")) is None:
        return None
    is_named = re.search(rf"(?i)\.(?:pdf|html?|svg)(?:[?#{HOLE}]|$)", src.value)
    is_typed = element.lower("type") in ("application/pdf", "text/html", "image/svg+xml")
    return Frame(element.span, src, conditional=conditional, plugin=True) if is_named or is_typed else None


def _meta(element: MarkupElement) -> Iterator[Item]:
    if (content := element.written("content")) is None:
        return
    if element.lower("name") == "referrer":
        yield Meta(element.span, "referrer", content)
    elif (name := element.lower("http-equiv")) not in ("", "referrer"):
        yield Meta(element.span, name, content, _is_in_head(element))
    elif element.lower("property") == "og:url":
        yield OwnUrl(content)


def _is_in_head(element: MarkupElement) -> bool:
    """Return whether an element is in the head.

    To the parser a hole is text, which ends the head. In a template, only <body> surely does.
    """
    context = element.context
    if context.template.tokens or context.component:
        return not re.compile(r"(?i)<body\b").search(context.template.html, 0, element.span.start)
    return getattr(element.node.parent, "tag", "") == "head"


def _controls_of(form: MarkupElement, controls: list[MarkupElement]) -> list[MarkupElement]:
    """Return a form's controls by position, since a form in a table has no children and still owns what follows."""
    html = form.context.template.html
    last = re.compile(r"(?i)</form\b|\Z").search(html, form.span.end)
    assert last
    first, end = (
        bisect_left(controls, at, key=lambda markup_element: markup_element.span.start)
        for at in (form.span.end, last.start())
    )
    inside = [control for control in controls[first:end] if "form" not in control.names]
    own_id = form.lower("id")
    return inside + [
        control for control in controls if own_id and "form" in control.names and control.lower("form") == own_id
    ]
