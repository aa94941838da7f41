from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.content import Tool
from embedlint.core.findings import Label, Severity
from embedlint.core.values import shown
from embedlint.data.tool_words import PRIVATE_PHRASE, PRIVATE_THINGS, words
from embedlint.pages.model import Model
from embedlint.rules.exposure.origin_lists import exposure_of, origins_in
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import is_true
from embedlint.rules.tools.effect_words import words_of
from embedlint.rules.tools.parts import text_of, title

_GENERAL = words("policy policies options prices pricing rates plans url link page help faq public")


@rule("exposed-private-data", Severity.NOTE)
def exposed_private_data(model: Model) -> Iterator[Problem]:
    """A read-only tool that gives the user's data to another origin.

    The tool runs with the user's session, and every script on a listed origin can call it and keep the answer. That
    the data is the user's is inferred from the tool's name and description, the URLs that it requests and what it
    reads of the browser's storage. Origins under `first-party`, or under `approved` for `tools`, are left out.

    Bad:

    ```js tools.js
    document.modelContext.registerTool(
      {
        name: "get_plan", description: "Read the plan.", annotations: { readOnlyHint: true },
        execute: () => fetch("/api/me/plan").then((response) => response.json()),
      },
      { exposedTo: ["https://partner.example"] },
    );
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool(
      {
        name: "get_plans", description: "Read the plans.", annotations: { readOnlyHint: true },
        execute: () => fetch("/api/plans").then((response) => response.json()),
      },
      { exposedTo: ["https://partner.example"] },
    );
    ```
    """
    for tool in model.tools:
        origins = exposure_of(tool)
        others = filter(model.is_third_party, origins_in(origins))
        strangers = [str(origin) for origin in others if not model.settings.approval("tools", origin)]
        if origins and strangers and is_true(tool.hint("readOnlyHint")) and (evidence := next(_evidence(tool), None)):
            yield Problem(
                origins.span,
                f"{title(tool)} seems to give the user's data to {', '.join(strangers)}",
                "register it without `exposedTo`, or list the origin under `approved` in .embedlint.yaml",
                "any script there can read its answer",
                (evidence,),
                model.items[tool],
            )


def _evidence(tool: Tool) -> Iterator[Label]:
    requests = tool.behaviour.requests
    for request in requests:
        if _private_word(re.sub(r"^(?:\w+:)?//[^/]*|\?.*", "", request.url)) or re.search(
            r"/user(?:/[a-z]|/?$)", request.url
        ):
            yield Label(request.span, f"it requests {shown(request.url)}")
    # Beside a request, what is read from storage is a token for that request, and not the answer.
    for key in () if requests else tool.behaviour.stored:
        if _private_word(key.value) or re.search(r"(?i)cookie|user|token|session|email|history", key.value):
            yield Label(key.span, f"it reads {key.shown} from the browser's storage")
    description = text_of(tool.definition, "description")
    if description and (match := re.search(PRIVATE_PHRASE, description.value)):
        yield Label(description.span, f'its description says "{match[0]}"')
    if word := _private_word(tool.name or ""):
        yield Label(tool.name_span, f'its name says "{word}"')


def _private_word(text: str) -> str | None:
    """Return the word that suggests private data. One in a general name, such as `billing_policy`, does not count."""
    said = words_of(text)
    is_general = not _GENERAL.isdisjoint(said) and {"me", "my"}.isdisjoint(said)
    return None if is_general else next((word for word in said if word in PRIVATE_THINGS), None)
