"""This module compares two sets of policy headers by their effect, for each feature, CSP directive and other header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from embedlint.browser import referrers
from embedlint.browser.allowlists import FEATURE_POLICY, SELF, Declaration, header_policy, joined
from embedlint.browser.csp import FALLBACKS, Csp, CspDirective, header_csp
from embedlint.browser.integrity import unpinned_scripts_run
from embedlint.browser.sources import SourceExpression, parse_expression
from embedlint.core.headers import COEP, COOP, CSP, ORIGIN_TRIAL, PERMISSIONS_POLICY, REFERRER_POLICY, Headers
from embedlint.core.source import Span
from embedlint.core.urls import DEFAULT_PORTS, Origin
from embedlint.core.values import HOLE, shown
from embedlint.data.features import ENFORCED

ANYTHING = "anything"  # what is granted where no restriction is stated
FRAME_OPTIONS, INTEGRITY_POLICY = "x-frame-options", "integrity-policy"

_NONCE, _INLINE, _DYNAMIC = "'nonce'", "'unsafe-inline'", "'strict-dynamic'"
# These are the directives that restrict.
COMPARED_DIRECTIVES = {
    *FALLBACKS,
    *("default-src", "base-uri", "form-action", "frame-ancestors", "sandbox"),
    *("upgrade-insecure-requests", "require-trusted-types-for", "trusted-types"),
}
# For headers with one value: the browser's default, and the values from the strictest on.
_LADDERS = {
    REFERRER_POLICY: (referrers.DEFAULT, referrers.POLICIES),
    COOP: ("unsafe-none", ("same-origin", "noopener-allow-popups", "same-origin-allow-popups", "unsafe-none")),
    COEP: ("unsafe-none", ("require-corp", "credentialless", "unsafe-none")),
    "origin-agent-cluster": ("?1", ("?1", "?0")),
}


class Direction(StrEnum):
    WIDER = "wider"  # someone can do more, even if someone else can do less; also a known value turned unknown
    NARROWER = "narrower"
    OTHER = "other"


class PolicyEffect(NamedTuple):
    """An effect is what one side says about one subject."""

    grants: frozenset[str] | None  # in one spelling: `'self'`, origins, keywords or ANYTHING; None when unknown
    written: str = ""  # as people read it; empty when nothing is stated
    span: Span | None = None

    @property
    def known(self) -> bool:
        return self.grants is not None and not any(HOLE in grant for grant in self.grants)


class Difference(NamedTuple):
    key: str  # the header, in lower case
    subject: str  # a feature, a directive, or else the key
    direction: Direction
    old: PolicyEffect
    new: PolicyEffect


_OPEN = PolicyEffect(frozenset({ANYTHING}))
_UNKNOWN = PolicyEffect(None)


def differences(old: Headers, new: Headers, own: Sequence[Origin]) -> list[Difference]:
    """Return how two responses' headers differ.

    `own` holds the site's origins, at least one. Each of them, written out, counts as `self`.
    """
    pairs = (*_features(old, new, own), *_directives(old, new, own), *_single_values(old, new))
    return [
        Difference(key, subject, direction, before, after)
        for key, subject, before, after in pairs
        if (direction := _direction(key, before.grants, after.grants))
    ]


_Pair = tuple[str, str, PolicyEffect, PolicyEffect]


def _direction(key: str, old: frozenset[str] | None, new: frozenset[str] | None) -> Direction | None:
    if old == new:
        return None
    if old is None or new is None:
        return Direction.OTHER if old is None or key == ORIGIN_TRIAL else Direction.WIDER
    gained, lost = ([grant for grant in one if not is_within(grant, other)] for one, other in ((new, old), (old, new)))
    if not (gained or lost):
        return None
    if key == ORIGIN_TRIAL or (gained and lost and all(map(_is_hash, (*gained, *lost)))):
        return Direction.OTHER
    return Direction.WIDER if gained else Direction.NARROWER


def _features(old: Headers, new: Headers, own: Sequence[Origin]) -> Iterator[_Pair]:
    policies = header_policy(old), header_policy(new)
    defaults = [_OPEN if policy.complete else _UNKNOWN for policy in policies]
    features = sorted(ENFORCED.intersection([*policies[0].declarations, *policies[1].declarations]))
    for feature in features:
        stated = [policy.declarations.get(feature) for policy in policies]
        before, after = (
            _allowlist(declaration, own) if declaration else rest
            for declaration, rest in zip(stated, defaults, strict=True)
        )
        is_structured = any(declaration.structured for declaration in stated if declaration)
        yield PERMISSIONS_POLICY if is_structured else FEATURE_POLICY, feature, before, after
    if not features:
        yield PERMISSIONS_POLICY, PERMISSIONS_POLICY, defaults[0], defaults[1]


def _allowlist(declaration: Declaration, own: Sequence[Origin]) -> PolicyEffect:
    grants = {target for target in declaration.targets if HOLE in target}
    for target in declaration.targets:
        if expression := declaration.expression(target):
            grants.add(_spelling(expression._replace(path=""), own))
        elif target.lower() in (SELF, "*"):
            grants.add(ANYTHING if target == "*" else SELF)
    # A page that lacks a feature cannot hand it down.
    is_off = all(declaration.admits(origin, origin) is False for origin in own)
    return PolicyEffect(frozenset(() if is_off else grants), shown(declaration.written), declaration.span)


def _directives(old: Headers, new: Headers, own: Sequence[Origin]) -> Iterator[_Pair]:
    sides = [(headers, header_csp(headers, own[0])) for headers in (old, new)]
    stated = {name for _, csp in sides for policy in csp.policies for name in policy.directives} & COMPARED_DIRECTIVES
    if not stated:
        before, after = (_OPEN if csp.complete else _UNKNOWN for _, csp in sides)
        yield CSP, CSP, before, after
    for name in sorted(stated - {"frame-ancestors"}):
        before, after = (_directive(name, csp, own) for _, csp in sides)
        yield CSP, name, before, after
    before, after = (_ancestors(headers, csp, own) for headers, csp in sides)
    if "frame-ancestors" in stated:
        yield CSP, "frame-ancestors", before, after
    elif old.get(FRAME_OPTIONS) or new.get(FRAME_OPTIONS):
        yield FRAME_OPTIONS, FRAME_OPTIONS, before, after


def _directive(name: str, csp: Csp, own: Sequence[Origin]) -> PolicyEffect:
    """Return what one directive grants. Several policies grant what each of them does."""
    if not all(policy.complete or name in policy.directives for policy in csp.policies):
        return _UNKNOWN
    if not (deciding := csp.deciding(name)):
        return _OPEN
    lists = [_sources(name, directive, own) for directive in deciding]
    grants = frozenset(
        grant for listed in lists for grant in listed if all(is_within(grant, sources) for sources in lists)
    )
    written = ", ".join(" ".join([csp_directive.name, *csp_directive.sources]) for csp_directive in deciding)
    return PolicyEffect(grants, shown(re.sub(r"(?i)'nonce-[^']*'", "'nonce-…'", written)), deciding[0].span)


def _sources(name: str, directive: CspDirective, own: Sequence[Origin]) -> frozenset[str]:
    """Return the sources that the browser heeds. A nonce differs each time, so only its presence counts."""
    is_dynamic = name.startswith("script-") and directive.has(_DYNAMIC)
    grants = set()
    for source in directive.sources:
        if source.lower().startswith("'nonce-"):
            grants.add(_NONCE)
        elif source != "*" and name != "sandbox" and (expression := parse_expression(source)):
            grants.add(_spelling(expression._replace(scheme=expression.scheme or "https"), own))
        else:
            grants.add(source if _is_hash(source) else source.lower())
    grants -= {"'none'", "'report-sample'"}
    if is_dynamic or _NONCE in grants or any(map(_is_hash, grants)):
        grants.discard(_INLINE)
    if is_dynamic:
        return frozenset(grant for grant in grants if grant.startswith("'") and grant != SELF)
    is_location = name.endswith("-src") and not name.startswith(("script-", "style-", "default-"))
    return frozenset(grant for grant in grants if not is_location or grant == SELF or not grant.startswith("'"))


def _ancestors(headers: Headers, csp: Csp, own: Sequence[Origin]) -> PolicyEffect:
    """Return who may frame the page. `frame-ancestors`, where there is one, takes the place of `X-Frame-Options`."""
    stated = _directive("frame-ancestors", csp, own)
    if stated is not _OPEN:
        return _OPEN._replace(written=stated.written, span=stated.span) if "*" in (stated.grants or ()) else stated
    if (lines := headers.get(FRAME_OPTIONS)) is None or HOLE in (value := joined(lines)):
        return _UNKNOWN
    words = {word.strip().lower() for word in value.split(",")}
    if words.isdisjoint(("deny", "sameorigin")):
        return _OPEN
    return PolicyEffect(
        frozenset({SELF} if words == {"sameorigin"} else ()), f"X-Frame-Options: {value}", lines[0].value.span
    )


def _single_values(old: Headers, new: Headers) -> Iterator[_Pair]:
    for key in (*_LADDERS, INTEGRITY_POLICY, ORIGIN_TRIAL):
        yield key, key, _single_value(key, old), _single_value(key, new)


def _single_value(key: str, headers: Headers) -> PolicyEffect:
    if (lines := headers.get(key)) is None or HOLE in (value := joined(lines)):
        return _UNKNOWN
    words = [word.strip() for word in value.split(",") if word.strip()]
    if key == INTEGRITY_POLICY:
        grants = [ANYTHING] if unpinned_scripts_run(headers).holds else []
    elif key == ORIGIN_TRIAL:
        grants = words
    else:
        default, ladder = _LADDERS[key]
        # Of several referrer policies the last known one counts. The other headers are void as lists.
        counted = map(str.lower, words) if key == REFERRER_POLICY else [re.sub(r";[^,]*", "", value)]
        chosen = [default, *(word for word in counted if word in ladder)][-1]
        grants = list(ladder[: ladder.index(chosen) + 1])
    return PolicyEffect(frozenset(grants), value, lines[-1].value.span if lines else None)


def _spelling(expression: SourceExpression, own: Sequence[Origin]) -> str:
    scheme, host, port, path = expression
    if not host:
        return f"{scheme}:"
    port = "" if port == str(DEFAULT_PORTS.get(scheme)) else port
    written = f"{scheme}://{host}{f':{port}' if port else ''}{'' if path == '/' else path}"
    return SELF if written in map(str, own) else written


def _is_hash(grant: str) -> bool:
    return grant.lower().startswith(("'sha256-", "'sha384-", "'sha512-"))


def is_within(grant: str, grants: frozenset[str]) -> bool:
    """Return whether `grants` allow all that `grant` does."""
    if grant in grants or ANYTHING in grants:
        return True
    if grant == _NONCE or _is_hash(grant):
        return _INLINE in grants
    if grant in (SELF, _DYNAMIC):
        return not grants.isdisjoint(("*", "https:", "http:", "https://*"))
    narrow = parse_expression(grant)
    if narrow is None or not narrow.scheme:
        return False
    if "*" in grants and narrow.scheme in ("http", "https", "ws", "wss"):
        return True
    return any(_covers(wide, narrow) for wide in map(parse_expression, grants) if wide)


def _covers(wide: SourceExpression, narrow: SourceExpression) -> bool:
    if wide.scheme != narrow.scheme and (wide.scheme, narrow.scheme) not in (("http", "https"), ("ws", "wss")):
        return False
    if not wide.host:
        return True
    host = narrow.host.endswith(wide.host[1:]) if wide.host.startswith("*") else narrow.host == wide.host
    path = narrow.path.startswith(wide.path) if wide.path[-1:] in ("", "/") else narrow.path == wide.path
    return bool(narrow.host) and host and wide.port in ("*", narrow.port) and path
