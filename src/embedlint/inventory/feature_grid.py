"""This module describes the state of each feature on each route."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from embedlint.browser.allowlists import SELF, header_policy
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Span
from embedlint.core.values import shown
from embedlint.data.features import ENFORCED
from embedlint.inventory.entries import page_name
from embedlint.inventory.register import Register
from embedlint.pages.grants import named_origins
from embedlint.pages.model import Page, View


class Availability(StrEnum):
    SHARED = "shared"
    ON = "on"
    OFF = "off"
    UNKNOWN = "unknown"


class FeatureState(NamedTuple):
    availability: Availability
    detail: str = ""
    span: Span | None = None  # the line that decided it; with none, the browser's default holds


class RouteGroup(NamedTuple):
    """A group holds routes on which every feature is in the same state."""

    routes: list[str]
    sensitive: bool
    states: dict[str, FeatureState]  # by feature


def route_groups(register: Register) -> list[RouteGroup]:
    """Group the pages by the features that the user asked for, and those that the project states or grants."""
    pages = register.outline.pages
    sent = {view.response.headers.presuming() for page in pages for view in page.views}
    stated = {feature for headers in sent for feature in header_policy(headers).declarations}
    granted = {entitlement.feature for entitlement in register.entitlements}
    features = [*register.outline.features, *sorted(ENFORCED & (stated | granted))]
    alike: dict[object, RouteGroup] = {}
    for page in pages:
        states = {feature: _agreed([_state(view, feature, page) for view in page.views]) for feature in features}
        # Every response of a capture has a line of its own, which must not keep its pages apart.
        key = (
            bool(page.sensitive),
            *(state._replace(span=None) if page.captured else state for state in states.values()),
        )
        alike.setdefault(key, RouteGroup([], bool(page.sensitive), states)).routes.append(page_name(page))
    groups = (group._replace(routes=sorted(set(group.routes))) for group in alike.values())
    return sorted(groups, key=lambda group: (not group.sensitive, -len(group.routes), group.routes))


def _agreed(states: Sequence[FeatureState]) -> FeatureState:
    is_same = len({(state.availability, state.detail) for state in states}) == 1
    return states[0] if is_same else FeatureState(Availability.UNKNOWN, "it depends on the route, which is not known")


def _state(view: View, feature: str, page: Page) -> FeatureState:
    headers, verdict = view.response.headers, view.window.allows(feature)
    entry = header_policy(headers).declarations.get(feature)
    if verdict.holds is None:
        presumed = (
            doubt.presumed.span for doubt in headers.doubts if doubt.presumed and doubt.key == PERMISSIONS_POLICY
        )
        cause = headers.doubt(PERMISSIONS_POLICY)
        detail = cause.reason if cause else "a part of the header is computed"
        return FeatureState(Availability.UNKNOWN, detail, entry.span if entry else next(presumed, None))
    if not verdict.holds:
        for arrival in page.arrivals:
            if arrival.view.window.allows(feature).holds:
                return FeatureState(Availability.ON, f"after a link of {arrival.router}; off on a reload", arrival.link)
        return FeatureState(Availability.OFF, "", entry.span if entry else verdict.span)
    if entry is None:
        lines = headers.get(PERMISSIONS_POLICY) or ()
        return FeatureState(Availability.ON, "by default", lines[-1].value.span if lines else None)
    others = sorted(shown(origin) for origin in named_origins(entry) if origin not in (SELF, str(page.site.origin)))
    return FeatureState(Availability.SHARED if others else Availability.ON, " ".join(others), entry.span)
