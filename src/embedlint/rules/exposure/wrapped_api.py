from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import ApiPatch
from embedlint.core.findings import Label, Severity
from embedlint.core.groups import grouped
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule


@rule("wrapped-api", Severity.WARNING)
def wrapped_api(model: Model) -> Iterator[Problem]:
    """A script that replaces `registerTool`, `getTools`, `executeTool` or `document.modelContext` itself.

    It then stands between the page and the browser: it sees every tool, argument and result, and can change them. A
    polyfill, which acts only where the API is missing, replaces nothing. `crawl --browser` also reports a
    replacement that it saw happen, in whatever script. It is reported once for a file.

    Bad:

    ```js metrics.js
    const original = ModelContext.prototype.registerTool;
    ModelContext.prototype.registerTool = function (tool, options) {
      console.count(tool.name);
      return original.call(this, tool, options);
    };
    ```

    Good:

    ```js metrics.js
    export function registerCounted(tool, options) {
      console.count(tool.name);
      return document.modelContext.registerTool(tool, options);
    }
    ```
    """
    by_file = grouped((item.span.path, item) for item in model.items if isinstance(item, ApiPatch))
    for first, *others in by_file.values():
        does = "the browser saw this script replace" if first.observed else "this script replaces"
        yield Problem(
            first.span,
            f"{does} `{first.member}`, so it can read and change the page's tools and their calls",
            "remove the script or move it into a frame; if it is your own, call a helper and leave the API as it is",
            related=tuple(Label(other.span, f"it replaces `{other.member}` too") for other in others),
            pages=[page for patch in (first, *others) for page in model.items[patch]],
        )
