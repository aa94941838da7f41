"""This module compiles the path patterns that several stacks share. Bad input raises `PatternError`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from embedlint.core.records import record
from embedlint.hosting.common.samples import regex_instances
from embedlint.interp.regex import Pattern, PatternError, compile_pattern

SAMPLE_SEGMENT = "sample"

_ROUTE_TOKEN = r"(?s)\\.|:\w+|."
_MODIFIERS = ("?", "*", "+")
_CLOSING = {"(": 1, ")": -1}


@record
class PathPattern:
    regex: Pattern
    names: tuple[str, ...]  # of its groups, in order; one without a name has its number, from "0"
    sample: str  # a path that it is meant to match; an unusual regular expression may not match it

    def match(self, path: str) -> dict[str, str] | None:
        """Return the parameters, or `None` when the path does not match. An absent parameter is empty."""
        found = self.regex.search(path)
        return dict(zip(self.names, found.groups(""), strict=False)) if found else None


@lru_cache(maxsize=4096)
def compile_route(source: str, *, strict: bool = False, sensitive: bool = False, end: bool = True) -> PathPattern:
    """Compile a route of path-to-regexp 6, such as `/a/:name`, `/:rest*`, `/(regex)` or `{/optional}?`.

    `strict` refuses an extra trailing slash and `sensitive` another case. Without `end`, a leading part is enough.
    """
    parser = _RouteParser(source)
    tail = "$" if strict else "/?$"
    if not end:
        tail = "" if source.endswith("/") else "(?=/|$)"
    regex = compile_pattern(f"^{parser.regex}{tail}", ignore_case=not sensitive)
    return PathPattern(regex, tuple(parser.names), parser.sample or "/")


def escaped_route(route: str) -> str:
    """Escape a route, so that `compile_route` takes it as it is."""
    return re.sub(r"[(){}+?]", r"\\\g<0>", route)


class _RouteParser:
    def __init__(self, source: str) -> None:
        self.source, self.regex, self.sample = source, "", ""
        self.names: list[str] = []
        self.tokens: list[str] = re.findall(_ROUTE_TOKEN, source, re.ASCII)[::-1]
        while self.tokens:
            if self._accept("{"):
                prefix, parameter, suffix = self._text(), self._parameter(), self._text()
                if not self._accept("}"):
                    raise self._error("a `{` is not closed")
                self._add(prefix, parameter, suffix, self._accept(*_MODIFIERS))
                continue
            text, parameter = self._text(), self._parameter()
            if not text and not parameter:
                raise self._error(f"`{self.tokens[-1]}` is out of place")
            prefix = text[-1] if parameter and text.endswith(("/", ".")) else ""
            self.regex += re.escape(text.removesuffix(prefix))
            self.sample += text.removesuffix(prefix)
            if parameter:
                self._add(prefix, parameter, "", self._accept(*_MODIFIERS))

    def _add(self, prefix: str, parameter: str, suffix: str, modifier: str) -> None:
        if modifier not in ("?", "*"):
            self.sample += prefix + sample_of_regex(parameter) + suffix
        elif parameter:
            self.sample += prefix + (sample_of_regex(parameter) or SAMPLE_SEGMENT) + suffix
        prefix, suffix = re.escape(prefix), re.escape(suffix)
        if not parameter:
            self.regex += f"(?:{prefix}{suffix}){modifier}"
        elif modifier in ("*", "+"):
            repeated = f"(?:{parameter})(?:{suffix}{prefix}(?:{parameter}))*"
            if (prefix, parameter, suffix) == ("/", "[^/]+?", ""):
                repeated = "(?!/)(?!.*//.).*?[^/]"  # the same paths, without a loop in a loop
            self.regex += f"(?:{prefix}({repeated}){suffix})" + ("?" if modifier == "*" else "")
        else:
            self.regex += f"(?:{prefix}({parameter}){suffix}){modifier}"

    def _accept(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def _text(self) -> str:
        text = ""
        while self.tokens and self.tokens[-1][0] not in ":({}?*+":
            text += self.tokens.pop()[-1]
        return text

    def _parameter(self) -> str:
        """Return the regular expression of the parameter that comes next, if one does."""
        name = self.tokens.pop() if self.tokens and self.tokens[-1].startswith(":") else ""
        if name == ":":
            raise self._error("a `:` has no name")
        depth, written = len(self._accept("(")), ""
        if not name and not depth:
            return ""
        self.names.append(name[1:] or str(len([known for known in self.names if known.isdigit()])))
        while depth:
            if not self.tokens:
                raise self._error("a `(` is not closed")
            token = self.tokens.pop()
            if token == "(" and self.tokens[-1:] != ["?"]:
                raise self._error("a group inside a group must start with `(?:`")
            depth += _CLOSING.get(token, 0)
            written += token
        if written.startswith(("?", ")")):
            raise self._error("a group is empty or starts with `?`")
        return written[:-1] or "[^/]+?"

    def _error(self, fault: str) -> PatternError:
        return PatternError(f"in the path pattern `{self.source[:80]}`, {fault}")


def compile_regex(source: str, *, sensitive: bool = True) -> PathPattern:
    """Compile a regular expression that must match the whole path. Its groups are named from "1"."""
    regex = compile_pattern(f"^(?:{source})$", ignore_case=not sensitive)
    sample = sample_of_regex(source)
    return PathPattern(regex, tuple("123456789"), sample if sample.startswith("/") else f"/{sample}")


def compile_wildcards(source: str) -> PathPattern:
    """Compile a wildcard pattern. `*` matches anything and is named `splat`; `:name` matches a part of one segment."""
    parts = re.split(r"(\*+|:[A-Za-z]\w*)", source)
    wildcards = parts[1::2]
    regex, sample = [re.escape(part) for part in parts], parts.copy()
    regex[1::2] = ["(.*)" if wildcard[0] == "*" else "([^/]+)" for wildcard in wildcards]
    sample[1::2] = [SAMPLE_SEGMENT for _ in wildcards]
    names = tuple("splat" if wildcard[0] == "*" else wildcard[1:] for wildcard in wildcards)
    return PathPattern(compile_pattern(f"^{''.join(regex)}$"), names, "".join(sample))


def fill(destination: str, parameters: Mapping[str, str]) -> str:
    """Return a rewrite's destination with `:name` and `$1` replaced."""
    numbered = {str(number): value for number, value in enumerate(parameters.values(), 1)}

    def replace(found: re.Match[str]) -> str:
        return numbered.get(found[2], found[0]) if found[2] else parameters.get(found[1], found[0])

    return re.sub(r":([A-Za-z_]\w*)[*+]?|\$(\d)", replace, destination)


def sample_of_regex(source: str) -> str:
    """Return a string that a regular expression of the usual kind matches: the first of each choice."""
    return regex_instances(source, anything=SAMPLE_SEGMENT)[0]
