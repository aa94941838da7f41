"""The table of vendors and libraries, and the ways to look into it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Generic, TypeVar

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source
from embedlint.core.urls import Url
from embedlint.data.vendors import analytics, backends, content, devices, media, payments, runtimes, sign_in, widgets
from embedlint.data.vendors.entry import Embed, Use, Vendor

_TABLES = (payments, sign_in, media, widgets, analytics, devices, backends, content, runtimes)
VENDORS = tuple(vendor for table in _TABLES for vendor in table.VENDORS)

# From ZAP's passive rule 10115, "Script Served From Malicious Domain".
COMPROMISED = (
    *("polyfill.io", "bootcdn.net", "bootcss.com", "staticfile.net", "staticfile.org", "unionadjs.com"),
    *("xhsbpza.com", "union.macoms.la", "newcrbpc.com"),
)

# By import specifier and one key of `uses`. Several vendors can share a package.
_USES = {
    (name, key): (vendor, use)
    for vendor in VENDORS
    for names, package in vendor.packages.items()
    for keys, use in package.uses.items()
    for name, key in product(names.split(), keys.split())
}
_USES_BY_PACKAGE = grouped((name, (key, use)) for (name, key), (_, use) in _USES.items())
PACKAGES = {
    name: package._replace(uses=dict(_USES_BY_PACKAGE[name]))
    for vendor in VENDORS
    for names, package in vendor.packages.items()
    for name in names.split()
}

_Fact = TypeVar("_Fact")


class _Places(Generic[_Fact]):
    """Finds a fact by URL. The longest host decides, and then the longest path."""

    def __init__(self, entries: Iterable[tuple[str, _Fact]]) -> None:
        pairs = sorted(
            ((place, fact) for places, fact in entries for place in places.split()), key=lambda p: -len(p[0])
        )
        self._by_host = grouped((place.partition("/")[0], (place, fact)) for place, fact in pairs)

    def at(self, url: Url) -> _Fact | None:
        labels = url.origin.host.removesuffix(".").split(".")
        hosts = (".".join(labels[first:]) for first in range(len(labels) + 1))
        return next((fact for host in hosts for place, fact in self._by_host.get(host, ()) if is_at(url, place)), None)


_CHANGING = _Places((vendor.changing, vendor) for vendor in VENDORS)
_STOCK = _Places((vendor.stock, True) for vendor in VENDORS)
_LOADERS = _Places((places, (vendor, use)) for vendor in VENDORS for places, use in vendor.loaders.items())
_EMBEDS = _Places((places, (vendor, embed)) for vendor in VENDORS for places, embed in vendor.embeds.items())


def is_at(url: Url, place: str) -> bool:
    """Hosts match at label boundaries."""
    host, _, path = place.partition("/")
    if not host:
        return bool(path) and url.path.endswith(place)
    return f".{url.origin.host.removesuffix('.')}".endswith(f".{host}") and url.path.startswith(f"/{path}")


def compromised_host(url: Url) -> str | None:
    return next((host for host in COMPROMISED if is_at(url, host)), None)


def self_updating_vendor(url: Url) -> str | None:
    vendor = _CHANGING.at(url)
    return vendor.name if vendor and not names_one_build(url) else None


def names_one_build(url: Url) -> bool:
    """Return whether this is a file of a self-updating vendor that is published to be pinned."""
    vendor = _CHANGING.at(url)
    return bool(vendor and vendor.pinnable and re.search(vendor.pinnable, url.path))


def is_stock_embed(url: Url) -> bool:
    return bool(_STOCK.at(url))


def loader_at(url: Url) -> tuple[Vendor, Use] | None:
    return _LOADERS.at(url)


def embed_at(url: Url) -> tuple[Vendor, Embed] | None:
    return _EMBEDS.at(url)


def refusals_of(url: Url) -> Iterator[tuple[Vendor, str]]:
    """Yield the vendor that will not have this page framed, and its URL for embedding."""
    bare = str(url).partition("://")[2].removeprefix("www.")
    for vendor in VENDORS:
        for pattern, instead in vendor.refusals.items():
            if match := re.match(pattern, bare):
                yield vendor, match.expand(instead)


def package_named(specifier: str) -> str | None:
    """Return the key of `PACKAGES` that covers an import."""
    while specifier and specifier not in PACKAGES:
        specifier = specifier.rpartition("/")[0]
    return specifier or None


def package_use(package: str, name: str) -> tuple[Vendor, Use]:
    return _USES[package, name]


def applies(use: Use, file: Source) -> bool:
    """Return whether an entry holds for the file in which the script is loaded or the package is used."""
    return _is_found_in(file, use.only_if) and not (use.unless and _is_found_in(file, use.unless))


@kept_on_owner
def _is_found_in(file: Source, pattern: str) -> bool:
    """Several rules ask this for each page that loads the file."""
    return bool(re.search(pattern, file.text))
