"""This module builds the model of a checkout."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from embedlint import markup
from embedlint.browser.allowlists import joined
from embedlint.browser.loader import load
from embedlint.browser.window import Resource
from embedlint.core.content import Content, FeatureUse, Frame, flatten
from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.routes import matches_pattern
from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url, placeholder_origin
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Response
from embedlint.hosting.deployment import Ask, Deployment
from embedlint.hosting.layers import find_deployments
from embedlint.hosting.scan.outcomes import header_outcomes
from embedlint.hosting.url_owners import serves_pages
from embedlint.pages import php
from embedlint.pages.accounting import CandidateLedger
from embedlint.pages.csp_content import add_csp_content
from embedlint.pages.documents import Documents
from embedlint.pages.model import Model, Page, Presumption, Site, View
from embedlint.pages.network import Network, file_at
from embedlint.pages.parties import third_party_test
from embedlint.pages.placement import Placement, Placer
from embedlint.pages.presumptions import presumed_elements
from embedlint.pages.redirects import only_redirects
from embedlint.pages.sensitivity import classify, is_listing_guard, route_suggested_by
from embedlint.pages.sites import distinct_policies, has_policy, named_routes, own_origins, site_of, usually_has_policy
from embedlint.pages.unchecked import unchecked_in
from embedlint.parsers import javascript
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within


def model_of(project: Project) -> Model:
    packages = Packages(project)
    every_deployment, hosts = find_deployments(project, packages)
    checkout = _Checkout(project, packages, list(filter(serves_pages, every_deployment)))
    known = _Pages(checkout, Deployment.get)
    pages = known.all()

    # A header's text is checked wherever it is written, even if no page is known to get it.
    deployed = {host for deployment in checkout.deployments for host in deployment.hosts}
    nowhere = placeholder_origin("nowhere")
    idle = [Site(nowhere, host.stack, written=host.written) for host in hosts if host not in deployed]

    unchecked = [*project.unchecked, *unchecked_in(pages)]
    # A comment may accept an unchecked item, or have outlived all else of interest in its file.
    for path in (*project.ending(*javascript.SUFFIXES), *project.sources, *(item.path for item in unchecked)):
        if project.mentions(path, b"embedlint:"):
            project.read(path)

    origins = tuple(own_origins(project, every_deployment, (page.content for page in pages)))
    model = Model(
        settings=project.settings,
        sites=(*known.sites_in_use(pages), *idle),
        pages=pages,
        is_third_party=third_party_test(origins, project.settings),
        own_origins=origins,
        unchecked=tuple(dict.fromkeys([*project.unchecked, *unchecked])),
        sources=tuple(filter(project.has_read, project.sources.values())),
        referred_to=tuple(path for path, source in project.sources.items() if not project.has_read(source)),
    )
    presumed = _presumption(model, checkout, idle)
    graded_pages = [page for graded in (model, *(presumed.sent if presumed else ())) for page in graded.pages]
    candidates, lost = checkout.ledger.close(pages, cache(partial(_is_refused_on_any, graded_pages)))
    return replace(
        model,
        presumed=presumed,
        candidates=candidates,
        header_candidates=partial(header_outcomes, project, hosts, every_deployment, model.doubts, model.unchecked),
        unchecked=tuple(dict.fromkeys([*model.unchecked, *lost])),
        presumed_elements=tuple(presumed_elements(project, model.items, checkout.ledger.recoveries())),
    )


def _is_refused_on_any(pages: Sequence[Page], feature: str) -> bool:
    return any(view.window.allows(feature).holds is False for page in pages for view in page.views)


def _is_rendered_by(deployment: Deployment, path: str) -> bool:
    """Return whether a file is a part of an application's own pages, and not one of its static files."""
    has_routes = any(not route.client_side for route in deployment.routes)
    is_static = any(
        is_within(path, folder) for folder in (*(mount.folder for mount in deployment.mounts), *deployment.front_ends)
    )
    return has_routes and not is_static


