"""This module determines which deployment serves each page, and at which route."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from embedlint import markup
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.routes import ANY_OTHER_PATH, PAGE_SUFFIXES, is_page_path, sample_path
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import REDIRECTS
from embedlint.hosting.common.interface import Response, Role, Route, policy_values
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.scan.purposes import is_published_apart
from embedlint.pages import php
from embedlint.pages.documents import Documents, missing_template
from embedlint.pages.generators import theme_folders
from embedlint.pages.lookup import PUBLIC_FOLDERS, TEMPLATE_FOLDERS
from embedlint.pages.sensitivity import classify, holds_mail
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within, join, lineage

_NOT_SERVED = (*REDIRECTS, 403, 404, 410, 444)
_BUILT_ENTRY_PAGES = ("dist/index.html", "build/index.html")  # the source of such a page is checked in its place
_LOCAL_ADDRESS = r"""(?i)<(?:a|iframe)\s[^<>]*?\b(?:href|src)=["']([\w./-]++)["'?#]"""


@record
class Placement:
    deployment: Deployment
    route: str
    files: tuple[str, ...]  # outermost layout first, the page's own file last
    declared_at: Span | None = None
    client_side: bool = False
    shell: str | None = None  # the single-page application's document, for a client-side route
    sensitive: str | None = None  # as in `Route`
    is_assumed: bool = False  # likewise

    @property
    def entries(self) -> tuple[str, ...]:
        """Return the outermost files of its document."""
        return (self.shell, *self.files) if self.shell else self.files

    @property
    def own_file(self) -> str | None:
        return self.files[-1] if self.files else None

    @property
    def path(self) -> str:
        return sample_path(self.route) if self.declared_at else self.route


class Placer:
    def __init__(
        self, project: Project, packages: Packages, deployments: Sequence[Deployment], documents: Documents
    ) -> None:
        self._project, self._packages, self._documents = project, packages, documents
        self._deployments = deployments
        self._at_home = grouped((folder, deployment) for deployment in deployments for folder in deployment.folders)
        self._mounted = grouped(
            (mount.folder, (deployment, mount.prefix)) for deployment in deployments for mount in deployment.mounts
        )
        self._themes = theme_folders(project)
        self.manuals: dict[str, Deployment] = {}  # by the generator's folder
        self._probes = {
            deployment: {path for host in deployment.hosts for path in host.probes} for deployment in deployments
        }

    def owners(self, path: str) -> list[Deployment]:
        """Return the deployments that a file belongs to: those whose package or document root is nearest above it."""
        for folder in lineage(folder_of(path)):
            mounted = [deployment for deployment, _ in self._mounted.get(folder, ())]
            if found := list(dict.fromkeys([*self._at_home.get(folder, ()), *mounted])):
                article = self._documents.templates.articles.get(path)
                return self._publishing(article.home, found) if article and article.home is not None else found
        return []

    def _publishing(self, home: str, nearest: list[Deployment]) -> list[Deployment]:
        """Return the deployments that publish a generated site.

        An application's manual is a site of its own, which does not get the application's headers.
        """
        publishing = [
            deployment
            for deployment in nearest
            if not (deployment.routes or (deployment.around and not deployment.hosts and is_published_apart(home)))
            and not any(host.upstreams or host.role is Role.APPLICATION for host in deployment.hosts)
            and (home == deployment.folder or deployment.folder not in self._packages.entry_pages)
        ]
        return publishing or [self.manuals.setdefault(home, Deployment((), home))]

    def place_all(self) -> list[Placement]:
        placed = [
            placement
            for deployment in self._deployments
            for route in deployment.routes
            for placement in self._declared(deployment, route)
        ]
        rendered = {file for placement in placed if not placement.client_side for file in placement.files}
        for path in self._documents.templates.paths:
            is_part = path in self._documents.included and not php.stands_alone(self._project, path)
            if path not in rendered and not is_part and path.lower().endswith(PAGE_SUFFIXES):
                placed += self._static(path)
        placed += [
            placement for path in self._linked(placed) if path not in rendered for placement in self._static(path)
        ]
        articles = self._documents.templates.articles
        placed += [placement for path in articles if path not in rendered for placement in self._article(path)]
        return [*placed, *self._fallbacks(placed)]

    def _linked(self, placed: Sequence[Placement]) -> list[str]:
        """Return pages that were skipped for a folder's name, and that a link or a frame of another page leads to."""
        skipped = {path for path in self._project.skipped if path.lower().endswith((".html", ".htm"))}
        found: set[str] = set()
        static_files = {file for placement in placed if not placement.declared_at for file in placement.files}
        for file in static_files if skipped else ():
            for address in re.findall(_LOCAL_ADDRESS, self._project.read(file).text):
                roots = lineage(folder_of(file)) if address.startswith("/") else [folder_of(file)]
                found.update(join(root, address + ending) for root in roots for ending in ("", "/index.html", ".html"))
        return sorted(found & skipped)

    def _article(self, path: str) -> Iterator[Placement]:
        """Place an article. One whose built page a server would not find is left to be judged under every policy."""
        route = self._documents.templates.articles[path].route
        for deployment in self.owners(path):
            if route and deployment.get(route).status not in _NOT_SERVED:
                yield Placement(deployment, route, (path,))

    def _declared(self, deployment: Deployment, route: Route) -> Iterator[Placement]:
        files = list(route.files)
        for name in route.templates:
            if found := self._documents.templates.find(name, route.span.path):
                files.append(found)
            elif not (self._packages.entry_pages and name.endswith(_BUILT_ENTRY_PAGES)):
                remedy = "name the file under `sites: routes`"
                self._project.note(Unchecked.at(route.span, missing_template(name), remedy))
        shell = self._packages.entry_pages.get(self._packages.of(route.span.path)) if route.client_side else None
        for spelling in (route.path, route.path.rstrip("/") if route.path.endswith("/") else f"{route.path}/"):
            path = sample_path(spelling)
            if route.client_side or (deployment.get(path).status not in _NOT_SERVED and deployment.passes_on(path)):
                yield Placement(
                    deployment,
                    spelling,
                    tuple(files),
                    route.span,
                    route.client_side,
                    shell,
                    route.sensitive,
                    route.is_assumed,
                )
                return

    def _static(self, path: str) -> Iterator[Placement]:
        # Neither of these is ever sent as it is.
        if "WEB-INF/" in path or any(is_within(path, theme) for theme in self._themes):
            return
        if path.lower().endswith(".php") and not php.is_page(self._project, path):
            return
        is_entry = path == self._packages.entry_pages.get(self._packages.of(path))
        for deployment in self.owners(path):
            addresses = [
                f"{prefix.rstrip('/')}/{path[len(folder) :].lstrip('/')}"
                for folder in lineage(folder_of(path))
                for mounting, prefix in self._mounted.get(folder, ())
                if mounting is deployment and self._is_page_of(path, folder)
            ]
            if is_entry and not addresses:
                addresses = ["/index.html"]
            elif not addresses and not deployment.hosts and self._is_page_of(path, deployment.folder):
                addresses = [_likely_address(path, deployment.folder)]
            if path.lower().endswith(".php") and self._project.learn(path, markup.is_only_code):
                addresses = list(filter(is_page_path, addresses))
            if route := self._route_of(path, addresses, deployment):
                yield Placement(deployment, route, (path,))

    def _is_page_of(self, path: str, root: str) -> bool:
        """Return whether a file under a root is a page.

        A whole package taken as a document root also holds templates and components.
        """
        if root not in self._at_home:
            return True
        stem = path.rpartition(".")[0]
        folders = path[len(root) :].lower().split("/")[:-1]
        is_template = any(folder in TEMPLATE_FOLDERS or holds_mail(folder) for folder in folders)
        return not is_template and not (f"{stem}.ts" in self._project.files and not self._is_document(path))

    def _is_document(self, path: str) -> bool:
        return markup.is_document(self._project.read(path))

    def _route_of(self, path: str, addresses: Sequence[str], deployment: Deployment) -> str | None:
        """Return the route of a file.

        Of the spellings that serve a file, the one that the config has a rule for is the one in use.
        """
        spellings = [spelling for address in addresses for spelling in _spellings(address)]
        named_first = sorted(spellings, key=lambda spelling: spelling not in self._probes[deployment])
        for candidates, surely in ((named_first, True), (spellings, False)):
            for spelling in candidates:
                if _sends(deployment.get(spelling), path, surely):
                    return spelling
        return None

    def _fallbacks(self, placed: Sequence[Placement]) -> Iterator[Placement]:
        """Yield the routes that only a config names, such as `/login` rewritten to a file or to an application."""
        known = {(placement.deployment, placement.path.rstrip("/")) for placement in placed}
        for deployment, probes in self._probes.items():
            for path in sorted(probes):
                if (deployment, path.rstrip("/")) in known or not classify(path, (), self._project.settings)[0]:
                    continue
                response = deployment.get(path)
                other_path = f"{ANY_OTHER_PATH}/" if path.endswith("/") else ANY_OTHER_PATH
                if _is_like(response, deployment.get(other_path)):
                    continue  # every path gets this answer, so the mention does not make it a page
                if response.status == 200 and response.file and markup.is_markup(response.file):
                    known.add((deployment, path.rstrip("/")))
                    yield Placement(deployment, path, (response.file,))


def _sends(response: Response, file: str, surely: bool) -> bool:
    return response.status not in _NOT_SERVED and response.file == (file if surely else None)


def _is_like(response: Response, other: Response) -> bool:
    return response.file == other.file and policy_values(response) == policy_values(other)


def _spellings(address: str) -> list[str]:
    address = quote(address, safe="/@!$&'()*+,;=", errors="surrogateescape")
    bare = address.rpartition(".")[0]
    if bare.endswith("/index"):
        folder = bare.removesuffix("index")
        return [folder, address, *([folder[:-1]] if folder != "/" else [])]
    return [address, bare, f"{bare}/"]


def _likely_address(path: str, package: str) -> str:
    """Return a likely address for a file. Without a config, the route only names the page and resolves its links."""
    roots = (folder for folder in lineage(folder_of(path)) if folder.rpartition("/")[2] in PUBLIC_FOLDERS)
    root = next((folder for folder in roots if is_within(folder, package)), package)
    return "/" + path[len(root) :].lstrip("/")
