from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.browser.registration import MAX_NAME_LENGTH, accepts_call
from embedlint.browser.window import Cause, FeatureVerdict
from embedlint.core.content import Api, MisplacedTool, Tool
from embedlint.core.findings import Severity
from embedlint.core.source import Span
from embedlint.core.values import field_of
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.parts import text_of, title


@rule("invalid-tool", Severity.ERROR)
def invalid_tool(model: Model) -> Iterator[Problem]:
    """A registration that the browser rejects or ignores.

    A tool needs a name of 1 to 128 letters, digits, `_`, `.` and `-`, a description, and an `execute` function. A
    form needs both `toolname` and `tooldescription`. Otherwise the agent never sees it, and the page carries on as
    if nothing were wrong. `toolname` on any other element is ignored, and so is a schema under another
    name than `inputSchema`; these are warnings.

    It is also a warning when a tool registers and every call of it fails: a form with neither a submit button nor
    `toolautosubmit`, a form with a required field that has no `name`, or a `handler` given to a release of a library
    that calls only `execute`.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({ name: "find items", description: "Find items.", execute() {} });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({ name: "find_items", description: "Find items.", execute() {} });
    ```
    """
    for tool in model.tools:
        # Code on the removed API will meet the same refusal once it has moved.
        verdict = accepts_call(replace(tool, polyfilled=True))
        if verdict.cause is Cause.INVALID_TOOL:
            outcome = "ignores" if tool.api is Api.FORM else "rejects"
            yield Problem(
                verdict.span or tool.span,
                f"the browser {outcome} {title(tool)}, because {verdict.reason}",
                _advice(tool, verdict),
                pages=model.items[tool],
            )
        elif failure := _call_failure(tool):
            span, reason, advice = failure
            message = f"every call of {title(tool)} fails, because {reason}"
            yield Problem(span, message, advice, pages=model.items[tool], severity=Severity.WARNING)
        elif misnamed := _misnamed_schema(tool):
            name, span = misnamed
            message = f"the browser ignores `{name}`, so an agent sees no parameters of {title(tool)}"
            advice = f"rename `{name}` to `inputSchema`"
            yield Problem(span, message, advice, pages=model.items[tool], severity=Severity.WARNING)
    for item, pages in model.items.items():
        if isinstance(item, MisplacedTool):
            yield Problem(
                item.name.span,
                f"the browser ignores `toolname` on <{item.tag}>, so there is no tool `{item.name.shown}`",
                "move `toolname` and `tooldescription` to a <form> around it",
                pages=pages,
                severity=Severity.WARNING,
            )


def _call_failure(tool: Tool) -> tuple[Span, str, str] | None:
    """Return the place, the reason and the advice for a tool that registers and cannot be called."""
    if tool.lacks_submit:
        return tool.span, "its form has no submit button", 'add one:\n<button type="submit">Send</button>'
    if tool.unfillable:
        return tool.unfillable, "this required field is no parameter", "give the field a `name`"
    handler = field_of(tool.definition, "handler")
    if tool.package and handler and field_of(tool.definition, "execute") is None:
        return handler.span, f"this release of {tool.package} calls only `execute`", "rename `handler` to `execute`"
    return None


def _misnamed_schema(tool: Tool) -> tuple[str, Span] | None:
    """Return the field that holds a native tool's schema under the name that another API gives it."""
    if tool.api is Api.CURRENT and field_of(tool.definition, "inputSchema") is None:
        for name in ("parameters", "input_schema", "schema"):
            if schema := field_of(tool.definition, name):
                return name, schema.span
    return None


def _advice(tool: Tool, verdict: FeatureVerdict) -> str:
    name = text_of(tool.definition, "name")
    if name and verdict.span == name.span:
        valid = re.sub(r"[^A-Za-z0-9_.-]+", "_", name.value).strip("_")[:MAX_NAME_LENGTH]
        return f"rename it, for example to `{valid or 'search_products'}`"
    if "description" in verdict.reason:
        written = 'tooldescription="What it does."' if tool.api is Api.FORM else 'description: "What it does.",'
        return f"say what it does:\n{written}"
    return "call it in this shape:\nregisterTool({ name, description, inputSchema: {}, execute(input) {} }, { signal })"