def _presumption(model: Model, checkout: _Checkout, idle: Sequence[Site]) -> Presumption | None:
    def under(ask: Ask, presumes_usual_policy: bool = False) -> Model:
        pages = (graded := _Pages(checkout, ask, presumes_usual_policy)).all()
        return replace(model, sites=(*graded.sites_in_use(pages), *idle), pages=pages)

    candidates = [doubts for headers in model.sent_headers for doubts in headers.candidates.values()]
    if not (candidates or any(map(_may_lack_policy, model.pages))):
        return None
    choices = range(max(map(len, candidates), default=1))
    sent = tuple(under(partial(Deployment.presume, choice=choice), presumes_usual_policy=True) for choice in choices)
    has_followed = any(doubt.instead_of is not None for doubts in candidates for doubt in doubts)
    return Presumption(sent, under(Deployment.as_followed) if has_followed else None)


def _may_lack_policy(page: Page) -> bool:
    """Return whether a file with no route asks for a feature, and only some of its site's responses have a policy."""
    is_mixed = len({has_policy(view.response) for view in page.views}) > 1
    return is_mixed and any(isinstance(item, Frame | FeatureUse) for item in flatten(page.content))


class _Checkout:
    """This works out what each document holds, and where it is served."""

    def __init__(self, project: Project, packages: Packages, deployments: list[Deployment]) -> None:
        self.project, self.packages, self.deployments = project, packages, deployments
        self.documents = Documents(project, cache(self._served_file), named_routes(deployments))
        self.placer = Placer(project, packages, deployments, self.documents)
        self.placed = {placement: self.documents.assemble(placement.entries) for placement in self.placer.place_all()}
        self.strays = dict(self._strays())
        contents = [*self.placed.values(), *self.strays.values()]
        templates = self.documents.templates
        self.ledger = CandidateLedger(project, contents, templates.content, templates.articles, self._is_loaded)
        self.recovered = {
            path: self.documents.with_scripts(tuple(recovery.item for recovery in recoveries), path)
            for path, recoveries in self.ledger.recoveries().items()
        }
        for path, content in self.recovered.items():
            placements = [placement for placement in self.placed if path in placement.entries]
            for placement in placements:
                self.placed[placement] += content
            if not placements:
                self.strays[path] = self.strays.get(path, ()) + content
        add_csp_content(project, packages, self.documents, self.placer, deployments, self.placed, self.strays)
        self.deployments = [*deployments, *self.placer.manuals.values()]

    def _strays(self) -> Iterator[tuple[str, Content]]:
        """Yield the templates, components and scripts that no known route reaches."""
        documents = self.documents
        placed = {file for placement in self.placed for file in placement.files}
        outermost = [path for path in documents.templates.paths if path not in documents.included]
        # Scripts come last, and those that add nothing are no entry, so that most are met through a template first.
        for path in (*outermost, *sorted(documents.active)):
            if path not in documents.reached and path not in placed:
                yield path, documents.assemble([path])

    def _is_loaded(self, path: str) -> bool:
        return path in self._loaded_files

    @cached_property
    def _loaded_files(self) -> frozenset[str]:
        """Return the files that some template or page takes in, whether or not they add anything to it."""
        placed = (file for placement in self.placed for file in placement.entries)
        return frozenset(self.documents.files_of([*placed, *self.documents.templates.paths]))

    def _served_file(self, written: str, holder: str) -> str | None:
        if url := parse_url(written):
            return file_at(self.deployments, url)
        if not re.match(rf"/[^/{HOLE}][^{HOLE}]*$", written):
            return None
        return next(filter(None, (owner.get(written).file for owner in self.placer.owners(holder))), None)


