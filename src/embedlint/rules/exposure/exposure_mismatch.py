from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.browser.discovery import exposes, requests
from embedlint.browser.origins import describe
from embedlint.browser.registration import accepts_origins, names_origin
from embedlint.browser.window import Registration, Window
from embedlint.core.content import flatten
from embedlint.core.findings import Label, Severity
from embedlint.core.groups import grouped
from embedlint.core.source import Unchecked
from embedlint.core.values import Value
from embedlint.pages.model import Model, Page
from embedlint.rules.exposure.origin_lists import entries_of, origins_in
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.loads import working_tools


@rule("exposure-mismatch", Severity.WARNING)
def exposure_mismatch(model: Model) -> Iterator[Problem]:
    """A provider and a caller share a page, and only one of them opts in.

    A tool crosses origins only when the provider lists the caller in `exposedTo` and the caller lists the provider in
    `fromOrigins`. Origins must match exactly, port included. When one side is missing, `getTools` leaves the tool
    out and raises no error. It is a note where the gap may be meant: the caller gets other tools of that provider, or
    has code that could not be read.

    Bad:

    ```nginx nginx.conf
    server { listen 443 ssl; server_name app.example; root /srv/app; }
    server { listen 443 ssl; server_name widget.example; root /srv/widget; }
    ```
    ```html app/index.html
    <iframe src="https://widget.example/" allow="tools"></iframe>
    <script>document.modelContext.getTools({ fromOrigins: ["https://widget.example"] });</script>
    ```
    ```html widget/index.html
    <script>
      const tool = { name: "get_queue", description: "Read the queue length.", execute() {} };
      document.modelContext.registerTool(tool, { exposedTo: ["https://www.app.example"] });
    </script>
    ```

    Good:

    ```nginx nginx.conf
    server { listen 443 ssl; server_name app.example; root /srv/app; }
    server { listen 443 ssl; server_name widget.example; root /srv/widget; }
    ```
    ```html app/index.html
    <iframe src="https://widget.example/" allow="tools"></iframe>
    <script>document.modelContext.getTools({ fromOrigins: ["https://widget.example"] });</script>
    ```
    ```html widget/index.html
    <script>
      const tool = { name: "get_queue", description: "Read the queue length.", execute() {} };
      document.modelContext.registerTool(tool, { exposedTo: ["https://app.example"] });
    </script>
    ```
    """
    pairs = [(page, caller, providers) for page in model.pages for caller, providers in _pairs(page)]
    # A provider cannot tell a caller's pages apart, so one page that asks is reason enough to expose a tool.
    asked = {
        (caller.origin, providers[0].origin)
        for _, caller, providers in pairs
        if requests(caller, providers[0]).holds is not False
    }
    for page, caller, providers in pairs:
        if requests(caller, providers[0]).holds:
            yield from _not_exposed(page, caller, providers)
        elif (caller.origin, providers[0].origin) not in asked:
            yield from _not_requested(page, caller, providers)


def _pairs(page: Page) -> Iterator[tuple[Window, list[Window]]]:
    """Yield each document that has the API, with the documents of each other origin.

    Other rules see to the first gate.
    """
    windows = (window for window in page.views[0].window.walk() if window.resource and window.api.holds is not False)
    by_origin = grouped((window.origin, window) for window in windows if window.origin)
    for origin, callers in by_origin.items():
        for other, providers in by_origin.items():
            if other != origin and any(provider.registrations for provider in providers):
                yield from ((caller, providers) for caller in callers)


def _offered(providers: Sequence[Window]) -> list[tuple[Window, Registration]]:
    return [(window, registration) for window in providers for registration in working_tools(window)]


def _not_exposed(page: Page, caller: Window, providers: Sequence[Window]) -> Iterator[Problem]:
    offered, who = _offered(providers), describe(caller.principal)
    hidden = [
        registration.tool
        for provider, registration in offered
        if exposes(provider, registration, caller).holds is False
    ]
    gets_nothing = len(hidden) == len(offered)
    lists = (query.from_origins for query in caller.queries)
    asking = next(origins for origins in lists if origins and names_origin(origins, providers[0].principal))
    elsewhere = [tool for tool in hidden if entries_of(tool.exposed_to)]
    for origins in filter(None, (tool.exposed_to for tool in elsewhere)):
        yield Problem(
            origins.span,
            f"{who} asks this origin for tools, but `exposedTo` does not list it",
            f'add `"{who}"` to `exposedTo`, if it is meant to call the tool',
            "the provider's gate is shut",
            (Label(asking.span, "asked for here"),),
            [page],
            None if gets_nothing or _nearly_names(origins, caller) else Severity.NOTE,
        )
    if hidden and gets_nothing and not elsewhere:
        origin = "<this page's origin>" if caller.origin and caller.origin.is_placeholder else who
        yield Problem(
            asking.span,
            f"this asks {describe(providers[0].principal)} for tools, but none of its tools has `exposedTo`",
            f'pass `{{ exposedTo: ["{origin}"] }}` to `registerTool` for the read-only tools that are to be shared',
            "gets nothing from there",
            tuple(Label(tool.name_span, "not exposed") for tool in hidden),
            [page],
            Severity.NOTE if any(map(_has_unread_code, providers)) else None,
        )


def _nearly_names(origins: Value, caller: Window) -> bool:
    """Return whether a listed origin is the caller's but for the port, the scheme or `www.`."""
    hosts = {origin.host.removeprefix("www.") for origin in origins_in(origins)}
    return bool(caller.origin and caller.origin.host.removeprefix("www.") in hosts)


def _not_requested(page: Page, caller: Window, providers: Sequence[Window]) -> Iterator[Problem]:
    lists = (registration.tool.exposed_to for _, registration in _offered(providers))
    offers = [origins for origins in lists if origins and names_origin(origins, caller.principal)]
    if not offers or any(accepts_origins(query.from_origins).holds is False for query in caller.queries):
        return
    who, provider = describe(caller.principal), describe(providers[0].principal)
    related = [Label(query.span, "the caller's gate is shut") for query in caller.queries]
    frames = (window.element for window in (providers[0], caller) if window.element)
    yield Problem(
        offers[0].span,
        f"this tool is exposed to {who}, but nothing there lists {provider} in `fromOrigins`",
        f'call `getTools({{ fromOrigins: ["{provider}"] }})` there, or stop exposing the tool',
        related=tuple(related or (Label(frame.span, "they meet in this frame") for frame in frames)),
        pages=[page],
        severity=Severity.NOTE if not caller.queries and _has_unread_code(caller) else None,
    )


def _has_unread_code(window: Window) -> bool:
    content = flatten(window.content)
    foreign = (
        load for load in window.scripts if load.script.url and not (load.url and load.url.origin == window.origin)
    )
    return any(not load.script.content for load in foreign) or any(isinstance(item, Unchecked) for item in content)
