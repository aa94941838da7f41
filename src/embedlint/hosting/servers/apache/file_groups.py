"""This module works out which Apache files run together, and where .htaccess files have their document root."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from embedlint.core.groups import grouped
from embedlint.core.source import decode
from embedlint.hosting.servers.apache.config import ApacheConfig
from embedlint.hosting.servers.apache.loader import ApacheFile
from embedlint.hosting.servers.deployed_paths import DeployedPaths
from embedlint.hosting.servers.includes import separate
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

_ROOT_NAMES = ("public", "public_html", "www", "htdocs", "httpdocs", "html", "web", "webroot", "docroot", "static")
# An .htaccess file that only shuts visitors out says nothing about how a site is served.
_SERVES_PAGES = re.compile(r"(?im)^[ \t]*(?:Header|RewriteRule|FallbackResource)[ \t]")


def group_files(files: list[ApacheFile]) -> Iterator[ApacheConfig]:
    mains = [file for file in files if file.is_whole]
    sites = [file for file in files if not file.is_whole and _has_site(file)]
    common = [file for file in files if not file.is_whole and not _has_site(file)]
    homes = grouped((site.deployment.home, site) for site in sites)
    for main in mains:
        yield ApacheConfig(main.deployment, [main])
    for home, neighbours in homes.items():
        shared = [file for file in common if file.deployment.home == home and file.is_drop_in]
        for together in separate(neighbours, _claims):
            yield ApacheConfig(together[0].deployment, shared + together)
    if not mains and not sites:
        # With no server in the project, a snippet is taken to be included by a stock one.
        setting = [file for file in common if any(directive.name == "header" for directive in file.body)]
        yield from [ApacheConfig(setting[0].deployment, setting)] if setting else []


def _has_site(file: ApacheFile) -> bool:
    is_broken = any(directive.gap and "<virtualhost" in directive.span.source.text.lower() for directive in file.body)
    return is_broken or any(directive.name in ("<virtualhost", "documentroot") for directive in file.body)


def _claims(file: ApacheFile) -> set[str]:
    hosts = [directive for directive in file.body if directive.name == "<virtualhost"]
    return {f"{[name.first for name in host.named('servername')]} {host.first}" for host in hosts} or {""}


def shared_hosting(project: Project, access_files: list[str]) -> Iterator[ApacheConfig]:
    """Yield a config for the .htaccess files that no server config of the project reaches."""
    roots: list[str] = []
    for path in sorted(access_files, key=lambda path: path.count("/")):
        if not any(is_within(path, root) for root in roots) and _SERVES_PAGES.search(decode(project.data(path))):
            deployment = DeployedPaths(project, path)
            roots.append(_root_of(project, folder_of(path), deployment.package))
            top = join(roots[-1], ".htaccess")
            yield ApacheConfig(DeployedPaths(project, top) if top in project.files else deployment, [], roots[-1])


def _root_of(project: Project, folder: str, package: str) -> str:
    above = [parent for parent in lineage(folder) if is_within(parent, package)]
    named = [parent for parent in above if posixpath.basename(parent) in _ROOT_NAMES]
    indexed = [
        parent for parent in above if any(join(parent, name) in project.files for name in ("index.html", "index.php"))
    ]
    return [*named, *reversed(indexed), folder][0]
