from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.browser.registration import is_absent
from embedlint.core.content import Api, Tool
from embedlint.core.findings import Label, Repair, Severity
from embedlint.core.values import Fields, Scalar, Text, Unknown, Value, field_of
from embedlint.core.wording import quoted
from embedlint.data.tool_words import HINTS, SERVER_HINTS
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import is_true
from embedlint.rules.tools.parts import Parameter


@rule("invalid-annotation", Severity.ERROR)
def invalid_annotation(model: Model) -> Iterator[Problem]:
    """A hint that is not a boolean, or a tool marked both read-only and consequential.

    The browser converts each hint to a boolean, so the string `"false"` is true, and a tool that changes things is
    offered as safe to call unasked. `--fix` unquotes `"true"`; `"false"` needs `--unsafe-fixes`.

    It is a warning for a hint that browsers drop: one outside `annotations`, a misspelt one, or one of server-side
    MCP such as `destructiveHint`. Where a library or polyfill may pass MCP's hints on, that is a note.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "add_note", description: "Add a note.", annotations: { readOnlyHint: "false" }, execute() {},
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "add_note", description: "Add a note.", annotations: { readOnlyHint: false }, execute() {},
    });
    ```
    """
    for tool in model.tools:
        for problem in (*_not_booleans(tool), *_contradiction(tool), *_dropped(tool), *_misplaced(tool)):
            yield replace(problem, pages=model.items[tool])


def _not_booleans(tool: Tool) -> Iterator[Problem]:
    for name in HINTS:
        hint = tool.hint(name)
        if hint is None or is_absent(hint) or isinstance(hint, Unknown) or _is_boolean(hint):
            continue
        taken = "true" if is_true(hint) else "false"
        if isinstance(hint, Text):
            meant = "false" if hint.value.strip().lower() in ("false", "no", "0", "") else "true"
            message = f'`{name}` is the string "{hint.shown}", which the browser takes as {taken}'
            fix = _unquote(name, hint, meant, safe=meant == taken)
            yield Problem(hint.span, message, f"write a boolean:\n{name}: {meant}", fix=fix)
        else:
            message = f"`{name}` is not a boolean, and the browser takes it as {taken}"
            yield Problem(hint.span, message, f"write a boolean:\n{name}: {taken}")


def _is_boolean(hint: Value | None) -> bool:
    return isinstance(hint, Scalar) and isinstance(hint.value, bool)


def _unquote(name: str, hint: Text, meant: str, safe: bool) -> Repair | None:
    """Unquote a literal that stands in place. A constant elsewhere may be needed as a string."""
    span = hint.span
    before = span.source.text[max(0, span.start - 60) : span.start]
    if span.text.lower() != meant or not re.search(r"""(?:Hint|debugging)["']?\s*:\s*["'`]$""", before):
        return None
    return Repair(span.source.span(span.start - 1, span.end + 1), meant, safe=safe, option=name)


def _contradiction(tool: Tool) -> Iterator[Problem]:
    read_only, consequential = tool.hint("readOnlyHint"), tool.hint("consequentialHint")
    if read_only and consequential and all(_is_boolean(hint) and is_true(hint) for hint in (read_only, consequential)):
        yield Problem(
            read_only.span,
            "this tool is marked both read-only and consequential, so an agent may call it without asking",
            "remove `readOnlyHint` if it has an effect, and `consequentialHint` if it has none",
            related=(Label(consequential.span, "marked consequential here"),),
        )


def _dropped(tool: Tool) -> Iterator[Problem]:
    annotations = field_of(tool.definition, "annotations")
    if not isinstance(annotations, Fields):
        return
    dropped = {name: value for name, value in annotations.fields.items() if name not in (*HINTS, "title")}
    dropped = {name: value for name, value in dropped.items() if not is_absent(value)}
    if not dropped:
        return
    wanted = [meant for name, value in dropped.items() if (meant := _meant(name, value)) and not tool.hint(meant)]
    passed_on = (tool.api is Api.LIBRARY or tool.polyfilled) and set(dropped) <= set(SERVER_HINTS)
    yield Problem(
        Parameter(*next(iter(dropped.items()))).span,
        f"browsers drop {quoted(dropped)}, so no agent in the browser sees it",
        f"use the hint that browsers keep:\n{wanted[0]}: true"
        if wanted
        else "remove it; browsers keep only `readOnlyHint`, `untrustedContentHint` and `consequentialHint`",
        severity=Severity.NOTE if passed_on and not wanted else Severity.WARNING,
    )


def _meant(name: str, value: Value) -> str | None:
    if not is_true(value):
        return None
    if name in SERVER_HINTS:
        return "consequentialHint" if name == "destructiveHint" else None
    start = name.lower().replace("_", "").replace("-", "")[:6]
    return next((hint for hint in HINTS if hint.lower()[:6] == start), None)


def _misplaced(tool: Tool) -> Iterator[Problem]:
    if tool.api is Api.LIBRARY or not isinstance(tool.definition, Fields):
        return
    for name, value in tool.definition.fields.items():
        if name in HINTS and is_true(value) and tool.hint(name) is None:
            message = f"browsers drop `{name}` here, because it is outside `annotations`"
            yield Problem(value.span, message, f"move it:\nannotations: {{ {name}: true }},", severity=Severity.WARNING)
