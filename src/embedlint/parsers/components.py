"""This module finds the script parts of Vue, Svelte and Astro files."""

from __future__ import annotations

import re

from embedlint.core.source import Source
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code

_SCRIPT = r"""(?sx) <!--.*?(?:-->|\Z) | <svelte:head>.*?(?:</svelte:head>|\Z)
    | <script(?=[\s>])((?:"[^"]*"|'[^']*'|[^>"'])*+)(?<!/)>(.*?)(?:</script\s*>|\Z)"""
_NOT_CODE = r"""\btype\s*=\s*["']?(?!["']|module|text/(?:java|type)script)"""


def code_of(source: Source) -> Code:
    """Return a module's code. For an Astro file that is its front matter, which runs on the server."""
    path = source.path.lower()
    if not path.endswith(COMPONENT_SUFFIXES):
        return Code(source, source.text)
    if path.endswith(".astro"):
        matter = _front_matter(source)
        return _masked(source, [matter.span(1)] if matter else [], "typescript")
    scripts = _scripts(source, 0)
    has_jsx = any(re.search(r"""lang\s*=\s*["']?[jt]sx""", script[1]) for script in scripts)
    return _masked(source, [script.span(2) for script in scripts], "tsx" if has_jsx else "typescript")


def browser_code_of(source: Source) -> Code:
    """Return the code that a file sends to the browser."""
    if not source.path.lower().endswith(".astro"):
        return code_of(source)
    matter = _front_matter(source)
    scripts = _scripts(source, matter.end() if matter else 0)
    # A script with any attribute is left in the page as it is, and is read as an inline script.
    return _masked(source, [script.span(2) for script in scripts if not script[1].strip()], "typescript")


def _front_matter(source: Source) -> re.Match[str] | None:
    return re.match(r"(?s)\s*---(.*?)[\r\n]---", source.text)


def _scripts(source: Source, start: int) -> list[re.Match[str]]:
    found = re.compile(_SCRIPT).finditer(source.text, start)
    return [script for script in found if script[2] and not re.search(_NOT_CODE, script[1])]


def _masked(source: Source, ranges: list[tuple[int, int]], grammar: str) -> Code:
    text = ""
    for start, end in ranges:
        # One long line of spaces would pass for minified code.
        text = (text + "\n;" if text else "").ljust(start, "\n") + source.text[start:end]
    return Code(source, text, grammar=grammar)
