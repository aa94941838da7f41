"""This module finds elements and addresses that are presumed, so that a finding about one is at most a warning."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from embedlint.core.content import FeatureUse, Frame, Item, Query, Script, Tool
from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Items, Text, Value
from embedlint.pages.model import Page
from embedlint.parsers.templates.languages import INDENTED, language_of
from embedlint.project.committed_addresses import committed_addresses
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of
from embedlint.project.paths import join
from embedlint.scan.decisions import Recovery
from embedlint.scan.patterns import is_scanned

_MINIFY_HTML = (b'"html-webpack-plugin"', b'"react-scripts"', b'"@vue/cli-service"', b'"parcel"', b'"vite-plugin-html"')


def presumed_elements(
    project: Project, items: Mapping[Item, Sequence[Page]], recoveries: Mapping[str, Sequence[Recovery]]
) -> Iterator[tuple[Span, str]]:
    """Yield each place with what is presumed about it, as a clause."""
    for recovery in (recovery for of_file in recoveries.values() for recovery in of_file):
        yield recovery.item.span, recovery.presumption
    for item, pages in items.items():
        is_unplaced = not any(page.route for page in pages)
        if isinstance(item, Script) and item.url and is_unplaced and _is_plugin_of_a_library(project, item.span.path):
            yield from ((part.span, "a page turns on this plugin of a copied library") for part in (item, item.url))
        if isinstance(item, FeatureUse) and item.elements and not _has_any_element(project, item.elements):
            yield item.span, f"a page has the element `{item.elements[0]}`, which no file is seen to write"
        if isinstance(item, Script) and item.code and _is_minified_by_build(project, item.span.path):
            policies = (line for page in pages for line in page.views[0].response.headers.get(CSP) or ())
            if any("'sha" in line.value.value for line in policies):
                yield item.span, "no hash in the policy is that of the script as the build minifies it"
    committed = {
        address.removesuffix(f"/{HOLE}"): name
        for name, address in committed_addresses(project).items()
        if name not in project.settings.variables
    }
    for item in items if committed else ():
        for address, places in _addresses_of(item):
            for origin, name in committed.items():
                if isinstance(address, Text) and address.value.startswith(origin) and origin not in address.span.text:
                    yield from (
                        (span, f"`{name}` has the value of its `.env` file") for span in (address.span, *places)
                    )


def _has_any_element(project: Project, names: Sequence[str]) -> bool:
    """Return whether a file writes one of these ids or classes, other than to look its element up."""
    words = [name.encode() for name in names]
    written = rb"""(?<![\w.#\[-])(?<!ById\(["'`])(?<!ByClassName\(["'`])(?:%s)(?![\w-])""" % b"|".join(words)
    return any(
        # Haml, Slim and Pug write an element as its selector.
        project.mentions(path, *words) if language_of(path) in INDENTED else project.matches(path, written, *words)
        for path in filter(is_scanned, project.paths)
    )


def _is_plugin_of_a_library(project: Project, path: str) -> bool:
    """Return whether a file is in `NAME/plugins/`, beside the `NAME.js` that loads only the plugins it is asked for."""
    library, is_plugin, _ = path.partition("/plugins/")
    main = join(library, library.rpartition("/")[2])
    return bool(is_plugin) and any(main + ending in project.files for ending in (".js", ".min.js"))


def _is_minified_by_build(project: Project, path: str) -> bool:
    is_entry_page = path.endswith("index.html")
    return is_entry_page and project.mentions(join(npm_package_of(project, path), "package.json"), *_MINIFY_HTML)


def _addresses_of(item: Item) -> Iterator[tuple[Value | None, list[Span]]]:
    """Yield each address of an item, with the other places at which a finding about it may stand."""
    if isinstance(item, Frame):
        yield item.src, [part.span for part in (item, item.allow) if part]
    elif isinstance(item, Script):
        yield item.url, [item.span]
    elif isinstance(item, Tool | Query):
        origins = item.exposed_to if isinstance(item, Tool) else item.from_origins
        if isinstance(origins, Items):
            yield from ((origin, [origins.span]) for origin in origins.items)
