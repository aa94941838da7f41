from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.context import document_context
from embedlint.browser.referrers import DEFAULT
from embedlint.browser.resources import url_of_address
from embedlint.core.content import ResourceKind, ResourceUse
from embedlint.core.findings import Label, Severity
from embedlint.data.vendors import embed_at
from embedlint.pages.model import Model, Page
from embedlint.rules.embeds import embeddings
from embedlint.rules.repairs import new_attribute, new_value
from embedlint.rules.rule import Problem, rule


@rule("withheld-referrer", Severity.WARNING)
def withheld_referrer(model: Model) -> Iterator[Problem]:
    """An embed that needs a referrer, under a policy that sends none.

    YouTube's player shows error 153 when it is not told which site embeds it. `no-referrer` and `same-origin` both
    keep that from it: helmet and nuxt-security send the first by default, and Django the second. The frame's own
    `referrerpolicy` overrides the page's, so the rest of the site can keep the strict one. OpenStreetMap refuses its
    map tiles for the same reason.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Referrer-Policy same-origin; }
    ```
    ```html public/index.html
    <iframe src="https://www.youtube.com/embed/abc"></iframe>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Referrer-Policy same-origin; }
    ```
    ```html public/index.html
    <iframe referrerpolicy="strict-origin-when-cross-origin" src="https://www.youtube.com/embed/abc"></iframe>
    ```
    """
    for embedding in embeddings(model):
        element, url, refusal = embedding.element, embedding.window.url, embedding.window.referrer
        if embedding.foreign or any(window.referrer.holds is not False for window in embedding.windows):
            continue
        if url and refusal.span and (found := embed_at(url)) and found[1].referrer:
            own, name = (
                element.referrerpolicy,
                "referrerPolicy" if element.span.path.endswith("sx") else "referrerpolicy",
            )
            yield Problem(
                (element.src or element).span,
                f"{found[0].name} refuses to play without a referrer, and {refusal.reason}",
                f'on each such frame, write:\n{name}="{DEFAULT}"',
                f"gets no referrer on {embedding.where}",
                (Label(refusal.span, "this withholds it"),),
                [embedding.page],
                fix=new_value(own, DEFAULT, safe=False) if own else new_attribute(element.span, name, DEFAULT),
                cause=(found[0].name, refusal.span.identity),
            )
    for page in model.pages:
        yield from _images(page)


def _images(page: Page) -> Iterator[Problem]:
    for use in page.content:
        if not isinstance(use, ResourceUse) or use.kind is not ResourceKind.IMAGE or len(use.urls) != 1:
            continue
        url = url_of_address(use.urls[0])
        found = url and embed_at(url)
        if not found or not found[1].referrer or "referrerpolicy" in use.span.source.text.lower():
            continue
        documents = filter(None, (view.window.resource for view in page.views))
        verdicts = [document_context(document).referrer_policy.sends(to_own_origin=False) for document in documents]
        if verdicts and all(verdict.holds is False for verdict in verdicts) and (policy := verdicts[0].span):
            yield Problem(
                use.span,
                f"{found[0].name} refuses its images without a referrer, and {verdicts[0].reason}",
                f'among the options of the tile layer, write:\nreferrerPolicy: "{DEFAULT}"',
                f"gets no referrer on {page.route or 'every route'}",
                (Label(policy, "this withholds it"),),
                [page],
                cause=(found[0].name, policy.identity),
            )
