"""This module models Content Security Policy, as far as it decides what loads. https://www.w3.org/TR/CSP3/"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from embedlint.browser.allowlists import WORD, locate
from embedlint.browser.integrity import Hash, parse_hash, parse_hashes
from embedlint.browser.origins import describe
from embedlint.browser.sources import SourceExpression, matches_origin, matches_path, parse_expression
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, every, some
from embedlint.core.digests import Digests, inline_digests_of
from embedlint.core.headers import CSP, Headers
from embedlint.core.source import Span
from embedlint.core.urls import DEFAULT_PORTS, Origin, Url
from embedlint.core.values import HOLE, Text
from embedlint.data.csp_words import HEADER_ONLY

# Where a policy lacks a directive, the first of these that it has counts in its place.
FALLBACKS = {
    **dict.fromkeys(("script-src-elem", "script-src-attr"), ("script-src", "default-src")),
    **dict.fromkeys(("style-src-elem", "style-src-attr"), ("style-src", "default-src")),
    **dict.fromkeys(("script-src", "style-src", "child-src", "connect-src", "font-src"), ("default-src",)),
    **dict.fromkeys(("img-src", "manifest-src", "media-src", "object-src"), ("default-src",)),
    "frame-src": ("child-src", "default-src"),
    "fenced-frame-src": ("frame-src", "child-src", "default-src"),
    "worker-src": ("child-src", "script-src", "default-src"),
}

# A hole that follows a closing quote stands for further sources.
_SOURCE = rf"'[^'\s]*'(?={HOLE})|{WORD}"


class CspDirective(NamedTuple):
    name: str
    sources: tuple[str, ...]
    text: Text  # the header line or `<meta>` content that holds it
    start: int
    end: int
    owner: Origin  # what `'self'` means, also in a document that inherits the policy

    @property
    def span(self) -> Span:
        return locate(self.text, self.start, self.end)

    @property
    def is_open_ended(self) -> bool:
        """Return whether a hole could stand for further sources. One between quotes is a nonce or a hash."""
        return any(HOLE in source and not source.startswith("'") for source in self.sources)

    @property
    def nonces(self) -> list[str]:
        pattern = f"(?i)'nonce-([a-z0-9+/_{HOLE}-]+=*)'"
        return [match[1] for source in self.sources if (match := re.fullmatch(pattern, source))]

    @property
    def hashes(self) -> list[Hash]:
        quoted = (source[1:-1] for source in self.sources if source[0] == source[-1] == "'")
        return [parsed for source in quoted if (parsed := parse_hash(source[:3].lower() + source[3:]))]

    @property
    def has_unknown_hash(self) -> bool:
        return any(HOLE in source and not source.lower().startswith("'nonce-") for source in self.sources)

    def has(self, keyword: str) -> bool:
        return any(source.lower() == keyword for source in self.sources)

    def lists(self, url: Url | None, redirected: bool = False) -> bool | None:
        """Return whether the directive lists a URL.

        Paths stop counting after a redirect. `None` is a URL that is not known.
        """
        return some(self._matches(source, url, redirected) for source in self.sources)

    def _matches(self, source: str, url: Url | None, redirected: bool) -> bool | None:
        if source == "*":
            return True
        if source.startswith("'"):
            return source.lower() == "'self'" and (None if url is None else self._is_own(url.origin))
        if HOLE in source:
            return None
        if (expression := parse_expression(source)) is None:
            return False
        expression = expression._replace(scheme=expression.scheme or self.owner.scheme)
        if url is None:
            return None if expression.scheme in DEFAULT_PORTS else False
        origin = matches_origin(expression, url.origin, upgrades=True)
        path = redirected or origin is False or matches_path(expression, url)
        return False if path is False else origin and path

    def _is_own(self, origin: Origin) -> bool:
        owner = self.owner
        if origin == owner or origin.is_placeholder or owner.is_placeholder:
            return origin == owner
        return bool(matches_origin(SourceExpression(owner.scheme, owner.host, str(owner.port)), origin, upgrades=True))

    def has_nonce(self, nonce: Text | None) -> bool | None:
        if nonce is None:
            return False
        return some(nonce.value == own if nonce.known and HOLE not in own else None for own in self.nonces)

    def has_every_hash(self, integrity: Text | None) -> bool | None:
        if integrity is None or not (self.hashes or self.has_unknown_hash):
            return False
        hashes = parse_hashes(integrity.value)
        if not integrity.known or self.has_unknown_hash:
            return None
        return bool(hashes) and set(hashes) <= set(self.hashes)

    def allows_inline(
        self, code: str, nonce: Text | None, digests: Digests = (), is_handler: bool = False
    ) -> bool | None:
        """`'unsafe-inline'` is void beside a nonce, a hash or `'strict-dynamic'`. Any `digests` stand for the code."""
        hashes = self.hashes
        if self.has("'unsafe-inline'") and not (self.nonces or hashes or self.has("'strict-dynamic'")):
            return True
        if is_handler and not self.has("'unsafe-hashes'"):
            return False
        if self.has_unknown_hash or (hashes and HOLE in code and not digests):
            return self.has_nonce(nonce) or None
        is_listed = bool(hashes) and any(parse_hash(digest) in hashes for digest in digests or inline_digests_of(code))
        return is_listed or self.has_nonce(nonce)


class CspPolicy(NamedTuple):
    directives: Mapping[str, CspDirective]
    complete: bool = True  # false when a hole could be further directives

    def deciding(self, name: str) -> CspDirective | None:
        """Return the directive of a name, or else the one that counts in its place."""
        names = (name, *FALLBACKS.get(name, ()))
        return next((self.directives[key] for key in names if key in self.directives), None)


class Csp(NamedTuple):
    """This holds every policy of a document, and each of them must agree."""

    policies: tuple[CspPolicy, ...] = ()

    def plus(self, other: Csp) -> Csp:
        return Csp(self.policies + other.policies)

    def named(self, name: str) -> list[CspDirective]:
        return [policy.directives[name] for policy in self.policies if name in policy.directives]

    def deciding(self, name: str) -> list[CspDirective]:
        return [directive for policy in self.policies if (directive := policy.deciding(name))]

    @property
    def complete(self) -> bool:
        return all(policy.complete for policy in self.policies)

    def check(
        self, name: str, test: Callable[[CspDirective], bool | None], subject: str, cause: Cause = Cause.CSP
    ) -> FeatureVerdict:
        verdicts = []
        for policy in self.policies:
            directive = policy.deciding(name)
            if not policy.complete and name not in policy.directives:
                verdicts.append(UNKNOWN)
            elif directive and not (passes := test(directive)):
                reason = f"the CSP's `{directive.name}` does not allow {subject}"
                sure = passes is False and not directive.is_open_ended
                entry = (directive.name, *directive.sources)
                verdicts.append(FeatureVerdict(False, cause, reason, directive.span, entry) if sure else UNKNOWN)
        return every(*verdicts) if verdicts else YES


def subject_of(url: Url | None) -> str:
    return describe(url.origin) if url else "any URL"


@lru_cache(maxsize=512)
def header_csp(headers: Headers, owner: Origin) -> Csp:
    lines = headers.get(CSP)
    if lines is None:
        return Csp((CspPolicy({}, complete=False),))
    return Csp(tuple(policy for line in lines for policy in _policies(line.value, owner, ())))


@lru_cache(maxsize=512)
def meta_csp(content: Text, owner: Origin) -> Csp:
    return Csp(tuple(_policies(content, owner, HEADER_ONLY)))


def _policies(text: Text, owner: Origin, ignored: tuple[str, ...]) -> Iterator[CspPolicy]:
    """Commas separate policies, and semicolons directives. The first directive of a name wins."""
    for policy in re.finditer("[^,]+", text.value):
        directives: dict[str, CspDirective] = {}
        complete = True
        for part in re.finditer("[^;]+", policy[0]):
            if not (words := list(re.finditer(_SOURCE, part[0]))):
                continue
            name, offset = words[0][0].lower(), policy.start() + part.start()
            if HOLE in name:
                complete = False
            elif name not in ignored and part[0].replace(HOLE, "").isascii():
                sources = tuple(word[0] for word in words[1:])
                start, end = offset + words[0].start(), offset + words[-1].end()
                directives.setdefault(name, CspDirective(name, sources, text, start, end, owner))
        yield CspPolicy(directives, complete)
