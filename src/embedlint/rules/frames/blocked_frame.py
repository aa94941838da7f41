from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint.browser.window import Cause, FeatureVerdict, Window
from embedlint.core.content import ResourceKind
from embedlint.core.findings import Label, Severity
from embedlint.core.source import Span
from embedlint.core.values import shown
from embedlint.data.vendors import embed_at, loader_at, refusals_of
from embedlint.data.vendors.entry import Vendor
from embedlint.pages.model import Model, Page
from embedlint.rules.agreement import own_windows
from embedlint.rules.csp_advice import widened
from embedlint.rules.embeds import Embedding, embeddings, may_be_own_origin
from embedlint.rules.repairs import new_value
from embedlint.rules.resource_refusals import refused_resources
from embedlint.rules.rule import Problem, rule
from embedlint.rules.vendor_code import vendor_code_in
from embedlint.rules.widgets import widget_embeddings

_CAUSES = (
    *(Cause.CSP, Cause.FRAME_ANCESTORS, Cause.X_FRAME_OPTIONS, Cause.MIXED_CONTENT),
    *(Cause.EMBEDDER_POLICY, Cause.RESOURCE_POLICY),
)
_NO_COEP = "have the page's server send:\nCross-Origin-Embedder-Policy: unsafe-none"


@rule("blocked-frame", Severity.ERROR)
def blocked_frame(model: Model) -> Iterator[Problem]:
    """A frame that the browser refuses to load.

    The page's CSP must allow the frame's URL, through `frame-src`, or else `child-src`, or else `default-src`. The
    frame's own `frame-ancestors` or `X-Frame-Options` must allow every document above it, and an https page cannot
    embed an http one. A document in `<embed>` or `<object>` must also pass `object-src`. Under
    `Cross-Origin-Embedder-Policy`, the frame has to send such a policy too.

    It is a warning where it depends on what is known of a vendor: the frame that its script adds, that it sends no
    embedder policy, or that a page such as YouTube's `/watch` cannot be framed. So it is for the project's own widget,
    where a loader for other sites frames a page that only the project may frame.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "default-src 'self'"; }
    ```
    ```html public/index.html
    <iframe src="https://widget.example/"></iframe>
    ```

    Good:

    ```nginx nginx.conf
    server {
        root /srv/public;
        add_header Content-Security-Policy "default-src 'self'; frame-src https://widget.example";
    }
    ```
    ```html public/index.html
    <iframe src="https://widget.example/"></iframe>
    ```
    """
    for embedding in embeddings(model):
        if embedding.foreign or embedding.incidental or _is_for_development(embedding):
            continue
        if not all(window.loads.cause in _CAUSES for window in embedding.windows):
            yield from _refused_by_vendor(embedding)
        elif not may_be_own_origin(model, embedding):
            element, verdict = embedding.element, embedding.window.loads
            yield Problem(
                (element.src or element).span,
                f"the browser refuses to load this frame: {verdict.reason}",
                _advice(embedding),
                f"blocked on {embedding.where}",
                (Label(verdict.span, "this blocks it"),) if verdict.span and verdict.span != element.span else (),
                [embedding.page],
                Severity.WARNING if embedding.page.may_be_unused else None,
            )
    yield from _added_by_vendors(model)
    yield from refused_resources(model, [ResourceKind.FRAME])
    yield from filter(None, map(_refused_widget, widget_embeddings(model)))


def _refused_widget(embedding: Embedding) -> Problem | None:
    """A `frame-ancestors` that lists other sites names the widget's customers, and is left alone."""
    verdict = embedding.window.loads
    lists_customers = any(source.lower() not in ("'self'", "'none'") for source in verdict.entry[1:])
    if verdict.cause not in (Cause.X_FRAME_OPTIONS, Cause.FRAME_ANCESTORS) or lists_customers or not verdict.span:
        return None
    reason = verdict.reason if verdict.cause is Cause.X_FRAME_OPTIONS else "its `frame-ancestors` lists no other site"
    return Problem(
        embedding.element.span,
        f"the browser refuses to load this widget on other sites: {reason}",
        "for the widget's page, list the sites that may embed it, or `*` for all:\n"
        "Content-Security-Policy: frame-ancestors *",
        related=(Label(verdict.span, "this blocks it"),),
        pages=[embedding.page],
        severity=Severity.WARNING,
    )


