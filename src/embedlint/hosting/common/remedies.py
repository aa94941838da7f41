"""This module words what to put in .embedlint.yaml so that an unknown header becomes known."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.source import Span

STATE_THE_HEADERS = "state the site's `headers` under `sites` in .embedlint.yaml"

# As a shell, a template or Caddy reads a variable.
_READ = r"\$\{?([A-Z_][A-Z_0-9]*)\b|\{\{-?\s*([\w.]+)|\{env\.(\w+)"
_MAX_NAMED = 3


def state_for_site(setting: str, folder: str) -> str:
    """Return the remedy of stating something for the site of one package."""
    site = f"the site with `folder: {folder}`" if folder else "the site"
    return f"state {setting} for {site} under `sites` in .embedlint.yaml"


def remedy_for(span: Span) -> str:
    """Return the remedy for a line of a server's config, which names the variables that it reads."""
    return remedy_naming("".join(groups) for groups in re.findall(_READ, span.text))


def remedy_naming(variables: Iterable[str]) -> str:
    names = [f"`{name}`" for name in dict.fromkeys(variables)]
    if not names:
        return STATE_THE_HEADERS
    return f"give {' and '.join(names[:_MAX_NAMED])} a value under `variables` in .embedlint.yaml"
