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
        it[: sign.start()]: name for name, each in _SIGNS.items() for it in project.paths if (sign := each.search(it))
    }
    manifests = (it for it in project.named("composer.json") if project.mentions(it, b'"laravel/framework"'))
    found |= {folder_of(it): "laravel" for it in manifests if it.replace("composer.json", "routes/web.php") in paths}
    packages = Packages(project)
    loose = [it for it in (*paths, *project.named("style.css")) if not any(is_within(it, each) for each in found)]
    extending = [it for it in loose if project.learn(it, _extends_wordpress)]
    found |= {packages.of(folder_of(it)): "wordpress" for it in extending}
    found = {it: name for it, name in found.items() if not (name == "wordpress" and _is_inner(it, found))}
    loose = [it for it in paths if not any(is_within(it, each) for each in found)]
    plain = {packages.of(folder_of(it)): "plain" for it in loose}
    return {it: name for it, name in plain.items() if not _is_inner(it, plain)} | found


@fact
def _extends_wordpress(data: bytes) -> bool:
    return any(word in data[:1000] for word in (b"Plugin Name:", b"Plugin name:", b"Theme Name:"))


def _is_inner(folder: str, others: dict[str, str]) -> bool:
    """A library, a theme or a plugin may have a manifest of its own."""
    return any(it != folder and is_within(folder, it) and others[it] == others[folder] for it in others)
