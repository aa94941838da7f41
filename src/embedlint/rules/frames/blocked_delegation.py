from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import NONE, SELF, SRC, Declaration, attribute_policy, header_entries, header_policy
from embedlint.browser.origins import Nameless, describe
from embedlint.browser.window import Cause, FeatureVerdict, Window
from embedlint.core.findings import Label, Severity
from embedlint.core.urls import parse_url
from embedlint.core.values import shown
from embedlint.data.features import ESSENTIAL, TOOLS
from embedlint.data.vendors import is_stock_embed
from embedlint.pages.model import Model
from embedlint.rules.embeds import Embedding, embeddings, may_be_own_origin
from embedlint.rules.needs import opened_entry
from embedlint.rules.rule import Problem, rule

_WITHHELD = (Cause.EMBEDDER_HEADER, Cause.EMBEDDER_LACKS)
# A frame that asks for several of these has a list that was pasted whole from some embed code.
_BOILERPLATE = frozenset({"accelerometer", "ambient-light-sensor", "gyroscope", "magnetometer", "midi", "vr"})


@rule("blocked-delegation", Severity.ERROR)
def blocked_delegation(model: Model) -> Iterator[Problem]:
    """A frame's `allow` asks for a feature that the page's header, or a document above it, withholds.

    `allow` can only pass on what the page has, and only to origins that its header lists. Otherwise the frame loads
    and the feature silently fails. It is an error for `tools`, and for the camera, microphone, geolocation, display
    capture, payment and passkeys where a known page asks for them on purpose. It is a note for the stock snippet of a
    video or map, which asks for more than it needs, and otherwise a warning.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=(self)"; }
    ```
    ```html public/index.html
    <iframe src="https://chat.example/" allow="tools"></iframe>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy 'tools=(self "https://chat.example")'; }
    ```
    ```html public/index.html
    <iframe src="https://chat.example/" allow="tools"></iframe>
    ```
    """
    for embedding in embeddings(model):
        if embedding.incidental:
            continue
        groups: dict[tuple[bool, Cause | None], list[Declaration]] = {}
        for feature, asked in attribute_policy(embedding.element.allow).declarations.items():
            if (feature == TOOLS or not embedding.foreign) and _is_refused(model, embedding, asked):
                groups.setdefault((feature == TOOLS, embedding.window.granted(feature).cause), []).append(asked)
        yield from (_problem(embedding, refused) for refused in groups.values())


def _is_refused(model: Model, embedding: Embedding, asked: Declaration) -> bool:
    verdicts = [window.granted(asked.feature) for window in embedding.windows]
    if all(verdict.holds is None for verdict in verdicts):
        return _is_meant_for(embedding, asked) and _is_for_no_other_origin(embedding, asked.feature)
    if any(verdict.holds is not False for verdict in verdicts) or not _is_meant_for(embedding, asked):
        return False
    cause = verdicts[0].cause
    if cause is Cause.ALLOW_EXCLUDES:
        return asked.feature == TOOLS and _is_redirected(embedding)
    if cause is Cause.EMBEDDER_HEADER:
        return not may_be_own_origin(model, embedding)
    return not _is_reported_above(embedding.embedder, asked.feature)


def _is_for_no_other_origin(embedding: Embedding, feature: str) -> bool:
    """Return whether the header keeps a feature for the page alone, and the frame's origin is not known.

    A frame of the page's own origin has the feature without asking, so `allow` is meant for another origin.
    """
    entries = (header_entries(embedder).get(feature) for embedder in embedding.embedders)
    is_nameless = isinstance(embedding.window.principal, Nameless)
    return is_nameless and all(entry and entry.targets == (SELF,) for entry in entries)


def _is_meant_for(embedding: Embedding, asked: Declaration) -> bool:
    """Return whether an entry is meant for the frame.

    `camera 'none'` asks for nothing, and neither does `camera 'self'` on another origin's frame.
    """
    origin = embedding.window.principal
    admitted = asked.admits(origin, embedding.embedder.principal, src=origin)
    return bool(admitted) or (admitted is None and not set(asked.targets) & {SELF, NONE})


def _is_redirected(embedding: Embedding) -> bool:
    src, origin = embedding.element.src, embedding.window.origin
    first = parse_url(src.value, embedding.embedder.url) if src else None
    return bool(first and origin and first.origin != origin)


