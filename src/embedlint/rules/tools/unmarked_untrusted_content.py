from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import Api, Tool
from embedlint.core.findings import Severity
from embedlint.data.tool_words import OTHER_PEOPLES_WORDS
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.effect_words import words_of
from embedlint.rules.tools.parts import only_reads, text_of, title

_IN_DESCRIPTION = (
    r"(?i)\b(?:reviews|comments|(?:forum|user|community) posts|user[- ](?:generated|submitted)"
    r"|(?:other|another|a) users?['\u2019]s?|other users|inbox)(?!\w)"
)


@rule("unmarked-untrusted-content", Severity.NOTE)
def unmarked_untrusted_content(model: Model) -> Iterator[Problem]:
    """A tool that returns other people's words without `untrustedContentHint`.

    A review, comment or message can hold instructions aimed at the agent. The hint tells the agent to treat the
    result as data. What a tool returns is inferred from its name and description.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "get_reviews", description: "Read a product's reviews.", execute() {},
      annotations: { readOnlyHint: true },
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "get_reviews", description: "Read a product's reviews.", execute() {},
      annotations: { readOnlyHint: true, untrustedContentHint: true },
    });
    ```
    """
    for tool in model.tools:
        unmarked = tool.api is not Api.FORM and tool.hint("untrustedContentHint") is None
        if unmarked and only_reads(tool) and (evidence := _evidence(tool)):
            yield Problem(
                tool.name_span,
                f"{title(tool)} seems to return other people's words, and the agent is not told to distrust them",
                "add this to its `annotations`:\nuntrustedContentHint: true",
                label=f"inferred because {evidence}",
                pages=model.items[tool],
            )


def _evidence(tool: Tool) -> str | None:
    if word := next((word for word in words_of(tool.name or "") if word in OTHER_PEOPLES_WORDS), None):
        return f'its name says "{word}"'
    description = text_of(tool.definition, "description")
    match = re.search(_IN_DESCRIPTION, description.value) if description else None
    return f'its description says "{match[0]}"' if match else None
