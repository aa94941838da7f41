"""Functions whose callers may settle what the function alone leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.js.clues import functions_around, names_of
from embedlint.js.sightings import Sighting
from embedlint.js.syntax import Code
from embedlint.source import Span


def wrappers_in(code: Code, sightings: Iterable[Sighting]) -> dict[str, Span]:
    """By the names that other code may know them by. The default export is "default"."""
    guessed = {span for sighting in sightings if sighting.is_open for span in sighting.trail.guessed}
    found: dict[str, Span] = {}
    for span in sorted(guessed, key=lambda span: span.start):
        position = span.start - code.offset
        if span.source is not code.source or not 0 <= position < len(code.text):
            continue
        for function in functions_around(code, position):
            names = [
                name for name in names_of(code, function) if re.fullmatch(r"[\w$]+", name) and name != "constructor"
            ]
            is_default = code.text[: function.start_byte].rstrip().endswith(("export default", "module.exports ="))
            for name in (
                *names,
                *(alias for name in names for alias in _aliases(name, code.text)),
                *["default"] * is_default,
            ):
                found.setdefault(name, code.span(function))
    return found


def _aliases(name: str, text: str) -> list[str]:
    escaped = re.escape(name)
    is_default = re.search(rf"(?:export\s+default|module\.exports\s*=)\s*(?:[\w.]+\s*\(\s*|new\s+)*{escaped}\b", text)
    return [*re.findall(rf"(?<![\w$]){escaped}\s+as\s+([\w$]+)\s*[,}}]", text), *["default"] * bool(is_default)]


def local_names(wrappers: dict[str, Span], text: str) -> dict[str, Span]:
    """The wrappers that some other code mentions, by the names that it gives them."""
    found = {}
    for name, span in wrappers.items():
        if name == "default":
            stem = re.escape(re.sub(r"(?:/index)?\.\w+$", "", span.path).rpartition("/")[2])
            imported = (
                rf"""([\w$]+)\s*(?:,\s*\{{[^}}]*\}}\s*)?(?:from|=\s*require\s*\()\s*["'][^"']*{stem}[\w./]*["']"""
            )
            found.update(dict.fromkeys(re.findall(imported, text), span))
        elif name in text and re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text):
            found.update(dict.fromkeys([name, *_aliases(name, text)], span))
    found.pop("default", None)
    return found
