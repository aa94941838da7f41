"""A script of a page, inline or served, which sees the globals of the scripts before it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urljoin

from embedlint.content import Content, Item, Loader, Script
from embedlint.js.clues import has_clue, uses_of
from embedlint.js.files import Files
from embedlint.js.imports import written_imports
from embedlint.js.polyfills import supplies_old_api, with_polyfill
from embedlint.js.syntax import Code
from embedlint.settings import Settings
from embedlint.source import Source, Span
from embedlint.values import Text


def read_served(
    code: Span, module: bool, earlier: Sequence[Span], fetch: Callable[[str], Source | None], settings: Settings
) -> Content:
    """`fetch` takes a URL as the code would write it. Each import comes out as a script, to be read in its turn."""

    def resolve(specifier: str, importer: Source) -> Source | None:
        if not re.match(r"\.{0,2}/|https?:", specifier):
            return None
        return fetch(specifier if importer is code.source else urljoin(importer.path, specifier))

    files, before = Files(resolve, settings.variables), [_served_code(span) for span in earlier]
    own = _served_code(code)
    imports = list(local_imports(own))
    imported = [resolve(script.url.value, code.source) for script in imports if script.url]
    neighbours = [*before, *(_served_code(source.span()) for source in imported if source)]
    for neighbour in neighbours:
        files.keep(neighbour)
    found = read_script(own, before, neighbours, files, settings, {})
    texts = [own.text, *(neighbour.text for neighbour in neighbours)]
    return in_running_order([*imports, *with_polyfill(found, lambda: any(map(supplies_old_api, texts)))])


@lru_cache(maxsize=64)
def _served_code(span: Span) -> Code:
    return Code(span.source, span.text, span.start, "javascript")


def local_imports(code: Code) -> Iterator[Script]:
    """Those of absolute URLs are found by running the code, since they are often computed."""
    for match in written_imports(code.text):
        if not re.match(r"(?i)(?:https?:)?//", match["specifier"]) and not match[0].startswith("require"):
            start, end = (code.offset + at for at in match.span("specifier"))
            url, is_dynamic = Text(match["specifier"], Span(code.source, start, end)), "(" in match[0]
            span = Span(code.source, code.offset + match.start(), end + 1)
            if "${" not in url.value:
                yield Script(span, url, Loader.IMPORT, module=True, deferred=is_dynamic, conditional=is_dynamic)


def in_running_order(items: Sequence[Item]) -> Content:
    """Static imports run first, wherever they are written."""

    def order(item: Item) -> float:
        is_static = isinstance(item, Script) and item.loader is Loader.IMPORT and not item.deferred
        return item.span.start if is_static and isinstance(item, Script) else float("inf")

    return tuple(sorted(items, key=order))


def read_script(
    code: Code,
    earlier: Sequence[Code],
    neighbours: Sequence[Code],
    files: Files,
    settings: Settings,
    wrappers: Mapping[str, Span],
) -> list[Item]:
    """`neighbours` are read on their own too, so what they find by themselves is left to them."""
    helpers = [other for other in neighbours if _may_call(code, other)]
    if not helpers and not has_clue(code.text, (*settings.tool_wrappers, *wrappers)):
        return []
    from embedlint.js.exploring import Surroundings
    from embedlint.js.reading import sightings_in
    from embedlint.js.sightings import settle
    from embedlint.js.wrappers import local_names, wrappers_in

    def declaring(name: str) -> list[Code]:
        first = next((at for at, other in enumerate(earlier) if _declares(other.text, name)), len(earlier))
        return [other for other in earlier[first:] if any(uses_of(name, other.text))]

    alone = Surroundings(files, settings, declaring=declaring)
    theirs, leads = [], dict(wrappers)
    for other in helpers:
        if "sightings" not in other.facts:
            other.facts["sightings"] = settle(sightings_in(other, alone))
        theirs += other.facts["sightings"]
        leads |= wrappers_in(other, other.facts["sightings"])
    leads = local_names(leads, code.text)
    if not has_clue(code.text, (*settings.tool_wrappers, *leads)):
        return []
    found = settle(sightings_in(code, replace(alone, leads={code.source: leads})))
    known = {one.details for one in theirs if one.trail.guessed and one.label is not None}
    return [one.item for one in found if one.details not in known]


def _may_call(code: Code, other: Code) -> bool:
    if "callable" not in other.facts:
        names = (
            re.findall(
                r"(?:function\s+|export\s+(?:const|class)\s+|\bas\s+|window\.)([\w$]+)|([\w$]+)\s*=\s*(?:async\s*)?(?:\(|function|[\w$]+\s*=>)",
                other.text,
            )
            if has_clue(other.text)
            else []
        )
        other.facts["callable"] = {"".join(pair) for pair in names}
    return bool(other.facts["callable"]) and not other.facts["callable"].isdisjoint(re.findall(r"[\w$]+", code.text))


def _declares(text: str, name: str) -> bool:
    declaration = r"(?:\b(?:var|let|const|function|class)\s+|\b(?:window|self|globalThis)\.(?=[\w$]+\s*=[^=]))"
    return name in text and bool(re.search(rf"{declaration}{re.escape(name)}(?![\w$])", text))
