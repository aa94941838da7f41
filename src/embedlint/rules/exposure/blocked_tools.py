from __future__ import annotations

from collections.abc import Hashable, Iterator

from embedlint.browser.window import Cause, Registration, Window
from embedlint.core.content import Tool
from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model, Page
from embedlint.rules.rule import Problem, rule

# A frame that is not given `tools` is its embedder's choice, and a script that is blocked has its own rule.
_ADVICE = {
    Cause.HEADER: "allow it with `tools=(self)` on the pages that offer tools, or remove the code",
    Cause.EMBEDDER_LACKS: "allow it with `tools=(self)` on the page around this frame, or remove the code",
    Cause.AGENT_CLUSTER: "stop sending that header",
    Cause.INSECURE: "serve the page, and every page around it, over https",
}


@rule("blocked-tools", Severity.ERROR)
def blocked_tools(model: Model) -> Iterator[Problem]:
    """Code that registers tools, where the browser refuses them on every page that loads it.

    `tools=()`, an allowlist without `self`, `Origin-Agent-Cluster: ?0` and plain http each stop registration. Shared
    code that also runs on a closed page, such as the sign-in page, is not reported.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=()"; }
    ```
    ```html public/index.html
    <form toolname="search" tooldescription="Search the catalogue."><input name="query"></form>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=(self)"; }
    ```
    ```html public/index.html
    <form toolname="search" tooldescription="Search the catalogue."><input name="query"></form>
    ```
    """
    attempts: dict[Hashable, list[tuple[Page, Window, Registration]]] = {}
    for page in model.pages:
        for window in (window for view in page.views for window in view.window.walk()):
            for registration in window.registrations:
                attempts.setdefault(registration.tool.span.identity, []).append((page, window, registration))
    by_file: dict[Hashable, list[tuple[Page, Window, Registration]]] = {}
    for tries in attempts.values():
        # A capture of closed pages alone does not show where else their scripts run.
        is_evidence = not all(page.captured and page.sensitive for page, *_ in tries)
        if is_evidence and all(_is_refused(*attempt) for attempt in tries):
            _, window, registration = tries[0]
            by_file.setdefault((registration.tool.span.path, window.api.cause), []).extend(tries)
    for tries in by_file.values():
        tools = list(dict.fromkeys(registration.tool for _, _, registration in tries))
        yield _problem(tools, tries[0][1], [page for page, _, _ in tries])


def _is_refused(page: Page, window: Window, registration: Registration) -> bool:
    cause = window.api.cause
    if cause is Cause.INSECURE and registration.tool.polyfilled:
        return False
    return cause in _ADVICE and (window.element is None or window.origin == page.site.origin)


def _problem(tools: list[Tool], window: Window, pages: list[Page]) -> Problem:
    verdict = window.api
    assert verdict.cause
    return Problem(
        tools[0].span,
        f"the browser refuses the tools registered here on every page that loads them: {verdict.reason}",
        _ADVICE[verdict.cause],
        related=(
            *([Label(verdict.span, "this stops them")] if verdict.span else []),
            *(Label(tool.name_span, "refused") for tool in tools if tool.name_span.path != tools[0].span.path),
        ),
        pages=pages,
    )