class _Pages:
    """This puts the documents under their responses, at one grade of knowledge."""

    def __init__(self, checkout: _Checkout, ask: Ask, presumes_usual_policy: bool = False) -> None:
        """Prepare the pages.

        With `presumes_usual_policy`, a file with no route is presumed to get a Permissions-Policy if its site usually
        sends one, although some path gets none.
        """
        self.checkout, self.ask, self._presumes_usual_policy = checkout, ask, presumes_usual_policy
        self.project, self.documents = checkout.project, checkout.documents
        own: dict[Deployment, dict[Placement, Content]] = {deployment: {} for deployment in checkout.deployments}
        for placement, content in checkout.placed.items():
            own[placement.deployment][placement] = content
        self.sites = {
            deployment: site_of(self.project, deployment, own[deployment], number, ask)
            for number, deployment in enumerate(own, 1)
        }
        self._page_counts = {deployment: len(placed) for deployment, placed in own.items()}
        self.network = Network(self.sites, checkout.placed, ask)
        self._policies = cache(
            lambda deployment, only_rendered: distinct_policies(self.sites[deployment], only_rendered)
        )

    def all(self) -> tuple[Page, ...]:
        strays = (page for path, content in self.checkout.strays.items() for page in self._stray(path, content))
        return (*self._navigated(dict(zip(self._placed(), self.checkout.placed, strict=True))), *strays)

    def _navigated(self, placed: Mapping[Page, Placement]) -> Iterator[Page]:
        """Add to each page the ways in which a router can reach it.

        Links are read only where a site's pages differ in their policy.
        """
        changed: dict[Page, Page] = {}
        for pages in grouped((page.site, page) for page in placed).values():
            lines = {page: page.views[0].response.headers.get(PERMISSIONS_POLICY) for page in pages}
            policies = {page: joined(own) for page, own in lines.items() if own is not None}
            if len(set(policies.values())) > 1:
                from embedlint.pages.navigation import with_arrivals

                def files_of(page: Page) -> list[str]:
                    return self.documents.files_of(placed[page].entries)

                changed |= with_arrivals(policies, files_of, named_routes(self.checkout.deployments), self.project)
        return (changed.get(page, page) for page in placed)

    def sites_in_use(self, pages: Sequence[Page]) -> list[Site]:
        in_use = {page.site for page in pages}
        return [site for deployment, site in self.sites.items() if deployment.hosts or site in in_use]

    def _classify(self, path: str, route: str | None, fields: Content) -> tuple[str | None, Span | None]:
        if self._has_no_server(path) or is_listing_guard(self.project, path):
            return None, None
        kind, field = classify(route, fields, self.project.settings)
        # An article at /admin/ or /login/ is about its subject.
        is_named = route and matches_pattern(route, self.project.settings.sensitive_routes)
        return (kind, field) if field or is_named or path not in self.documents.templates.articles else (None, None)

    def _has_no_server(self, path: str) -> bool:
        packages = self.checkout.packages
        if packages.is_native_application(folder_of(path)):
            return not any(owner.has_header_source for owner in self.checkout.placer.owners(path))
        return packages.is_browser_extension(path)

    def _placed(self) -> Iterator[Page]:
        for placement, content in self.checkout.placed.items():
            deployment, declared = placement.deployment, placement.declared_at
            span = self.project.refer_to(placement.own_file).span(0, 0) if placement.own_file else declared
            assert span  # a placement has a file or a declaration
            fields = self._own_fields(placement.own_file)
            # A route that sends a partial updates some other page, and its headers count for nothing.
            is_partial = declared and "/partials/" in span.path
            sensitive, field = (None, None) if is_partial else self._classify(span.path, placement.route, fields)
            if sensitive and placement.own_file and only_redirects(self.project, placement.own_file):
                sensitive = None
            if not (sensitive or matches_pattern(placement.route, self.project.settings.exempt_routes)):
                sensitive = placement.sensitive
            is_assumed = placement.is_assumed and not placement.files
            is_screen = not sensitive and self._shows_every_screen(placement)
            if is_screen:
                sensitive, field = self._classify(span.path, placement.route, tuple(flatten(content)))
            yield Page(
                site=self.sites[deployment],
                route=placement.route,
                span=span,
                content=content,
                views=(self._view(deployment, placement.path, self.ask(deployment, placement.path), content),),
                declared_at=declared if declared and declared.path != span.path else None,
                client_side=placement.client_side,
                doubtful=bool(sensitive)
                and (is_screen or is_assumed or (not declared and self._may_be_part(span.path))),
                sensitive=sensitive,
                sensitive_field=field,
            )

    def _shows_every_screen(self, placement: Placement) -> bool:
        """Return whether a page is the one document of an application in which no route is a sensitive one."""
        packages = self.checkout.packages
        if not placement.own_file or placement.declared_at or not self._takes_weak_evidence(placement.deployment):
            return False
        is_entry_page = placement.own_file == packages.entry_pages.get(packages.of(placement.own_file))
        if not is_entry_page and self._page_counts[placement.deployment] > 1:
            return False
        routes = (other for other in self.checkout.placed if other.shell == placement.own_file)
        return not any(
            self._classify(placement.own_file, route.route, self._own_fields(route.own_file))[0] for route in routes
        )

    def _takes_weak_evidence(self, deployment: Deployment) -> bool:
        """Return whether a field alone is evidence. Beside a served site, code with no server may be no site."""
        return self.sites[deployment].headers_known or not any(site.headers_known for site in self.sites.values())

    def _own_fields(self, file: str | None) -> Content:
        return (*self.documents.own_fields(file), *self.checkout.recovered.get(file, ())) if file else ()

    def _may_be_part(self, path: str) -> bool:
        return path.lower().endswith(".php") and php.may_be_part(self.project, self.documents.files_of([path]))

    def _stray(self, path: str, content: Content) -> Iterator[Page]:
        source = self.project.refer_to(path)
        is_template = markup.is_markup(path) and not self.project.learn(path, markup.is_only_code)
        suggested = route_suggested_by(path) if is_template else None
        if is_template:
            fields = self._own_fields(path)
        else:
            fields = content if any(map(self._takes_weak_evidence, self.checkout.placer.owners(path))) else ()
        sensitive, field = self._classify(path, suggested, fields)
        if not (content or sensitive):
            return
        is_plain_php = path.endswith(".php") and not path.endswith(".blade.php")
        # The virtual servers of one config are candidates for the file; separate configs are alternatives.
        alternatives: dict[object, list[Deployment]] = {}
        for owner in self.checkout.placer.owners(path):
            alternatives.setdefault((owner.hosts and owner.hosts[0].config_group) or owner, []).append(owner)
        for owners in alternatives.values():
            policies = [
                (owner, response)
                for owner in owners
                for response in self._policies(owner, _is_rendered_by(owner, path))
            ]
            if self._presumes_usual_policy and any(usually_has_policy(self.sites[owner]) for owner in owners):
                policies = [(owner, response) for owner, response in policies if has_policy(response)] or policies
            yield Page(
                site=self.sites[max(owners, key=lambda owner: len(owner.hosts))],
                route=None,
                span=source.span(0, 0),
                content=content,
                views=tuple(self._view(owner, f"/{HOLE}/", response, content) for owner, response in policies),
                is_document=path in self.documents.templates.articles
                or (markup.is_markup(path) and markup.is_document(source)),
                doubtful=is_plain_php or not is_template or any(map(self._has_other_pages, owners)),
                sensitive=sensitive,
                sensitive_field=field,
            )

    def _has_other_pages(self, deployment: Deployment) -> bool:
        """Return whether a site has routes or an entry page, beside which a file with no route may be unused."""
        has_entry_page = any(folder in self.checkout.packages.entry_pages for folder in deployment.folders)
        return has_entry_page or any(not route.client_side for route in deployment.routes)

    def _view(self, deployment: Deployment, path: str, response: Response, content: Content) -> View:
        resource = Resource(Url(self.sites[deployment].origin, path), response.headers, content)
        return View(response, load(resource, partial(self.network.fetch, deployment)))
