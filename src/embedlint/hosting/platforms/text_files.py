"""This module parses `_headers` and `_redirects`, whose syntax Netlify and Cloudflare share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from embedlint.core.headers import Header
from embedlint.core.source import Source, Span
from embedlint.core.values import Text
from embedlint.hosting.common.patterns import PathPattern
from embedlint.hosting.platforms.rules import PlatformRule

_Compile = Callable[[str], PathPattern]


def _lines(source: Source) -> Iterator[Span]:
    for found in re.finditer(r"\S[^\n]*", source.text):
        if not found[0].startswith("#"):
            yield source.span(found.start(), found.start() + len(found[0].rstrip()))


def _tail(line: Span, text: str) -> Text:
    """Return the end of a line, less its leading space."""
    value = text.lstrip()
    return Text(value, Span(line.source, line.end - len(value), line.end))


def read_headers(source: Source, compile: _Compile) -> list[PlatformRule]:
    """Read a `_headers` file, passing over lines that make no sense, as the platforms do."""
    blocks: list[tuple[Text, list[Header], list[Text]]] = []
    for line in _lines(source):
        name, colon, value = line.text.partition(":")
        if line.text.startswith(("/", "https://", "http://")):
            blocks.append((Text(line.text, line), [], []))
        elif blocks and not colon and name.startswith("! "):
            blocks[-1][2].append(_tail(line, name[1:]))
        elif blocks and name and value:
            blocks[-1][1].append(Header(name.rstrip(), _tail(line, value), line))
    return [PlatformRule(path, compile, tuple(headers), removes=tuple(removes)) for path, headers, removes in blocks]


def read_redirects(source: Source, compile: _Compile, default_status: int) -> list[PlatformRule]:
    """Read a `_redirects` file, less the rules that need a query, a country or a role, which a plain request does
    not meet.
    """
    rules = []
    for line in _lines(source):
        if found := re.fullmatch(r"(/\S*)\s+(/\S*|https?://\S+)(?:\s+(\d{3})(!)?)?(?:\s+#.*)?", line.text):
            status = int(found[3] or default_status)
            rules.append(PlatformRule(Text(found[1], line), compile, (), found[2], status, forced=bool(found[4])))
    return rules


def rule_text(route: str, lines: list[str]) -> str:
    return "\n  ".join([splat_pattern(route), *lines])


def splat_pattern(route: str) -> str:
    return re.sub(r":\w+\*.*", "*", route)
