"""This module evaluates the expressions of `<If>`, `expr=` and `Require expr`."""

from __future__ import annotations

import operator
import re
from fnmatch import fnmatchcase

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import MAX_NESTING, bounded
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import decoded, matches_glob
from embedlint.hosting.servers.apache.request import ApacheRequest

_TOKEN = re.compile(
    r"""(?xs) [=!]~ \s* (?: m([^\w\s]) (?:(?!\1).)*+ \1 | / (?:\\.|[^/\\])*+ / ) i?
    | '(?:\\.|[^'\\])*+' | "(?:\\.|[^"\\])*+" | %\{[^}]{0,500}\} | \$\d | -?\w+ | && | \|\| | [=!<>]= | \S"""
)
_IN_STRING = re.compile(r"(?s)\\(.)|\$(\d)|%\{((?:[^{}]|%?\{[^{}]*\})*+)\}")
_FUNCTIONS = {"tolower": str.lower, "toupper": str.upper, "unescape": decoded}
_ORDERS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


class _Unreadable(Exception):
    pass


class ApacheExpression:
    """This class evaluates as it reads. `sent` holds the response's headers, once there are any."""

    def __init__(self, request: ApacheRequest, span: Span, sent: tuple[Ledger, ...] = ()) -> None:
        self._request, self._trace, self._span, self._sent = request, request.trace, span, sent
        self._tokens: list[str] = []  # the next one last

    def holds(self, text: str) -> bool:
        self._tokens = [token[0] for token in _TOKEN.finditer(text)][::-1]
        try:
            result = self._any(0)
            if not self._tokens:
                return result
        except _Unreadable:
            pass
        return self._trace.depends(self._span, "an expression that cannot be evaluated")

    def string(self, text: str) -> str:
        def fill(found: re.Match[str]) -> str:
            if found[1]:
                return {"n": "\n", "r": "\r", "t": "\t"}.get(found[1], found[1])
            if found[2]:
                return self._request.captures[int(found[2])] if self._request.captures else ""
            name, colon, argument = found[3].partition(":")
            return self._call(name, self.string(argument)) if colon else self._request.variable(name, self._span)

        return bounded(_IN_STRING.sub(fill, text))

    def _take(self, *wanted: str) -> bool:
        return bool(self._tokens and self._tokens[-1] in wanted and self._tokens.pop())

    def _next(self, wanted: str = "") -> str:
        if not self._tokens or wanted not in ("", self._tokens[-1]):
            raise _Unreadable
        return self._tokens.pop()

    def _any(self, depth: int) -> bool:
        result = self._all(depth)
        while self._take("||", "or"):
            result |= self._all(depth)
        return result

    def _all(self, depth: int) -> bool:
        result = self._single(depth)
        while self._take("&&", "and"):
            result &= self._single(depth)
        return result

    def _single(self, depth: int) -> bool:
        if depth > MAX_NESTING:
            raise _Unreadable
        if self._take("!", "not"):
            return not self._single(depth + 1)
        if self._take("("):
            result = self._any(depth + 1)
            self._next(")")
            return result
        if self._tokens and self._tokens[-1] in ("true", "false"):
            return self._next() == "true"
        if self._tokens and re.fullmatch("-[a-zA-Z]", self._tokens[-1]):
            return self._unary(self._next()[1], self._word(depth))
        return self._compare(self._word(depth), self._next(), depth)

    def _unary(self, test: str, value: str) -> bool:
        if test in "zn":
            return self._trace.equal(value, "", self._span) == (test == "z")
        if test == "T" and HOLE not in value:
            return value.lower() not in ("", "0", "off", "false", "no")
        if test in "defsLh":
            return self._request.test_file(test, value, self._span)
        return self._trace.depends(self._span, "the client's address" if test == "R" else f"the test -{test}")

    def _compare(self, left: str, sign: str, depth: int) -> bool:
        trace, span = self._trace, self._span
        if sign[1:2] == "~":
            written = sign[2:].lstrip().removeprefix("m")
            found = trace.search(written.removesuffix("i")[1:-1], left, span, written.endswith("i"))
            if "(" in written:
                self._request.captures = found
            return (found is not None) == (sign[0] == "=")
        if sign in ("in", "-in"):
            self._next("{")
            options = [self._word(depth)]
            while self._take(","):
                options.append(self._word(depth))
            self._next("}")
            return any(trace.equal(left, option, span) for option in options)
        right = self._word(depth)
        if sign in ("==", "=", "!="):
            return trace.equal(left, right, span) == (sign != "!=")
        if HOLE in left + right:
            return trace.unknown_value(span, left, sign, right)
        if sign in _ORDERS:
            return bool(getattr(operator, _ORDERS[sign])(left, right))
        are_numbers = re.fullmatch(r"[0-9]{1,18} [0-9]{1,18}", f"{left} {right}")
        if are_numbers and re.fullmatch("-?(?:eq|ne|lt|le|gt|ge)", sign):
            return bool(getattr(operator, sign[-2:])(int(left), int(right)))
        matches = {
            "-strmatch": fnmatchcase(left, right),
            "-strcmatch": fnmatchcase(left.lower(), right.lower()),
            "-fnmatch": matches_glob(right, left),
        }
        if sign not in matches:
            raise _Unreadable
        return matches[sign]

    def _word(self, depth: int) -> str:
        value = self._term(depth)
        while self._take("."):
            value = bounded(value + self._term(depth))
        return value

    def _term(self, depth: int) -> str:
        token = self._next()
        if len(token) > 1 and token[0] in "'\"%$":
            return self.string(token if token[0] in "%$" else token[1:-1])
        if token.isdigit():
            return token
        if depth > MAX_NESTING:
            raise _Unreadable
        self._next("(")
        argument = self._word(depth + 1)
        self._next(")")
        return self._call(token, argument)

    def _call(self, name: str, argument: str) -> str:
        if name.lower() == "resp":
            return next(filter(None, (table.value(argument.lower()) for table in self._sent)), "")
        function = _FUNCTIONS.get(name.lower())
        return function(argument) if function else self._request.variable(f"{name}:{argument}", self._span)
