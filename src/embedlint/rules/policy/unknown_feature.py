from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from embedlint.browser.allowlists import Declaration, attribute_declarations, locate
from embedlint.core.findings import Severity
from embedlint.core.wording import closest
from embedlint.data.features import ELSEWHERE, ENFORCED, MISTAKEN, RETIRED
from embedlint.pages.model import Model, Page
from embedlint.rules.embeds import own_frames
from embedlint.rules.policy.lines import declarations_of
from embedlint.rules.repairs import new_part
from embedlint.rules.rule import Problem, rule


@rule("unknown-feature", Severity.WARNING)
def unknown_feature(model: Model) -> Iterator[Problem]:
    """A feature name, in a header or in `allow`, that browsers do not know.

    The browser skips the entry, so a misspelt restriction restricts nothing and a misspelt delegation delegates
    nothing. A near miss of a real name is a warning. A retired name, or one that resembles none, is a note.

    Bad:

    ```nginx nginx.conf
    server { add_header Permissions-Policy "geolocaton=()"; }
    ```

    Good:

    ```nginx nginx.conf
    server { add_header Permissions-Policy "geolocation=()"; }
    ```
    """
    attributes = (
        (declaration, pages)
        for frame, pages in own_frames(model)
        for declaration in attribute_declarations(frame.allow)
    )
    for declaration, pages in (*declarations_of(model), *attributes):
        name = declaration.feature
        # Anything that is not shaped like a name is a fault of syntax, which other rules report.
        if name not in ENFORCED and name not in ELSEWHERE and re.fullmatch(r"(?!allow-)[a-z][a-z0-9_.-]*", name):
            yield _problem(declaration, pages)


def _problem(declaration: Declaration, pages: list[Page]) -> Problem:
    name, text, start = declaration.feature, declaration.text, declaration.start
    span = locate(text, start, start + len(name))
    if name in RETIRED:
        advice = f"its successor is `{RETIRED[name]}`" if RETIRED[name] else "remove it"
        return Problem(
            span, f"`{name}` is retired, so the browser skips it", advice, pages=pages, severity=Severity.NOTE
        )
    message = f"`{name}` is not a feature, so the browser skips it"
    if meant := _nearest(name):
        fix = new_part(text, start, start + len(name), meant, safe=False)
        return Problem(span, message, f"write `{meant}`", pages=pages, fix=fix)
    return Problem(
        span, message, "remove it, unless a browser that you support has it", pages=pages, severity=Severity.NOTE
    )


@lru_cache(maxsize=256)
def _nearest(name: str) -> str | None:
    return MISTAKEN.get(name) or closest(name, ENFORCED, 0.8)
