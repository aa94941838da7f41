"""This module determines what the helpers that template code calls add to a page: scripts and password fields."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import Field, Item, Loader, Script
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.markup.expressions import interpolated
from embedlint.parsers.templates.masks import Template
from embedlint.parsers.templates.token import Token, closing

# One of these is in every file, in lower case, from which this module gets anything.
PREFILTER_WORDS = (b"_script", b"javascript_include_tag", b"javascript_tag", b"password")

_NAME = r"""["'](?P<name>[^"'\n]++)["']"""
_PASSWORD_HELPER = (
    r"(?i)\bpassword_field|\bPasswordFor\b|\bForm::password\b|\bf\.input\s++:password\b"
    r"""|form\.\w*password\d?\b(?![._]|\s*+=)|^(?:\.input\b.*?\stype=["']password|\w+:password\b)"""
)
_HELPER_REACH = 150  # characters
_TAG_REACH = 1_000
_REMOTE = r"""["']((?:https?:)?//[^"'\s]++)["'](\s*+[.+])?"""


def called_items(template: Template) -> Iterator[tuple[int, Item]]:
    """Yield the items that a template's helpers add, each with its offset."""
    for token in (token for token in template.tokens if token.code):
        span = template.source.span(token.start, token.end)
        if _is_password_helper(token, template):
            yield token.start, Field(span, "password", "password")
        if token.depth == 1 and token.code.startswith("javascript_tag"):
            yield token.start, _rails_inline_script(token, span, template)
        yield from ((token.start, item) for item in _helpers(token, span, token.start in template.branches))


def _is_password_helper(token: Token, template: Template) -> bool:
    """Return whether a token writes a password field.

    Far into a block of code the word means something else, and in an attribute it is only the field's value.
    """
    helper = None if token.depth else re.search(_PASSWORD_HELPER, token.code[: 2 * _HELPER_REACH])
    if not helper or helper.start() > _HELPER_REACH:
        return False
    return not re.search(r"<[A-Za-z][^<>]*\Z", template.html[max(0, token.start - _TAG_REACH) : token.start])


def _helpers(token: Token, span: Span, conditional: bool) -> Iterator[Item]:
    code = token.code
    if code.startswith(("javascript_include_tag", "nonced_javascript_include_tag")):
        yield from _rails_scripts(code, span, conditional)
    elif "_script" in code:
        yield from _wordpress_scripts(code, span)


def _rails_inline_script(opener: Token, span: Span, template: Template) -> Script:
    """Return the script that `javascript_tag do … end` makes of its block."""
    block = template.blocks_in(opener.start, opener.end)[0]
    return Script(
        span,
        None,
        nonce=Text(HOLE, span) if "nonce" in opener.code else None,
        code=template.code.span(opener.end, block.end),
        conditional=opener.start in template.branches,
    )


def _rails_scripts(code: str, span: Span, conditional: bool) -> Iterator[Script]:
    names = re.split(r"\b\w+:\s|:\w+\s*=>|[\"'][\w-]+[\"']\s*(?:=>|:)|$", code, maxsplit=1)[0]
    for match in re.finditer(_NAME, names):
        url = interpolated(match["name"])
        if not re.match(rf"(?:https?:)?//|/|{HOLE}", url):
            url = f"/{HOLE}/{url.removesuffix('.js')}.js"
        yield Script(
            span,
            Text(url, span.narrow(match["name"])),
            deferred=bool(re.search(r"\b(?:defer|async)\b", code)),
            integrity=Text(HOLE, span) if "integrity" in code else None,
            crossorigin=Text(HOLE, span) if "crossorigin" in code else None,
            nonce=Text(HOLE, span) if "nonce" in code else None,
            conditional=conditional,
        )


def _wordpress_scripts(code: str, span: Span) -> Iterator[Script]:
    for call in re.finditer(r"\bwp_(?:enqueue|register)_script\s*+(?=\()", code):
        if (end := closing(code, call.end())) is None:
            return
        if remote := re.compile(rf"\([^,]*+,\s*+{_REMOTE}").match(code, call.end(), end):
            place = span.narrow(remote[1])
            url = Text(interpolated(remote[1]) + (HOLE if remote[2] else ""), place)
            yield Script(place, url, Loader.UNHASHABLE, conditional=True)
