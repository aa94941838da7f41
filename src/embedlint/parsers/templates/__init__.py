"""This package finds the template syntax in a file. Each module here knows one family of languages."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from embedlint.core.source import Source
from embedlint.parsers.templates.languages import language_of
from embedlint.parsers.templates.token import Token, with_line_feeds

if TYPE_CHECKING:
    from embedlint.data.site_generators import Dialect


def front_matter(text: str) -> int:
    """Return where the block between the two opening `---` or `+++` lines ends, or 0."""
    match = re.match(r"(?s)\s*+(---|\+\+\+)[ \t]*+(?=[\r\n]).*?[\r\n][ \t]*+\1", text)
    return match.end() if match else 0


def tokens_of(source: Source, dialect: Dialect | None = None) -> list[Token]:
    """Return a template's tokens, in order and never overlapping. With a `dialect`, the file is Markdown."""
    language, text = language_of(source.path), with_line_feeds(source.text)
    if dialect:
        from embedlint.parsers.templates.markdown import markdown_tokens

        return markdown_tokens(text, front_matter(text), dialect)
    if language in ("svelte", "astro"):
        from embedlint.parsers.templates.braces import component_tokens

        return list(component_tokens(text, front_matter(text), astro=language == "astro"))
    if language == "razor":
        from embedlint.parsers.templates.razor import razor_tokens

        return list(razor_tokens(text))
    if language == "templ":
        from embedlint.parsers.templates.templ import templ_tokens

        return list(templ_tokens(text))
    from embedlint.parsers.templates.delimited import delimited_tokens

    return list(delimited_tokens(text, language))
