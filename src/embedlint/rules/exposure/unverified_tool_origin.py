from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.registration import accepts_origins, named_url
from embedlint.core.content import Query, SelectionByName, flatten
from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model
from embedlint.rules.exposure.origin_lists import entries_of
from embedlint.rules.rule import Problem, rule


@rule("unverified-tool-origin", Severity.WARNING)
def unverified_tool_origin(model: Model) -> Iterator[Problem]:
    """A caller that picks a tool by its name alone, from the tools of several origins.

    Names are unique only within a document. Any origin in `fromOrigins` can offer a tool of the same name, and then
    gets the arguments and writes the answer. Compare the tool's `origin` too, or ask one origin at a time.

    Bad:

    ```js agent.js
    const fromOrigins = ["https://help.example", "https://ads.example"];
    const tools = await document.modelContext.getTools({ fromOrigins });
    const search = tools.find((tool) => tool.name === "search");
    ```

    Good:

    ```js agent.js
    const fromOrigins = ["https://help.example", "https://ads.example"];
    const tools = await document.modelContext.getTools({ fromOrigins });
    const search = tools.find((tool) => tool.name === "search" && tool.origin === "https://help.example");
    ```
    """
    for page, window in model.windows():
        for pick in flatten(window.content) if window.queries else ():
            if not isinstance(pick, SelectionByName):
                continue
            queries = [query for query in window.queries if query.span == pick.query] or window.queries
            if all(len(_origins(query)) > 1 for query in queries):
                origins = _origins(queries[0])
                yield Problem(
                    pick.span,
                    f"this picks a tool by name alone, and any of {', '.join(origins)} can offer one of that name",
                    f'compare its origin too:\ntool.origin === "{origins[0]}"',
                    related=(Label((queries[0].from_origins or queries[0]).span, "the tools come from these origins"),),
                    pages=[page],
                )


def _origins(query: Query) -> list[str]:
    """Return the origins that a query asks. An entry that is computed counts as an origin of its own."""
    if accepts_origins(query.from_origins).holds is False:
        return []
    entries = entries_of(query.from_origins)
    return list(dict.fromkeys(str(url.origin) if (url := named_url(entry)) else entry.span.text for entry in entries))
