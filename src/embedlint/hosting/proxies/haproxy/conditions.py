"""This module models HAProxy's conditions: ACLs, and the samples that they test."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, Level
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import HTML, proxied_type, request_header
from embedlint.hosting.common.trace import Trace

_FETCH = re.compile(r"([\w.]+?)(?:_(beg|end|sub|reg|dir|dom|len))?(?:\(([^()]*)\))?(?:,(.*))?")
# Policies are followed, and no application answers with a request's headers.
_NOT_SENT_UNSEEN = re.compile(r"-(?:policy|options)$|^(?:host|origin|referer|cookie|user-agent|x-forwarded-.*)$")
_PREDEFINED = {"TRUE": True, "HTTP": True, "METH_GET": True, "FALSE": False, "LOCALHOST": False}
_COMPARISONS = {"eq": operator.eq, "ge": operator.ge, "gt": operator.gt, "le": operator.le, "lt": operator.lt}


class Acl(NamedTuple):
    fetch: str  # with its argument and converters
    method: str
    patterns: list[str]  # a hole stands for a file of them
    ignores_case: bool
    span: Span


def _acl(words: list[str], span: Span) -> Acl:
    fetch, rest, flags = "".join(words[:1]), words[:0:-1], dict[str, str]()
    while rest and rest[-1].startswith("-") and (flag := rest.pop()) != "--":
        flags[flag] = rest.pop() if flag in ("-m", "-f", "-u") and rest else ""
    method = flags.get("-m") or ((found := _FETCH.fullmatch(fetch)) and found[2]) or ""
    from_files = [HOLE] if "-f" in flags else []
    return Acl(fetch, method, rest[::-1] + from_files, "-i" in flags, span)


class HaproxySection(Level):
    """This is a frontend or a backend, with its ACLs."""

    def __init__(self, directive: Directive) -> None:
        super().__init__(directive)
        self.name = directive.first
        self.acls = grouped((line.first, _acl(line.words[1:], line.span)) for line in self.own("acl"))
        self.targets = tuple(dict.fromkeys(word for line in self.own("server") for word in line.words[1:2]))
        self.targets += tuple(word for line in self.own("server-template") for word in line.words[2:3])

    def terms(self, rule: Directive) -> Iterator[tuple[str, list[Acl]]]:
        """Yield each word after `if` or `unless`, with the ACLs that it stands for."""
        words = iter(rule.words[len(arguments_of(rule)) + 1 :])
        for word in words:
            if word.startswith("!"):
                yield "!", []
            if (name := word.lstrip("!")) == "{":
                yield name, [_acl(list(iter(lambda: next(words, "}"), "}")), rule.span)]
            elif name:
                yield name, self.acls.get(name, [])


def arguments_of(rule: Directive) -> list[str]:
    """Return a rule's arguments, without its condition."""
    words = rule.words
    return words[: next((at for at, word in enumerate(words) if word in ("if", "unless")), len(words))]


@dataclass(eq=False)
class Transaction:
    url: Url
    trace: Trace
    is_tls: bool
    is_logged: bool  # only then is its URI kept
    variables: dict[str, str] = field(default_factory=dict)
    sent: Ledger | None = None  # once there is a response
    status: int | None = None

    def applies(self, rule: Directive, section: HaproxySection) -> bool:
        is_met, term, is_negated = False, True, False
        for word, acls in section.terms(rule):
            if word == "!":
                is_negated = not is_negated
            elif word in ("or", "||"):
                is_met, term = is_met or term, True
            else:
                term, is_negated = term and not is_met and self._holds(word, acls, rule.span) != is_negated, False
        return (is_met or term) != ("unless" in rule.words) and self.trace.holds(rule)

    def _holds(self, name: str, acls: list[Acl], span: Span) -> bool:
        if acls:
            return any(map(self._matches, acls))
        if name in _PREDEFINED or name.startswith("METH_"):
            return _PREDEFINED.get(name, False)
        return self.trace.depends(span, f"`{name}`", likely=False)

    def _matches(self, acl: Acl) -> bool:
        sample = self.sample(acl.fetch, acl.span)
        if sample is None:
            return False
        if HOLE in sample + "".join(acl.patterns):
            return self.trace.depends(acl.span, f"`{acl.fetch}`", likely=acl.fetch == "src")
        if acl.method == "found" or not acl.patterns:
            return acl.method == "found" or sample not in ("0", "false")
        compare, limit = _COMPARISONS.get(acl.patterns[0]), acl.patterns[-1]
        if sample.isdecimal() and (compare or re.fullmatch(r"\d+:\d+", limit)) and re.fullmatch(r"[\d:]{1,19}", limit):
            low, high = (int(bound or 0) for bound in (limit.partition(":")[0], limit.rpartition(":")[2]))
            return bool(compare(int(sample), high)) if compare else low <= int(sample) <= high
        patterns = (_as_regex(acl.method, pattern) for pattern in acl.patterns)
        return any(self.trace.search(pattern, sample, acl.span, acl.ignores_case) for pattern in patterns)

    def sample(self, expression: str, span: Span) -> str | None:
        """Return a fetch's value, or `None` where there is none, as for the request's path once it has been sent on."""
        found = _FETCH.fullmatch(expression)
        value = self._fetch(found[1], found[3] or "", span) if found else HOLE
        for converter in re.findall(r"\w+(?:\([^()]*\))?", found[4] or "") if found else ():
            if value is not None and converter not in ("field(1,:)", "word(1,:)", "host_only", "url_dec"):
                value = value.lower() if converter == "lower" else HOLE
        return value if not found or found[2] != "len" or value is None else HOLE

    def _fetch(self, name: str, argument: str, span: Span) -> str | None:
        url, sent = self.url, self.sent
        name = re.sub(r"^(?=hdr)", "res." if sent else "req.", name.replace("fhdr", "hdr")).replace("shdr", "res.hdr")
        if name.startswith("res.hdr") and sent:
            key = argument.lower()
            value = sent.value(key) or (
                proxied_type(url.path).replace(HTML, f"{HTML}; charset=utf-8") if key == "content-type" else None
            )
            if value is None and not _NOT_SENT_UNSEEN.search(key):
                value = HOLE
            return value if name == "res.hdr" or value == HOLE else str(int(value is not None))
        if name == "query" and not sent:
            return url.query or self.trace.from_visitor(span) or None
        request = {"path": url.path, "pathq": url.target, "url": url.target, "query": None}
        request |= {"base": url.origin.host + url.path, "method": "GET"}
        if name in request or name == "req.hdr":
            return None if sent else request.get(name, request_header(argument, url, self.trace, span) or None)
        if name in ("capture.req.uri", "capture.req.method"):
            captured = url.target if name.endswith("uri") else "GET"
            return captured if self.is_logged else None
        if name == "var":
            return self.variables.get(argument, HOLE if argument.startswith("proc.") else None)
        always = {"ssl_fc": str(int(self.is_tls))}
        always |= {"always_true": "1", "always_false": "0", "status": str(self.status or HOLE)}
        return argument if name in ("str", "bool", "int") else always.get(name, HOLE)


def _as_regex(method: str, pattern: str) -> str:
    if method == "reg":
        return pattern
    if method in ("dir", "dom"):
        edge = "[/?]" if method == "dir" else "[/?.:]"
        return f"(?:^|{edge}){re.escape(pattern.strip(edge[1:-1]))}(?:$|{edge})"
    start = "" if method in ("end", "sub") else "^"
    end = "" if method in ("beg", "sub") else "$"
    return start + re.escape(pattern) + end
