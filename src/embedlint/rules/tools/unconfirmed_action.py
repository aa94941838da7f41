from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import consequence
from embedlint.rules.tools.parts import title
from embedlint.rules.tools.side_effects import described, may_write, side_effects


@rule("unconfirmed-action", Severity.NOTE)
def unconfirmed_action(model: Model) -> Iterator[Problem]:
    """A consequential tool that sends its request with no step in the page before it.

    `consequentialHint` asks the agent to confirm, and nothing makes it do so. A step in the page is the one check
    that the site controls. An argument such as `confirmed: true` is none, since the agent writes it.

    Nothing is reported where the code first shows a dialog, waits for anything that cannot be followed, or tests the
    state of the page, since each of those may be the user's answer.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "place_order", description: "Charges the saved card.", annotations: { consequentialHint: true },
      execute: () => fetch("/api/orders", { method: "POST" }),
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "place_order", description: "Charges the saved card.", annotations: { consequentialHint: true },
      execute: () => (confirm("Place the order?") ? fetch("/api/orders", { method: "POST" }) : "Cancelled."),
    });
    ```
    """
    for tool in model.tools:
        # Where no request names the effect, the earlier ones may only prepare the last.
        named = [side_effect.request for side_effect in side_effects(tool) if side_effect.is_consequential]
        acts = named or [request for request in tool.behaviour.requests if may_write(request)]
        if acts and acts[-1].unasked and consequence(tool, model.settings):
            yield Problem(
                tool.name_span,
                f"{title(tool)} is consequential, and nothing in the page asks the user before it acts",
                "show the user what will happen, and send the request only once they agree",
                related=(Label(acts[-1].span, f"it {described(acts[-1])}"),),
                pages=model.items[tool],
            )
