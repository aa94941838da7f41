"""This module reads <script> elements: external, inline and import maps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.core.content import ImportMap, Item, Loader, Script
from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.markup.attributes import MarkupElement
from embedlint.markup.forms import AnyElement

# The JavaScript MIME types of the HTML standard.
_CLASSIC = r"|(?:text|application)/(?:x-)?(?:java|ecma)script|text/(?:javascript1\.[0-5]|jscript|livescript)"


def runs_as_script(media_type: str) -> bool:
    return media_type == "module" or bool(re.fullmatch(_CLASSIC, media_type))


def script_of(element: AnyElement, url: Text | None, conditional: bool) -> Script:
    return Script(
        element.span,
        url,
        module=element.lower("type") == "module",
        deferred=bool(element.written("async") or element.written("defer")),
        integrity=element.get("integrity"),
        crossorigin=element.get("crossorigin"),
        nonce=element.get("nonce"),
        conditional=conditional,
    )


def script_items(element: MarkupElement, conditional: bool) -> Iterator[Item]:
    kind, url = element.lower("type"), element.written("src")
    if is_svg := element.node.namespace.name == "SVG":
        url = element.written("href") or element.written("xlink:href")  # `src` and `integrity` mean nothing there
    code = _body(element)
    if kind == "importmap":
        yield _import_map(element.span, code, _nonce_of(element))
        return
    if url is None and not code.text.strip():
        url = element.get("src")
        if url is None:
            return
    runs = runs_as_script(kind) or (HOLE in kind if url else kind == "text/babel")
    if not runs or _is_components_own(element, url) or (url and not url.value):
        return
    if url and url.value.startswith("~/"):  # Razor's name for the site's root
        url = Text(url.value[1:], url.span)
    branching = not url and element.context.template.blocks_in(code.start, code.end)
    loader = Loader.TAG if element.tag == "script" else Loader.ELEMENT
    conditional = conditional or bool(branching) or HOLE in kind or "nomodule" in element.names
    yield replace(
        script_of(element, url, conditional),
        loader=Loader.UNHASHABLE if is_svg and url else loader,
        module=kind == "module" or _is_bundled(element),
        nonce=_nonce_of(element),
        code=None if url else code,
    )


def _body(element: MarkupElement) -> Span:
    """Return a script's code, which is empty if it is never closed, since the browser then does not run it."""
    start = element.span.end
    return element.context.template.code.span(start, element.end_tag.start_offset if element.end_tag else start)


def _is_bundled(element: MarkupElement) -> bool:
    """Return whether Astro bundles a script, which it does unless there is an attribute besides `src`."""
    return element.context.component and element.span.path.lower().endswith(".astro") and element.names in ([], ["src"])


def _is_components_own(element: MarkupElement, url: Text | None) -> bool:
    """Return whether a script is the component's own module, which the JavaScript reader takes from the file."""
    if not element.context.component or element.tag != "script":
        return False
    if element.span.path.lower().endswith(".astro"):
        return url is None and _is_bundled(element)
    if element.span.path.lower().endswith(".vue"):
        return True
    return url is None and getattr(element.node.parent, "tag", "") in ("head", "body")


def _nonce_of(element: MarkupElement) -> Text | None:
    """Return a script's nonce, which a tag helper of NetEscapades or NWebsec may supply."""
    helpers = (name for name in ("asp-add-nonce", "nws-csp-add-nonce") if name in element.names)
    has_helper = any(element.lower(name) != "false" for name in helpers)
    return Text(HOLE, element.span) if has_helper else element.get("nonce")


def _import_map(span: Span, code: Span, nonce: Text | None) -> ImportMap | Unchecked:
    import json

    try:
        parsed = json.loads(code.text)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        return Unchecked.at(span, "this import map is computed, or is not valid JSON")
    written = span.source.span(code.start, code.end)

    def section(name: str) -> dict[str, Text]:
        entries = parsed.get(name)
        return {
            key: Text(re.sub(f"{HOLE}+", HOLE, value), _place_of(value, written))
            for key, value in (entries.items() if isinstance(entries, dict) else ())
            if isinstance(value, str)
        }

    return ImportMap(span, section("imports"), section("integrity"), code, nonce)


def _place_of(value: str, within: Span) -> Span:
    quoted = within.narrow(f'"{value}"')
    return quoted.narrow(value.partition(HOLE)[0])
