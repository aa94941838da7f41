"""Match the patterns of Spring's routes and matchers, and of servlet filters."""

from __future__ import annotations

import re

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Question, Test, any_of
from embedlint.interp.generic import builtins
from embedlint.interp.generic.patterns import is_whole_match
from embedlint.interp.generic.values import Value, items, name_of, string

# A parameter is `{name}` or `*`, and `{*name}` or `**` takes the rest of the path.
PARAMETER = re.compile(r"(?=(?P<rest>\{\*|\*\*))?(?:\{\*?(?P<name>\w+)(?::(?:[^{}]|\{[^{}]*\})*)?\}|\*\*?)")
_METHOD = re.compile(r"(?:HttpMethod\.)?(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE)(?:\.\w+\(\))?")

_MATCHER = re.compile(r"(?i)(?:ant|path|or)\w*Matcher")
_PIECES = {"/**": "(?:/.*)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def for_pages(arguments: list[Value]) -> list[Value]:
    """Return the patterns among a matcher's arguments. With a method other than GET, nothing matches."""
    methods = [
        found[1] for argument in arguments if (found := _METHOD.fullmatch(name_of(argument) or string(argument)))
    ]
    patterns = [argument for argument in arguments if not _METHOD.fullmatch(name_of(argument) or string(argument))]
    if not methods:
        return patterns
    return (patterns or [True]) if "GET" in methods else [False]


def matches(patterns: list[Value], path: str, span: Span, is_servlet: bool = False) -> Test:
    """Test a path against Ant patterns, or against matchers that were made of some."""
    tests: list[Test] = []
    for pattern in items(*patterns):
        if isinstance(pattern, bool):
            tests.append(pattern)
        elif _MATCHER.search(name_of(pattern)) and pattern.call:
            tests.append(matches(for_pages(pattern.call.arguments), path, span))
        elif re.search(r"PathRequest|EndpointRequest", name_of(pattern)):
            tests.append("toH2Console" in pattern.name and path.startswith("/h2-console"))
        elif not isinstance(pattern, Text) or HOLE in pattern.value + path:
            tests.append(Question(span))
        else:
            text = re.sub(r"^\*\.", "/**/*.", re.sub(r"/\*$", "/**", pattern.value)) if is_servlet else pattern.value
            pieces = re.findall(r"/\*\*|\*\*?|\{[^}]*\}|.", text if text.startswith("/") else f"/{text}")
            source = "".join(_PIECES.get(piece, "[^/]+" if len(piece) > 1 else re.escape(piece)) for piece in pieces)
            tests.append(builtins.as_test(is_whole_match(span, Text(path, span), Text(source, span)), span))
    return any_of(tests)
