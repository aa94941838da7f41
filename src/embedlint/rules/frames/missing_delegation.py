from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import attribute_policy
from embedlint.browser.origins import describe, same_origin
from embedlint.browser.registration import names_origin
from embedlint.browser.window import Window
from embedlint.core.content import Frame
from embedlint.core.findings import Label, Repair, Severity
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.urls import Origin
from embedlint.core.values import Text, shown
from embedlint.core.wording import quoted
from embedlint.data.features import TOOLS
from embedlint.data.vendors import embed_at
from embedlint.pages.model import Model
from embedlint.rules.embeds import Embedding, embeddings, lacks_allow
from embedlint.rules.needs import Need, needs_of, opened_entry, refusing_entries
from embedlint.rules.repairs import new_attribute, new_value
from embedlint.rules.rule import Problem, rule
from embedlint.rules.widgets import widget_embeddings


@rule("missing-delegation", Severity.ERROR)
def missing_delegation(model: Model) -> Iterator[Problem]:
    """A frame needs a feature, and its `allow` does not give it.

    A frame of another origin gets a feature only through `allow`, whatever the header lists. It is an error where a
    page and its frame mean to share tools: the frame's calls of `registerTool` and `getTools` are refused, and the
    page's `getTools` returns nothing from it. It is a warning for any other feature that the frame's own code uses,
    or that a known vendor needs, such as the camera for a call. That includes the project's own widget: a script that
    frames one of the project's pages, on the origin from which the script itself was loaded, for other sites to paste.

    Bad:

    ```html index.html
    <iframe src="https://widget.example/"></iframe>
    <script>document.modelContext.getTools({ fromOrigins: ["https://widget.example"] });</script>
    ```

    Good:

    ```html index.html
    <iframe src="https://widget.example/" allow="tools"></iframe>
    <script>document.modelContext.getTools({ fromOrigins: ["https://widget.example"] });</script>
    ```
    """
    for embedding in embeddings(model):
        if _lacks_tools(embedding) and (evidence := tuple(_evidence(embedding))):
            element, origin = embedding.element, describe(embedding.window.principal)
            value, fix = _with_features(element, [TOOLS])
            yield Problem(
                _place(element),
                f"this frame is not given `tools`, so no tools pass between {origin} and the page",
                f'write `allow="{shown(value)}"` on the frame',
                related=evidence,
                pages=[embedding.page],
                fix=fix,
            )
        if not (embedding.foreign or embedding.incidental or embedding.window.loads.holds is False):
            yield from _other_features(embedding, model)
    for embedding in widget_embeddings(model):
        yield from _other_features(embedding, model)


def _lacks_tools(embedding: Embedding) -> bool:
    window, embedder = embedding.window, embedding.embedder
    if window.origin is None or window.loads.holds is False or same_origin(window.origin, embedder.principal):
        return False
    if all(embedder.allows(TOOLS).holds is False for embedder in embedding.embedders):
        return False  # the page is closed, and has nothing to give
    # One frame of that origin is enough, and the others may be left out on purpose.
    return window.origin not in _given_tools(embedder) and lacks_allow(embedding, TOOLS)


@kept_on_owner
def _given_tools(embedder: Window) -> set[Origin | None]:
    return {frame.origin for frame in embedder.children if frame.granted(TOOLS).holds}


def _evidence(embedding: Embedding) -> Iterator[Label]:
    window, embedder = embedding.window, embedding.embedder
    for caller in dict.fromkeys((embedder, embedding.page.views[0].window)):
        for origins in (query.from_origins for query in caller.queries):
            if origins and names_origin(origins, window.principal):
                yield Label(origins.span, "the page asks that origin for tools")
    for origins in (registration.tool.exposed_to for registration in window.registrations):
        if origins and names_origin(origins, embedder.principal):
            yield Label(origins.span, "the frame offers a tool to the page")
    if any(names_origin(registration.tool.exposed_to, window.principal) for registration in embedder.registrations):
        for origins in (query.from_origins for query in window.queries):
            if origins and names_origin(origins, embedder.principal):
                yield Label(origins.span, "the frame asks for tools that the page offers it")


def _other_features(embedding: Embedding, model: Model) -> Iterator[Problem]:
    window, element = embedding.window, embedding.element
    needs = [
        need for need in _needs(window, model) if any(_is_missing(embedding, feature) for feature in need.features)
    ]
    features = list(
        dict.fromkeys(feature for need in needs for feature in need.features if _is_missing(embedding, feature))
    )
    if not features:
        return
    value, fix = _with_features(element, features)
    advice = f'write `allow="{shown(value)}"` on the frame'
    if entries := refusing_entries(embedding.embedder, features, window.origin):
        corrected = (opened_entry(entry, window.origin) for entry in entries)
        advice, fix = f"{advice}, and in the page's header:\n{shown(', '.join(corrected))}", None
    yield Problem(
        _place(element),
        f"this frame is not given {quoted(features, ' and ')}, which {needs[0].subject} needs",
        advice,
        related=tuple(Label(need.span, "refused in the frame") for need in needs if need.span != element.span),
        pages=[embedding.page],
        severity=Severity.WARNING,
        fix=fix,
    )


def _needs(window: Window, model: Model) -> Iterator[Need]:
    if window.element and window.url and (found := embed_at(window.url)):
        yield Need(tuple(found[1].features.split()), window.element.span, found[0].name)
    # Other people's served code names every feature that it might use. And a sandbox is there to withhold.
    elif window.origin and not model.is_third_party(window.origin):
        yield from needs_of(window)


def _is_missing(embedding: Embedding, feature: str) -> bool:
    refused = all(window.granted(feature).holds is False for window in embedding.windows)
    return refused and lacks_allow(embedding, feature) and not refusing_entries(embedding.window, [feature])


def _place(element: Frame) -> Span:
    return element.allow.span if element.allow and element.allow.value else element.span


def _with_features(element: Frame, features: Sequence[str]) -> tuple[str, Repair | None]:
    allow = element.allow
    if allow is None:
        return "; ".join(features), new_attribute(element.span, "allow", "; ".join(features))
    value = allow.value
    for feature in features:
        if entry := attribute_policy(Text(value, allow.span)).declarations.get(feature):
            value = value[: entry.start] + feature + value[entry.end :]
        else:
            value = "; ".join(filter(None, (value.rstrip("; \t\r\n"), feature)))
    return value, new_value(allow, value, safe=False) if allow.value else None
