from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from embedlint.browser.resources import allows_inline_style, allows_resource, document_csp, source_for, url_of_address
from embedlint.browser.window import FeatureVerdict, Resource
from embedlint.core.content import ResourceKind, ResourceUse
from embedlint.core.findings import Label, Severity
from embedlint.core.source import Span
from embedlint.data.vendors.entry import INLINE_STYLES
from embedlint.pages.model import Model, Page, Site
from embedlint.pages.vendor_resources import VendorResourceUse
from embedlint.parsers import javascript
from embedlint.rules.csp_advice import widened
from embedlint.rules.rule import Problem, rule

_NOUNS = {
    ResourceKind.CONNECTION: "request",
    ResourceKind.IMAGE: "image",
    ResourceKind.STYLESHEET: "stylesheet",
    ResourceKind.FONT: "font",
    ResourceKind.MEDIA: "video or sound",
    ResourceKind.WORKER: "worker",
    ResourceKind.FORM_TARGET: "form's submission",
    ResourceKind.COMPILED_CODE: "generated code",
}


@rule("blocked-resource", Severity.WARNING)
def blocked_resource(model: Model) -> Iterator[Problem]:
    """A request, socket, image, stylesheet, font, medium, worker or form target that the page's CSP refuses.

    It covers `<style>` elements, and the absolute addresses that the page's markup, stylesheets and browser code ask
    for, or that a known vendor asks for on the page's behalf. What a server fetches is bound by no CSP, so code counts
    only where it is seen to run in the browser. Each origin is reported once for each directive that refuses it.

    Shared code that works on one page is taken to be meant for that page. Where an address comes from the environment
    and has a default in the code, the default is judged.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "default-src 'self'"; }
    ```
    ```html public/index.html
    <img src="https://photos.example/shop.jpg" alt="Our shop">
    ```

    Good:

    ```nginx nginx.conf
    server {
        root /srv/public;
        add_header Content-Security-Policy "default-src 'self'; img-src 'self' https://photos.example";
    }
    ```
    ```html public/index.html
    <img src="https://photos.example/shop.jpg" alt="Our shop">
    ```
    """
    return refused_resources(model, set(ResourceKind) - {ResourceKind.COMPILED_CODE})


def refused_resources(model: Model, kinds: Collection[ResourceKind]) -> Iterator[Problem]:
    refused: list[tuple[Page, ResourceUse, FeatureVerdict]] = []
    working: set[tuple[Site, ResourceUse]] = set()
    for page in model.pages:
        documents = [view.window.resource for view in page.views if view.window.resource]
        for use in page.content:
            if isinstance(use, ResourceUse) and use.kind in kinds:
                if refusal := _refusal(use, documents, model):
                    refused.append((page, use, refusal))
                elif page.route and _is_code(use.span):
                    working.add((page.site, use))
    for page, use, refusal in refused:
        if (page.site, use) not in working or use.span.path == page.span.path:
            yield _problem(page, use, refusal)


def _is_code(span: Span) -> bool:
    return span.path.lower().endswith((*javascript.SUFFIXES, *javascript.COMPONENT_SUFFIXES))


def _refusal(use: ResourceUse, documents: Sequence[Resource], model: Model) -> FeatureVerdict | None:
    """Return the first refusal, if every address that the use may have is refused under every response."""
    addresses = _shipped_addresses(use)
    verdicts = []
    for document in documents:
        csp = document_csp(document)
        if not csp.policies or any(_may_be_own_origin(address, document, model) for address in addresses):
            return None
        verdicts += [allows_resource(csp, use.kind, address) for address in addresses]
        verdicts += [] if use.urls else [allows_inline_style(csp)]
    if not verdicts or any(verdict.holds is not False for verdict in verdicts):
        return None
    policy = verdicts[0].span
    # A `<meta>` policy governs only what follows it.
    is_in_markup = policy and policy.source is use.span.source and not _is_code(policy)
    return None if policy and is_in_markup and use.span.start < policy.start else verdicts[0]


def _shipped_addresses(use: ResourceUse) -> list[str]:
    """Leave out the addresses of a development server."""
    return [address for address in use.urls if not ((url := url_of_address(address)) and url.origin.is_loopback)]


def _may_be_own_origin(address: str, document: Resource, model: Model) -> bool:
    """A site that states no origin may name itself by an absolute URL, which `'self'` would cover."""
    url = url_of_address(address)
    if url is None or not document.url.origin.is_placeholder or model.is_third_party(url.origin):
        return False
    return url.origin.host.partition(".")[0] not in ("api", "cdn", "static", "assets", "media")


def _problem(page: Page, use: ResourceUse, refusal: FeatureVerdict) -> Problem:
    assert refusal.span  # a directive refuses it
    sources = list(filter(None, map(source_for, _shipped_addresses(use))))
    if sources:
        advice = f"in that policy, write:\n{widened(refusal, use.kind.value, sources[:1])}"
    else:
        advice = "move the styles to a file, or give the element a `nonce` that the policy lists"
    subject = (
        f"the {_NOUNS[use.kind]} of {use.vendor}" if isinstance(use, VendorResourceUse) else f"this {_NOUNS[use.kind]}"
    )
    return Problem(
        use.span,
        f"the browser refuses {subject}, because {refusal.reason}",
        advice,
        f"refused on {page.route or 'every route'}",
        (Label(refusal.span, "this refuses it"),),
        [page],
        severity=Severity.WARNING,
        # A file among the static assets, such as a library's demo, seldom gets the policy of the application.
        refutes_policy=sources in ([], [INLINE_STYLES])
        or ("/static/" in f"/{page.span.path}" and page.declared_at is None),
        cause=(use.kind, tuple(sources[:1]), refusal.span),
    )
