"""This module parses `robots.txt` (RFC 9309) and sitemaps."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from lxml import etree

from embedlint.core.urls import Url
from embedlint.crawl.bodies import GZIP_MARK, encoding_of, text_of, unpacked

# The path to the addresses, by the name of the root element.
_ENTRIES = {
    "urlset": "*/{*}loc",
    "sitemapindex": "*/{*}loc",
    "rss": "{*}channel/{*}item/{*}link",
    "feed": "{*}entry/{*}link",
}
_BARE_AMPERSAND = re.compile(r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)")  # a common slip


@dataclass(frozen=True)
class Sitemap:
    urls: list[str]
    is_index: bool = False  # the URLs are further sitemaps
    fault: str = ""  # why the rest could not be read


@dataclass(frozen=True)
class Robots:
    rules: tuple[tuple[str, bool], ...] = ()  # a path pattern, and whether it allows
    sitemaps: tuple[str, ...] = ()

    def allows(self, url: Url) -> bool:
        """The longest matching pattern decides, and `Allow` wins a tie."""
        target = unquote(url.target)
        matching = [(len(pattern), allowed) for pattern, allowed in self.rules if fnmatchcase(target, _glob(pattern))]
        return max(matching, default=(0, True))[1]


def _glob(pattern: str) -> str:
    escaped = unquote(pattern).replace("[", "[[]").replace("?", "[?]")
    return escaped[:-1] if escaped.endswith("$") else f"{escaped}*"


def read_robots(text: str) -> Robots:
    groups: dict[str, list[tuple[str, bool]]] = {}
    sitemaps: list[str] = []
    agents: list[str] = []
    in_rules = False
    for line in text.splitlines():
        key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        key = key.lower()
        if key == "sitemap":
            sitemaps.append(value)
        elif key == "user-agent":
            agents, in_rules = [*([] if in_rules else agents), value.lower()], False
            groups.setdefault(value.lower(), [])
        elif key in ("allow", "disallow"):
            in_rules = True
            for agent in agents if value else ():
                groups[agent].append((value, key == "allow"))
    return Robots(tuple(groups.get("embedlint", groups.get("*", ()))), tuple(sitemaps))


def read_sitemap(data: bytes, max_bytes: int) -> Sitemap | None:
    """Read the XML form, an RSS or Atom feed, or a plain list. Return `None` for anything else."""
    if data.startswith(GZIP_MARK):
        data = unpacked(data, "gzip", max_bytes)
    text = text_of(data, encoding_of(data, "")).lstrip()
    if text.startswith("<"):
        return _read_xml(text)
    urls = [line.strip() for line in text.splitlines() if line.lstrip().startswith("http")]
    return Sitemap(urls) if urls or not text else None


def _read_xml(text: str) -> Sitemap | None:
    """Keep the entries that can be recovered from around a fault."""
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True)
    repaired = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text)
    root = etree.fromstring(repaired.encode(errors="replace"), parser)
    if root is None or (kind := root.tag.rpartition("}")[2]) not in _ENTRIES:
        return None
    urls = [entry.get("href") or (entry.text or "").strip() for entry in root.iterfind(_ENTRIES[kind])]
    errors: Any = parser.error_log
    fault = next((f"{error.message.strip()}, on line {error.line}" for error in errors.filter_from_fatals()), "")
    return Sitemap(urls, kind == "sitemapindex", fault)
