"""This module compares two responses' headers at every grade of knowledge, and puts a difference into words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import FEATURE_POLICY, SELF, line_declarations
from embedlint.browser.comparison import (
    ANYTHING,
    COMPARED_DIRECTIVES,
    Difference,
    Direction,
    PolicyEffect,
    differences,
    is_within,
)
from embedlint.browser.csp import header_csp
from embedlint.core.headers import CORP, CSP, PERMISSIONS_POLICY, Header, Headers
from embedlint.core.origin_patterns import ANY, origin_pattern
from embedlint.core.source import Span
from embedlint.core.urls import Origin
from embedlint.core.values import HOLE, shown
from embedlint.data.features import ENFORCED, TOOLS
from embedlint.hosting.common.interface import Response
from embedlint.inventory.change import ANY_PURPOSE, CSP_SOURCE, Change, ChangeKind
from embedlint.pages.grants import HEADER, Grant
from embedlint.project.settings import FRAMES, SCRIPTS

_UNKNOWN = "unknown"
_FEATURE_HEADERS = (PERMISSIONS_POLICY, FEATURE_POLICY)
_ENTRY_SEPARATORS = {PERMISSIONS_POLICY: ",", FEATURE_POLICY: ";", CSP: ";"}
# What a source must be approved for, by directive. An embedder is a party that a page may offer its tools to.
_CSP_PURPOSES = {
    **dict.fromkeys(("default-src", "script-src", "script-src-elem", "worker-src"), SCRIPTS),
    **dict.fromkeys(("frame-src", "child-src", "fenced-frame-src", "object-src"), FRAMES),
    "frame-ancestors": TOOLS,
}
# These are compared as text. The second group counts only between two captures of a sensitive page.
_TEXT_HEADERS = (CORP, f"{CSP}-report-only", f"{PERMISSIONS_POLICY}-report-only")
_AUDITED_HEADERS = ("strict-transport-security", "x-content-type-options", "access-control-allow-origin")
_WIDER_IF_REMOVED = (CORP, "strict-transport-security", "x-content-type-options")
_VOLATILE = re.compile(r"(?<='nonce-)[^']*|\?[^\s;,]*")  # a nonce, or the query of an address that reports go to


def all_differences(old: Headers, new: Headers, own: Sequence[Origin], is_audited: bool = False) -> list[Difference]:
    """Presumed values are compared as if they were sent, and a known value that is now only presumed has widened."""
    found = {difference.subject: difference for difference in differences(old, new, own)}
    old_written, new_written = _as_written(old), _as_written(new)
    if (old_written, new_written) != (old, new):
        for difference in differences(old.presuming(), new.presuming(), own):
            if _may_have_widened(difference, old, new):
                difference = difference._replace(direction=Direction.WIDER)
            if difference.direction is Direction.WIDER or difference.subject not in found:
                found[difference.subject] = difference
        for difference in differences(old_written, new_written, own):
            known = found.get(difference.subject)
            if known is None or (difference.direction is Direction.WIDER and known.direction is not Direction.WIDER):
                found[difference.subject] = difference
    # One doubt makes every header unknown, and that is worth a line only for those that said something.
    unstated = [
        difference
        for difference in found.values()
        if _is_unknown(difference) and not (difference.old.written or difference.new.written)
    ]
    stated = [difference for difference in found.values() if difference not in unstated]
    if not any(_is_unknown(difference) and difference.direction is Direction.WIDER for difference in stated):
        stated += sorted(unstated, key=lambda difference: difference.direction is not Direction.WIDER)[:1]
    return [*stated, *_text_differences(old_written, new_written, own[0], is_audited)]


def _is_unknown(difference: Difference) -> bool:
    return difference.old.grants is None or difference.new.grants is None


def _as_written(headers: Headers) -> Headers:
    """Return the lines without their doubts, and without entries whose very name is computed."""

    def known_entries(line: Header) -> Header:
        if line.value.known or line.key not in _ENTRY_SEPARATORS:
            return line
        separator = _ENTRY_SEPARATORS[line.key]
        entries = (entry.strip().lstrip(HOLE + " ") for entry in line.value.value.split(separator))
        named = (entry for entry in entries if entry and HOLE not in re.split(r"[=\s]", entry)[0])
        return line.with_value(f"{separator} ".join(named))

    return Headers(tuple(line for line in map(known_entries, headers.presuming().lines) if line.value.value))


def _may_have_widened(difference: Difference, old: Headers, new: Headers) -> bool:
    """An unknown value may have been strict. So it counts when the header goes, or names an origin that it did not."""
    if difference.old.grants is not None or difference.new.grants is None:
        return False
    old_lines, new_lines = (
        [line for line in side.presuming().lines if line.key == difference.key] for side in (old, new)
    )
    if not new_lines:
        return bool(old_lines) or any(doubt.key == difference.key for doubt in old.doubts)
    old_text = " ".join(line.value.value for line in old_lines)
    granted = {"*" if grant == ANYTHING else grant for grant in difference.new.grants - {SELF}}
    return bool(difference.new.written) and any(grant.rpartition("://")[2] not in old_text for grant in granted)


def _text_differences(old: Headers, new: Headers, own: Origin, is_audited: bool) -> Iterator[Difference]:
    """Compare what the browser's model gives no effect: unknown features, reporting, and the remaining headers."""
    keys = (*_TEXT_HEADERS, *_AUDITED_HEADERS) if is_audited else _TEXT_HEADERS
    before, after = (dict(_unmodelled_entries(headers, own, keys)) for headers in (old, new))
    unset = PolicyEffect(frozenset())
    for key, subject in sorted({*before, *after}):
        was, now = before.get((key, subject), unset), after.get((key, subject), unset)
        if was.grants != now.grants:
            is_wider = key in _WIDER_IF_REMOVED and (
                now is unset or now.written.lower() in ("cross-origin", "max-age=0")
            )
            yield Difference(
                key, subject, Direction.WIDER if is_wider and was is not unset else Direction.OTHER, was, now
            )


