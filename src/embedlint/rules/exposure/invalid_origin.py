from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.registration import accepts_origin, accepts_origins, is_absent, named_url
from embedlint.core.content import Api, Query, Tool
from embedlint.core.findings import Severity
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE, Fields, Items, Text, Value
from embedlint.pages.model import Model, Page
from embedlint.rules.exposure.origin_lists import entries_of, origin_lists, origins_in
from embedlint.rules.policy.intended_policy import corrected_target
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule

_CALLS = {"exposedTo": "registerTool", "fromOrigins": "getTools"}


@rule("invalid-origin", Severity.ERROR)
def invalid_origin(model: Model) -> Iterator[Problem]:
    """An `exposedTo` or `fromOrigins` that throws, can never match, or is in the wrong place.

    Both take an array of exact, secure origins. `"*"`, a bare host, a plain string or `http:` makes the browser reject
    the whole call. A subdomain wildcard is accepted and matches nothing. `exposedTo` belongs in the second argument
    of `registerTool`, and is ignored in the first.

    A path is a warning, because the browser drops it and the whole origin is let in. So is `localhost` in a list that
    ships, which lets in whatever runs on the visitor's machine, and an `exposedTo` that a library's hook drops.

    Bad:

    ```js tools.js
    document.modelContext.getTools({ fromOrigins: ["widget.example"] });
    ```

    Good:

    ```js tools.js
    document.modelContext.getTools({ fromOrigins: ["https://widget.example"] });
    ```
    """
    for option, origins, pages in origin_lists(model):
        if not isinstance(origins, Items) and accepts_origins(origins).holds is False:
            example = origins.shown if isinstance(origins, Text) and named_url(origins) else "https://app.example"
            message = f"the browser rejects this call of `{_CALLS[option]}`: `{option}` is not an array"
            yield Problem(origins.span, message, f'write `{option}: ["{example}"]`', pages=pages)
        for entry in entries_of(origins):
            yield from _entry(option, entry, origins, pages)
    for item, pages in model.items.items():
        if isinstance(item, Tool | Query):
            yield from _misplaced(item, pages)


def _entry(option: str, entry: Value, origins: Value, pages: list[Page]) -> Iterator[Problem]:
    verdict, url = accepts_origin(entry), named_url(entry)
    if verdict.holds is False:
        meant = _meant(entry)
        advice = f'write `"{meant}"`' if meant else 'list each origin in full, like `"https://app.example"`'
        fix = new_value(entry, meant, safe=False, option=option) if isinstance(entry, Text) else None
        message = f"the browser rejects this call of `{_CALLS[option]}`: in `{option}`, {verdict.reason}"
        yield Problem(entry.span, message, advice, pages=pages, fix=fix)
    elif url is None or not isinstance(entry, Text):
        return
    elif "*" in url.origin.host:
        message = f"`{option}` takes no wildcards, so `{entry.shown}` matches no origin"
        yield Problem(entry.span, message, "list each origin in full", pages=pages)
    elif url.path.strip(f"/{HOLE}"):
        message = f"the browser drops the path, so `{option}` covers all of {url.origin}"
        fix = new_value(entry, str(url.origin), safe=True, option=option)
        yield Problem(entry.span, message, f'write `"{url.origin}"`', pages=pages, severity=Severity.WARNING, fix=fix)
    elif url.origin.is_loopback and not all(page.site.origin.is_loopback for page in pages):
        # With no other sign of a public deployment, this may be a demonstration that only ever runs locally.
        public = origins_in(origins) + [page.site.origin for page in pages if not page.site.origin.is_placeholder]
        yield Problem(
            entry.span,
            f"`{option}` trusts {url.origin}, which is whatever runs on the visitor's machine",
            "add it to the list only in development builds",
            pages=pages,
            severity=Severity.NOTE if all(origin.is_loopback for origin in public) else Severity.WARNING,
        )


def _meant(entry: Value) -> str | None:
    url = parse_url(corrected_target(entry.value) or "") if isinstance(entry, Text) and "*" not in entry.value else None
    if url is None:
        return None
    return str(url.origin) if url.origin.is_secure else str(url.origin).replace("http:", "https:", 1)


def _written(holder: Value | None, name: str) -> Value | None:
    value = holder.fields.get(name) if isinstance(holder, Fields) else None
    return None if is_absent(value) else value


def _misplaced(call: Tool | Query, pages: list[Page]) -> Iterator[Problem]:
    if isinstance(call, Tool):
        if call.package and (value := _written(call.definition, "exposedTo")):
            message = f"this release of {call.package} does not pass `exposedTo` on, so the tool is exposed to nobody"
            advice = "register this tool with `document.modelContext.registerTool(tool, { exposedTo: […] })`"
            yield Problem(value.span, message, advice, pages=pages, severity=Severity.WARNING)
        if call.api is not Api.CURRENT or call.exposed_to is not None:
            return
        option, other, shape = "exposedTo", "fromOrigins", "registerTool(tool, { exposedTo: […] })"
        if value := _written(call.definition, option):
            message = "the browser ignores `exposedTo` in the tool itself, so the tool is exposed to nobody"
            yield Problem(value.span, message, f"move it to the second argument: `{shape}`", pages=pages)
    elif call.from_origins is None:
        option, other, shape = "fromOrigins", "exposedTo", "getTools({ fromOrigins: […] })"
    else:
        return
    if value := _written(call.options, other):
        yield Problem(value.span, f"`{_CALLS[option]}` ignores `{other}`", f"write `{shape}`", pages=pages)
    elif isinstance(call.options, Items) and call.options.items:
        message = f"`{_CALLS[option]}` ignores origins that are not under `{option}`"
        yield Problem(call.options.span, message, f"write `{shape}`", pages=pages)
