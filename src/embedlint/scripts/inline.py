"""This module reads a script of a page, inline or served, which sees the globals of the scripts before it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from embedlint.core.content import Content, Item, Loader, Script
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.core.urls import is_remote
from embedlint.core.values import Text
from embedlint.interp.js.files import Files
from embedlint.interp.js.imports import written_imports
from embedlint.parsers.javascript import Code, is_used
from embedlint.project.settings import Settings
from embedlint.scripts.foreign_code import is_library
from embedlint.scripts.polyfills import supplied_parts, with_polyfill
from embedlint.scripts.prefilter import passes_prefilter
from embedlint.scripts.uses import hints_in, used_in_document, uses_in

if TYPE_CHECKING:
    from embedlint.scripts.occurrences import Sighting

_DECLARATION = r"(?:\b(?:var|let|const|function|class)\s+|\b(?:window|self|globalThis)\.(?=[\w$]+\s*=[^=]))([\w$]+)"


def read_served(
    code: Span, module: bool, earlier: Sequence[Span], fetch: Callable[[str], Source | None], settings: Settings
) -> Content:
    """Return what a served script adds to its page.

    `fetch` takes a URL as the code would write it. Each import comes out as a script, to be read in its turn.
    """

    def resolve(specifier: str, importer: Source) -> Source | None:
        from urllib.parse import urljoin

        if not re.match(r"\.{0,2}/|https?:", specifier):
            return None
        return fetch(specifier if importer is code.source else urljoin(importer.path, specifier))

    own, before = _served_code(code), [_served_code(span) for span in earlier]
    imports = list(local_imports(own))
    sources = [resolve(script.url.value, code.source) for script in imports if script.url]
    imported = [_served_code(source.span()) for source in sources if source]
    files = Files(resolve, settings.variables, [*before, *imported])
    helpers = [*imported, *(other for other in before if may_call(own, other))]
    found = read_script(own, before, helpers, files, settings, {})
    if found:
        from embedlint.scripts.wrappers import outermost_wrapper

        # The scripts that call such a wrapper are read too.
        found = [sighting for sighting in found if not outermost_wrapper(own, sighting)]
    texts = [other.text for other in (own, *before, *imported)]
    items = with_polyfill([sighting.item for sighting in found], lambda: supplied_parts(texts))
    return in_running_order([*imports, *items, *uses_of_script(own, files)])


def skim_served(code: Span, settings: Settings) -> Content:
    """Return a served script's imports and its uses of features, without evaluating it."""
    own = _served_code(code)
    files = Files(lambda specifier, importer: None, settings.variables, [own])
    return in_running_order([*local_imports(own), *uses_of_script(own, files)])


def uses_of_script(code: Code, files: Files) -> list[Item]:
    """Return the features and packages that a script uses. Whoever loads a whole file may call any function of it."""
    hints = hints_in(code.text.encode("ascii", "replace"))
    # A served file of this size is a bundle, even where its line ends were kept.
    if not hints or is_library(code) or (code.is_bulky and "://" in code.source.path):
        return []
    found = uses_in(code, hints, files).found
    return list(used_in_document(code, found)) if code.offset else [use.item for use in found]


@lru_cache(maxsize=16)
def _served_code(span: Span) -> Code:
    return Code(span.source, span.text, span.start, "javascript")


def local_imports(code: Code) -> Iterator[Script]:
    """Yield the imports of local files. Those of URLs are found by running the code, since they are often computed."""
    for match in written_imports(code.text):
        specifier, is_dynamic = match["specifier"], "(" in match[0]
        if not is_remote(specifier) and "${" not in specifier and not match[0].startswith("require"):
            start, end = (code.offset + at for at in match.span("specifier"))
            span, url = Span(code.source, code.offset + match.start(), end + 1), Span(code.source, start, end)
            yield Script(span, Text(specifier, url), Loader.IMPORT, True, deferred=is_dynamic, conditional=is_dynamic)


def in_running_order(items: Sequence[Item]) -> Content:
    """Return the items in running order. Static imports run first, wherever they are written."""
    static = [item for item in items if isinstance(item, Script) and item.loader is Loader.IMPORT and not item.deferred]
    return (*sorted(static, key=lambda script: script.span.start), *(item for item in items if item not in static))


def read_script(
    code: Code,
    earlier: Sequence[Code],
    helpers: Sequence[Code],
    files: Files,
    settings: Settings,
    wrappers: Mapping[str, Span],
) -> list[Sighting]:
    """Evaluate one script of a page.

    `helpers` may hold more wrappers. They are read in their own right too, so their own finds are left to them.
    """
    helpers = [other for other in helpers if _passes_prefilter(other)]
    if not helpers and not passes_prefilter(code.text, (*settings.tool_wrappers, *wrappers)):
        return []
    from embedlint.scripts.occurrences import settle
    from embedlint.scripts.run import sightings_in
    from embedlint.scripts.surroundings import Surroundings
    from embedlint.scripts.wrappers import local_names, stem_of, wrappers_in

    def declaring(name: str, reader: Code) -> list[Code]:
        before = earlier[: earlier.index(reader)] if reader in earlier else earlier
        first = next((at for at, other in enumerate(before) if name in _declared(other)), len(before))
        return [other for other in before[first:] if is_used(name, other.text)]

    theirs, leads = [], dict(wrappers)
    for other in helpers:
        if sightings_in not in other.facts:
            other.facts[sightings_in] = sightings_in(other, Surroundings(files, settings, declaring))
        theirs += (found := cast("list[Sighting]", other.facts[sightings_in]))
        leads |= wrappers_in(other, found)
    stem = stem_of(leads["default"].path) if "default" in leads else ""
    leads = {local: leads[name] for local, name in local_names(leads, code.text, stem).items()}
    if not passes_prefilter(code.text, (*settings.tool_wrappers, *leads)):
        return []
    surroundings = Surroundings(files, settings, declaring)
    surroundings.leads(code.source).update(leads)
    found = settle(sightings_in(code, surroundings))
    known = {sighting.details for sighting in theirs if sighting.is_named_guess}
    return [sighting for sighting in found if sighting.details not in known]


def may_call(code: Code, other: Code) -> bool:
    return _passes_prefilter(other) and not _declared(other).isdisjoint(re.findall(r"[\w$]+", code.text))


@kept_on_owner
def _passes_prefilter(code: Code) -> bool:
    return passes_prefilter(code.text)


@kept_on_owner
def _declared(code: Code) -> frozenset[str]:
    """Return the globals that some code declares, which a minifier's one- and two-letter names are not."""
    return frozenset(name for name in re.findall(_DECLARATION, code.text) if len(name) > 2 or not code.is_minified)
