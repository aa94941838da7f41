"""This module finds pages of a file router that only send the visitor elsewhere, and so never become a document."""

from __future__ import annotations

import re

from embedlint.core.memo import kept_on_owner
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.project.files import Project

_REDIRECT = re.compile(
    r"(?:\bAstro\.|(?<![\w.]))(?:redirect|permanentRedirect|navigateTo)\(|\bredirect:\s*\{\s*(?:destination|permanent)"
)
# Markup, or a component that is written elsewhere.
_MAY_RENDER = re.compile(r"(?m)/>|</(?!script)|\bcreateElement\b|\bas default\b|export default \w+(?:\(\w+\))?;?\s*$")


@kept_on_owner
def only_redirects(project: Project, page: str) -> bool:
    """Return whether a page's file redirects and holds no markup that it could show instead."""
    text = project.read(page).text if page.endswith(MODULE_SUFFIXES) else ""
    return bool(_REDIRECT.search(text)) and not _MAY_RENDER.search(text)
