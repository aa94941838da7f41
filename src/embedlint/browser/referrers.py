"""This module decides whether a frame's request names its site. https://www.w3.org/TR/referrer-policy/"""

from __future__ import annotations

import re
from typing import NamedTuple

from embedlint.browser.allowlists import joined
from embedlint.browser.window import UNKNOWN, Cause, FeatureVerdict, decide
from embedlint.core.headers import REFERRER_POLICY, Headers
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text

DEFAULT = "strict-origin-when-cross-origin"
POLICIES = (  # from the strictest on
    *("no-referrer", "same-origin", "strict-origin", "origin", DEFAULT, "origin-when-cross-origin"),
    *("no-referrer-when-downgrade", "unsafe-url"),
)
_ONLY_IN_MARKUP = {
    "never": "no-referrer",
    "none": "no-referrer",
    "always": "unsafe-url",
    "default": DEFAULT,
    "origin-when-crossorigin": "origin-when-cross-origin",
}


class ReferrerPolicy(NamedTuple):
    word: str | None = DEFAULT  # `None` when it is not known
    span: Span | None = None

    def overridden(self, value: Text | None) -> ReferrerPolicy:
        """Return the policy after a `<meta>` or an attribute. A value that is no policy changes nothing."""
        if value is None:
            return self
        word = _ONLY_IN_MARKUP.get(value.value.lower(), value.value.lower())
        if HOLE in word:
            return ReferrerPolicy(None)
        return ReferrerPolicy(word, value.span) if word in POLICIES else self

    def sends(self, to_own_origin: bool | None) -> FeatureVerdict:
        if self.word is None:
            return UNKNOWN
        holds = to_own_origin if self.word == "same-origin" else self.word != "no-referrer"
        return decide(holds, Cause.REFERRER_POLICY, f"the referrer policy is `{self.word}`", self.span)


def header_referrer_policy(headers: Headers) -> ReferrerPolicy:
    """Read `Referrer-Policy`.

    The last word that is a policy wins. Any other character than a letter or a hyphen voids the header.
    """
    lines = headers.get(REFERRER_POLICY)
    if lines is None or HOLE in joined(lines):
        return ReferrerPolicy(None)
    words = [(word.strip().lower(), line.value.span) for line in lines for word in line.value.value.split(",")]
    if not all(re.fullmatch("[a-z-]*", word) for word, _ in words):
        return ReferrerPolicy()
    return next((ReferrerPolicy(word, span) for word, span in reversed(words) if word in POLICIES), ReferrerPolicy())
