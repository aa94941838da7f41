"""PHP: plain pages, Laravel, Symfony and WordPress. Each holds a `runtime`, which models the request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from importlib import import_module

from embedlint.hosting.common.interface import Host
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within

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
    found = {
        path[: sign.start()]: name
        for name, pattern in _SIGNS.items()
        for path in project.paths
        if (sign := pattern.search(path))
    }
    manifests = (path for path in project.named("composer.json") if project.mentions(path, b'"laravel/framework"'))
    found |= {
        folder_of(path): "laravel" for path in manifests if path.replace("composer.json", "routes/web.php") in paths
    }
    packages = Packages(project)
    loose = [
        path for path in (*paths, *project.named("style.css")) if not any(is_within(path, folder) for folder in found)
    ]
    extending = [path for path in loose if project.learn(path, _extends_wordpress)]
    found |= {packages.of(folder_of(path)): "wordpress" for path in extending}
    found = {folder: name for folder, name in found.items() if not (name == "wordpress" and _is_inner(folder, found))}
    loose = [path for path in paths if not any(is_within(path, folder) for folder in found)]
    plain = {packages.of(folder_of(path)): "plain" for path in loose}
    return {folder: name for folder, name in plain.items() if not _is_inner(folder, plain)} | found


@fact
def _extends_wordpress(data: bytes) -> bool:
    """The plugins of YOURLS start with the same comment."""
    has_comment = any(word in data[:1000] for word in (b"Plugin Name:", b"Plugin name:", b"Theme Name:"))
    return has_comment and b"yourls_" not in data.lower()


def _is_inner(folder: str, others: dict[str, str]) -> bool:
    """A library, a theme or a plugin may have a manifest of its own."""
    return any(other != folder and is_within(folder, other) and others[other] == others[folder] for other in others)
