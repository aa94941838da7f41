"""This module parses HAProxy's config into sections of directives."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from embedlint.core.source import Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import ConfigError, Directive, Guard
from embedlint.hosting.common.remedies import remedy_for
from embedlint.hosting.servers.templates import Masked

PROXY_SECTIONS = ("frontend", "listen", "backend")

_OTHER_SECTIONS = ("global", "userlist", "peers", "resolvers", "mailers", "program", "http-errors", "ring", "cache")
_PART = re.compile(r"""\\x[0-9a-fA-F]{2}|\\.|"((?:\\.|[^"\\])*+)"|'([^']*)'|[^\s"'\\#]+""")
_WORD = re.compile(rf"\s*+(?:((?:{_PART.pattern})++)|(?P<open>[\"'\\]))?")
_VARIABLE = re.compile(r"\\(.)|\$\{(\w+)(?:-([^}]*))?\}|\$(\w+)")


def sections_in(masked: Masked, variables: Mapping[str, str]) -> list[Directive]:
    """Parse the sections, or raise `ConfigError`. A proxy starts with the rules of its `defaults`."""
    sections: list[tuple[Directive, list[Directive]]] = []
    for line in _lines(masked, variables):
        if line.name in (*PROXY_SECTIONS, "defaults", *_OTHER_SECTIONS):
            sections.append((line, []))
        elif sections:
            sections[-1][1].append(line)
    defaults: dict[str, list[Directive]] = {}
    found = []
    for heading, body in sections:
        parent = heading.words[-1] if "from" in heading.words else ""
        if heading.name == "defaults":
            defaults[heading.first] = defaults[""] = [*(defaults.get(parent, ()) if parent else ()), *body]
        elif heading.name in PROXY_SECTIONS:
            found.append(heading._replace(block=(*defaults.get(parent, ()), *body)))
    return found


def _lines(masked: Masked, variables: Mapping[str, str]) -> Iterator[Directive]:
    blocks: list[list[Guard]] = []  # for each open `.if`, the answers that lead to its present branch
    for line in re.finditer(r"[^\r\n]+", masked.text):
        words, at, start = [], line.start(), line.end() - len(line[0].lstrip())
        while (found := _WORD.match(masked.text, at, line.end())) and found[1]:
            quotes = 1 if found[1][0] == found[1][-1] and found[1][0] in "\"'" else 0
            span, at = masked.source.span(found.start(1) + quotes, found.end(1) - quotes), found.end()
            words.append(Text(_PART.sub(lambda part: _unquoted(part, variables), masked.value(*found.span(1))), span))
        span = masked.source.span(start, max(start, at))
        if found and found["open"]:
            raise ConfigError(span, "a quote is not closed")
        name = words[0].value if words else ""
        if name == ".if":
            blocks.append([])
        if name == ".endif":
            del blocks[-1:]
        elif name in (".if", ".elif", ".else") and blocks:
            blocks[-1] = [guard._replace(answer=False) for guard in blocks[-1]]
            cause = Unchecked.at(span, "the headers depend on this condition", remedy_for(span))
            blocks[-1] += [] if name == ".else" else [Guard(span, True, cause)]
        elif words:
            guards = (*(guard for block in blocks for guard in block), *masked.guards(start, 0))
            yield _checked(Directive(name, tuple(words[1:]), span, None, guards))


def _checked(line: Directive) -> Directive:
    is_write = line.name in ("http-response", "http-after-response") and line.first in ("set-header", "add-header")
    if is_write and (len(line.words) < 3 or line.words[3:4] not in ([], ["if"], ["unless"])):
        raise ConfigError(line.span, f"HAProxy refuses this `{line.first}`: it takes a name and one value, in quotes")
    return line


def _unquoted(part: re.Match[str], variables: Mapping[str, str]) -> str:
    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return found[1] if found[1] in "\"'\\ #$" else found[0]
        return variables.get(found[2] or found[4], HOLE if found[3] is None else found[3])

    if part[0].startswith("\\x") and len(part[0]) == 4:
        return chr(int(part[0][2:], 16))
    if part[0][0] in '\\"':
        return _VARIABLE.sub(filled, part[0] if part[1] is None else part[1])
    return part[0] if part[2] is None else part[2]
