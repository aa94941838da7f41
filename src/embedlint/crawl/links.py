"""This module finds where a served page leads. lxml reads its links, and Beautiful Soup what its forms submit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

from lxml import etree

from embedlint.core.urls import Url, parse_url
from embedlint.crawl.bodies import UTF_8

if TYPE_CHECKING:
    from bs4 import Tag

# A framework turns a link with one of these into a request of another method, or the link saves a file.
_ACTING_ATTRIBUTES = {"data-method", "data-turbo-method", "data-confirm", "data-turbo-confirm", "hx-delete", "download"}
_LABELS = ("aria-label", "title", "alt")
_REFRESH = re.compile(r"""(?i)[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""")
_HASH_ROUTE = re.compile(r"#!?/.+")
_NOT_SUBMITTED = ("submit", "image", "button", "reset", "file")


class PageLink(NamedTuple):
    url: Url
    wording: str = ""  # a line for its text, and one for each label
    hash_route: str = ""  # such as `#/book`, which a client-side router reads
    nofollow: bool = False


class GetForm(NamedTuple):
    url: Url  # as it is submitted untouched
    wording: str  # of its buttons, and its name as a tool
    is_search: bool  # nothing in it says that it changes anything


@dataclass(frozen=True)
class Links:
    pages: tuple[PageLink, ...] = ()
    forms: tuple[GetForm, ...] = ()
    frames: tuple[Url, ...] = ()
    scripts: tuple[Url, ...] = ()
    refresh: Url | None = None  # where the page sends its visitor, unasked


def links_of(html: str, url: Url, encoding: str = UTF_8, refresh_header: str = "") -> Links:
    elements = _elements_in(html)
    written_base = next((base.get("href") for base in elements["base"] if "href" in base.attrib), "")
    base = parse_url(written_base, url) or url

    def resolve(written: str | None) -> Url | None:
        return parse_url(written if written.isascii() else _with_query_in(encoding, written), base) if written else None

    def read_link(element: Any) -> PageLink | None:
        written = element.get("href")
        if written and written[0] == "/" and written.isascii() and len(element.keys()) == 1 and not len(element):
            return _plain_link(written, element.text, origin)
        target = resolve(written)
        return _link(target, element) if target and not _acts(element) else None

    origin = str(base.origin)
    metas = (meta.get("content", "") for meta in elements["meta"] if meta.get("http-equiv", "").lower() == "refresh")
    refreshes = map(_REFRESH.match, [refresh_header, *metas])
    forms = (form for form in elements["form"] if form.get("method", "").strip().lower() not in ("post", "dialog"))
    return Links(
        pages=tuple(filter(None, map(read_link, (*elements["a"], *elements["area"])))),
        forms=tuple(filter(None, (_get_form(form, resolve(form.get("action")) or url) for form in forms))),
        frames=tuple(filter(None, (resolve(frame.get("src")) for frame in elements["iframe"]))),
        scripts=tuple(filter(None, (resolve(script.get("src")) for script in elements["script"]))),
        refresh=next((resolve(match[1]) for match in refreshes if match), None),
    )


def hash_route_of(address: str) -> str:
    """Return the fragment of an address if it has the shape of a router's path, and is not the root."""
    _, mark, fragment = address.partition("#")
    return mark + fragment if mark and _HASH_ROUTE.fullmatch(mark + fragment) else ""


def _elements_in(html: str) -> dict[str, list[Any]]:
    elements: dict[str, list[Any]] = {tag: [] for tag in ("a", "area", "base", "form", "iframe", "meta", "script")}
    # lxml stops at the end tag of the document, and a browser does not.
    data = re.sub(rb"</(?:html|HTML)\s*>", b"", html.encode(errors="replace"))
    root: Any = (
        etree.fromstring(data, etree.HTMLParser(encoding=UTF_8, huge_tree=True, collect_ids=False))
        if data.strip()
        else None
    )
    for element in () if root is None else root.iter(*elements):
        elements[element.tag].append(element)
    return elements


def _with_query_in(encoding: str, written: str) -> str:
    """Encode a URL as a browser does: the path in UTF-8, and the query in the encoding of the page."""
    path, mark, query = written.partition("?")
    if not encoding.startswith("utf"):
        with suppress(LookupError, UnicodeError):
            query = re.sub(r"[^\0-\x7f]+", lambda run: quote(run[0], encoding=encoding), query)
    return path + mark + query


def _acts(link: Any) -> bool:
    return not _ACTING_ATTRIBUTES.isdisjoint(link.keys())


@lru_cache(maxsize=4096)
def _plain_link(path: str, text: str | None, origin: str) -> PageLink | None:
    """Read a link that is only a path and a text. Most are, and a menu's are on every page."""
    target = parse_url(path, parse_url(origin))
    return PageLink(target, " ".join((text or "").split()), hash_route_of(path)) if target else None


def _link(target: Url, link: Any) -> PageLink:
    hash_route = hash_route_of(link.get("href"))
    labels = (label for element in link.iter("*") for name in _LABELS if (label := element.get(name)))
    wording = "\n".join([" ".join(" ".join(link.itertext()).split()), *labels])
    return PageLink(target, wording, hash_route, "nofollow" in link.get("rel", "").lower().split())


def _get_form(element: Any, action: Url) -> GetForm | None:
    """Return the request that a form makes. A form with no action and no tool name is only a script's."""
    if not (element.get("action", "").partition("#")[0].strip() or element.get("toolname")):
        return None
    from bs4 import BeautifulSoup

    form = BeautifulSoup(etree.tostring(element, encoding="unicode", method="html", with_tail=False), "lxml")
    buttons = form.select("button:not([type=button i], [type=reset i]), input[type=submit i], input[type=image i]")
    labels = [str(button.get(name, "")) for button in buttons for name in ("value", *_LABELS)]
    lines = [*(button.get_text(" ", strip=True) for button in buttons), *labels, element.get("toolname", "")]
    writes = form.select_one("input[type=password i], input[type=file i], input[name=_method], [formmethod=post i]")
    query = urlencode([pair for control in form.select("[name]:enabled") for pair in _submitted_by(control)])
    wording = "\n".join(filter(None, lines)).replace("_", " ")
    return GetForm(Url(action.origin, action.path, query), wording, is_search=not (writes or _acts(element)))


def _submitted_by(control: Tag) -> Iterator[tuple[str, str]]:
    name, kind = str(control["name"]), str(control.get("type", "")).lower()
    if control.name == "select":
        if option := control.select_one("option[selected]") or control.select_one("option"):
            yield name, str(option.get("value", option.get_text(strip=True)))
    elif control.name == "textarea":
        yield name, control.get_text()
    elif kind in ("checkbox", "radio"):
        if control.has_attr("checked"):
            yield name, str(control.get("value", "on"))
    elif control.name == "input" and kind not in _NOT_SUBMITTED:
        yield name, str(control.get("value", ""))
