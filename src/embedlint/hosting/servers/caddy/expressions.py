"""This module evaluates the common part of CEL, which Python's parser can read once the operators are translated."""

from __future__ import annotations

import ast
import operator
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.servers.caddy.request import CaddyRequest
from embedlint.hosting.servers.caddy.rules import Tests

MAX_LENGTH = 2_000

_TRANSLATED = re.compile(r"""("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')|\{([a-zA-Z][\w.-]+)\}|&&|\|\||!(?!=)|\n""")
_OPERATORS = {"&&": " and ", "||": " or ", "!": "~", "\n": " "}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda member, among: member in among,
}
_METHODS: dict[str, Callable[[str, str], bool]] = {
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": str.__contains__,
}


class _Unknown(Exception):
    pass


def evaluate(line: Directive, request: CaddyRequest, matches: Callable[[Tests], bool]) -> bool:
    # Without quotes around all of it, the quotes of its strings are a part of it.
    source = line.first if len(line.arguments) == 1 else line.span.text.partition("expression")[2]
    try:
        return bool(_Evaluation(line, request, matches).value(_parse(source)))
    except (_Unknown, TypeError, RecursionError):
        return request.trace.depends(line.span, "an expression that cannot be evaluated", likely=False)


@lru_cache(maxsize=1024)
def _parse(source: str) -> ast.expr | None:
    if len(source) > MAX_LENGTH:
        return None
    python = _TRANSLATED.sub(
        lambda match: match[1] or (f"ph({match[2]!r})" if match[2] else _OPERATORS[match[0]]), source
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(python.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        return None


class _Evaluation:
    def __init__(self, line: Directive, request: CaddyRequest, matches: Callable[[Tests], bool]) -> None:
        self._span, self._request, self._matches = line.span, request, matches

    def value(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value) if HOLE not in str(value):
                return value
            case ast.Name("true" | "false" as name):
                return name == "true"
            case ast.List(items):
                return [self.value(item) for item in items]
            case ast.BoolOp(kind, operands):
                return (any if isinstance(kind, ast.Or) else all)(map(self.value, operands))
            case ast.UnaryOp(ast.Invert(), operand):
                return not self.value(operand)
            case ast.Compare(left, [kind], [right]) if type(kind) in _COMPARISONS:
                return _COMPARISONS[type(kind)](self.value(left), self.value(right))
            case ast.Call(ast.Attribute(subject, "matches"), [pattern]):
                return bool(self._request.trace.search(str(self.value(pattern)), str(self.value(subject)), self._span))
            case ast.Call(ast.Attribute(subject, method), [argument]) if method in _METHODS:
                return _METHODS[method](self.value(subject), self.value(argument))
            case ast.Call(ast.Name("ph"), [ast.Constant(str(name))]):
                return self._placeholder(name)
            case ast.Call(ast.Name("header" | "query" as name), [ast.Dict(keys, values)]):
                pairs = zip(map(self.value, keys), map(self.value, values), strict=True)
                lines = [(key, one) for key, value in pairs for one in (value if isinstance(value, list) else [value])]
                return self._matcher(name, lines if name == "header" else [("=".join(line),) for line in lines])
            case ast.Call(ast.Name(name), arguments) if name != "expression":
                return self._matcher(name, [tuple(map(self.value, arguments))])
        raise _Unknown

    def _placeholder(self, name: str) -> Any:
        value = self._request.text(name, self._span, HOLE).value
        if HOLE in value:
            raise _Unknown
        if name.endswith("status_code") and value.isdecimal():
            return int(value)
        # `vars` and `map` keep the types of numbers and booleans, which this model does not.
        if (name in self._request.maps or "vars." in name) and re.fullmatch(r"|true|false|[\d.]+", value):
            raise _Unknown
        return value

    def _matcher(self, name: str, lines: list[tuple[Any, ...]]) -> bool:
        span = self._span
        return self._matches(
            tuple(Directive(name, tuple(Text(str(word), span) for word in line), span) for line in lines)
        )
