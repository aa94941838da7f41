"""This module turns a masked template into the elements that the browser will act on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.markup.attributes import MarkupElement, TemplateContext
from embedlint.parsers.templates import front_matter
from embedlint.parsers.templates.masks import BLANK, Ranges

HANDLERS = ("onclick", "onsubmit", "onchange", "oninput", "onload", "onerror", "onkeyup", "onkeydown", "onmouseover")
# Attributes and elements with which a framework decides whether to render something.
_CONDITIONS = frozenset({"v-if", "v-else", "v-else-if", "v-for", "x-if", "x-for", "*ngif", "*ngfor", "ng-if", "th:if"})
_SWITCHES = frozenset({"environment", "ng-template"})
# These make the contents of a <template> a part of the page.
_LIVE_TEMPLATE = ("v-", "x-", "#", "slot", "shadowrootmode")

_TAGS = "script, iframe, meta, base, link, form, input, select, textarea, template, environment, ng-template"
_ATTRIBUTES = ("type", "autocomplete", "toolname", *HANDLERS, *sorted(_CONDITIONS))
_SELECTOR = ", ".join((_TAGS, "embed, object", *("[" + re.sub(r"([*:])", r"\\\1", name) + "]" for name in _ATTRIBUTES)))
_COMPONENT_TAG = re.compile(r"""<(/?)([A-Za-z][\w:.-]*+)((?:"[^"]*+"|'[^']*+'|[^"'<>])*+)>""")


class MarkupDocument:
    def __init__(self, context: TemplateContext, selector: str = _SELECTOR) -> None:
        from turbohtml import parse

        html = context.template.html
        if context.component:
            end = front_matter(html)
            html = BLANK * end + _COMPONENT_TAG.sub(_as_html, html[end:])
        tree = parse(html, source_locations=True, scripting=True, allow_declarative_shadow_roots=False)
        nodes = tree.select("*" if context.component else selector)
        found = (MarkupElement(node, location, context) for node in nodes if (location := node.source_location))
        elements = sorted(found, key=lambda element: element.span.start)
        inert = Ranges(() if context.component else _inert_ranges(elements, len(html)))
        self.elements = [element for element in elements if element.span.start not in inert]
        self._branches = context.template.branches
        self._switched = Ranges(
            element.extent
            for element in elements
            if element.tag in _SWITCHES or _CONDITIONS.intersection(element.names)
        )

    def is_conditional(self, element: MarkupElement) -> bool:
        return element.span.start in self._branches or element.span.start in self._switched


def _as_html(tag: re.Match[str]) -> str:
    """Return a component's tag as the HTML parser should see it.

    In a component `<iframe />` is closed and `<Title>` is no title, so the parser is shown harmless names.
    """
    slash, name, rest = tag.groups()
    if rest.endswith("/") and len(name) > 1:
        name = "br".ljust(len(name))
    elif name[0].isupper():
        name = "x" + name[1:]
    return f"<{slash}{name}{rest}>"


def _inert_ranges(elements: list[MarkupElement], length: int) -> Iterator[tuple[int, int]]:
    for element in elements:
        if element.tag == "template" and not any(name.startswith(_LIVE_TEMPLATE) for name in element.names):
            yield element.span.start, element.extent[1] if element.end_tag else length
