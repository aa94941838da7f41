"""Match regular expressions from users' configs (PCRE, RE2 or JavaScript) in bounded time."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import cast

MAX_PATTERN_LENGTH = 20_000
MAX_COUNTED_REPEATS = 100_000  # of nested `{n}` multiplied, which an engine may unroll
MAX_MATCH_SECONDS = 0.2
MAX_TIMEOUTS = 3  # after these a pattern is not tried again, so that many routes do not add up to a hang
_SAFE_STEPS = 20_000_000  # a worst case below this runs on `re`, which cannot be interrupted

_TOKEN = re.compile(
    r"""(?xs) \\Q.*?(?:\\E|\Z) | \\k<\w+> | \\. | \[\^\] | \[\^?\]?(?:\[:\^?\w+:\]|\\.?|[^\]\\])*+(?:\]|\Z)
    | \(\?(?:P?<\w+>|'\w+'|<?[=!]|[a-zA-Z-]*:|[>|])? | (?:[*+?]|\{\d{1,9}(?:,\d{0,9})?\})[?+]? | ."""
)
_RESPELT = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\h": r"[ \t]", "[^]": r"[\s\S]", "{": r"\{"}


class PatternError(Exception):
    """A pattern is invalid, or matching it would not end. The message is a phrase for an `Unchecked`."""


class Pattern:
    """Its methods raise `PatternError` rather than run on."""

    def __init__(self, source: str, ignore_case: bool) -> None:
        self.source = source
        tokens = _TOKEN.findall(source)
        self._python = "".join(map(_respelt, tokens))
        self._flags = re.ASCII | (re.IGNORECASE if ignore_case else 0)
        self._loops, self._choices = self._measure(tokens)
        self._timeouts = 0
        self._plain = self._compile_plain()
        self.group_names = tuple((self._plain or self._interruptible).groupindex)

    def search(self, subject: str, start: int = 0) -> re.Match[str] | None:
        return self._run("search", subject, start)

    def matches(self, subject: str) -> Iterator[re.Match[str]]:
        """Yield the matches that do not overlap, from the left."""
        start = 0
        while start <= len(subject) and (match := self.search(subject, start)):
            yield match
            start = match.end() if match[0] else match.end() + 1

    def fullmatch(self, subject: str) -> re.Match[str] | None:
        return self._run("fullmatch", subject, 0)

    def _run(self, method: str, subject: str, start: int) -> re.Match[str] | None:
        worst_case = (self._loops + 1) * math.log(len(subject) + 2) + self._choices
        if self._plain and worst_case < math.log(_SAFE_STEPS):
            return cast("re.Match[str] | None", getattr(self._plain, method)(subject, start))
        if self._timeouts < MAX_TIMEOUTS:
            try:
                found = getattr(self._interruptible, method)(subject, start, timeout=MAX_MATCH_SECONDS)
                return cast("re.Match[str] | None", found)
            except (TimeoutError, MemoryError):
                self._timeouts += 1
        raise self._error("backtracks without end")

    def _compile_plain(self) -> re.Pattern[str] | None:
        if "[:" in self._python and ":]" in self._python:  # `re` would misread a POSIX class
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return re.compile(self._python, self._flags)
            except (re.error, RecursionError, OverflowError, ValueError):
                return None

    @cached_property
    def _interruptible(self) -> re.Pattern[str]:
        import regex

        try:
            flags = regex.ASCII | (regex.IGNORECASE if self._flags & re.IGNORECASE else 0)
            return cast("re.Pattern[str]", regex.compile(self._python, flags))
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise self._error(f"cannot be read ({error})") from error

    def _measure(self, tokens: list[str]) -> tuple[float, float]:
        """Return the number of loops (infinite if one repeats a choice), and the log of the other ways to match."""
        loops, choices = 0.0, 0.0
        groups = [_Group()]
        last = _Group()  # what a quantifier would repeat
        for token in tokens:
            current = groups[-1]
            if token.startswith("("):
                groups.append(_Group())
            elif token == ")" and len(groups) > 1:
                last = groups.pop()
                choices += math.log(last.branches)
                groups[-1].ambiguous |= last.ambiguous
                groups[-1].repeats = max(groups[-1].repeats, last.repeats)
                continue
            elif token == "|":
                current.branches += 1
                current.ambiguous = True
            elif token[0] == "?":
                choices += math.log(2)
                current.ambiguous = True
            elif token[0] in "*+{" and token != "{":
                loops += math.inf if last.ambiguous else 1
                current.ambiguous = True
                least = int(token[1:].partition("}")[0].partition(",")[0]) if token[0] == "{" else 1
                current.repeats = max(current.repeats, last.repeats * least)
                if current.repeats > MAX_COUNTED_REPEATS:
                    raise self._error("repeats too often")
            last = _Group()
        return loops, choices + math.log(groups[0].branches)

    def _error(self, fault: str) -> PatternError:
        return PatternError(f"the regular expression `{self.source[:80]}` {fault}")


class _Group:
    branches = 1
    repeats = 1
    ambiguous = False  # it can match in more than one way


def _respelt(token: str) -> str:
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith(("(?<", "(?'")) and token[-1] in ">'":
        return f"(?P<{token[3:-1]}>"
    return _RESPELT.get(token, token)


@lru_cache(maxsize=4096)
def compile_pattern(source: str, ignore_case: bool = False) -> Pattern:
    """Compile a regular expression, or raise `PatternError` when it cannot be read."""
    if len(source) > MAX_PATTERN_LENGTH:
        raise PatternError(f"a regular expression is longer than {MAX_PATTERN_LENGTH} characters")
    return Pattern(source, ignore_case)
