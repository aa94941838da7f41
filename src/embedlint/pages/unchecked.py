"""This module determines what in a page could not be resolved, so that clean and unchecked look different."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint import markup
from embedlint.browser.allowlists import attribute_policy
from embedlint.browser.loader import MAX_DOCUMENTS, MAX_FRAME_DEPTH
from embedlint.browser.window import Window
from embedlint.core.content import FeatureUse, Frame, Item, Query, Script, Tool, flatten
from embedlint.core.groups import grouped
from embedlint.core.headers import CSP, PERMISSIONS_POLICY
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE, Items, Text, Unknown, Value
from embedlint.data.features import TOOLS
from embedlint.hosting.common.remedies import state_for_site
from embedlint.pages.model import Page, Site

# The two kinds of name that `variables` can fill in: the environment's, and a template's own.
_ENVIRONMENT = r"""\b(?:env|environ|getenv)(?:\.get\(["']|\.|[\[(]["'])([A-Z][A-Z\d_]+)"""
_IN_TEMPLATE = (
    r"(?:\{\{-?|<%=|<\?=|<\?php\s+echo|[$#]\{|\{!!|@|\A\{?)\s*+[$.@]*+([A-Za-z_][\w.>-]*+)\s*+(?:[|;}?%!/-]|\Z)"
)
_HASH_FOR_SCRIPTS = r"(?i)(?:script|default)-src[^;]*'sha(?:256|384|512)-"
_CRAWL_THE_FRAME = f"check the frame with `embedlint crawl`, then {ACCEPT_UNCHECKED}"


def unchecked_in(pages: Sequence[Page]) -> Iterator[Unchecked]:
    seen: set[Item] = set()
    first_doubts: dict[tuple[str, str], Unchecked] = {}  # one line stands for all of a file's with the same cause
    for page in pages:
        for item in flatten(page.content):
            if item not in seen:
                seen.add(item)
                yield from unchecked_item(item, page.views[0].window)
                yield from _unknown_hash(item, page)
        for doubt in _of_headers(page):
            yield first_doubts.setdefault((doubt.path, doubt.reason), doubt)
        for window in page.views[0].window.walk():
            if window.element and _is_unseen_with_tools(window):
                reason = (
                    "this frame is given `tools`, and its code is not in the repository, so its tools are not known"
                )
                yield Unchecked.at(window.element.span, reason, _CRAWL_THE_FRAME)
        yield from _computed_frame_sources(page)
        if any(window.past_limit for window in page.views[0].window.walk()):
            reason = f"frames past the first {MAX_DOCUMENTS}, or more than {MAX_FRAME_DEPTH} deep, are not read"
            yield Unchecked(page.span.path, None, reason)
        if len(page.views) > 1 and _may_differ_by_route(page):
            reason = "its route is unknown, so only faults that hold under every policy of its site are reported"
            yield Unchecked(page.span.path, None, reason, "give its route under `sites: routes`")
    for site, own in grouped((page.site, page) for page in pages).items():
        yield from _policy_of_no_page(site, own) if site.headers_known else _lack_of_header_source(site, own)


def _lack_of_header_source(site: Site, pages: Sequence[Page]) -> Iterator[Unchecked]:
    """Name the site once, by a page whose verdict depends on the header, or else by its first document."""
    judged = (page for page in pages if page.sensitive or _has_item_for_headers(page))
    if named := next(judged, None) or next((page for page in pages if page.is_document), None):
        cause = "no header source was found for this site"
        if site.unrelated_source:
            cause = f"`{site.unrelated_source}` was not seen to serve this site in production"
        remedy = state_for_site("`headers` or `headers-from`", "".join(site.key[:1]))
        yield Unchecked(named.span.path, None, f"{cause}, so it is checked as if it sent no policy", remedy)


def _policy_of_no_page(site: Site, pages: Sequence[Page]) -> Iterator[Unchecked]:
    """Yield a Permissions-Policy that the site writes and that none of its pages gets, if they use any feature."""
    line = next((line for line in site.written if line.key == PERMISSIONS_POLICY), None)
    is_unsent = all(view.response.headers.get(PERMISSIONS_POLICY) == () for page in pages for view in page.views)
    if line and is_unsent and any(map(_has_item_for_headers, pages)):
        remedy = f"send it with the pages, or {state_for_site('`headers`', ''.join(site.key[:1]))}"
        yield Unchecked.at(line.span, "no page was found that gets this header", remedy)


def _may_differ_by_route(page: Page) -> bool:
    return _has_item_for_headers(page) or (bool(page.sensitive) and _has_on_some_routes(page, TOOLS))


def _has_item_for_headers(page: Page) -> bool:
    return any(_depends_on_headers(item, page) for item in flatten(page.content))


def _has_on_some_routes(page: Page, feature: str) -> bool:
    return {view.window.allows(feature).holds for view in page.views} >= {True, False}


def _unknown_hash(item: Item, page: Page) -> Iterator[Unchecked]:
    """Yield an inline script that a template fills in, on a page whose CSP allows scripts by their hashes."""
    if isinstance(item, Script) and item.code and not (item.url or item.nonce) and HOLE in item.code.text:
        policies = page.views[0].response.headers.presuming().get(CSP) or ()
        if any(re.search(_HASH_FOR_SCRIPTS, line.value.value) for line in policies):
            reason = "a part of this inline script is computed, so it is not known whether a hash in the CSP matches it"
            yield Unchecked.at(item.span, reason, "check the built site with `embedlint crawl`")


def _computed_frame_sources(page: Page) -> Iterator[Unchecked]:
    """Yield a CSP whose computed part decides whether a frame of a known origin loads."""
    view = page.views[0]
    if any(frame.url and not frame.resource and frame.loads.holds is None for frame in view.window.children):
        for line in view.response.headers.get(CSP) or ():
            if not line.value.known:
                reason = "a part of this policy is computed, so it is not known whether it allows the page's frames"
                yield Unchecked.at(line.span, reason, _remedy(line.value))


def _is_unseen_with_tools(window: Window) -> bool:
    if window.resource or window.past_limit or not (window.element and window.url) or window.loads.holds is False:
        return False
    return TOOLS in attribute_policy(window.element.allow).declarations and window.granted(TOOLS).holds is not False


def _remedy(value: Value | None) -> str:
    """Return a remedy that names the variable, where the setting can give it a value."""
    if isinstance(value, Items):
        return _remedy(next(filter(_is_open, value.items), None))
    name = _variable_in(value.span) if value else None
    return f"give `{name}` a value under `variables`" if name else f"write it as a literal, or {ACCEPT_UNCHECKED}"


def _variable_in(span: Span) -> str | None:
    if found := re.search(_ENVIRONMENT, span.text):
        return found[1]
    # A constant of this file may stand between the environment and its use.
    for name in map(re.escape, re.findall(r"[A-Za-z_$][\w$]*", span.text)[:3]):
        if found := re.search(rf"{name}(?<!\w{name})\s*=[^;\r\n]*?{_ENVIRONMENT}", span.source.text):
            return found[1]
    found = re.search(_IN_TEMPLATE, span.text) if markup.is_markup(span.path) else None
    return found[1] if found and not re.fullmatch(r"(?:else|end\w*)", found[1]) else None


def _depends_on_headers(item: Item, page: Page) -> bool:
    if isinstance(item, FeatureUse):
        # A call matters only where the repository writes a policy that may refuse it.
        return bool(page.site.unrelated_source) or _has_on_some_routes(page, item.feature)
    return isinstance(item, Tool | Query) or (isinstance(item, Frame) and item.allow is not None)


def _of_headers(page: Page) -> Iterator[Unchecked]:
    for view in page.views:
        headers = view.response.headers
        yield from filter(None, (headers.doubt(key) for key in (PERMISSIONS_POLICY, CSP)))
        for line in headers.get(PERMISSIONS_POLICY) or ():
            if not line.value.known:
                yield Unchecked.at(line.span, "a part of this policy is computed", _remedy(line.value))


def unchecked_item(item: Item, window: Window) -> Iterator[Unchecked]:
    if isinstance(item, Unchecked):
        yield item
    elif isinstance(item, Frame):
        if _has_unknown_origin(item.src, window):
            yield Unchecked.at(item.span, "the origin of this frame is computed", _remedy(item.src))
        elif item.allow and not item.allow.known:
            yield Unchecked.at(item.span, "the `allow` of this frame is computed", _remedy(item.allow))
    elif isinstance(item, Script):
        if _has_unknown_origin(item.url, window):
            yield Unchecked.at(item.span, "the origin of this script is computed", _remedy(item.url))
        elif item.integrity and not item.integrity.known and _is_from_elsewhere(item.url, window):
            yield Unchecked.at(item.span, "the `integrity` of this script is computed", _remedy(item.integrity))
    elif isinstance(item, Tool):
        if item.name is None:
            yield Unchecked.at(item.span, "the name of this tool is not known")
        if _is_open(item.exposed_to):
            yield Unchecked.at(item.span, "it is not known to whom this tool is exposed", _remedy(item.exposed_to))
    elif isinstance(item, Query) and _is_open(item.from_origins):
        yield Unchecked.at(item.span, "it is not known which origins this asks for tools", _remedy(item.from_origins))


def _has_unknown_origin(url: Text | None, window: Window) -> bool:
    return url is not None and not url.known and parse_url(url.value, window.url) is None


def _is_from_elsewhere(written: Text | None, window: Window) -> bool:
    url = parse_url(written.value, window.url) if written else None
    return url is not None and url.origin != window.origin


def _is_open(origins: Value | None) -> bool:
    if isinstance(origins, Items):
        return not origins.complete or any(map(_is_open, origins.items))
    return isinstance(origins, Unknown) or (isinstance(origins, Text) and not origins.known)
