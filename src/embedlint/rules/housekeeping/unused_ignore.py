"""Suppressions that have outlived their finding."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.findings import Severity
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.suppressing.ignores import ignores_of


@rule("unused-ignore", Severity.NOTE)
def unused_ignore(model: Model) -> Iterator[Problem]:
    """An `embedlint: ignore[...]` comment that silences nothing.

    A comment that stays after its finding is mended would hide the next real fault at that place. One that names no
    rule, or a rule that does not exist, never silences anything, and is a warning.

    Bad:

    ```html index.html
    <!-- embedlint: ignore[unpinned-script] the vendor republishes this file weekly -->
    <script src="/vendor/chat.js"></script>
    ```

    Good:

    ```html index.html
    <!-- embedlint: ignore[unpinned-script] the vendor republishes this file weekly -->
    <script src="https://cdn.example/chat.js"></script>
    ```
    """
    # Every comment is a suspect here. `suppressing.triage` clears those that silence a finding of another rule.
    for ignore in ignores_of(model):
        if model.settings.rules.get(ignore.rule) != "off":
            yield Problem(
                ignore.span,
                f"this comment silences nothing: there is no `{ignore.rule}` finding here",
                "remove it, or move it directly above the element or statement that it is meant for",
            )
