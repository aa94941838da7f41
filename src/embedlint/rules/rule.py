"""This module defines a rule as a generator with a docstring.

The docstring is the rule's documentation, in Markdown: a one-line summary, why it matters, then `Bad:` and
`Good:`, each followed by fenced files (```html public/index.html). The tests run both as projects.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator

from embedlint.core.findings import Label, Repair, Severity
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.pages.model import Model, Page


@record
class Problem:
    """Problems with the same message at the same place become one finding, so keep routes out of the message."""

    span: Span
    message: str
    help: str
    label: str = ""
    related: tuple[Label, ...] = ()
    pages: Iterable[Page] = ()
    severity: Severity | None = None  # where it differs from the rule's
    fix: Repair | None = None
    refutes_policy: bool = False  # the site would not work, so a header that is only presumed is unlikely to be sent
    group: str = ""  # see `Finding.group`
    cause: Hashable = None  # where it is set, it joins problems at different places into one finding


Check = Callable[[Model], Iterator[Problem]]


@record
class Rule:
    name: str
    severity: Severity
    check: Check

    @property
    def documentation(self) -> str:
        from inspect import cleandoc

        return cleandoc(self.check.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]


def rule(name: str, severity: Severity) -> Callable[[Check], Rule]:
    return lambda check: Rule(name, severity, check)
