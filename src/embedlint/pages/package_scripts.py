"""This module finds the scripts that a package adds to the page that uses it."""

from __future__ import annotations

from embedlint.core.content import Loader, PackageUse, Script
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.data.vendors import applies, package_use
from embedlint.data.vendors.entry import Use
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.versions import Ecosystem, dependency_version


def scripts_of(item: PackageUse, project: Project) -> tuple[Script, ...]:
    """Return the scripts of one use. Most packages take a nonce as an option, so each may or may not have one."""
    _, use = package_use(item.package, item.name)
    span, urls = item.span, use.scripts
    if not urls or not is_in_effect(use, span, project):
        return ()
    if use.scripts_since:
        version = major_version(item, project) or 0
        urls = next((later for major, later in use.scripts_since.items() if version >= major), urls)
    return tuple(
        Script(span, Text(url, span), Loader.ELEMENT, nonce=Text(HOLE, span), conditional=True, added_by=item.package)
        for url in urls.split()
    )


def major_version(item: PackageUse, project: Project) -> int | None:
    version = dependency_version(project, folder_of(item.span.path), Ecosystem.NPM, item.package)
    return version[0] if version else None


def is_in_effect(use: Use, span: Span, project: Project) -> bool:
    """Return false where an option, in the same file or in any other, makes the vendor's code work in another way."""
    is_reconfigured = use.unless_anywhere and _any_script_matches(project, use.unless_anywhere)
    return applies(use, span.source) and not is_reconfigured


@kept_on_owner
def _any_script_matches(project: Project, pattern: str) -> bool:
    return any(project.matches(path, pattern.encode()) for path in project.ending(*MODULE_SUFFIXES))
