from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.comparison import Difference, Direction
from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Drift, Model
from embedlint.rules.rule import Problem, rule

_MAX_NAMED = 3  # features or directives in one message


@rule("header-drift", Severity.WARNING)
def header_drift(model: Model) -> Iterator[Problem]:
    """The running site's policy for a route differs in effect from the repository's.

    A config that was never deployed, an edit on the server or a CDN's own rule leaves the repository saying one thing
    and the site doing another. Only `embedlint crawl --compare` reports it. Order and spelling make no difference.

    It is an error where the site is looser than the repository on a sensitive page.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=(), camera=()"; }
    ```
    ```html public/index.html
    <h1>Shop</h1>
    ```
    ```http response
    Permissions-Policy: camera=()
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=(), camera=()"; }
    ```
    ```html public/index.html
    <h1>Shop</h1>
    ```
    ```http response
    Permissions-Policy: camera=(), tools=()
    ```
    """
    return map(_problem, model.drifts)


def _problem(drift: Drift) -> Problem:
    page, found, name = drift.page, drift.differences, drift.key.title()
    sent = page.views[0].response.headers.get(drift.key) or ()
    is_looser = any(difference.direction is Direction.WIDER for difference in found)
    is_own_line = drift.line and drift.line.key == drift.key
    if not sent and is_own_line:
        message = f"the running site sends no `{name}`, although the repository sets it"
    elif sent and not is_own_line:
        message = f"the running site sends a `{name}` that the repository does not set"
    else:
        more = f"; and {len(found) - _MAX_NAMED} more" if len(found) > _MAX_NAMED else ""
        how = "is looser than" if is_looser else "differs from"
        named = "; ".join(map(_described, found[:_MAX_NAMED]))
        message = f"the running site's `{name}` {how} the repository's: {named}{more}"
    live = sent[-1].span if sent else page.span
    if drift.presumed:
        message += " (presuming that the page gets the one policy that the program writes)"
    return Problem(
        drift.line.span if drift.line else live,
        message,
        "deploy the repository's config, or bring it up to date. If another layer sets the header, state that under "
        "`sites: headers` in .embedlint.yaml",
        "" if is_own_line else "the repository's headers are set here",
        (Label(live, "what the site sends"),) if sent and drift.line else (),
        [page],
        Severity.ERROR if is_looser and drift.sensitive and not drift.presumed else None,
        cause=(
            drift.key,
            drift.line and drift.line.span,
            tuple((difference.subject, difference.new.grants) for difference in found),
        ),
    )


def _described(difference: Difference) -> str:
    written, sent = (f"`{side.written}`" if side.written else f"no `{difference.subject}`" for side in difference[3:])
    return f"{sent} in place of {written}"
