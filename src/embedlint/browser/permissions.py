"""This module decides whether a document has a feature, from its headers, its element and the documents above it.

https://www.w3.org/TR/permissions-policy/#define-inherited-policy-in-container
"""

from __future__ import annotations

from typing import NamedTuple

from embedlint.browser.allowlists import attribute_policy, header_policy
from embedlint.browser.origins import Principal, describe, same_origin
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, decide, every
from embedlint.core.content import Frame
from embedlint.core.headers import Headers
from embedlint.core.values import shown
from embedlint.data.features import DEFAULT_ALL, ENFORCED


class Container(NamedTuple):
    embedder: Permissions
    element: Frame
    src: Principal  # what `'src'` stands for: where the element points, before any redirect


class Permissions(NamedTuple):
    origin: Principal
    headers: Headers | None  # None when the response is not known
    container: Container | None = None

    def allows(self, feature: str) -> FeatureVerdict:
        """Decide whether the document itself may use the feature."""
        return every(self.granted(feature), self._header_lists(feature, self.origin, Cause.HEADER))

    def granted(self, feature: str) -> FeatureVerdict:
        """Decide whether the embedder hands the feature down."""
        if feature not in ENFORCED:
            return UNKNOWN
        if self.container is None:
            return YES
        embedder = self.container.embedder
        own = embedder.allows(feature)
        if own.holds is False:
            return FeatureVerdict(
                False, Cause.EMBEDDER_LACKS, f"the embedder does not have `{feature}` itself", own.span
            )
        listed = embedder._header_lists(feature, self.origin, Cause.EMBEDDER_HEADER)
        return every(own, listed, self._delegated(feature, self.container))

    def _header_lists(self, feature: str, origin: Principal, cause: Cause) -> FeatureVerdict:
        if self.headers is None:
            return UNKNOWN
        policy = header_policy(self.headers)
        declaration = policy.declarations.get(feature)
        if declaration is None:
            return YES if policy.complete else UNKNOWN
        listed = declaration.admits(origin, self.origin)
        if listed is not False:
            return YES if listed else UNKNOWN
        if cause is Cause.HEADER:
            return FeatureVerdict(False, cause, f"its header says `{shown(declaration.written)}`", declaration.span)
        return FeatureVerdict(False, cause, f"the embedder's header does not list {describe(origin)}", declaration.span)

    def _delegated(self, feature: str, container: Container) -> FeatureVerdict:
        element, owner = container.element, container.embedder.origin
        policy = attribute_policy(element.allow)
        if declaration := policy.declarations.get(feature):
            reason = f"`{shown(declaration.written)}` in the frame's `allow` does not cover {describe(self.origin)}"
            listed = declaration.admits(self.origin, owner, container.src)
            return decide(listed, Cause.ALLOW_EXCLUDES, reason, declaration.span)
        if not policy.complete:
            return UNKNOWN
        if feature in DEFAULT_ALL or (feature == "fullscreen" and element.allowfullscreen):
            return YES
        reason = f'the frame has no `allow="{feature}"`'
        return decide(same_origin(self.origin, owner), Cause.NOT_DELEGATED, reason, element.span)
