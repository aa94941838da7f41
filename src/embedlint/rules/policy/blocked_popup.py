from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.isolation import setting
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import COOP
from embedlint.pages.model import Model
from embedlint.rules.agreement import own_windows
from embedlint.rules.rule import Problem, rule
from embedlint.rules.vendor_code import vendor_code_in


@rule("blocked-popup", Severity.WARNING)
def blocked_popup(model: Model) -> Iterator[Problem]:
    """A sign-in or payment pop-up that `Cross-Origin-Opener-Policy` cuts off from the page.

    Under `same-origin`, a window of another origin has no `opener` and cannot hand back its result. It stays blank,
    or the page takes it for closed. Django, helmet and nuxt-security all send that value by default.

    The project's own page to which a pop-up returns loses its `opener` under `same-origin-allow-popups` too.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Cross-Origin-Opener-Policy same-origin; }
    ```
    ```html public/index.html
    <script src="https://accounts.google.com/gsi/client"></script>
    <script>google.accounts.id.renderButton(document.body, {});</script>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Cross-Origin-Opener-Policy same-origin-allow-popups; }
    ```
    ```html public/index.html
    <script src="https://accounts.google.com/gsi/client"></script>
    <script>google.accounts.id.renderButton(document.body, {});</script>
    ```
    """
    opened = [
        (page, code, windows[0].opener if all(window.opener.holds is False for window in windows) else None)
        for page, windows in own_windows(model)
        for code in vendor_code_in(windows[0])
        if code.use.popup
    ]
    # Shared code that works on one page may be meant for that page alone.
    working = {(page.site, code.span.identity) for page, code, refusal in opened if page.route and not refusal}
    for page, code, refusal in opened:
        is_meant_here = code.span.path == page.span.path or (page.site, code.span.identity) not in working
        if refusal and refusal.span and is_meant_here:
            yield Problem(
                code.span,
                f"the pop-up of {code.vendor.name} cannot answer the page, because {refusal.reason}",
                "on the pages that open it, send:\nCross-Origin-Opener-Policy: same-origin-allow-popups",
                f"cut off on {page.route or 'every route'}",
                (Label(refusal.span, "this sets the policy"),),
                [page],
                cause=(code.vendor.name, refusal.span.identity),
            )
    yield from _severed_callbacks(model)


def _severed_callbacks(model: Model) -> Iterator[Problem]:
    found = []
    for page in model.pages:
        documents = (view.window.resource for view in page.views)
        policies = [setting(document, COOP) for document in documents if document]
        is_severed = all(policy.word in ("same-origin", "same-origin-allow-popups") for policy in policies)
        callbacks = (code for code in vendor_code_in(page.views[0].window) if code.use.answers_opener)
        found += [(page, code.span, policies[0] if is_severed else None) for code in callbacks]
    working = {span for page, span, policy in found if page.route and policy is None}
    for page, span, policy in found:
        if policy and policy.span and span not in working:
            yield Problem(
                span,
                "a pop-up that comes back from another site has no `opener` here, because the page is sent with "
                f"`Cross-Origin-Opener-Policy: {policy.word}`",
                "answer through a `BroadcastChannel`, or for this page send:\nCross-Origin-Opener-Policy: unsafe-none",
                related=(Label(policy.span, "this sets the policy"),),
                pages=[page],
            )
