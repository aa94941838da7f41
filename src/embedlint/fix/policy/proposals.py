"""This module proposes for each site the narrowest header that keeps it working, and the changes that send it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from embedlint.browser.allowlists import SELF, current_policy
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.records import record
from embedlint.core.source import Source, Span
from embedlint.core.values import Text
from embedlint.data.vendors import loader_at
from embedlint.fix.policy.grants import NeededGrant, allowlists, grants_of
from embedlint.fix.policy.signs import possible_grants
from embedlint.pages.model import Model, Page, Site
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.rules.policy.intended_policy import write_entry
from embedlint.rules.policy.sensitive_route import sensitive_sections
from embedlint.rules.policy.site_plan import Plan, may_share_headers, page_responses, plan_for, with_entries


@record
class Proposal:
    site: Site
    policy: str
    grants: Sequence[NeededGrant]
    unknown_scripts: Mapping[str, Span]  # of other origins, whose needs nothing shows; by their origins
    plan: Plan


def proposals_for(project: Project, model: Model) -> list[Proposal]:
    sites = _sites_with_pages(model)
    seen = {
        site: [grant for page in model.pages if page.site is site for grant in grants_of(page)] for site in model.sites
    }
    possible = list(possible_grants(project, model, [grant for grants in seen.values() for grant in grants]))
    own = {
        site: [*seen[site], *(grant for grant in possible if _may_serve(site, grant.span.path, sites))]
        for site in model.sites
    }
    places = {site: _places(plan_for(site, partial(_narrowed, allowlists(())))) for site in sites}
    proposals = []
    for site in sites:
        # Sites that get their header from one line need what any of them needs.
        sharing = [other for other in own if may_share_headers(other, site) or places[site] & places.get(other, set())]
        grants = list(dict.fromkeys(grant for other in sharing for grant in own[other]))
        change = partial(_narrowed, allowlists(grants))
        pages = [page for page in model.pages if page.site is site]
        proposals.append(
            Proposal(
                site,
                change(""),
                grants,
                dict(_unknown_scripts(pages, model)),
                plan_for(site, change, closed_sections=sensitive_sections(pages)),
            )
        )
    return proposals


def _sites_with_pages(model: Model) -> list[Site]:
    """A template that no route uses is tried under every server of its folder, and makes none of them a site."""
    routed = {page.site for page in model.pages if page.route}
    folders = {site.folders[0] for site in routed}
    unrouted = {
        page.site
        for page in model.pages
        if (page.is_document or page.site.stack) and page.site.folders[0] not in folders
    }
    return [site for site in model.sites if site in routed | unrouted and page_responses(site)]


def _may_serve(site: Site, path: str, sites: Sequence[Site]) -> bool:
    """A file belongs to the sites whose folders are nearest above it. One that is in no site's may belong to any."""

    def depth(candidate: Site) -> int:
        return max((len(folder) for folder in candidate.folders if is_within(path, folder)), default=0)

    return depth(site) >= max(map(depth, sites), default=0)


def _places(plan: Plan) -> set[tuple[str, int]]:
    spans = [*(repair.span for repair in plan.amendments), *(step.edit.span for step in plan.additions if step.edit)]
    return {(span.path, span.start) for span in spans}


def _narrowed(wanted: Mapping[str, tuple[str, ...]], policy: str) -> str:
    """Return a policy that allows no more than is wanted. What it has switched off stays off."""
    span = Source("", policy).span()
    present = current_policy((Header(PERMISSIONS_POLICY, Text(policy, span), span),)).declarations
    entries = {}
    for feature, targets in wanted.items():
        declaration = present.get(feature)
        if declaration is None or declaration.is_open:
            entries[feature] = write_entry(feature, targets)
        elif set(targets) <= {SELF} and not set(declaration.targets) <= set(targets):
            entries[feature] = write_entry(feature, (target for target in targets if target in declaration.targets))
    return with_entries(policy, entries)


def _unknown_scripts(pages: Sequence[Page], model: Model) -> Iterator[tuple[str, Span]]:
    for page in pages:
        for load in page.views[0].window.scripts:
            is_foreign = load.url and load.url.origin != page.site.origin and model.is_third_party(load.url.origin)
            if load.url and is_foreign and not loader_at(load.url) and not load.script.added_by:
                yield str(load.url.origin), load.script.span
