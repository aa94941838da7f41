from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import Request, Tool
from embedlint.core.findings import Label, Severity
from embedlint.core.values import Items
from embedlint.data.tool_words import READ_NOUNS
from embedlint.pages.model import Model
from embedlint.rules.exposure.origin_lists import exposure_of, origins_in
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import Basis, Consequence, consequence, is_true
from embedlint.rules.tools.effect_words import words_of
from embedlint.rules.tools.side_effects import described, may_write, side_effects


@rule("exposed-consequential-tool", Severity.ERROR)
def exposed_consequential_tool(model: Model) -> Iterator[Problem]:
    """`exposedTo` on a tool that pays, sends, deletes or has some other effect that its user would want to confirm.

    Every script on a listed origin can call the tool with the user's session, and the browser asks nobody. Expose
    read-only tools only. It is an error when the tool sets `consequentialHint`, when the configuration lists it, or
    when its code agrees with its name or description that it has such an effect. It is a warning when only one of
    those says so, or when the tool just does not set `readOnlyHint`.

    Bad:

    ```js tools.js
    document.modelContext.registerTool(
      { name: "refund", description: "Refund an order.", annotations: { consequentialHint: true }, execute() {} },
      { exposedTo: ["https://partner.example"] },
    );
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool(
      { name: "refund", description: "Refund an order.", annotations: { consequentialHint: true }, execute() {} },
    );
    ```
    """
    for tool in model.tools:
        if not (origins := exposure_of(tool)):
            continue
        name, pages = f"`{tool.name}`" if tool.name else "this tool", model.items[tool]
        callers = ", ".join(map(str, origins_in(origins))) or "other origins"
        lets, label = f"the browser lets {callers} call {name}", "any script there can call it as the user"
        claim = is_true(tool.hint("readOnlyHint"))
        if effect := consequence(tool, model.settings):
            related = [Label(effect.span, effect.reason)]
            proof = _request_that_agrees(tool, effect) if effect.basis is Basis.INFERRED else None
            if proof:
                related.append(Label(proof.span, f"its code {described(proof)}"))
            inferred = effect.basis in (Basis.INFERRED, Basis.CODE) and not proof
            hints = ", or set `readOnlyHint` and `consequentialHint: false` if it only reads"
            yield Problem(
                origins.span,
                f"{lets}, which {'looks' if inferred else 'is'} consequential",
                "register it without `exposedTo`" + (hints if effect.basis is Basis.INFERRED and not proof else ""),
                label,
                tuple(related),
                pages,
                Severity.WARNING if inferred else None,
            )
        elif side_effect := next(side_effects(tool), None):
            code = (Label(side_effect.request.span, f"its code {side_effect.description}"),)
            advice = "register it without `exposedTo`"
            yield Problem(origins.span, f"{lets}, which changes data", advice, label, code, pages, Severity.WARNING)
        elif claim is False and isinstance(origins, Items):
            yield Problem(
                origins.span,
                f"{lets}, which does not claim to be read-only",
                "register it without `exposedTo`, or if it only reads, say so:\nannotations: { readOnlyHint: true },",
                label,
                (Label(tool.name_span, "the tool"),),
                pages,
                Severity.WARNING,
            )


def _request_that_agrees(tool: Tool, effect: Consequence) -> Request | None:
    """Return a request that is consequential by itself, or that writes to what the tool's words name."""
    if side_effect := next((side_effect for side_effect in side_effects(tool) if side_effect.is_consequential), None):
        return side_effect.request
    named = _singular_words(f"{tool.name or ''} {effect.word}")
    for request in filter(may_write, tool.behaviour.requests):
        target = _singular_words(f"{request.url.partition('?')[0]} {request.operation}")
        if target & named and target.isdisjoint(READ_NOUNS):
            return request
    return None


def _singular_words(text: str) -> set[str]:
    return {word if word in READ_NOUNS else word.removesuffix("s") for word in words_of(text)}
