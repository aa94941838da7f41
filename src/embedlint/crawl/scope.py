"""This module determines which URLs a crawl leaves alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from embedlint.core.routes import matches_pattern
from embedlint.core.urls import Url

MAX_DATED_PAGES = 30  # that differ only in a date
MAX_QUERIES = 200  # on one path

_ACTS = (
    r"(?:log|sign)[ _-]?(?:out|off)|end[ _-]?session|delete|del|destroy|remove|erase|purge|trash|unsubscribe"
    r"|deactivate|disconnect|revoke|cancel"
    r"|abmelden|ausloggen|l[oö]e?schen|d[eé]connexion|supprimer|cerrar[ _-]sesi[oó]n|eliminar|uitloggen"
)
_ACTING_URL = re.compile(rf"(?<![a-z])(?:{_ACTS})(?![a-z])|logout|signout|logoff|(?<![a-z])delete(?!d|s\b)")
_ACTING_WORDS = re.compile(rf"(?m)^[^\w\n]*(?!cancel\W*$)(?:{_ACTS})\b")  # a bare "Cancel" only leads back
# A wiki or a CMS locks a page, or makes a draft, as soon as its editor is opened.
_EDITS = r"edit|bearbeiten|modifier|editar|bewerken"
_EDITING_URL = re.compile(rf"(?i)[/?&=](?:{_EDITS})(?:\.\w+)?(?:[/?&=]|\Z)")
_EDITING_WORDS = re.compile(rf"(?im)^[^\w\n]*(?:{_EDITS})\b")
_CHANGING_WORDS = re.compile(
    r"(?i)(?<![a-z])(?:add|buy|order|pay|purchase|book|reserve|subscribe|save|send|post|vote|like|follow|update|create"
    r"|confirm|approve|accept|join|transfer|publish|reset|enable|disable|start|stop|restart|run|set|toggle)(?![a-z])"
)
_SENSITIVE_PATH = re.compile(r"(?i)(?:log|sign)[_-]?(?:in|up)|regist|password|checkout|account")
_DATE = re.compile(r"(?i)(?<!\d)(?:19|2\d)\d\d[-/]\d\d?(?!\d)|\b(?:date|day|week|month|year)=|calendar")
_DOWNLOAD = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg|ico|pdf|zip|gz|tar|dmg|exe|mp[34]|webm|css|m?js|json|xml|txt|csv|ics|rss)$"
)


@dataclass(frozen=True)
class CrawlLimits:
    max_pages: int
    max_depth: int
    max_time: float
    concurrency: int
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    robots: bool = False
    allow_get: Sequence[str] = ()  # edit links, `nofollow` links and forms that may be followed
    allow_post: Sequence[str] = ()

    def excludes(self, url: Url) -> bool:
        return matches_any(url, self.exclude)

    def includes(self, url: Url) -> bool:
        return not self.include or matches_any(url, self.include)


def matches_any(url: Url, patterns: Sequence[str]) -> bool:
    """Return whether a URL matches one of the patterns. A pattern also covers what lies below it."""
    wide = [*patterns, *(f"{pattern.rstrip('/')}/*" for pattern in patterns if pattern != "/")]
    spellings = (url.path, unquote(url.path), f"{url.path}?{url.query}", str(url)) if patterns else ()
    return any(matches_pattern(spelling, wide) for spelling in spellings)


def may_act(url: Url) -> bool:
    """Return whether a GET might sign the user out or delete something."""
    if url.path.endswith((".js", ".mjs", ".css")):
        return False
    address = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unquote(f"{url.path}?{url.query}")).lower()
    return bool(_ACTING_URL.search(address))


@lru_cache(maxsize=1024)  # a menu's links are on every page
def acts_by_wording(link_text: str) -> bool:
    return bool(_ACTING_WORDS.search(link_text.lower()))


def reason_to_skip_link(url: Url, wording: str, nofollow: bool) -> str:
    """Return why a link is not followed by default, or an empty string."""
    if _EDITING_URL.search(f"{url.path}?{url.query}") or _EDITING_WORDS.search(wording):
        return "opening an editor may lock a page, so links like this were not followed"
    # Sites keep search engines away from their sign-in and checkout pages, which are the ones to check.
    if nofollow and not _SENSITIVE_PATH.search(f"{url.path}?{url.query}"):
        return "it is marked `nofollow`, so links like this were not followed"
    return ""


def reason_to_skip_form(url: Url, wording: str, is_search: bool) -> str:
    """Return why a GET form is not submitted by default, or an empty string."""
    if is_search and not acts_by_wording(wording) and not _CHANGING_WORDS.search(f"{wording} {url.path} {url.query}"):
        return reason_to_skip_link(url, wording, nofollow=False)
    return "a form leads here that may change something, so it was not submitted"


def shape_of(url: Url) -> tuple[object, ...]:
    """Return what the links of one kind have in common: a path but for its numbers, and the names in the query."""
    return url.origin, re.sub(r"\d+", "", url.path), *sorted(pair.partition("=")[0] for pair in url.query.split("&"))


def is_download(url: Url) -> bool:
    return bool(_DOWNLOAD.search(url.path))


class SeriesCounter:
    """The counter notices pages that a site makes up without end, such as a calendar's or a faceted search's."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def refusal(self, url: Url) -> tuple[str, str] | None:
        """Count a URL. Once there are too many of its kind, return their pattern and the reason to stop."""
        if _DATE.search(f"{url.path}?{url.query}"):
            pattern = str(url.origin) + re.sub(r"\d+", "*", url.path) + ("?*" if url.query else "")
            limit, kind = MAX_DATED_PAGES, "an endless calendar"
        elif url.query:
            pattern, limit, kind = f"{url.origin}{url.path}?*", MAX_QUERIES, "an endless series"
        else:
            return None
        self._counts[pattern] += 1
        reason = f"these pages look like {kind}, so only the first {limit} were fetched"
        return (pattern, reason) if self._counts[pattern] > limit else None
