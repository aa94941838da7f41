"""This module finds the real comments of a file, as opposed to look-alikes in strings, attributes and text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from embedlint.core.source import Source, Span, is_url
from embedlint.markup import is_markup
from embedlint.parsers import javascript
from embedlint.parsers.grammars import parse
from embedlint.parsers.javascript import GRAMMARS
from embedlint.suppress.extents import STRING, TAG, construct_end

_BLOCK = r"/\*.*?(?:\*/|\Z)"
_SLASHES = r"(?<!:)//[^\r\n]*"
_HASH = r"#[^\r\n]*"
_HASH_WORD = rf"(?<![^\s;{{}}]){_HASH}"  # in a config, a `#` inside a word is a part of it
_COMMENTS_BY_ENDING = {
    (".json", ".jsonc", ".go", ".java", ".kt", ".cs", ".rs", ".pug", ".jade"): f"{_BLOCK}|{_SLASHES}",
    (".php", ".tf", ".hcl"): f"{_BLOCK}|{_SLASHES}|{_HASH}",
    (".py", ".rb", ".toml"): _HASH,
}
_TEMPLATE_COMMENTS = (
    (r"\{#(?=[\s-]|embedlint)", r"#\}"),  # Jinja, Django, Twig, Nunjucks
    (r"\{\{~?!?--", r"--~?\}\}"),  # Handlebars, Blade
    (r"\{\{~?!", r"\}\}"),  # Handlebars, Mustache
    (r"\{\{-? ?/\*", r"\*/ ?-?\}\}"),  # Go
    (r"\{/\*", r"\*/\}"),  # Astro
    (r"\{%-?\s*comment\b", r"endcomment\s*-?%\}"),  # Django, Liquid
    (r"\{%-?\s*#", r"%\}"),  # Liquid
    (r"<%[-_]?\s*(?:#|//|/\*)", r"%>"),  # ERB, EJS
    (r"@\*", r"\*@"),  # Razor
)
_MARKUP = (
    r"(?P<comment><!--.*?(?:-->|\Z))|<\?(?:php|=)(?P<php>.*?)(?:\?>|\Z)"
    rf"|(?=<script\b){TAG}(?P<script>.*?)(?:</script|\Z)|<(?P<raw>style|textarea|title)\b.*?(?:</(?P=raw)|\Z)|{TAG}"
    r"|\A---\r?\n(?P<front>.*?)\n---"
)


class Comment(NamedTuple):
    span: Span
    end_of: Callable[[int], int]  # where the element or statement that starts at an offset ends


def comments_in(source: Source) -> list[Comment]:
    name = source.path.lower()
    is_served = is_url(name)
    if is_markup(name) or name.endswith((".xml", ".config")) or (is_served and source.text.lstrip().startswith("<")):
        found = [*_in_templates(source), *_in_markup(source)]
    elif name.endswith(javascript.SUFFIXES) or is_served:
        found = list(_in_script(source.span()))
    else:
        found = list(_in_code(source.span(), name))
    return sorted(found, key=lambda comment: (comment.span.start, -comment.span.end))


def _comment(source: Source, start: int, end: int) -> Comment:
    return Comment(source.span(start, end), lambda offset: construct_end(source.text, offset))


def _in_code(code: Span, name: str) -> Iterator[Comment]:
    comment = next((pattern for endings, pattern in _COMMENTS_BY_ENDING.items() if name.endswith(endings)), _HASH_WORD)
    for match in re.compile(f"(?s)(?P<comment>{comment})|{STRING}").finditer(code.source.text, code.start, code.end):
        if match["comment"]:
            yield _comment(code.source, *match.span())


def _in_templates(source: Source) -> Iterator[Comment]:
    """Yield a template's comments.

    An engine takes its comments out wherever they stand, also inside tags and scripts.
    """
    for opener, closer in _TEMPLATE_COMMENTS:
        for match in re.finditer(rf"(?s){opener}.*?(?:({closer})|\Z)", source.text):
            if match[1]:
                yield _comment(source, *match.span())


def _in_markup(source: Source) -> Iterator[Comment]:
    for match in re.finditer(f"(?is){_MARKUP}", source.text):
        if match["comment"]:
            yield _comment(source, *match.span())
        elif match["php"]:
            yield from _in_php(source.span(*match.span("php")), match.span())
        elif match["script"]:
            yield from _in_script(source.span(*match.span("script")))
        elif match["front"]:
            front = source.span(*match.span("front"))
            yield from _in_script(front) if source.path.endswith(".astro") else _in_code(front, ".yaml")


def _in_php(code: Span, block: tuple[int, int]) -> list[Comment]:
    """Return the comments of a PHP block.

    A block that holds only a comment is one, and speaks of the markup after it.
    """
    comments = list(_in_code(code, ".php"))
    is_all_comment = len(comments) == 1 and comments[0].span.text.strip() == code.text.strip()
    return [_comment(code.source, *block)] if is_all_comment else comments


def _in_script(code: Span) -> Iterator[Comment]:
    if "embedlint:" not in code.text:
        return
    plain = code.path.endswith((".ts", ".mts", ".cts", ".vue", ".svelte", ".astro"))
    root = parse(GRAMMARS["typescript" if plain else "tsx"], code.text)

    def end_of(offset: int) -> int:
        node = root.descendant_for_byte_range(offset - code.start, offset - code.start + 1)
        if node is None or node == root or not code.start <= offset < code.end:
            return offset
        while node.parent and node.parent != root and node.parent.start_byte == node.start_byte:
            node = node.parent
        return code.start + node.end_byte

    for opener in re.finditer(r"//|/\*", code.text):
        node = root.descendant_for_byte_range(*opener.span())
        if node and node.type == "comment" and node.start_byte == opener.start():
            # In JSX, the braces around a comment belong to it.
            if node.parent and node.parent.type == "jsx_expression" and node.parent.named_child_count == 1:
                node = node.parent
            yield Comment(code.source.span(code.start + node.start_byte, code.start + node.end_byte), end_of)
