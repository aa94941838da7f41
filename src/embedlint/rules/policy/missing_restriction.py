from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import header_policy
from embedlint.browser.comparison import Direction, differences
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import PERMISSIONS_POLICY, Header, Headers
from embedlint.core.routes import matches_pattern, sample_path
from embedlint.core.wording import quoted
from embedlint.hosting.common.interface import Response
from embedlint.pages.model import Model, Page, Site
from embedlint.project.settings import ANY_ROUTE
from embedlint.rules.rule import Problem, rule


@rule("missing-restriction", Severity.ERROR)
def missing_restriction(model: Model) -> Iterator[Problem]:
    """A page's `Permissions-Policy` allows more than `required` in `.embedlint.yaml` does.

    Deleting `camera=()` breaks nothing, so nobody notices it. Each pattern under `required` that matches a page states
    the most that its header may allow; a stricter header is fine. A feature that the header leaves out is not
    restricted. A header that is not known is listed as unchecked, and a site for which no header source was found is
    a warning. No ignore comment silences this rule.

    Bad:

    ```yaml .embedlint.yaml
    required:
      /*: camera=(), tools=()
    ```
    ```text _headers
    /*
      Permissions-Policy: tools=()
    ```
    ```html index.html
    <p>Hello</p>
    ```

    Good:

    ```yaml .embedlint.yaml
    required:
      /*: camera=(), tools=()
    ```
    ```text _headers
    /*
      Permissions-Policy: camera=(), tools=()
    ```
    ```html index.html
    <p>Hello</p>
    ```
    """
    for pattern, required in model.settings.required.items():
        pages = [page for page in model.pages if _is_covered(page, pattern)]
        for page in pages:
            yield from _shortfall(required, page.site, [view.response for view in page.views], page)
        if not pages:
            # A router that we cannot read may still show such a page, so the server is asked directly.
            for site in (site for site in model.sites if site.headers_known):
                response = site.respond(sample_path(pattern)) if site.respond else None
                if response and response.status in (200, None):
                    yield from _shortfall(required, site, [response], None)


def _is_covered(page: Page, pattern: str) -> bool:
    return (page.is_document or page.route is not None) and matches_pattern(page.route or ANY_ROUTE, [pattern])


def _shortfall(required: Header, site: Site, responses: Sequence[Response], page: Page | None) -> Iterator[Problem]:
    """Report what a page's header fails to restrict.

    A page whose route is not known has several responses, and the fault must hold for them all.
    """
    entries = header_policy(Headers((required,))).declarations
    too_wide = [_wider_features(required, response.headers, site) for response in responses]
    missing = [feature for feature in entries if all(feature in features for features in too_wide)]
    if not missing:
        return
    lines = responses[0].headers.get(PERMISSIONS_POLICY) or ()
    related = [Label(required.span, "required here")]
    if lines:
        span, fault = lines[-1].value.span, "this policy allows more"
        if page:
            related.append(Label(page.span, "a page that gets it"))
    else:
        span, fault = page.span if page else required.span, "no `Permissions-Policy` is sent, which allows more"
    yield Problem(
        span,
        f"{fault} than is required for {quoted(missing)}",
        f"write in the header:\n{', '.join(entries[feature].written for feature in missing)}",
        related=tuple(label for label in related if label.span != span),
        pages=[page] if page else [],
        severity=None if site.headers_known else Severity.WARNING,
        cause=None if lines else (site, required.span, *missing),
    )


def _wider_features(required: Header, sent: Headers, site: Site) -> set[str]:
    return {
        difference.subject
        for difference in differences(Headers((required,)), sent, [site.origin])
        if difference.direction is Direction.WIDER and difference.new.known
    }
