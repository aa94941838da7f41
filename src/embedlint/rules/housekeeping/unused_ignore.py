"""This module documents the rule for suppressions that have outlived their finding."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.findings import Severity
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule


@rule("unused-ignore", Severity.NOTE)
def unused_ignore(model: Model) -> Iterator[Problem]:
    """An `embedlint: ignore[...]` comment that silences nothing.

    A comment that stays after its finding is fixed would hide the next real fault at that place. One that names no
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
    return iter(())  # `suppress.triage` reports these, since it knows what each comment silenced