def _is_reported_above(embedder: Window, feature: str) -> bool:
    asks = embedder.element and feature in attribute_policy(embedder.element.allow).declarations
    return bool(asks) and embedder.granted(feature).cause in _WITHHELD


def _problem(embedding: Embedding, refused: Sequence[Declaration]) -> Problem:
    window, first = embedding.window, refused[0]
    names = ", ".join(f"`{asked.feature}`" for asked in refused)
    verdicts = [window.granted(asked.feature) for asked in refused]
    obstacle, advice = _explanation(embedding, refused, verdicts[0])
    from_header = embedding.embedder.granted(first.feature).holds is not False
    cause = f"the policy that {embedding.where} gets" if from_header else "withheld here"
    severity = _severity(embedding, {asked.feature for asked in refused})
    if verdicts[0].holds is None:
        entry = header_entries(embedding.embedder).get(first.feature)
        verdicts = [FeatureVerdict(None, span=entry.span if entry else None)]
        is_deliberate = any(asked.feature in (TOOLS, *ESSENTIAL) for asked in refused)
        severity = min(severity, Severity.WARNING if is_deliberate else Severity.NOTE)
    return Problem(
        first.span,
        f"this frame asks for {names}, but {obstacle}",
        advice,
        f"refused on {embedding.where}",
        tuple(Label(verdict.span, cause) for verdict in verdicts[:1] if verdict.span and verdict.span != first.span),
        [embedding.page],
        severity,
    )


def _severity(embedding: Embedding, refused: set[str]) -> Severity:
    if TOOLS in refused:
        return Severity.ERROR
    asked = set(attribute_policy(embedding.element.allow).declarations)
    if embedding.window.url and is_stock_embed(embedding.window.url):
        # No vendor's snippet asks for essential features alone, so someone wrote that `allow` on purpose.
        return Severity.WARNING if asked <= ESSENTIAL else Severity.NOTE
    is_pasted = len(_BOILERPLATE & asked) > 1
    is_on_a_page = embedding.page.is_document and not embedding.page.may_be_unused
    return Severity.ERROR if refused & ESSENTIAL and is_on_a_page and not is_pasted else Severity.WARNING


def _explanation(embedding: Embedding, refused: Sequence[Declaration], verdict: FeatureVerdict) -> tuple[str, str]:
    window, embedder = embedding.window, embedding.embedder
    origin, pronoun = describe(window.principal), "it" if len(refused) == 1 else "them"
    if verdict.holds is None:
        advice = f"list the frame's origin in the header, or drop {pronoun} from a frame of your own origin"
        return f"the page's header gives {pronoun} to no other origin", advice
    if verdict.cause is Cause.ALLOW_EXCLUDES:
        return (
            f"loses it when it is redirected to {origin}",
            f'point `src` there, or write `allow="tools {SRC} {origin}"`',
        )
    if embedder.granted(refused[0].feature).holds is False or embedder.resource is None:
        return (
            f"the document around it was not given {pronoun}",
            f"pass {pronoun} down through `allow` on every frame above",
        )
    if window.opaque and verdict.cause is Cause.EMBEDDER_HEADER:
        if (src := embedding.element.src) and src.value.lstrip().lower().startswith("data:"):
            advice = f"serve the frame's document from a URL of its own, or drop {pronoun} from the frame"
            return "a `data:` URL has an opaque origin, which the page's header cannot list", advice
        advice = f"add `allow-same-origin` to the sandbox and list the frame's origin, or drop {pronoun} from the frame"
        return "its sandbox gives it an opaque origin, which the page's header cannot list", advice
    added = window.origin if window.origin != embedder.origin else None
    listed = header_policy(embedder.resource.headers).declarations
    entries = [listed[asked.feature] for asked in refused if asked.feature in listed]
    fixed_entries = (opened_entry(entry, added) for entry in entries)
    advice = f"drop {pronoun} from the frame, or write in the header:\n{shown(', '.join(fixed_entries))}"
    if verdict.cause is Cause.EMBEDDER_HEADER:
        return f"the page's header does not list {origin}", advice
    if entries and set(entries[0].targets) - {NONE}:
        return f"the page's header leaves out `self`, so the page does not have {pronoun} to give", advice
    return f"the page's header switches {pronoun} off", advice
