from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import Tool
from embedlint.core.findings import Label, Severity
from embedlint.core.wording import quoted
from embedlint.data.tool_words import HAS_OWN_AGE, PERSONAL
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.effect_words import words_of
from embedlint.rules.tools.parts import only_reads, parameters, title


@rule("personal-parameter", Severity.WARNING)
def personal_parameter(model: Model) -> Iterator[Problem]:
    """A search or read tool that asks about the person: age, home, health, purchase history.

    An agent fills in every parameter that it can from what it knows about its user, and it rarely asks before a call
    that only reads. The site then learns things that the user never chose to tell it. Ask for properties of the
    thing that is sought, not of the person who seeks it.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "search_shoes", description: "Search shoes.", execute() {},
      inputSchema: { type: "object", properties: { size: { type: "number" }, userAge: { type: "integer" } } },
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "search_shoes", description: "Search shoes.", execute() {},
      inputSchema: { type: "object", properties: { size: { type: "number" } } },
    });
    ```
    """
    for tool in filter(only_reads, model.tools):
        asked = [(parameter, topic) for parameter in parameters(tool) if (topic := _topic(parameter.name, tool))]
        if asked:
            (first, topic), *others = asked
            yield Problem(
                first.span,
                f"{title(tool)} only reads, yet asks the agent about its user: "
                + quoted(parameter.name for parameter, _ in asked),
                "remove what the task does not need, or ask for a property of the thing that is sought",
                label=f"the person's {topic}",
                related=tuple(Label(parameter.span, f"the person's {topic}") for parameter, topic in others),
                pages=model.items[tool],
            )


def _topic(name: str, tool: Tool) -> str | None:
    spelt = " ".join(words_of(name))
    topic = next((topic for topic, pattern in PERSONAL.items() if re.search(pattern, spelt)), None)
    if topic == "age" and not spelt.startswith("user") and not HAS_OWN_AGE.isdisjoint(words_of(tool.name or "")):
        return None
    return topic
