from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.registration import accepts_call
from embedlint.browser.window import Cause
from embedlint.core.content import Api, OldApi, RemovedUse, Tool
from embedlint.core.findings import Label, Severity
from embedlint.core.values import Fields, field_of
from embedlint.pages.model import Model, Page
from embedlint.rules.rule import Problem, rule

_REMOVED = {
    Api.NAVIGATOR: (
        "`navigator.modelContext`",
        "prefer the current API, and keep the old one as a fallback:\n"
        "const modelContext = document.modelContext ?? navigator.modelContext;",
    ),
    Api.PROVIDE_CONTEXT: (
        "`provideContext`",
        "register each tool by itself:\nfor (const tool of tools) document.modelContext?.registerTool(tool);",
    ),
}
# The message and the advice for each old part, except the ways to unregister a tool.
_CHANGES = {
    OldApi.NAVIGATOR: (
        "this tests for a part of the API that browsers have removed, so the code that it guards never runs",
        "test for `document.modelContext`, and not for `navigator.modelContext` or a removed method",
    ),
    OldApi.MISSING_METHOD: (
        "browsers have no such method, so this call reaches no agent and no tool",
        "call `registerTool`, `getTools` or `executeTool` on `document.modelContext`",
    ),
    OldApi.USER_INTERACTION: (
        "browsers have removed `requestUserInteraction`, so it never asks the visitor",
        "call your own dialog directly from `execute`, and wait for its answer",
    ),
    OldApi.TESTING: (
        "browsers have removed `navigator.modelContextTesting`, so this code reaches no tool",
        "use `document.modelContext.getTools()` and `document.modelContext.executeTool(tool, input)`",
    ),
    OldApi.STRING_INPUT: (
        "`executeTool` takes its input as an object, and rejects a string",
        "pass the object itself, without `JSON.stringify`",
    ),
    OldApi.TOOL_BY_NAME: (
        "`executeTool` takes a tool, and rejects a name",
        "pass one of the objects that `document.modelContext.getTools()` gives",
    ),
    OldApi.STRING_SCHEMA: (
        "a listed tool's `inputSchema` is an object, so `JSON.parse` throws",
        "use the schema as it is",
    ),
    OldApi.WINDOW_EVENT: (
        "this event fires only at `document.modelContext`, so the listener never runs",
        "add the listener with `document.modelContext?.addEventListener`",
    ),
}


@rule("removed-api", Severity.WARNING)
def removed_api(model: Model) -> Iterator[Problem]:
    """Code that relies on a part of WebMCP that browsers have removed or changed.

    Chromium has removed `navigator.modelContext`, `navigator.modelContextTesting`, `provideContext`, `unregisterTool`,
    `clearContext` and `requestUserInteraction`. `registerTool` returns no `unregister`, and takes `signal` only in its
    second argument. `executeTool` takes no strings, a listed tool's `inputSchema` is an object, and tool events fire
    only at `document.modelContext`. Behind a feature test the old code does nothing, and without one it throws.

    A fallback beside the current API is fine, and so is a polyfill whose installed release supplies the old part.
    A stand-in of the project's own is not, unless it passes its tools on.
    Tools are reported once for a file, also where their library knows only the old API. So is a test for the old name
    that stands before the current API, since it keeps that from running.

    A removed method that is skipped where it is missing is a note, unless the page's tools have a `signal`.

    Bad:

    ```js tools.js
    navigator.modelContext.registerTool({ name: "get_time", description: "Read the time.", execute() {} });
    ```

    Good:

    ```js tools.js
    const modelContext = document.modelContext ?? navigator.modelContext;
    modelContext.registerTool({ name: "get_time", description: "Read the time.", execute() {} });
    ```
    """
    current = {_identity(tool) for tool in model.tools if tool.api is Api.CURRENT}
    by_file: dict[str, list[Tool]] = {}
    for tool in model.tools:
        if accepts_call(tool).cause is Cause.REMOVED_API and _identity(tool) not in current:
            by_file.setdefault(tool.span.path, []).append(tool)
    for tools in by_file.values():
        first = min(tools, key=lambda tool: tool.span.start)
        name, advice = _REMOVED[first.api]
        if first.package:
            advice = f"this release of {first.package} looks only there; upgrade or replace it"
        others = {tool.api: tool.span for tool in tools if tool.api is not first.api}
        yield Problem(
            first.span,
            f"browsers have removed {name}, so the tools that this file registers never reach an agent",
            advice,
            related=tuple(Label(span, f"{_REMOVED[api][0]} is gone too") for api, span in others.items()),
            pages=[page for tool in tools for page in model.items[tool]],
        )
    for use, pages in model.items.items():
        if isinstance(use, RemovedUse) and not use.polyfilled and use.span.path not in by_file:
            yield from _removed_use(use, pages, model)
    yield from _misplaced_signals(model)


def _removed_use(use: RemovedUse, pages: list[Page], model: Model) -> Iterator[Problem]:
    severity = Severity.NOTE if use.guarded else None
    if use.part is OldApi.MISSING_METHOD and any(tool.api is Api.CURRENT for tool in model.tools):
        return  # a fallback in a file of its own
    if use.part in _CHANGES:
        yield Problem(use.span, *_CHANGES[use.part], pages=pages, severity=severity)
        return
    has_signal = (field_of(tool.options, "signal") for tool in model.tools)
    if not use.guarded or (any(tool.api is Api.CURRENT for tool in model.tools) and not any(has_signal)):
        yield Problem(
            use.span,
            f"browsers have removed `{use.part.value}`, so this call {'does nothing' if use.guarded else 'throws'} "
            "and no tool is unregistered",
            "register the tool with `{ signal: controller.signal }`, and write here:\ncontroller.abort();",
            pages=pages,
            severity=severity,
        )


def _misplaced_signals(model: Model) -> Iterator[Problem]:
    for tool in model.tools:
        signal = tool.definition.fields.get("signal") if isinstance(tool.definition, Fields) else None
        if signal and tool.api is Api.CURRENT and field_of(tool.options, "signal") is None:
            yield Problem(
                signal.span,
                "the browser ignores `signal` in the tool itself, so aborting it does not unregister the tool",
                "move it to the second argument:\nregisterTool(tool, { signal })",
                pages=model.items[tool],
            )


def _identity(tool: Tool) -> tuple[str, str | None]:
    return tool.name_span.path, tool.name
