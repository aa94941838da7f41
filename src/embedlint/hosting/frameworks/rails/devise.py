"""List the pages that Devise's `devise_for` draws, which depend on the modules of the model."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from embedlint.interp.generic.symbols import Symbols

_SESSION_MODULE = r"\b(?!saml|cas|jwt|token|remote)\w+_authenticatable\b"


class DevisePage(NamedTuple):
    module: str  # a pattern for the model's module that brings the page
    controller: str
    segments: tuple[str, ...]  # each can be renamed in `path_names`
    action: str
    name: str  # of the route, with `{}` for the resource


_PAGES = (
    DevisePage(_SESSION_MODULE, "sessions", ("sign_in",), "new", "new_{}_session"),
    DevisePage(r"\bregisterable\b", "registrations", ("registration", "sign_up"), "new", "new_{}_registration"),
    DevisePage(r"\bregisterable\b", "registrations", ("registration", "edit"), "edit", "edit_{}_registration"),
    DevisePage(r"\brecoverable\b", "passwords", ("password", "new"), "new", "new_{}_password"),
    DevisePage(r"\brecoverable\b", "passwords", ("password", "edit"), "edit", "edit_{}_password"),
)


def pages_of(symbols: Symbols, model_name: str) -> list[DevisePage]:
    """Return the pages for a model. If its modules cannot be read from it, any that the project names count."""
    model = symbols.exactly(model_name)
    lineage = model.lineage if model else []
    code = _without_comments(part.span.text for kind in lineage for part, _ in kind.parts)
    if re.search(r"\bdevise[ (]", code) and not re.search(r"\bdevise\b[^\n]*\*(?![%\[])", code):
        return [page for page in _PAGES if re.search(page.module, code)]
    code = _without_comments(symbols.project.read(path).text for path in symbols.paths_mentioning(b"devise"))
    if re.search(_SESSION_MODULE, code):
        return [page for page in _PAGES if re.search(page.module, code)]
    return [page for page in _PAGES if re.search(page.module, code) or page.controller != "registrations"]


def _without_comments(texts: Iterable[str]) -> str:
    return re.sub(r"#(?!\{).*", "", "\n".join(texts))
