"""Django and django-csp put a nonce into the policy only if the response asked for one."""

from __future__ import annotations

from collections.abc import Sequence

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.project.facts import found_in
from embedlint.project.files import Project

_ASKS_FOR_NONCE = (b"csp_nonce", b"get_nonce", b"{% script", b"{%script")
_TEMPLATE_ENDINGS = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".djhtml")
_INCLUDED = rb"""\{%-?\s*(?:extends|include)\s+["']([^"']+)"""


def uses_nonce(project: Project, templates: Sequence[str]) -> bool | None:
    """Return whether the page with these templates asks for the nonce, or `None` if only other code is seen to."""
    if not _files_asking(project):
        return False
    names = list(templates)
    for name in names:
        for path in templates_by_name(project).get(name, ()):
            if path in _files_asking(project):
                return True
            names += [included for included in project.learn(path, found_in, _INCLUDED) if included not in names]
    return None


@kept_on_owner
def _files_asking(project: Project) -> set[str]:
    return {path for path in project.ending(".py", *_TEMPLATE_ENDINGS) if project.mentions(path, *_ASKS_FOR_NONCE)}


@kept_on_owner
def templates_by_name(project: Project) -> dict[str, list[str]]:
    return grouped((path.partition("templates/")[2], path) for path in project.ending(*_TEMPLATE_ENDINGS))
