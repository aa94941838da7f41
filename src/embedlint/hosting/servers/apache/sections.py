"""This module models the sections of an Apache config, and which of them a path or a file gets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, Level, walk
from embedlint.hosting.common.request import matches_glob
from embedlint.hosting.common.shortlist import ANYTHING, Shortlist, glob_needles, regex_needles
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.apache.headers import header_line
from embedlint.hosting.servers.apache.vocabulary import CONDITIONS, REDIRECTS, SET_ENV_IF
from embedlint.hosting.servers.deployed_paths import is_glob

# A test of the path, in a condition: its regular expression, or the string that it is compared with.
PATH_TEST = re.compile(
    r"""(?x) %\{(?:REQUEST_URI|THE_REQUEST)\} \s*
    (?: =~ \s* (?:m([^\w\s])|/) (?P<regex>.*?) (?(1)\1|/) i? | (?:==?|-strmatch) \s* '(?P<text>[^']*)' )"""
)
NAMED_STATUSES = {"permanent": 301, "temp": 302, "seeother": 303, "gone": 410}
_SHORT_FLAGS = {"chain": "c", "env": "e", "forbidden": "f", "gone": "g", "last": "l", "next": "n", "nocase": "nc"}
_SHORT_FLAGS |= {"nosubreq": "ns", "ornext": "or", "passthrough": "pt", "proxy": "p", "qsappend": "qsa", "skip": "s"}
_SHORT_FLAGS |= {"qsdiscard": "qsd", "redirect": "r", "discardpath": "dpi"}


class ApacheSection(Level):
    """This is the server, a virtual host, a section or an .htaccess file."""

    def __init__(self, directive: Directive, folder: str | None = None) -> None:
        super().__init__(directive)
        self.is_regex = directive.name.endswith("match") or directive.first == "~"
        self.pattern = "".join(directive.words[-1:])
        self.folder = folder or self.pattern.rstrip("/") + "/"  # what mod_rewrite strips from a file name

    def matches(self, subject: str, trace: Trace) -> bool:
        pattern, span = self.pattern, self.directive.span
        if self.is_regex:
            found = trace.search(pattern, subject, span) is not None
        elif HOLE in pattern or HOLE in subject:
            found = subject.startswith(pattern.partition(HOLE)[0]) and trace.unknown_value(span, pattern, subject)
        elif self.directive.name == "<proxy":
            found = fnmatchcase(subject, pattern) if is_glob(pattern) else subject.startswith(pattern)
        elif is_glob(pattern) or self.directive.name == "<files":
            found = matches_glob(pattern, subject)
        else:
            found = is_below(subject, pattern)
        return found and trace.holds(self.directive)

    @kept_on_owner
    def sections(self, name: str) -> Shortlist[ApacheSection]:
        """Return the inner sections of one kind, such as `<location`, with their twins such as `<locationmatch`."""
        folder = self.folder if name == "<files" else None
        inner = [ApacheSection(directive, folder) for directive in self.own(name, f"{name}match")]
        return Shortlist(inner, lambda section: _needles(section.pattern, section.is_regex))

    @kept_on_owner
    def lines(self, *names: str) -> Shortlist[Directive]:
        """Return the `Header`, `SetEnvIf`, redirect, alias or proxy lines, by the paths that they apply to."""
        return Shortlist(self.own(*names), _line_needles)

    @cached_property
    def one_of_each(self) -> list[Directive]:
        """Return the first use of each directive in the section, at any depth."""
        firsts: dict[object, Directive] = {}
        for directive in walk(self.directive.children):
            firsts.setdefault((directive.name, directive.guards), directive)
        return list(firsts.values())

    @cached_property
    def conditions(self) -> Shortlist[list[ApacheSection]]:
        """Return each `<If>` with its `<ElseIf>` and `<Else>`."""
        chains: list[list[ApacheSection]] = []
        for directive in self.own(*CONDITIONS):
            if directive.name == "<if" or not chains:
                chains.append([])
            chains[-1].append(ApacheSection(directive, self.folder))
        return Shortlist(chains, lambda chain: _condition_needles(chain[0].pattern) if len(chain) == 1 else ANYTHING)

    @cached_property
    def rewrite_rules(self) -> Shortlist[tuple[int, Directive, list[Directive]]]:
        """Return each rewrite rule with its position and its conditions."""
        rules: list[tuple[int, Directive, list[Directive]]] = []
        conditions: list[Directive] = []
        for directive in self.own("rewritecond", "rewriterule"):
            if directive.name == "rewritecond":
                conditions.append(directive)
            else:
                rules.append((len(rules), directive, conditions))
                conditions = []
        return Shortlist(rules, lambda rule: _line_needles(rule[1]))


def _line_needles(line: Directive) -> Sequence[str]:
    if line.name == "header":
        return _condition_needles(header_line(line).condition.removeprefix("expr="))
    if line.name in SET_ENV_IF:
        return regex_needles("".join(line.words[1:2])) if line.first.lower() == "request_uri" else ANYTHING
    if line.name == "rewriterule":  # one that is negated, or chained to the next, has an effect when it fails
        return ANYTHING if line.first.startswith("!") or "c" in flags_of(line) else regex_needles(line.first)
    return _needles(mapped_path(line), line.name.endswith("match"))


def _needles(pattern: str, is_regex: bool) -> Sequence[str]:
    return regex_needles(pattern) if is_regex else glob_needles(pattern)


def _condition_needles(expression: str) -> Sequence[str]:
    test = PATH_TEST.fullmatch(expression)
    if test is None or re.search(r"&&|\|\|| or | and ", expression):
        return ANYTHING
    return regex_needles(test["regex"]) if test["text"] is None else glob_needles(test["text"])


def flags_of(directive: Directive) -> dict[str, list[str]]:
    """Return the flags of a `RewriteRule` or `RewriteCond`, by their short names in lower case."""
    flags: dict[str, list[str]] = {}
    for flag in "".join(directive.words[2:3]).removeprefix("[").removesuffix("]").split(","):
        name, _, value = flag.strip().partition("=")
        flags.setdefault(_SHORT_FLAGS.get(name.lower(), name.lower()), []).append(value)
    return flags


def redirect_status(directive: Directive) -> tuple[int, list[str]]:
    """Return a redirect's status, and the arguments after it."""
    word = directive.first.lower()
    if status := int(word) if re.fullmatch("[0-9]{3}", word) else NAMED_STATUSES.get(word):
        return status, directive.words[1:]
    return 301 if "permanent" in directive.name else 302, directive.words


def mapped_path(mapping: Directive) -> str:
    """Return the path or pattern that a redirect, alias or proxy line applies to.

    It is empty when its section gives it.
    """
    status, words = redirect_status(mapping) if mapping.name in REDIRECTS else (302, mapping.words)
    words = [word for at, word in enumerate(words) if not at or not re.fullmatch(r"\w+=.*|no[a-z]+|interpolate", word)]
    targets = 1 if status // 100 == 3 else 0
    return words[0] if len(words) > targets else ""


def is_below(path: str, prefix: str) -> bool:
    """Return whether a path starts with these whole segments."""
    return path == prefix or path.startswith(prefix.removesuffix("/") + "/")
