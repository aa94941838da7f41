from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.parts import title


@rule("unvalidated-input", Severity.NOTE)
def unvalidated_input(model: Model) -> Iterator[Problem]:
    """A tool whose arguments reach a request, the page's HTML or its address with no check on the way.

    The browser does not enforce `inputSchema`, so a caller can pass more fields, other types, markup or `../`. Any
    test of an argument counts as a check, and so does handing it to a function that cannot be followed, or
    converting it with `Number` or `encodeURIComponent`. Whether the check is a good one is not judged. Tools that
    are registered through a library are left out, since it may enforce their schemas.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "set_name", description: "Change the display name.",
      execute: (input) => fetch("/api/profile", { method: "PATCH", body: JSON.stringify(input) }),
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "set_name", description: "Change the display name.",
      execute({ name }) {
        if (typeof name !== "string" || name.length > 40) return "A name has at most 40 characters.";
        return fetch("/api/profile", { method: "PATCH", body: JSON.stringify({ name }) });
      },
    });
    ```
    """
    for tool in model.tools:
        if (arrival := tool.behaviour.raw_input) and not tool.is_from_library:
            yield Problem(
                tool.name_span,
                f"the arguments of {title(tool)} reach {arrival.value} with no check on the way",
                "take only the fields that it needs, and test each one's type and length in `execute`",
                "the browser does not enforce its schema",
                (Label(arrival.span, "they arrive here"),),
                model.items[tool],
            )
