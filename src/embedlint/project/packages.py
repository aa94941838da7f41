"""This module finds the packages of a repository, which keep the sites of a monorepo apart."""

from __future__ import annotations

import re

from embedlint.data.frameworks import Framework
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_MANIFESTS = (
    "package.json",
    "pyproject.toml",
    "manage.py",
    "Gemfile",
    "composer.json",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Cargo.toml",
    "mix.exs",
)
# Where Vite, Create React App and Angular keep the page that the build publishes at `/`.
_ENTRY_PAGES = ("index.html", "public/index.html", "src/index.html")
_SCRIPT_ENDINGS = (".js", ".mjs", ".ts", ".mts", ".cjs", ".cts")
_NATIVE_APPLICATION = rb'"(?:electron|react-native|expo|@tauri-apps/cli|@types/vscode)"\s*:'


class Packages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.entry_pages: dict[str, str] = {}  # by package
        for manifest in project.named("package.json"):
            pages = (manifest.removesuffix("package.json") + page for page in _ENTRY_PAGES)
            if entry := next((page for page in pages if page in project.files), None):
                self.entry_pages[folder_of(manifest)] = entry
        folders = map(folder_of, [*project.named(*_MANIFESTS), *project.ending(".csproj")])
        packages = [folder for folder in folders if folder in self.entry_pages or not _is_theme(folder)]
        manifests = (path for path in project.named("manifest.json") if project.mentions(path, b'"manifest_version"'))
        self._extensions = {re.sub(r"(^|/)(public|src|static)$", "", folder_of(path)) for path in manifests}
        # GitHub Pages publishes such a folder, so an application around it does not send its pages.
        manuals = (folder_of(path) for path in project.named("CNAME", ".nojekyll") if folder_of(path) == "docs")
        self.folders = frozenset((*packages, *filter(None, self._extensions), *manuals))

    def is_browser_extension(self, path: str) -> bool:
        """Return whether a file is in a browser extension, whose pages no server sends.

        One at the root may share the repository with a site, so it does not count.
        """
        return any(folder in self._extensions for folder in lineage(folder_of(path)) if folder)

    def is_native_application(self, folder: str) -> bool:
        """Return whether a folder is in a desktop or mobile application. One at the root may be a site too."""
        package = self.of(folder)
        return bool(package) and self._project.matches(join(package, "package.json"), _NATIVE_APPLICATION)

    def of(self, folder: str) -> str:
        """Return the package that a folder is in, or else the root."""
        return next((above for above in lineage(folder) if above in self.folders), "")


def _is_theme(folder: str) -> bool:
    """Return whether a folder is a theme. Its manifest only builds assets, and the site above serves its pages."""
    return folder_of(folder).rpartition("/")[2] == "themes"


def npm_package_of(project: Project, path: str) -> str:
    """Return the nearest folder above a file that has a package.json, or else the root."""
    return next((above for above in lineage(folder_of(path)) if join(above, "package.json") in project.files), "")


def first_script(project: Project, folder: str, *stems: str) -> str | None:
    """Return the first existing script with one of these names."""
    paths = (join(folder, stem + ending) for stem in stems for ending in _SCRIPT_ENDINGS)
    return next((path for path in paths if path in project.files), None)


def version_of(project: Project, package: str, dependency: str) -> str | None:
    """Return the range that package.json asks for, or `None` when it does not list the dependency."""
    name = re.escape(dependency) + (r"[\w.-]+" if dependency.endswith("/") else "")
    found = re.search(rf'"{name}"\s*:\s*"([^"]*)'.encode(), project.data(join(package, "package.json")))
    return found[1].decode("latin-1") if found else None


def uses(project: Project, package: str, framework: Framework) -> bool:
    has_config = framework.config and first_script(project, package, framework.config)
    return bool(has_config) or any(version_of(project, package, name) is not None for name in framework.dependencies)
