"""Adds to a checkout's documents the content that only a Content Security Policy can refuse.

Finding it takes a second reading of the project's files, so a project with no such policy is spared that.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from embedlint.core.content import Content, Meta, flatten
from embedlint.core.headers import CSP
from embedlint.hosting.deployment import Deployment
from embedlint.interp.js.files import files_of
from embedlint.pages.documents import Documents
from embedlint.pages.placement import Placement, Placer
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within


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
    for meta in _plugin_policies(project):
        for path in (path for path in strays if is_within(path, folder_of(meta.span.path))):
            strays[path] = (meta, *strays[path])
    has_meta = any(_has_meta_policy(content) for content in (*placed.values(), *strays.values()))
    if not has_meta and not any(_may_send_csp(deployment, placed) for deployment in deployments):
        return
    from embedlint.pages.library_scripts import library_scripts
    from embedlint.pages.resources import Resources

    resources = Resources(project, packages, documents)
    for placement, content in placed.items():
        placed[placement] = (*content, *resources.of_page([placement.shell, *placement.files], content))
    for path, content in strays.items():
        strays[path] = (*content, *resources.of_stray(path, content))
    for path in resources.unmet_files():
        if path not in strays and (found := resources.of_stray(path, ())):
            strays[path] = found
    for script, route in library_scripts(project):
        path = script.span.path
        for deployment in placer.owners(path):
            if route is None:
                strays[path] = tuple(dict.fromkeys((*strays.get(path, ()), script)))
            elif _is_unclaimed(deployment, route):
                placed[Placement(deployment, route, (), script.span)] = (script,)


def _plugin_policies(project: Project) -> Iterator[Meta]:
    for path in project.named("gatsby-config.js", "gatsby-config.mjs", "gatsby-config.ts"):
        if project.mentions(path, b"gatsby-plugin-csp"):
            from embedlint.scripts.gatsby_csp import plugin_policy

            files = files_of(project)
            with project.contained(path):
                yield from filter(None, [plugin_policy(files.code(project.read(path)), files)])


def _has_meta_policy(content: Content) -> bool:
    return any(isinstance(item, Meta) and item.name == CSP for item in flatten(content))


def _may_send_csp(deployment: Deployment, placed: Iterable[Placement]) -> bool:
    paths = ("/", *(placement.path for placement in placed if placement.deployment is deployment))
    sent = (line for path in paths for line in deployment.presume(path).headers.lines)
    return any(line.key == CSP for line in deployment.written) or any(line.key == CSP for line in sent)


def _is_unclaimed(deployment: Deployment, route: str) -> bool:
    """Return whether a request for a library's page reaches the application, which has no page of its own there."""
    return deployment.passes_on(route) and all(own.path != route for own in deployment.routes)