def _refused_by_vendor(embedding: Embedding) -> Iterator[Problem]:
    """Where the response was not seen, the table of vendors says what it would be."""
    src, url = embedding.element.src, embedding.window.url
    if src is None or url is None or embedding.window.resource:
        return
    for vendor, instead in refusals_of(url):
        message = f"{vendor.name} does not let other sites frame this page"
        advice = f"use its URL for embedding:\n{shown(instead)}"
        fix = new_value(src, instead, safe=False)
        yield Problem(src.span, message, advice, pages=[embedding.page], severity=Severity.WARNING, fix=fix)
    if found := _without_coep(embedding.windows):
        advice = f"add the `credentialless` attribute, which only Chromium knows, or {_NO_COEP}"
        yield _vendor_problem(embedding.page, src.span, *found, advice)


def _without_coep(views: Sequence[Window]) -> tuple[Vendor, FeatureVerdict] | None:
    found = embed_at(views[0].url) if views[0].url else None
    refused = all(view.loads_without_coep.holds is False for view in views)
    return (found[0], views[0].loads_without_coep) if found and found[1].lacks_coep and refused else None


def _added_by_vendors(model: Model) -> Iterator[Problem]:
    problems: list[Problem] = []
    working: set[Span] = set()  # a layout's script may need its frame on one page only
    for page, windows in own_windows(model):
        window = windows[0]
        # The cause has its finding where the page frames the vendor itself, or cannot run its script.
        framed = (embed_at(child.url) for child in window.children if child.url)
        stopped = (loader_at(load.url) for load in window.scripts if load.url and load.runs.holds is False)
        reported = {found[0].name for found in (*framed, *stopped) if found}
        for code in vendor_code_in(window):
            if not code.use.frame or code.vendor.name in reported:
                continue
            refusals = [code.refused_frame(window) for window in windows]
            if all(refusals) and (refusal := refusals[0]):
                advice = f"in that policy, write:\n{widened(refusal, 'frame-src', [str(code.frame_urls[0].origin)])}"
                problems.append(_vendor_problem(page, code.span, code.vendor, refusal, advice))
            elif found := _without_coep([code.frames(window)[0] for window in windows]):
                problems.append(_vendor_problem(page, code.span, *found, _NO_COEP))
            elif page.route and code.span.path != page.span.path:
                working.add(code.span)
    return (problem for problem in problems if problem.span not in working)


def _vendor_problem(page: Page, span: Span, vendor: Vendor, verdict: FeatureVerdict, advice: str) -> Problem:
    assert verdict.span  # both causes are lines of a policy
    return Problem(
        span,
        f"the browser refuses to load the frame of {vendor.name}: {verdict.reason}",
        advice,
        f"blocked on {page.route or 'every route'}",
        (Label(verdict.span, "this blocks it"),),
        [page],
        Severity.WARNING,
        cause=(vendor.name, verdict.span.identity),
    )


def _is_for_development(embedding: Embedding) -> bool:
    url = embedding.window.url
    return embedding.element.conditional and bool(url and url.origin.is_loopback)


def _advice(embedding: Embedding) -> str:
    window = embedding.window
    if window.loads.cause is Cause.MIXED_CONTENT:
        return "load it over https"
    if window.loads.cause is Cause.CSP:
        return f"in that policy, write:\n{_directives(embedding)}"
    if window.loads.cause in (Cause.EMBEDDER_POLICY, Cause.RESOURCE_POLICY):
        shared = "\nCross-Origin-Resource-Policy: cross-origin" if window.origin != embedding.embedder.origin else ""
        return f"have the frame's server send:\nCross-Origin-Embedder-Policy: credentialless{shared}"
    above = dict.fromkeys((embedding.page.views[0].window, embedding.embedder))
    sources = " ".join(dict.fromkeys(_source(ancestor, window) for ancestor in above))
    if window.loads.cause is Cause.FRAME_ANCESTORS:
        return f"add `{sources}` to `frame-ancestors` in the frame's own CSP"
    return f"have the frame's server send this, which overrides it:\nContent-Security-Policy: frame-ancestors {sources}"


def _directives(embedding: Embedding) -> str:
    """Return the CSP directives to add. An `<embed>` or `<object>` has to pass two."""
    element, refusal = embedding.element, embedding.window.loads
    scheme = re.match(r"(?i)\s*(blob:|data:)", element.src.value if element.src else "")
    sources = [scheme[1].lower() if scheme else _source(embedding.window, embedding.embedder)]
    as_frame = embedding.embedder.embed(replace(element, plugin=False)).loads if element.plugin else refusal
    wanted = [widened(refusal, "object-src", sources)] if element.plugin else []
    wanted += [widened(as_frame, "frame-src", sources)] if as_frame.cause is Cause.CSP else []
    return "; ".join(dict.fromkeys(wanted))


def _source(listed: Window, owner: Window) -> str:
    """Return the source by which the CSP of `owner` names another document."""
    origin = listed.url.origin if listed.url else listed.origin
    if owner.url and origin == owner.url.origin:
        return "'self'"
    return str(origin) if origin and not origin.is_placeholder else "<its origin>"
