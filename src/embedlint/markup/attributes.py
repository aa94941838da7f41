"""This module reads an element's attributes as the browser will get them, whatever template syntax wrote them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Items, Scalar, Text, Unknown, Value
from embedlint.markup.expressions import items_looped_over, may_write, thymeleaf_value, written_by
from embedlint.markup.forms import AnyElement
from embedlint.parsers.templates.masks import BLANK, Template
from embedlint.parsers.templates.token import Token, TokenRole

if TYPE_CHECKING:
    import turbohtml

# Vue, Alpine, Angular, Svelte and AngularJS.
_BINDINGS = (":{}", "v-bind:{}", "x-bind:{}", "[{}]", "[attr.{}]", "bind:{}", "ng-{}")
_TAG_NAME = re.compile(r"[\w:.-]*")
_BEFORE_VALUE = re.compile(r"""[^=]*+(?:=[\t\n\f\r ]*+(["']?))?""")


class TemplateContext(NamedTuple):
    """The context holds what is needed to fill in a template's expressions."""

    template: Template
    variables: Mapping[str, str]
    evaluate: Callable[[Span], Value] | None
    templated: bool
    component: bool  # Vue, Svelte or Astro


class MarkupElement(AnyElement):
    def __init__(self, node: turbohtml.Element, location: turbohtml.SourceLocation, context: TemplateContext) -> None:
        self.node = node
        self.context = context
        self._places = location.attrs
        source = context.template.source
        self.span = source.span(location.start_tag.start_offset, location.start_tag.end_offset)
        self.end_tag = location.end_tag
        written = _TAG_NAME.match(source.text, self.span.start + 1)
        # In a component, <Script> is not <script>.
        self.tag = written[0] if written and context.component else node.tag

    @property
    def names(self) -> list[str]:
        return list(self._places)

    @property
    def extent(self) -> tuple[int, int]:
        return self.span.start, self.end_tag.end_offset if self.end_tag else self.span.end

    def written(self, name: str) -> Text | None:
        if f"th:{name}" in self._places:
            span = self._value_span(f"th:{name}")
            return Text(thymeleaf_value(span.text, self.context.variables), span)
        for binding in _BINDINGS:
            if (bound := binding.format(name)) in self._places:
                return self._bound(self._value_span(bound))
        if name in self._places:
            return self._plain(name)
        shorthand = next((token for token in self._loose_tokens() if token.code == name), None)
        return self._bound(self._inside(shorthand)) if shorthand and self.context.component else None

    def alternatives(self, name: str) -> list[Text]:
        """Return the several values of a bound attribute, as in a loop over a list. Most attributes have none."""
        value, evaluate = self.written(name), self.context.evaluate
        if value and not self.context.component:
            return [Text(item, value.span) for item in items_looped_over(value.span)]
        is_binding = value and value.value == HOLE and value.span.start > self.span.start and self.context.component
        options = evaluate(value.span) if value and is_binding and evaluate else None
        if not isinstance(options, Items):
            return []
        return [item if isinstance(item, Text) else Text(HOLE, options.span) for item in options.items]

    def may_add(self, name: str) -> bool:
        if "v-bind" in self._places or "x-bind" in self._places:
            return True
        if self.context.component:
            return any(token.code.startswith("...") for token in self._loose_tokens())
        return any(may_write(token.code, name) for token in self._loose_tokens())

    def _loose_tokens(self) -> list[Token]:
        """Return expressions that are in no attribute's value.

        The parser drops repeated names, so it cannot list them.
        """
        tokens = self.context.template.tokens_in(self.span.start, self.span.end)
        outputs = [token for token in tokens if token.role is TokenRole.OUTPUT]
        if not any(HOLE in name for name in self._places):
            return []
        taken = [
            place for name, place in self._places.items() if HOLE not in name or name.startswith(("data-", "aria-"))
        ]
        return [token for token in outputs if not any(at.start_offset <= token.start < at.end_offset for at in taken)]

    def _value_span(self, name: str) -> Span:
        """Return the place between an attribute's quotes, or just after its name if it has no value."""
        place, template = self._places[name], self.context.template
        before = _BEFORE_VALUE.match(template.html, place.start_offset, place.end_offset)
        assert before
        return template.source.span(before.end(), max(before.end(), place.end_offset - len(before[1] or "")))

    def _plain(self, name: str) -> Text | None:
        span, template = self._value_span(name), self.context.template
        at = self._places[name].start_offset
        if any(at < block.end for block in template.blocks_in(self.span.start, at)):
            return Text(HOLE, span)
        tokens = template.tokens_in(span.start, span.end)
        if self.context.component and len(tokens) == 1 and tokens[0][:2] == (span.start, span.end):
            return self._bound(self._inside(tokens[0]))
        value = self._filled(span) if tokens else (self.node.attr(name) or "").replace(BLANK + "\n", "\n")
        if self.context.templated and name != "srcdoc":
            value = re.sub(r"\$\{[^{}]*\}", HOLE, value)
        return Text(re.sub(f"{HOLE}+", HOLE, value), span)

    def _filled(self, span: Span) -> str:
        """Return a value with its expressions filled in.

        A whole block is one hole, since its branches exclude each other.
        """
        template = self.context.template
        text = template.source.text
        block_ends = {block.start: block.end for block in template.blocks_in(span.start, span.end)}
        pieces: list[str] = []
        at = span.start
        for token in template.tokens_in(span.start, span.end):
            if token.start >= at:
                pieces += (_unescaped(text[at : token.start]), HOLE if token.depth else self._output(token))
                at = block_ends.get(token.start, token.end)
        return "".join((*pieces, _unescaped(text[at : span.end])))

    def _output(self, token: Token) -> str:
        if token.role is not TokenRole.OUTPUT:
            return ""
        if not self.context.component:
            return written_by(token.code, self.context.variables)
        value = self._bound(self._inside(token))
        return value.value if value else ""

    def _inside(self, token: Token) -> Span:
        return self.span.source.span(token.start, token.end).narrow(token.code)

    def _bound(self, expression: Span) -> Text | None:
        """Return the value of a bound attribute. A binding to `false` or to nothing leaves the attribute out."""
        context = self.context
        value = context.evaluate(expression) if context.evaluate and context.component else None
        if isinstance(value, Text):
            return value
        if isinstance(value, Scalar) and not isinstance(value.value, float):
            return Text("", expression) if value.value is True else None
        if literal := re.fullmatch(r"""\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*""", expression.text):
            group = literal.lastindex or 1
            start, end = (expression.start + offset for offset in literal.span(group))
            return Text(literal[group], expression.source.span(start, end))
        known = context.variables.get(expression.text.strip(), HOLE)
        return Text(known, expression, value.tainted_by if isinstance(value, Unknown) else None)


def _unescaped(text: str) -> str:
    if "&" in text:
        from html import unescape

        # Without its semicolon, `&copy=1` in an attribute is a query parameter.
        text = re.sub(r"&#?\w+;", lambda match: unescape(match[0]), text)
    return text.replace("\r\n", "\n")
