"""This module finds the files that a platform serves, though the folder it publishes is often built and absent."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property
from urllib.parse import quote, unquote

from embedlint.core.headers import Header
from embedlint.core.source import Span
from embedlint.data.frameworks import ASTRO, FRAMEWORKS, NEXT, NUXT, SVELTEKIT
from embedlint.hosting.common.interface import Mount
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import SAMPLE_SEGMENT
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.packages import first_script, uses
from embedlint.project.paths import folder_of, is_within, join, lineage

COPIED_FOLDERS = ("public", "static", "wwwroot")  # whose files a build copies to the top of the site
_PACKAGE_FILES = ("package.json", "netlify.toml", "wrangler.toml", "wrangler.json", "wrangler.jsonc", "hugo.toml")


class Rendering(Enum):
    """This says where a framework's pages come from."""

    BUILD = auto()
    SERVER = auto()
    EITHER = auto()


def package_of(project: Project, folder: str) -> str:
    """Return the package that a config in `folder` belongs to."""
    for above in list(lineage(folder))[:3]:
        is_source = above == folder or folder.rpartition("/")[2] in (*COPIED_FOLDERS, "src", "assets", "dist")
        if is_source and any(join(above, name) in project.files for name in _PACKAGE_FILES):
            return above
    return folder_of(folder) if folder.rpartition("/")[2] in COPIED_FOLDERS else folder


class Published:
    def __init__(self, project: Project, package: str, folder: str | None) -> None:
        """Find the published files. `folder` is the one that the config publishes, if it names one."""
        self.project, self.package = project, package
        self.named = folder
        self.built = folder is not None and not self._is_checked_in(folder)
        if folder is not None and not self.built:
            self.roots = [folder]
            return
        self.roots = [root for name in COPIED_FOLDERS if (root := join(package, name)) in project.folders]
        has_entry = join(package, "index.html") in project.files  # as Vite has it
        if has_entry or not (self.roots or self.built or self.rendering):
            self.roots.append(package)
        elif join(package, "src/index.html") in project.files:  # as Angular has it
            self.roots.append(join(package, "src"))

    def _is_checked_in(self, folder: str) -> bool:
        return any(is_within(path, folder) for path in self.project.paths)

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return tuple(Mount(root) for root in self.roots)

    def file(self, path: str) -> str | None:
        for index, root in enumerate(self.roots):
            file = f"{root}{unquote(path)}".removeprefix("/")
            if file in self.project.files and not any(is_within(file, copied) for copied in self.roots[:index]):
                return file
        return None

    def page(self, path: str, clean: bool = True) -> str | None:
        """Return the file that answers a path: the file itself, its index, or with `clean` its `.html`."""
        bare = path.rstrip("/")
        others = [f"{bare}/index.html", *([f"{bare}.html"] if clean else [])]
        return next(filter(self.file, [path, *(others if path.endswith("/") else others[::-1])]), None)

    @property
    def may_hide_pages(self) -> bool:
        """Return whether a build or a framework makes pages that are no files of the project."""
        return bool(self.rendering) or (self.built and not self.file("/index.html"))

    @cached_property
    def rendering(self) -> Rendering | None:
        """Return how pages are rendered, or `None` when there is no framework that can render on a server."""
        manifest = self.project.data(join(self.package, "package.json"))
        if uses(self.project, self.package, NEXT):
            if re.search(rb"""output\s*:\s*["']export""", self._config("next") or b"") or b"next export" in manifest:
                return Rendering.BUILD
            return Rendering.SERVER if b"@opennextjs/cloudflare" in manifest else Rendering.EITHER
        if (config := self._config("astro")) is not None:
            if re.search(rb"""output\s*:\s*["']server""", config):
                return self._unless_prerendered(Rendering.SERVER)
            return self._unless_prerendered(Rendering.BUILD) if b"adapter" in config else Rendering.BUILD
        if b"adapter" in (config := self._config("svelte") or self._config("vite") or b"") and b"sveltejs" in config:
            return Rendering.BUILD if b"adapter-static" in config else self._unless_prerendered(Rendering.SERVER)
        if (config := self._config("nuxt")) is not None:
            return Rendering.BUILD if re.search(rb'"build":\s*"nux[it] generate', manifest) else Rendering.EITHER
        others = (
            framework
            for framework in FRAMEWORKS
            if framework.renders_on_server and framework not in (ASTRO, SVELTEKIT, NUXT)
        )
        return Rendering.EITHER if any(uses(self.project, self.package, other) for other in others) else None

    def rendering_of(self, path: str) -> Rendering | None:
        """Return where one page comes from. In Astro, each page's own file can opt out of the site's default."""
        config = self._config("astro")
        pages = (join(self.package, f"src/pages{path.rstrip('/')}{ending}") for ending in (".astro", "/index.astro"))
        page = next((page for page in pages if page in self.project.files), None)
        if self.rendering is not Rendering.EITHER or config is None or page is None:
            return self.rendering
        stated = self.project.learn(page, found_in, rb"(?m)^\s*export\s+const\s+prerender\s*=\s*(\w+)")
        default = "false" if re.search(rb"""output\s*:\s*["']server""", config) else "true"
        return {"true": Rendering.BUILD, "false": Rendering.SERVER}.get(next(iter(stated), default), Rendering.EITHER)

    def _config(self, name: str) -> bytes | None:
        path = first_script(self.project, self.package, f"{name}.config")
        return self.project.data(path) if path else None

    def _unless_prerendered(self, default: Rendering) -> Rendering:
        pages = [path for path in self.project.paths if is_within(path, join(self.package, "src"))]
        sources = [path for path in pages if path.endswith((".js", ".ts", ".astro"))]
        return Rendering.EITHER if any(self.project.mentions(path, b"prerender") for path in sources) else default


def clean_url(page: str, trailing_slash: bool | None) -> str:
    """Return the address of a file without `.html`. With `None` for `trailing_slash`, only a folder has the slash."""
    if not page.endswith(".html"):
        return page
    is_index = page.endswith("/index.html")
    bare = page.removesuffix("/index.html" if is_index else ".html")
    has_slash = is_index if trailing_slash is None else trailing_slash
    return f"{bare}/" if has_slash or not bare else bare


def same_path(one: str, other: str) -> bool:
    return quote(unquote(one)) == quote(unquote(other))


def withhold(ledger: Ledger, headers: list[Header], rendering: Rendering, path: str, by: Span | None) -> None:
    """Withhold the headers from a page that is no file, on a platform that puts them on static files only."""
    for header in headers:
        if rendering is Rendering.EITHER:
            reason = "the platform sends this only if the page is rendered at build time"
            ledger.doubt(header.key, header.span, reason, "set the header in the application")
        elif ledger.status == 200 and SAMPLE_SEGMENT not in path and not ledger.get(header.key):
            ledger.lose(header, "the platform adds headers to static files only, and a function sends this page", by)


def doubt_alias(ledger: Ledger, here: list[Header], at_clean_url: list[Header]) -> None:
    """Doubt the headers of `/login.html` where `/login` is the same page, and the one that people are likely to be
    sent to.
    """
    for header in at_clean_url:
        if header not in here:
            ledger.doubt(header.key, header.span, "this covers the page's address without `.html` only")
