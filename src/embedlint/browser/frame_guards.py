"""This module models a frame's sandbox, and the response's own say on who embeds it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from embedlint.browser.allowlists import WORD, joined
from embedlint.browser.csp import Csp, CspDirective
from embedlint.browser.origins import Nameless, Principal, describe, is_opaque, same_origin
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, Resource, decide, every
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE


class Sandbox(NamedTuple):
    """Restrictions add up, from every element and CSP above."""

    keeps_origin: FeatureVerdict = YES
    scripting: FeatureVerdict = YES

    def tightened(self, flags: str, span: Span) -> Sandbox:
        words = re.findall(WORD, flags.lower())

        def lifted(flag: str) -> FeatureVerdict:
            holds = flag in words or (None if HOLE in flags else False)
            return decide(holds, Cause.SANDBOX, f"its sandbox has no `{flag}`", span)

        return Sandbox(
            every(self.keeps_origin, lifted("allow-same-origin")), every(self.scripting, lifted("allow-scripts"))
        )

    def under(self, csp: Csp) -> Sandbox:
        sandbox = self
        for directive in csp.named("sandbox"):
            sandbox = sandbox.tightened(" ".join(directive.sources), directive.span)
        return sandbox

    def origin(self, natural: Principal) -> Principal:
        return natural if self.keeps_origin.holds else Nameless(opaque=self.keeps_origin.holds is False)


def accepts_ancestors(response: Resource, csp: Csp, ancestors: Sequence[Principal]) -> FeatureVerdict:
    """Decide whether a response may be framed.

    `frame-ancestors`, where there is one, takes the place of `X-Frame-Options`.
    """
    if not csp.named("frame-ancestors"):
        verdict = _frame_options(response, ancestors)
        return verdict if csp.complete else UNKNOWN
    return every(*(_frame_ancestors(csp, ancestor) for ancestor in ancestors))


def _frame_ancestors(csp: Csp, ancestor: Principal) -> FeatureVerdict:
    def test(directive: CspDirective) -> bool | None:
        if is_opaque(ancestor):
            return False
        return directive.lists(None if isinstance(ancestor, Nameless) else Url(ancestor, "/"))

    return csp.check("frame-ancestors", test, describe(ancestor), Cause.FRAME_ANCESTORS)


def _frame_options(response: Resource, ancestors: Sequence[Principal]) -> FeatureVerdict:
    """Apply `X-Frame-Options` as the HTML standard's section "The X-Frame-Options header" does."""
    lines = response.headers.get("x-frame-options")
    if lines is None or HOLE in (value := joined(lines)):
        return UNKNOWN
    words = (word.strip().lower() for word in value.split(","))
    options = {word if word in ("deny", "sameorigin", "allowall") else "invalid" for word in words}
    if options <= {"invalid"} or options == {"allowall"}:
        return YES
    reason = f"it is sent with `X-Frame-Options: {value}`"
    answers = [options == {"sameorigin"} and same_origin(ancestor, response.url.origin) for ancestor in ancestors]
    return every(*(decide(answer, Cause.X_FRAME_OPTIONS, reason, lines[0].value.span) for answer in answers))
