"""Finds the template syntax in a file. Each module here knows one family of languages."""

from __future__ import annotations

import re

from embedlint.markup.syntax.token import Token
from embedlint.source import Source

COMPONENTS = (".vue", ".svelte", ".astro")


def front_matter(text: str) -> int:
    """Where the block between the two opening `---` lines ends, or 0."""
    match = re.match(r"(?s)\s*+---[ \t]*+\r?(?=\n).*?\n[ \t]*+---", text)
    return match.end() if match else 0


def tokens_of(source: Source) -> list[Token]:
    """In order, and never overlapping."""
    path, text = source.path.lower(), source.text
    if path.endswith((".svelte", ".astro")):
        from embedlint.markup.syntax.braces import component_tokens

        return list(component_tokens(text, front_matter(text), astro=path.endswith(".astro")))
    if path.endswith((".cshtml", ".razor")):
        from embedlint.markup.syntax.razor import razor_tokens

        return list(razor_tokens(text))
    from embedlint.markup.syntax.delimited import delimited_tokens

    return list(delimited_tokens(text, path))
