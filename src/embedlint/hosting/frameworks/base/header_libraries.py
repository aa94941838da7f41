"""Guess from its name which headers a library sets, when it has no model."""

from __future__ import annotations

import re

from embedlint.core.headers import CSP, PERMISSIONS_POLICY, POLICY_HEADERS, REFERRER_POLICY
from embedlint.interp.generic.values import Value, name_of

# A library's name suggests which headers it sets. Each pattern must start at a word of the name.
_SUGGESTIVE_NAMES = {
    r"secur\w*headers?|helmet": POLICY_HEADERS,
    r"csp(?![a-z])|content_?security": (CSP,),
    r"(?:permissions?|feature)_?polic": (PERMISSIONS_POLICY, "feature-policy"),
    r"x_?frame|frame_?options": ("x-frame-options",),
    r"referrer_?polic": (REFERRER_POLICY,),
}


def headers_suggested_by(name: str) -> list[str]:
    """Return the headers that a library's middleware or method may set, going by its name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    if "report" in words:
        return []
    suggested = (keys for pattern, keys in _SUGGESTIVE_NAMES.items() if re.search(f"(?<![a-z])(?:{pattern})", words))
    return list(dict.fromkeys(key for keys in suggested for key in keys))


def not_modelled(name: str) -> str:
    return f"`{name}` is not modelled, and could change the headers"


def maker_of(value: Value) -> str:
    """Return the name of the library's call that made a middleware object."""
    return name_of(value).replace("()", "")
