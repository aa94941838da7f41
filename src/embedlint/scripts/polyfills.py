"""This module finds polyfills, which supply parts of the WebMCP API that browsers have removed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from embedlint.core.content import Api, Item, OldApi, RemovedUse, Tool
from embedlint.data.libraries import POLYFILLS

VersionOf = Callable[[str], tuple[int, ...] | None]  # takes a package's name

_DEFINES = (
    r"""navigator\b[^;\n=]{0,40}\.modelContext\s*(?:\?\?|\|\|)?=[^=]"""
    r"""|defineProperty\(\s*[\w.]*[nN]av[\w.]*\s*,\s*["'`]modelContext"""
)
# A project's own stand-in must hand its tools to the current API, or to an extension or a server.
_REACHES_AN_AGENT = r"\bdoc(?:ument)?\b[^;\n]{0,60}modelContext|postMessage|WebSocket|Transport"
_NEEDED_BY_API = {Api.NAVIGATOR: OldApi.NAVIGATOR, Api.PROVIDE_CONTEXT: OldApi.PROVIDE_CONTEXT}


def supplied_parts(texts: Iterable[str], version_of: VersionOf = lambda package: (0,)) -> frozenset[OldApi]:
    """Return the old parts of the API that these files supply. Without versions, a polyfill may supply them all."""
    parts: set[OldApi] = set()
    for text in texts:
        if "modelContext" in text and re.search(_DEFINES, text) and re.search(_REACHES_AN_AGENT, text):
            return frozenset(OldApi)
        for package, releases in POLYFILLS.items():
            # A specifier, a dependency or a URL names it. Prose does not count.
            for in_url in re.findall(rf"""["'/]{package}(?:@[~^]?(\d{{1,9}}))?""", text):
                major = int(in_url) if in_url else (version_of(package) or (max(releases),))[0]
                parts |= next(supplied for first, supplied in releases.items() if major >= first)
    return frozenset(parts)


def with_polyfill(items: Iterable[Item], supplied: Callable[[], frozenset[OldApi]]) -> Iterator[Item]:
    """Mark the items whose old API is supplied. The search for a polyfill is made only for code that needs one."""
    for item in items:
        if isinstance(item, RemovedUse):
            yield replace(item, polyfilled=True) if item.part in supplied() else item
        elif isinstance(item, Tool) and item.api in _NEEDED_BY_API:
            yield replace(item, polyfilled=True) if _NEEDED_BY_API[item.api] in supplied() else item
        else:
            yield item