def _unmodelled_entries(
    headers: Headers, own: Origin, keys: Sequence[str]
) -> Iterator[tuple[tuple[str, str], PolicyEffect]]:
    def effect(written: str, span: Span) -> PolicyEffect:
        steady = shown(_VOLATILE.sub(HOLE, written))
        return PolicyEffect(frozenset(re.findall(r"[^\s;,()]+", steady.lower())), steady, span)

    for line in headers.lines:
        if line.key in keys:
            yield (line.key, line.key), effect(line.value.value, line.value.span)
        elif line.key in _FEATURE_HEADERS:
            unknown = (entry for entry in line_declarations(line) if entry.feature not in ENFORCED)
            yield from (((line.key, entry.feature), effect(entry.written, entry.span)) for entry in unknown)
    for policy in header_csp(headers, own).policies:
        for name, directive in policy.directives.items():
            if name not in COMPARED_DIRECTIVES:
                yield (CSP, name), effect(" ".join([name, *directive.sources]), directive.span)


def describe_difference(difference: Difference, after: Response) -> Change:
    key, subject, direction, old, new = difference
    span = new.span or _line_to_blame(key, after)
    old_text, new_text = (_UNKNOWN if effect.grants is None else effect.written or None for effect in (old, new))
    if key in _FEATURE_HEADERS and subject in ENFORCED:
        message = f"`{subject}` was {_describe_allowlist(old)}, now {_describe_allowlist(new)}"
    elif key == CSP and subject in COMPARED_DIRECTIVES and old.grants is not None and new.grants is not None:
        message = f"CSP `{subject}` {_describe_sources(old.grants, new.grants)}"
    else:
        was, now = ({_UNKNOWN: _UNKNOWN, None: "not set"}.get(text, f"`{text}`") for text in (old_text, new_text))
        message = f"`{subject if subject != key else key.title()}` was {was}, now {now}"
    if doubt := after.headers.doubt(key):
        is_presumed = new.grants is not None
        message += ", presuming that the page gets the policy that is written" if is_presumed else f": {doubt.reason}"
    return Change(
        ChangeKind.HEADER,
        direction,
        subject,
        old_text,
        new_text,
        message,
        span or old.span,
        not span,
        grants=_gained(difference, span),
    )


def _gained(difference: Difference, span: Span | None) -> tuple[Grant, ...] | None:
    """Return the grants that a wider header makes, or `None` if it does more than name further origins."""
    key, subject, _, old, new = difference
    if old.grants is None or new.grants is None or span is None or key not in (*_FEATURE_HEADERS, CSP):
        return None
    gained = [ANY if grant == ANYTHING else grant for grant in new.grants if not is_within(grant, old.grants)]
    if key != CSP:
        return tuple(Grant(subject, origin, HEADER, span) for origin in gained)
    # `'self'`, a nonce and a hash admit only the site's own code.
    sources = [source for source in gained if not source.startswith((SELF, "'nonce", "'sha"))]
    if ANY in sources or not all(map(origin_pattern, sources)):
        return None
    purpose = _CSP_PURPOSES.get(subject, ANY_PURPOSE)
    return tuple(Grant(purpose, str(origin_pattern(source)), CSP_SOURCE, span, url=source) for source in sources)


def _line_to_blame(key: str, response: Response) -> Span | None:
    """Where the new side states nothing, return the header that lacks the entry, or the line that drops the header."""
    keys = _FEATURE_HEADERS if key == FEATURE_POLICY else (key,)
    sent = [line.span for line in response.headers.presuming().lines if line.key in keys]
    dropped = [step.by or step.span for step in response.steps if step.header and step.header.key in keys]
    return next(iter(sent or dropped), None)


def _describe_allowlist(effect: PolicyEffect) -> str:
    if effect.grants is None:
        return _UNKNOWN
    if ANYTHING in effect.grants:
        return "on for any origin" if effect.written else "on (not restricted)"
    if others := sorted(map(shown, effect.grants - {SELF})):
        return f"on for the page and {', '.join(others)}"
    return "on for the page only" if effect.grants else "off"


def _describe_sources(old: frozenset[str], new: frozenset[str]) -> str:
    def listed(grants: frozenset[str]) -> str:
        return f"`{' '.join(sorted(map(shown, grants)))}`"

    if ANYTHING in new:
        return "is no longer restricted"
    if ANYTHING in old:
        return f"now allows only {listed(new)}" if new else "now allows nothing"
    parts = (("gains", new - old), ("loses", old - new))
    return " and ".join(f"{verb} {listed(grants)}" for verb, grants in parts if grants)
