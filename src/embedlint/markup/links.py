"""This module reads the links and calls in a template or script that a client-side router follows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.data.routers import ClientRouterLibrary

_STRING = r"""(?:"[^"\r\n]*"|'[^'\r\n]*'|`[^`]*`)"""
# Strings are matched too, so that the `//` of a URL starts no comment.
_IN_MARKUP = r"<!--.*?-->|<%#.*?%>|\{#\s.*?#\}|\{\{--.*?--\}\}"
_COMMENT = rf"(?s)({_STRING})|{_IN_MARKUP}|(?<![\w/])/\*.*?\*/|(?<![:\w])//[^\r\n]*"
_ATTRIBUTES = rf"(?:{_STRING}|\{{[^{{}}]{{0,500}}\}}|<%.{{0,500}}?%>|=>|[^<>]){{0,2000}}+"
_PATH = r"""(?<=["'`])/(?!/)[^"'`\s?#]*"""
_ROUTE_NAME = r"""\b(\w+)_(?:path|url)\b|\b(?:path|url|route|url_for)[\s(]+["']([\w.:-]+)"""


class Link(NamedTuple):
    span: Span
    path: str = ""  # as written, where it is one
    name: str = ""  # or else the name of a route. With neither, it is computed
    variable: str = ""  # the variable or property that holds a computed one


@kept_on_owner
def uncommented(source: Source) -> str:
    return re.sub(_COMMENT, lambda found: found[1] or " " * len(found[0]), source.text)


@kept_on_owner
def links_in(source: Source, router: ClientRouterLibrary) -> list[Link]:
    text, links = uncommented(source), []
    imported = re.findall(r"""import\s+(\w+)\s+from\s+["']next/link""", text)
    for tag in re.finditer(rf"(?s)<(?:{'|'.join([router.tags, *imported])})\s({_ATTRIBUTES})", text):
        target = re.search(rf"(?s)(?<![\w-])(?:{router.attributes})=(\"\s*(?:\{{[{{%]|<%).*|{_STRING}|\{{.*)", tag[1])
        if target and not re.search(router.opt_out, tag[1]):
            links.append(_link(source.span(tag.start(), tag.start(1) + target.end()), target[1]))
    helpers = [r"link_to\b"] if router.tags == "a" else []
    for call in re.finditer(rf"(?:{'|'.join([*helpers, *_callees(text, router)])})([^\r\n;]*)", text):
        if not re.search(router.opt_out, call[1]):
            links.append(_link(source.span(*call.span()), call[1]))
    return links


@kept_on_owner
def listed_paths(source: Source) -> list[Link]:
    """Return the entries of a menu, such as `{ href: "/login" }`, which a link with a computed address may follow."""
    entries = re.finditer(rf"""\b(?:href|to|url|link)["']?\s*:\s*["'`]({_PATH})""", uncommented(source))
    return [Link(source.span(*entry.span()), entry[1]) for entry in entries]


@kept_on_owner
def constant_paths(source: Source) -> dict[str, str]:
    """Return the paths held in constants, as in `const PAY = "/checkout"` or a table of routes."""
    return dict(re.findall(rf"""\b([\w$]+)\s*[:=]\s+["'`]({_PATH})""", uncommented(source)))


def _callees(text: str, router: ClientRouterLibrary) -> Iterator[str]:
    for name in router.calls:
        if name.startswith("use"):
            held = re.findall(rf"\b(\w+)\s*=\s*{name}\(", text) if name in text else []
            yield from (rf"\b{variable}(?:\.push|\.replace)?\(" for variable in (*held, rf"{name}\(\)", r"router"))
        else:
            yield rf"\b{name}\("


def _link(span: Span, written: str) -> Link:
    if path := re.search(_PATH, written):
        return Link(span, path[0])
    if name := re.search(_ROUTE_NAME, written):
        return Link(span, name=name[1] or name[2])
    if re.fullmatch(r"""["'][^{<]*["']""", written):
        return Link(span, "#")
    variable = re.match(r"\{?\s*(?:[\w$]+\.)*([\w$]+)\s*[,)}]", written)
    return Link(span, variable=variable[1] if variable else "")
