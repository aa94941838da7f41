"""This module gathers the inventory as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from embedlint.browser.allowlists import header_policy
from embedlint.core.findings import Finding
from embedlint.core.source import Unchecked
from embedlint.data.features import ENFORCED
from embedlint.inventory.entitlements import Entitlement, Reviewer
from embedlint.inventory.entries import Covers, ToolEntry, tools_of
from embedlint.inventory.feature_grid import RouteGroup, route_groups
from embedlint.inventory.policies import Policies
from embedlint.inventory.provenance import Provenance, provenance_of
from embedlint.inventory.sensitive_pages import SensitivePages, sensitive_pages
from embedlint.pages.model import Model
from embedlint.project.files import Project


class Register(NamedTuple):
    provenance: Provenance
    entitlements: list[Entitlement]  # by origin
    sensitive_pages: list[SensitivePages]
    route_groups: list[RouteGroup]
    tools: list[ToolEntry]
    findings: Sequence[Finding] = ()
    unchecked: Sequence[Unchecked] = ()


def register_of(
    model: Model, project: Project | None, policies: Policies, covers: Covers, asked_features: Sequence[str]
) -> Register:
    reviewer = Reviewer(model, policies, covers, project)
    entitlements = reviewer.entitlements()
    pages = [page for page in model.pages if page.is_document and covers(page.span.path)]
    sent = {view.response.headers.presuming() for page in pages for view in page.views}
    stated = {feature for headers in sent for feature in header_policy(headers).declarations}
    granted = {entitlement.feature for entitlement in entitlements}
    features = list(dict.fromkeys([*asked_features, *sorted(ENFORCED & (stated | granted))]))
    return Register(
        provenance=provenance_of(model, project),
        entitlements=entitlements,
        sensitive_pages=sensitive_pages(reviewer),
        route_groups=route_groups(pages, features),
        tools=tools_of(model, covers),
    )
