from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.findings import Label, Severity
from embedlint.core.origin_patterns import ANY
from embedlint.pages.grants import Grant, embedded_parties, grants_of
from embedlint.pages.model import Model, Page
from embedlint.project.settings import Consent
from embedlint.rules.approvals import Approval, review
from embedlint.rules.rule import Problem, rule

_ACTIONS = {
    "header": "the header lets {origin} have `{feature}`",
    "allow": "this frame gives `{feature}` to {origin}",
    "exposedTo": "`exposedTo` offers the page's `{feature}` to {origin}",
    "fromOrigins": "`fromOrigins` takes `{feature}` from {origin}",
    "script": "this loads a script from {origin}",
    "frame": "this frames a page of {origin}",
}
# The quoted key sets the warning's fingerprint apart, so that a baseline of it cannot hide the later error.
_TERMS = {
    Approval.EXPIRING: ("its approval `expires` on {date}", "renew the approval before then, or take it out"),
    Approval.EXPIRED: ("its approval expired on {date}", "take it out, or have the approval renewed"),
    Approval.REFUSED: (
        "that is approved only on {routes}",
        "keep it to those routes, or have the approval extended; a page with no known route needs `sites: routes`",
    ),
}


@rule("unapproved-origin", Severity.ERROR)
def unapproved_origin(model: Model) -> Iterator[Problem]:
    """A feature, a script or a frame involves an origin that is not under `approved`.

    A header, a frame and a tool can agree with each other and still name a partner that nobody agreed to. For each
    feature under `approved` in `.embedlint.yaml`, this reports every other origin that a header, an `allow` at any
    depth, `exposedTo` or `fromOrigins` gives it to. A wildcard needs an approval at least as wide. Features that are
    not named there are not judged, and neither is an `allow` that the page's header defeats. `scripts` and `frames`
    do the same for third-party scripts, pinned or not, and for frames of other origins.

    An approval holds only on its `routes` and until it `expires`. Its last 30 days are a warning. No ignore comment
    silences this rule.

    Bad:

    ```yaml .embedlint.yaml
    approved:
      camera:
        https://call.example: video calls with support
    ```
    ```html index.html
    <iframe src="https://ads.example/" allow="camera"></iframe>
    ```

    Good:

    ```yaml .embedlint.yaml
    approved:
      camera:
        https://call.example: video calls with support
    ```
    ```html index.html
    <iframe src="https://call.example/" allow="camera"></iframe>
    ```
    """
    if not model.settings.approved:
        return
    for grant, pages in (grants_of(model, model.settings.approved) | embedded_parties(model)).items():
        if grant.feature in model.settings.approved:
            for page in pages or (None,):
                status, consent = review(grant, page, model.settings)
                if status is not Approval.APPROVED:
                    yield _problem(grant, status, consent, [page] if page else [])


def _problem(grant: Grant, status: Approval, consent: Consent | None, pages: list[Page]) -> Problem:
    origin = "any origin" if grant.origin == ANY else grant.origin
    action = _ACTIONS[grant.means].format(origin=origin, feature=grant.feature)
    if consent is None:
        key = f'"{ANY}"' if grant.origin == ANY else grant.origin
        advice = (
            f"{'name the origins that need it' if ANY in grant.origin else 'take it out'}, or have it approved in "
            f".embedlint.yaml:\napproved:\n  {grant.feature}:\n    {key}: YOUR REASON"
        )
        return Problem(grant.span, f"{action}, and that is not approved", advice, pages=pages)
    verdict, advice = _TERMS[status]
    return Problem(
        grant.span,
        f"{action}, and {verdict.format(date=consent.expires, routes=', '.join(consent.routes))}",
        advice + (f"; its owner is {consent.owner}" if consent.owner else ""),
        related=(Label(consent.span, "the approval"),),
        pages=pages,
        severity=Severity.WARNING if status is Approval.EXPIRING else None,
        cause=consent.span if status is Approval.EXPIRING else None,
    )
