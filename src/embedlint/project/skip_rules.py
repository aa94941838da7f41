"""This module recognises files that look like a site's own and are not: tests, other people's code and build output."""

from __future__ import annotations

import re
from collections.abc import Collection, Container, Iterable

from embedlint.project.paths import folder_of, join, lineage

_FOLDERS = re.compile(
    r"""(?x) node_modules | bower_components | jspm_packages | site-packages | \.?venv | vendors? | third[_-]party
    | tests? | __tests__ | spec | e2e | cypress | playwright(-report)? | testdata | test[_-](data|utils|fixtures)
    | (unit|integration|e2e|smoke|functional|acceptance)[_-]?tests?
    | (__)?(fixtures|mocks|snapshots)(__)? | mockups | coverage | htmlcov | storybook-static | .+_files
    | \.(storybook|next|nuxt|output|svelte-kit|astro|angular|sanity|vercel|netlify|wrangler|cache|yarn|tox|github)
    | \.(devcontainer|ddev|lando) | .+\.inlang
    | \.(idea|vscode|agents?|claude|codex|cursor|gemini|kiro|opencode|windsurf|playwright-mcp)"""
)
_FILES = re.compile(
    r"""(?x) [.-](test|test-d|spec|e2e|cy|stories|mock|min|bundle|chunk)\.[cm]?[jt]sx?$ | \.d\.[cm]?ts$
    | ^(test_.*|.*_test|tests|conftest)\.(py|go|rb)$ | _spec\.rb$ | Tests?\.(php|java|kt|cs)$
    | ^(setupTests|(jest|vitest|test)[.-]setup)\."""
)
# These only refine what a manifest says, so one that is too large to read hides nothing.
LOCK_FILES = (
    *("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "poetry.lock", "uv.lock", "pdm.lock"),
    *("Pipfile.lock", "Gemfile.lock", "composer.lock", "packages.lock.json", "gradle.lockfile"),
)
_BUILT = frozenset({"dist", "build", "out", "_site", "target"})
_STATIC = frozenset({"static", "public", "assets", "wwwroot"})
_BUILDERS = ("package.json", "pyproject.toml", "Gemfile", "_config.yml", "pom.xml", "Cargo.toml", "Makefile")
# Below these, a folder's name is a part of a route: `app/vendor/login` is a page.
_ROUTED = frozenset({"app", "pages", "routes", "views", "templates"})
_ROUTE_FILE = re.compile(r"(.*/)?(?:app|routes)/(?=(?:.*/)?(?:page\.(?:[jt]sx?|mdx)|\+page\.svelte)$)")
_PAGE_ROUTERS = tuple(f"{name}.config.{ending}" for name in ("next", "nuxt", "astro") for ending in ("js", "mjs", "ts"))
_COVERAGE_REPORT = (
    *("lcov.info", "lcov-report/index.html", "prettify.js", "clover.xml", "coverage-final.json", "status.json"),
    *(".resultset.json", ".last_run.json", "dashboard.html", "gcov.css"),
)


def is_skipped_file(name: str) -> bool:
    return bool(_FILES.search(name))


def skipped_folders(folders: Iterable[str], files: Collection[str]) -> set[str]:
    """Return the folders that are skipped by default, with all those below them."""
    pages = (path for path in files if "page." in path)
    routes = {
        folder
        for path in pages
        if (root := _ROUTE_FILE.match(path))
        for folder in lineage(folder_of(path))
        if len(folder) > root.end()
    }
    skipped: set[str] = set()
    for folder in sorted(folders):
        if folder_of(folder) in skipped or (folder not in routes and _is_skipped(folder, files)):
            skipped.add(folder)
    return skipped


def _is_skipped(folder: str, files: Container[str]) -> bool:
    """Judge the last name of `folder` only."""
    *parents, name = folder.split("/")
    if name not in _BUILT and not _FOLDERS.fullmatch(name):
        return not _STATIC.isdisjoint(parents) and _is_copied_package(folder, files)
    # Without something beside it that builds it, `dist` is the site itself.
    is_built = any(join(folder_of(folder), builder) in files for builder in _BUILDERS)
    if name in _BUILT:
        return is_built
    if name == "coverage":
        return is_built or any(f"{folder}/{file}" in files for file in _COVERAGE_REPORT)
    if name.endswith("_files"):  # what a browser saves beside a page
        return any(folder.removesuffix("_files") + ending in files for ending in (".html", ".htm"))
    if name.startswith("vendor"):
        return _ROUTED.isdisjoint(parents)
    return not (name.isalnum() and _holds_pages(folder, files))


def _is_copied_package(folder: str, files: Container[str]) -> bool:
    licences = ("LICENSE", "LICENSE.md", "LICENSE.txt")
    return f"{folder}/package.json" in files and any(f"{folder}/{name}" in files for name in licences)


def _holds_pages(folder: str, files: Container[str]) -> bool:
    parent = folder_of(folder).rpartition("/")[2]
    if parent in ("views", "templates") or (parent in ("public", "static") and f"{folder}/index.html" in files):
        return True
    package = re.match(r"(.*?/)??(?:src/|app/)?pages/", folder)
    return bool(package) and any(f"{(package and package[1]) or ''}{config}" in files for config in _PAGE_ROUTERS)
