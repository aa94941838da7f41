"""This module finds what a page asks for and its CSP refuses. Three rules report this, each for its own kinds."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from embedlint.browser.context import document_context
from embedlint.browser.csp import Csp
from embedlint.browser.resources import (
    allows_inline,
    allows_resource,
    source_for,
    url_of_address,
    without_computed_sources,
)
from embedlint.browser.window import FeatureVerdict, Resource
from embedlint.core.content import OWN_SOURCE, Frame, ResourceKind, ResourceUse, Script, flatten
from embedlint.core.findings import Label, Severity
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.data.vendors.entry import INLINE_STYLES
from embedlint.pages.model import Model, Page, Site
from embedlint.pages.vendor_resources import VendorResourceUse
from embedlint.parsers.javascript import MODULE_SUFFIXES
from embedlint.rules.csp_advice import widened
from embedlint.rules.rule import Problem

_NOUNS = {
    ResourceKind.CONNECTION: "request",
    ResourceKind.IMAGE: "image",
    ResourceKind.STYLESHEET: "stylesheet",
    ResourceKind.STYLE_ATTRIBUTE: "`style` attribute",
    ResourceKind.FONT: "font",
    ResourceKind.MEDIA: "video or sound",
    ResourceKind.WORKER: "worker",
    ResourceKind.MANIFEST: "manifest",
    ResourceKind.FORM_TARGET: "form's submission",
    ResourceKind.COMPILED_CODE: "generated code",
    ResourceKind.SCRIPT: "script",
    ResourceKind.FRAME: "frame",
}
_ELEMENTS = (ResourceKind.SCRIPT, ResourceKind.FRAME)
_ADVICE_FOR_INLINE = {
    ResourceKind.STYLESHEET: "move the styles to a file, or give the element a `nonce` that the policy lists",
    ResourceKind.STYLE_ATTRIBUTE: "use a class, or set the style through `element.style`",
    ResourceKind.SCRIPT: "move the code to a file, or give the element a `nonce` that the policy lists",
}
_PUBLIC_SUFFIX = r"(?:\.(?:com?|org|gov|gouv|ac|net)(?=\.\w\w$))?\.\w+$"
_SHARED_SERVICES = (
    r"google|gstatic|gravatar|jsdelivr|unpkg|cloudflare|bootstrapcdn|fontawesome|sentry|stripe|youtube"
    r"|\b(?:ytimg|twimg|twitter|facebook|vimeo|vimeocdn|githubusercontent)\.com"
)
# The subdomains of a project that are not where its pages are.
_SERVICE_SUBDOMAIN = (
    r"(?:[\w-]+-)?(?:api|backend|cdn|static|assets|media|files|uploads|images?|img|storage|s3|releases|downloads?"
    r"|wss?|socket|rpc|graphql|telemetry|analytics|stats|sentry|tiles)\d*[.-]"
)
_BUNDLED_PAGE = r"""\bsrc=["'][./]*src/(?:main|index)\.|%PUBLIC_URL%|<app-root\b"""
_PRESUMED = " (presuming that its computed part does not)"
_MAY_LIST_SOURCES = r"(?i)csp|secur|polic|header|config|setting|constant|\benv\b"  # in the path of a file


def refused_resources(model: Model, kinds: Collection[ResourceKind]) -> Iterator[Problem]:
    refused: list[tuple[Page, ResourceUse, FeatureVerdict]] = []
    working: set[tuple[Site, Span, ResourceKind, tuple[str, ...]]] = set()
    for page in model.pages:
        documents = [view.window.resource for view in page.views if view.window.resource]
        for use in (use for use in _uses_on(page, documents) if use.kind in kinds):
            if refusal := _refusal(use, documents, model):
                refused.append((page, use, refusal))
            elif page.route and _is_code(use.span):
                working.add((page.site, use.span, use.kind, use.urls))
    for page, use, refusal in refused:
        if (page.site, use.span, use.kind, use.urls) not in working or use.span.path == page.span.path:
            yield _problem(page, use, refusal)


def _uses_on(page: Page, documents: Sequence[Resource]) -> Iterator[ResourceUse]:
    """Yield a page's resources, and the scripts and frames on which a partly computed directive gave no verdict."""
    yield from (item for item in page.content if isinstance(item, ResourceUse))
    policies = [document_context(document).csp for document in documents]
    directives = [found for csp in policies for kind in _ELEMENTS for found in csp.deciding(kind.value)]
    if not any(directive.is_open_ended for directive in directives):
        return
    has_nonce = any(directive.nonces for directive in directives)
    for item in flatten(page.content):
        if isinstance(item, Frame) and item.src:
            use = ResourceUse(item.src.span, ResourceKind.FRAME, (item.src.value,))
        elif isinstance(item, Script) and item.url and not ((item.nonce and has_nonce) or _is_in_worker(item)):
            use = ResourceUse(item.span, ResourceKind.SCRIPT, (item.url.value,))
        else:
            continue
        if any(allows_resource(csp, use.kind, use.urls[0]).holds is None for csp in policies):
            yield use


def is_in_bundled_page(span: Span) -> bool:
    """Return whether inline code is in the entry page of a bundled application, which works without that code."""
    return span.path.endswith("index.html") and bool(re.search(_BUNDLED_PAGE, span.source.text))


def _is_in_worker(script: Script) -> bool:
    return script.span.text.startswith(("importScripts", "self.importScripts"))


def _is_code(span: Span) -> bool:
    return span.path.lower().endswith(MODULE_SUFFIXES)


def _refusal(use: ResourceUse, documents: Sequence[Resource], model: Model) -> FeatureVerdict | None:
    """Return the first refusal, if every address that the use may have is refused under every response."""
    verdicts: list[FeatureVerdict] = []
    for document in documents:
        csp = document_context(document).csp
        if not csp.policies:
            return None
        verdicts += [] if use.urls else [allows_inline(csp, use.kind)]
        for address in _shipped_addresses(use):
            verdict = allows_resource(csp, use.kind, address)
            if verdict.holds is None and HOLE not in use.urls:
                verdict = _presumed_verdict(csp, use.kind, address, model)
            if verdict.holds is not False or _may_be_own_origin(address, verdict, document, model):
                return None
            verdicts.append(verdict)
    if not verdicts or any(verdict.holds is not False for verdict in verdicts):
        return None
    policy = verdicts[0].span
    # A `<meta>` policy governs only what follows it.
    is_in_markup = policy and policy.source is use.span.source and not _is_code(policy)
    return None if policy and is_in_markup and use.span.start < policy.start else verdicts[0]


def _presumed_verdict(csp: Csp, kind: ResourceKind, address: str, model: Model) -> FeatureVerdict:
    """Judge a third party by the sources that a directive spells out, where nothing near the policy names it.

    The computed part of a directive is nearly always the address of the project's own storage or API.
    """
    unknown, url = FeatureVerdict(None), url_of_address(address)
    directives = [found for found in csp.deciding(kind.value) if found.is_open_ended]
    if not (directives and url and model.is_third_party(url.origin) and "*" not in url.origin.host):
        return unknown
    host = url.origin.host
    name = re.sub(_PUBLIC_SUFFIX, "", host).rpartition(".")[2]
    for directive in directives:
        whole_sources = (word for word in directive.text.value.lower().split() if HOLE not in word)
        if _mentions_near(model, directive.text, host) > sum(word.count(host) for word in whole_sources):
            return unknown  # the computed part may well be where this very host goes
        is_spelled_out = len(directive.sources) > sum(HOLE in source for source in directive.sources)
        if any(name in source for source in directive.sources):  # the party's hosts are listed one by one
            may_be_computed = name.upper() in directive.text.span.source.text
        else:
            may_be_computed = _mentions_near(model, directive.text, name) > directive.text.value.lower().count(name)
        if may_be_computed or not is_spelled_out:
            return unknown
    verdict = allows_resource(without_computed_sources(csp), kind, address)
    return replace(verdict, reason=verdict.reason + _PRESUMED)


@kept_on_owner
def _mentions_near(model: Model, policy: Text, name: str) -> int:
    """Count a name in a policy's file, and in the files of settings that were read."""
    near = (source for source in model.sources if re.search(_MAY_LIST_SOURCES, source.path.rpartition("/")[2]))
    return sum(source.text.lower().count(name) for source in {policy.span.source, *near})


def _shipped_addresses(use: ResourceUse) -> list[str]:
    """Leave out the addresses of a development server, and an unknown one for which a default stands."""
    urls = ((address, url_of_address(address)) for address in use.urls if address != HOLE)
    return [address for address, url in urls if not (url and url.origin.is_loopback)]


def _may_be_own_origin(address: str, refusal: FeatureVerdict, document: Resource, model: Model) -> bool:
    """A site that states no origin may name itself by its host, in an address or in the policy."""
    if address == OWN_SOURCE:
        listed = (source for source in refusal.entry[1:] if not re.match("'|data:|blob:", source))
        return not all(re.search(_SHARED_SERVICES, source) for source in listed)
    url = url_of_address(address)
    if url is None or not document.url.origin.is_placeholder or model.is_third_party(url.origin):
        return False
    return not re.match(_SERVICE_SUBDOMAIN, url.origin.host)


def _problem(page: Page, use: ResourceUse, refusal: FeatureVerdict) -> Problem:
    assert refusal.span  # a directive refuses it
    sources = list(filter(None, map(source_for, _shipped_addresses(use))))
    if sources:
        advice = f"in that policy, write:\n{widened(refusal, use.kind.value.removesuffix('-elem'), sources[:1])}"
    else:
        advice = _ADVICE_FOR_INLINE[use.kind]
    noun = "inline script" if use.kind is ResourceKind.SCRIPT and sources in ([], [INLINE_STYLES]) else _NOUNS[use.kind]
    subject = f"the {noun} of {use.vendor}" if isinstance(use, VendorResourceUse) else f"this {noun}"
    return Problem(
        use.span,
        f"the browser refuses {subject}, because {refusal.reason}",
        advice,
        f"refused on {page.route or 'every route'}",
        (Label(refusal.span, "this refuses it"),),
        [page],
        severity=Severity.WARNING,
        # A file among the static assets, such as a library's demo, seldom gets the policy of the application.
        refutes_policy=(sources in ([], [INLINE_STYLES], [OWN_SOURCE]) and not is_in_bundled_page(use.span))
        or ("/static/" in f"/{page.span.path}" and page.declared_at is None),
        cause=(use.kind, tuple(sources[:1]), refusal.span),
    )
