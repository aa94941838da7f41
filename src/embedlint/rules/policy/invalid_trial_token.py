from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.browser.allowlists import locate
from embedlint.browser.trials import TrialToken, parse_token
from embedlint.core.content import Meta, flatten
from embedlint.core.findings import Severity
from embedlint.core.groups import grouped
from embedlint.core.headers import ORIGIN_TRIAL
from embedlint.core.source import Span
from embedlint.core.urls import Origin
from embedlint.core.values import Text
from embedlint.pages.model import Model, Page
from embedlint.rules.rule import Problem, rule

_LOOKS_LIKE_A_TOKEN = r"A[A-Za-z0-9+/]{90,}={0,2}"  # unlike a placeholder that a build replaces


class _Offer(NamedTuple):
    span: Span
    token: TrialToken | None
    fault: str


@rule("invalid-trial-token", Severity.WARNING)
def invalid_trial_token(model: Model) -> Iterator[Problem]:
    """An origin-trial token that has expired, names another origin, or is cut short.

    The browser passes over such a token without a word, and the trial's API is undefined. A token for
    `https://example.com` covers `www` only if it was issued for subdomains, and one for `www` never covers the bare
    domain. One valid token for a trial is enough, so those for other deployments may stand beside it.

    Bad:

    ```html index.html
    <meta http-equiv="origin-trial" content="AwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABJeyJvcmlnaW4iOiJodHRwczovL2EuZXhhbXBsZTo0NDMiLCJmZWF0dXJlIjoiV2ViTUNQIiwiZXhwaXJ5IjoxNzUwMDAwMDAwfQ==">
    ```

    Good:

    ```html index.html
    <meta http-equiv="origin-trial" content="AwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABJeyJvcmlnaW4iOiJodHRwczovL2EuZXhhbXBsZTo0NDMiLCJmZWF0dXJlIjoiV2ViTUNQIiwiZXhwaXJ5Ijo0MTAwMDAwMDAwfQ==">
    ```
    """  # noqa: E501
    faults: list[tuple[Page, _Offer | None, Span]] = []
    for page in model.pages:
        offers = [offer for text in _values(page) for offer in _offers(text, _origins(model, page))]
        working = {offer.token.feature for offer in offers if offer.token and not offer.fault}
        for offer in offers:
            is_idle = not offer.fault or (offer.token.feature in working if offer.token else bool(working))
            faults.append((page, None if is_idle else offer, offer.span))
    # A file that several sites share needs to be right for one of them.
    for found in grouped((span.identity, (page, offer)) for page, offer, span in faults).values():
        if (first := found[0][1]) and all(offer for _, offer in found):
            advice = "get a new token for the origin that serves the page, or remove it if the trial is over"
            pages = [page for page, _ in found]
            yield Problem(first.span, first.fault, advice, pages=pages, cause=(first.fault, first.span.text))


def next_expiry(model: Model) -> float:
    """Return when this rule's verdict on unchanged files next changes."""
    models = (model, *(model.presumed.sent if model.presumed else ()))
    texts = {text for model in models for page in model.pages for text in _values(page)}
    expiries = (offer.token.expiry for text in texts for offer in _offers(text, ()) if offer.token)
    return min((expiry for expiry in expiries if expiry >= time.time()), default=math.inf)


def _values(page: Page) -> Iterator[Text]:
    for view in page.views:
        yield from (line.value for line in view.response.headers.get(ORIGIN_TRIAL) or ())
    yield from (item.value for item in flatten(page.content) if isinstance(item, Meta) and item.name == ORIGIN_TRIAL)


def _origins(model: Model, page: Page) -> list[Origin]:
    """Return the origins where the page may be served. A development server has none that is known."""
    origin = page.site.origin
    stated = model.own_origins if origin.is_placeholder and len(model.sites) < 2 else [origin]
    return [origin for origin in stated if not (origin.is_placeholder or origin.is_loopback)]


def _offers(text: Text, origins: Sequence[Origin]) -> Iterator[_Offer]:
    for word in re.finditer(r"""[^\s,"']+""", text.value) if text.known else ():
        if token := parse_token(word[0]):
            yield _Offer(locate(text, *word.span()), token, _fault(token, origins))
        elif re.fullmatch(_LOOKS_LIKE_A_TOKEN, word[0]):
            yield _Offer(locate(text, *word.span()), None, "this origin-trial token is cut short or damaged")


def _fault(token: TrialToken, origins: Sequence[Origin]) -> str:
    subject = f"the origin-trial token for `{token.feature}`"
    if token.expiry < time.time():
        return f"{subject} expired on {time.strftime('%Y-%m-%d', time.gmtime(max(token.expiry, 0)))}"
    if token.third_party or not origins or any(map(token.covers, origins)):
        return ""
    is_below = origins[0].host.endswith(f".{token.origin.host}") and not token.subdomains
    scope = " without its subdomains" if is_below else ""
    return f"{subject} is for {token.origin}{scope}, and the page is on {origins[0]}"
