"""Find PHP applications: plain pages, Laravel, Symfony and WordPress."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module

from embedlint.hosting.common.interface import Host
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within, join

# The module for an application, by a file below its folder.
_SIGNS = {
    "laravel": re.compile(r"(?:^|/)(?:app/Http/Kernel\.php|artisan)$"),
    "symfony": re.compile(r"(?:^|/)config/(?:bundles\.php|services\.ya?ml)$"),
    "wordpress": re.compile(r"(?:^|/)(?:wp-content/|app/(?=mu-plugins/|themes/[^/]+/style\.css)|wp-login\.php)"),
}


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    """A file belongs to the nearest application above it."""
    paths = [path for path in project.ending(".php", ".inc", ".phtml") if not path.endswith(".blade.php")]
    for folder, module in sorted(_applications(project, paths).items(), reverse=True):
        own = [path for path in paths if is_within(path, folder)]
        paths = [path for path in paths if not is_within(path, folder)]
        if own:
            with project.contained(own[0]):
                yield from import_module(f"{__name__}.{module}").discover(project, own, folder)


def _applications(project: Project, paths: Sequence[str]) -> dict[str, str]:
    """Return the module for each application, by its folder."""
    found: dict[str, str] = {}

    def unclaimed(candidates: Iterable[str]) -> list[str]:
        return [path for path in candidates if not any(is_within(path, folder) for folder in found)]

    for name, pattern in _SIGNS.items():
        found |= {path[: sign.start()]: name for path in project.paths if (sign := pattern.search(path))}
    for path in project.named("composer.json"):
        if project.mentions(path, b'"laravel/framework"') and join(folder_of(path), "routes/web.php") in paths:
            found[folder_of(path)] = "laravel"
    packages = Packages(project)
    for path in unclaimed([*paths, *project.named("style.css")]):
        if project.learn(path, _extends_wordpress):
            found[packages.of(folder_of(path))] = "wordpress"
    found = {folder: name for folder, name in found.items() if not (name == "wordpress" and _is_inner(folder, found))}
    plain = {packages.of(folder_of(path)): "plain" for path in unclaimed(paths)}
    return {folder: name for folder, name in plain.items() if not _is_inner(folder, plain)} | found


@fact
def _extends_wordpress(data: bytes) -> bool:
    """The plugins of YOURLS start with the same comment."""
    has_comment = any(word in data[:1000] for word in (b"Plugin Name:", b"Plugin name:", b"Theme Name:"))
    return has_comment and b"yourls_" not in data.lower()


def _is_inner(folder: str, others: dict[str, str]) -> bool:
    """A library, a theme or a plugin may have a manifest of its own."""
    return any(other != folder and is_within(folder, other) and others[other] == others[folder] for other in others)
