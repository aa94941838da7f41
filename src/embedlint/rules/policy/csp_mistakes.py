"""This module finds the places where a Content Security Policy does not mean what it says, each with what was meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.allowlists import WORD
from embedlint.browser.sources import parse_expression
from embedlint.core.values import HOLE
from embedlint.core.wording import closest
from embedlint.data.csp_words import DIRECTIVES, HEADER_ONLY, KEYWORDS, MISTAKEN, RETIRED, SCHEMES, SOURCE_LISTS
from embedlint.rules.policy.intended_policy import QUOTES

_NONCE_OR_HASH = r"(?i)(?:nonce|sha-?(?:256|384|512))-\S+"
_PLACEHOLDER = rf"[{HOLE}$%{{}}<>#@]|__|^[A-Z][A-Z_]+$"  # which a build or a server replaces


class Mistake(NamedTuple):
    start: int
    end: int
    message: str
    replacement: str | None  # `None` when the meaning cannot be determined


def mistakes_in(value: str, in_meta: bool) -> Iterator[Mistake]:
    if name := re.match(r"(?i)\s*content-security-policy\s*:?\s+", value):
        yield Mistake(
            *name.span(), "the header's name stands in its value, so the browser skips the first directive", ""
        )
        return
    seen: dict[str, set[str]] = {}
    for part in re.finditer("[^;,]+", value):
        separator = value[part.start() - 1 : part.start()]
        seen = {} if separator == "," else seen
        words = list(re.compile(WORD).finditer(value, *part.span()))
        if not words or re.search(_PLACEHOLDER, words[0][0]):
            continue
        directive, sources = words[0][0].lower(), {word[0] for word in words[1:]}
        whole = words[0].start(), part.end() + 1 if value.startswith(";", part.end()) else part.end()
        if directive not in DIRECTIVES:
            yield from _of_name(words[0], part.start() - len(separator), separator)
        elif in_meta and directive in HEADER_ONLY:
            yield Mistake(*whole, f"the browser ignores `{directive}` in `<meta>`; it works only in a header", "")
        elif not sources <= seen.setdefault(directive, sources):
            yield Mistake(*words[0].span(), f"the browser ignores this `{directive}`: the first one wins", None)
        yield from _of_sources(directive.rstrip(":"), words[1:])


def _of_name(word: re.Match[str], separator_at: int, separator: str) -> Iterator[Mistake]:
    written, name = word[0], word[0].lower().strip(QUOTES + ":=")
    if name in RETIRED:
        return
    if meant := MISTAKEN.get(name) or closest(name, DIRECTIVES, 0.8):
        yield Mistake(*word.span(), f"the browser ignores `{written}`: the directive is written `{meant}`", meant)
    elif separator and (written[0] == "'" or re.search(r"[.:*]", written)):
        sign = "comma" if separator == "," else "semicolon"
        message = f"after a {sign}, `{written}` is read as a directive and ignored; only spaces separate sources"
        yield Mistake(separator_at, word.end(), message, f" {written}")
    else:
        yield Mistake(*word.span(), f"the browser ignores `{written}`, which is no directive", None)


def _of_sources(directive: str, words: list[re.Match[str]]) -> Iterator[Mistake]:
    for index, word in enumerate(words):
        if word[0].strip(HOLE) == "'" and word.string.count("'") % 2:
            yield Mistake(
                *word.span(), "this quote has no partner, so the browser skips any word that it touches", None
            )
            return
        if HOLE in word[0] and word[0][0] != "'":
            return  # it may end the directive
        if word[0].lower() in DIRECTIVES and directive not in ("report-to", "trusted-types"):
            message = f"with no semicolon before it, `{word[0]}` is read as a part of `{directive}`"
            before = len(word.string[: word.start()].rstrip())
            yield Mistake(before, word.end(), message, f";{word.string[before : word.end()]}")
            yield from _of_sources(word[0].lower(), words[index + 1 :])
            return
        if directive in SOURCE_LISTS and not re.search(_PLACEHOLDER, word[0]):
            if fault := _of_source(word[0], directive):
                yield Mistake(*word.span(), *fault)
            elif word[0].lower() == "'none'" and (other := _first_source(words)):
                yield Mistake(*word.span(), f"the browser ignores `'none'` beside `{other}` in `{directive}`", "")


def _first_source(words: list[re.Match[str]]) -> str | None:
    """Return the first source that allows something."""
    other = next((word[0] for word in words if word[0].lower() not in ("'none'", "'report-sample'")), None)
    return other if other and other.lower() not in DIRECTIVES and not re.search(_PLACEHOLDER, other) else None


def _of_source(written: str, directive: str) -> tuple[str, str | None] | None:
    bare = written.strip(QUOTES)
    skipped = f"the browser skips `{written}` in `{directive}`"
    if bare.lower() in KEYWORDS or re.fullmatch(_NONCE_OR_HASH, bare):
        if written == f"'{bare}'":
            return None
        unquoted = f"without single quotes, `{written}` in `{directive}` is read as a host's name"
        return unquoted if parse_expression(written) else f"{skipped}: it needs plain single quotes", f"'{bare}'"
    if bare.lower() in SCHEMES:
        return f"`{written}` in `{directive}` names no scheme; that is written `{bare}:`", f"{bare}:"
    if bare != written and parse_expression(bare) and re.search(r"[.:*]", bare):
        return f"{skipped}: only keywords take quotes", bare
    if bare != written and bare:
        meant = closest(bare.lower(), KEYWORDS, 0.75)
        return f"{skipped}: it is no keyword", meant and f"'{meant}'"
    if scheme := re.match(r"(?i)(?:data|blob):(?=[a-z])", bare):
        return f"{skipped}: nothing may follow `{scheme[0]}`", scheme[0]
    if "*" in bare and not parse_expression(bare):
        return f"{skipped}: a wildcard can only be a host's whole first label, or the port", None
    if re.fullmatch(r"//[\w.-]+\S*|https?:/?[\w*][\w.*-]+", bare) and not parse_expression(bare):
        return f"{skipped}: it is no origin", "https://" + re.sub(r"^(?:https?:)?/*", "", bare)
    return None
