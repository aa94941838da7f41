from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.discovery import offers
from embedlint.browser.registration import is_certain
from embedlint.browser.window import Cause, Window
from embedlint.core.content import Tool
from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model, Page
from embedlint.rules.rule import Problem, rule


@rule("duplicate-tool", Severity.WARNING)
def duplicate_tool(model: Model) -> Iterator[Problem]:
    """One tool name twice in a document, or in two frames that one caller sees.

    Within a document the browser keeps the first and rejects the second. Across frames it keeps both, and a caller
    that picks by name may get either, so one frame can stand in for another's tool.

    Bad:

    ```html index.html
    <form toolname="search" tooldescription="Search the products."><input name="query"></form>
    <form toolname="search" tooldescription="Search the manuals."><input name="query"></form>
    ```

    Good:

    ```html index.html
    <form toolname="search_products" tooldescription="Search the products."><input name="query"></form>
    <form toolname="search_manuals" tooldescription="Search the manuals."><input name="query"></form>
    ```
    """
    for page, window in model.windows():
        for registration in window.registrations:
            tool, verdict = registration.tool, registration.succeeds
            if verdict.cause is Cause.DUPLICATE and verdict.span:
                yield Problem(
                    tool.name_span,
                    f"the browser rejects this tool: {verdict.reason}",
                    "rename one of them, or register it only once",
                    related=(Label(verdict.span, "registered first"),) if verdict.span != tool.name_span else (),
                    pages=[page],
                )
        if window.queries:
            yield from _across_frames(page, window)


def _across_frames(page: Page, caller: Window) -> Iterator[Problem]:
    own = [registration for registration in caller.registrations if registration.succeeds.holds]
    others = [registration for _, registration, verdict in offers(page.views[0].window, caller) if verdict.holds]
    first: dict[str | None, Tool] = {}
    for tool in (registration.tool for registration in (*own, *others) if is_certain(registration)):
        # The same code in two frames is one widget embedded twice.
        if (earlier := first.setdefault(tool.name, tool)).name_span != tool.name_span:
            yield Problem(
                tool.name_span,
                f"one caller gets two tools named `{tool.name}`, from different frames",
                "rename one of them, for instance with a prefix for its frame",
                related=(Label(earlier.name_span, "the other one"), Label(caller.queries[0].span, "this gets both")),
                pages=[page],
            )
