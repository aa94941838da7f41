"""This module adds to a checkout's documents the content that only a Content Security Policy can refuse.

Finding it takes a second reading of the project's files, so a project with no such policy is spared that.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.browser.csp import meta_csp
from embedlint.browser.resources import allows_inline, allows_resource
from embedlint.core.content import OWN_SOURCE, Content, Meta, ResourceKind, flatten
from embedlint.core.headers import CSP
from embedlint.core.urls import placeholder_origin
from embedlint.core.values import Text
from embedlint.hosting.deployment import Deployment
from embedlint.interp.js.files import files_of
from embedlint.pages.documents import Documents
from embedlint.pages.placement import Placement, Placer
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within

if TYPE_CHECKING:
    from embedlint.pages.resources import Resources

_NO_REFERRER = r"(?i)no-referrer(?!-)|same-origin|never|none"


def add_csp_content(
    project: Project,
    packages: Packages,
    documents: Documents,
    placer: Placer,
    deployments: Sequence[Deployment],
    placed: dict[Placement, Content],
    strays: dict[str, Content],
) -> None:
    """Extend `placed` and `strays`, which hold the documents with a known route and those without one."""
    from_plugins = list(_plugin_policies(project))
    contents = [*placed.values(), *strays.values(), tuple(from_plugins)]
    stated = {*_meta_policies(contents), *_header_policies(deployments, placed)}
    policies = [value for name, value in stated if name == CSP]
    withholds_referrer = any(re.search(_NO_REFERRER, value.value) for name, value in stated if "referrer" in name)
    has_resources_to_check = any(map(_may_refuse_requests, policies)) or (withholds_referrer and _shows_map(project))
    if not (policies or has_resources_to_check):
        return
    from embedlint.pages.library_scripts import library_scripts

    if has_resources_to_check:
        from embedlint.pages.resources import Resources

        _add_resources(Resources(project, packages, documents, any(map(_is_strict, policies))), placed, strays)
    for meta in from_plugins:
        strays |= {path: (meta, *strays[path]) for path in strays if is_within(path, folder_of(meta.span.path))}
    for script, route in library_scripts(project):
        path = script.span.path
        for deployment in placer.owners(path):
            if route is None:
                strays[path] = tuple(dict.fromkeys((*strays.get(path, ()), script)))
            elif _is_unclaimed(deployment, route):
                placed[Placement(deployment, route, (), script.span)] = (script,)


def _add_resources(resources: Resources, placed: dict[Placement, Content], strays: dict[str, Content]) -> None:
    for placement, content in placed.items():
        placed[placement] = (*content, *resources.of_page(placement.entries, content))
    for path, content in strays.items():
        strays[path] = (*content, *resources.of_stray(path, content))
    for path in resources.unmet_files():
        if path not in strays and (found := resources.of_stray(path, ())):
            strays[path] = found
    for path, images in resources.of_articles():
        strays[path] = (*strays.get(path, ()), *images)


def _plugin_policies(project: Project) -> Iterator[Meta]:
    for path in project.named("gatsby-config.js", "gatsby-config.mjs", "gatsby-config.ts"):
        if project.mentions(path, b"gatsby-plugin-csp"):
            from embedlint.scripts.gatsby_csp import plugin_policy

            files = files_of(project)
            with project.contained(path):
                yield from filter(None, [plugin_policy(files.code(project.read(path)), files)])


def _shows_map(project: Project) -> bool:
    """Return whether a page may show tiles that need a referrer, which matters under any CSP or none."""
    paths = project.ending(*MODULE_SUFFIXES, *markup.SUFFIXES)
    return any(project.mentions(path, b"tile.openstreetmap") for path in paths)


def _meta_policies(contents: Iterable[Content]) -> Iterator[tuple[str, Text]]:
    return ((item.name, item.value) for content in contents for item in flatten(content) if isinstance(item, Meta))


def _header_policies(deployments: Sequence[Deployment], placed: Iterable[Placement]) -> Iterator[tuple[str, Text]]:
    """Yield each header that is written or sent. The responses are kept, so asking for them now costs nothing."""
    sent = {placement.deployment.presume(placement.path).headers for placement in placed}
    sent |= {deployment.presume("/").headers for deployment in deployments}
    for lines in (*(deployment.written for deployment in deployments), *(headers.lines for headers in sent)):
        yield from ((line.key, line.value) for line in lines)


def _may_refuse_requests(policy: Text) -> bool:
    """Return false for a policy such as `frame-ancestors 'none'`, which says nothing about what a page loads."""
    return not policy.known or any(word in policy.value.lower() for word in ("-src", "form-action"))


def _is_strict(policy: Text) -> bool:
    """Return whether a policy may refuse the site's own files or `style` attributes."""
    csp = meta_csp(policy, placeholder_origin("page"))
    kinds = (ResourceKind.CONNECTION, ResourceKind.IMAGE, ResourceKind.STYLESHEET, ResourceKind.MANIFEST)
    verdicts = [
        allows_inline(csp, ResourceKind.STYLE_ATTRIBUTE),
        *(allows_resource(csp, kind, OWN_SOURCE) for kind in kinds),
    ]
    return any(verdict.holds is False for verdict in verdicts)


def _is_unclaimed(deployment: Deployment, route: str) -> bool:
    """Return whether a request for a library's page reaches the application, which has no page of its own there."""
    return deployment.passes_on(route) and all(own.path != route for own in deployment.routes)
