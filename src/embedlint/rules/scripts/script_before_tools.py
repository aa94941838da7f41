from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.window import Registration, Window
from embedlint.core.content import Api, Loader, Script, flatten
from embedlint.core.findings import Label, Severity
from embedlint.core.groups import grouped
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.loads import unchecked_third_party, working_tools


@rule("script-before-tools", Severity.WARNING)
def script_before_tools(model: Model) -> Iterator[Problem]:
    """Unpinned third-party code that runs before the page registers its tools.

    A script that runs first can replace `registerTool` with a wrapper, and from then on read and alter every call
    and every result. Modules and `defer` scripts run after all plain scripts, wherever they stand in the page.
    Scripts that code inserts at some later time are not reported.

    Bad:

    ```html index.html
    <script src="https://js.stripe.com/v3/"></script>
    <script>
      document.modelContext.registerTool({ name: "get_total", description: "Read the total.", execute() {} });
    </script>
    ```

    Good:

    ```html index.html
    <script>
      document.modelContext.registerTool({ name: "get_total", description: "Read the total.", execute() {} });
    </script>
    <script src="https://js.stripe.com/v3/"></script>
    ```
    """
    by_window = grouped((load.window, load) for load, _ in unchecked_third_party(model) if load.window.registrations)
    for window, loads in by_window.items():
        turns = _turns(window)
        tools = [tool for tool in working_tools(window) if tool.tool.api is not Api.FORM]
        if not tools:
            continue
        last = max(tools, key=lambda registration: _turn_of(registration, turns))
        early = [load for load in loads if _is_ordered(load.script) and turns[load.script] <= _turn_of(last, turns)]
        if early:
            yield Problem(
                early[0].span,
                "this unpinned script runs before the page registers its tools, so it can wrap `registerTool`",
                "pin it, or load it after the code that registers the tools",
                related=(
                    *(Label(load.span, "this one too") for load in early[1:]),
                    Label(last.tool.span, "registered later"),
                ),
                pages=(early[0].page,),
            )


def _is_ordered(script: Script) -> bool:
    return script.loader is Loader.TAG or (script.loader is Loader.IMPORT and not script.conditional)


def _turns(window: Window) -> dict[Script, tuple[bool, int]]:
    """Return when each script runs. An import runs in the turn of the element that leads to it, before its code."""
    turns: dict[Script, tuple[bool, int]] = {}
    for position, load in enumerate(window.scripts):
        script = load.script
        late = script.module or script.loader is not Loader.TAG or (script.deferred and script.url is not None)
        turn = turns.setdefault(script, (late, position))
        turns.update({item: turn for item in flatten(script.content) if isinstance(item, Script)})
    return turns


def _turn_of(registration: Registration, turns: dict[Script, tuple[bool, int]]) -> tuple[bool, int]:
    """Code that no element leads to is the application's bundle, which runs once the page is parsed."""
    return turns[registration.via[0]] if registration.via else (True, len(turns))
