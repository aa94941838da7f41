"""This module writes the directive that lets through what a Content Security Policy refuses."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.browser.window import FeatureVerdict
from embedlint.core.values import shown


def widened(refusal: FeatureVerdict, wanted: str, sources: Iterable[str]) -> str:
    """Return a directive that also allows these sources.

    `wanted` is the directive to add where a more general one refuses. It starts with the general one's list.
    """
    name, *listed = refusal.entry
    if name in ("default-src", "child-src"):
        name = wanted
    is_for_scripts = name.startswith("script-src")
    kept = [source for source in listed if source.lower() == "'self'" or source[0] != "'" or is_for_scripts]
    return shown(" ".join(dict.fromkeys([name, *(source for source in kept if source.lower() != "'none'"), *sources])))
