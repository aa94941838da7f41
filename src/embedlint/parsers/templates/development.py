"""This module finds the branches of a template that are rendered only on a developer's machine."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.parsers.templates.token import Token

_NAME = r"""["':]?(?:dev|development|local)\b["']?"""
_SETTING = r"[\w.$@:>()-]*(?:env|environment|hostname)\w*(?:\(\))?"
_IS_DEVELOPMENT = rf"""(?: (?:[\w$.]+[.>])? (?:debug|dev|is_?dev\w*|IsServer|development\?|local\?)
    | app\(\)->isLocal\(\) | config\(["']app\.debug["']\) | {_SETTING} \s* (?:={{2,3}}\s*{_NAME}|\({_NAME}\))
    | eq \s+ {_SETTING} \s+ {_NAME} )"""
_IS_PRODUCTION = r"(?:[\w$.]+[.>])?(?:production\?|IsProduction)"
# The whole condition is the test, or starts with it and an `and`.
_OPENS = re.compile(
    rf"""(?xi) \#? (?: if [\s(]* (?:{_IS_DEVELOPMENT}|(?:not\s+|!){_IS_PRODUCTION}) | unless \s+ {_IS_PRODUCTION}
    | @?env \s* \( {_NAME} ) [\s):{{]* (?: (?:and\b|&&) (?:(?!\bor\b|\|\|).)* )?"""
)
_ALTERNATIVE = re.compile(r"[:@}\s]*el(?:se|s?e?if)\b")
_IN_MARKUP = re.compile(
    r"""<(?is:environment\s+(?:include|names)=["']Development["']\s*>.*?</environment)"""
    r"""|\{\s*import\.meta\.env\.DEV\s*&&[^{}]*\}"""
)


def development_ranges(text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _IN_MARKUP.finditer(text))
    starts: list[int | None] = []  # for each open block, where its branch for developers began
    for token in tokens:
        ends_branch = token.depth < 0 or (token.depth == 0 and _ALTERNATIVE.match(token.code))
        if ends_branch and starts:
            if (start := starts[-1]) is not None:
                yield start, token.start
            starts[-1] = None
            del starts[max(0, len(starts) + token.depth) :]
        elif token.depth > 0:
            is_for_developers = token.depth == 1 and _OPENS.fullmatch(token.code.removeprefix("@"))
            starts += [token.end if is_for_developers else None] * token.depth
