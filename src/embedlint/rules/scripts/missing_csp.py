from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.browser.context import document_context
from embedlint.browser.csp import CspDirective
from embedlint.browser.sources import parse_expression
from embedlint.browser.window import Window
from embedlint.core.content import Base, Handlers, ImportMap, Script, flatten
from embedlint.core.findings import Label, Severity
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import shown
from embedlint.data.csp_words import PUBLIC_SCRIPT_HOSTS
from embedlint.pages.model import Model, Page, Site
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.loads import working_tools


class _Gap(NamedTuple):
    span: Span | None = None  # the directive that is too wide; `None` where there is none
    reason: str = ""


@rule("missing-csp", Severity.NOTE)
def missing_csp(model: Model) -> Iterator[Problem]:
    """A page with tools, or a payment page, and no Content Security Policy that limits scripts.

    Any script that gets into the page, by injection or through a vendor, can call and replace its tools and read
    what the visitor types. A `script-src` limits nothing if it has `*`, `https:` or `data:`, or a whole host on which
    anyone can publish, such as jsDelivr or unpkg. It is reported once for each site whose headers are known.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; }
    ```
    ```html public/index.html
    <form toolname="search" tooldescription="Search the catalogue."><input name="q" maxlength="80"></form>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "script-src 'self'" always; }
    ```
    ```html public/index.html
    <form toolname="search" tooldescription="Search the catalogue."><input name="q" maxlength="80"></form>
    ```
    """
    open_pages: dict[tuple[Site, _Gap], list[Page]] = {}
    for page in model.pages:
        is_payment_page = page.sensitive == "payment" and page.route and not page.doubtful
        if page.site.headers_known and (is_payment_page or working_tools(page.views[0].window)):
            gaps = [_gap_in(view.window) for view in page.views]
            if all(gaps) and gaps[0]:
                open_pages.setdefault((page.site, gaps[0]), []).append(page)
    for (_, gap), pages in open_pages.items():
        tools = [registration.tool for page in pages for registration in working_tools(page.views[0].window)]
        place = "beside this tool" if tools else "on this payment page"
        yield Problem(
            tools[0].name_span if tools else pages[0].sensitive_field or pages[0].declared_at or pages[0].span,
            f"no Content Security Policy limits which scripts run {place}",
            _advice(pages),
            related=(Label(gap.span, gap.reason),) if gap.span else (),
            pages=pages,
        )


def _advice(pages: Sequence[Page]) -> str:
    """Return a policy that lets through all that these pages run today."""
    windows = [page.views[0].window for page in pages]
    items = [item for page in pages for item in flatten(page.content)]
    urls = ((load.url, window.origin) for window in windows for load in window.scripts)
    sources = ["'self'", *sorted({_narrow_source(url) for url, own in urls if url and url.origin != own})]
    lead = "send a policy that lists the pages' own sources"
    if any(isinstance(item, Handlers | ImportMap) or (isinstance(item, Script) and not item.url) for item in items):
        sources.append("'unsafe-inline'")
        lead += ", and drop `'unsafe-inline'` once the inline code is in files or has a nonce"
    base = "'self'" if any(isinstance(item, Base) for item in items) else "'none'"
    return (
        f"{lead}:\nContent-Security-Policy: script-src {shown(' '.join(sources))}; object-src 'none'; base-uri {base}"
    )


def _narrow_source(url: Url) -> str:
    """Return the origin, or on a host where anyone can publish, the file itself."""
    return f"{url.origin}{url.path}" if url.origin.host in PUBLIC_SCRIPT_HOSTS else str(url.origin)


def _gap_in(window: Window) -> _Gap | None:
    """Return why anyone's script can run in a document, or `None` if some policy stops that or may stop it."""
    if window.resource is None:
        return None
    gaps = []
    for policy in document_context(window.resource).csp.policies:
        directive = policy.deciding("script-src-elem")
        source = _open_source(directive) if directive else None
        if not policy.complete or (directive and not source):
            return None
        gaps += [_Gap(directive.span, f"`{source}` lets in anyone's script")] if directive else []
    return gaps[0] if gaps else _Gap()


def _open_source(directive: CspDirective) -> str | None:
    """Return the source that lets through a script of anyone's choice."""
    if directive.has("'strict-dynamic'"):
        return None
    for source in directive.sources:
        expression = parse_expression(source)
        is_public = (
            expression and expression.host in PUBLIC_SCRIPT_HOSTS and expression.path in ("", "/", "/npm/", "/gh/")
        )
        if is_public or source.lower() in ("*", "https:", "http:", "https://*", "data:"):
            return source
    return None
