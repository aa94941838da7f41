"""This module lists the addresses on which a CSP gives no verdict, in one item for each file that writes a policy."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.context import document_context
from embedlint.browser.csp import Csp, CspDirective
from embedlint.browser.resources import allows_resource, source_for, url_of_address
from embedlint.core.content import ConfiguredResourceUse, ResourceKind, ResourceUse, Script, flatten
from embedlint.core.headers import CSP, Headers
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.data.vendors import loader_at
from embedlint.pages.model import Model

_ONE_RELEASE = r"\d+\.\d+"  # in the path of a library's file, which as a rule loads nothing more
_CRAWL = f"check the running site with `embedlint crawl --browser`, then {ACCEPT_UNCHECKED}"


def open_addresses(model: Model) -> Iterator[Unchecked]:
    """Yield the items. A presumed policy gets none where its file is already listed for that reason."""
    pages = (model.presumed.sent[0] if model.presumed else model).pages
    doubts = (view.response.headers.doubt(CSP) for page in model.pages for view in page.views)
    listed = {doubt.path for doubt in doubts if doubt}
    policies: dict[str, Span] = {}
    places: dict[str, dict[Span, ResourceUse | Script]] = {}
    seen: set[tuple[Headers, ResourceUse | Script]] = set()
    for page in pages:
        for document in filter(None, (view.window.resource for view in page.views)):
            csp = document_context(document).csp
            for item in flatten(page.content) if csp.policies and csp.complete and not page.captured else ():
                if isinstance(item, ResourceUse | Script) and (document.headers, item) not in seen:
                    seen.add((document.headers, item))
                    if directive := _directive_that_may_refuse(item, csp):
                        policies.setdefault(directive.text.span.path, directive.text.span)
                        places.setdefault(directive.text.span.path, {}).setdefault(item.span, item)
    for path, items in ((path, items) for path, items in places.items() if path not in listed):
        first = items[min(items, key=lambda span: (isinstance(items[span], Script), span.path, span.start))]
        reason = f"it is not known whether this CSP allows {len(items)} of the addresses that its pages ask for"
        yield Unchecked.at(policies[path], reason, _remedy(first))


def _directive_that_may_refuse(item: ResourceUse | Script, csp: Csp) -> CspDirective | None:
    if isinstance(item, Script):
        return _limiting_directive(csp, ResourceKind.CONNECTION) if _may_load_more(item) else None
    if item.urls and not any(map(source_for, item.urls)):
        return _limiting_directive(csp, item.kind)
    is_open = any(allows_resource(csp, item.kind, address).holds is None for address in item.urls[:1])
    return next((found for found in csp.deciding(item.kind.value) if is_open and found.is_open_ended), None)


def _limiting_directive(csp: Csp, kind: ResourceKind) -> CspDirective | None:
    """Return a directive that does not let through every secure address."""
    return next((found for found in csp.deciding(kind.value) if not (found.has("*") or found.has("https:"))), None)


def _may_load_more(script: Script) -> bool:
    """Return whether a script comes from a service of which the table of vendors knows nothing."""
    url = url_of_address(script.url.value) if script.url and not (script.added_by or script.integrity) else None
    return bool(url and not (url.origin.is_loopback or loader_at(url) or re.search(_ONE_RELEASE, url.path)))


def _remedy(first: ResourceUse | Script) -> str:
    if isinstance(first, Script):
        return f"the script at {first.span.place} may load more: {_CRAWL}"
    advice = (
        f"give `{first.variable}` a value under `variables`" if isinstance(first, ConfiguredResourceUse) else _CRAWL
    )
    return f"the first is at {first.span.place}: {advice}"
