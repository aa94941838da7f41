"""This module determines what makes a finding the same finding in a later run, for baselines and SARIF."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import replace
from hashlib import sha256

from embedlint.core.findings import Finding
from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.source import Unchecked, is_url

# A message's quoted names, URLs and paths say what it is about. The words between them may be reworded.
_SUBJECT = re.compile(r"`[^`]*`|[^\s`(]*/[^\s`]*[\w/]")
_LINE_NUMBER = re.compile(r"(?<=[A-Za-z])(:\d+)+$")
_STRIPE_RELEASE = re.compile(r"js\.stripe\.com/\w+/stripe\.js")
# A site without a header source is the same item whether or not some other site has one.
_UNRELATED_SOURCE = re.compile("`[^`]*` was not seen to serve this site in production")
_CONDITION = re.compile("the headers depend on `.*`, which cannot be evaluated|this header depends on a condition .*")
_RELEASED_CONDITIONS = (
    "this header depends on a condition that cannot be evaluated",
    "the header depends on a condition that cannot be decided here",
    "the header is removed under a condition that cannot be evaluated",
    *(f"{key.title()} is set under a condition that cannot be evaluated" for key in POLICY_HEADERS),
)
_ORIGIN = re.compile(r"https?://[\w.:\[\]-]*[\w\]]")


def portable(text: str, own_origins: Container[str]) -> str:
    """Remove a captured site's own origin, which differs from one preview deployment to the next."""
    return _ORIGIN.sub(lambda match: "" if match[0] in own_origins else match[0], text)


def fingerprint(finding: Finding, own_origins: Container[str]) -> str:
    """Identify a finding in a way that survives moved lines, new indentation, other line ends and other quotes."""
    span = finding.primary.span
    # A finding stays the same one when it comes to be presumed, or ceases to be.
    message = portable(finding.message.partition(" (presuming that ")[0], own_origins)
    if "js.stripe.com" not in span.text:  # the package chose the URL, and its upgrade makes no new finding
        message = _STRIPE_RELEASE.sub("js.stripe.com/v3/", message)
    subjects = sorted({_LINE_NUMBER.sub("", word) for word in _SUBJECT.findall(message)})
    # A served site repeats its layout, and which of its pages speaks for them all is chance.
    path = "" if is_url(span.path) else span.path
    parts = (re.sub(r"""[\s"']""", "", part) for part in (portable(span.text, own_origins), *subjects))
    return _digest(finding.rule, path, *parts)


def unchecked_fingerprint(item: Unchecked, own_origins: Container[str]) -> str:
    """Identify an unchecked item by its place and cause, without the line numbers and counts in them."""
    reason = _UNRELATED_SOURCE.sub("no header source was found for this site", portable(item.reason, own_origins))
    return _digest(portable(item.path, own_origins), re.sub(r"\d+", "", reason))


def released_wordings(item: Unchecked) -> list[Unchecked]:
    """Return the item as the baselines of 0.1.0 may record it, where each language worded an open condition its way."""
    reasons = _RELEASED_CONDITIONS if _CONDITION.fullmatch(item.reason) else ()
    return [replace(item, reason=reason) for reason in reasons]


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:20]
