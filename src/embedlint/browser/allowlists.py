"""This module reads the two policy headers and the `allow` attribute into one form.

https://www.w3.org/TR/permissions-policy/#allowlists
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from embedlint.browser.dictionary import Member, parse_dictionary
from embedlint.browser.origins import Nameless, Principal, is_opaque, same_origin
from embedlint.browser.sources import SourceExpression, matches_origin, parse_expression
from embedlint.browser.window import Window, some
from embedlint.core.headers import PERMISSIONS_POLICY, Header, Headers
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text

FEATURE_POLICY = "feature-policy"
SELF, SRC, NONE = "'self'", "'src'", "'none'"
LINE_JOINER = ", "
WORD = r"[^ \t\n\f\r]+"


class Declaration(NamedTuple):
    """A declaration is one feature's entry in a header or an attribute."""

    feature: str
    targets: tuple[str, ...]  # `*`, keywords in single quotes, and origins; one with a hole may be anything
    text: Text  # the header line or attribute that holds it
    start: int
    end: int
    structured: bool = False  # from `Permissions-Policy`, which alone takes patterns such as https://*.example

    @property
    def written(self) -> str:
        return self.text.value[self.start : self.end]

    @property
    def span(self) -> Span:
        return locate(self.text, self.start, self.end)

    @property
    def is_open(self) -> bool:
        """Return whether the entry lets in any host at all."""
        patterns = filter(None, map(self.expression, self.targets))
        return "*" in self.targets or any(
            pattern.scheme == "https" and pattern.host in ("", "*") for pattern in patterns
        )

    def expression(self, target: str) -> SourceExpression | None:
        """Parse a target, or return `None` if the browser does not take it as an origin."""
        parsed = parse_expression(target)
        return parsed if parsed and parsed.scheme and (self.structured or not parsed.has_wildcard) else None

    def admits(self, origin: Principal, owner: Principal, src: Principal | None = None) -> bool | None:
        """`owner` is the document that declares it, and `src` the origin that a frame's element leads to."""
        return some(self._matches(target, origin, owner, src) for target in self.targets)

    def _matches(self, target: str, origin: Principal, owner: Principal, src: Principal | None) -> bool | None:
        if target == "*":
            return True
        if HOLE in target:
            return None
        if target.lower() == SELF:
            return same_origin(origin, owner)
        if target.lower() == SRC:
            return src is not None and (is_opaque(origin) if is_opaque(src) else same_origin(origin, src))
        expression = self.expression(target)
        if expression is None or is_opaque(origin):
            return False
        if isinstance(origin, Nameless):
            return None
        if origin.is_placeholder and not expression.has_wildcard:
            return False  # as with an absolute URL: a site calls itself `self`
        return matches_origin(expression, origin, upgrades=False)


class Policy(NamedTuple):
    declarations: Mapping[str, Declaration]  # those in force, by feature
    complete: bool = True  # false when there may be more, so that a missing feature proves nothing


def locate(text: Text, start: int, end: int) -> Span:
    """Return where a part of a value is written. Past escapes and variables, the place is approximate."""
    span = text.span
    if span.text == text.value:
        return Span(span.source, span.start + start, span.start + end)
    part = text.value[start:end]
    for spelling in (part, part.replace('"', '\\"'), part.replace("'", "\\'"), re.split(r"[=\s]", part)[0]):
        if spelling and spelling in span.text:
            return span.narrow(spelling)
    return span


def joined(lines: Iterable[Header]) -> str:
    return LINE_JOINER.join(line.value.value.strip(" \t") for line in lines)


def line_declarations(line: Header) -> list[Declaration]:
    """Return the entries of one line of either header, duplicates included."""
    text = line.value
    if line.key == FEATURE_POLICY:
        return _spaced_declarations(text, entry="[^;,]+", default=SELF)
    members = parse_dictionary(text.value).members
    return [
        Declaration(member.key, _targets(member), text, member.start, member.end, structured=True) for member in members
    ]


def attribute_declarations(allow: Text | None) -> list[Declaration]:
    return _spaced_declarations(allow, entry="[^;]+", default=SRC) if allow else []


def _targets(member: Member) -> tuple[str, ...]:
    """Return the targets of an entry. Of the bare words only `self` and `*` count."""
    counted = (item for item in member.items if item in ("self", "*") or item.startswith('"') or HOLE in item)
    return tuple(SELF if item == "self" else item.strip('"') for item in counted)


def _spaced_declarations(text: Text, entry: str, default: str) -> list[Declaration]:
    """Parse the older syntax: a feature, then its targets. A feature with no target has the `default`."""
    found = []
    for part in re.finditer(entry, text.value):
        if words := list(re.finditer(WORD, part[0])):
            targets = tuple(word[0] for word in words[1:]) or (default,)
            start, end = part.start() + words[0].start(), part.start() + words[-1].end()
            found.append(Declaration(words[0][0], targets, text, start, end))
    return found


def _first_wins(declarations: Iterable[Declaration]) -> Policy:
    """Reading stops at a hole in a feature's place, since it could declare anything."""
    found: dict[str, Declaration] = {}
    for declaration in declarations:
        if HOLE in declaration.feature:
            return Policy(found, complete=False)
        found.setdefault(declaration.feature, declaration)
    return Policy(found)


@lru_cache(maxsize=512)
def attribute_policy(allow: Text | None) -> Policy:
    return _first_wins(attribute_declarations(allow))


@lru_cache(maxsize=512)
def current_policy(lines: tuple[Header, ...] | None) -> Policy:
    """Return what `Permissions-Policy` lines declare together. One syntax error discards them all."""
    if lines is None or not (whole := parse_dictionary(joined(lines))).readable:
        return Policy({}, complete=False)
    declarations = [declaration for line in lines for declaration in line_declarations(line)] if whole.members else []
    # The last entry of a feature counts. A computed entry is taken to be about some other feature.
    named = [declaration for declaration in reversed(declarations) if HOLE not in declaration.feature]
    return _first_wins(named)._replace(complete=len(named) == len(declarations))


@lru_cache(maxsize=512)
def header_policy(headers: Headers) -> Policy:
    """`Feature-Policy` still counts, for the features that the newer header leaves out."""
    current = current_policy(headers.get(PERMISSIONS_POLICY))
    lines = headers.get(FEATURE_POLICY)
    if not current.complete or lines is None:
        return Policy(current.declarations, complete=False)
    legacy = _first_wins(declaration for line in lines for declaration in line_declarations(line))
    return Policy({**legacy.declarations, **current.declarations}, legacy.complete)


def header_entries(window: Window) -> Mapping[str, Declaration]:
    """Return the entries that are in force in a document's own headers, by feature."""
    return header_policy(window.resource.headers).declarations if window.resource else {}
