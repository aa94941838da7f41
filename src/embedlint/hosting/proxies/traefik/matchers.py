"""This module parses and evaluates a router's rule, in the syntax of Traefik 2 or 3."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.request import decoded, request_header
from embedlint.hosting.common.samples import regex_samples
from embedlint.hosting.common.shortlist import ANYTHING, glob_needles
from embedlint.hosting.common.trace import Trace, Undecidable

_STRING = re.compile(r'`([^`]*)`|"((?:\\.|[^"\\])*)"')
_TOKEN = re.compile(rf"(\w+)\s*\(((?:\s*(?:{_STRING.pattern})\s*,?)+)\s*\)|&&|\|\||\S")
_TEMPLATE = re.compile(r"\{\w+(?::((?:[^{}]|\{[^{}]*\})*))?\}(?<!\d\})|(.)")


class Test(NamedTuple):
    name: str  # a matcher in lower case, `&&`, `||` or `!`
    words: tuple[str, ...] = ()
    parts: tuple[Test, ...] = ()

    def leaves(self, *names: str) -> Iterator[Test]:
        """Yield the matchers of these names that are not negated."""
        yield from [self] if self.name in names else ()
        yield from (leaf for part in self.parts if self.name != "!" for leaf in part.leaves(*names))


_UNREADABLE = Test("")


def parse(rule: Text) -> Test:
    tokens = list(_TOKEN.finditer(rule.value))[::-1]

    def take(sign: str) -> bool:
        return bool(tokens and tokens[-1][0] == sign and tokens.pop())

    def joined(sign: str, depth: int) -> Test:
        parts: list[Test] = []
        while not parts or take(sign):
            parts.append(joined("&&", depth) if sign == "||" else single(depth))
        return Test(sign, parts=tuple(parts)) if len(parts) > 1 else parts[0]

    def single(depth: int) -> Test:
        if depth < MAX_NESTING and take("!"):
            return Test("!", parts=(single(depth + 1),))
        if depth < MAX_NESTING and take("("):
            inner = joined("||", depth + 1)
            return inner if take(")") else _UNREADABLE
        if not (tokens and (call := tokens.pop())[1]):
            return _UNREADABLE
        words = (raw or quoted.replace("\\\\", "\\") for raw, quoted in _STRING.findall(call[2]))
        return Test(call[1].lower(), tuple(words))

    test = joined("||", 0)
    return _UNREADABLE if tokens else test


def names_in(test: Test) -> list[str]:
    """Return the host names in a rule. A pattern is marked with `~`."""
    leaves = test.leaves("host", "hostheader", "hostregexp")
    return [f"~{word}" if leaf.name == "hostregexp" else word.lower() for leaf in leaves for word in leaf.words]


def paths_in(test: Test) -> Iterator[str]:
    for leaf in test.leaves("path", "pathprefix", "pathregexp"):
        yield from regex_samples(leaf.words[0]) if leaf.name == "pathregexp" else leaf.words


def needles_of(test: Test) -> list[str]:
    """Return words of which every path that the rule takes holds one."""
    if test.name in ("path", "pathprefix"):
        return [needle for word in test.words for needle in glob_needles(word)]
    options = [needles_of(part) for part in test.parts if test.name != "!"] or [[*ANYTHING]]
    if test.name == "&&":
        return max(options, key=lambda needles: min(map(len, needles)))
    return [needle for needles in options for needle in needles]


def holds(test: Test, name: str, url: Url, span: Span, trace: Trace) -> bool:
    """Return whether a rule matches.

    `name` is the host that is asked for, which may be a variable or a pattern as a rule writes it.
    """
    results = (holds(part, name, url, span, trace) for part in test.parts)
    path, words = decoded(url.path), test.words
    match test.name:
        case "&&":
            return all(results)
        case "||":
            return any(results)
        case "!":
            return not any(results)
        case "host" | "hostheader":
            return name in map(str.lower, words)
        case "hostregexp":
            patterns = (f"^{_as_regex(word)}$" if re.search(r"\{[a-z]", word) else word for word in words)
            return name[1:] in words or any(
                trace.search(pattern, name.replace(HOLE, ""), span, True) for pattern in patterns
            )
        case "path" | "pathprefix":
            end = "$" if test.name == "path" else ""
            return any(trace.search(f"^{_as_regex(word)}{end}", path, span) for word in words)
        case "pathregexp":
            return bool(trace.search(words[0], path, span))
        case "method":
            return "GET" in map(str.upper, words)
        case "query" | "queryregexp" if not url.query:
            return bool(trace.from_visitor(span)) and trace.unknown_value(span, *words)
        case "query" if len(words) == 2 and "=" not in words[0]:
            return words in parse_qsl(url.query)
        case "header" | "headers" | "headerregexp" | "headersregexp" if len(words) == 2:
            sent = request_header(words[0], url, trace, span)
            return bool(sent and trace.search(words[1], sent, span)) if "reg" in test.name else sent == words[1]
        case "clientip":
            return trace.depends(span, "the client's address")
    raise Undecidable(Unchecked.at(span, "this rule cannot be read"))


def _as_regex(template: str) -> str:
    """Turn the `{name}` and `{name:pattern}` of Traefik 2 into a regular expression."""
    return _TEMPLATE.sub(lambda part: re.escape(part[2]) if part[2] else f"(?:{part[1] or '[^/]+'})", template)
