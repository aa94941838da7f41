"""This module determines what a vendor's script, stylesheet or package goes on to ask for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import Item, PackageUse, ResourceKind, ResourceUse, Script
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url, placeholder_origin
from embedlint.data.vendors import loader_at, package_use
from embedlint.data.vendors.entry import Use, Vendor
from embedlint.pages.package_scripts import is_in_effect, major_version
from embedlint.project.files import Project

_SOME_PAGE = Url(placeholder_origin("page"), "/")
_LITERAL_URL = r"""\s*(?:[\w.]+\s*(?:\|\||\?\?)\s*)?["'`](https://[^"'`$\s]+)["'`]"""  # perhaps a variable's default


@record
class VendorResourceUse(ResourceUse):
    """Its `span` is where the page brings in the vendor's code."""

    vendor: str


def vendor_resources(item: Item, project: Project) -> Iterator[ResourceUse]:
    if isinstance(item, PackageUse):
        vendor, use = package_use(item.package, item.name)
        if not use.before_version or major_version(item, project) in range(use.before_version):
            yield from _resources(vendor, use, item.span, None, project)
        return
    if isinstance(item, Script) and item.url:
        address, span = item.url.value, item.url.span
    elif isinstance(item, ResourceUse) and item.kind is ResourceKind.STYLESHEET and item.urls:
        address, span = item.urls[0], item.span
    else:
        return
    url = parse_url(address, _SOME_PAGE)
    if url and not url.origin.is_placeholder and (found := loader_at(url)):
        yield from _resources(*found, span, url, project)


def _resources(vendor: Vendor, use: Use, span: Span, base: Url | None, project: Project) -> Iterator[ResourceUse]:
    stated = re.search(use.address_option + _LITERAL_URL, span.source.text) if use.address_option else None
    if not stated and not is_in_effect(use, span, project):
        return
    lists = {
        ResourceKind.CONNECTION: stated[1] if stated and use.connects else use.connects,
        ResourceKind.IMAGE: use.images,
        ResourceKind.STYLESHEET: use.styles,
        ResourceKind.FONT: use.fonts,
        ResourceKind.MEDIA: use.media,
        ResourceKind.WORKER: use.workers,
        ResourceKind.COMPILED_CODE: use.compiles,
    }
    for kind, needed in lists.items():
        for alternatives in needed.split():
            urls = (str(parse_url(url, base)) if url.startswith("/") else url for url in alternatives.split("|"))
            yield VendorResourceUse(span, kind, tuple(urls), vendor.name)
