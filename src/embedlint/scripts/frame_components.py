"""This module finds components that a library makes of an `iframe`: styled, animated and polymorphic ones."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from embedlint.core.source import Span
from embedlint.parsers.templates.languages import TAG_PROPERTIES

if TYPE_CHECKING:
    from embedlint.parsers.javascript import Code

# As in `Panel = styled.iframe`, `Panel = motion.create("iframe")` and `Tag = "iframe"`.
FRAME_COMPONENT_DEFINITION = (
    r"""\b(?:(?:const|let|var)\s+([A-Z](?=\w*[a-z])\w*)\s*(?::[^=;]{1,80})?=|export\s+(default))\s*"""
    r"""(?:[\w$]+\()*(?:[\w$.]+\.iframe\b(?!\.[^aw])|(?:[\w$.]+\(\s*)?["']iframe["'](?!\s*[=!]=))"""
)
# As in `<motion.iframe>` and `<Box as="iframe">`.
FRAME_COMPONENT_USE = rf"""<\w+\.iframe\b|\s:?(?:{"|".join(TAG_PROPERTIES)})=[{{"]?["']iframe["']"""


def frame_components_in(code: Code) -> dict[str, Span]:
    """Return the frame components that some code defines, by name, with those that extend one of them."""
    if "iframe" not in code.text:
        return {}

    def span_of(match: re.Match[str]) -> Span:
        return code.source.span(code.offset + match.start(), code.offset + match.end())

    found = {match[1] or match[2]: span_of(match) for match in re.finditer(FRAME_COMPONENT_DEFINITION, code.text)}
    for extension in re.finditer(r"\b([A-Z]\w*)\s*=\s*[\w$.]+\(\s*([A-Z]\w*)\s*[,)]", code.text) if found else ():
        if extension[2] in found:
            found[extension[1]] = span_of(extension)
    return found
