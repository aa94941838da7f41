"""This module reads event handler attributes, which a Content Security Policy judges as inline code."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import Script
from embedlint.core.values import HOLE
from embedlint.markup.elements import HANDLERS, MarkupDocument


def handlers_in(document: MarkupDocument) -> Iterator[Script]:
    """Yield a document's event handler attributes as scripts.

    A component's binding, such as `onclick={save}`, compiles to a listener and is left out.
    """
    for element in document.elements:
        template = element.context.template
        for name in filter(HANDLERS.__contains__, element.names):
            value = element.written(name)
            if value is None or not value.value.replace(HOLE, "").strip():
                continue
            start, end = value.span.start, value.span.end
            is_literal = value.span.source is template.source and element.span.start < start < element.span.end
            if is_literal and not (element.context.component and template.tokens_in(start, end)):
                before = template.source.text[element.span.start : start].lower()
                attribute = template.source.span(element.span.start + max(before.rfind(name), 0), end)
                code = template.code.span(start, end)
                yield Script(attribute, None, code=code, conditional=document.is_conditional(element))
